//! Everything about a suite that can be checked without doing any of its work.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::training::{describe, is_trained};
use crate::corpus::Corpus;
use crate::coverage::{Meter, Subject};
use crate::error::bad_input;
use crate::fuzzer::{find_tool, is_older};
use crate::model::Engine;
use crate::oracle::Oracle;
use crate::process::Slots;
use crate::random::Stream;
use crate::stats;
use crate::suite::{CompilerSettings, FuzzerRow, MaskUnit, Method, Suite, choice_name};
use crate::text::counted;

pub struct Plan {
    pub suite: Suite,
    pub oracle: Oracle,
    pub other_oracles: Vec<Oracle>,
    /// If coverage is on.
    pub meter: Option<Meter>,
    pub(super) slots: Arc<Slots>,
    /// Not yet screened.
    pub corpus: Corpus,
    /// Those that rows have instead, by their sources.
    pub own_corpora: BTreeMap<Vec<String>, Corpus>,
    /// For each row, what it will use; `None` if its optional tool is not installed.
    pub means: Vec<Option<String>>,
}

impl Plan {
    pub fn new(suite: Suite, jobs: usize) -> Result<Self> {
        let slots = Arc::new(Slots::new(jobs));
        let (oracle, meter) = compilers(&suite, &slots)?;
        let other = |settings| Oracle::new(settings, &suite.folder, Arc::clone(&slots));
        let other_oracles = suite
            .other_compilers
            .iter()
            .map(other)
            .collect::<Result<_>>()?;
        let means = suite
            .fuzzers
            .iter()
            .map(|row| means(row, &suite, &oracle))
            .collect::<Result<_>>()?;
        let load = |sources: &[String]| {
            let mut corpus = if sources.is_empty() {
                Corpus::blank()
            } else {
                Corpus::load(sources, &suite.folder)?
            };
            if let Some(size) = suite.corpus.sample {
                corpus.sample(size, Stream::new(suite.seed).named("sample"));
            }
            anyhow::Ok(corpus)
        };
        let (corpus, mut own_corpora) = (load(&suite.corpus.source)?, BTreeMap::new());
        for sources in suite
            .fuzzers
            .iter()
            .filter_map(|row| own_sources(row, &suite))
        {
            if !own_corpora.contains_key(sources) {
                own_corpora.insert(sources.to_vec(), load(sources)?);
            }
        }
        if let Some(settings) = &suite.contamination {
            super::probing::check_split(settings, &corpus, &suite.folder)?;
        }
        Ok(Self {
            suite,
            oracle,
            other_oracles,
            meter,
            slots,
            corpus,
            own_corpora,
            means,
        })
    }

    /// A warning, if no test against the reference could come out significant.
    pub fn lack_of_power(&self) -> Option<String> {
        let rows = &self.suite.fuzzers;
        let reference = rows.iter().find(|row| row.name == self.suite.reference)?;
        // A row with another budget is not tested on counts, so it adds nothing to the correction.
        let others = rows
            .iter()
            .zip(&self.means)
            .filter(|(row, means)| means.is_some() && row.max_programs == reference.max_programs)
            .count()
            .checked_sub(1)
            .filter(|&others| others > 0)?;
        let (trials, needed) = (self.suite.trials as usize, stats::trials_needed(others));
        (trials < needed).then(|| {
            format!(
                "underpowered: with {} against `{}`, no difference between trials can be significant; set `trials = {needed}` or more, not {trials}",
                counted(others, "fuzzer"),
                self.suite.reference
            )
        })
    }
}

/// The sources of a row that does not use the suite's. There are none if it has no seed at all.
pub(super) fn own_sources<'a>(row: &'a FuzzerRow, suite: &Suite) -> Option<&'a [String]> {
    match row.masking() {
        Some(masking) if masking.mask == MaskUnit::None => Some(&[]),
        _ => row
            .corpus
            .as_deref()
            .filter(|&sources| sources != suite.corpus.source),
    }
}

/// The one that judges, and the one that is measured.
fn compilers(suite: &Suite, slots: &Arc<Slots>) -> Result<(Oracle, Option<Meter>)> {
    let base = &suite.folder;
    if !suite.coverage.enabled {
        return Ok((Oracle::new(&suite.compiler, base, Arc::clone(slots))?, None));
    }
    let subject = Subject::find(&suite.coverage.instrumented, base)?;
    let plain = CompilerSettings {
        rustc: Some(subject.judge(suite.compiler.rustc.as_deref(), base)?),
        ..suite.compiler.clone()
    };
    Ok((
        Oracle::new(&plain, base, Arc::clone(slots))?,
        Some(Meter::new(
            subject,
            &suite.compiler,
            base,
            Arc::clone(slots),
        )?),
    ))
}

fn means(row: &FuzzerRow, suite: &Suite, oracle: &Oracle) -> Result<Option<String>> {
    Ok(Some(match &row.method {
        Method::Cloze(cloze) if is_trained(&cloze.choice) => describe(&cloze.choice, suite)?,
        Method::Cloze(cloze) => Engine::describe(&cloze.choice, &suite.folder)?,
        Method::Spe(spe) => choice_name(&spe.variant),
        Method::Splice(_) | Method::Seeds {} => "control".to_owned(),
        Method::Mir {}
            if oracle.compiler.descriptor.is_none()
                && is_older(&oracle.compiler.release, "1.85") =>
        {
            return Err(bad_input!(
                "the fuzzer `{}` writes custom MIR for rustc 1.85 and later, not for {}; remove it, or use a later rustc",
                row.name,
                oracle.compiler.release
            ));
        }
        Method::Smith {} | Method::Mir {} | Method::Bytes { .. } => "built in".to_owned(),
        Method::Custom {} => "added to this program".to_owned(),
        Method::TreeSplicer(_) => "the crate tree-splicer".to_owned(),
        Method::External(external) => {
            let Some(tool) = find_tool(&row.name, row.kind, external, &suite.folder)? else {
                return Ok(None);
            };
            if let Some(baseline) = tool
                .baseline
                .as_ref()
                .filter(|_| external.command.is_empty())
            {
                baseline.check_compiler(&oracle.compiler.release)?;
            }
            tool.executable.display().to_string()
        }
    }))
}
