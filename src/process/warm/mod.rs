//! A rustc that stays loaded between compiles. `preload/lib.rs` is the other side of it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use super::Sandbox;

#[cfg(can_preload)]
mod preloaded;
#[cfg(can_preload)]
pub use preloaded::WarmProcess;

/// What all the compiles of a [`WarmProcess`] share. The fields are those of a [`super::Job`].
#[cfg_attr(not(can_preload), expect(dead_code))]
pub struct WarmSettings {
    pub rustc: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub memory: u64,
    pub output: usize,
    pub sandbox: Option<Arc<Sandbox>>,
}

#[cfg(not(can_preload))]
pub enum WarmProcess {}

#[cfg(not(can_preload))]
impl WarmProcess {
    pub fn start(_: WarmSettings) -> anyhow::Result<Self> {
        anyhow::bail!("it needs x86-64 Linux with glibc")
    }

    pub fn folder(&self) -> &std::path::Path {
        match *self {}
    }

    pub fn run(&mut self, _: &[&str], _: std::time::Duration) -> anyhow::Result<super::Finished> {
        match *self {}
    }
}
