//! Takes programs through the compiler and into a target's runtime, many at a time.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::runtime::Runtime;
use super::symptom;
use super::target::{Fate, MANIFEST, MODULE, Stage, Target};
use super::tools::Tools;
use super::warm::WarmGleam;
use crate::language::gleam::depends_on_the_target;
use crate::oracle::{OUTPUT_BYTES, Oracle, classify};
use crate::process::{self, Exit, Finished, Job, TimeLimit};

/// A batch that takes longer is split, so that a hang does not cost the whole timeout at each level.
const LONGEST_BATCH: Duration = Duration::from_secs(2);
/// Node counts no calls. This is many times what the fuel of an edited program would last.
const INSTEAD_OF_FUEL: Duration = Duration::from_millis(400);
/// A batch that fails is split into this many parts, or into single programs once it is small.
const PARTS: usize = 4;

/// A scratch folder, and the runtimes that are confined to it.
pub struct Worker {
    runtimes: [Option<Runtime>; 2],
    warm: WarmGleam,
    folder: TempDir,
    packages: u64,
}

/// A worker, with the tools and limits that it is to use.
pub struct Builder<'a> {
    pub worker: &'a mut Worker,
    pub tools: &'a Tools,
    pub oracle: &'a Oracle,
    /// The processor time for one run.
    pub run_timeout: Duration,
    /// Whether its programs are those of a reduction, and so get no verdict.
    pub is_reducing: bool,
}

impl Worker {
    pub fn new(tools: &Tools) -> Result<Self> {
        let folder = process::scratch()?;
        write(&folder.path().join("prelude.mjs"), &tools.prelude)?;
        Ok(Self {
            runtimes: [None, None],
            warm: WarmGleam::default(),
            folder,
            packages: 0,
        })
    }
}

fn write(file: &Path, text: &str) -> Result<()> {
    std::fs::write(file, text).with_context(|| {
        format!(
            "cannot write {}; free some space, or set TMPDIR",
            file.display()
        )
    })
}

impl Builder<'_> {
    pub fn for_reducing(&mut self) -> Builder<'_> {
        Builder {
            worker: self.worker,
            is_reducing: true,
            ..*self
        }
    }

    pub fn fate(&mut self, program: &str, target: Target, stage: Stage) -> Result<Fate> {
        Ok(self.fates(&[program], target, stage)?.remove(0))
    }

    /// Compiles the programs as the modules of one package, which is split only if that fails.
    pub fn fates(&mut self, programs: &[&str], target: Target, stage: Stage) -> Result<Vec<Fate>> {
        // No program can import another of its batch, since it cannot know that name.
        let module = |program: &&str| match programs.len() {
            1 => MODULE.to_owned(),
            _ => format!("m{:.24}", blake3::hash(program.as_bytes()).to_hex()),
        };
        let modules = Vec::from_iter(programs.iter().map(module));
        let package = self.new_package(modules.iter().zip(programs))?;
        let timeout = self.oracle.settings.timeout;
        let finished = self.compile(
            &package,
            target,
            if programs.len() > 1 {
                timeout.min(LONGEST_BATCH)
            } else {
                timeout
            },
        )?;
        let fates = match programs {
            _ if finished.exit == Exit::Code(0) => (modules.iter().zip(programs))
                .map(|(module, program)| {
                    match stage == Stage::Compile || depends_on_the_target(program) {
                        true => Ok(Fate::Compiled),
                        false => self.load_and_run(
                            &format!("{}/{}", self.worker.packages, target.emitted_file(module)),
                            target,
                            stage,
                        ),
                    }
                })
                .collect::<Result<_>>()?,
            [program] => vec![symptom::of_failed_compile(program, &finished)],
            _ => {
                let size = if programs.len() > 2 * PARTS {
                    programs.len().div_ceil(PARTS)
                } else {
                    1
                };
                let parts = programs
                    .chunks(size)
                    .map(|part| self.fates(part, target, stage));
                parts.collect::<Result<Vec<_>>>()?.concat()
            }
        };
        std::fs::remove_dir_all(package)?;
        Ok(fates)
    }

    /// The program as `gleam format` lays it out, if that takes it.
    pub fn formatted(&mut self, program: &str) -> Result<Option<String>> {
        let package = self.new_package([(&MODULE.to_owned(), &program)].into_iter())?;
        let finished = self.gleam(
            &package,
            &["format", "src/program.gleam"],
            self.oracle.settings.timeout,
        )?;
        let formatted = std::fs::read_to_string(package.join("src/program.gleam"))?;
        std::fs::remove_dir_all(package)?;
        Ok((finished.exit == Exit::Code(0)).then_some(formatted))
    }

    fn new_package<'b>(
        &mut self,
        modules: impl Iterator<Item = (&'b String, &'b &'b str)>,
    ) -> Result<PathBuf> {
        self.worker.packages += 1;
        let package = self
            .worker
            .folder
            .path()
            .join(self.worker.packages.to_string());
        std::fs::create_dir_all(package.join("src"))?;
        write(&package.join("gleam.toml"), MANIFEST)?;
        for (name, program) in modules {
            write(&package.join(format!("src/{name}.gleam")), program)?;
        }
        Ok(package)
    }

    fn compile(&mut self, package: &Path, target: Target, limit: Duration) -> Result<Finished> {
        if self.is_reducing {
            match self
                .worker
                .warm
                .compile(package, &target.arguments(), self.tools, self.oracle)?
            {
                Some(finished) => return Ok(finished),
                // What it may have written would pass for a finished build.
                None => drop(std::fs::remove_dir_all(package.join(target.flag()))),
            }
        }
        let mut finished = self.gleam(package, &target.arguments(), limit)?;
        // These are the codes of a wrong command line, and of a program that never started.
        if matches!(finished.exit, Exit::Code(2 | 126 | 127)) {
            return Err(self
                .oracle
                .unusable(&format!("did not start ({})", finished.describe())));
        }
        if finished.exit != Exit::Code(0) && classify::disk_is_full(&finished.stderr, package) {
            anyhow::bail!(
                "the disk that holds {} is full; free some space, or set TMPDIR",
                package.display()
            );
        }
        finished.stderr = finished
            .stderr
            .replace(&format!("{}/", package.display()), "");
        Ok(finished)
    }

    fn gleam(&self, package: &Path, arguments: &[&str], limit: Duration) -> Result<Finished> {
        let job = Job {
            program: self.tools.gleam.clone(),
            args: arguments.iter().map(Into::into).collect(),
            env: Vec::new(),
            folder: package.into(),
            time: TimeLimit::Cpu(limit),
            memory: Some(self.oracle.settings.memory),
            output: OUTPUT_BYTES,
            sandbox: self.oracle.sandbox.as_deref(),
            cancel: None,
        };
        job.run()
    }

    fn load_and_run(&mut self, file: &str, target: Target, stage: Stage) -> Result<Fate> {
        let Worker {
            runtimes, folder, ..
        } = &mut *self.worker;
        let place = &mut runtimes[target as usize];
        let runtime = match place.take().filter(Runtime::is_usable) {
            Some(runtime) => place.insert(runtime),
            None => place.insert(Runtime::start(
                target,
                self.tools,
                self.oracle,
                folder.path(),
            )?),
        };
        match (runtime.load(file, self.oracle.settings.timeout)?, stage) {
            (Fate::Loaded, Stage::Run { fuel: Some(_) }) if target == Target::JavaScript => {
                runtime.run(None, INSTEAD_OF_FUEL)
            }
            (Fate::Loaded, Stage::Run { fuel }) => runtime.run(fuel, self.run_timeout),
            (fate, _) => Ok(fate),
        }
    }
}
