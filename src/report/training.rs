//! What training changed.

use super::table::{Cell, Table, Unit};
use crate::record::{BeforeAndAfter, Evaluation, HeldOutMetric};
use crate::util::text::counted;

pub fn training(model: &str, evaluation: &Evaluation) -> Table {
    let row = |result: &BeforeAndAfter| {
        let name = match result.figure {
            HeldOutMetric::Loss => "loss for a token",
            HeldOutMetric::Unclosed => "fills unclosed, %",
            HeldOutMetric::Unchanged => "fills unchanged, %",
            HeldOutMetric::Compiles => "fills that compile, %",
            HeldOutMetric::Accepted => "changed fills that compile, %",
            HeldOutMetric::AcceptedInValidSeeds => "the same, in seeds that compile, %",
        };
        let unit = if result.figure == HeldOutMetric::Loss {
            Unit::Fixed(3)
        } else {
            Unit::Share
        };
        let cell = |estimate| Cell::Estimate(estimate, unit).to_text();
        let [before, after] = result.out_of;
        vec![
            name.to_owned(),
            cell(result.before),
            cell(result.after),
            cell(result.change),
            format!("{before}, {after}"),
        ]
    };
    let title = format!(
        "{model} on held-out seeds, before and after {}",
        counted(evaluation.steps, "step")
    );
    let mut table = Table::of_text(
        &title,
        &["", "before", "after", "change", "out of"],
        evaluation.figures.iter().map(row),
    );
    table.notes.push(format!(
        "Holes: {}. Families of seeds: {}. In brackets, 95% intervals from resampling the families, where ten or more bear on a figure and differ.",
        evaluation.holes, evaluation.families
    ));
    table.notes.extend(
        evaluation
            .compiler
            .iter()
            .map(|version| format!("Compiled by {version}.")),
    );
    table
}
