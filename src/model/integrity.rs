//! Whether a file from the hub is what it should be.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use candle_core::pickle::PthTensors;
use candle_core::safetensors::MmapedSafetensors;
use serde::Deserialize;
use serde::de::IgnoredAny;
use sha1::Sha1;
use sha2::{Digest, Sha256};

/// The hub's `etag` is a SHA-256 for a large file, and Git's hash for a small one. A mirror may send
/// neither, and then only the file's form is checked.
pub fn verify(name: &str, path: &Path, etag: Option<&str>) -> Result<()> {
    let expected = etag
        .unwrap_or_default()
        .trim_start_matches("W/")
        .trim_matches('"');
    let is_hash = expected.bytes().all(|byte| byte.is_ascii_hexdigit());
    let found = match expected.len() {
        64 if is_hash => digest::<Sha256>("", path)?,
        40 if is_hash => digest::<Sha1>(&format!("blob {}\0", path.metadata()?.len()), path)?,
        _ => {
            ensure!(is_well_formed(name, path), "the server sent something else");
            return Ok(());
        }
    };
    ensure!(
        found.eq_ignore_ascii_case(expected),
        "what the server sent does not have the hub's checksum"
    );
    Ok(())
}

fn digest<D: Digest>(header: &str, path: &Path) -> Result<String> {
    let (mut hasher, mut reader) = (
        D::new_with_prefix(header),
        BufReader::with_capacity(1 << 20, File::open(path)?),
    );
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hasher.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}

/// Tells an error page or a truncated file from a real one, without reading the weights.
pub fn is_well_formed(name: &str, path: &Path) -> bool {
    #[derive(Deserialize)]
    struct Page {
        error: Option<IgnoredAny>,
    }

    let mut start = [0; 4];
    if File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_err()
    {
        return false;
    }
    match name.rsplit('.').next().unwrap_or_default() {
        "json" => std::fs::read(path).is_ok_and(|bytes| {
            serde_json::from_slice::<Page>(&bytes).is_ok_and(|page| page.error.is_none())
        }),
        // SAFETY: only the header is read, and the mapping ends here.
        "safetensors" => unsafe { MmapedSafetensors::new(path) }.is_ok(),
        // PyTorch's oldest format begins with 0x80. It is whole, and is refused later with a cure.
        "bin" => start[0] == 0x80 || PthTensors::new(path, None).is_ok(),
        "gguf" => &start == b"GGUF",
        _ => !start.eq_ignore_ascii_case(b"<!do") && !start.eq_ignore_ascii_case(b"<htm"),
    }
}
