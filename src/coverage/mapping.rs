//! The coverage mapping that rustc puts in a binary: for each function, its regions of source and
//! how their counts follow from its counters.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use md5::{Digest, Md5};
use object::{Object, ObjectSection};

use super::bytes::Bytes;
use super::lines::Span;

/// LLVM's mapping formats 6 and 7, which the header numbers from zero.
const VERSIONS: [u32; 2] = [5, 6];
const GAP_BIT: u32 = 1 << 31;

/// The `__llvm_covmap` and `__llvm_covfun` sections of one binary.
pub struct Sections {
    file_lists: Vec<u8>,
    functions: Vec<u8>,
}

pub struct Function<'a> {
    /// A hash of its name.
    pub name: u64,
    /// A hash of its code.
    pub hash: u64,
    files: &'a [PathBuf],
    encoded: &'a [u8],
}

/// A count as a sum of the function's counters, each times a factor.
pub type Terms = Vec<(u32, i32)>;

pub struct Region<'a> {
    pub file: &'a Path,
    pub span: Span,
    pub terms: Terms,
}

pub type FileLists = HashMap<u64, Vec<PathBuf>>;

impl Sections {
    /// `None` if the file is not an instrumented binary.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let file = object::ReadCache::new(File::open(path)?);
        let Ok(binary) = object::File::parse(&file) else {
            return Ok(None);
        };
        let section = |name| Some(binary.section_by_name(name)?.data().ok()?.to_vec());
        Ok(section("__llvm_covmap")
            .zip(section("__llvm_covfun"))
            .map(|(file_lists, functions)| Self {
                file_lists,
                functions,
            }))
    }

    /// The lists of source files, by the hash with which functions refer to them.
    pub fn file_lists(&self) -> Result<FileLists> {
        let (mut bytes, mut lists) = (Bytes::new(&self.file_lists), HashMap::new());
        while !bytes.is_empty() {
            let (_, size, _, version) = (bytes.u32()?, bytes.u32()?, bytes.u32()?, bytes.u32()?);
            ensure!(
                VERSIONS.contains(&version),
                "its coverage mapping has version {}, and only 6 and 7 can be read",
                u64::from(version) + 1
            );
            let encoded = bytes.take(size as usize)?;
            lists.insert(
                Bytes::new(&Md5::digest(encoded)).u64()?,
                file_list(encoded)?,
            );
            bytes.align();
        }
        Ok(lists)
    }

    pub fn functions<'a>(&'a self, lists: &'a FileLists) -> Result<Vec<Function<'a>>> {
        let (mut bytes, mut functions) = (Bytes::new(&self.functions), Vec::new());
        while !bytes.is_empty() {
            let (name, size, hash, list) = (bytes.u64()?, bytes.u32()?, bytes.u64()?, bytes.u64()?);
            functions.push(Function {
                name,
                hash,
                files: lists
                    .get(&list)
                    .context("a function has no list of files")?,
                encoded: bytes.take(size as usize)?,
            });
            bytes.align();
        }
        Ok(functions)
    }
}

/// The first entry is the folder that the others start from.
fn file_list(encoded: &[u8]) -> Result<Vec<PathBuf>> {
    let mut bytes = Bytes::new(encoded);
    let (count, size, packed_size): (u64, usize, usize) =
        (bytes.number()?, bytes.number()?, bytes.number()?);
    let mut unpacked = Vec::new();
    if packed_size == 0 {
        unpacked.extend(bytes.take(size)?);
    } else {
        flate2::read::ZlibDecoder::new(bytes.take(packed_size)?)
            .take(size as u64)
            .read_to_end(&mut unpacked)?;
    }
    let (mut bytes, mut paths) = (Bytes::new(&unpacked), Vec::<PathBuf>::new());
    for _ in 0..count {
        let length = bytes.number()?;
        let name = String::from_utf8_lossy(bytes.take(length)?);
        let mut path = paths.first().cloned().unwrap_or_default();
        for part in Path::new(&*name).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(path.pop()),
                part => path.push(part),
            }
        }
        paths.push(path);
    }
    Ok(paths)
}

impl<'a> Function<'a> {
    /// Whether this is the dummy mapping that a crate emits for a function that it never uses.
    pub fn is_placeholder(&self) -> bool {
        let has_no_count =
            |regions: Vec<Region>| matches!(&regions[..], [only] if only.terms.is_empty());
        self.hash == 0 && self.regions().is_ok_and(has_no_count)
    }

    /// The function's code regions, entry first. Branch regions do not affect lines and are
    /// skipped.
    pub fn regions(&self) -> Result<Vec<Region<'a>>> {
        let mut bytes = Bytes::new(self.encoded);
        let files: Vec<usize> = bytes.list(Bytes::number)?;
        let mut expressions =
            Expressions::new(bytes.list(|bytes| Ok([bytes.number()?, bytes.number()?]))?);
        let mut regions = Vec::new();
        for file in files {
            let file = self.files.get(file).context("a region has no file")?;
            let mut line = 0_u32;
            for _ in 0..bytes.number::<u64>()? {
                let count: u32 = bytes.number()?;
                // Without a count, the upper bits say what else the region is.
                let further_numbers = match (count & 3, count >> 2) {
                    (1.., _) | (0, 0) => 0,
                    (0, 8 | 10) => 2,
                    (0, 12) => 5,
                    _ => bail!("{} has expanded or skipped regions", file.display()),
                };
                for _ in 0..further_numbers {
                    bytes.number::<u64>()?;
                }
                line = line.saturating_add(bytes.number()?);
                let (column, height, end_column): (u32, u32, u32) =
                    (bytes.number()?, bytes.number()?, bytes.number()?);
                ensure!(end_column < GAP_BIT, "{} has gap regions", file.display());
                if further_numbers == 0 {
                    regions.push(Region {
                        file,
                        span: Span {
                            start: (line, column),
                            end: (line.saturating_add(height), end_column),
                        },
                        terms: expressions.terms(count)?,
                    });
                }
            }
        }
        Ok(regions)
    }
}

/// A function's counter expressions. The two low bits of an encoded count give its kind: zero, a
/// counter, a difference or a sum.
struct Expressions {
    operands: Vec<[u32; 2]>,
    known: HashMap<u32, Terms>,
}

impl Expressions {
    fn new(operands: Vec<[u32; 2]>) -> Self {
        Self {
            operands,
            known: HashMap::new(),
        }
    }

    fn resolved(&self, count: u32) -> Option<Terms> {
        match count & 3 {
            0 => Some(Vec::new()),
            1 => Some(vec![(count >> 2, 1)]),
            _ => self.known.get(&count).cloned(),
        }
    }

    /// Expands `count` into counters. Not recursive, since a long `match` nests thousands deep.
    fn terms(&mut self, count: u32) -> Result<Terms> {
        let mut waiting = vec![count];
        loop {
            if let Some(terms) = self.resolved(count) {
                return Ok(terms);
            }
            ensure!(
                waiting.len() <= self.operands.len(),
                "an expression contains itself"
            );
            let next = waiting[waiting.len() - 1];
            let operands = self.operands.get(next as usize >> 2);
            let &[left, right] = operands.context("an expression is missing")?;
            match (self.resolved(left), self.resolved(right)) {
                (None, _) => waiting.push(left),
                (_, None) => waiting.push(right),
                (Some(left), Some(right)) => {
                    let sign = if next & 3 == 2 { -1 } else { 1 };
                    self.known.insert(next, combine(left, right, sign));
                    waiting.pop();
                }
            }
        }
    }
}

fn combine(mut terms: Terms, more: Terms, sign: i32) -> Terms {
    terms.extend(
        more.into_iter()
            .map(|(counter, factor)| (counter, factor.wrapping_mul(sign))),
    );
    terms.sort_by_key(|&(counter, _)| counter);
    terms.dedup_by(|later, kept| {
        let is_same = later.0 == kept.0;
        if is_same {
            kept.1 = kept.1.wrapping_add(later.1);
        }
        is_same
    });
    terms.retain(|&(_, factor)| factor != 0);
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn counter(id: u32) -> u32 {
        id << 2 | 1
    }
    const fn difference(id: u32) -> u32 {
        id << 2 | 2
    }
    const fn sum(id: u32) -> u32 {
        id << 2 | 3
    }

    #[test]
    fn a_counter_that_is_added_and_subtracted_drops_out() {
        // (c0 + c1) - (c1 - c2)
        let mut expressions = Expressions::new(vec![
            [sum(1), difference(2)],
            [counter(0), counter(1)],
            [counter(1), counter(2)],
        ]);
        assert_eq!(expressions.terms(difference(0)).unwrap(), [(0, 1), (2, 1)]);
    }

    #[test]
    fn a_long_chain_needs_no_stack_and_a_circle_is_refused() {
        let mut chain: Vec<[u32; 2]> = (1..100_000).map(|id| [sum(id), counter(0)]).collect();
        chain.push([counter(0), 0]);
        assert_eq!(
            Expressions::new(chain).terms(sum(0)).unwrap(),
            [(0, 100_000)]
        );
        assert!(Expressions::new(vec![[sum(0), 0]]).terms(sum(0)).is_err());
    }
}
