//! Trials that got too little of the processor for a budget of time to be fair to them.

use super::Analysis;
use crate::util::text::{counted, listed};

impl Analysis {
    /// If any finished trial of these rows was starved, says which and how badly.
    pub fn starvation(&self, rows: impl IntoIterator<Item = usize>) -> Option<String> {
        let budget = self.manifest.suite.budget;
        let of_row = |row: usize| {
            let shares = self
                .finished(row)
                .into_iter()
                .map(|trial| trial.cpu_share());
            let starved = Vec::from_iter(shares.filter(|&share| budget.starves(share)).flatten());
            let least = starved.iter().copied().reduce(f64::min)?;
            Some(format!(
                "{} of {} ({}{:.0}%)",
                counted(starved.len(), "trial"),
                self.fuzzers[row].info.name,
                if starved.len() > 1 { "down to " } else { "" },
                100.0 * least
            ))
        };
        let starved = Vec::from_iter(rows.into_iter().filter_map(of_row));
        (!starved.is_empty()).then(|| {
            format!(
                "{} got only part of the processor time wanted, so a difference may be the machine's \
                 doing. Run again on an idle machine, or with `budget.cpu`.",
                listed(&starved)
            )
        })
    }
}
