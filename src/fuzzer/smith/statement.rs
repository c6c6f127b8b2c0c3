//! Blocks and statements.

use std::mem;

use super::Smith;
use super::pattern::BindingMode;
use super::random::Context::{Anywhere, RunTime};
use super::random::Production;
use super::scope::Access;
use super::text::{as_operand, braces};
use super::ty::{MAX_LENGTH, Ty, U64};

const STATEMENTS: &[Production<()>] = &[
    (14, Anywhere, |smith, ()| Some(smith.declaration())),
    (1, Anywhere, |smith, ()| Some(smith.deferred_declaration())),
    (6, Anywhere, |smith, ()| smith.call_statement()),
    (16, Anywhere, |smith, ()| smith.assignment()),
    (8, Anywhere, |smith, ()| smith.reinitialization()),
    (9, Anywhere, |smith, ()| smith.borrow_statement()),
    (5, Anywhere, |smith, ()| smith.conditional(None)),
    (6, Anywhere, |smith, ()| smith.matching(None)),
    (1, Anywhere, |smith, ()| smith.labelled_block(None)),
    (3, Anywhere, |smith, ()| smith.counted_loop(None)),
    (4, Anywhere, |smith, ()| smith.early_exit()),
    (2, Anywhere, |smith, ()| smith.let_else()),
    (6, RunTime, |smith, ()| smith.for_loop()),
    (2, RunTime, |smith, ()| smith.draining_loop()),
    (4, RunTime, |smith, ()| smith.closure_statement()),
    (8, RunTime, |smith, ()| smith.collection_update()),
    (2, RunTime, |smith, ()| smith.swap()),
    (2, RunTime, |smith, ()| Some(smith.guard())),
];

impl Smith {
    pub(super) fn has_room_for_block(&self) -> bool {
        self.body.depth >= 2
    }

    pub(super) fn statement(&mut self) -> String {
        self.body.spend(1);
        self.produce(STATEMENTS, &())
            .unwrap_or_else(|| self.declaration())
    }

    pub(super) fn block(&mut self, result: Option<&Ty>) -> String {
        self.block_from(self.variable_count(), result)
    }

    /// Generates a block. The variables from index `start` on go out of scope at its end.
    pub(super) fn block_from(&mut self, start: usize, result: Option<&Ty>) -> String {
        self.finish_block(start, Vec::new(), result)
    }

    pub(super) fn finish_block(
        &mut self,
        start: usize,
        mut lines: Vec<String>,
        result: Option<&Ty>,
    ) -> String {
        let outer_start = mem::replace(&mut self.body.block_start, start);
        let count = usize::from(result.is_none())..=self.body.depth.saturating_sub(1).max(1);
        self.deeper(|smith| {
            lines.extend(smith.several(count, Self::statement));
            lines.extend(smith.absorb_from(start));
            lines.extend(result.map(|ty| smith.expression(ty)));
        });
        self.body.scope.variables.truncate(start);
        self.body.block_start = outer_start;
        braces(&lines)
    }

    /// Puts variables into the checksum, borrowers before what they borrow.
    pub(super) fn absorb_from(&mut self, start: usize) -> Option<String> {
        if self.body.is_const {
            return self.absorb_into_param(start);
        }
        let paths = self.read_from(start, |_| true);
        (!paths.is_empty()).then(|| format!("absorb!({});", paths.join(", ")))
    }

    /// A `const fn` cannot update the checksum, so it accumulates into its first parameter.
    fn absorb_into_param(&mut self, start: usize) -> Option<String> {
        let scope = &mut self.body.scope;
        let first = scope.variables.first()?;
        (first.ty() == Some(&Ty::Int(U64)) && scope.permits(0, Access::Write)).then_some(())?;
        let sum = first.path.clone();
        scope.access(0, Access::Write);
        let paths = self.read_from(start.max(1), |it| it.is_int() || *it == Ty::Bool);
        let step = |sum, path: &String| format!("mix({sum}, {path} as u64)");
        (!paths.is_empty()).then(|| format!("{sum} = {};", paths.iter().fold(sum.clone(), step)))
    }

    fn read_from(&mut self, start: usize, wanted: fn(&Ty) -> bool) -> Vec<String> {
        let scope = &mut self.body.scope;
        let mut paths = Vec::new();
        for index in (start..scope.variables.len()).rev() {
            if scope.variables[index].ty().is_some_and(wanted) && scope.permits(index, Access::Read)
            {
                scope.access(index, Access::Read);
                paths.push(scope.variables[index].path.clone());
            }
        }
        self.body.spend(paths.len());
        paths
    }

    pub(super) fn declaration(&mut self) -> String {
        let ty = if self.chance(25) {
            self.type_from_scope(|_| true)
        } else {
            self.any_type()
        };
        let value = self.expression(&ty);
        self.bind(&value, &ty)
    }

    pub(super) fn bind(&mut self, value: &str, ty: &Ty) -> String {
        let pattern = self.irrefutable_pattern(ty, BindingMode::Value);
        if self.chance(60) {
            format!("let {pattern}: {ty} = {value};")
        } else {
            format!("let {pattern} = {value};")
        }
    }

    fn deferred_declaration(&mut self) -> String {
        let (ty, test) = (self.any_type(), self.condition());
        let [then, otherwise] = [(); 2].map(|()| self.deeper(|smith| smith.expression(&ty)));
        let pattern = self.binding(&ty, BindingMode::Value);
        let name = pattern.trim_start_matches("mut ");
        format!(
            "let {pattern};\nif {test} {{\n{name} = {then};\n}} else {{\n{name} = {otherwise};\n}}"
        )
    }

    fn call_statement(&mut self) -> Option<String> {
        let (call, ty) = self.deeper(Self::any_call)?;
        Some(self.bind(&call, &ty))
    }

    fn assignment(&mut self) -> Option<String> {
        let wants_int = self.chance(50);
        let place = self.use_place(Access::Write, &|it| !wants_int || it.is_int())?;
        Some(self.scoped(|smith| {
            // The value is evaluated first. It may read the target, but must leave it in place.
            let access = smith.one_of(&[Access::Read, Access::Write, Access::Write]);
            smith.body.scope.hold(place.variable, access);
            let (target, value) = (&place.text, smith.expression(&place.ty));
            match place.ty {
                Ty::Int(_) if smith.chance(60) => {
                    let method = smith.one_of(&["add", "sub"]);
                    format!(
                        "{target} = {}.wrapping_{method}({value});",
                        as_operand(target)
                    )
                }
                Ty::Int(_) | Ty::Bool => format!("{target} ^= {value};"),
                Ty::Float(_) => format!("{target} {}= {value};", smith.one_of(&["+", "-", "*"])),
                _ if smith.body.is_const => format!("{target} = {value};"),
                _ => format!("absorb!({target});\n{target} = {value};"),
            }
        }))
    }

    /// Assigns to a moved variable of the current block. An assignment in a nested block might not
    /// run before the next use.
    fn reinitialization(&mut self) -> Option<String> {
        let variables = &self.body.scope.variables;
        let index = (self.body.block_start..variables.len()).find(|&index| {
            let variable = &variables[index];
            variable.is_owner && variable.is_mutable && !variable.is_live
        })?;
        let (name, ty) = (
            variables[index].path.clone(),
            variables[index].ty()?.clone(),
        );
        let value = self.expression(&ty);
        self.body.scope.variables[index].is_live = true;
        Some(format!("{name} = {value};"))
    }

    fn collection_update(&mut self) -> Option<String> {
        self.scoped(|smith| {
            let is_collection = |it: &Ty| it.element().is_some() || *it == Ty::String;
            let place = smith.hold_place(Access::Write, &is_collection)?;
            let base = as_operand(&place.text);
            Some(match &place.ty {
                _ if place.ty != Ty::String && smith.chance(15) => format!("{base}.reverse();"),
                Ty::Array(element, length) => {
                    let value = smith.expression(element);
                    format!("{base}[{}] = {value};", smith.index_below(*length))
                }
                Ty::Vec(element) if smith.chance(25) => {
                    let value = smith.expression(element);
                    let slot = smith.fresh("slot");
                    let test = format!("let Some({slot}) = {base}.last_mut()");
                    format!("if {test} {{\n*{slot} = {value};\n}}")
                }
                collection => {
                    let value = smith.expression(collection.element().unwrap_or(&Ty::Char));
                    format!("if {base}.len() < {MAX_LENGTH} {{\n{base}.push({value});\n}}")
                }
            })
        })
    }

    fn swap(&mut self) -> Option<String> {
        self.scoped(|smith| {
            let first = smith.hold_place(Access::Write, &|_| true)?;
            let second = smith.hold_place(Access::Write, &|it| *it == first.ty)?;
            let (left, right) = (first.text, second.text);
            Some(if first.ty.is_copy() && smith.chance(50) {
                format!("({left}, {right}) = ({right}, {left});")
            } else {
                format!("std::mem::swap(&mut {left}, &mut {right});")
            })
        })
    }

    /// A value that records when it is dropped. It is never moved, since editions drop temporaries
    /// and captures at different times.
    fn guard(&mut self) -> String {
        let value = self.deeper(|smith| smith.expression(&Ty::Int(U64)));
        format!("let {} = Guard({value});", self.fresh("_guard"))
    }
}
