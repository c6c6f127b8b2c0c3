//! Raw profiles. A compiler writes one for each of its instrumented binaries, and from one compile
//! to the next only their counters differ.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::bytes::Bytes;

const MAGIC: u64 = u64::from_be_bytes(*b"\xFFlprofr\x81");
/// The start of the header: magic number, version, and the sizes of the sections up to and
/// including the counters.
const SIZES_BYTES: usize = 48;
pub const EXTENSION: &str = "profraw";

/// The counters that are not zero, by their number in the [`Layout`].
pub type Counts = Vec<(u32, u64)>;

/// By the hash of a function's name: the code hash and counter range of each compiled copy.
pub type Placements = HashMap<u64, Vec<(u64, Range<u32>)>>;

/// Where the counters are in one compiler's profiles. One numbering runs through all the profiles.
pub struct Layout {
    profiles: Vec<Profile>,
    pub version: u64,
}

struct Profile {
    name: OsString,
    sizes: [u8; SIZES_BYTES],
    offset: u64,
    counters: Range<u32>,
}

impl Profile {
    fn overwrite(&self, folder: &Path, counters: &[u8]) -> Result<()> {
        let file = File::options().write(true).open(folder.join(&self.name));
        file.and_then(|file| file.write_all_at(counters, self.offset))
            .with_context(|| format!("cannot write in {}", folder.display()))
    }
}

pub fn profiles_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let files = folder.read_dir()?.flatten().map(|file| file.path());
    let mut profiles: Vec<PathBuf> = files
        .filter(|file| file.extension().is_some_and(|found| found == EXTENSION))
        .collect();
    profiles.sort();
    Ok(profiles)
}

impl Layout {
    /// Reads the layout from the profiles that one compile left in `folder`; `None` if it left
    /// none.
    pub fn from_profiles(folder: &Path) -> Result<Option<(Self, Placements)>> {
        let (mut layout, mut placements) = (
            Self {
                profiles: Vec::new(),
                version: 0,
            },
            Placements::new(),
        );
        for path in profiles_in(folder)? {
            let contents = std::fs::read(&path)?;
            if !contents.is_empty() {
                let name = path.file_name().unwrap_or_default().into();
                layout.add(name, &contents, &mut placements)?;
            }
        }
        Ok((!layout.profiles.is_empty()).then_some((layout, placements)))
    }

    fn add(&mut self, name: OsString, contents: &[u8], placements: &mut Placements) -> Result<()> {
        let mut bytes = Bytes::new(contents);
        ensure!(bytes.u64()? == MAGIC, "it is no 64-bit raw profile");
        self.version = bytes.u64()?;
        // The number of remaining header fields, the index of `CountersDelta` among them, the size
        // of a function record, and the offset of its number of counters.
        let (fields, delta_field, record_size, count_at) = match self.version {
            8 => (9, 6, 48, 40),
            9 => (12, 8, 64, 48),
            10 => (14, 8, 64, 48),
            other => {
                bail!("its version is {other:#x}, and only 8 to 10 (LLVM 14 to 22) can be read")
            }
        };
        let header: Vec<u64> = (0..fields).map(|_| bytes.u64()).collect::<Result<_>>()?;
        let [build_ids, records, padding, counters] = [header[0], header[1], header[2], header[3]];
        let first = self.counters() as u32;
        let end = u32::try_from(counters)
            .ok()
            .and_then(|count| first.checked_add(count));
        let end = end.context("it has too many counters")?;
        bytes.take(build_ids as usize)?;
        for index in 0..records {
            let record = bytes.take(record_size)?;
            let mut fields = Bytes::new(record);
            let (name, hash, distance) = (fields.u64()?, fields.u64()?, fields.u64()?);
            // The distance is from the record to its counters, as they lay in memory.
            let start = distance
                .wrapping_add(index * record_size as u64)
                .wrapping_sub(header[delta_field])
                / 8;
            let count = Bytes::new(&record[count_at..]).u32()?;
            ensure!(
                start + u64::from(count) <= counters,
                "a function's counters lie outside it"
            );
            let start = first + start as u32;
            let places = placements.entry(name).or_default();
            places.push((hash, start..start + count));
        }
        bytes.take(padding as usize)?;
        // Check that the file holds the counters that it claims, since `read` allocates for them.
        bytes.take(counters as usize * 8)?;
        self.profiles.push(Profile {
            name,
            sizes: contents[..SIZES_BYTES].try_into()?,
            offset: (2 + fields) * 8 + build_ids + records * record_size as u64 + padding,
            counters: first..end,
        });
        Ok(())
    }

    pub fn counters(&self) -> usize {
        let last = self.profiles.last();
        last.map_or(0, |profile| profile.counters.end as usize)
    }

    /// The nonzero counters in `folder`. `None` if the compiler died before writing every profile.
    pub fn read(&self, folder: &Path) -> Result<Option<Counts>> {
        let mut counts = Counts::new();
        for profile in &self.profiles {
            let (mut sizes, mut counters) =
                ([0; SIZES_BYTES], vec![[0; 8]; profile.counters.len()]);
            let read = File::open(folder.join(&profile.name)).and_then(|file| {
                file.read_exact_at(&mut sizes, 0)?;
                file.read_exact_at(counters.as_flattened_mut(), profile.offset)
            });
            if read.is_err() {
                return Ok(None);
            }
            ensure!(
                sizes == profile.sizes,
                "the instrumented compiler has changed while it was in use; start again"
            );
            let numbered = profile.counters.clone().zip(counters);
            counts.extend(
                numbered
                    .map(|(number, count)| (number, u64::from_le_bytes(count)))
                    .filter(|&(_, count)| count != 0),
            );
        }
        Ok((!counts.is_empty()).then_some(counts))
    }

    /// Puts `counters` in the profiles in `folder`, so that LLVM's tools can read a sum.
    pub fn write(&self, folder: &Path, counters: &[u64]) -> Result<()> {
        for profile in &self.profiles {
            let own = &counters[profile.counters.start as usize..profile.counters.end as usize];
            let bytes: Vec<u8> = own.iter().flat_map(|count| count.to_le_bytes()).collect();
            profile.overwrite(folder, &bytes)?;
        }
        Ok(())
    }

    /// Moves the profiles to another folder, with every counter at zero.
    pub fn move_emptied(&self, from: &Path, to: &Path) -> Result<()> {
        for profile in &self.profiles {
            std::fs::rename(from.join(&profile.name), to.join(&profile.name))?;
            profile.overwrite(to, &vec![0; profile.counters.len() * 8])?;
        }
        Ok(())
    }

    /// The releases of LLVM whose tools read these profiles.
    pub fn llvm_releases(&self) -> std::ops::RangeInclusive<u32> {
        match self.version {
            8 => 14..=17,
            9 => 18..=18,
            _ => 19..=22,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_that_lacks_the_counters_it_claims_is_refused() {
        let mut header = [0; 16];
        (header[0], header[1], header[5]) = (MAGIC, 10, u64::from(u32::MAX));
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(
            folder.path().join("0.profraw"),
            header.map(u64::to_le_bytes).concat(),
        )
        .unwrap();
        assert_eq!(
            Layout::from_profiles(folder.path())
                .err()
                .unwrap()
                .to_string(),
            "it is cut short"
        );
    }
}
