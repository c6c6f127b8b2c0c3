//! The folder for big things that can be made again.

use std::path::PathBuf;

use anyhow::Result;

use crate::util::error::bad_input;

/// The path of `section` in the user's cache. Whoever writes there creates it.
pub fn folder(section: &str) -> Result<PathBuf> {
    std::env::var_os("CLOZEBENCH_CACHE")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("clozebench")))
        .map(|root| root.join(section))
        .ok_or_else(|| bad_input!("this user has no cache folder; set CLOZEBENCH_CACHE to one"))
}
