//! What a reader must know of the processor that a run's trials had.

use crate::analysis::{Analysis, TrialSummary};
use crate::record::Budget;
use crate::util::text::listed;

/// The range of the trials' shares, for the facts of a run with a budget of time.
pub fn fact(analysis: &Analysis) -> Option<String> {
    let trials = analysis.trials.iter().filter(|trial| trial.is_finished());
    let shares = trials.filter_map(TrialSummary::cpu_share);
    let [least, most] = [f64::min, f64::max].map(|pick| shares.clone().reduce(pick));
    let [least, most] = [least?, most?].map(|share| format!("{:.0}%", 100.0 * share));
    let range = if least == most {
        least
    } else {
        format!("{least} to {most}")
    };
    matches!(analysis.manifest.suite.budget, Budget::Time(_))
        .then(|| format!("processor: the trials got {range} of the time that they wanted"))
}

pub fn warning(analysis: &Analysis) -> Option<String> {
    let starvation = analysis.starvation(0..analysis.fuzzers.len())?;
    Some(format!("STARVED: {starvation}"))
}

/// Names the rows that have a GPU or a server on top of what the budget gives every row.
pub fn uncounted(analysis: &Analysis) -> Option<String> {
    let infos = analysis.manifest.fuzzers.iter();
    let aided = infos.filter(|info| {
        info.model
            .as_ref()
            .is_some_and(|model| model.device != "cpu")
    });
    let names = Vec::from_iter(aided.map(|info| &info.name));
    let lead = match analysis.has_time_budget() {
        true => "The budget does not limit",
        false if !analysis.targets().is_empty() => "Processor time leaves out",
        false => return None,
    };
    (!names.is_empty()).then(|| {
        format!(
            "{lead} the processors of the GPU or server behind {}.",
            listed(&names)
        )
    })
}
