//! Compiles a program on the instrumented compiler, for its counters alone.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::map::Map;
use super::mapping::Sections;
use super::profile::{self, Counts, Layout};
use super::{Subject, Tally};
use crate::oracle::{Oracle, WarmProfile};
use crate::process::{self, Finished, Slots};
use crate::record::{CompileMode, CompilerSettings, Outcome, Program};
use crate::util::error::bad_input;

/// `%m` gives each instrumented binary a file of its own. `%c` maps the counters onto that file,
/// so that they outlast a crash, but only a compiler that was built for it can do so.
const CONTINUOUS: &str = "%m%c.profraw";
const AT_EXIT: &str = "%m.profraw";
/// The factor on the time limit for a program that the plain compiler finished.
const SLOWDOWN: u32 = 10;
/// Added to the memory limit, for the counters and the larger code.
const MORE_MEMORY: u64 = 1 << 30;

pub struct Meter {
    pub subject: Subject,
    pub map: Map,
    pub oracle: Oracle,
    pub(super) layout: Layout,
    /// The compiler's executable and libraries that are instrumented.
    pub(super) binaries: Vec<PathBuf>,
    pattern: &'static str,
    timeout: Duration,
    /// Scratch folders that hold only profiles with zeroed counters. A compiler that finds its
    /// profile there counts into it, and skips writing the 80% of the file that never changes.
    prepared: Mutex<Vec<TempDir>>,
}

pub struct Measured {
    /// `None` if the compiler died without leaving its counters.
    pub counts: Option<Counts>,
    /// The outcome on the instrumented compiler. Verdicts come from the plain compiler instead.
    pub outcome: Outcome,
    pub compile_time: Duration,
    pub read_time: Duration,
}

impl Meter {
    /// Compiles with `settings`, but with the subject's executable as the compiler.
    pub fn new(
        subject: Subject,
        settings: &CompilerSettings,
        base: &Path,
        slots: Arc<Slots>,
    ) -> Result<Self> {
        let name = subject.executable.display().to_string();
        let own_settings = CompilerSettings {
            rustc: Some(name.clone()),
            memory: settings.memory.saturating_add(MORE_MEMORY),
            readable: [&settings.readable[..], &subject.readable].concat(),
            ..settings.clone()
        };
        let mut oracle = Oracle::new(&own_settings, base, slots)?;
        let unreadable = || format!("cannot measure coverage of {name}");
        let (mut binaries, mut sections) = (Vec::new(), Vec::new());
        for binary in oracle.compiler.binaries() {
            if let Some(found) = Sections::read(&binary).with_context(unreadable)? {
                binaries.push(binary);
                sections.push(found);
            }
        }
        let not_instrumented = || {
            bad_input!(
                "{name} is not instrumented; build it with `-C instrument-coverage`, or run \
                 `clozebench setup coverage`"
            )
        };
        if binaries.is_empty() {
            return Err(not_instrumented());
        }
        oracle.self_test()?;
        let mut detected = None;
        for pattern in [CONTINUOUS, AT_EXIT] {
            let folder = oracle.profile_empty_program(pattern)?;
            if let Some((layout, placements)) =
                Layout::from_profiles(folder.path()).with_context(unreadable)?
                && layout.read(folder.path())?.is_some()
            {
                detected = Some((pattern, layout, placements));
                break;
            }
        }
        let (pattern, layout, placements) = detected.ok_or_else(not_instrumented)?;
        let map = Map::new(&sections, &placements, layout.counters(), &subject.scope)
            .with_context(unreadable)?;
        if map.files.is_empty() {
            return Err(bad_input!(
                "{name} has no instrumented code in {}; if it is a cargo project, give that as `cargo`",
                subject.scope.describe()
            ));
        }
        if pattern == CONTINUOUS {
            oracle.share_counters(pattern, layout.counter_files());
        }
        Ok(Self {
            subject,
            map,
            oracle,
            layout,
            binaries,
            pattern,
            timeout: settings.timeout,
            prepared: Mutex::default(),
        })
    }

    pub fn tally(&self) -> Tally<'_> {
        Tally::new(&self.map)
    }

    /// Whether a compile that crashes or is killed keeps its coverage.
    pub fn is_continuous(&self) -> bool {
        self.pattern == CONTINUOUS
    }

    /// `Warm` or `Fresh`: how the next program will be measured.
    pub fn mode(&self) -> CompileMode {
        match self.is_continuous() {
            true => self.oracle.mode(),
            false => CompileMode::Fresh,
        }
    }

    /// `plain` is the program's outcome on the plain compiler, if that is known.
    pub fn measure(&self, program: &Program, plain: Option<Outcome>) -> Result<Measured> {
        if !self.is_continuous() || plain.is_some_and(|outcome| !outcome.is_answer()) {
            return self.measure_fresh(program, plain);
        }
        match self.oracle.profile_warm(program, self.limit(plain))? {
            WarmProfile::Final(compiled, read_time) => Ok(Measured {
                counts: Some(compiled.counters),
                outcome: compiled.outcome,
                compile_time: compiled.elapsed,
                read_time,
            }),
            WarmProfile::NeedsFresh(warm) => self.measure_then(program, plain, warm, |_| Ok(())),
        }
    }

    /// As [`Self::measure`], but always in a new process.
    pub fn measure_fresh(&self, program: &Program, plain: Option<Outcome>) -> Result<Measured> {
        self.measure_then(program, plain, None, |_| Ok(()))
    }

    /// Also copies the raw profiles into `folder`, under names that start with `prefix`.
    pub fn measure_and_keep(
        &self,
        program: &Program,
        folder: &Path,
        prefix: &str,
    ) -> Result<Measured> {
        self.measure_then(program, None, None, |scratch| {
            for profile in profile::profiles_in(scratch)? {
                let name = profile.file_name().unwrap_or_default().to_string_lossy();
                std::fs::copy(&profile, folder.join(format!("{prefix}-{name}")))
                    .with_context(|| format!("cannot write in {}", folder.display()))?;
            }
            Ok(())
        })
    }

    /// A folder of raw profiles that hold the tally's counts.
    pub(super) fn profiles_of(&self, tally: &Tally) -> Result<TempDir> {
        let folder = self.oracle.profile_empty_program(self.pattern)?;
        self.layout.write(folder.path(), tally.counters())?;
        Ok(folder)
    }

    fn limit(&self, plain: Option<Outcome>) -> Duration {
        match plain {
            Some(Outcome::Hang) | None => self.timeout,
            Some(_) => self.timeout.saturating_mul(SLOWDOWN),
        }
    }

    /// Compiles fresh, and calls `keep` with the folder of profiles unless the compile left no counters.
    fn measure_then(
        &self,
        program: &Program,
        plain: Option<Outcome>,
        warm: Option<Finished>,
        keep: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Measured> {
        let folder = self.prepared().pop().map_or_else(process::scratch, Ok)?;
        let compiled =
            (self.oracle).profile_fresh(program, folder, self.pattern, self.limit(plain), warm)?;
        let (folder, started) = (compiled.counters.path(), Instant::now());
        let counts = self.layout.read(folder)?;
        let mut read_time = started.elapsed();
        if counts.is_some() {
            keep(folder)?;
        }
        if counts.is_some() && self.is_continuous() {
            let (next, started) = (process::scratch()?, Instant::now());
            self.layout.move_emptied(folder, next.path())?;
            self.prepared().push(next);
            read_time += started.elapsed();
        }
        Ok(Measured {
            counts,
            outcome: compiled.outcome,
            compile_time: compiled.elapsed,
            read_time,
        })
    }

    fn prepared(&self) -> MutexGuard<'_, Vec<TempDir>> {
        self.prepared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
