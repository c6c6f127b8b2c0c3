use anyhow::Result;

use crate::cli::options::{Jobs, here};
use crate::cli::output::{self, remark};
use crate::coverage::{Build, BuildOptions, Meter, Subject, self_test};
use crate::oracle::Oracle;
use crate::record::{Amounts, CompilerSettings};

#[derive(clap::Args)]
pub struct Args {
    /// The release to build [default: that of --rustc, else 1.85.0]
    #[arg(long, value_name = "X.Y.Z")]
    release: Option<String>,
    /// The plain compiler of that release [default: the one on PATH, or rustup's]
    #[arg(long, value_name = "PATH")]
    rustc: Option<String>,
    /// A source archive of that release (address or file), or a checkout [default: the official one]
    #[arg(long, alias = "source", value_name = "SOURCE")]
    from: Option<String>,
    /// The archive's checksum, if none is published beside it
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// That of an LLVM which the release builds with [default: the newest such on PATH, or beside --rustc]
    #[arg(long, value_name = "PATH")]
    llvm_config: Option<String>,
    /// Build a compiler to judge programs with: it has debug assertions, and no instrumentation
    #[arg(long)]
    assertions: bool,
    #[command(flatten)]
    jobs: Jobs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let recipe = BuildOptions {
            release: self.release,
            rustc: self.rustc,
            source: self.from,
            sha256: self.sha256,
            llvm_config: self.llvm_config,
            assertions: self.assertions,
            jobs: self.jobs.count(),
        };
        let build = Build::make(&recipe, &|step| remark(step))?;
        if self.assertions {
            return announce_assertions(&build, &self.jobs);
        }
        remark("testing it against llvm-cov");
        let settings = CompilerSettings::default();
        let meter = Meter::new(
            Subject::of_build(&build),
            &settings,
            &here()?,
            self.jobs.slots(),
        )?;
        let covered = self_test(&meter)?;
        build.publish()?;
        output::print_line(format_args!(
            "An instrumented rustc {} is ready: {}\n\
             Its self-test covers {covered} of {} lines in {}, the same lines as in llvm-cov.\n\
             A suite uses it with: [coverage] enabled = true",
            build.release,
            build.executable().display(),
            Amounts::of_all(&meter.map.totals()).lines,
            meter.subject.scope(),
        ))
    }
}

fn announce_assertions(build: &Build, jobs: &Jobs) -> Result<()> {
    let settings = CompilerSettings {
        rustc: Some(build.executable().display().to_string()),
        readable: build.readable(),
        ..CompilerSettings::default()
    };
    Oracle::new(&settings, &here()?, jobs.slots())?.self_test()?;
    output::print_line(format_args!(
        "A rustc {} with debug assertions is ready. A suite uses it with:\n\n[compiler]\nrustc = {}\nreadable = {}",
        build.release,
        toml::Value::from(settings.rustc()),
        toml::Value::from(settings.readable.clone()),
    ))
}
