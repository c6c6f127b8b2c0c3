//! The lines of the compiler that `coverage.focus` aims a run at.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use super::diff::{self, Hunk};
use super::map::Map;
use super::meter::Meter;
use crate::process;
use crate::record::{LineSet, Runs, short_hash};
use crate::util::error::{bad_input, suggest};
use crate::util::text;

const MOST_BYTES: u64 = 64 << 20;

pub struct Focus {
    /// In the numbering of the compiler's [`Map`]. Never empty.
    pub lines: LineSet,
}

impl Focus {
    /// Each of `names` is a diff, found from `base`, or else a file or folder of the compiler. `None` if
    /// there are no names.
    pub fn new(names: &[String], base: &Path, meter: &Meter) -> Result<Option<Self>> {
        let map = &meter.map;
        let mut lines = LineSet::with_capacity(map.lines);
        for name in names {
            let is_diff = [".diff", ".patch"]
                .iter()
                .any(|ending| name.to_lowercase().ends_with(ending));
            lines.extend(match is_diff {
                true => changed_lines(&process::resolve(name, base), meter)?,
                false => lines_under(name, map)?,
            });
        }
        Ok((!names.is_empty()).then_some(Self { lines }))
    }

    pub fn hash(&self) -> Result<String> {
        Ok(short_hash(blake3::hash(&serde_json::to_vec(&Runs::of(
            &self.lines,
        ))?)))
    }
}

/// The map's numbers for those lines of a file that hold code and are `wanted`.
fn numbered(map: &Map, file: usize, wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = usize> {
    let first: usize = map.files[..file].iter().map(|file| file.lines.len()).sum();
    let numbered = (first..).zip(map.files[file].lines.iter());
    numbered
        .filter(move |&(_, line)| wanted(line))
        .map(|(number, _)| number)
}

fn lines_under(name: &str, map: &Map) -> Result<Vec<usize>> {
    let portable = name.trim().replace('\\', "/");
    let place = Path::new(portable.strip_prefix("./").unwrap_or(&portable));
    let is_under = |&file: &usize| {
        let path = Path::new(&map.files[file].path);
        [Some(path), path.strip_prefix("compiler").ok()]
            .into_iter()
            .flatten()
            .any(|path| path.starts_with(place))
    };
    let files = (0..map.files.len()).filter(is_under);
    let lines = Vec::from_iter(files.flat_map(|file| numbered(map, file, |_| true)));
    if lines.is_empty() || place.as_os_str().is_empty() {
        let ancestors = map
            .files
            .iter()
            .flat_map(|file| Path::new(&file.path).ancestors().filter_map(Path::to_str));
        let known = BTreeSet::from_iter(ancestors.filter(|known| !known.is_empty()));
        let nearest = known
            .into_iter()
            .min_by_key(|known| strsim::levenshtein(known, &portable));
        return Err(bad_input!(
            "`coverage.focus` names `{name}`, which is no file or folder of the compiler's code, and does not end in .diff or .patch; {}",
            suggest(name, nearest.as_slice())
        ));
    }
    Ok(lines)
}

/// Each file of the compiler that the diff changes, with its hunks.
fn changed_files<'a>(hunks: &'a [Hunk<'a>], map: &Map) -> Vec<(usize, &'a [Hunk<'a>])> {
    let matches = hunks.chunk_by(|a, b| a.path == b.path).filter_map(|hunks| {
        let named = (0..map.files.len())
            .filter(|&file| Path::new(hunks[0].path).ends_with(&map.files[file].path));
        let file = named.max_by_key(|&file| map.files[file].path.len())?;
        Some((file, hunks))
    });
    let mut matches = Vec::from_iter(matches);
    // Beside `b/src/main.rs`, `b/tests/fixture/src/main.rs` is another file.
    let depth = |path: &str| Path::new(path).components().count();
    let prefix =
        |&(file, hunks): &(usize, &[Hunk])| depth(hunks[0].path) - depth(&map.files[file].path);
    let shortest = matches.iter().map(prefix).min();
    matches.retain(|found| Some(prefix(found)) == shortest);
    matches
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

fn changed_lines(path: &Path, meter: &Meter) -> Result<Vec<usize>> {
    let map = &meter.map;
    let built = meter
        .binaries
        .iter()
        .filter_map(|binary| modified(binary))
        .max();
    let (diff, name) = (text::read(path, MOST_BYTES)?, path.display());
    let hunks = diff::hunks(&diff).map_err(|(line, problem)| {
        bad_input!("{name}:{line}: {problem}; make the diff again with `git diff`")
    })?;
    let mut lines = Vec::new();
    for (file, of_file) in changed_files(&hunks, map) {
        if modified(&map.sources[file]) > built {
            return Err(bad_input!(
                "{name}:{}: {} has changed since the instrumented compiler was built; build the compiler again",
                of_file[0].place,
                map.sources[file].display()
            ));
        }
        let source = text::read(&map.sources[file], MOST_BYTES).inspect_err(|_| {
            eprintln!("warning: the source of {} is gone, so nothing shows that the compiler was built with {name}", map.files[file].path);
        });
        let (source, mut changed) = (
            source.as_deref().map(|text| Vec::from_iter(text.lines())),
            BTreeSet::new(),
        );
        for hunk in of_file {
            let start = source
                .as_ref()
                .map_or(Some(hunk.start), |source| start_in(source, hunk));
            let start = start.ok_or_else(|| {
                bad_input!(
                    "{name}:{}: the instrumented compiler's {} does not have this hunk; build the compiler with the change applied and give one diff of the whole change, or list the changed files as `focus`",
                    hunk.place,
                    map.files[file].path
                )
            })?;
            changed.extend(hunk.changed.iter().map(|line| start + line));
        }
        lines.extend(numbered(map, file, |line| changed.contains(&line)));
    }
    match (hunks.is_empty(), lines.is_empty()) {
        (true, _) => Err(bad_input!(
            "{name} changes no line; write it with `git diff`, or list the compiler's files as `focus`"
        )),
        (_, true) => Err(bad_input!(
            "{name} changes no line of the compiler that can run; list the files that use what it changes as `focus`"
        )),
        _ => Ok(lines),
    }
}

/// Where the hunk stands in the source that was built. As with `patch`, it may have moved.
fn start_in(source: &[&str], hunk: &Hunk) -> Option<usize> {
    let is_at = |&start: &usize| {
        let own = source.get(start..start + hunk.lines.len());
        own.is_some_and(|own| {
            own.iter()
                .zip(&hunk.lines)
                .all(|(a, b)| a.trim() == b.trim())
        })
    };
    (0..=source.len())
        .filter(is_at)
        .min_by_key(|start| start.abs_diff(hunk.start))
}
