//! The options with which `cloze` wastes fewer of its model's fills. docs/models.md explains them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::queue::as_number;
use crate::language::rust::syntax::{FillParser, ParsedFile};
use crate::model::{FillFilter, Objection, Shortcuts};
use crate::record::{Hole, LanguageId, Program, ShortcutSettings};
use crate::suite::{Section, Value};

impl ShortcutSettings {
    pub(super) fn read(&mut self, section: &Section, is_served: bool) -> Result<()> {
        section.set("avoid_repeats", &mut self.avoid_repeats, Value::boolean)?;
        section.set("stop_unparsable", &mut self.stop_unparsable, Value::boolean)?;
        section.set("draft_tokens", &mut self.draft_tokens, |value| {
            value.integer(0..=64)
        })?;
        match Self::KEYS
            .iter()
            .find_map(|key| Some((key, section.get(key)?)))
        {
            Some((key, value)) if is_served && *self != Self::default() => Err(value.error(
                format!("`{key}` steers each token, which a served model does not allow"),
                "remove it, or remove `endpoint`",
            )),
            _ => Ok(()),
        }
    }
}

/// For each program of the trial, the lowest attempt that has given it.
///
/// Fills end in an order that depends on the batch. A fill is refused only for repeating a lower attempt,
/// so that the programs do not depend on that order.
#[derive(Clone, Default)]
pub struct FirstAttempts(Arc<Mutex<HashMap<u128, u64>>>);

impl FirstAttempts {
    /// Notes that `attempt` gave the program with this hash, and says whether no lower one has.
    pub fn claim(&self, hash: &str, attempt: u64) -> bool {
        let mut firsts = self.lock();
        let first = firsts.entry(as_number(hash)).or_insert(attempt);
        *first = attempt.min(*first);
        *first == attempt
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<u128, u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes the shortcuts for the holes of one program.
pub struct ProgramShortcuts<'a> {
    settings: ShortcutSettings,
    program: Arc<Program>,
    language: LanguageId,
    parsed: Option<ParsedFile<'a>>,
    firsts: &'a FirstAttempts,
}

impl<'a> ProgramShortcuts<'a> {
    pub fn new(
        settings: ShortcutSettings,
        program: &'a Program,
        language: LanguageId,
        firsts: &'a FirstAttempts,
    ) -> Self {
        Self {
            settings,
            program: Arc::new(program.clone()),
            language,
            parsed: settings
                .stop_unparsable
                .then(|| ParsedFile::new(&program.text).ok())
                .flatten(),
            firsts,
        }
    }

    pub fn of(&self, attempt: u64, hole: Hole) -> Shortcuts {
        let filter = Filter {
            attempt,
            program: Arc::clone(&self.program),
            language: self.language,
            hole,
            parser: self
                .parsed
                .as_ref()
                .and_then(|parsed| FillParser::new(parsed, hole)),
            firsts: self.settings.avoid_repeats.then(|| self.firsts.clone()),
        };
        let can_object = filter.parser.is_some() || filter.firsts.is_some();
        Shortcuts {
            filter: can_object.then(|| Arc::new(filter) as _),
            draft_tokens: self.settings.draft_tokens,
        }
    }
}

struct Filter {
    attempt: u64,
    program: Arc<Program>,
    language: LanguageId,
    hole: Hole,
    parser: Option<FillParser>,
    firsts: Option<FirstAttempts>,
}

impl FillFilter for Filter {
    fn objection(&self, fill: &str, is_closed: bool) -> Option<Objection> {
        if let Some(offset) = self
            .parser
            .as_ref()
            .and_then(|parser| parser.first_error(fill, is_closed))
        {
            return Some(Objection::SyntaxError(offset));
        }
        let (firsts, text) = (
            self.firsts.as_ref().filter(|_| is_closed)?,
            &self.program.text,
        );
        let is_new = !self.language.same_tokens(self.hole.content(text), fill)
            && firsts.claim(
                &self.program.with_text(self.hole.refill(text, fill)).hash(),
                self.attempt,
            );
        (!is_new).then_some(Objection::Repeat)
    }
}
