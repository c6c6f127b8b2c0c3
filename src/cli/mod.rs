//! The command line: a file for each subcommand. Data goes to stdout, progress to stderr.

mod check;
mod cluster;
mod compare;
mod conclusion;
mod coverage;
mod detection;
mod doctor;
mod dry_run;
mod export;
mod fill;
mod findings;
mod gate;
mod generate;
mod holes;
mod init;
mod merge;
mod mutate;
mod options;
mod output;
mod reduce;
mod report;
mod run;
mod setup;
mod show;
mod train;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::fuzzer::library::Fuzzer;
use crate::fuzzer::registry;
use crate::process;
use crate::util::error::{BadInput, Interrupted};
use crate::util::interrupt;

const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const REGRESSED: u8 = 3;
const UNDECIDED: u8 = 4;

/// Which fuzzer, or which model, tests the Rust compiler best?
#[derive(Parser)]
#[command(
    version,
    after_help = "To begin: clozebench init && clozebench run suite.toml"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a suite and print its tables
    Run(run::Args),
    /// Follow a run on Slurm, submit what it lacks, and print its tables
    Attach(cluster::Args),
    /// End the tasks of a run on Slurm, and keep what they did
    Cancel(cluster::Args),
    #[command(hide = true)]
    Task(cluster::Task),
    /// Draw the tables of stored results again
    Report(report::Args),
    /// Write the trials, findings and growth of runs as tidy tables, for a notebook
    Export(export::Args),
    /// Join runs into one
    Merge(merge::Args),
    /// Say whether a run is worse than an earlier one
    Compare(compare::Args),
    /// Run two suites, trial after trial, until it is clear whether the new one is worse
    Gate(gate::Args),
    /// List what a run found, each with a bug report; replay it, and match it with known crashes
    Findings(findings::Args),
    /// Shrink a program while it breaks the compiler in the same way
    Reduce(reduce::Args),
    /// Print a program from stored results
    Show(show::Args),
    /// Compile files and say what the compiler made of each
    Check(check::Args),
    /// Measure how much of the compiler files reach, or export what a fuzzer reached
    Coverage(coverage::Args),
    /// List the bracket pairs that can be masked in a file
    Holes(holes::Args),
    /// Run one fuzzer alone, and write a file for each program
    Generate(generate::Args),
    /// Change a program without changing its meaning
    Mutate(mutate::Args),
    /// Print what a model writes into the holes of files
    Fill(fill::Args),
    /// Fine-tune a model to fill holes, and write checkpoints
    Train(train::Args),
    /// Fetch and build big things once, into the cache
    #[command(subcommand)]
    Setup(setup::Command),
    /// Write a commented suite.toml
    Init(init::Args),
    /// Say what is installed, what is missing and how to get it
    Doctor(doctor::Args),
    /// Print the script that completes clozebench's commands in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "clozebench", &mut script);
    output::print(String::from_utf8(script)?)
}

/// The same as [`main`], with more kinds of fuzzer for suites and for `generate`.
///
/// # Panics
///
/// If two kinds have one name, or if this is called twice.
pub fn main_with(fuzzers: impl IntoIterator<Item = Fuzzer>) -> ExitCode {
    registry::add(fuzzers.into_iter().map(|fuzzer| fuzzer.0));
    main()
}

/// Runs the `clozebench` command with this process's arguments, and handles its stopping signals.
///
/// It leaves the environment as it is. To keep a model within `--jobs` threads, as the command
/// does, start your program with `CANDLE_NUM_THREADS=1`.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let result = interrupt::catch().and_then(|()| match command {
        Command::Run(args) => args.run(),
        Command::Attach(args) => args.attach(),
        Command::Cancel(args) => args.cancel(),
        Command::Task(task) => task.run(),
        Command::Completions { shell } => completions(shell),
        Command::Report(args) => args.run(),
        Command::Compare(args) => args.run(),
        Command::Gate(args) => args.run(),
        Command::Export(args) => args.run(),
        Command::Merge(args) => args.run(),
        Command::Mutate(args) => args.run(),
        Command::Findings(args) => args.run(),
        Command::Reduce(args) => args.run(),
        Command::Show(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Coverage(args) => args.run(),
        Command::Holes(args) => args.run(),
        Command::Generate(args) => args.run(),
        Command::Fill(args) => args.run(),
        Command::Train(args) => args.run(),
        Command::Setup(command) => command.run(),
        Command::Init(args) => args.run(),
        Command::Doctor(args) => args.run(),
    });
    process::dismiss_watchdog();
    match result {
        // Any other error after a signal was most likely caused by that signal.
        _ if interrupt::raised() => {
            output::remark(Interrupted);
            ExitCode::from(interrupt::EXIT_CODE)
        }
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::OutputClosed>() => ExitCode::SUCCESS,
        Err(ref error) if let Some(output::Exit(code)) = error.downcast_ref() => {
            ExitCode::from(*code)
        }
        Err(error) => {
            output::remark(format_args!("error: {error:#}"));
            ExitCode::from(if error.is::<BadInput>() {
                BAD_INPUT
            } else {
                FAILED
            })
        }
    }
}
