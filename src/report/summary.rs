//! What a run shows, in plain words.

use super::table::Unit;
use crate::analysis::claims::{ClaimStatus, TestedClaim};
use crate::analysis::contamination::{Gap, Indicator, Memorisation, models};
use crate::analysis::regression::Decision;
use crate::analysis::{Analysis, Better, Metric, SignatureSummary, Significance};
use crate::record::{Novelty, Variant};
use crate::util::text::{counted, listed};

pub fn sentences(
    analysis: &Analysis,
    checkpoints: &[(usize, Option<Decision>)],
    claims: &[TestedClaim],
) -> Vec<String> {
    let mut sentences = Vec::new();
    if analysis.is_unfinished() {
        sentences.push("Not every trial finished, and only those that did are tested.".into());
    }
    sentences.extend(super::processor::warning(analysis));
    sentences.extend(leader(analysis));
    sentences.extend(against_reference(analysis));
    sentences.extend(super::targets::sentence(analysis));
    sentences.extend(signatures(analysis));
    sentences.extend(models(&analysis.probes).into_iter().map(|model| {
        match Gap::of(
            &analysis.probes,
            model,
            [Variant::Original, Variant::Mutant],
            Indicator::Likelihood,
        )
        .memorisation()
        {
            Memorisation::Shown => format!("The model of {model} has memorised the seen seeds."),
            Memorisation::NotShown => {
                format!("The model of {model} shows no sign of having memorised the seen seeds.")
            }
            Memorisation::Underpowered => format!(
                "Too few families were probed to say what the model of {model} has memorised."
            ),
        }
    }));
    let passes = analysis
        .manifest
        .contamination
        .as_ref()
        .and_then(|info| info.passes);
    sentences.extend(passes.filter(|&passes| passes < 1.0).map(|passes| {
        format!("Training drew a seen seed only {passes:.2} times on average, so many were never read, and the probes are weak.")
    }));
    let regressed = checkpoints
        .iter()
        .filter(|(_, decision)| *decision == Some(Decision::Regressed));
    match regressed
        .map(|&(row, _)| &analysis.fuzzers[row].info.name)
        .collect::<Vec<_>>()
    {
        _ if checkpoints.len() < 2 => {}
        names if names.is_empty() => {
            sentences.push("No checkpoint is shown to be worse than the one before.".into())
        }
        names => sentences.push(format!(
            "Worse than the checkpoint before: {}.",
            listed(&names)
        )),
    }
    if !claims.is_empty() {
        let counts = ClaimStatus::ALL.map(|status| {
            format!(
                "{} {}",
                claims
                    .iter()
                    .filter(|tested| tested.status() == status)
                    .count(),
                status.name()
            )
        });
        sentences.push(format!("The paper's claims: {}.", listed(&counts)));
    }
    sentences
}

fn signatures(analysis: &Analysis) -> Vec<String> {
    let count = |has: &dyn Fn(&SignatureSummary) -> bool| {
        analysis.signatures.iter().filter(|own| has(own)).count()
    };
    let new = count(&|own| own.status == Novelty::New);
    let mut sentences = vec![match new {
        0 => "No fuzzer found a new signature.".into(),
        _ => format!(
            "The run found {}; a signature is not yet a confirmed bug.",
            counted(new, "new signature")
        ),
    }];
    let fixed = count(&|own| {
        own.status == Novelty::New
            && own
                .triage
                .versions()
                .is_some_and(|versions| versions.fixed_in.is_some())
    });
    sentences
        .extend((fixed > 0).then(|| format!("A newer compiler has the fix for {fixed} of them.")));
    let known = count(&|own| own.status == Novelty::Known && !analysis.is_target(&own.signature));
    sentences
        .extend((known > 0).then(|| format!("It also met {}.", counted(known, "known signature"))));
    let unchecked = analysis.left_out_of_triage();
    sentences.extend((unchecked > 0).then(|| {
        format!("Triage is incomplete: `findings --known` has not seen {unchecked} of the new signatures, so run it again before comparing fuzzers.")
    }));
    sentences
}

fn leader(analysis: &Analysis) -> Option<String> {
    let metric = analysis.tested_metrics()[0];
    let ranking = analysis.ranking(metric);
    // It takes two rows with a median for one to lead.
    let [(_, Some(best)), (_, Some(_)), ..] = ranking.ranked[..] else {
        return None;
    };
    let with_median = ranking.ranked.iter().filter(|(_, median)| median.is_some());
    let (leaders, others): (Vec<&(usize, _)>, Vec<_>) =
        with_median.partition(|(_, median)| *median == Some(best));
    let names = Vec::from_iter(
        leaders
            .iter()
            .map(|(row, _)| &analysis.fuzzers[*row].info.name),
    );
    let verb = if names.len() == 1 { "has" } else { "have" };
    let which = match metric.better {
        _ if others.is_empty() => "same",
        Better::Higher => "highest",
        Better::Lower => "lowest",
    };
    let among = match ranking.set_apart.is_empty() {
        true => "",
        false => " among the rows with equal budgets",
    };
    let stand_in = match analysis.coverage {
        Some(_) => "",
        None if metric == Metric::TARGETS_FOUND => "",
        None => " Coverage, the better guide, was not measured.",
    };
    Some(format!(
        "By {}, {} {verb} the {which} median{among}: {}.{stand_in}",
        metric.label,
        listed(&names),
        Unit::of(metric).show(best)
    ))
}

fn against_reference(analysis: &Analysis) -> Vec<String> {
    let metric = analysis.tested_metrics()[0];
    let (better, worse) = match metric.better {
        Better::Higher => (Significance::Higher, Significance::Lower),
        Better::Lower => (Significance::Lower, Significance::Higher),
    };
    let (contrasts, reference) = (
        analysis.against_reference(metric),
        &analysis.fuzzers[analysis.reference()].info.name,
    );
    let leads = [
        (better, format!("Significantly better than {reference}")),
        (worse, format!("Significantly worse than {reference}")),
        (
            Significance::NotSignificant,
            format!("Not shown to differ from {reference}"),
        ),
        (
            Significance::Underpowered,
            format!("Underpowered, with too few trials to be told from {reference}"),
        ),
        (
            Significance::UnequalBudgets,
            format!("Not tested, having another budget than {reference}"),
        ),
    ];
    let sentence = |(significance, lead)| {
        let rows = contrasts
            .iter()
            .filter(|contrast| contrast.significance() == significance);
        let names: Vec<&str> = rows
            .map(|contrast| &*analysis.fuzzers[contrast.row].info.name)
            .collect();
        (!names.is_empty()).then(|| format!("{lead}: {}.", listed(&names)))
    };
    leads.into_iter().filter_map(sentence).collect()
}
