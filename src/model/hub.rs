//! One revision of a model on the Hugging Face Hub, through the hub's usual cache.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use hf_hub::api::Progress;
use hf_hub::api::sync::{ApiBuilder, ApiError};
use hf_hub::{Cache, Repo, RepoType};
use indicatif::ProgressBar;

use crate::suite::ModelChoice;
use crate::util::error::bad_input;
use crate::util::{http, progress};

/// How many times a broken download is resumed.
const RETRIES: usize = 3;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE")
        .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "true" | "yes" | "on"))
}

pub struct Hub<'a> {
    id: &'a str,
    repo: Repo,
    home: PathBuf,
    cache: Cache,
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
        let revision = choice.revision.clone().unwrap_or_else(|| "main".into());
        Ok(Self {
            id: &choice.model,
            repo: Repo::with_revision(choice.model.clone(), RepoType::Model, revision),
            cache: Cache::new(cache.map_or_else(|| home.join("hub"), PathBuf::from)),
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

    pub fn cached(&self, file: &str) -> Option<PathBuf> {
        // Other clients write no `refs` entry for a revision that is itself a commit.
        let snapshots = self
            .cache
            .path()
            .join(self.repo.folder_name())
            .join("snapshots");
        let of_commit =
            || Some(snapshots.join(self.repo.revision()).join(file)).filter(|path| path.is_file());
        self.cache
            .repo(self.repo.clone())
            .get(file)
            .or_else(of_commit)
    }

    /// The path of `file`, downloaded if need be. `None` if the hub does not have the file.
    pub fn get(&self, file: &str) -> Result<Option<PathBuf>> {
        if let Some(path) = self.cached(file) {
            return Ok(Some(path));
        }
        let id = self.id;
        if !std::io::stderr().is_terminal() {
            eprintln!("downloading {id}: {file}");
        }
        let mut client = ApiBuilder::from_cache(self.cache.clone())
            .with_token(self.token())
            .with_retries(RETRIES);
        if let Some(endpoint) = variable("HF_ENDPOINT") {
            client = client.with_endpoint(endpoint.trim_end_matches('/').to_owned());
        }
        let repo = client
            .build()
            .context("cannot set up the hub's client")?
            .repo(self.repo.clone());
        loop {
            let bar = DownloadBar(progress::bytes(&format!("{id}: {file}"), 0));
            let cause = match repo.download_with_progress(file, bar) {
                Ok(path) => return Ok(Some(path)),
                // Another process is downloading it, and the client has already waited a while.
                Err(ApiError::LockAcquisition(_)) => match self.cached(file) {
                    Some(path) => return Ok(Some(path)),
                    None => continue,
                },
                Err(ApiError::RequestError(error)) => match *error {
                    ureq::Error::Status(401 | 403 | 404, response) => {
                        return self.refusal(&response).map_or(Ok(None), Err);
                    }
                    error => http::root_cause(error),
                },
                Err(error) => http::root_cause(error),
            };
            return Err(anyhow!(
                "cannot download {file} of `{id}` ({cause}); check the network, or set `model` to a folder"
            ));
        }
    }

    /// Why the hub will not give a file. `None` if the model simply has no such file.
    fn refusal(&self, response: &ureq::Response) -> Option<anyhow::Error> {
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
        let (id, revision) = (self.id, self.repo.revision());
        bad_input!(
            "no model `{id}`: there is no such folder, and the hub has none with a config.json at revision \
             `{revision}`; check both names, and for a private model set HF_TOKEN"
        )
    }
}

struct DownloadBar(ProgressBar);

impl Progress for DownloadBar {
    fn init(&mut self, size: usize, _: &str) {
        self.0.set_length(size as u64);
        self.0.set_position(0);
    }

    fn update(&mut self, size: usize) {
        self.0.inc(size as u64);
    }

    fn finish(&mut self) {
        self.0.finish_and_clear();
    }
}
