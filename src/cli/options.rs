//! Flags that several subcommands share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, Resettable, StyledStr, TypedValueParser};

use crate::oracle::Oracle;
use crate::process::Slots;
use crate::record::{CompileMode, CompilerSettings, Confinement, Differential, Emit, LanguageId};
use crate::suite::{
    Api, Architecture, DeviceChoice, Dialect, Endpoint, ModelChoice, Precision, PromptFormat,
};
use crate::util::choice::Choice;
use crate::util::error::bad_input;
use crate::util::units;

#[derive(clap::Args)]
pub struct Jobs {
    /// Processes at once, and threads of a model [default: the number of cores]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl Jobs {
    pub fn given(&self) -> Option<usize> {
        self.jobs.map(usize::from)
    }

    pub fn count(&self) -> usize {
        self.jobs.map_or_else(
            || std::thread::available_parallelism().map_or(1, usize::from),
            usize::from,
        )
    }

    pub fn slots(&self) -> Arc<Slots> {
        Arc::new(Slots::new(self.count()))
    }
}

/// Which compiler.
#[derive(clap::Args)]
pub struct CompilerChoice {
    /// A name, a path or +toolchain [default: rustc]
    #[arg(long, value_name = "PATH")]
    pub rustc: Option<String>,
    /// For a compiler that is not called as rustc is: gccrs, mrustc, rustdoc, clippy-driver, rustfmt or a file
    #[arg(long, value_name = "NAME")]
    pub descriptor: Option<String>,
    /// For Gleam programs: a name or a path. Erlang and Node are taken from beside it, or else from PATH [default: gleam]
    #[arg(long, value_name = "PATH")]
    pub gleam: Option<String>,
}

/// The keys of a suite's `[compiler]`, as flags.
#[derive(clap::Args)]
pub struct CompilerOptions {
    #[command(flatten)]
    choice: CompilerChoice,
    #[command(flatten)]
    compile: CompileFlags,
}

/// The keys of a suite's `[differential]`, as flags.
#[derive(clap::Args)]
pub struct DifferentialOptions {
    /// Build at several levels, or for both targets of Gleam, run, and compare; you vouch that a Rust program is deterministic and free of undefined behaviour
    #[arg(long)]
    differential: bool,
    /// The flags of one build; give it once for each
    #[arg(
        long,
        value_name = "FLAGS",
        allow_hyphen_values = true,
        requires = "differential"
    )]
    level: Vec<String>,
    /// Processor time for each run [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = units::duration, requires = "differential")]
    run_timeout: Option<Duration>,
}

impl DifferentialOptions {
    pub fn settings(&self, language: LanguageId) -> Result<Option<Differential>> {
        if !language.is_rust() && !self.level.is_empty() {
            return Err(bad_input!(
                "--level is only for Rust, since Gleam is built for its two targets; leave it out"
            ));
        }
        let mut settings = Differential::default();
        if !self.level.is_empty() {
            settings.levels = self
                .level
                .iter()
                .map(|level| shlex::split(level).unwrap_or_default())
                .collect();
        }
        if let Some((problem, cure)) = Differential::problem_with_levels(&settings.levels, 1) {
            return Err(bad_input!("--level: {problem}; {cure}"));
        }
        settings.timeout = self.run_timeout.unwrap_or(settings.timeout);
        Ok(self.differential.then_some(settings))
    }
}

/// Those that say how to compile, whichever the compiler.
#[derive(clap::Args)]
pub struct CompileFlags {
    /// Processor time after which a compile is a hang [default: 10s for `check` and `reduce`, else 180s]
    #[arg(long, value_parser = units::duration)]
    timeout: Option<Duration>,
    /// The cap on a compile's memory [default: 4GiB]
    #[arg(long, value_parser = units::memory)]
    memory: Option<u64>,
    /// How far a compile goes
    #[arg(long, default_value = "obj", ignore_case = true, value_parser = choice::<Emit>())]
    emit: Emit,
    /// How programs are kept from your files and the network
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = choice::<Confinement>())]
    confinement: Confinement,
    /// A further path that the confined compiler may read
    #[arg(long, value_name = "PATH")]
    readable: Vec<String>,
    /// Whether the compiler stays loaded between programs
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = choice::<CompileMode>())]
    mode: CompileMode,
}

impl CompileFlags {
    pub fn settings(&self, default_timeout: Option<Duration>) -> CompilerSettings {
        let default = CompilerSettings::default();
        CompilerSettings {
            timeout: self.timeout.or(default_timeout).unwrap_or(default.timeout),
            memory: self.memory.unwrap_or(default.memory),
            emit: self.emit,
            confinement: self.confinement,
            readable: self.readable.clone(),
            mode: self.mode,
            ..default
        }
    }
}

impl CompilerOptions {
    pub fn oracle(&self, default_timeout: Option<Duration>, jobs: &Jobs) -> Result<Oracle> {
        self.oracle_for(LanguageId::Rust, default_timeout, jobs)
    }

    pub fn oracle_for(
        &self,
        language: LanguageId,
        default_timeout: Option<Duration>,
        jobs: &Jobs,
    ) -> Result<Oracle> {
        let (choice, mut settings) = (&self.choice, self.compile.settings(default_timeout));
        match language {
            LanguageId::Rust => {
                (settings.rustc, settings.descriptor) =
                    (choice.rustc.clone(), choice.descriptor.clone())
            }
            LanguageId::Gleam => {
                settings.gleam = Some(choice.gleam.as_deref().unwrap_or("gleam").into())
            }
        }
        let oracle = Oracle::new(&settings, &here()?, jobs.slots())?;
        super::output::warn_if_unconfined(&oracle);
        Ok(oracle)
    }
}

/// The keys of a `cloze` row that name its model, as flags.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// A hub id, a folder or a GGUF file [default: HuggingFaceTB/SmolLM2-135M]
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// A commit, branch or tag on the hub [default: main]
    #[arg(long)]
    revision: Option<String>,
    /// [default: as config.json says]
    #[arg(long, ignore_case = true, value_parser = choice::<Architecture>())]
    architecture: Option<Architecture>,
    /// [default: as the model's files say]
    #[arg(long, ignore_case = true, value_parser = choice::<PromptFormat>())]
    prompt: Option<PromptFormat>,
    /// [default: auto]
    #[arg(long, ignore_case = true, value_parser = choice::<DeviceChoice>())]
    device: Option<DeviceChoice>,
    /// Of the weights [default: auto]
    #[arg(long, ignore_case = true, value_parser = choice::<Precision>())]
    precision: Option<Precision>,
    /// A server's /infill, /v1/completions or /v1/chat/completions; any key is read from CLOZEBENCH_API_KEY
    #[arg(long, value_name = "URL", value_parser = Endpoint::at, requires = "model",
        conflicts_with_all = ["revision", "architecture", "device", "precision"])]
    endpoint: Option<Endpoint>,
    /// Whose variant of the protocol the server speaks [default: as the address suggests]
    #[arg(long, ignore_case = true, value_parser = choice::<Dialect>(), requires = "endpoint")]
    dialect: Option<Dialect>,
    /// What a served chat model may spend on thinking [default: 4096 if it thinks]
    #[arg(long, value_name = "N", requires = "endpoint", value_parser = clap::value_parser!(u32).range(..=131_072))]
    reasoning_tokens: Option<u32>,
}

impl ModelOptions {
    pub fn choice(mut self) -> Result<ModelChoice> {
        if let Some(endpoint) = &mut self.endpoint {
            endpoint.dialect = self.dialect;
            endpoint.reasoning_tokens = self.reasoning_tokens.map(|count| count as usize);
            if let Some((key, problem, cure)) = endpoint.conflict(self.prompt) {
                return Err(bad_input!("--{}: {problem}; {cure}", key.replace('_', "-")));
            }
        }
        if self.prompt.is_some()
            && self
                .endpoint
                .as_ref()
                .is_some_and(|endpoint| endpoint.api != Api::Completions)
        {
            return Err(bad_input!(
                "at this endpoint the prompt is up to the server; leave --prompt out"
            ));
        }
        let default = ModelChoice::default();
        Ok(ModelChoice {
            model: self.model.unwrap_or(default.model),
            revision: self.revision,
            architecture: self.architecture,
            prompt: self.prompt,
            device: self.device.unwrap_or(default.device),
            precision: self.precision.unwrap_or(default.precision),
            endpoint: self.endpoint,
        })
    }
}

/// Where the relative paths of a command line start.
pub fn here() -> Result<PathBuf> {
    Ok(std::env::current_dir()?)
}

pub fn edition(text: &str) -> Result<u16, &'static str> {
    crate::language::rust::edition(text).ok_or("use 2015, 2018, 2021 or 2024")
}

/// The parser of a flag whose values are the variants of `T`.
pub fn choice<T: Choice + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let value = |choice: &T| {
        PossibleValue::new(choice.name()).help(
            choice
                .get_documentation()
                .map(StyledStr::from)
                .map_or(Resettable::Reset, Resettable::Value),
        )
    };
    PossibleValuesParser::new(T::CHOICES.iter().map(value))
        .try_map(|word| T::named(&word).ok_or("unknown choice"))
}
