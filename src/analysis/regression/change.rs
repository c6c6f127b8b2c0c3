//! How one metric of one fuzzer differs between two runs.

use super::Decision;
use crate::analysis::contrast::Contrast;
use crate::analysis::paired::Partner;
use crate::analysis::{Better, Centre, LeastChange, Metric, Needs, Paired, Samples, Side};
use crate::record::Estimate;
use crate::stats::{self, Test};

/// The half-width of a 95% interval, in standard errors.
const CRITICAL_VALUE: f64 = 1.96;
/// The standard errors to spare that give a verdict nine times in ten.
const SPARE: f64 = 1.282;

const SEQUENTIAL: &str = "sequential";

pub struct Change {
    pub fuzzer: String,
    pub metric: Metric,
    /// The old value and the new value.
    pub values: [Option<f64>; 2],
    pub change: Option<Estimate>,
    /// A smaller change does not count, however significant it is.
    pub minimum: f64,
    pub test: Option<Test>,
    /// Which test it is.
    pub method: &'static str,
    pub centre: Centre,
    /// How many trials it rests on, in the run that has fewer.
    pub trials: usize,
    pub programs_per_trial: f64,
    /// The standard error of the change, and its interval's half-width in those.
    precision: Option<[f64; 2]>,
    /// With fewer trials than this, the test could not be significant.
    fewest_trials: usize,
    /// The direction that the test found.
    is_higher: bool,
    is_identical: bool,
}

impl Change {
    /// A change of which nothing is known yet.
    pub(super) fn unknown(fuzzer: &str, metric: Metric, programs_per_trial: f64) -> Self {
        Self {
            fuzzer: fuzzer.to_owned(),
            metric,
            values: [None; 2],
            change: None,
            minimum: 0.0,
            test: None,
            method: "",
            centre: metric.centre,
            trials: 0,
            programs_per_trial,
            precision: None,
            fewest_trials: 0,
            is_higher: false,
            is_identical: false,
        }
    }

    /// The old side comes first. This is one of at most `comparisons` changes that are tested.
    pub(super) fn tested_once(mut self, sides: [Side; 2], comparisons: usize) -> Self {
        let metric = self.metric;
        let samples = Samples::of([sides[1], sides[0]], metric);
        let [new, old] = &samples.values;
        self.trials = old.len().min(new.len());
        let paired = match metric.needs {
            Needs::Targets => Paired::by_target(sides),
            _ => Paired::of(sides, metric, Partner::ByPosition),
        };
        if let Some(paired) = paired {
            (self.values, self.change) = (paired.shares.map(Some), Some(paired.change));
            (self.test, self.method) = (Some(paired.test), "permutation");
            (self.is_higher, self.is_identical) = (paired.change.value > 0.0, paired.is_identical);
        } else {
            let contrast = Contrast::of([1, 0], &samples, metric.centre, comparisons);
            let is_constant =
                samples.has_both() && old.iter().chain(new).all(|&value| value == old[0]);
            self.values = [old, new]
                .map(|values| Some(metric.centre.of(values)).filter(|centre| centre.is_finite()));
            (self.change, self.test, self.method) =
                (contrast.change, contrast.test, contrast.pairing.name());
            (self.is_higher, self.is_identical) = (contrast.is_higher, old == new || is_constant);
            self.fewest_trials = stats::trials_needed(comparisons).max(stats::FEWEST_FOR_A_MEDIAN);
        }
        if self.is_identical {
            // Identical values need no test, and one would only make Holm's correction stricter.
            (self.change, self.test) = (self.change.map(|_| Estimate::exactly(0.0)), None);
        }
        let interval = self.change.and_then(|change| change.interval);
        let error = match interval {
            Some([low, high]) if low < high => (high - low) / (2.0 * CRITICAL_VALUE),
            _ => stats::standard_error(old).hypot(stats::standard_error(new)),
        };
        self.precision = error.is_finite().then_some([error, CRITICAL_VALUE]);
        self
    }

    /// At the `look` of a gate with this number. Each of the `pairs` is one trial's old and new value.
    pub(super) fn tested_at(mut self, look: u32, pairs: &[[f64; 2]]) -> Self {
        let differences = Vec::from_iter(pairs.iter().map(|[old, new]| new - old));
        let step = match self.metric.is_share() {
            true => 1.0 / self.programs_per_trial.max(1.0),
            false => 1.0,
        };
        let mean = |side: usize| stats::mean(pairs.iter().map(|pair| &pair[side]));
        self.values = [0, 1].map(|side| Some(mean(side)).filter(|mean| mean.is_finite()));
        (self.method, self.centre, self.trials) = (SEQUENTIAL, Centre::Mean, pairs.len());
        if let Some(look) = stats::look_at(&differences, step, look) {
            (self.change, self.is_higher) = (Some(look.estimate), look.estimate.value > 0.0);
            self.test = Some(look.test).filter(|_| differences.iter().any(|&own| own != 0.0));
            self.precision = Some([look.standard_error, look.critical_value]);
        }
        self
    }

    pub fn is_sequential(&self) -> bool {
        self.method == SEQUENTIAL
    }

    /// `share` is the user's least change, as a share of the old value.
    pub(super) fn with_minimum(mut self, least: LeastChange, share: Option<f64>) -> Self {
        let old = self.values[0].unwrap_or(0.0);
        // A gate's interval is never a point, so it could not rule out a loss of nothing.
        let share = share.filter(|_| old > 0.0 || !self.is_sequential());
        self.minimum = share.map_or((least.share_of_old * old).max(least.at_least), |share| {
            share * old
        });
        self
    }

    /// How many trials in each run would settle an inconclusive change nine times in ten, if the two
    /// are really alike. Where that many have not settled it, the change is taken to be as it seems.
    pub fn trials_needed(&self) -> Option<u64> {
        let [error, critical] = self
            .precision
            .filter(|_| self.decision() == Decision::Inconclusive)?;
        let trials = self.trials as f64;
        let to_resolve =
            |margin: f64| (trials * ((critical + SPARE) * error / margin).powi(2)).ceil();
        let needed = match to_resolve(self.minimum) {
            needed if needed > trials || self.trials < self.fewest_trials => needed,
            _ => to_resolve(self.gain()?.value + self.minimum),
        };
        let fewest = self.fewest_trials.max(self.trials + 1) as u64;
        needed.is_finite().then(|| fewest.max(needed as u64))
    }

    pub fn programs_needed(&self) -> Option<u64> {
        Some((self.trials_needed()? as f64 * self.programs_per_trial).round() as u64)
    }

    /// The change, with its sign turned if need be so that more is better.
    fn gain(&self) -> Option<Estimate> {
        self.change.map(|change| match self.metric.better {
            Better::Higher => change,
            Better::Lower => Estimate {
                value: -change.value,
                interval: change.interval.map(|[low, high]| [-high, -low]),
            },
        })
    }

    pub fn decision(&self) -> Decision {
        // A mean can fall because of one trial while the ranks rise, and then nothing is shown.
        let is_significant = self.test.is_some_and(Test::is_significant)
            && self
                .change
                .is_some_and(|change| (change.value > 0.0) == self.is_higher);
        match self.gain() {
            _ if self.is_identical => Decision::Equivalent,
            Some(change) if is_significant && change.value < -self.minimum => Decision::Regressed,
            Some(change) if is_significant && change.value > self.minimum => Decision::Improved,
            // The interval rules out any loss above the minimum, which is all that a gate needs to
            // know.
            Some(Estimate {
                interval: Some([low, _]),
                ..
            }) if low >= -self.minimum => Decision::Equivalent,
            _ => Decision::Inconclusive,
        }
    }

    pub(super) fn may_be_a_loss(&self) -> bool {
        self.decision() == Decision::Inconclusive
            && self
                .gain()
                .is_none_or(|change| change.value < -self.minimum)
    }
}
