//! The variables that are in scope at one point of the walk, and all that were seen so far.

use std::collections::HashMap;
use std::ops::Range;

use super::types::Type;
use crate::language::rust::syntax::variables::{
    Occurrence, Spelling, Variable, without_raw_prefix,
};

/// A use looks at this many of the latest variables of its type, which keeps the work linear.
const MAX_CANDIDATES: usize = 256;

/// Later occurrences are not recorded, since each one enlarges the big integers that rank the
/// variants in skeletal program enumeration.
const MAX_OCCURRENCES: usize = 16_384;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    /// Assigned, borrowed mutably, called, or the receiver of a method.
    MayWrite,
}

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub ty: Type,
    pub mutable: bool,
    pub initialized: bool,
}

/// A scope, with the state to restore when it ends.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    id: usize,
    names_before: usize,
    first_visible: usize,
}

#[derive(Default)]
pub(super) struct Environment<'a> {
    variables: Vec<Variable>,
    bindings: Vec<Binding>,
    occurrences: Vec<Occurrence>,
    scope: Scope,
    scopes_entered: usize,
    /// The names in scope in the order of their declaration.
    names: Vec<&'a str>,
    /// The definitions of each name, innermost last. `None` is something other than a variable.
    definitions: HashMap<&'a str, Vec<Option<usize>>>,
    by_type: HashMap<Type, Vec<usize>>,
}

impl<'a> Environment<'a> {
    pub fn finish(self) -> (Vec<Variable>, Vec<Occurrence>) {
        (self.variables, self.occurrences)
    }

    /// Opens a scope and gives the one around it.
    pub fn enter(&mut self) -> Scope {
        self.scopes_entered += 1;
        let inner = Scope {
            id: self.scopes_entered,
            names_before: self.names.len(),
            ..self.scope
        };
        std::mem::replace(&mut self.scope, inner)
    }

    pub fn leave(&mut self, outer: Scope) {
        for name in self.names.drain(self.scope.names_before..) {
            if let Some(Some(variable)) = self.definitions.entry(name).or_default().pop() {
                self.by_type
                    .entry(self.bindings[variable].ty)
                    .or_default()
                    .pop();
            }
        }
        self.scope = outer;
    }

    /// Hides every variable declared so far, until the scope ends.
    pub fn hide_all(&mut self) {
        self.scope.first_visible = self.variables.len();
    }

    /// Gives the name to something that is not a variable.
    pub fn hide(&mut self, name: &'a str) {
        self.define(name, None);
    }

    pub fn declare(&mut self, name: &'a str, binding: Binding) -> usize {
        let variable = self.variables.len();
        let (scope, mutable) = (self.scope.id, binding.mutable);
        self.variables.push(Variable {
            name: name.into(),
            scope,
            mutable,
        });
        self.bindings.push(binding);
        self.by_type.entry(binding.ty).or_default().push(variable);
        self.define(without_raw_prefix(name), Some(variable));
        variable
    }

    fn define(&mut self, name: &'a str, definition: Option<usize>) {
        self.names.push(name);
        self.definitions.entry(name).or_default().push(definition);
    }

    pub fn next_variable(&self) -> usize {
        self.variables.len()
    }

    pub fn lookup(&self, name: &str) -> Option<usize> {
        let innermost = *self.definitions.get(without_raw_prefix(name))?.last()?;
        innermost.filter(|&variable| variable >= self.scope.first_visible)
    }

    pub fn record_declaration(&mut self, variable: usize, range: Range<usize>, spelling: Spelling) {
        if self.occurrences.len() < MAX_OCCURRENCES {
            self.occurrences.push(Occurrence {
                variable,
                candidates: Vec::new(),
                range,
                spelling,
            });
        }
    }

    /// Gives the variable's type.
    pub fn record_use(
        &mut self,
        variable: usize,
        access: Access,
        range: Range<usize>,
        spelling: Spelling,
    ) -> Type {
        if self.occurrences.len() < MAX_OCCURRENCES {
            let candidates = self.candidates(variable, access);
            self.occurrences.push(Occurrence {
                variable,
                candidates,
                range,
                spelling,
            });
        }
        self.bindings[variable].ty
    }

    fn candidates(&self, original: usize, access: Access) -> Vec<usize> {
        let Binding {
            ty,
            mutable,
            initialized,
        } = self.bindings[original];
        // This may be the assignment that gives `let x;` its value.
        if access == Access::MayWrite && !initialized {
            return vec![original];
        }
        // If the original variable is immutable, this use cannot need a mutable one.
        let needs_mutable = access == Access::MayWrite && mutable;
        let fits = |&other: &usize| {
            let binding = self.bindings[other];
            other != original
                && binding.initialized
                && (binding.mutable || !needs_mutable)
                && self.lookup(&self.variables[other].name) == Some(other)
        };
        let latest = self.by_type[&ty].iter().rev().take(MAX_CANDIDATES).copied();
        let mut candidates: Vec<_> = latest.filter(fits).chain([original]).collect();
        candidates.sort_unstable();
        candidates
    }
}
