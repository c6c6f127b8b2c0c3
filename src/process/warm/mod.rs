//! A rustc that stays loaded between compiles. `preload/lib.rs` is the other side of it.

use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::Sandbox;

#[cfg(can_preload)]
mod counters;
#[cfg(can_preload)]
mod preloaded;
#[cfg(can_preload)]
pub use preloaded::WarmProcess;

/// The most arguments that a warm compile can take, and their most bytes. preload/lib.rs has room for
/// these.
pub const MOST_WARM_ARGUMENTS: usize = 48;
pub const MOST_WARM_ARGUMENT_BYTES: usize = 15 << 10;

/// A file in an instrumented compiler's working folder, onto which it maps 64-bit counters.
#[derive(Clone)]
#[cfg_attr(not(can_preload), expect(dead_code))]
pub struct CounterFile {
    pub name: OsString,
    pub bytes: Range<usize>,
}

/// What all the compiles of a [`WarmProcess`] share. Most fields are those of a [`super::Job`].
#[cfg_attr(not(can_preload), expect(dead_code))]
pub struct WarmSettings {
    pub executable: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub memory: u64,
    pub output: usize,
    pub sandbox: Option<Arc<Sandbox>>,
    pub counter_files: Vec<CounterFile>,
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

    pub fn take_counts(&mut self) -> Vec<(u32, u64)> {
        match *self {}
    }

    pub fn run(&mut self, _: &[&str], _: std::time::Duration) -> anyhow::Result<super::Finished> {
        match *self {}
    }
}
