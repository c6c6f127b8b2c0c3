//! Walks the stack of a thread in another process.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use framehop::Unwinder as _;
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use procfs::process::{MMPermissions, MMapPath, Process};

use super::binary::{Binary, FileId};
use super::stopped::StoppedThread;
use crate::util::clock;

/// The stack is read this many bytes at a time.
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Unwinder {
    /// Where the process had each file of code at the last sample.
    loaded: BTreeMap<FileId, Range<u64>>,
    binaries: Vec<(Range<u64>, Arc<Binary>)>,
    tables: UnwinderX86_64<Arc<[u8]>>,
    cache: CacheX86_64,
}

impl Unwinder {
    /// The stack of the running thread that has used the most processor time, and how long it took
    /// to walk. `process` is our `child` or descends from it.
    pub fn running_stack(
        &mut self,
        process: &Process,
        child: i32,
    ) -> Option<(Vec<Arc<str>>, Duration)> {
        let threads = process.tasks().ok()?.flatten().flat_map(|task| task.stat());
        let running = threads.filter(|thread| thread.state == 'R');
        let thread = running.max_by_key(|thread| thread.utime + thread.stime)?;
        let stopped = StoppedThread::new(thread.pid, child)?;
        // The thread stays stopped while new files are read, so that it cannot finish unseen.
        self.load_files(process)?;
        let started = clock::now();
        let addresses = self.walk(&stopped, &process.mem().ok()?)?;
        let mut met = HashSet::new();
        let outermost_first = addresses.into_iter().rev();
        let stack = outermost_first
            .filter(|address| met.insert(*address))
            .filter_map(|address| self.function_at(address));
        Some((stack.collect(), clock::since(started)))
    }

    fn load_files(&mut self, process: &Process) -> Option<()> {
        let (mut starts, mut loaded) = (BTreeMap::new(), BTreeMap::new());
        for map in process.maps().ok()? {
            if let MMapPath::Path(path) = map.pathname {
                let file = (path, map.inode);
                let start = *starts.entry(file.clone()).or_insert(map.address.0);
                if map.perms.contains(MMPermissions::EXECUTE) {
                    loaded.insert(file, start..map.address.1);
                }
            }
        }
        if loaded != self.loaded {
            *self = Self::default();
            for (file, addresses) in &loaded {
                if let Some(binary) = Binary::cached(file) {
                    self.tables.add_module(binary.module(addresses.clone()));
                    self.binaries.push((addresses.clone(), binary));
                }
            }
            self.loaded = loaded;
        }
        Some(())
    }

    /// An address within each frame's function, innermost first.
    fn walk(&mut self, thread: &StoppedThread, memory: &File) -> Option<Vec<u64>> {
        let (mut chunk, mut held) = (vec![0; CHUNK_BYTES], 0..0);
        let mut read_word = |address: u64| {
            if address < held.start || address.saturating_add(8) > held.end {
                held = 0..0;
                held = address..address + memory.read_at(&mut chunk, address).map_err(drop)? as u64;
            }
            let bytes = &chunk[(address - held.start) as usize..(held.end - held.start) as usize];
            bytes
                .first_chunk()
                .map(|word| u64::from_ne_bytes(*word))
                .ok_or(())
        };
        let libc::user_regs_struct { rip, rsp, rbp, .. } = thread.registers()?;
        let registers = UnwindRegsX86_64::new(rip, rsp, rbp);
        let mut frames = self
            .tables
            .iter_frames(rip, registers, &mut self.cache, &mut read_word);
        let frames = std::iter::from_fn(|| frames.next().ok()?);
        Some(frames.map(|frame| frame.address_for_lookup()).collect())
    }

    fn function_at(&self, address: u64) -> Option<Arc<str>> {
        let mut binaries = self.binaries.iter();
        let (loaded, binary) = binaries.find(|(loaded, _)| loaded.contains(&address))?;
        binary.function_at(address - loaded.start)
    }
}
