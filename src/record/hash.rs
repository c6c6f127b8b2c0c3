//! The content hashes in records, manifests and the keys of caches.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};

/// The first 128 bits of a BLAKE3 hash.
pub fn short_hash(hash: blake3::Hash) -> String {
    hash.to_hex()[..32].to_owned()
}

pub fn file_hash(path: &Path) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    std::fs::File::open(path)
        .and_then(|file| hasher.update_reader(file))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(short_hash(hasher.finalize()))
}

/// The hash of the running executable. Unlike the version number, it changes with the code.
pub fn own_hash() -> Result<String> {
    static HASH: LazyLock<Result<String>> = LazyLock::new(|| file_hash(&std::env::current_exe()?));
    HASH.as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
}
