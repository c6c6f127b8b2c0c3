//! Blocks, and the statements in them.

use std::ops::RangeInclusive;

use super::code::commas;
use super::patterns::Bindings;
use super::{Feature, Smith, Ty, Variable};

impl Smith {
    /// Some statements and then a value, in braces.
    pub(super) fn block(&mut self, ty: &Ty, statements: RangeInclusive<usize>) -> String {
        self.block_ending_in(ty, statements, |smith| {
            smith.expression(ty).into_statement()
        })
    }

    pub(super) fn block_ending_in(
        &mut self,
        ty: &Ty,
        statements: RangeInclusive<usize>,
        last: impl FnOnce(&mut Self) -> String,
    ) -> String {
        self.with_variables(Vec::new(), |smith| {
            let mut lines = if smith.depth > 0 {
                smith.several(statements, |smith| smith.statement(ty))
            } else {
                Vec::new()
            };
            lines.push(last(smith));
            match lines.join("\n") {
                line if !line.contains('\n') => format!("{{ {line} }}"),
                lines => format!("{{\n{lines}\n}}"),
            }
        })
    }

    /// A statement of a block that gives `result`. What it binds stays in scope.
    pub(super) fn statement(&mut self, result: &Ty) -> String {
        let ty = self.type_at_hand();
        match self.between(0..=11) {
            0..=2 if let Some(statement) = self.use_statement(result) => statement,
            3 if self.has(Feature::Assertions) => {
                let depth = std::mem::replace(&mut self.depth, 1);
                let truth = self.truth();
                self.depth = depth;
                format!("assert {truth}{}", self.message())
            }
            4 | 5 if self.has(Feature::Assertions) => {
                let mut bindings = Bindings::default();
                let (pattern, value) = self.pattern_and_match(&ty, &mut bindings);
                let statement = format!("let assert {pattern} = {value}{}", self.message());
                self.scope.extend(bindings.bound);
                statement
            }
            6 => self.expression(&ty).into_statement(),
            7 if self.has(Feature::EchoesWithin) => self.echo(&ty),
            8 => {
                let (value, mut bindings) = (self.expression(&ty), Bindings::default());
                let pattern = self.irrefutable(&ty, &mut bindings);
                self.scope.extend(bindings.bound);
                format!("let {pattern} = {value}")
            }
            _ => {
                let ty = self.any_type();
                let value = self.expression(&ty);
                let variable = Variable {
                    is_annotated: self.chance(35),
                    ..self.new_variable(&ty, &[])
                };
                let statement = format!("let {} = {value}", self.declaration(&variable));
                self.scope.push(variable);
                statement
            }
        }
    }

    pub(super) fn echo(&mut self, ty: &Ty) -> String {
        format!("echo {}", self.expression(ty))
    }

    fn message(&mut self) -> String {
        match self.chance(10) {
            true => format!(" as {}", self.leaf(&Ty::String)),
            false => String::new(),
        }
    }

    /// The rest of the block becomes the callback of a function that gives what the callback does.
    fn use_statement(&mut self, result: &Ty) -> Option<String> {
        self.require(Feature::Use)?;
        let mut function = self.function_giving(result, |function| {
            matches!(function.parameters.last(), Some(last) if matches!(&last.ty, Ty::Function(_, own) if **own == function.result))
        })?;
        let Ty::Function(given, _) = function.parameters.pop()?.ty else {
            return None;
        };
        let (arguments, mut bindings) = (self.arguments(&function), Bindings::default());
        let call = self.call_of(&function, arguments);
        let patterns = commas(given.iter().map(|ty| self.irrefutable(ty, &mut bindings)));
        self.scope.extend(bindings.bound);
        Some(format!("use {patterns} <- {call}"))
    }
}
