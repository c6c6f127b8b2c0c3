//! Decides from the probes whether a model memorised its seeds. See docs/contamination.md.

use std::collections::BTreeMap;

use crate::record::{Estimate, Probe, Variant};
use crate::stats::bootstrap_two;
use crate::util::random::Stream;

/// The boundaries, in tokens, of the length strata. Holes are averaged within each stratum.
const LENGTHS: [usize; 2] = [5, 13];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indicator {
    Likelihood,
    MinK,
    Verbatim,
    Overlap,
}

impl Indicator {
    pub const ALL: [Self; 4] = [Self::Likelihood, Self::MinK, Self::Verbatim, Self::Overlap];

    fn of(self, probe: &Probe) -> Option<f64> {
        match self {
            Self::Likelihood => Some(probe.likelihood),
            Self::MinK => Some(probe.min_k),
            Self::Verbatim => Some(probe.verbatim.into()),
            Self::Overlap => probe.overlap,
        }
    }
}

/// For each length stratum: an indicator's sum in each of two variants, and the number of holes.
type Family = [[f64; 3]; LENGTHS.len() + 1];

/// How far a model's indicator falls from one variant to another, on the holes that both have.
pub struct Gap {
    /// The seen families, then the held-out families.
    families: [Vec<Family>; 2],
    /// The number of holes in each length stratum, which weights both sides alike.
    weights: [f64; LENGTHS.len() + 1],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memorisation {
    Shown,
    NotShown,
    Underpowered,
}

impl Memorisation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shown => "contaminated",
            Self::NotShown => "no sign",
            Self::Underpowered => "underpowered",
        }
    }
}

/// The models that were probed, in order.
pub fn models(probes: &[Probe]) -> Vec<&str> {
    probes
        .chunk_by(|a, b| a.fuzzer == b.fuzzer)
        .map(|own| &*own[0].fuzzer)
        .collect()
}

impl Gap {
    pub fn of(
        probes: &[Probe],
        model: &str,
        [from, to]: [Variant; 2],
        indicator: Indicator,
    ) -> Self {
        let of = |variant| {
            let own = probes
                .iter()
                .filter(|probe| probe.fuzzer == model && probe.variant == variant);
            own.map(|probe| ((&probe.seed, probe.hole.start), probe))
                .collect::<BTreeMap<_, _>>()
        };
        let (seconds, mut sides, mut weights) = (
            of(to),
            [BTreeMap::<_, Family>::new(), BTreeMap::new()],
            [0.0; LENGTHS.len() + 1],
        );
        for (key, first) in of(from) {
            let Some((a, b)) = indicator
                .of(first)
                .zip(seconds.get(&key).and_then(|second| indicator.of(second)))
            else {
                continue;
            };
            let length = LENGTHS.partition_point(|&limit| limit <= first.tokens);
            let sums = &mut sides[usize::from(!first.seen)]
                .entry(&first.seed)
                .or_default()[length];
            *sums = [sums[0] + a, sums[1] + b, sums[2] + 1.0];
            weights[length] += 1.0;
        }
        Self {
            families: sides.map(|side| side.into_values().collect()),
            weights,
        }
    }

    pub fn holes(&self) -> usize {
        self.weights.iter().sum::<f64>() as usize
    }

    /// For the seen and held-out sides, the means of both variants, over the strata that both have.
    fn means_of(&self, sides: [&[&Family]; 2]) -> [[f64; 2]; 2] {
        let total = |side: usize, length: usize, part: usize| {
            sides[side]
                .iter()
                .map(|family| family[length][part])
                .sum::<f64>()
        };
        let (mut means, mut weight) = ([[0.0; 2]; 2], 0.0);
        for length in (0..self.weights.len())
            .filter(|&length| total(0, length, 2) * total(1, length, 2) > 0.0)
        {
            weight += self.weights[length];
            for (side, variant) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                means[side][variant] +=
                    self.weights[length] * total(side, length, variant) / total(side, length, 2);
            }
        }
        means.map(|side| side.map(|sum| sum / weight))
    }

    pub fn means(&self) -> [[f64; 2]; 2] {
        let [seen, held_out] = self.families.each_ref().map(Vec::from_iter);
        self.means_of([&seen, &held_out])
    }

    fn estimate(&self, statistic: fn([f64; 2]) -> f64) -> Option<Estimate> {
        let of_gaps = |seen: &[&Family], held_out: &[&Family]| {
            statistic(
                self.means_of([seen, held_out])
                    .map(|[first, second]| first - second),
            )
        };
        bootstrap_two(
            [&self.families[0], &self.families[1]],
            of_gaps,
            Stream::new(0).named("contamination"),
        )
    }

    /// How much further the indicator falls on seen seeds than on held-out seeds.
    pub fn excess(&self) -> Option<Estimate> {
        self.estimate(|[seen, held_out]| seen - held_out)
    }

    /// The change from the first variant to the second, averaged over seen and held-out seeds.
    pub fn change(&self) -> Option<Estimate> {
        self.estimate(|[seen, held_out]| 0.0 - seen.midpoint(held_out))
    }

    pub fn memorisation(&self) -> Memorisation {
        match self.excess().and_then(|excess| excess.interval) {
            // The margin keeps rounding differences between batches from counting as an effect.
            Some([low, _]) if low > 1e-3 => Memorisation::Shown,
            Some(_) => Memorisation::NotShown,
            None => Memorisation::Underpowered,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Hole, HoleKind};

    /// Each seed has one hole, whose likelihood falls by `fall(seen, tokens)` in the mutant.
    fn gap(seeds: usize, fall: impl Fn(bool, usize) -> f64) -> Gap {
        let probe = |seed: usize, variant| {
            let seen = seed.is_multiple_of(2);
            // Three quarters of the seen holes are long, and a quarter of the others.
            let tokens = if (seed / 2).is_multiple_of(4) == seen {
                2
            } else {
                20
            };
            let likelihood = if variant == Variant::Mutant {
                -fall(seen, tokens)
            } else {
                0.0
            };
            let hole = Hole {
                kind: HoleKind::Paren,
                start: 1,
                end: 2,
            };
            Probe {
                fuzzer: "m".into(),
                seed: seed.to_string(),
                seen,
                hole,
                variant,
                tokens,
                likelihood,
                min_k: 0.0,
                verbatim: false,
                overlap: None,
            }
        };
        let probes: Vec<Probe> = (0..seeds)
            .flat_map(|seed| [probe(seed, Variant::Original), probe(seed, Variant::Mutant)])
            .collect();
        Gap::of(
            &probes,
            "m",
            [Variant::Original, Variant::Mutant],
            Indicator::Likelihood,
        )
    }

    #[test]
    fn a_fall_that_length_explains_is_no_contamination() {
        let by_length = gap(160, |_, tokens| tokens as f64);
        assert_eq!(
            (
                by_length.excess().unwrap().value,
                by_length.change().unwrap().value
            ),
            (0.0, -11.0)
        );
        assert_eq!(by_length.memorisation(), Memorisation::NotShown);
        let learnt = |seen, tokens| tokens as f64 + f64::from(seen);
        assert_eq!(
            (
                gap(160, learnt).excess().unwrap().value,
                gap(160, learnt).memorisation()
            ),
            (1.0, Memorisation::Shown)
        );
        assert_eq!(gap(16, learnt).memorisation(), Memorisation::Underpowered);
    }
}
