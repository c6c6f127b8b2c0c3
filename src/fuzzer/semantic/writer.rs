//! Turns a template into code for one slot.

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::editor::Editor;
use super::library::GRAMMAR;
use crate::language::rust::editing::{Generic, Scope, Slot};

/// From this depth on, a name is expanded by its `_leaf` rule.
const LEAF_DEPTH: usize = 4;
const MAX_DEPTH: usize = 12;
/// How often a rule is drawn again because what it names is not visible.
const DRAWS: usize = 6;
/// Bounds the work on one template, since every level may draw again.
const MAX_EXPANSIONS: usize = 400;

pub struct Writer<'e, 'a> {
    pub(super) editor: &'e mut Editor<'a>,
    pub(super) scope: Scope,
    pub gates: Vec<String>,
    this: &'a str,
    fresh_name: String,
    depth: usize,
    expansions: usize,
}

impl<'e, 'a> Writer<'e, 'a> {
    pub fn new(editor: &'e mut Editor<'a>, slot: &Slot<'a>) -> Self {
        Self {
            scope: Scope::at(slot.node, editor.file),
            this: &editor.file.source.text[slot.range.clone()],
            fresh_name: editor.fresh_name(),
            gates: Vec::new(),
            depth: 0,
            expansions: 0,
            editor,
        }
    }

    /// `None` if the template needs something that the place or the compiler lacks.
    pub fn expand(&mut self, template: &str) -> Option<String> {
        let before = (
            self.scope.generics.len(),
            self.scope.locals.len(),
            self.gates.len(),
        );
        let code = self.substitute(template);
        // What `$generics` declares is visible in the rest of the template that names it.
        if code.is_none() || !template.starts_with('<') {
            self.scope.generics.truncate(before.0);
            self.scope.locals.truncate(before.1);
        }
        if code.is_none() {
            self.gates.truncate(before.2);
        }
        code
    }

    /// Expands items that stand outside the item which holds the slot.
    pub fn expand_items(&mut self, template: &str) -> Option<String> {
        self.scope.locals.clear();
        self.scope.has_self_type = false;
        if !template.contains("$visible_generics") {
            self.scope.generics.clear();
        }
        self.expand(template)
    }

    fn substitute(&mut self, mut template: &str) -> Option<String> {
        let mut code = String::new();
        while let Some((text, rest)) = template.split_once('$') {
            code += text;
            let length = rest.find(|c: char| !c.is_ascii_lowercase() && c != '_');
            let (name, rest) = rest.split_at(length.unwrap_or(rest.len()));
            template = match name {
                "" => {
                    code.push('$');
                    rest.strip_prefix('$')?
                }
                "gate" => {
                    let (gate, rest) = rest.strip_prefix('(')?.split_once(')')?;
                    (!self.editor.unusable_gates.contains(gate)).then_some(())?;
                    self.gates.push(gate.to_owned());
                    rest
                }
                _ => {
                    code += &self.named(name)?;
                    rest
                }
            };
        }
        Some(code + template)
    }

    /// The code for `$name`.
    pub(super) fn named(&mut self, name: &str) -> Option<String> {
        self.expansions += 1;
        if self.depth >= MAX_DEPTH || self.expansions > MAX_EXPANSIONS {
            return None;
        }
        self.depth += 1;
        let leaf = (self.depth >= LEAF_DEPTH).then(|| GRAMMAR.get(&format!("{name}_leaf")));
        let code = match (name, leaf.flatten().or(GRAMMAR.get(name))) {
            (_, Some(rules)) => (0..DRAWS).find_map(|_| {
                let rule = rules.choose(self.editor.rng)?;
                self.expand(rule)
            }),
            ("this", _) => (!self.this.is_empty()).then(|| self.this.to_owned()),
            ("new", _) => Some(self.fresh_name.clone()),
            ("lower", _) => Some(self.fresh_name.to_lowercase()),
            ("with_lifetime", _) => Some(self.declare("'", Generic::Lifetime)),
            ("with_type", _) => Some(self.declare("T", Generic::Type)),
            ("with_const", _) => Some(self.declare("N", Generic::Const("usize".into()))),
            ("with_local", _) => {
                let name = format!(
                    "{}_{}",
                    self.fresh_name.to_lowercase(),
                    self.scope.locals.len()
                );
                self.scope.locals.push(name.clone());
                Some(name)
            }
            _ => self.visible(name),
        };
        self.depth -= 1;
        code
    }

    fn declare(&mut self, prefix: &str, kind: Generic) -> String {
        let name = format!("{prefix}{}_{}", self.fresh_name, self.scope.generics.len());
        let name = if kind == Generic::Lifetime {
            name.to_lowercase()
        } else {
            name
        };
        self.scope.generics.push((name.clone(), kind));
        name
    }

    /// One of `names`, and more often the last, which is the one declared nearest.
    pub(super) fn nearby(&mut self, names: &[String]) -> Option<String> {
        match self.editor.rng.random_bool(0.3) {
            true => names.last().cloned(),
            false => self.editor.declared(names, String::as_str),
        }
    }
}
