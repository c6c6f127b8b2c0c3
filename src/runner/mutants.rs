//! Has the compiler check that a mutant means what its original does.

use anyhow::Result;

use super::in_order;
use crate::corpus::{CRASH_TEST_REASON, Seed};
use crate::language::rust::mutants::{Mutant, Operator};
use crate::language::rust::syntax;
use crate::oracle::{Execution, Internals, Judgement, Oracle};
use crate::process::Exit;
use crate::record::{Evidence, Mutants, Outcome, Program, Record, Verdict};
use crate::util::progress;
use crate::util::random::Stream;
use crate::util::text::counted;

/// The fuzzer name that a mutant's finding is filed under.
const FUZZER_NAME: &str = "(mutation)";

pub type MutantFinding = (Record, Evidence);

/// An unmutated program and its behaviour, which its mutants are checked against.
pub struct Original<'a> {
    oracle: &'a Oracle,
    program: &'a Program,
    verdict: Verdict,
    ran: Option<Execution>,
    /// Two runs printed the same, so the output has no address, time or hash order in it.
    prints_steadily: bool,
}

pub enum Check {
    Same,
    Differs(String),
    /// The mutant has a signature that the original has not.
    Breaks(Box<Judgement>),
}

impl<'a> Original<'a> {
    pub fn new(program: &'a Program, oracle: &'a Oracle) -> Result<Self> {
        let verdict = oracle.judge(program, Internals::Unexpected)?.verdict;
        let mut runs = match verdict.outcome == Outcome::Accepted && !has_empty_main(&program.text)
        {
            true => oracle.execute(program, 2)?,
            false => Vec::new(),
        };
        let (ran, again) = (runs.pop(), runs.pop());
        let ends_steadily = |ran: &Execution| {
            ran.exit != Exit::TimedOut && again.as_ref().is_some_and(|again| again.exit == ran.exit)
        };
        Ok(Self {
            prints_steadily: ran == again,
            ran: ran.filter(ends_steadily),
            oracle,
            program,
            verdict,
        })
    }

    pub fn runs(&self) -> bool {
        self.ran.is_some()
    }

    pub fn check(&self, text: &str) -> Result<Check> {
        let mutant = self.program.with_text(text.to_owned());
        // A mutant that runs must have compiled, so it needs no separate compile.
        if let Some(expected) = &self.ran
            && let Some(ran) = self.oracle.execute(&mutant, 1)?.pop()
        {
            return Ok(
                match (
                    ran.exit == expected.exit,
                    ran.stdout == expected.stdout || !self.prints_steadily,
                ) {
                    (true, true) => Check::Same,
                    (true, false) => Check::Differs("it prints something else".into()),
                    (false, _) => Check::Differs("it ends with another exit status".into()),
                },
            );
        }
        let judgement = self.oracle.judge(&mutant, Internals::Unexpected)?;
        let in_words = |verdict: &Verdict| {
            let plain = || {
                format!("{} {}", verdict.outcome, verdict.codes.join(" "))
                    .trim_end()
                    .to_owned()
            };
            verdict.signature.clone().unwrap_or_else(plain)
        };
        let (old, new) = (&self.verdict, &judgement.verdict);
        Ok(
            if new.signature.is_some() && new.signature != old.signature {
                Check::Breaks(Box::new(judgement))
            } else if (old.outcome, &old.codes, &old.signature)
                != (new.outcome, &new.codes, &new.signature)
            {
                Check::Differs(format!(
                    "it is {}, and the original {}",
                    in_words(new),
                    in_words(old)
                ))
            } else if self.runs() {
                Check::Differs("it does not link".into())
            } else {
                Check::Same
            },
        )
    }
}

/// Running such a program would tell nothing.
fn has_empty_main(text: &str) -> bool {
    let words = syntax::words(text);
    let mut mains = words
        .windows(6)
        .filter(|window| window[..2] == ["fn", "main"])
        .peekable();
    mains.peek().is_some() && mains.all(|window| window[2..] == ["(", ")", "{", "}"])
}

/// The random stream for a seed's mutations, which does not depend on the other seeds.
pub fn stream_of(seed: &Seed, suite_seed: u64) -> Stream {
    Stream::new(suite_seed).named("mutants").named(&seed.name)
}

struct Mutation {
    mutant: Mutant,
    refused: Vec<Operator>,
    findings: Vec<MutantFinding>,
}

/// A checked mutant for each seed. It is the seed itself where no operator applies and passes.
pub fn mutate_all(
    seeds: &[&Seed],
    operators: &[Operator],
    suite_seed: u64,
    oracle: &Oracle,
    findings: &mut Vec<MutantFinding>,
) -> Result<(Vec<Mutant>, Mutants)> {
    let bar = progress::items("checking mutants", seeds.len() as u64);
    if bar.is_hidden() {
        eprintln!("checking the mutants of {}", counted(seeds.len(), "seed"));
    }
    let (mut mutants, mut tally) = (
        Vec::new(),
        Mutants {
            seeds: seeds.len() as u64,
            ..Mutants::default()
        },
    );
    let work = |seed: &&Seed| mutate(seed, operators, stream_of(seed, suite_seed), oracle);
    in_order(
        seeds.iter(),
        (oracle.jobs(), oracle.jobs()),
        work,
        |mutation| {
            tally.mutated += u64::from(!mutation.mutant.applied.is_empty());
            for (counts, operators) in [
                (&mut tally.applied, &mutation.mutant.applied),
                (&mut tally.refused, &mutation.refused),
            ] {
                for operator in std::collections::BTreeSet::from_iter(operators) {
                    *counts.entry(operator.to_string()).or_default() += 1;
                }
            }
            mutants.push(mutation.mutant);
            findings.extend(mutation.findings);
            bar.inc(1);
            Ok(())
        },
    )?;
    Ok((mutants, tally))
}

/// Applies all the operators at once. If that mutant fails the check, applies them one at a time
/// and skips those that fail.
fn mutate(
    seed: &Seed,
    operators: &[Operator],
    stream: Stream,
    oracle: &Oracle,
) -> Result<Mutation> {
    let mut mutation = Mutation {
        mutant: Mutant::identity(&seed.program.text),
        refused: Vec::new(),
        findings: Vec::new(),
    };
    let steps = || {
        operators
            .iter()
            .zip(0..)
            .map(|(&operator, place)| (operator, stream.at(place)))
    };
    let whole = steps().fold(mutation.mutant.clone(), |mutant, (operator, stream)| {
        mutant.then(operator, stream).unwrap_or(mutant)
    });
    if whole.applied.is_empty() {
        return Ok(mutation);
    }
    let original = Original::new(&seed.program, oracle)?;
    let mut passes = |mutant: &Mutant| {
        let check = original.check(&mutant.text)?;
        if let Check::Breaks(judgement) = &check {
            mutation
                .findings
                .push(finding(seed, &mutant.text, judgement));
        }
        anyhow::Ok(matches!(check, Check::Same))
    };
    if passes(&whole)? {
        return Ok(Mutation {
            mutant: whole,
            ..mutation
        });
    }
    for (operator, stream) in steps() {
        match mutation.mutant.then(operator, stream) {
            Ok(next) if next.text != whole.text && passes(&next)? => mutation.mutant = next,
            Ok(_) => mutation.refused.push(operator),
            Err(_) => {}
        }
    }
    Ok(mutation)
}

fn finding(seed: &Seed, text: &str, judgement: &Judgement) -> MutantFinding {
    let (program, mut verdict) = (
        seed.program.with_text(text.to_owned()),
        judgement.verdict.clone(),
    );
    if seed.crash_test {
        verdict.mark_unreportable(CRASH_TEST_REASON);
    }
    let record = Record {
        mutators: Vec::new(),
        undrawn: None,
        other_compilers: Vec::new(),
        compiler: None,
        fuzzer: FUZZER_NAME.to_owned(),
        trial: 0,
        index: 0,
        parent: Some(seed.name.clone()),
        parent_index: None,
        hole: None,
        hash: program.hash(),
        verdict,
        inherited: false,
        generate_seconds: 0.0,
        tokens: None,
        cached: false,
        compile_seconds: judgement.elapsed.as_secs_f64(),
        elapsed_seconds: 0.0,
        cpu: None,
        ignored_directives: Vec::new(),
        discards: Default::default(),
        stored_at: (0, 0),
    };
    (record, judgement.evidence(&program, Some(&seed.program)))
}
