//! From counters to lines, worked out once for a compiler.
//!
//! A *region* belongs to one instance of a function, and its count is a sum of counters. The
//! regions of a generic function's instances share a *spot* of source, where their counts add up.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::lines::{self, Span};
use super::mapping::{Function, Region, Sections};
use super::profile::Placements;
use super::scope::Scope;
use crate::record::{Amounts, ByCrate, Runs, SourceFile, short_hash};

pub struct Map {
    /// The counted source files. One numbering of lines runs through them, in order.
    pub files: Vec<SourceFile>,
    /// Where each of the files was when the compiler was built.
    pub(super) sources: Vec<std::path::PathBuf>,
    /// For each counter: a region that it adds to, and its factor there.
    pub(super) terms: Grouped<(u32, i32)>,
    pub(super) spot_of_region: Vec<u32>,
    pub(super) lines_of_spot: Grouped<u32>,
    /// For each function of the source: its file, and the regions of each instance.
    pub(super) functions: Vec<(usize, Vec<Range<usize>>)>,
    pub(super) lines: usize,
}

/// A list for each index, all in one allocation.
pub(super) struct Grouped<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Grouped<T> {
    pub fn new(groups: usize, mut pairs: Vec<(u32, T)>) -> Self {
        pairs.sort_by_key(|&(group, _)| group);
        let start = |group| pairs.partition_point(|pair| (pair.0 as usize) < group) as u32;
        Self {
            starts: (0..=groups).map(start).collect(),
            items: pairs.iter().map(|&(_, item)| item).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, group: usize) -> &[T] {
        &self.items[self.starts[group] as usize..self.starts[group + 1] as usize]
    }
}

/// The regions and functions found in one source file.
#[derive(Default)]
struct Gathered {
    regions: Vec<(Span, usize)>,
    /// Instances, by where they start.
    functions: BTreeMap<(u32, u32), Vec<Range<usize>>>,
}

impl Map {
    pub(super) fn new(
        binaries: &[Sections],
        placements: &Placements,
        counters: usize,
        scope: &Scope,
    ) -> Result<Self> {
        let lists: Vec<_> = binaries
            .iter()
            .map(Sections::file_lists)
            .collect::<Result<_>>()?;
        let mut functions = Vec::new();
        for (binary, lists) in binaries.iter().zip(&lists) {
            functions.append(&mut binary.functions(lists)?);
        }
        let mut by_file: HashMap<&Path, Option<Gathered>> = HashMap::new();
        let (mut terms, mut region_count) = (Vec::new(), 0);
        for function in distinct(functions) {
            let regions = function.regions()?;
            let Some(firsts) = first_counters(&function, &regions, placements) else {
                continue;
            };
            let first_region = region_count;
            for region in &regions {
                let counted = by_file
                    .entry(region.file)
                    .or_insert_with(|| scope.place(region.file).map(|_| Gathered::default()));
                let Some(file) = counted else { continue };
                file.regions.push((region.span, region_count));
                for first in &firsts {
                    let placed =
                        |&(counter, factor)| (first + counter, (region_count as u32, factor));
                    terms.extend(region.terms.iter().map(placed));
                }
                region_count += 1;
            }
            if let Some(entry) = regions.first()
                && let Some(Some(file)) = by_file.get_mut(entry.file)
            {
                let instances = file.functions.entry(entry.span.start).or_default();
                instances.push(first_region..region_count);
            }
        }
        let mut files: Vec<_> = by_file
            .into_iter()
            .filter_map(|(path, file)| Some((scope.place(path)?, path, file?)))
            .collect();
        files.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        Ok(Self::of_files(
            files,
            Grouped::new(counters, terms),
            region_count,
        ))
    }

    fn of_files(
        gathered: Vec<((String, String), &Path, Gathered)>,
        terms: Grouped<(u32, i32)>,
        regions: usize,
    ) -> Self {
        let (mut files, mut sources, mut functions) = (Vec::new(), Vec::new(), Vec::new());
        let (mut spot_of_region, mut spot_lines) = (vec![0; regions], Vec::new());
        let (mut spots, mut lines) = (0, 0);
        for ((path, owner), source, mut file) in gathered {
            file.regions.sort_by_key(|(span, _)| span.order());
            let mut spans = Vec::new();
            for same in file.regions.chunk_by(|a, b| a.0 == b.0) {
                for &(_, region) in same {
                    spot_of_region[region] = (spots + spans.len()) as u32;
                }
                spans.push(same[0].0);
            }
            let mut numbers = Vec::new();
            for same in lines::deciders(&spans).chunk_by(|a, b| a.0 == b.0) {
                let line = (lines + numbers.len()) as u32;
                spot_lines.extend(same.iter().map(|(_, span)| ((spots + span) as u32, line)));
                numbers.push(same[0].0);
            }
            (spots, lines) = (spots + spans.len(), lines + numbers.len());
            let own = file.functions.into_values();
            functions.extend(own.map(|instances| (files.len(), instances)));
            sources.push(source.to_owned());
            files.push(SourceFile {
                path,
                owner,
                lines: Runs::from_iter(numbers),
            });
        }
        Self {
            files,
            sources,
            terms,
            spot_of_region,
            lines_of_spot: Grouped::new(spots, spot_lines),
            functions,
            lines,
        }
    }

    /// Two compilers with the same hash have interchangeable counters.
    pub fn hash(&self) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        let parts = (
            &self.files,
            (&self.terms.starts, &self.terms.items),
            &self.spot_of_region,
            (&self.lines_of_spot.starts, &self.lines_of_spot.items),
        );
        serde_json::to_writer(std::io::BufWriter::new(&mut hasher), &parts)?;
        Ok(short_hash(hasher.finalize()))
    }

    /// How many lines, regions and functions each crate has, covered or not.
    pub fn totals(&self) -> ByCrate {
        self.amounts(|_| true, |_| true)
    }

    /// Regions and functions are counted as in llvm-cov's summary: each function of the source
    /// once, with the regions of its best instance.
    pub(super) fn amounts(
        &self,
        has_line: impl Fn(usize) -> bool,
        has_region: impl Fn(usize) -> bool,
    ) -> ByCrate {
        let (mut by_file, mut numbers) = (Vec::new(), 0..);
        for file in &self.files {
            let own = numbers.by_ref().take(file.lines.len());
            by_file.push(Amounts {
                lines: own.filter(|&line| has_line(line)).count() as u64,
                ..Amounts::default()
            });
        }
        for (file, instances) in &self.functions {
            let reached = |regions: &Range<usize>| {
                regions.clone().filter(|&region| has_region(region)).count()
            };
            by_file[*file].regions += instances.iter().map(reached).max().unwrap_or(0) as u64;
            by_file[*file].functions +=
                u64::from(instances.iter().any(|regions| has_region(regions.start)));
        }
        let mut by_crate = ByCrate::new();
        for (file, amounts) in self.files.iter().zip(by_file) {
            let sum = by_crate.entry(file.owner.clone()).or_default();
            *sum = [*sum, amounts].into_iter().sum();
        }
        by_crate
    }
}

/// Keeps the first mapping of each function name, preferring one that is not a placeholder.
fn distinct(functions: Vec<Function>) -> Vec<Function> {
    let (mut kept, mut places) = (Vec::<Function>::new(), HashMap::new());
    for function in functions {
        match places.entry(function.name) {
            Entry::Vacant(place) => {
                place.insert(kept.len());
                kept.push(function);
            }
            Entry::Occupied(place) => {
                if kept[*place.get()].is_placeholder() && !function.is_placeholder() {
                    kept[*place.get()] = function;
                }
            }
        }
    }
    kept
}

/// The first counter of each compiled copy of the function. A function that was never compiled has
/// no copies, but still counts. `None` if no copy matches the mapping: llvm-cov leaves those out.
fn first_counters(
    function: &Function,
    regions: &[Region],
    placements: &Placements,
) -> Option<Vec<u32>> {
    let Some(places) = placements.get(&function.name) else {
        return Some(Vec::new());
    };
    let terms = regions.iter().flat_map(|region| &region.terms);
    let needed = terms.map(|&(counter, _)| counter as usize + 1).max();
    let fitting = places
        .iter()
        .filter(|(hash, counters)| *hash == function.hash && needed <= Some(counters.len()));
    let firsts: Vec<u32> = fitting.map(|(_, counters)| counters.start).collect();
    (!firsts.is_empty()).then_some(firsts)
}
