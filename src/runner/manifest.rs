//! Describes a run that is about to begin.

use anyhow::Result;

use super::{ScreenedCorpora, hardware};
use crate::fuzzer::LoadedFuzzer;
use crate::oracle::{CompilerSet, Oracle};
use crate::record::{
    Budget, DIFFERENTIAL_FORMAT_VERSION, FORMAT_VERSION, FuzzerInfo, HUNTING_FORMAT_VERSION,
    KnownSignatures, Manifest, NEWEST_FORMAT_VERSION, SIGNATURE_VERSION, own_hash,
};
use crate::suite::Suite;

/// The manifest's entry for each row, including any corpus or mutants of its own.
pub fn describe_fuzzers(
    fuzzers: &[LoadedFuzzer],
    corpora: &ScreenedCorpora,
) -> Result<Vec<FuzzerInfo>> {
    let describe = |(fuzzer, &corpus): (&LoadedFuzzer, &usize)| {
        let own = &corpora.all[corpus];
        Ok(FuzzerInfo {
            corpus: Some(own.info.clone()).filter(|info| *info != corpora.all[0].info),
            mutants: own.mutants.clone(),
            ..fuzzer.info()?
        })
    };
    fuzzers.iter().zip(&corpora.of_row).map(describe).collect()
}

/// The lowest version whose readers count such a run correctly.
fn format_version(suite: &Suite, corpora: &ScreenedCorpora) -> u32 {
    let has_near_misses = (corpora.all.iter()).any(|own| !own.corpus.near_misses.is_empty());
    let is_hunt =
        !suite.known.is_empty() || suite.draw.is_some() || suite.budget == Budget::UntilStopped;
    let has_fewer_trials =
        (suite.fuzzers.iter()).any(|row| row.trials(suite.trials) < suite.trials);
    if !suite.language.is_rust() {
        NEWEST_FORMAT_VERSION
    } else if has_fewer_trials || has_near_misses || is_hunt || !suite.coverage.focus.is_empty() {
        HUNTING_FORMAT_VERSION
    } else if suite.differential.is_some() || !suite.other_compilers.is_empty() {
        DIFFERENTIAL_FORMAT_VERSION
    } else {
        FORMAT_VERSION
    }
}

/// The caller fills in the parts that only some runs have, from `coverage` on.
pub fn new(
    suite: &Suite,
    compilers: &CompilerSet,
    corpora: &ScreenedCorpora,
    fuzzers: Vec<FuzzerInfo>,
) -> Result<Manifest> {
    let (oracle, others) = (compilers.oracles[0], &compilers.oracles[1..]);
    Ok(Manifest {
        format_version: format_version(suite, corpora),
        clozebench_version: env!("CARGO_PKG_VERSION").to_owned(),
        clozebench_hash: own_hash().ok(),
        signature_version: SIGNATURE_VERSION,
        started: humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
        name: suite.name.clone(),
        trials: suite.trials,
        budget: suite.budget.to_string(),
        jobs: oracle.jobs(),
        suite: suite.resolved()?,
        compiler: oracle.info()?,
        other_compilers: others
            .iter()
            .copied()
            .map(Oracle::info)
            .collect::<Result<_>>()?,
        confinement: oracle.confinement().to_owned(),
        modes: compilers
            .oracles
            .iter()
            .map(|oracle| oracle.mode())
            .collect(),
        corpus: corpora.all[0].info.clone(),
        fuzzers,
        hardware: hardware::describe(),
        also_ran_on: Vec::new(),
        coverage: None,
        contamination: None,
        mutant_findings: Vec::new(),
        targets: None,
        known: KnownSignatures::default(),
        draw: None,
    })
}
