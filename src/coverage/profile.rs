//! Raw profiles. A compiler writes one for each of its instrumented binaries, and from one compile
//! to the next only their counters differ.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::ops::{Range, RangeInclusive};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::bytes::Bytes;
use crate::process::CounterFile;

const MAGIC: u64 = u64::from_be_bytes(*b"\xFFlprofr\x81");
/// The start of the header: magic number, version, and the sizes of the sections up to and
/// including the counters.
const SIZES_BYTES: usize = 48;
pub const EXTENSION: &str = "profraw";

/// What differs between the versions of the raw format.
pub struct Format {
    pub version: u64,
    /// The releases of LLVM that write and read it.
    pub llvm: RangeInclusive<u32>,
    /// The number of header fields after the version.
    fields: u64,
    /// The index of `CountersDelta` among those fields.
    delta_field: usize,
    record_size: usize,
    /// Where a function's record has its number of counters.
    count_at: usize,
}

static FORMATS: [Format; 4] = [
    Format {
        version: 8,
        llvm: 14..=17,
        fields: 9,
        delta_field: 6,
        record_size: 48,
        count_at: 40,
    },
    Format {
        version: 9,
        llvm: 18..=18,
        fields: 12,
        delta_field: 8,
        record_size: 64,
        count_at: 48,
    },
    Format {
        version: 10,
        llvm: 19..=22,
        fields: 14,
        delta_field: 8,
        record_size: 64,
        count_at: 48,
    },
    Format {
        version: 11,
        llvm: 23..=23,
        fields: 17,
        delta_field: 11,
        record_size: 72,
        count_at: 56,
    },
];

impl Format {
    pub fn of_llvm(release: u32) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.llvm.contains(&release))
    }

    /// The releases of LLVM whose profiles can be read, in words.
    pub fn known_llvm() -> String {
        let [first, .., last] = &FORMATS;
        format!("LLVM {} to {}", first.llvm.start(), last.llvm.end())
    }
}

/// The counters that are not zero, by their number in the [`Layout`].
pub type Counts = Vec<(u32, u64)>;

/// By the hash of a function's name: the code hash and counter range of each compiled copy.
pub type Placements = HashMap<u64, Vec<(u64, Range<u32>)>>;

/// Where the counters are in one compiler's profiles. One numbering runs through all the profiles.
pub struct Layout {
    profiles: Vec<Profile>,
    pub format: &'static Format,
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
                format: &FORMATS[0],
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
        let version = bytes.u64()?;
        let format = FORMATS.iter().find(|format| format.version == version);
        self.format = format.with_context(|| {
            let known = Format::known_llvm();
            format!("its version is {version:#x}, and only the profiles of {known} can be read")
        })?;
        let Format {
            fields,
            delta_field,
            record_size,
            count_at,
            ..
        } = *self.format;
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

    pub fn counter_files(&self) -> Vec<CounterFile> {
        let file = |profile: &Profile| {
            let start = profile.offset as usize;
            CounterFile {
                name: profile.name.clone(),
                bytes: start..start + profile.counters.len() * 8,
            }
        };
        self.profiles.iter().map(file).collect()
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
}

#[cfg(test)]
mod tests {
    use md5::{Digest, Md5};

    use super::*;

    #[test]
    fn real_profiles_of_other_llvm_releases_give_each_function_its_calls() {
        let profiles = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/profiles");
        for llvm in [17, 18, 23] {
            let (folder, name) = (tempfile::tempdir().unwrap(), format!("llvm-{llvm}.profraw"));
            std::fs::copy(profiles.join(&name), folder.path().join(&name)).unwrap();
            let (layout, placements) = Layout::from_profiles(folder.path()).unwrap().unwrap();
            assert!(layout.format.llvm.contains(&llvm));
            let counts = HashMap::<_, _>::from_iter(layout.read(folder.path()).unwrap().unwrap());
            let counts_of = |function: &str| -> Vec<u64> {
                let hash = Bytes::new(&Md5::digest(function)).u64().unwrap();
                let counters = placements[&hash][0].1.clone();
                counters
                    .map(|counter| *counts.get(&counter).unwrap_or(&0))
                    .collect()
            };
            assert_eq!(
                ["seven", "three", "never", "main"].map(counts_of),
                [vec![7], vec![3], vec![0], vec![1, 7, 3]],
                "LLVM {llvm}"
            );
        }
    }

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
