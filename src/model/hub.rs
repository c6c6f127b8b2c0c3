//! One revision of a model on the Hugging Face Hub, through the hub's usual cache.
//!
//! hf-hub keeps the cache, but does not make the requests. Its client of 1.0 always builds Xet, which
//! is a third of a cold build. Its older clients ask for a file's commit with a ranged GET where
//! Hugging Face's own tools use HEAD, and some mirrors do not answer that.

use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use hf_hub::{Cache, CacheRepo, Repo, RepoType};
use ureq::{RedirectAuthHeaders, Response};
use url::Url;

use super::integrity;
use crate::suite::ModelChoice;
use crate::util::error::{BadInput, bad_input};
use crate::util::{http, interrupt, progress};

/// The waits before each further try of a download that failed.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: u32 = 5;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE")
        .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "true" | "yes" | "on"))
}

pub struct Hub<'a> {
    id: &'a str,
    revision: &'a str,
    home: PathBuf,
    cache: CacheRepo,
}

impl<'a> Hub<'a> {
    /// Reads the same environment variables as Hugging Face's own tools, so as to share their
    /// cache.
    pub fn new(choice: &'a ModelChoice) -> Result<Self> {
        let caches = || {
            variable("XDG_CACHE_HOME")
                .map(PathBuf::from)
                .or_else(|| Some(dirs::home_dir()?.join(".cache")))
        };
        let home = variable("HF_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(caches()?.join("huggingface")))
            .ok_or_else(|| {
                bad_input!("this user has no home folder; set HF_HOME to a folder for models")
            })?;
        let cache = variable("HF_HUB_CACHE").or_else(|| variable("HUGGINGFACE_HUB_CACHE"));
        let revision = choice.revision.as_deref().unwrap_or("main");
        let id = match super::files::gguf_name(choice) {
            Some(file) => &choice.model[..choice.model.len() - file.len() - 1],
            None => &choice.model,
        };
        let repo = Repo::with_revision(id.to_owned(), RepoType::Model, revision.to_owned());
        Ok(Self {
            id,
            revision,
            cache: Cache::new(cache.map_or_else(|| home.join("hub"), PathBuf::from)).repo(repo),
            home,
        })
    }

    fn token(&self) -> Option<String> {
        if variable("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some() {
            return None;
        }
        let mut files = variable("HF_TOKEN_PATH")
            .map(PathBuf::from)
            .into_iter()
            .chain([self.home.join("token")]);
        let token = variable("HF_TOKEN")
            .or_else(|| files.find_map(|file| std::fs::read_to_string(file).ok()))?;
        // The client would quote a token with any other character in its error.
        Some(token.trim().to_owned())
            .filter(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()))
    }

    /// A damaged file, such as an error page that another tool has cached, counts as missing.
    pub fn cached(&self, file: &str) -> Option<PathBuf> {
        // A revision that is itself a commit has no entry in the cache's `refs`.
        let of_commit = || Some(self.cache.pointer_path(self.revision).join(file));
        self.cache
            .get(file)
            .or_else(|| of_commit().filter(|path| path.is_file()))
            .filter(|path| integrity::is_well_formed(file, path))
    }

    /// `None` if the hub does not have it.
    pub fn get(&self, file: &str) -> Result<Option<PathBuf>> {
        if let Some(path) = self.cached(file) {
            return Ok(Some(path));
        }
        let id = self.id;
        if !std::io::stderr().is_terminal() {
            eprintln!("downloading {id}: {file}");
        }
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let error = match self.download(file) {
                Err(error) if !error.is::<BadInput>() => error,
                done => return done,
            };
            let Some(pause) = pauses.next() else {
                let cause = http::root_cause(error);
                bail!(
                    "cannot download {file} of `{id}` ({cause}); check the network, or set `model` to a folder"
                );
            };
            interrupt::sleep(pause)?;
        }
    }

    fn download(&self, file: &str) -> Result<Option<PathBuf>> {
        let Some((url, commit, checksum)) = self.resolve(file)? else {
            return Ok(None);
        };
        let path = self.cache.pointer_path(&commit).join(file);
        let partial = path.with_added_extension("incomplete");
        std::fs::create_dir_all(self.cache.pointer_path(&commit))?;
        let mut writer = File::options().create(true).append(true).open(&partial)?;
        // Another process may be downloading the same file. Some network file systems have no locks.
        let _ = writer.lock();
        if !integrity::is_well_formed(file, &path) {
            remove_with_blob(&path);
            writer.set_len(0)?;
            let response = self.request("GET", &url, MAX_REDIRECTS)?;
            ensure!(response.status() == 200, http::status(&response));
            let bar = progress::bytes(&format!("{}: {file}", self.id), http::length(&response));
            std::io::copy(&mut bar.wrap_read(response.into_reader()), &mut writer)?;
            writer.sync_data()?;
            if let Err(error) = integrity::verify(file, &partial, checksum.as_deref()) {
                writer.set_len(0)?;
                return Err(error);
            }
            std::fs::rename(&partial, &path)?;
        }
        if commit != self.revision {
            self.cache.create_ref(&commit)?;
        }
        Ok(Some(path))
    }

    /// The file's address, the commit that the revision stands for, and the file's checksum.
    fn resolve(&self, file: &str) -> Result<Option<(Url, String, Option<String>)>> {
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let (id, revision) = (self.id, self.revision.replace('/', "%2F"));
        let mut url = Url::parse(&format!(
            "{}/{id}/resolve/{revision}/{file}",
            endpoint.trim_end_matches('/')
        ))
        .map_err(|error| bad_input!("HF_ENDPOINT is not a valid address ({error}); correct it"))?;
        for _ in 0..MAX_REDIRECTS {
            let response = self.request("HEAD", &url, 0)?;
            // The commit names a folder, so it must be nothing but a hash.
            let is_hash = |commit: &&str| {
                !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
            };
            match (
                response.status(),
                response.header("x-repo-commit").filter(is_hash),
                response.header("location"),
            ) {
                (401 | 403 | 404, ..) => return self.refusal(&response).map_or(Ok(None), Err),
                (200..=399, Some(commit), _) => {
                    // A redirect's own `etag` describes the redirect.
                    let own = response.header("etag").filter(|_| response.status() == 200);
                    let checksum = response.header("x-linked-etag").or(own).map(String::from);
                    return Ok(Some((url, commit.to_owned(), checksum)));
                }
                // The model has been renamed. The token must not follow it to another server.
                (300..=399, None, Some(moved)) if url.join(moved)?.origin() == url.origin() => {
                    url = url.join(moved)?
                }
                (200..=399, ..) => bail!("the server does not say which commit it has"),
                _ => bail!(http::status(&response)),
            }
        }
        bail!("too many redirects")
    }

    fn request(&self, method: &str, url: &Url, redirects: u32) -> Result<Response> {
        let client = http::client_for(url)?
            .timeout_read(READ_TIMEOUT)
            .redirects(redirects)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost);
        let mut request = client.build().request_url(method, url);
        if let Some(token) = self.token() {
            request = request.set("authorization", &format!("Bearer {token}"));
        }
        http::response(request.call()).map_err(anyhow::Error::msg)
    }

    /// Why the hub will not give a file. `None` if the model simply has no such file.
    fn refusal(&self, response: &Response) -> Option<anyhow::Error> {
        let id = self.id;
        Some(match (response.status(), response.header("x-error-code")) {
            (_, Some("GatedRepo")) => bad_input!(
                "the model `{id}` is gated; accept its terms at https://huggingface.co/{id}, and set HF_TOKEN to a token of that account"
            ),
            // Without access to a model, the hub gives the same answer for private and absent.
            (_, Some("RepoNotFound" | "RevisionNotFound")) => self.no_such_model(),
            (404, _) => return None,
            _ => bad_input!(
                "the hub refuses the model `{id}` ({}); check the name and HF_TOKEN, or set `model` to a folder",
                http::status(response)
            ),
        })
    }

    pub fn no_such_model(&self) -> anyhow::Error {
        let Self { id, revision, .. } = self;
        bad_input!(
            "no model `{id}`: there is no such folder, and the hub has none with a config.json at revision \
             `{revision}`; check both names, and for a private model set HF_TOKEN"
        )
    }
}

/// Hugging Face's own tools keep a file in `blobs`, and link to it. They would link a bad one again.
fn remove_with_blob(path: &Path) {
    let blob = path.canonicalize().ok();
    let blob = blob.filter(|blob| {
        blob.parent()
            .is_some_and(|folder| folder.ends_with("blobs"))
    });
    for file in blob.as_deref().into_iter().chain([path]) {
        // Mostly there is no such file.
        let _ = std::fs::remove_file(file);
    }
}
