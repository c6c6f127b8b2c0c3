//! Learns the values of a program's expressions by running it. A value can then take the place of the
//! expression that gave it, which has the right type and keeps the rest of the run as it was.

use std::collections::{HashMap, HashSet};

use super::{Edit, Kind, Node};
use crate::language::gleam::echo;
use crate::language::gleam::tree::Role;

/// A name or an expression may have several values in one run. Only the first few are tried.
const MOST_SPELLINGS: usize = 3;
const LONGEST_SPELLING: usize = 200;

/// For the text of an expression, the values that it had, as code.
#[derive(Default)]
pub struct Values {
    spellings: HashMap<String, Vec<String>>,
    functions: HashSet<String>,
}

impl Values {
    /// `None` if the expression was never evaluated, and empty if its value cannot be written.
    pub(super) fn of(&self, expression: &Node) -> Option<&[String]> {
        self.spellings.get(&key(expression)).map(Vec::as_slice)
    }

    pub(in crate::language::gleam) fn held_a_function(&self, expression: &Node) -> bool {
        self.functions.contains(&key(expression))
    }
}

fn key(expression: &Node) -> String {
    expression.name().split_whitespace().collect()
}

pub struct Trace {
    /// Makes the program echo its expressions, each with its number as the message.
    pub edit: Edit,
    expressions: Vec<String>,
}

impl Trace {
    pub(super) fn of(module: &Node) -> Self {
        let mut trace = Self {
            edit: Edit::new(),
            expressions: Vec::new(),
        };
        for function in module.children_of(Kind::Function) {
            trace.visit(function, false);
        }
        trace
    }

    fn visit(&mut self, node: &Node, may_be_wrapped: bool) {
        if node.role == Role::Pattern || node.kind == Kind::Guard {
            return;
        }
        let is_traced = may_be_wrapped
            && node.role == Role::Expression
            && !matches!(node.kind, Kind::Closure | Kind::Panic | Kind::Echo)
            && !node.is_shorthand()
            && !node.is_data();
        let number = self.expressions.len();
        if is_traced {
            self.expressions.push(key(node));
            self.edit
                .push((node.span.start..node.span.start, "{ echo { ".into()));
        }
        for (place, child) in node.children.iter().enumerate() {
            // Within `echo`, a function would lose its labels, and a record its known variant.
            let keeps_its_form = match node.kind {
                Kind::Call | Kind::Access | Kind::Spread => place == 0,
                Kind::Pipe => place == 1,
                kind => kind == Kind::Use,
            };
            self.visit(child, !keeps_its_form);
        }
        if is_traced {
            self.edit.push((
                node.span.end..node.span.end,
                format!(" }} as \"#{number}\" }}"),
            ));
        }
    }

    /// Reads what the edited program printed.
    pub fn values(&self, printed: &str) -> Values {
        let mut values = Values::default();
        for echo in echo::echoes(printed) {
            let number = echo
                .message
                .strip_prefix('#')
                .and_then(|digits| digits.parse::<usize>().ok());
            let Some(expression) = number.and_then(|number| self.expressions.get(number)) else {
                continue;
            };
            let known = values.spellings.entry(expression.clone()).or_default();
            if echo.value.has_a_function() {
                values.functions.insert(expression.clone());
                continue;
            }
            for spelling in echo.value.spellings() {
                if known.len() < MOST_SPELLINGS
                    && spelling.len() <= LONGEST_SPELLING
                    && !known.contains(&spelling)
                {
                    known.push(spelling);
                }
            }
        }
        values
    }
}
