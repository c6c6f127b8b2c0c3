//! Everything about a suite that can be checked without doing any of its work.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use crate::corpus::{Corpus, Originals};
use crate::coverage::{Focus, Meter, Subject};
use crate::fuzzer::registry;
use crate::oracle::{CompilerSet, Oracle};
use crate::process::Slots;
use crate::record::CompilerSettings;
use crate::stats;
use crate::suite::{FuzzerRow, ModelChoice, SeedUse, Suite};
use crate::util::random::Stream;
use crate::util::text::counted;

/// Checks a row's model without loading it, and says what it is.
type DescribeModel = fn(&ModelChoice, &Suite) -> Result<String>;

pub struct Plan {
    pub suite: Suite,
    pub oracle: Oracle,
    pub other_oracles: Vec<Oracle>,
    /// The instrumented compiler, if coverage is on.
    pub meter: Option<Meter>,
    pub focus: Option<Focus>,
    pub slots: Arc<Slots>,
    /// The suite's corpus, not yet screened. It is empty if the run has no use for it.
    pub corpus: Corpus,
    /// The corpora that some rows use instead of the suite's, keyed by their sources.
    pub own_corpora: BTreeMap<Vec<String>, Corpus>,
    /// For each row, the model or tool that it uses, in words. `None` if an optional tool is
    /// missing.
    pub uses: Vec<Option<String>>,
}

impl Plan {
    pub fn new(suite: Suite, jobs: usize, describe_model: DescribeModel) -> Result<Self> {
        let slots = Arc::new(Slots::new(jobs));
        let (oracle, meter) = compilers(&suite, &slots)?;
        let focus = (meter.as_ref()).map_or(Ok(None), |meter| {
            Focus::new(&suite.coverage.focus, &suite.folder, meter)
        })?;
        let other = |settings| Oracle::new(settings, &suite.folder, Arc::clone(&slots));
        let other_oracles = suite
            .other_compilers
            .iter()
            .map(other)
            .collect::<Result<_>>()?;
        let uses = suite
            .fuzzers
            .iter()
            .map(|row| uses(row, &suite, &oracle, describe_model))
            .collect::<Result<_>>()?;
        let load = |sources: &[String]| {
            let mut corpus = if sources.is_empty() {
                Corpus::blank(suite.language)
            } else {
                Corpus::load_in(suite.language, sources, &suite.folder)?
            };
            if let Some(part) = suite.corpus.targets {
                corpus.keep_targets_of(part);
                corpus.require_seeds(&sources.join(", "))?;
            }
            if let Some(size) = suite.corpus.sample {
                corpus.sample(size, Stream::new(suite.seed).named("sample"));
            }
            anyhow::Ok(corpus)
        };
        let mut corpus = match uses_suites_corpus(&suite) {
            true => load(&suite.corpus.source)?,
            false => Corpus::default(),
        };
        let mut own_corpora = BTreeMap::new();
        for sources in (suite.fuzzers.iter()).filter_map(|row| seed_sources(row, &suite)) {
            if sources != suite.corpus.source && !own_corpora.contains_key(sources) {
                own_corpora.insert(sources.to_vec(), load(sources)?);
            }
        }
        let originals = Originals::of(own_corpora.values().chain([&corpus]));
        for corpus in own_corpora.values_mut().chain([&mut corpus]) {
            corpus.retain("original of a near miss", |seed| {
                !originals.include(&seed.program)
            });
        }

        Ok(Self {
            suite,
            oracle,
            other_oracles,
            meter,
            focus,
            slots,
            corpus,
            own_corpora,
            uses,
        })
    }

    pub fn compilers(&self) -> CompilerSet<'_> {
        CompilerSet::of(
            &self.oracle,
            &self.other_oracles,
            self.suite.differential.as_ref(),
        )
    }

    /// A warning, if no test against the reference could come out significant.
    pub fn lack_of_power(&self) -> Option<String> {
        let rows = &self.suite.fuzzers;
        let (reference, _) = (rows.iter().zip(&self.uses))
            .find(|(row, uses)| row.name == self.suite.reference && uses.is_some())?;
        // A row with another budget is not tested on counts, so it adds nothing to the correction.
        let others = rows.iter().zip(&self.uses).filter(|(row, uses)| {
            uses.is_some()
                && row.name != reference.name
                && row.max_programs == reference.max_programs
        });
        let trials = |row: &FuzzerRow| row.trials(self.suite.trials) as usize;
        let others = Vec::from_iter(others.map(|(row, _)| trials(row)));
        let (own, most) = (trials(reference), *others.iter().max()?);
        if stats::smallest_p(own, most) * (others.len() as f64) < stats::ALPHA {
            return None;
        }
        let (needed, planned) = (
            stats::trials_needed(others.len()),
            self.suite.trials as usize,
        );
        let cure = match (planned < needed, own.min(most) < planned) {
            (true, false) => format!("set `trials = {needed}` or more, not {planned}"),
            (true, true) => format!("set `trials` and `max_trials` to {needed} or more"),
            (false, _) => format!("set `max_trials = {needed}` or more"),
        };
        Some(format!(
            "underpowered: with {} against `{}`, no difference between trials can be significant; {cure}",
            counted(others.len(), "fuzzer"),
            self.suite.reference
        ))
    }
}

/// The sources of a row's seeds, if it reads any. They are empty if its only seed is an empty
/// `main`.
pub(super) fn seed_sources<'a>(row: &'a FuzzerRow, suite: &'a Suite) -> Option<&'a [String]> {
    match row.capabilities().seeds {
        SeedUse::Corpus => Some(row.corpus.as_ref().unwrap_or(&suite.corpus.source)),
        SeedUse::EmptyMain => Some(&[]),
        SeedUse::Unread | SeedUse::None => None,
    }
}

/// Coverage is set against the seeds of all rows or, if they have none, against the suite's corpus.
fn uses_suites_corpus(suite: &Suite) -> bool {
    let mut of_rows = (suite.fuzzers.iter()).filter_map(|row| seed_sources(row, suite));
    let is_baseline = suite.coverage.enabled && of_rows.clone().all(<[String]>::is_empty);
    is_baseline
        || suite.contamination.is_some()
        || suite.corpus.targets.is_some()
        || of_rows.any(|sources| sources == suite.corpus.source)
}

/// The plain compiler, which gives the verdicts, and the instrumented one if coverage is on.
fn compilers(suite: &Suite, slots: &Arc<Slots>) -> Result<(Oracle, Option<Meter>)> {
    let base = &suite.folder;
    if !suite.coverage.enabled {
        return Ok((Oracle::new(&suite.compiler, base, Arc::clone(slots))?, None));
    }
    let subject = Subject::find(&suite.coverage.instrumented, base)?;
    let plain = CompilerSettings {
        rustc: Some(subject.plain_compiler(suite.compiler.rustc.as_deref(), base)?),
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

/// The model or tool that the row uses, in words. `None` if an optional tool is not installed.
fn uses(
    row: &FuzzerRow,
    suite: &Suite,
    oracle: &Oracle,
    describe_model: DescribeModel,
) -> Result<Option<String>> {
    let checked = registry::check(row, &suite.folder, Some(&oracle.compiler.release))?;
    match checked.as_ref().and(row.model()) {
        Some(choice) => describe_model(choice, suite).map(Some),
        None => Ok(checked),
    }
}
