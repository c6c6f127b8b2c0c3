//! The coverage counters of a warm compiler, read from memory that it shares with us.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memmap2::{MmapMut, MmapOptions};

use super::CounterFile;

/// Most counters are zero, so this many are tested at once.
const BLOCK: usize = 16;

#[derive(Default)]
pub struct SharedCounters(Vec<MmapMut>);

impl SharedCounters {
    /// Maps the files and then removes them, so that no program can read or change them.
    pub fn open(folder: &Path, files: &[CounterFile]) -> Result<Self> {
        let map = |CounterFile { name, bytes }: &CounterFile| {
            let path = folder.join(name);
            let file = File::options().read(true).write(true).open(&path);
            let file = file.context("it has not made the file of its counters")?;
            ensure!(
                file.metadata()?.len() >= bytes.end as u64,
                "the file of its counters is cut short"
            );
            std::fs::remove_file(path)?;
            let mut options = MmapOptions::new();
            options.offset(bytes.start as u64).len(bytes.len());
            // SAFETY: only a compile writes to the file, and none runs while `take` does.
            Ok(unsafe { options.map_mut(&file) }?)
        };
        files.iter().map(map).collect::<Result<_>>().map(Self)
    }

    /// The counters that are not zero, numbered through all the files. It sets them to zero.
    pub fn take(&mut self) -> Vec<(u32, u64)> {
        let (mut counts, mut first) = (Vec::new(), 0);
        let blocks = (self.0.iter_mut()).flat_map(|file| file.as_chunks_mut().0.chunks_mut(BLOCK));
        for block in blocks {
            let values = block.iter().map(|counter| u64::from_le_bytes(*counter));
            if values.clone().fold(0, |any, count| any | count) != 0 {
                counts.extend((first..).zip(values).filter(|&(_, count)| count != 0));
                block.fill([0; 8]);
            }
            first += block.len() as u32;
        }
        counts
    }
}
