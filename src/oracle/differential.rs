//! Runs the builds of one program, and says whether they agree.

use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempDir;

use super::invocation::for_shell;
use super::output::Output;
use super::{BINARY, Judgement, Oracle, classify};
use crate::process::{Exit, Finished, signal_name};
use crate::record::{Outcome, Program, Verdict};

/// A program exits with this code, the one `timeout` uses, when its own step budget (fuel) runs
/// out.
const OUT_OF_FUEL: i32 = 124;
/// How often each build is run again to confirm a difference.
const REPEATS: usize = 4;
pub const MAY_NEED_MORE: &str =
    "a build may need more time or memory than another, and still be right";
const SHOWN_BYTES: usize = 4000;

pub struct Build<'a> {
    /// The build's level, preceded by the compiler's name if there are several.
    pub name: String,
    pub oracle: &'a Oracle,
    pub folder: TempDir,
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Ending {
    Finished {
        code: i32,
        stdout: Vec<u8>,
    },
    Trapped(String),
    /// The build ran out of time, fuel, memory, stack or room for its output.
    RanOut(&'static str),
}

impl Ending {
    fn of(finished: &Finished, folder: &str) -> Self {
        let outcome = classify::outcome(finished.exit, &Output::parse(&finished.stderr));
        match finished.exit {
            Exit::TimedOut => Self::RanOut("time"),
            Exit::Code(OUT_OF_FUEL) => Self::RanOut("fuel"),
            _ if outcome == Outcome::OutOfMemory => Self::RanOut("memory"),
            _ if !finished.stdout_is_whole => Self::RanOut("room for its output"),
            exit => match (exit, exit.fatal_signal()) {
                (_, Some(_)) if finished.stderr.contains("has overflowed its stack") => {
                    Self::RanOut("stack")
                }
                (_, Some(signal)) => Self::Trapped(signal_name(signal)),
                (Exit::Code(code), _) if code != 101 => Self::Finished {
                    code,
                    stdout: normal(&finished.stdout, folder),
                },
                _ => Self::Trapped("panic".into()),
            },
        }
    }

    fn in_words(&self) -> String {
        match self {
            Self::Finished { code, stdout } => {
                let shown =
                    String::from_utf8_lossy(&stdout[stdout.len().saturating_sub(SHOWN_BYTES)..]);
                let cut = if stdout.len() > SHOWN_BYTES {
                    "[…]"
                } else {
                    ""
                };
                format!("exit code {code}\n{cut}{shown}")
            }
            Self::Trapped(trap) => trap.clone(),
            Self::RanOut(what) => format!("out of {what}"),
        }
    }
}

/// Removes differences that are not the compiler's doing: the build's folder, and line endings.
fn normal(stdout: &[u8], folder: &str) -> Vec<u8> {
    let mut text = Vec::new();
    for chunk in stdout.utf8_chunks() {
        text.extend(
            chunk
                .valid()
                .replace(folder, ".")
                .bytes()
                .chain(chunk.invalid().iter().copied()),
        );
    }
    let lines: Vec<&[u8]> = text
        .trim_ascii_end()
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii_end)
        .collect();
    lines.join(&b'\n')
}

/// `None` if every build finishes with the same exit code and output.
pub fn compare(builds: &[Build], program: &Program, limit: Duration) -> Result<Option<Judgement>> {
    let started = Instant::now();
    let run = |build: &Build| -> Result<Ending> {
        let (_slot, folder) = (build.oracle.slots.one(), build.folder.path());
        Ok(Ending::of(
            &build.oracle.run(folder, program, limit)?,
            &folder.to_string_lossy(),
        ))
    };
    let endings: Vec<Ending> = builds.iter().map(run).collect::<Result<_>>()?;
    let names: Vec<&str> = builds.iter().map(|build| &*build.name).collect();
    let Some(mut verdict) =
        verdict(&names, &endings).or_else(|| against_expected(program, &endings[0]))
    else {
        return Ok(None);
    };
    for (build, first) in builds.iter().zip(&endings) {
        for _ in 0..if *first == Ending::RanOut("time") {
            1
        } else {
            REPEATS
        } {
            if verdict.signature.is_some() && run(build)? != *first {
                verdict = Verdict::new(Outcome::Inconclusive, None);
            }
        }
    }
    let arguments = for_shell(&program.options.arguments);
    let command = |build: &Build| {
        format!(
            "# {}\n{} && ./{BINARY} {arguments}",
            build.name, build.command
        )
        .trim_end()
        .to_owned()
    };
    let said = names
        .iter()
        .zip(&endings)
        .map(|(name, ending)| format!("== {name}: {}\n", ending.in_words()));
    Ok(Some(Judgement {
        verdict,
        elapsed: started.elapsed(),
        stderr: said.collect(),
        command: builds.iter().map(command).collect::<Vec<_>>().join("\n"),
    }))
}

/// The `mir` fuzzer writes the expected output into its programs. Checking it catches a
/// miscompilation that every build shares.
fn against_expected(program: &Program, agreed: &Ending) -> Option<Verdict> {
    let expected = program.text.lines().next()?.strip_prefix("// expected: ")?;
    let is_ours = expected.starts_with("checksum ") && program.text.contains("custom_mir");
    let right = Ending::Finished {
        code: 0,
        stdout: expected.trim_end().into(),
    };
    (is_ours && *agreed != right).then(|| {
        Verdict::new(
            Outcome::Mismatch,
            Some("mismatch: every build against the expected checksum".into()),
        )
    })
}

fn verdict(names: &[&str], endings: &[Ending]) -> Option<Verdict> {
    let with = |wanted: &dyn Fn(&Ending) -> bool| {
        let builds = names
            .iter()
            .zip(endings)
            .filter(|(_, ending)| wanted(ending));
        builds.map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    };
    let is_finished = |ending: &Ending| matches!(ending, Ending::Finished { .. });
    let Some(first) = endings
        .iter()
        .find(|ending| is_finished(ending))
        .filter(|_| endings.len() > 1)
    else {
        return Some(Verdict::new(Outcome::Inconclusive, None));
    };
    let signed = |outcome: Outcome, detail: String| {
        Verdict::new(outcome, Some(format!("{outcome}: {detail}")))
    };
    if endings
        .iter()
        .any(|ending| is_finished(ending) && ending != first)
    {
        let sides = [
            with(&|ending| is_finished(ending) && ending != first),
            with(&|ending| ending == first),
        ];
        return Some(signed(Outcome::Mismatch, sides.join(" against ")));
    }
    let trap = endings
        .iter()
        .find(|ending| matches!(ending, Ending::Trapped(_)));
    let odd = trap.or(endings.iter().find(|ending| !is_finished(ending)))?;
    let mut verdict = signed(
        Outcome::OneSided,
        format!("{} with {}", odd.in_words(), with(&|ending| ending == odd)),
    );
    if trap.is_none() {
        verdict.mark_unreportable(MAY_NEED_MORE);
    }
    Some(verdict)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_builds_that_finish_can_mismatch() {
        let printing = |text: &str| Ending::Finished {
            code: 0,
            stdout: normal(text.as_bytes(), "/scratch"),
        };
        let [one, same, two] = ["1 /scratch\n", "1 . \r\n\n", "2"].map(printing);
        let (slow, trap) = (Ending::RanOut("time"), Ending::Trapped("SIGSEGV".into()));
        for (endings, expected) in [
            (vec![&one, &same, &one], None),
            (
                vec![&slow, &one, &two],
                Some(("mismatch: c against b", true)),
            ),
            (
                vec![&slow, &one, &one],
                Some(("one-sided: out of time with a", false)),
            ),
            (
                vec![&slow, &trap, &one],
                Some(("one-sided: SIGSEGV with b", true)),
            ),
            (vec![&slow, &slow, &trap], Some(("inconclusive", false))),
            (vec![&one], Some(("inconclusive", false))),
        ] {
            let found = verdict(
                &["a", "b", "c"],
                &Vec::from_iter(endings.into_iter().cloned()),
            );
            let found = found.as_ref().map(|found| {
                (
                    found.signature.as_deref().unwrap_or(found.outcome.name()),
                    found.reportable,
                )
            });
            assert_eq!(found, expected);
        }
    }
}
