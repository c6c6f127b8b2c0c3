//! Branches and jumps. Each is an expression of type `result`, or a statement if there is none.
//!
//! A variable that one branch moves counts as moved in the later branches too.

use super::Smith;
use super::body::Exit;
use super::pattern::{BindingMode, case_count, is_compound, is_testable};
use super::place::borrow_operator;
use super::text::{as_condition, as_operand, braces};
use super::ty::{Ty, U64};

impl Smith {
    pub(super) fn conditional(&mut self, result: Option<&Ty>) -> Option<String> {
        self.has_room_for_block().then_some(())?;
        // The scrutinee stays borrowed through the `else`, as its temporaries stay alive.
        Some(self.scoped(|smith| {
            let (test, then) = if smith.chance(30) {
                let (value, ty, mode) = smith.scrutinee();
                let start = smith.variable_count();
                let pattern = smith.refutable_pattern(&ty, mode);
                (
                    format!("let {pattern} = {value}"),
                    smith.block_from(start, result),
                )
            } else {
                (smith.condition(), smith.block(result))
            };
            if result.is_none() && smith.chance(50) {
                return format!("if {test} {then}");
            }
            let chained = smith.chance(15).then(|| smith.conditional(result));
            let otherwise = chained.flatten().unwrap_or_else(|| smith.block(result));
            format!("if {test} {then} else {otherwise}")
        }))
    }

    pub(super) fn matching(&mut self, result: Option<&Ty>) -> Option<String> {
        self.has_room_for_block().then_some(())?;
        Some(self.scoped(|smith| {
            if let Some(text) = smith
                .chance(25)
                .then(|| smith.slice_match(result))
                .flatten()
            {
                return text;
            }
            let (value, ty, mode) = smith.scrutinee();
            let cases = case_count(&ty, mode).filter(|_| smith.chance(70));
            let tests = if cases > Some(1) { 0..=1 } else { 1..=2 };
            let mut arms = smith.several(tests, |smith| {
                let is_guarded = smith.chance(40);
                smith.arm(result, is_guarded, |it| it.refutable_pattern(&ty, mode))
            });
            for case in 0..cases.unwrap_or(1) {
                arms.push(smith.arm(result, false, |it| match cases {
                    Some(_) => it.case_pattern(&ty, case, mode, false),
                    None => it.binding(&ty, mode),
                }));
            }
            format!("match {value} {}", braces(&arms))
        }))
    }

    pub(super) fn labelled_block(&mut self, result: Option<&Ty>) -> Option<String> {
        self.has_room_for_block().then_some(())?;
        let label = self.fresh("'block");
        Some(self.scoped(|smith| {
            let exit = Exit::Break(label.clone(), result.cloned());
            smith.body.exits.push(exit.clone());
            let lines = vec![smith.rare_jump(&exit)];
            let block = smith.finish_block(smith.variable_count(), lines, result);
            format!("{label}: {block}")
        }))
    }

    pub(super) fn early_exit(&mut self) -> Option<String> {
        let exit = self.any_of(&self.body.exits.clone())?;
        Some(self.rare_jump(&exit))
    }

    pub(super) fn let_else(&mut self) -> Option<String> {
        let exit = self.any_of(&self.body.exits.clone())?;
        let ty = self.type_from_scope(|it| case_count(it, BindingMode::Value) > Some(1));
        case_count(&ty, BindingMode::Value)?;
        let (value, otherwise) = (self.operand(&ty), self.jump(&exit));
        let pattern = self.case_pattern(&ty, 0, BindingMode::Value, false);
        Some(format!("let {pattern} = {value} else {otherwise};"))
    }

    /// A jump that is seldom taken, so that most of the program runs.
    fn rare_jump(&mut self, exit: &Exit) -> String {
        let number = self.at_depth(1, |smith| smith.operand(&Ty::Int(U64)));
        let modulus = self.between(5..=9);
        format!("if {number} % {modulus} == 3 {}", self.jump(exit))
    }

    fn jump(&mut self, exit: &Exit) -> String {
        let start = self.body.block_start;
        let mut lines = Vec::from_iter(self.read_only(|smith| smith.absorb_from(start)));
        lines.push(self.at_depth(1, |smith| match exit {
            Exit::Return(ty) => format!("return {};", smith.expression(ty)),
            Exit::Break(label, Some(ty)) => format!("break {label} {};", smith.operand(ty)),
            Exit::Break(label, None) => format!("break {label};"),
            Exit::Continue(label) => format!("continue {label};"),
        }));
        braces(&lines)
    }

    /// A value to match on. If it borrows a place, the borrow lasts until the enclosing `scoped`
    /// returns.
    fn scrutinee(&mut self) -> (String, Ty, BindingMode) {
        let access = self.borrow_kind();
        if self.chance(50)
            && let Some(place) = self.hold_place(access, &is_compound)
        {
            let text = format!("{}{}", borrow_operator(access), place.text);
            return (text, place.ty, BindingMode::Reference(access));
        }
        let ty = self.type_from_scope(is_testable);
        let value = self.at_depth(1, |smith| smith.expression(&ty));
        // `if let` does not take a bare `&&` or `||`.
        let value = if ty == Ty::Bool {
            as_operand(&value)
        } else {
            as_condition(&value)
        };
        (value, ty, BindingMode::Value)
    }

    fn slice_match(&mut self, result: Option<&Ty>) -> Option<String> {
        (!self.body.is_const).then_some(())?;
        let access = self.borrow_kind();
        let place = self.hold_place(access, &|it| it.element().is_some())?;
        let (element, mode) = (place.ty.element()?, BindingMode::Reference(access));
        let mut arms = self.several(1..=2, |smith| {
            let (count, has_rest) = (smith.between(1..=3), smith.chance(70));
            smith.arm(result, false, |it| {
                it.slice_pattern(element, count, has_rest, mode, true)
            })
        });
        arms.push(self.arm(result, false, |_| "_".into()));
        let (borrow, base) = (borrow_operator(access), as_operand(&place.text));
        Some(format!("match {borrow}{base}[..] {}", braces(&arms)))
    }

    fn arm(
        &mut self,
        result: Option<&Ty>,
        is_guarded: bool,
        pattern: impl FnOnce(&mut Self) -> String,
    ) -> String {
        self.scoped(|smith| {
            let start = smith.variable_count();
            let mut pattern = pattern(smith);
            if is_guarded {
                pattern = format!("{pattern} if {}", smith.read_only(Self::condition));
            }
            match result {
                Some(ty) if smith.chance(70) => format!("{pattern} => {},", smith.expression(ty)),
                _ => format!("{pattern} => {}", smith.block_from(start, result)),
            }
        })
    }
}
