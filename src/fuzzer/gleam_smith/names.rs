//! What is in scope, and the choice of names. Many are chosen to clash: with each other, or with what
//! Erlang, JavaScript or the code that Gleam emits already means by them.

use super::{Feature, Smith, Ty};

const ODD_NAMES: &str = "after and apply arguments await band begin catch class cond constructor default delete
    div end eval export function head length loop maybe module_info new null of pipe prototype receive
    record_info rem self static super tail then this to_list to_string try undefined value var void when yield";

const ODD_CONSTRUCTORS: &str =
    "Array BitArray Boolean CustomType Date Empty End Function Infinity List Map Math
    NaN NonEmpty Number Object Promise Receive Set String Symbol TypeError Undefined UtfCodepoint";

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    /// Gleam needs to know a variable's type by the time that a field of it is read.
    pub is_annotated: bool,
}

impl Smith {
    fn odd_word(&mut self, words: &'static str) -> String {
        self.one_of(&Vec::from_iter(words.split_whitespace()))
            .to_owned()
    }

    fn fresh_name(&mut self, prefix: &str) -> String {
        self.names_made += 1;
        format!("{prefix}{}", self.names_made)
    }

    /// A name for a variable, which is none of `taken`.
    pub(super) fn variable_name(&mut self, taken: &[Variable]) -> String {
        let name = if self.sometimes(Feature::ReusedNames, 70) {
            let variables = self.scope.iter().map(|variable| &*variable.name);
            let known = variables.chain(self.functions.iter().map(|function| &*function.name));
            self.one_of(&Vec::from_iter(known.chain(["x", "y"]).map(String::from)))
        } else if self.sometimes(Feature::OddNames, 40) {
            self.odd_word(ODD_NAMES)
        } else {
            return self.fresh_name("v");
        };
        let is_free =
            !self.pinned.contains(&name) && taken.iter().all(|variable| variable.name != name);
        if is_free { name } else { self.fresh_name("v") }
    }

    /// A name that no function or constant has.
    pub(super) fn definition_name(&mut self, prefix: &str) -> String {
        let name = self.odd_word(ODD_NAMES);
        let is_free =
            self.functions.iter().all(|function| function.name != name) && !self.is_bound(&name);
        if is_free && self.sometimes(Feature::OddNames, 40) {
            name
        } else {
            self.fresh_name(prefix)
        }
    }

    /// A label that is none of `taken`. It is often the name of a variable, so that `label:` can stand for both.
    pub(super) fn label(&mut self, taken: &[String]) -> String {
        let label = match self.sometimes(Feature::OddNames, 40) {
            true => self.odd_word(ODD_NAMES),
            false => self.one_of(&["x", "y", "z"]).to_owned(),
        };
        if taken.contains(&label) {
            self.fresh_name("l")
        } else {
            label
        }
    }

    pub(super) fn constructor_name(&mut self) -> String {
        let name = self.odd_word(ODD_CONSTRUCTORS);
        let mut variants = self.custom_types.iter().flat_map(|custom| &custom.variants);
        let is_free = variants.all(|variant| variant.name != name);
        if is_free && self.sometimes(Feature::OddNames, 50) {
            name
        } else {
            self.fresh_name("C")
        }
    }

    pub(super) fn is_bound(&self, name: &str) -> bool {
        self.scope.iter().any(|variable| variable.name == name)
    }

    /// The variables that are not shadowed.
    pub(super) fn visible(&self) -> impl Iterator<Item = &Variable> {
        let is_visible = |&(at, variable): &(usize, &Variable)| {
            self.scope[at + 1..]
                .iter()
                .all(|later| later.name != variable.name)
        };
        self.scope
            .iter()
            .enumerate()
            .filter(is_visible)
            .map(|(_, variable)| variable)
    }

    /// Any visible variable that is `wanted`, and most often the innermost.
    pub(super) fn variable_where(
        &mut self,
        wanted: impl Fn(&Variable) -> bool,
    ) -> Option<Variable> {
        let mut variables =
            Vec::from_iter(self.visible().filter(|variable| wanted(variable)).cloned());
        if self.chance(35) {
            variables.pop()
        } else {
            self.any_of(&variables)
        }
    }

    /// Writes with `variables` in scope. They leave it afterwards, with any that `write` adds.
    pub(super) fn with_variables<T>(
        &mut self,
        variables: Vec<Variable>,
        write: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.scope.len();
        self.scope.extend(variables);
        let written = write(self);
        self.scope.truncate(outer);
        written
    }
}
