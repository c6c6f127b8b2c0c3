//! One step of mutation: a parsed program, and what a mutator needs to change it.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::diagnosed::Aim;
use super::library::Templates;
use super::writer::Writer;
use crate::corpus::Seed;
use crate::language::rust::editing::{Edit, Site, Slot};
use crate::language::rust::syntax::{self, Node, ParsedFile};
use crate::util::random::Rng;

pub struct Editor<'a> {
    pub file: &'a ParsedFile<'a>,
    /// The seeds that pieces may be taken from.
    pub donors: &'a [Seed],
    /// Gates that the compiler does not know, or that would make a crash unreportable.
    pub unusable_gates: &'a BTreeSet<String>,
    /// If it is set, only places near it are edited.
    pub aim: Option<Aim<'a>>,
    /// How often the file has each word, counted when that is first needed.
    pub mentions: OnceCell<HashMap<&'a str, f64>>,
    pub rng: &'a mut Rng,
}

#[derive(Default)]
pub struct Change {
    pub edits: Vec<Edit>,
    /// The feature gates that the new code needs.
    pub gates: Vec<String>,
}

impl From<Edit> for Change {
    fn from(edit: Edit) -> Self {
        Self {
            edits: vec![edit],
            gates: Vec::new(),
        }
    }
}

impl<'a> Editor<'a> {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.choose(self.rng).cloned()
    }

    /// One of the things that the program declares, and more often one that it seldom names. A compiler
    /// does little with what is never used.
    pub fn declared<T: Clone>(&mut self, choices: &[T], path: impl Fn(&T) -> &str) -> Option<T> {
        let mentions = self.mentions.get_or_init(|| {
            let mut mentions = HashMap::new();
            for token in self.file.source.all() {
                *mentions.entry(self.file.source.word(token)).or_default() += 1.0;
            }
            mentions
        });
        let weight = |choice: &T| {
            let name = path(choice).rsplit("::").next().unwrap_or_default();
            mentions
                .get(name)
                .map_or(1.0, |count| 1.0 / count.min(3.0).powi(2))
        };
        choices.choose_weighted(self.rng, weight).ok().cloned()
    }

    /// One of the `places` to edit. Each is as likely as the next, unless there is an aim.
    pub fn place<T: Clone>(
        &mut self,
        places: &[T],
        bytes: impl Fn(&T) -> Range<usize>,
    ) -> Option<T> {
        let Some(aim) = &self.aim else {
            return self.pick(places);
        };
        let closeness = |place: &T| aim.closeness(&bytes(place));
        let place = places.choose_weighted(self.rng, closeness).ok()?;
        // A mutator whose best place is far larger or smaller mostly gives way to another.
        self.rng
            .random_bool(closeness(place).sqrt())
            .then(|| place.clone())
    }

    pub fn slot(&mut self, sites: &[Site]) -> Option<(Site, Slot<'a>)> {
        let file = self.file;
        let of = |&site: &Site| site.slots(file).into_iter().map(move |slot| (site, slot));
        self.place(&Vec::from_iter(sites.iter().flat_map(of)), |(_, slot)| {
            slot.range.clone()
        })
    }

    pub fn write(&mut self, mutator: &Templates) -> Option<Change> {
        let (site, template) = (
            self.pick(&mutator.sites)?,
            mutator.templates.choose(self.rng)?,
        );
        let (_, slot) = self.slot(&[site])?;
        let (code, mut change) = self.expand(template, &slot)?;
        change.edits.push(slot.fill(&code));
        Some(change)
    }

    /// The code for `slot`, and the items and gates that it needs.
    pub fn expand(&mut self, template: &str, slot: &Slot<'a>) -> Option<(String, Change)> {
        let mut writer = Writer::new(self, slot);
        let (code, items) = template.split_once(";;").unwrap_or((template, ""));
        let (code, items) = (writer.expand(code.trim_end())?, writer.expand_items(items)?);
        let gates = writer.gates;
        let edits = Vec::from_iter(self.add_items(slot.node, &items));
        Some((code, Change { edits, gates }))
    }

    /// Puts `items` where the code at `place` sees them.
    pub fn add_items(&self, place: Node, items: &str) -> Option<Edit> {
        let mut holders = [place].into_iter().chain(place.ancestors());
        let at = (holders.find(|&node| Site::Item.holds(node)))
            .map_or(self.file.source.text.len(), |item| {
                self.file.span(item).start
            });
        (!items.is_empty()).then(|| Edit::insert(at, format!("\n{}\n", items.trim())))
    }

    /// A name that the program does not have, in either case.
    pub fn fresh_name(&self) -> String {
        let text = self.file.source.text.to_uppercase();
        let mut names = (1..).map(|number| format!("Z{number}"));
        names.find(|name| !text.contains(name)).unwrap_or_default()
    }
}

impl Change {
    /// `None` too if no token changes.
    pub fn apply_if_it_parses(&self, file: &ParsedFile) -> Option<String> {
        let edited = self.apply(file.source.text)?;
        // Our parser does not know all the syntax that a gate allows.
        let parses = || {
            !self.gates.is_empty()
                || ParsedFile::new(&edited).is_ok_and(|new| new.tree.errors <= file.tree.errors)
        };
        (!syntax::same_tokens(file.source.text, &edited) && parses()).then_some(edited)
    }

    pub fn apply(&self, text: &str) -> Option<String> {
        let edited = Edit::apply_all(&self.edits, text)?;
        if self.gates.is_empty() {
            return Some(edited);
        }
        let (had, gates) = (
            syntax::features(text),
            self.gates.iter().map(String::as_str),
        );
        let missing = BTreeSet::from_iter(gates.filter(|gate| had.iter().all(|own| own != gate)));
        Some(match missing.is_empty() {
            true => edited,
            false => format!(
                "#![feature({})]\n{edited}",
                Vec::from_iter(missing).join(", ")
            ),
        })
    }
}
