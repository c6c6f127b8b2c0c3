//! Narrows a run's corpora to the seeds that reach the change it is aimed at.

use std::collections::BTreeMap;

use anyhow::Result;

use super::in_order_and_bounded;
use super::screened_corpus::{ScreenedCorpora, ScreenedCorpus};
use crate::coverage::{Focus, Meter, SeedLines};
use crate::record::{FocusTable, LineSet, Outcome, Program, Runs};
use crate::util::progress;

/// By the hash of each corpus, the positions of its seeds that reach the focus. A corpus with no such
/// seed has no entry.
pub fn seeds_that_reach(
    focus: &Focus,
    corpora: &ScreenedCorpora,
    meter: &Meter,
) -> Result<BTreeMap<String, Runs>> {
    let (each, mut picked) = (SeedLines::new(meter)?, BTreeMap::new());
    // Nearly every seed runs the lines that an empty program does, so the others tell more.
    let (empty, mut telling) = (
        Program::default().with_text("fn main() {}\n".into()),
        focus.lines.clone(),
    );
    telling.difference_with(&each.of(&empty, Outcome::Accepted)?);
    let has_own_seeds = |screened: &&ScreenedCorpus| {
        screened.mutants.is_none() && !screened.info.sources.is_empty()
    };
    for screened in corpora.all.iter().filter(has_own_seeds) {
        let (seeds, mut reaching) = (&screened.corpus.seeds, [Vec::new(), Vec::new()]);
        let bar = progress::items("finding the seeds that reach the focus", seeds.len() as u64);
        let work = |at: usize| {
            let lines = each.of(&seeds[at].program, screened.verdicts[at].outcome)?;
            Ok((
                at,
                [&telling, &focus.lines].map(|wanted: &LineSet| !wanted.is_disjoint(&lines)),
            ))
        };
        in_order_and_bounded(
            0..seeds.len(),
            meter.oracle.jobs(),
            work,
            |(at, reaches)| {
                for (list, reaches) in reaching.iter_mut().zip(reaches) {
                    list.extend(reaches.then_some(at as u32));
                }
                bar.inc(1);
                Ok(())
            },
        )?;
        match reaching.into_iter().find(|list| !list.is_empty()) {
            Some(list) => drop(picked.insert(screened.info.hash.clone(), Runs::from_iter(list))),
            None => eprintln!(
                "warning: no seed of {} reaches the focus, so all of them are used",
                screened.info.sources.join(", ")
            ),
        }
    }
    Ok(picked)
}

impl ScreenedCorpora {
    /// A mutated corpus keeps the mutants of the seeds that were picked.
    pub fn narrow_to(&mut self, focus: &FocusTable) {
        for screened in &mut self.all {
            if let Some(picked) = focus.seeds.get(&screened.info.hash) {
                screened.corpus.seeds = those_at(picked, &screened.corpus.seeds);
                screened.verdicts = those_at(picked, &screened.verdicts);
            }
        }
    }
}

fn those_at<T: Clone>(positions: &Runs, items: &[T]) -> Vec<T> {
    positions
        .iter()
        .map_while(|at| items.get(at).cloned())
        .collect()
}
