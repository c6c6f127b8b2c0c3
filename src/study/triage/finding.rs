//! What can be done with one stored finding: reduce it, replay it, and note where it is known.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::language::rust::directives;
use crate::oracle::{AllowedErrors, CompilerSet, Fault};
use crate::record::{
    CompilerInfo, Evidence, LanguageId, Novelty, Program, Record, Replay, Triage, portable,
};
use crate::store::{Findings, Store};
use crate::util::error::Interrupted;

/// A finding read back from a results folder.
pub struct StoredFinding {
    pub record: Record,
    pub signature: String,
    program: Program,
    stderr: String,
    findings: Findings,
    /// The hash of the compiler that gave the signature.
    build: String,
    signature_version: u32,
    language: LanguageId,
}

impl StoredFinding {
    pub fn all(store: &Store) -> Vec<Self> {
        let finding = |(record, evidence): (Record, Evidence)| {
            Some(Self {
                signature: record.verdict.signature.clone()?,
                program: directives::stored(&evidence.program),
                build: store.manifest.compiler_of(&record).1.hash.clone(),
                signature_version: store.manifest.signature_version,
                language: store.manifest.suite.language,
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

    pub fn mark_checked_for_known(&self) -> Result<()> {
        self.update(|triage| triage.checked_for_known = true)
    }

    fn reduced(&self) -> Option<Program> {
        let file = self.findings.reduced(&self.signature)?;
        Some(directives::stored(&file))
    }

    /// Reduces the program on the compiler at index `place`, continuing from any earlier reduction.
    pub fn reduce(&self, compilers: &CompilerSet, place: usize, time: Duration) -> Result<()> {
        let (name, verdict) = (Findings::name(&self.signature), &self.record.verdict);
        let fault = Fault {
            compilers,
            place,
            verdict,
        };
        let is_slow = verdict.is_hang() && fault.oracle().settings.timeout * 4 > time;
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
        let start = self.reduced();
        let took = Duration::try_from_secs_f64(self.record.compile_seconds).unwrap_or_default();
        let reduced = fault.reduce(
            start.as_ref().unwrap_or(&self.program),
            (took, &self.stderr),
            AllowedErrors::NoneIfItHadNone,
            Some(Instant::now() + time),
        )?;
        let judged = fault.judge(&reduced)?;
        if !judged.verdict.repeats(verdict) {
            eprintln!("warning: {name} did not come again, so it is not reduced");
            return Ok(());
        }
        let backtrace = fault.backtrace(&reduced)?;
        self.findings.write_reduced(&self.signature, &reduced)?;
        self.update(|triage| {
            (triage.reduced, triage.backtrace) = (Some((judged.command, judged.stderr)), backtrace);
            if start.as_ref() != Some(&reduced) {
                triage.reduced_replays.clear();
            }
        })
    }

    /// Tries the program as found, and the reduced one, on `compilers`. They can differ by release,
    /// since reduction may remove what another release needs.
    pub fn replay(&self, compilers: &CompilerSet, found_on: &CompilerInfo) -> Result<()> {
        let fault = Fault {
            compilers,
            place: 0,
            verdict: &self.record.verdict,
        };
        let found = replays(&fault, &self.program, found_on)?;
        let reduced = self
            .reduced()
            .map(|program| replays(&fault, &program, found_on));
        let reduced = reduced.transpose()?.unwrap_or_default();
        self.update(|triage| {
            for replay in found {
                replay.add_to(&mut triage.replays);
            }
            for replay in reduced {
                replay.add_to(&mut triage.reduced_replays);
            }
        })
    }

    /// Whether two runs found the same bug, judged as finely as both runs allow.
    pub fn is_same_bug(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|finding| &finding.record.verdict);
        if !self.signature_names_a_bug() {
            self.signature == other.signature && self.record.hash == other.record.hash
        } else if self.is_coarse() || other.is_coarse() {
            own.signature_in_version_1() == others.signature_in_version_1()
        } else if self.build == other.build {
            self.signature == other.signature
        } else {
            portable(&self.signature) == portable(&other.signature)
        }
    }

    /// False if its signature says only which builds disagree.
    pub fn signature_names_a_bug(&self) -> bool {
        !self.record.verdict.outcome.is_from_execution() || self.language.signs_wrong_code()
    }

    /// Whether its run had signature version 1.
    pub fn is_coarse(&self) -> bool {
        self.signature_version == 1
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

    /// Notes the known crashes and earlier runs that have the same bug.
    pub fn mark_known(&self, names: &BTreeSet<String>) -> Result<()> {
        self.update(|triage| {
            triage.known_as =
                Vec::from_iter(&BTreeSet::from_iter(triage.known_as.drain(..)) | names)
        })
    }
}

/// What the compiler that `program` was `found_on` did, and what the compiler of `fault` does, unless
/// that is the same compiler doing the same.
fn replays(fault: &Fault, program: &Program, found_on: &CompilerInfo) -> Result<Vec<Replay>> {
    let (verdict, info) = (fault.verdict, fault.oracle().info()?);
    let again = fault.judge(program)?.verdict;
    let (is_same_compiler, repeats) = (info.hash == found_on.hash, again.repeats(verdict));
    let obstacle = match is_same_compiler && again.signature.is_none() {
        true => Some("it did not come again"),
        false => fault.obstacle(program, &again)?,
    };
    let mut replays = vec![Replay {
        version: found_on.version.clone(),
        hash: String::new(),
        outcome: verdict.outcome,
        signature: verdict.signature.clone(),
        obstacle: None,
    }];
    replays.extend((!is_same_compiler || !repeats).then(|| Replay {
        version: info.version,
        hash: info.hash,
        outcome: again.outcome,
        signature: if repeats {
            verdict.signature.clone()
        } else {
            again.signature
        },
        obstacle: obstacle.map(String::from),
    }));
    Ok(replays)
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
        let known_as = store.manifest.known.name_of(&finding.signature, place);
        if let Some(name) = known_as {
            finding.mark_known(&BTreeSet::from([name.to_owned()]))?;
        }
        let triage = finding.findings.triage(&finding.signature)?;
        if triage.reduced.is_some() || known_as.is_some() || crate::util::interrupt::raised() {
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
