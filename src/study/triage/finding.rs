//! What can be done with one stored finding: reduce it, replay it, and note where it is known.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::language::rust::directives;
use crate::oracle::{AllowedErrors, CompilerSet, Fault};
use crate::record::{CompilerInfo, Evidence, Novelty, Outcome, Program, Record, Replay, Triage};
use crate::store::{Findings, Store};
use crate::util::error::Interrupted;

/// A finding read back from a results folder.
pub struct StoredFinding {
    pub record: Record,
    pub signature: String,
    program: Program,
    stderr: String,
    findings: Findings,
}

impl StoredFinding {
    pub fn all(store: &Store) -> Vec<Self> {
        let finding = |(record, evidence): (Record, Evidence)| {
            Some(Self {
                signature: record.verdict.signature.clone()?,
                program: directives::stored(&evidence.program),
                record,
                stderr: evidence.stderr,
                findings: store.findings(),
            })
        };
        store
            .findings()
            .all()
            .into_iter()
            .filter_map(finding)
            .collect()
    }

    fn update(&self, change: impl FnOnce(&mut Triage)) -> Result<()> {
        let mut triage = self.findings.triage(&self.signature)?;
        change(&mut triage);
        self.findings.write_triage(&self.signature, triage)
    }

    /// Reduces the program on the compiler at index `place`, continuing from any earlier reduction.
    pub fn reduce(&self, compilers: &CompilerSet, place: usize, time: Duration) -> Result<()> {
        let (name, verdict) = (Findings::name(&self.signature), &self.record.verdict);
        let fault = Fault {
            compilers,
            place,
            verdict,
        };
        let is_slow =
            verdict.outcome == Outcome::Hang && fault.oracle().settings.timeout * 4 > time;
        if is_slow || !fault.can_be_reduced_in(&self.program) {
            let reason = if is_slow {
                "each try of a hang takes a whole timeout"
            } else {
                "cutting unsafe code could make its behaviour undefined"
            };
            eprintln!("{name} is not reduced: {reason}");
            return Ok(());
        }
        eprintln!("reducing {name}");
        let start = self
            .findings
            .reduced(&self.signature)
            .map(|file| directives::stored(&file));
        let took = Duration::try_from_secs_f64(self.record.compile_seconds).unwrap_or_default();
        let reduced = fault.reduce(
            start.as_ref().unwrap_or(&self.program),
            (took, &self.stderr),
            AllowedErrors::NoneIfItHadNone,
            Some(Instant::now() + time),
        )?;
        let judged = fault.judge(&reduced)?;
        if judged.verdict.signature != verdict.signature {
            eprintln!("warning: {name} did not come again, so it is not reduced");
            return Ok(());
        }
        let backtrace = fault.backtrace(&reduced)?;
        self.findings.write_reduced(&self.signature, &reduced)?;
        self.update(|triage| {
            (triage.reduced, triage.backtrace) = (Some((judged.command, judged.stderr)), backtrace)
        })
    }

    /// Tries the program on `compilers`. The original verdict is recorded as the replay of the
    /// compiler that it was `found_on`.
    pub fn replay(&self, compilers: &CompilerSet, found_on: &CompilerInfo) -> Result<()> {
        let (verdict, info) = (&self.record.verdict, compilers.oracles[0].info()?);
        let fault = Fault {
            compilers,
            place: 0,
            verdict,
        };
        let again = fault.judge(&self.program)?.verdict;
        let is_same_compiler = info.hash == found_on.hash;
        let obstacle = match is_same_compiler && again.signature.is_none() {
            true => Some("it did not come again"),
            false => fault.obstacle(&self.program, &again)?,
        };
        self.update(|triage| {
            triage.add_replay(Replay {
                version: found_on.version.clone(),
                hash: String::new(),
                outcome: verdict.outcome,
                signature: verdict.signature.clone(),
                obstacle: None,
            });
            if !is_same_compiler || again.signature != verdict.signature {
                triage.add_replay(Replay {
                    version: info.version,
                    hash: info.hash,
                    outcome: again.outcome,
                    signature: again.signature,
                    obstacle: obstacle.map(String::from),
                });
            }
        })
    }

    /// What makes two findings the same. A miscompilation's signature says only which builds
    /// disagree, so the program's hash is added to it.
    pub fn identity(&self) -> String {
        match self.record.verdict.outcome.is_from_execution() {
            true => format!("{} in {}", self.signature, self.record.hash),
            false => self.signature.clone(),
        }
    }

    fn trace(&self, compilers: &CompilerSet, place: usize) -> Result<()> {
        let fault = Fault {
            compilers,
            place,
            verdict: &self.record.verdict,
        };
        let backtrace = fault.backtrace(&self.program)?;
        self.update(|triage| triage.backtrace = backtrace)
    }

    /// Notes the known crashes and earlier runs that have its [identity](Self::identity).
    pub fn mark_known(&self, names: &BTreeSet<String>) -> Result<()> {
        self.update(|triage| {
            triage.known_as =
                Vec::from_iter(&BTreeSet::from_iter(triage.known_as.drain(..)) | names)
        })
    }
}

/// Records each finding's compiler version and backtrace, and reduces the new findings. Ctrl-C
/// stops this without losing results.
pub fn after_the_run(
    store: &Store,
    compilers: &CompilerSet,
    reduce_for: Option<Duration>,
) -> Result<()> {
    for finding in StoredFinding::all(store) {
        let place = store.manifest.compiler_of(&finding.record).0;
        finding.update(|triage| {
            triage
                .version
                .get_or_insert_with(|| compilers.oracles[place].compiler.details.clone());
        })?;
        let triage = finding.findings.triage(&finding.signature)?;
        if triage.reduced.is_some() || crate::util::interrupt::raised() {
            continue;
        }
        let traced = match triage.backtrace {
            None => finding.trace(compilers, place),
            Some(_) => Ok(()),
        };
        let time = reduce_for.filter(|_| finding.record.novelty() == Some(Novelty::New));
        if let Err(error) =
            traced.and_then(|()| time.map_or(Ok(()), |time| finding.reduce(compilers, place, time)))
            && !error.is::<Interrupted>()
        {
            eprintln!(
                "warning: cannot reduce {}: {error:#}",
                Findings::name(&finding.signature)
            );
        }
    }
    Ok(())
}
