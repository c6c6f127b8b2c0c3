//! Puts a fuzzer that was written against the library into the registry.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use rand::Rng as _;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::own_thread::OwnThread;
use super::{Feedback, Generator};
use crate::corpus::Seed;
use crate::fuzzer::queue::catching_panics;
use crate::fuzzer::rounds::Rounds;
use crate::fuzzer::{
    Attempt, Backend, Candidate, Entry, Fuzzer, Host, JudgedProgram, ToolHashes, TrialContext,
};
use crate::record::{DEFAULT_EDITION, Discard, LanguageId, MAX_PROGRAM_BYTES, own_hash};
use crate::suite::{Capabilities, FuzzerSchema, FuzzerSettings, Section, SeedUse};
use crate::util::random::Stream;

type Values = Map<String, Json>;
type Mutate = dyn Fn(&str, u64) -> String + Send + Sync;

/// The user's code, in either of its two forms.
#[derive(Clone)]
enum UserCode {
    Function(Arc<Mutate>),
    Generator {
        check_settings: fn(&Values) -> serde_json::Result<()>,
        start: fn(&Values) -> serde_json::Result<Box<dyn AnyGenerator>>,
    },
}

/// A type-erased [`Generator`].
pub(super) trait AnyGenerator {
    fn generate(&mut self, seed: &str, random: u64) -> Result<String>;
    fn feedback(&mut self, _feedback: &Feedback) {}
}

impl<G: Generator> AnyGenerator for G {
    fn generate(&mut self, seed: &str, random: u64) -> Result<String> {
        Ok(Generator::generate(self, seed, random))
    }

    fn feedback(&mut self, feedback: &Feedback) {
        Generator::feedback(self, feedback);
    }
}

struct Stateless(Arc<Mutate>);

impl AnyGenerator for Stateless {
    fn generate(&mut self, seed: &str, random: u64) -> Result<String> {
        Ok((self.0)(seed, random))
    }
}

#[derive(Clone, Serialize)]
struct Settings {
    #[serde(flatten)]
    values: Values,
    #[serde(skip)]
    code: UserCode,
    #[serde(skip)]
    uses_seeds: bool,
    #[serde(skip)]
    takes_feedback: bool,
}

pub fn of_function(
    name: &'static str,
    uses_seeds: bool,
    function: impl Fn(&str, u64) -> String + Send + Sync + 'static,
) -> Entry {
    let code = UserCode::Function(Arc::new(function));
    entry(
        name,
        Settings {
            values: Values::new(),
            code,
            uses_seeds,
            takes_feedback: false,
        },
    )
}

pub fn of_generator<G: Generator>(name: &'static str) -> Entry {
    // Converted through JSON text, so that an `f32` of 0.2 is not widened to 0.20000000298.
    let values = serde_json::to_string(&G::Settings::default())
        .and_then(|text| serde_json::from_str::<Option<Values>>(&text))
        .unwrap_or_else(|error| {
            panic!("the settings of `{name}` must be a struct or `()`: {error}")
        });
    let code = UserCode::Generator {
        check_settings: |values| settings_of::<G>(values).map(drop),
        start: |values| Ok(Box::new(G::new(settings_of::<G>(values)?))),
    };
    entry(
        name,
        Settings {
            values: values.unwrap_or_default(),
            code,
            uses_seeds: G::USES_SEEDS,
            takes_feedback: G::TAKES_FEEDBACK,
        },
    )
}

fn settings_of<G: Generator>(values: &Values) -> serde_json::Result<G::Settings> {
    match values.is_empty() {
        true => Ok(G::Settings::default()),
        false => serde_json::from_value(values.clone().into()),
    }
}

fn entry(name: &'static str, defaults: Settings) -> Entry {
    let key = |key: &String| -> &'static str {
        assert!(
            !FuzzerSchema::is_reserved(key) && *key == key.to_lowercase().replace('-', "_"),
            "`{key}` cannot be a setting of `{name}`; use a name in snake case that rows do not already have"
        );
        // Leaking is harmless: a registry entry lives as long as the process.
        key.clone().leak()
    };
    let keys: Vec<&str> = defaults.values.keys().map(key).collect();
    let mut entry = Entry::new(name, "", &keys, defaults);
    entry.summary = None;
    entry
}

impl FuzzerSettings for Settings {
    /// Checks one key at a time, so that an error can point at the key that caused it.
    fn read(&mut self, section: &Section) -> Result<()> {
        let UserCode::Generator { check_settings, .. } = self.code else {
            return Ok(());
        };
        for key in Vec::from_iter(self.values.keys().cloned()) {
            let Some(value) = section.values.iter().find(|value| value.key() == key) else {
                continue;
            };
            let default = std::mem::replace(&mut self.values[&key], value.json()?);
            check_settings(&self.values).map_err(|error| {
                let cure = match default {
                    Json::Null => "correct it, or remove the line".to_owned(),
                    default => format!("write a value like its default, {default}"),
                };
                value.error(format!("`{key}` is not valid: {error}"), cure)
            })?;
        }
        Ok(())
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            // A row of `Fuzzer::generator` has always been allowed to name a corpus.
            seeds: match self.code {
                _ if self.uses_seeds => SeedUse::Corpus,
                UserCode::Function(_) => SeedUse::Unread,
                UserCode::Generator { .. } => SeedUse::None,
            },
            takes_feedback: self.takes_feedback,
            ..Capabilities::default()
        }
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        let (code, values) = (self.code.clone(), self.values.clone());
        let make = move || -> Result<Box<dyn AnyGenerator>> {
            match code {
                UserCode::Function(function) => Ok(Box::new(Stateless(function))),
                UserCode::Generator { start, .. } => catching_panics(|| Ok(start(&values)?)),
            }
        };
        let generator = match trial.pace.has_deadline {
            true => Box::new(OwnThread::start(trial.host.row, trial.pace, make)?),
            false => make()?,
        };
        Ok(Box::new(UserFuzzer {
            settings: self,
            generator,
            seeds: trial.seeds,
            language: trial.language,
            rounds: Rounds::new(
                if self.uses_seeds {
                    trial.seeds.len()
                } else {
                    0
                },
                trial.shared,
            ),
            stream: trial.own,
            attempts: 0,
            awaiting_feedback: VecDeque::new(),
        }))
    }

    fn check(&self, _: &Host) -> Result<Option<String>> {
        Ok(Some("added to this program".into()))
    }

    fn hashes(&self, _: &Host) -> Result<ToolHashes> {
        Ok(ToolHashes {
            executable: Some(own_hash()?),
            ..ToolHashes::default()
        })
    }
}

struct UserFuzzer<'a> {
    settings: &'a Settings,
    generator: Box<dyn AnyGenerator>,
    seeds: &'a [Seed],
    language: LanguageId,
    rounds: Rounds,
    stream: Stream,
    attempts: u64,
    /// The hash and the random number of each program since the last feedback, repeats included.
    awaiting_feedback: VecDeque<(String, u64)>,
}

impl UserFuzzer<'_> {
    /// The next attempt's seed, if it has one, and its random number.
    fn draw(&mut self) -> (Option<usize>, u64) {
        let random = self.stream.at(self.attempts).rng().random();
        self.attempts += 1;
        (self.rounds.next().map(|(seed, _)| seed), random)
    }
}

impl Fuzzer for UserFuzzer<'_> {
    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        let (parent, random) = self.draw();
        let seed = parent.map_or("", |seed| &self.seeds[seed].program.text);
        let text = self.generator.generate(seed, random)?;
        let result = match parent {
            _ if text.trim().is_empty() || text.len() as u64 > MAX_PROGRAM_BYTES => {
                Err(Discard::NoOutput)
            }
            Some(seed) => Candidate::mutant(self.seeds, seed, text),
            None => Ok(Candidate::of_file(&text, self.language, DEFAULT_EDITION)),
        };
        if let Some(candidate) = result
            .as_ref()
            .ok()
            .filter(|_| self.settings.takes_feedback)
        {
            self.awaiting_feedback
                .push_back((candidate.program.hash(), random));
        }
        Ok(Some(result.into()))
    }

    fn skip(&mut self) -> Result<()> {
        match self.settings.code {
            UserCode::Function(_) => _ = self.draw(),
            // A generator's state may depend on every call, so the call must be repeated.
            UserCode::Generator { .. } => _ = self.next(1)?,
        }
        Ok(())
    }

    fn feedback(&mut self, judged: &JudgedProgram) {
        let (program, verdict) = (&judged.candidate.program, &judged.verdict);
        let hash = program.hash();
        let mut attempts = std::iter::from_fn(|| self.awaiting_feedback.pop_front());
        if let Some((_, random)) = attempts.find(|(other, _)| *other == hash) {
            self.generator.feedback(&Feedback {
                random,
                program: &program.text,
                outcome: verdict.outcome.name(),
                error_codes: &verdict.codes,
                signature: verdict.signature.as_deref(),
                reached_new_lines: judged.reached_new_lines,
            });
        }
    }
}
