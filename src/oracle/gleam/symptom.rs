//! What is wrong with a program, going by what became of it on each target.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::target::{Fate, Target};
use crate::language::gleam::echo;
use crate::oracle::message::{self, Rules};
use crate::oracle::output::Output;
use crate::oracle::signature::{self, UNKNOWN_FILE, regex};
use crate::oracle::{classify, differential};
use crate::process::Finished;
use crate::record::{Outcome, Verdict};

/// What a smaller program must still show to count as having the same fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symptom {
    /// With the signature of that.
    BreaksTheCompiler(Target, String),
    /// With the target's reason, apart from what it quotes.
    Unloadable(Target, String),
    /// With the error, apart from what it quotes. The other target finishes.
    Trap(Target, String),
    Mismatch,
}

pub fn of_failed_compile(program: &str, finished: &Finished) -> Fate {
    static PANIC: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^Panic: (?:(\S+:\d+)\n\t)?(.*)"));
    static TITLE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^error: ([A-Za-z ]+)"));
    let (output, rules) = (Output::parse(&finished.stderr), Rules::Current { program });
    let outcome = classify::outcome(finished.exit, &output);
    let signature = match (outcome, PANIC.captures_iter(&finished.stderr).last()) {
        (Outcome::Rejected, _) => {
            let titles = TITLE.captures_iter(&finished.stderr);
            return Fate::Rejected(
                titles
                    .map(|title| title[1].trim().to_lowercase().replace(' ', "-"))
                    .collect(),
            );
        }
        (Outcome::Ice, Some(panic)) => {
            let place = panic
                .get(1)
                .map_or(UNKNOWN_FILE.into(), |place| source_file(place.as_str()));
            Some(format!(
                "ice: {place}: {}",
                message::blank(&panic[2], rules)
            ))
        }
        (Outcome::Ice, None) => Some(signature::of_ice(&output, rules)),
        (Outcome::Crash, _) => Some(signature::of_crash(
            finished.exit.fatal_signal(),
            &output,
            rules,
        )),
        (Outcome::Hang, _) => Some("hang: gleam".into()),
        _ => None,
    };
    let report = finished
        .stderr
        .rfind("error: Fatal compiler bug!")
        .unwrap_or(0);
    Fate::BrokeTheCompiler(
        Verdict::new(outcome, signature).into(),
        finished.stderr[report..].to_owned(),
    )
}

fn source_file(place: &str) -> String {
    match place.find("compiler-") {
        Some(start) if !place.contains("/registry/") => place[start..].to_owned(),
        _ => signature::source_file(place),
    }
}

/// The kind of an error, without the program's names and tokens, on which the rest of its text depends.
fn kind_of(error: &str) -> String {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| regex(r#"'[^']*'|"[^"]*"|\S+/\d+|\d+"#));
    match error.split_once(": ") {
        Some((name, message))
            if name.ends_with("Error") && message.ends_with("has already been declared") =>
        {
            format!("{name} (declared twice)")
        }
        Some((name, _)) if name.ends_with("Error") => name.to_owned(),
        _ if error.starts_with("variable ")
            && (error.contains(" unbound") || error.contains(" unsafe ")) =>
        {
            "unbound variable".into()
        }
        _ => format!(
            "{:.80}",
            NAMES.replace_all(error.split([':', ',']).next().unwrap_or(error), "_")
        ),
    }
}

/// How a signature begins.
impl fmt::Display for Symptom {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BreaksTheCompiler(_, signature) => formatter.write_str(signature),
            Self::Unloadable(target, error) | Self::Trap(target, error) => {
                write!(formatter, "{}: {error} with {target}", self.outcome())
            }
            Self::Mismatch => self.outcome().fmt(formatter),
        }
    }
}

impl Symptom {
    /// For one that breaks the compiler, its verdict says more.
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::BreaksTheCompiler(..) => Outcome::Crash,
            Self::Unloadable(..) => Outcome::Unloadable,
            Self::Trap(..) => Outcome::OneSided,
            Self::Mismatch => Outcome::Mismatch,
        }
    }

    /// One that needs only this target to show.
    pub fn on(target: Target, fate: &Fate) -> Option<Self> {
        match fate {
            Fate::BrokeTheCompiler(verdict, _) => {
                Some(Self::BreaksTheCompiler(target, verdict.signature.clone()?))
            }
            Fate::Refused(reason) => Some(Self::Unloadable(target, kind_of(reason))),
            _ => None,
        }
    }

    pub fn of([erlang, javascript]: &[Fate; 2]) -> Option<Self> {
        let own = [
            Self::on(Target::Erlang, erlang),
            Self::on(Target::JavaScript, javascript),
        ];
        let own = own
            .into_iter()
            .flatten()
            .min_by_key(|symptom| matches!(symptom, Self::Unloadable(..)));
        own.or_else(|| match (erlang, javascript) {
            (Fate::Finished(one), Fate::Finished(other)) => {
                echo::first_difference(one, other).map(|_| Self::Mismatch)
            }
            (Fate::Trapped { error, .. }, Fate::Finished(_)) => {
                Some(Self::Trap(Target::Erlang, kind_of(error)))
            }
            (Fate::Finished(_), Fate::Trapped { error, .. }) => {
                Some(Self::Trap(Target::JavaScript, kind_of(error)))
            }
            _ => None,
        })
    }
}

/// The verdict on a program that has no symptom, or whose symptom is that it breaks the compiler.
pub fn plain_verdict(fates: &[Fate; 2], was_run: bool) -> Verdict {
    let broken = fates.iter().filter_map(|fate| match fate {
        Fate::BrokeTheCompiler(verdict, _) => Some(verdict),
        _ => None,
    });
    if let Some(verdict) = broken.min_by_key(|verdict| verdict.signature.is_none()) {
        return *verdict.clone();
    }
    let ran_out = |what: &str, target: Target| {
        let mut verdict = Verdict::new(
            Outcome::OneSided,
            Some(format!("one-sided: out of {what} with {target}")),
        );
        verdict.mark_unreportable(differential::MAY_NEED_MORE);
        verdict
    };
    let outcome = match fates {
        [Fate::Rejected(_), _] | [_, Fate::Rejected(_)] => {
            let titles = fates.iter().flat_map(|fate| match fate {
                Fate::Rejected(titles) => titles.clone(),
                _ => BTreeSet::new(),
            });
            return Verdict {
                codes: Vec::from_iter(BTreeSet::from_iter(titles)),
                ..Verdict::new(Outcome::Rejected, None)
            };
        }
        [Fate::Lost(_), _] | [_, Fate::Lost(_)] => Outcome::Inconclusive,
        [Fate::RanOut(what), Fate::Finished(_)] => return ran_out(what, Target::Erlang),
        [Fate::Finished(_), Fate::RanOut(what)] => return ran_out(what, Target::JavaScript),
        [Fate::Finished(_), Fate::Finished(_)] | [Fate::Loaded, Fate::Loaded] => Outcome::Accepted,
        _ if was_run => Outcome::Inconclusive,
        _ => Outcome::Accepted,
    };
    Verdict::new(outcome, None)
}
