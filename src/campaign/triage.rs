//! Works on a run's findings: reduces them, replays them, and matches them with known crashes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{read_programs, screening};
use crate::corpus::directives;
use crate::error::{Interrupted, bad_input};
use crate::oracle::{Errors, Fault, Oracle, Panel};
use crate::record::{
    CompilerInfo, DEFAULT_EDITION, Novelty, Outcome, Program, Record, Replay, Triage,
};
use crate::store::{Findings, Store};
use crate::text::counted;

/// A stored finding.
pub struct Case {
    pub record: Record,
    pub signature: String,
    program: Program,
    stderr: String,
    findings: Findings,
}

impl Case {
    pub fn all(store: &Store) -> Vec<Self> {
        let case = |(record, evidence): (Record, crate::store::Evidence)| {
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
            .filter_map(case)
            .collect()
    }

    fn update(&self, change: impl FnOnce(&mut Triage)) -> Result<()> {
        let mut triage = self.findings.triage(&self.signature)?;
        change(&mut triage);
        self.findings.write_triage(&self.signature, triage)
    }

    /// On the compiler at `place`. One that was reduced before goes on from there.
    pub fn reduce(&self, panel: &Panel, place: usize, time: Duration) -> Result<()> {
        let (name, verdict) = (Findings::name(&self.signature), &self.record.verdict);
        let fault = Fault {
            panel,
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
            Errors::NoneIfItHadNone,
            Some(Instant::now() + time),
        )?;
        let judged = fault.look_in(&reduced)?;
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

    /// The compiler that it was `found_on` counts as tried.
    pub fn replay(&self, panel: &Panel, found_on: &CompilerInfo) -> Result<()> {
        let (verdict, info) = (&self.record.verdict, panel.oracles[0].info()?);
        let fault = Fault {
            panel,
            place: 0,
            verdict,
        };
        let again = fault.look_in(&self.program)?.verdict;
        let is_the_runs = info.hash == found_on.hash;
        let obstacle = match is_the_runs && again.signature.is_none() {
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
            if !is_the_runs || again.signature != verdict.signature {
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

    /// The signature of wrong code says only which builds disagree, so there the program counts too.
    fn identity(&self) -> String {
        match self.record.verdict.outcome.is_of_a_run() {
            true => format!("{} in {}", self.signature, self.record.hash),
            false => self.signature.clone(),
        }
    }

    fn trace(&self, panel: &Panel, place: usize) -> Result<()> {
        let fault = Fault {
            panel,
            place,
            verdict: &self.record.verdict,
        };
        let backtrace = fault.backtrace(&self.program)?;
        self.update(|triage| triage.backtrace = backtrace)
    }

    pub fn match_with(&self, known: &Known) -> Result<()> {
        let Some(names) = known.get(&self.identity()) else {
            return Ok(());
        };
        self.update(|triage| {
            triage.known_as =
                Vec::from_iter(&BTreeSet::from_iter(triage.known_as.drain(..)) | names)
        })
    }
}

/// Notes each finding's compiler and backtrace, and reduces the new ones. Ctrl-C ends this, and loses nothing.
pub(super) fn after_the_run(
    store: &Store,
    panel: &Panel,
    reduce_for: Option<Duration>,
) -> Result<()> {
    for case in Case::all(store) {
        let place = store.manifest.compiler_of(&case.record).0;
        case.update(|triage| {
            triage
                .version
                .get_or_insert_with(|| panel.oracles[place].compiler.details.clone());
        })?;
        let triage = case.findings.triage(&case.signature)?;
        if triage.reduced.is_some() || crate::interrupt::raised() {
            continue;
        }
        let traced = match triage.backtrace {
            None => case.trace(panel, place),
            Some(_) => Ok(()),
        };
        let time = reduce_for.filter(|_| case.record.novelty() == Some(Novelty::New));
        if let Err(error) =
            traced.and_then(|()| time.map_or(Ok(()), |time| case.reduce(panel, place, time)))
            && !error.is::<Interrupted>()
        {
            eprintln!(
                "warning: cannot reduce {}: {error:#}",
                Findings::name(&case.signature)
            );
        }
    }
    Ok(())
}

/// By signature, the files and runs that have it.
pub type Known = BTreeMap<String, BTreeSet<String>>;

/// The findings of an earlier run.
pub fn known_from_run(root: &Path) -> Result<Known> {
    let store = Store::open(root)?;
    let name = format!(
        "the run {} of {}",
        store.manifest.name, store.manifest.started
    );
    Ok(Case::all(&store)
        .into_iter()
        .map(|case| (case.identity(), BTreeSet::from([name.clone()])))
        .collect())
}

/// The programs in a folder such as `tests/crashes`.
pub fn known_from_programs(root: &Path, oracle: &Oracle) -> Result<Known> {
    let files = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let mut programs = Vec::new();
    for file in files.filter(|file| {
        file.path()
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("rs"))
    }) {
        let name = file
            .path()
            .strip_prefix(root.parent().unwrap_or(root))
            .unwrap_or(file.path());
        let edition = if crate::corpus::is_in_crash_tests(file.path()) {
            2015
        } else {
            DEFAULT_EDITION
        };
        match read_programs(file.path(), edition) {
            Ok((revisions, _)) => programs.extend(
                revisions
                    .into_iter()
                    .map(|(program, _)| (name.display().to_string(), program)),
            ),
            Err(error) => eprintln!("warning: passed over: {error:#}"),
        }
    }
    if programs.is_empty() {
        return Err(bad_input!(
            "{} holds no program and no run; name a folder such as rustc's tests/crashes, or a results folder",
            root.display()
        ));
    }
    let (verdicts, mut known) = (
        screening::verdicts(programs.iter().map(|(_, program)| program), oracle)?,
        Known::new(),
    );
    for (name, program) in programs {
        if let Some(signature) = &verdicts[&program.hash()].signature {
            known.entry(signature.clone()).or_default().insert(name);
        }
    }
    eprintln!(
        "{} has {}",
        root.display(),
        counted(known.len(), "signature")
    );
    Ok(known)
}
