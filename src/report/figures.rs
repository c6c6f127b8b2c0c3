//! What each plot shows.

use super::plot::{Curve, Plot};
use super::table::heading;
use super::{checkpoints, significance};
use crate::analysis::{Analysis, Metric, Moment, TrialSummary};
use crate::record::Estimate;
use crate::stats;

/// How many points along a growth curve the trials are sampled at.
const CURVE_POINTS: u64 = 50;

#[derive(Clone, Copy)]
pub enum Figure {
    Growth(Metric),
    Boxes(Metric),
    History(Metric),
    Survival,
}

fn factor(metric: Metric) -> f64 {
    if metric.is_share() { 100.0 } else { 1.0 }
}

/// The median with its interval. Under five trials there is no interval, so the range is used.
fn banded(values: &[f64]) -> Option<Estimate> {
    let range = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(0.0));
    stats::median_estimate(values).map(|estimate| Estimate {
        interval: estimate.interval.or(Some(range)),
        ..estimate
    })
}

impl Figure {
    pub fn name(self) -> String {
        match self {
            Self::Growth(metric) => format!("growth-{}", metric.key),
            Self::Boxes(metric) => format!("boxes-{}", metric.key),
            Self::History(metric) => format!("checkpoints-{}", metric.key),
            Self::Survival => "survival".to_owned(),
        }
        .replace('_', "-")
    }

    pub fn caption(self) -> String {
        const BAND: &str =
            "the median over trials, in its 95% band (under five trials, their range)";
        match self {
            Self::Growth(metric) => format!("Growth of {}: {BAND}.", metric.label),
            Self::Boxes(metric) => format!(
                "A dot for each trial's {}, with the median, the quartiles and the range.",
                metric.label
            ),
            Self::History(metric) => format!("Across checkpoints, {}: {BAND}.", metric.label),
            Self::Survival => {
                "The chance of having found no new signature yet, by Kaplan-Meier.".to_owned()
            }
        }
    }

    pub fn plot(self, analysis: &Analysis) -> Plot {
        let rows = || (0..analysis.fuzzers.len()).filter(|&row| !analysis.finished(row).is_empty());
        let name = |row: usize| analysis.fuzzers[row].info.name.clone();
        let values = |row, metric| {
            analysis
                .values(row, metric)
                .iter()
                .map(|value| value * factor(metric))
                .collect::<Vec<_>>()
        };
        match self {
            Self::Growth(metric) => {
                let curves = rows().map(|row| Curve {
                    name: name(row),
                    points: growth(analysis, row, metric),
                });
                Plot::Curves {
                    curves: curves.collect(),
                    x: significance::wait_unit(analysis),
                    y: heading(metric),
                }
            }
            Self::Boxes(metric) => {
                // A plot is copied out without the notes, so each label gives its row's cap.
                let (set_apart, mut rows) =
                    (analysis.ranking(metric).set_apart, Vec::from_iter(rows()));
                rows.sort_by_key(|row| set_apart.contains(row));
                let label = |row: usize| match analysis.fuzzers[row].info.max_programs {
                    Some(most) => format!("{} (max {most})", name(row)),
                    None => name(row),
                };
                let boxes = rows
                    .into_iter()
                    .map(|row| (label(row), values(row, metric)));
                Plot::Boxes {
                    rows: boxes.collect(),
                    axis: heading(metric),
                }
            }
            Self::History(metric) => {
                let role = |row: usize| &analysis.fuzzers[row].info.role;
                let series = checkpoints::series(analysis);
                let has_steps = series.iter().flatten().all(|&row| role(row).step.is_some());
                let curve = |rows: &Vec<usize>| {
                    let point = |(&row, place): (&usize, u64)| {
                        Some((
                            role(row).step.filter(|_| has_steps).unwrap_or(place) as f64,
                            banded(&values(row, metric))?,
                        ))
                    };
                    Curve {
                        name: role(rows[0]).series.clone().unwrap_or_default(),
                        points: rows.iter().zip(1..).filter_map(point).collect(),
                    }
                };
                Plot::Curves {
                    curves: series.iter().map(curve).collect(),
                    x: if has_steps {
                        "training step"
                    } else {
                        "checkpoint"
                    },
                    y: heading(metric),
                }
            }
            Self::Survival => {
                let curves = rows().map(|row| Curve {
                    name: name(row),
                    points: survival_curve(analysis, row),
                });
                Plot::Curves {
                    curves: curves.collect(),
                    x: significance::wait_unit(analysis),
                    y: "trials still without one, %".into(),
                }
            }
        }
    }
}

/// A growth curve, against time under a time budget and otherwise against programs. A trial that
/// has ended keeps its last value.
fn growth(analysis: &Analysis, row: usize, metric: Metric) -> Vec<(f64, Estimate)> {
    let (trials, by_time) = (analysis.finished(row), analysis.has_time_budget());
    let end = trials
        .iter()
        .map(|trial| {
            if by_time {
                trial.budget_seconds
            } else {
                trial.programs as f64
            }
        })
        .fold(0.0, f64::max);
    let at = |trial: &TrialSummary, place: f64| {
        let moment = if by_time {
            Moment::Seconds(place)
        } else {
            Moment::Programs(place)
        };
        metric
            .growth
            .map_or(0.0, |value_at| value_at(trial, moment))
    };
    let mut places: Vec<f64> = (0..=CURVE_POINTS)
        .map(|stop| end * stop as f64 / CURVE_POINTS as f64)
        .map(|place| if by_time { place } else { place.floor() })
        .collect();
    places.dedup();
    places
        .into_iter()
        .filter_map(|place| {
            Some((
                place,
                banded(
                    &trials
                        .iter()
                        .map(|trial| at(trial, place))
                        .collect::<Vec<_>>(),
                )?,
            ))
        })
        .collect()
}

fn survival_curve(analysis: &Analysis, row: usize) -> Vec<(f64, Estimate)> {
    let wait = analysis.first_signature(row);
    let (mut points, mut level) = (vec![(0.0, 1.0)], 1.0);
    for (time, chance) in wait.survival.0 {
        points.extend([(time, level), (time, chance)]);
        level = chance;
    }
    points.push((wait.longest, level));
    points
        .into_iter()
        .map(|(time, chance)| {
            (
                time,
                Estimate {
                    value: 100.0 * chance,
                    interval: None,
                },
            )
        })
        .collect()
}
