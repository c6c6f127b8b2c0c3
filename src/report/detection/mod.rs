//! The report of a detection run.

mod samples;
mod tables;
mod words;

use anyhow::Result;
use minijinja::context;
use serde_json::json;

use super::document::Document;
use super::plot::{Curve, Plot};
use super::{
    ComparisonFormat, PlotFormat, Table, comparison, html, pgfplots, render, svg, terminal, tidy,
};
use crate::analysis::detection::{Comparison, DetectionAnalysis, Score, Slice};
use crate::record::detection::FORMAT_VERSION;
use crate::util::choice::Choice;

const SCORES: &str = "Scores";

pub struct DetectionReport<'a> {
    analysis: &'a DetectionAnalysis,
    pub document: Document,
}

/// A plot's name, its caption, and the plot.
type Figure = (String, String, Plot);

impl<'a> DetectionReport<'a> {
    pub fn new(analysis: &'a DetectionAnalysis) -> Self {
        let (controls, splits) = (analysis.against_controls(), analysis.between_splits());
        let mut document = Document::new(
            analysis.manifest.name.clone(),
            words::verdict(analysis, &controls, &splits),
            words::facts(analysis),
            words::notes(analysis),
        );
        let chapters = [
            (
                SCORES,
                vec![
                    tables::scores(analysis),
                    tables::further_scores(analysis),
                    tables::levels(analysis),
                ],
            ),
            (
                "Tests",
                vec![
                    tables::against_controls(analysis, &controls),
                    tables::between_splits(analysis, &splits),
                    tables::checkpoints(analysis),
                ],
            ),
            ("Costs", vec![tables::costs(analysis)]),
            (
                "Data",
                vec![
                    tables::mutation(analysis),
                    tables::operators(analysis),
                    tables::duplicates(analysis),
                    tables::label_problems(analysis),
                ],
            ),
        ];
        for (title, tables) in chapters {
            document.add(title, Vec::new(), tables);
        }
        Self { analysis, document }
    }

    /// The verdict, one table, and the names of the others.
    pub fn terminal(&self, results: &str, width: Option<u16>) -> String {
        let document = &self.document;
        let parts = [
            terminal::lines(&document.summary, width),
            terminal::abridged(&tables::overview(self.analysis), width)
                + &terminal::lines(&document.notes, width),
            terminal::lines(&document.facts, width),
            terminal::lines(&[document.other_tables(results)], width),
        ];
        parts.join("\n")
    }

    /// The contents of `detection.csv`.
    pub fn csv(&self) -> Result<String> {
        render::csv(&tables::trials(self.analysis))
    }

    pub fn json(&self) -> String {
        let Document {
            title,
            summary,
            notes,
            ..
        } = &self.document;
        let mut object = json!({
            "format_version": FORMAT_VERSION,
            "name": title,
            "finished": self.analysis.unfinished_trials() == 0,
            "verdict": summary,
            "notes": notes,
            "trials": render::json(&tables::trials(self.analysis)),
        });
        for table in self.document.tables() {
            object[table.name.replace('-', "_")] = render::json(table);
        }
        object["manifest"] = json!(self.analysis.manifest);
        format!("{object}\n")
    }

    /// A row for each answer.
    pub fn parquet(&self) -> Result<Vec<u8>> {
        tidy::as_parquet(tidy::frame_of([tables::answers(self.analysis)])?)
    }

    pub fn html(&self, with_code: bool) -> Result<String> {
        let figures = self.figures();
        let drawn = figures
            .iter()
            .map(|(_, caption, plot)| html::figure(caption, plot))
            .collect::<Result<Vec<_>>>()?;
        let samples = if with_code {
            samples::all(self.analysis)
        } else {
            Vec::new()
        };
        let figures_of = |title: &str| {
            Ok(if title == SCORES {
                drawn.clone()
            } else {
                Vec::new()
            })
        };
        html::render(
            &self.document,
            |chapter| figures_of(chapter.title),
            context! { samples },
        )
    }

    /// Each plot's file name and contents.
    pub fn plots(&self, format: PlotFormat) -> Result<Vec<(String, String)>> {
        let file = |(name, caption, plot): Figure| match format {
            PlotFormat::Svg => Ok((name + ".svg", svg::draw(&plot)?)),
            PlotFormat::Pgfplots => Ok((name + ".tex", pgfplots::draw(&plot, &caption))),
        };
        self.figures().into_iter().map(file).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        let (analysis, split) = (self.analysis, self.analysis.main_split());
        let (rows, slice, mut figures) = (analysis.rows(), Slice::of(split), Vec::new());
        for score in Score::TASKS.into_iter().filter(|_| !rows.is_empty()) {
            let (name, axis) = (score.key.replace('_', "-"), format!("{}, %", score.label));
            let values = |&row: &usize| {
                let advisories = analysis.by_advisory(row, |sample| slice.has(sample));
                let values = advisories
                    .values()
                    .filter_map(|tally| Some(100.0 * score.of(tally)?));
                (analysis.name(row).to_owned(), values.collect())
            };
            let caption = format!(
                "The {} of each advisory, in the {} split.",
                score.label,
                split.name()
            );
            let boxes = Plot::Boxes {
                rows: rows.iter().map(values).collect(),
                axis: axis.clone(),
            };
            figures.push((format!("advisories-{name}"), caption, boxes));

            let mut curves = Vec::<Curve>::new();
            for &row in &rows {
                let role = &analysis.manifest.detectors[row].role;
                let (Some(series), Some(step), Some(mut point)) = (
                    &role.series,
                    role.step,
                    analysis.estimate(row, slice, score),
                ) else {
                    continue;
                };
                (point.value, point.interval) = (
                    100.0 * point.value,
                    point.interval.map(|ends| ends.map(|end| 100.0 * end)),
                );
                match curves.last_mut().filter(|curve| curve.name == *series) {
                    Some(curve) => curve.points.push((step as f64, point)),
                    None => curves.push(Curve {
                        name: series.clone(),
                        points: vec![(step as f64, point)],
                    }),
                }
            }
            if !curves.is_empty() {
                let caption = format!(
                    "The {} at each checkpoint, in the {} split.",
                    score.label,
                    split.name()
                );
                figures.push((
                    format!("checkpoints-{name}"),
                    caption,
                    Plot::Curves {
                        curves,
                        x: "training step",
                        y: axis,
                    },
                ));
            }
        }
        figures
    }
}

pub fn detection_comparison(
    comparison: &Comparison,
    format: ComparisonFormat,
    width: Option<u16>,
) -> String {
    let Comparison {
        decision,
        differences,
        notes,
        ..
    } = comparison;
    let table: Table = tables::changes(comparison);
    match format {
        ComparisonFormat::Json => {
            let object = json!({
                "verdict": decision.name(),
                "metrics": render::json(&table),
                "differences": differences,
                "notes": notes,
                "format_version": FORMAT_VERSION,
            });
            format!("{object}\n")
        }
        _ => comparison::for_reading(
            decision.name(),
            &Vec::from_iter(differences.iter().chain(notes)),
            &table,
            format,
            width,
        ),
    }
}
