//! Which rows drew on which corpus.

use super::Analysis;
use crate::record::CorpusInfo;

impl Analysis {
    /// The corpus of a row's seeds. `None` if the row is not installed, or if its programs came
    /// from no seed.
    pub fn corpus_of(&self, row: usize) -> Option<&CorpusInfo> {
        let info = &self.fuzzers[row].info;
        let with_programs =
            (self.trials.iter()).filter(|trial| trial.fuzzer == info.name && trial.programs > 0);
        let has_seeds = with_programs
            .map(|trial| trial.clusters.accepted.has_seeds)
            .max();
        let corpus = info.corpus.as_ref().unwrap_or(&self.manifest.corpus);
        (info.installed && has_seeds != Some(false) && corpus.seeds > 0).then_some(corpus)
    }
}
