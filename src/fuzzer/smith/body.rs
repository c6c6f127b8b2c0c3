//! The state of the function being generated, and the limit on its work.

use std::mem;

use super::Smith;
use super::scope::{Scope, Variable};
use super::ty::{MAX_LENGTH, Ty};

/// A body makes no more calls once it evaluates this many expressions, counting its callees.
const MAX_COST: usize = 4000;
const MAX_REPEATS: usize = MAX_LENGTH * MAX_LENGTH;

/// A jump that is legal here.
#[derive(Clone)]
pub enum Exit {
    Return(Ty),
    Break(String, Option<Ty>),
    Continue(String),
}

#[derive(Default)]
pub struct Body {
    pub scope: Scope,
    /// The index of the first variable of the innermost block.
    pub block_start: usize,
    pub exits: Vec<Exit>,
    /// How much further expressions and statements may nest.
    pub depth: usize,
    /// How often the code being generated runs in one call, at most.
    pub repeats: usize,
    /// How many expressions one call evaluates, at most.
    pub cost: usize,
    pub is_const: bool,
}

impl Body {
    pub fn new(depth: usize, is_const: bool) -> Self {
        Self {
            depth,
            is_const,
            repeats: 1,
            ..Self::default()
        }
    }

    /// A body that may contain no calls or loops, for code that runs an unknown number of times.
    pub fn cheap(depth: usize) -> Self {
        Self {
            repeats: MAX_REPEATS,
            cost: MAX_COST,
            ..Self::new(depth, false)
        }
    }

    pub fn can_afford(&self, cost: usize) -> bool {
        self.cost + cost * self.repeats <= MAX_COST
    }

    pub fn can_loop(&self) -> bool {
        self.repeats * MAX_LENGTH <= MAX_REPEATS
    }

    pub fn spend(&mut self, cost: usize) {
        self.cost += cost * self.repeats;
    }
}

impl Smith {
    pub(super) fn declare(&mut self, variable: Variable) {
        self.body.scope.variables.push(variable);
    }

    pub(super) fn variable_count(&self) -> usize {
        self.body.scope.variables.len()
    }

    /// Runs `make` with `body` as the current body. Returns the result and that body's cost.
    pub(super) fn in_body<T>(
        &mut self,
        body: Body,
        make: impl FnOnce(&mut Self) -> T,
    ) -> (T, usize) {
        let outer = mem::replace(&mut self.body, body);
        let made = make(self);
        (made, mem::replace(&mut self.body, outer).cost)
    }

    /// Runs `make`, then forgets the variables, temporary borrows and exits that it added.
    pub(super) fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let (variables, exits) = (self.variable_count(), self.body.exits.len());
        let made = make(self);
        self.body.scope.variables.truncate(variables);
        self.body.exits.truncate(exits);
        made
    }

    pub(super) fn at_depth<T>(&mut self, depth: usize, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.body.depth, depth);
        let made = make(self);
        self.body.depth = outer;
        made
    }

    pub(super) fn deeper<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        self.at_depth(self.body.depth.saturating_sub(1), make)
    }

    /// Generates code that runs up to `times` times, and so must not move an outer variable.
    pub(super) fn repeated<T>(&mut self, times: usize, make: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.variable_count();
        let live_below = mem::replace(&mut self.body.scope.live_below, count);
        self.body.repeats *= times;
        let made = self.scoped(make);
        self.body.repeats /= times;
        self.body.scope.live_below = live_below;
        made
    }

    /// Generates code that only reads outer variables and does not jump out: match guards, inline
    /// closures, and operands that are borrowed implicitly.
    pub(super) fn read_only<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.variable_count();
        let read_only_below = mem::replace(&mut self.body.scope.read_only_below, count);
        let exits = mem::take(&mut self.body.exits);
        let made = self.repeated(1, make);
        self.body.scope.read_only_below = read_only_below;
        self.body.exits = exits;
        made
    }
}
