//! How often each operator applies to a corpus, and how often its mutant passes the check.

use std::path::Path;

use anyhow::Result;

use crate::corpus::Seed;
use crate::language::rust::mutants::{Mutant, NotApplicable, Operator};
use crate::oracle::Oracle;
use crate::record::OperatorSurvey;
use crate::runner::in_order;
use crate::runner::mutants::{Check, Original, stream_of};
use crate::store;
use crate::util::{progress, text};

/// Each mutant that fails the check is written to `keep`, beside its original.
pub fn survey(
    seeds: &[Seed],
    operators: &[Operator],
    seed: u64,
    oracle: &Oracle,
    keep: Option<&Path>,
) -> Result<Vec<OperatorSurvey>> {
    let blank = |operator: &Operator| OperatorSurvey {
        operator: operator.to_string(),
        programs: seeds.len(),
        with_construct: 0,
        applied: 0,
        passed: 0,
        run: 0,
        findings: 0,
    };
    let (mut rows, bar): (Vec<OperatorSurvey>, _) = (
        operators.iter().map(blank).collect(),
        progress::items("checking mutants", seeds.len() as u64),
    );
    let work = |place: usize| {
        let (program, stream) = (&seeds[place].program, stream_of(&seeds[place], seed));
        let mutants: Vec<_> = operators
            .iter()
            .map(|&operator| Mutant::identity(&program.text).then(operator, stream))
            .collect();
        let original = mutants
            .iter()
            .any(Result::is_ok)
            .then(|| Original::new(program, oracle))
            .transpose()?;
        let mut results = Vec::new();
        for mutant in mutants {
            results.push(match (mutant, &original) {
                (Ok(mutant), Some(original)) => Ok((original.check(&mutant.text)?, mutant.text)),
                (not_applicable, _) => Err(not_applicable.err().unwrap_or(NotApplicable::Declined)),
            });
        }
        Ok((
            place,
            original.is_some_and(|original| original.runs()),
            results,
        ))
    };
    in_order(
        0..seeds.len(),
        (oracle.jobs(), oracle.jobs()),
        work,
        |(place, runs, results)| {
            let seed = &seeds[place];
            for (row, result) in rows.iter_mut().zip(results) {
                row.with_construct +=
                    usize::from(!matches!(result, Err(NotApplicable::NoConstruct)));
                let Ok((check, text)) = result else { continue };
                (row.applied, row.run) = (row.applied + 1, row.run + usize::from(runs));
                let why = match check {
                    Check::Same => {
                        row.passed += 1;
                        continue;
                    }
                    Check::Differs(why) => why,
                    Check::Breaks(judgement) => {
                        row.findings += 1;
                        let signature = judgement.verdict.signature.unwrap_or_default();
                        bar.suspend(|| {
                            eprintln!("{} of {} found {signature}", row.operator, seed.name)
                        });
                        signature
                    }
                };
                if let Some(keep) = keep {
                    let folder = keep
                        .join(&row.operator)
                        .join(format!("{place}-{}", store::slug(&seed.name)));
                    for (name, contents) in [
                        ("parent.rs", seed.program.to_file()),
                        ("program.rs", seed.program.with_text(text).to_file()),
                        ("why.txt", why + "\n"),
                    ] {
                        text::write_atomically(&folder.join(name), contents.as_bytes())?;
                    }
                }
            }
            bar.inc(1);
            Ok(())
        },
    )?;
    Ok(rows)
}
