//! How a model does on holes of the seeds that training never sees.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::{Deserialize, Serialize};

use crate::corpus::{Seed, Split};
use crate::language::rust::syntax;
use crate::model::{Engine, FillRequest};
use crate::oracle::{Internals, Oracle};
use crate::record::{BeforeAndAfter, HeldOutMetric, Hole, Outcome, Program};
use crate::runner::in_order;
use crate::stats::bootstrap;
use crate::suite::{ModelChoice, Precision, Training};
use crate::util::error::bad_input;
use crate::util::random::Stream;
use crate::util::{interrupt, progress};

pub struct HeldOut<'a> {
    settings: &'a Training,
    /// A few holes from one seed of each family, so that the families are the independent units.
    families: Vec<(&'a Seed, Vec<Hole>)>,
    oracle: Option<Oracle>,
    threads: usize,
}

/// For each family, each figure's numerator and denominator.
#[derive(Serialize, Deserialize)]
pub struct Scores(Vec<BTreeMap<HeldOutMetric, [f64; 2]>>);

impl<'a> HeldOut<'a> {
    pub fn new(
        settings: &'a Training,
        seeds: &'a [Seed],
        split: &Split,
        oracle: Option<Oracle>,
        threads: usize,
    ) -> Result<Self> {
        let mut rng = Stream::new(settings.seed).named("held out").rng();
        let (mut families, mut missing) = (Vec::new(), settings.held_out.holes);
        for family in &split.held_out {
            let Some(&index) = family.choose(&mut rng).filter(|_| missing > 0) else {
                break;
            };
            let mut holes = syntax::holes(&seeds[index].program.text).unwrap_or_default();
            holes.shuffle(&mut rng);
            holes.truncate(missing.min(settings.holes_per_seed));
            missing -= holes.len();
            families.extend((!holes.is_empty()).then_some((&seeds[index], holes)));
        }
        if families.is_empty() {
            return Err(bad_input!(
                "the held-out seeds have no hole; add seeds, or raise `share` under `[held_out]`"
            ));
        }
        Ok(Self {
            settings,
            families,
            oracle,
            threads,
        })
    }

    /// How many holes there are, and in how many families.
    pub fn size(&self) -> (usize, usize) {
        (
            self.families.iter().map(|(_, holes)| holes.len()).sum(),
            self.families.len(),
        )
    }

    /// Measures the loss and, if `with_fills`, how many of the model's own fills close and compile.
    pub fn evaluate(&self, choice: &ModelChoice, with_fills: bool) -> Result<Scores> {
        // At a GPU's default precision, the small changes from training would be rounded away.
        let exact = ModelChoice {
            precision: Precision::F32,
            ..choice.clone()
        };
        let engine = Engine::start(
            &exact,
            Default::default(),
            &self.settings.folder,
            self.threads,
        )?;
        let Engine::Local(model) = &engine else {
            anyhow::bail!("a served model has no loss")
        };
        let (bar, mut scores) = (
            progress::items("held-out loss", self.families.len() as u64),
            Scores(Vec::new()),
        );
        for (index, (seed, holes)) in bar.wrap_iter(self.families.iter().enumerate()) {
            interrupt::check()?;
            scores.0.push(BTreeMap::new());
            for losses in model
                .losses(&seed.program.text, holes, &self.settings.filling)?
                .into_iter()
                .flatten()
            {
                scores.add(
                    index,
                    HeldOutMetric::Loss,
                    [losses.iter().sum(), losses.len() as f64],
                );
            }
        }
        if scores.0.iter().all(BTreeMap::is_empty) {
            return Err(bad_input!(
                "no held-out hole fits in `max_new_tokens`; raise it, or `holes` under `[held_out]`, and choose another `out`"
            ));
        }
        if let Some(oracle) = self.oracle.as_ref().filter(|_| with_fills) {
            self.evaluate_fills(&engine, oracle, &mut scores)?;
        }
        Ok(scores)
    }

    fn evaluate_fills(&self, engine: &Engine, oracle: &Oracle, scores: &mut Scores) -> Result<()> {
        let (filling, stream, mut ids) = (
            &self.settings.filling,
            Stream::new(self.settings.seed).named("fills"),
            0..,
        );
        let requests = self.families.iter().map(|(seed, holes)| {
            let request = |(&hole, id)| FillRequest {
                id,
                hole,
                sampling: filling.sampling,
                rng: stream.at(id).rng(),
                shortcuts: Default::default(),
            };
            (
                &*seed.program.text,
                holes.iter().zip(&mut ids).map(request).collect(),
            )
        });
        let mut fills = engine
            .filler(filling)?
            .fill_all(requests.collect())?
            .into_iter();
        let compiles = |program: &Program| {
            anyhow::Ok(
                oracle
                    .judge(program, Internals::Unexpected)?
                    .verdict
                    .outcome
                    == Outcome::Accepted,
            )
        };
        let tasks = self.families.iter().enumerate();
        let tasks = tasks.map(|(index, (seed, holes))| {
            (
                index,
                &seed.program,
                holes.iter().zip(&mut fills).collect::<Vec<_>>(),
            )
        });
        let judge = |(index, seed, fills): (usize, &Program, Vec<(&Hole, crate::model::Fill)>)| {
            let (is_valid, mut answers) = (compiles(seed)?, Vec::new());
            for (hole, fill) in fills {
                let is_unchanged =
                    fill.is_closed && syntax::same_tokens(hole.content(&seed.text), &fill.text);
                answers.extend([
                    (HeldOutMetric::Unclosed, !fill.is_closed),
                    (HeldOutMetric::Unchanged, is_unchanged),
                ]);
                if is_unchanged || !fill.is_closed {
                    answers.push((HeldOutMetric::Compiles, is_unchanged && is_valid));
                    continue;
                }
                let is_accepted = compiles(&seed.with_text(hole.refill(&seed.text, &fill.text)))?;
                answers.extend([
                    (HeldOutMetric::Compiles, is_accepted),
                    (HeldOutMetric::Accepted, is_accepted),
                ]);
                answers
                    .extend(is_valid.then_some((HeldOutMetric::AcceptedInValidSeeds, is_accepted)));
            }
            Ok((index, answers))
        };
        in_order(
            tasks,
            (oracle.jobs(), oracle.jobs()),
            judge,
            |(index, answers)| {
                answers
                    .into_iter()
                    .for_each(|(figure, holds)| scores.add(index, figure, [holds.into(), 1.0]));
                Ok(())
            },
        )
    }
}

fn ratio<'a>(
    families: impl Iterator<Item = &'a BTreeMap<HeldOutMetric, [f64; 2]>>,
    figure: HeldOutMetric,
) -> f64 {
    let parts = families.filter_map(|family| family.get(&figure));
    let [above, below] = parts.fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]]);
    above / below
}

impl Scores {
    fn add(&mut self, family: usize, figure: HeldOutMetric, part: [f64; 2]) {
        let sum = self.0[family].entry(figure).or_default();
        *sum = [sum[0] + part[0], sum[1] + part[1]];
    }

    pub fn loss(&self) -> f64 {
        ratio(self.0.iter(), HeldOutMetric::Loss)
    }

    /// A paired bootstrap: families are resampled, each with its scores from before and after.
    pub fn compare(&self, after: &Self, stream: Stream) -> Vec<BeforeAndAfter> {
        let families: Vec<usize> = (0..self.0.len().min(after.0.len())).collect();
        let figures = self
            .0
            .iter()
            .chain(&after.0)
            .flat_map(BTreeMap::keys)
            .copied();
        let compare = |figure| {
            let of = |scores: &Self, drawn: &[&usize]| {
                ratio(drawn.iter().map(|&&family| &scores.0[family]), figure)
            };
            let out_of = |scores: &Self| {
                scores
                    .0
                    .iter()
                    .filter_map(|family| family.get(&figure))
                    .map(|part| part[1] as u64)
                    .sum()
            };
            BeforeAndAfter {
                figure,
                out_of: [out_of(self), out_of(after)],
                before: bootstrap(&families, |drawn| of(self, drawn), stream),
                after: bootstrap(&families, |drawn| of(after, drawn), stream),
                change: bootstrap(
                    &families,
                    |drawn| of(after, drawn) - of(self, drawn),
                    stream,
                ),
            }
        };
        std::collections::BTreeSet::from_iter(figures)
            .into_iter()
            .map(compare)
            .collect()
    }
}
