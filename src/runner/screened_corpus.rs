//! The seeds that each row draws on: screened, and for some rows mutated.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::mutants::{MutantFinding, mutate_all};
use super::plan::seed_sources;
use super::screening::{Screening, screen};
use super::seed_coverage::MeasuredSeeds;
use crate::corpus::Corpus;
use crate::coverage::Meter;
use crate::language::rust::mutants::Operator;
use crate::language::rust::syntax;
use crate::oracle::Oracle;
use crate::record::{CorpusInfo, Mutants, Verdict};
use crate::suite::Suite;

#[derive(Clone)]
pub struct ScreenedCorpus {
    pub corpus: Corpus,
    /// The verdict on each seed. A mutated seed keeps the verdict of its original.
    pub verdicts: Vec<Verdict>,
    /// Describes the corpus before any mutation.
    pub info: CorpusInfo,
    pub mutants: Option<Mutants>,
}

pub struct ScreenedCorpora {
    /// The suite's corpus comes first. If the run has no use for it, it has no sources and no seeds.
    pub all: Vec<ScreenedCorpus>,
    pub of_row: Vec<usize>,
}

impl ScreenedCorpora {
    pub fn new(
        suite: &Suite,
        corpus: Corpus,
        own: BTreeMap<Vec<String>, Corpus>,
        oracle: &Oracle,
        findings: &mut Vec<MutantFinding>,
    ) -> Result<Self> {
        let (mut all, mut keys) = (Vec::new(), Vec::<(Vec<String>, &[Operator])>::new());
        for (sources, corpus) in [(suite.corpus.source.clone(), corpus)]
            .into_iter()
            .chain(own)
        {
            all.push(ScreenedCorpus::screened(corpus, &sources, suite, oracle)?);
            keys.push((sources, &[]));
        }
        let mut of_row = Vec::new();
        for row in &suite.fuzzers {
            let Some(sources) = seed_sources(row, suite) else {
                of_row.push(0);
                continue;
            };
            let find = |operators: &[Operator]| {
                keys.iter()
                    .position(|key| key.0 == sources && key.1 == operators)
            };
            let (found, plain) = (find(&row.mutate), find(&[]).unwrap_or(0));
            of_row.push(found.unwrap_or(all.len()));
            if found.is_none() {
                all.push(
                    all[plain]
                        .clone()
                        .mutated(&row.mutate, suite, oracle, findings)?,
                );
                keys.push((sources.to_vec(), &row.mutate));
            }
        }
        Ok(Self { all, of_row })
    }

    /// The coverage of the seeds of all rows, so that no row gets credit for what its seeds cover.
    pub fn coverage<'a>(&self, meter: &'a Meter) -> Result<MeasuredSeeds<'a>> {
        let of = |screened: &ScreenedCorpus| {
            MeasuredSeeds::of(&screened.corpus, &screened.verdicts, meter)
        };
        // The noise is measured on the first, which must not be the lone empty `main`.
        let first = self
            .all
            .iter()
            .position(|screened| !screened.info.sources.is_empty());
        let first = first.context("coverage has no corpus to be set against")?;
        let mut others = (self.all.iter().enumerate())
            .filter(|&(at, screened)| at != first && screened.info.seeds > 0);
        others.try_fold(of(&self.all[first])?, |so_far, (_, screened)| {
            so_far.and(of(screened)?)
        })
    }
}

impl ScreenedCorpus {
    fn screened(
        mut corpus: Corpus,
        sources: &[String],
        suite: &Suite,
        oracle: &Oracle,
    ) -> Result<Self> {
        let (sources, screening) = if corpus.seeds.is_empty() && corpus.skipped.is_empty() {
            (Vec::new(), Screening::default())
        } else {
            let screening = screen(&mut corpus, oracle, suite.corpus.keep_crashing)?;
            corpus.require_seeds_in(suite.language, &sources.join(", "))?;
            (sources.to_vec(), screening)
        };
        let info = CorpusInfo {
            sources,
            seeds: corpus.seeds.len(),
            hash: corpus.hash(),
            skipped: corpus.skipped.clone(),
            set_aside: screening.set_aside,
        };
        Ok(Self {
            corpus,
            verdicts: screening.verdicts,
            info,
            mutants: None,
        })
    }

    /// A seed that no operator changes stays as it is, so the row still visits the same seeds.
    fn mutated(
        mut self,
        operators: &[Operator],
        suite: &Suite,
        oracle: &Oracle,
        findings: &mut Vec<MutantFinding>,
    ) -> Result<Self> {
        let (mutants, tally) = mutate_all(
            &Vec::from_iter(&self.corpus.seeds),
            operators,
            suite.seed,
            oracle,
            findings,
        )?;
        for (seed, mutant) in self.corpus.seeds.iter_mut().zip(mutants) {
            let holes = syntax::holes(&seed.program.text).unwrap_or_default();
            seed.original_holes = Some(mutant.map_holes(&holes).into_iter().flatten().collect());
            seed.program.text = mutant.text;
        }
        Ok(Self {
            mutants: Some(tally),
            ..self
        })
    }
}
