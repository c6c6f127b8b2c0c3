//! Which rows drew on which corpus.

use super::Analysis;
use crate::record::CorpusInfo;
use crate::util::text::counted;

impl Analysis {
    /// Each corpus that the run used, with the names of the rows that drew on it. One that served
    /// only coverage or the probes of contamination has none.
    pub fn corpora(&self) -> Vec<(&CorpusInfo, Vec<&str>)> {
        let manifest = &self.manifest;
        let own = manifest
            .fuzzers
            .iter()
            .filter_map(|row| row.corpus.as_ref());
        let mut corpora = Vec::new();
        for corpus in [&manifest.corpus].into_iter().chain(own) {
            let rows = (0..self.fuzzers.len()).filter(|&row| self.corpus_of(row) == Some(corpus));
            let names = Vec::from_iter(rows.map(|row| &*self.fuzzers[row].info.name));
            let is_probed = manifest.contamination.is_some() && *corpus == manifest.corpus;
            let is_used = !names.is_empty() || is_probed || manifest.coverage.is_some();
            if is_used
                && !corpus.sources.is_empty()
                && corpora.iter().all(|(other, _)| *other != corpus)
            {
                corpora.push((corpus, names));
            }
        }
        corpora
    }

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

    /// How many seeds of `corpus` the run's focus picked. `None` if rows drew on all of them.
    pub fn seeds_picked(&self, corpus: &CorpusInfo) -> Option<u64> {
        let focus = self.coverage.as_ref()?.table.focus.as_ref()?;
        Some(focus.seeds.get(&corpus.hash)?.len() as u64)
    }

    /// Such as `16182 seeds`, or `the 3 seeds that the focus picked`.
    pub fn seeds_drawn_on(&self, corpus: &CorpusInfo) -> String {
        match self.seeds_picked(corpus) {
            Some(picked) => format!("the {} that the focus picked", counted(picked, "seed")),
            None => counted(corpus.seeds, "seed"),
        }
    }
}
