//! Compiles each seed unchanged. A seed that already breaks the compiler would hand every fuzzer
//! the same bug, so it is set aside, or its signature is noted as inherited.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::Result;

use super::in_order;
use crate::corpus::Corpus;
use crate::oracle::{Internals, Oracle};
use crate::record::{Program, Verdict};
use crate::util::{cache, progress, text};

#[derive(Default)]
pub struct Screening {
    /// The verdict on each seed that was kept.
    pub verdicts: Vec<Verdict>,
    pub set_aside: BTreeMap<String, String>,
}

pub fn screen(corpus: &mut Corpus, oracle: &Oracle, keep_crashing: bool) -> Result<Screening> {
    let verdicts = verdicts(
        "seed",
        corpus.seeds.iter().map(|seed| &seed.program),
        oracle,
    )?;
    let mut screening = Screening {
        verdicts: Vec::new(),
        set_aside: BTreeMap::new(),
    };
    corpus.retain("already breaks the compiler", |seed| {
        let verdict = &verdicts[&seed.program.hash()];
        let Verdict {
            outcome, signature, ..
        } = verdict;
        let keep = keep_crashing || outcome.is_answer();
        if keep {
            screening.verdicts.push(verdict.clone());
        } else {
            screening.set_aside.insert(
                seed.name.clone(),
                signature.clone().unwrap_or_else(|| outcome.to_string()),
            );
        }
        keep
    });
    Ok(screening)
}

/// The verdicts, keyed by program hash. Each is cached as it arrives, so a corpus is screened once
/// for each compiler and its settings, even across interruptions. `noun` says what a program is.
pub fn verdicts<'a>(
    noun: &str,
    seeds: impl Iterator<Item = &'a Program>,
    oracle: &Oracle,
) -> Result<HashMap<String, Verdict>> {
    let path = cache::folder("screening")?.join(format!("{}.jsonl", oracle.fingerprint()?));
    let logged = std::fs::read_to_string(&path).unwrap_or_default();
    let mut known: HashMap<String, Verdict> =
        logged.lines().flat_map(serde_json::from_str).collect();
    let unknown: Vec<&Program> = seeds
        .filter(|seed| !known.contains_key(&seed.hash()))
        .collect();
    if unknown.is_empty() {
        return Ok(known);
    }
    if !std::io::stderr().is_terminal() {
        eprintln!("screening {}", text::counted(unknown.len(), noun));
    }
    let bar = progress::items("screening", unknown.len() as u64);
    // The log only saves time, so a cache that cannot be written to stops nothing.
    let mut log = open_log(&path).ok();
    let judge = |seed: &Program| {
        Ok((
            seed.hash(),
            oracle.judge(seed, Internals::Unexpected)?.verdict,
        ))
    };
    in_order(
        unknown.into_iter(),
        (oracle.jobs(), oracle.jobs()),
        judge,
        |entry| {
            // The newline goes first, to end any line that an earlier run left torn.
            let line = format!("\n{}", serde_json::to_string(&entry)?);
            log.take_if(|log| log.write_all(line.as_bytes()).is_err());
            known.insert(entry.0, entry.1);
            bar.inc(1);
            Ok(())
        },
    )?;
    Ok(known)
}

fn open_log(path: &Path) -> std::io::Result<File> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::options().create(true).append(true).open(path)
}
