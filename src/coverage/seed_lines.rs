//! The lines that each seed covers by itself, cached for each instrumented compiler.

use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::Result;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::{Measured, Meter};
use crate::record::{LineSet, Outcome, Program, short_hash};
use crate::util::{cache, text};

/// A seed's file is gzipped, and has a bit for each line of the compiler, in little-endian words.
const FORMAT_VERSION: u32 = 1;

pub struct SeedLines<'a> {
    meter: &'a Meter,
    folder: PathBuf,
}

impl<'a> SeedLines<'a> {
    pub fn new(meter: &'a Meter) -> Result<Self> {
        let key = serde_json::to_vec(&(
            FORMAT_VERSION,
            usize::BITS,
            meter.oracle.fingerprint()?,
            meter.map.hash()?,
        ))?;
        let folder = cache::folder("seed-lines")?.join(short_hash(blake3::hash(&key)));
        Ok(Self { meter, folder })
    }

    /// Measures the seed, unless its lines are in the cache.
    pub fn of(&self, seed: &Program, plain: Outcome) -> Result<LineSet> {
        match self.cached(seed) {
            Some(lines) => Ok(lines),
            None => Ok(self.keep(seed, &self.meter.measure(seed, Some(plain))?)),
        }
    }

    /// Errors are ignored, since the cache only saves time.
    pub fn keep(&self, seed: &Program, measured: &Measured) -> LineSet {
        let lines = self
            .meter
            .map
            .lines_of(measured.counts.as_deref().unwrap_or_default());
        let bytes = Vec::from_iter(lines.as_slice().iter().flat_map(|word| word.to_le_bytes()));
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        if measured.counts.is_some()
            && let Ok(packed) = packer.write_all(&bytes).and_then(|()| packer.finish())
        {
            let _ = text::write_atomically(&self.path(seed), &packed);
        }
        lines
    }

    fn cached(&self, seed: &Program) -> Option<LineSet> {
        let (file, mut bytes) = (std::fs::File::open(self.path(seed)).ok()?, Vec::new());
        GzDecoder::new(file).read_to_end(&mut bytes).ok()?;
        let words = bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| usize::from_le_bytes(*word));
        let lines = self.meter.map.lines;
        (words.len() == lines.div_ceil(usize::BITS as usize))
            .then(|| LineSet::with_capacity_and_blocks(lines, words))
    }

    fn path(&self, seed: &Program) -> PathBuf {
        self.folder.join(seed.hash() + ".gz")
    }
}
