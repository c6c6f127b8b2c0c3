//! The verdict of a compiler that a descriptor describes.

use std::collections::BTreeSet;

use super::classify;
use super::message::{self, Rules};
use super::output::Output;
use crate::process::{Exit, Finished, signal_name};
use crate::record::{Outcome, Verdict};
use crate::suite::Descriptor;

pub fn verdict(descriptor: &Descriptor, finished: &Finished, rules: Rules) -> Verdict {
    let (exit, lines) = (finished.exit, || finished.stderr.lines());
    let signal = exit.fatal_signal().map(signal_name);
    let plain = classify::outcome(exit, &Output::parse(&finished.stderr));
    let is_settled = matches!(
        plain,
        Outcome::Accepted | Outcome::Hang | Outcome::OutOfMemory
    );
    let fitting = descriptor
        .endings
        .iter()
        .filter(|_| !is_settled)
        .find_map(|ending| {
            let has_code =
                ending.exit.is_empty() || ending.exit.iter().any(|&code| exit == Exit::Code(code));
            (has_code && (ending.signal.is_none() || ending.signal == signal)).then_some(())?;
            let Some(pattern) = &ending.stderr else {
                return Some((ending, Vec::new()));
            };
            let parts = lines().find_map(|line| pattern.captures(line))?;
            let place = parts.name("place").map(|place| place.as_str().to_owned());
            let words = parts
                .name("message")
                .map(|words| message::blank(words.as_str(), rules));
            Some((ending, place.into_iter().chain(words).collect()))
        });
    let (outcome, details) = match &fitting {
        Some((ending, details)) => (ending.outcome, details.clone()),
        None => (plain, Vec::from_iter(signal)),
    };
    let is_fault = matches!(outcome, Outcome::Ice | Outcome::Crash);
    let signature = [vec![outcome.to_string(), descriptor.name.clone()], details]
        .concat()
        .join(": ");
    let mut verdict = Verdict::new(outcome, is_fault.then_some(signature));
    let codes = descriptor
        .codes
        .iter()
        .flat_map(|pattern| lines().filter_map(|line| pattern.captures(line)?.get(1)));
    verdict.codes = Vec::from_iter(BTreeSet::from_iter(
        codes.map(|code| code.as_str().to_owned()),
    ));
    if let Some(reason) = fitting.and_then(|(ending, _)| ending.unreportable.as_ref()) {
        verdict.mark_unreportable(reason);
    }
    verdict
}
