//! A source archive of rustc, and its UI tests, which are read without unpacking it to disk.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use sha2::{Digest, Sha256};

use super::{CRASH_TESTS, Corpus, Dialect, MAX_SEED_BYTES, UI_TESTS};
use crate::util::error::bad_input;
use crate::util::{cache, http, interrupt, progress};

/// Archives that need no `--sha256`, by file name.
const KNOWN: [(&str, &str); 2] = [
    (
        "rustc_1.63.0+dfsg1.orig.tar.xz",
        "ad79e62b57ab06516595da2513369b0285b6e2bde1331c00a4197f492f7fad3d",
    ),
    (
        "rustc-web_1.85.0+dfsg3.orig.tar.xz",
        "8cfaf52ab168a12c3082b5956bcc16c8969d8791b2fe54ed5192672b25518af2",
    ),
];

/// Where the Rust project publishes the source of a release.
pub fn official_source(release: &str) -> Result<String> {
    if !release
        .split('.')
        .all(|number| number.parse::<u32>().is_ok())
    {
        return Err(bad_input!(
            "rustc {release} is no stable release, so its source has no fixed address; name one with --from"
        ));
    }
    Ok(format!(
        "https://static.rust-lang.org/dist/rustc-{release}-src.tar.xz"
    ))
}

pub struct Archive {
    file: File,
    source: String,
    pub sha256: String,
    /// False for a local file with no known checksum to compare against.
    verified: bool,
}

impl Archive {
    pub fn is_archive(source: &str) -> bool {
        let name = source.to_lowercase();
        is_address(source)
            || [".xz", ".txz", ".gz", ".tgz", ".tar"]
                .iter()
                .any(|ending| name.ends_with(ending))
    }

    /// Downloads or opens `source`, and verifies it against `sha256`, a known checksum, or the
    /// `.sha256` file beside it.
    pub fn fetch(source: &str, sha256: Option<&str>) -> Result<Self> {
        let file_name = source
            .rsplit('/')
            .next()
            .unwrap_or(source)
            .replace("%2b", "+")
            .replace("%2B", "+");
        let known = KNOWN
            .iter()
            .find(|(name, _)| *name == file_name)
            .map(|(_, sum)| *sum);
        let expected = match sha256.or(known) {
            Some(sum) => Some(parse_checksum(sum, "--sha256")?),
            None => published_checksum(source)?,
        };
        let mut file = match is_address(source) {
            true => download(source)?,
            false => File::open(source)
                .map_err(|error| bad_input!("cannot read {source}: {error}; check the path"))?,
        };
        let sha256 = checksum(&mut file).with_context(|| format!("cannot read {source}"))?;
        if let Some(expected) = expected.as_ref().filter(|expected| **expected != sha256) {
            return Err(bad_input!(
                "the checksum of {source} does not match: its SHA-256 is {sha256}, not {expected}; \
                 fetch the archive again, or correct --sha256"
            ));
        }
        Ok(Self {
            file,
            source: source.to_owned(),
            sha256,
            verified: expected.is_some(),
        })
    }

    pub fn warning(&self) -> Option<String> {
        (!self.verified).then(|| {
            format!(
                "warning: {} has no known checksum, so it is not verified; give one with --sha256",
                self.source
            )
        })
    }

    /// Calls `visit` with the path and the contents of each plain file.
    pub fn each_file(
        &self,
        mut visit: impl FnMut(&str, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let broken = |error: std::io::Error| {
            bad_input!(
                "{} is not a whole .tar, .tar.gz or .tar.xz ({error}); fetch it again",
                self.source
            )
        };
        let bar = progress::bytes("reading the archive", self.file.metadata()?.len());
        let packed = BufReader::new(bar.wrap_read(&self.file));
        let mut archive = tar::Archive::new(unpacked(packed).map_err(broken)?);
        for entry in archive.entries().map_err(broken)? {
            interrupt::check()?;
            let mut entry = entry.map_err(broken)?;
            if entry.header().entry_type().is_file() {
                let path = entry.path().map_err(broken)?.to_string_lossy().into_owned();
                // An I/O error without context came from reading the archive; write errors name
                // their file.
                visit(path.trim_start_matches("./"), &mut entry).map_err(|error| {
                    match error.chain().count() {
                        1 => error.downcast().map_or_else(|other| other, broken),
                        _ => error,
                    }
                })?;
            }
        }
        Ok(())
    }

    /// What a corpus records as its origin.
    pub fn origin(&self) -> String {
        format!("the archive with SHA-256 {}", self.sha256)
    }

    pub fn read_tests(&self) -> Result<Corpus> {
        let [tests, crashes] = self.read_folders([&UI_TESTS, &[CRASH_TESTS]])?;
        let mut corpus = self.require(tests, &UI_TESTS.join(" or "))?;
        corpus.crash_tests = as_crash_tests(crashes).seeds;
        Ok(corpus)
    }

    /// `tests/crashes`, without the copies of ordinary tests.
    pub fn read_crash_tests(&self) -> Result<Corpus> {
        let [tests, crashes] = self.read_folders([&UI_TESTS, &[CRASH_TESTS]])?;
        let mut crashes = self.require(as_crash_tests(crashes), CRASH_TESTS)?;
        crashes.drop_copies_of(&tests.seeds);
        Ok(crashes)
    }

    fn require(&self, mut corpus: Corpus, folder: &str) -> Result<Corpus> {
        if corpus.seeds.is_empty() && corpus.skipped.is_empty() {
            return Err(bad_input!(
                "{} has no {folder}; name an archive of rustc's source that has",
                self.source
            ));
        }
        corpus.drop_duplicates();
        corpus.require_seeds(&self.source)?;
        Ok(corpus)
    }

    /// A corpus for each list of folders, in one pass over the archive.
    fn read_folders<const N: usize>(&self, lists: [&[&str]; N]) -> Result<[Corpus; N]> {
        let mut files = Vec::new();
        self.each_file(|path, contents| {
            // Only at the top or one folder down: clippy and others have tests of their own.
            let name_in = |folder: &&str| {
                let below = |path| str::strip_prefix(path, folder)?.strip_prefix('/');
                below(path).or_else(|| below(path.split_once('/')?.1))
            };
            let mut lists = lists.iter().enumerate();
            let found =
                lists.find_map(|(list, folders)| Some((list, folders.iter().find_map(name_in)?)));
            if let Some((list, name)) = found.filter(|(_, name)| name.ends_with(".rs")) {
                let mut bytes = Vec::new();
                contents
                    .take(MAX_SEED_BYTES as u64 + 1)
                    .read_to_end(&mut bytes)?;
                files.push((name.to_owned(), list, bytes));
            }
            Ok(())
        })?;
        // Sort as a walk through a checkout would, so that both give the same corpus.
        files.sort_by(|a, b| Path::new(&a.0).cmp(Path::new(&b.0)));
        let mut corpora = lists.map(|_| Corpus::default());
        for (name, list, bytes) in files {
            interrupt::check()?;
            corpora[list].add_file(&name, &bytes, Dialect::RustcTests);
        }
        Ok(corpora)
    }
}

fn as_crash_tests(mut corpus: Corpus) -> Corpus {
    corpus
        .seeds
        .iter_mut()
        .for_each(|seed| seed.crash_test = true);
    corpus
}

fn unpacked<'a>(mut packed: impl BufRead + 'a) -> std::io::Result<Box<dyn Read + 'a>> {
    Ok(match packed.fill_buf()? {
        [0xFD, b'7', b'z', ..] => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(packed)),
        [0x1F, 0x8B, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
        _ => Box::new(packed),
    })
}

fn is_address(source: &str) -> bool {
    source.starts_with("https://") || source.starts_with("http://")
}

/// Takes a bare digest, `SHA256:digest`, or a line of `sha256sum`.
fn parse_checksum(text: &str, origin: &str) -> Result<String> {
    let word = text.split_whitespace().next().unwrap_or("").to_lowercase();
    let digest = word.trim_start_matches("sha256:");
    if digest.len() != 64 || !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(bad_input!(
            "{origin} is not a SHA-256 checksum; give its 64 hexadecimal digits with --sha256"
        ));
    }
    Ok(digest.to_owned())
}

fn published_checksum(source: &str) -> Result<Option<String>> {
    let beside = format!("{source}.sha256");
    if !is_address(source) {
        return std::fs::read_to_string(&beside)
            .ok()
            .map(|text| parse_checksum(&text, &beside))
            .transpose();
    }
    let address = beside.clone();
    let text = interrupt::run_interruptibly(move || match get(&address)? {
        response if response.status() < 400 => {
            Ok(std::io::read_to_string(response.into_reader().take(4096))?)
        }
        _ => Err(bad_input!(
            "no checksum is published at {address}; give the archive's with --sha256"
        )),
    })?;
    parse_checksum(&text, &beside).map(Some)
}

fn get(address: &str) -> Result<ureq::Response> {
    let url = url::Url::parse(address)
        .map_err(|error| bad_input!("{address} is not a valid address ({error}); correct it"))?;
    let client = http::client_for(&url)?
        .timeout_read(Duration::from_secs(300))
        .build();
    http::response(client.request_url("GET", &url).call()).map_err(|cause| {
        anyhow!("cannot download {address} ({cause}); check the network, or name a copy or a checkout with --from")
    })
}

fn download(address: &str) -> Result<File> {
    let (address, folder) = (address.to_owned(), cache::folder("corpora")?);
    interrupt::run_interruptibly(move || {
        let response = get(&address)?;
        if !(200..300).contains(&response.status()) {
            return Err(bad_input!(
                "{address} answers {}; check the address",
                http::status(&response)
            ));
        }
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::tempfile_in(folder)?;

        let bar = progress::bytes("downloading", http::length(&response));
        std::io::copy(&mut bar.wrap_read(response.into_reader()), &mut file)
            .with_context(|| format!("the download of {address} broke off; try again"))?;
        file.flush()?;
        Ok(file)
    })
}

/// The file's SHA-256 in hexadecimal. Rewinds the file afterwards.
fn checksum(file: &mut File) -> std::io::Result<String> {
    file.rewind()?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    file.rewind()?;
    Ok(hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}
