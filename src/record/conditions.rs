//! What two runs must have in common for their trials to stand side by side.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Budget, CompilerSettings, CorpusInfo, Manifest};
use crate::util::text::counted;

/// A condition in which two runs differ.
pub struct Difference {
    pub what: String,
    pub values: [String; 2],
}

/// The settings that can change a verdict, each by its key and as the manifest writes it.
fn limits_and_flags(settings: &CompilerSettings) -> [(&'static str, String); 4] {
    let timeout = humantime::format_duration(settings.timeout).to_string();
    [
        ("compiler.timeout", json!(timeout)),
        ("compiler.memory", json!(settings.memory)),
        ("compiler.emit", json!(settings.emit)),
        ("compiler.flags", json!(settings.flags)),
    ]
    .map(|(key, value)| (key, value.to_string()))
}

impl CorpusInfo {
    /// Its size and its hash.
    pub fn describe(&self) -> String {
        format!("{} ({:.12})", counted(self.seeds, "seed"), self.hash)
    }
}

impl Manifest {
    /// The differences that bear on every row, apart from seeds and budgets.
    pub fn differences_from(&self, other: &Self) -> Vec<Difference> {
        let others = other.conditions();
        let difference = |(what, own): (&str, String)| {
            let (_, other) = others.iter().find(|(name, _)| *name == what)?;
            (own != *other).then(|| Difference {
                what: what.to_owned(),
                values: [own, other.clone()],
            })
        };
        let conditions = self.conditions().into_iter();
        conditions.filter_map(difference).collect()
    }

    /// Each condition by its name. One that does not matter to this run is left out.
    fn conditions(&self) -> Vec<(&'static str, String)> {
        let (compiler, cpu) = (&self.compiler, &self.hardware.cpu);
        let mut conditions = vec![
            (
                "compiler",
                format!("{} ({:.12})", compiler.version, compiler.hash),
            ),
            ("limits of the shell", compiler.describe_inherited_limits()),
        ];
        conditions.extend(limits_and_flags(&self.suite.compiler));
        let others = self.other_compilers.iter().zip(&self.suite.other_compilers);
        let others = Vec::from_iter(others.map(|(info, settings)| {
            let settings = limits_and_flags(settings).map(|(_, value)| value).join(" ");
            format!("{} ({:.12}; {settings})", info.version, info.hash)
        }));
        conditions.extend([
            ("other compilers", format!("[{}]", others.join(", "))),
            ("differential", json!(self.suite.differential).to_string()),
            ("draw", json!(self.draw).to_string()),
            // They decide which signatures count as new.
            ("known signatures", self.known.describe()),
            (
                "coverage.focus",
                self.describe_focus().unwrap_or("none".into()),
            ),
        ]);
        conditions.extend(match self.suite.budget {
            Budget::Cpu(_) => Some(("processor, under a budget of processor time", cpu.clone())),
            Budget::Time(_) => Some((
                "machine, under a budget of time",
                format!("{} jobs on {cpu}", self.jobs),
            )),
            Budget::Programs(_) | Budget::UntilStopped => None,
        });
        conditions.extend(self.coverage.as_ref().map(|info| {
            let lines = format!("{} lines ({:.12})", info.total.lines, info.map_hash);
            ("instrumented compiler", lines)
        }));
        conditions
    }

    pub fn describe_focus(&self) -> Option<String> {
        let focus = self.coverage.as_ref()?.focus.as_ref()?;
        Some(format!(
            "{} ({:.12})",
            counted(focus.lines, "line"),
            focus.hash
        ))
    }

    /// Whether "lines beyond the seeds" are set against the same seeds in both runs.
    pub fn has_the_seeds_of(&self, other: &Self) -> bool {
        self.corpus.hash == other.corpus.hash && self.further_seeds() == other.further_seeds()
    }

    /// Identifies the seeds that rows have beside the suite's corpus: each own corpus by its hash,
    /// and each set of mutants by its operators and random seed.
    fn further_seeds(&self) -> BTreeSet<impl Ord + use<>> {
        let rows = self.fuzzers.iter().zip(&self.suite.rows);
        rows.filter(|(info, _)| info.corpus.is_some() || info.mutants.is_some())
            .map(|(info, row)| {
                let mutants = info.mutants.as_ref();
                (
                    info.corpus.as_ref().map(|corpus| corpus.hash.clone()),
                    mutants.map(|_| (row.mutate.clone(), self.suite.seed)),
                )
            })
            .collect()
    }
}
