//! Patterns, which declare the variables that they bind.

use super::Smith;
use super::construct::STRINGS;
use super::scope::{Access, Variable};
use super::text::{list, tuple};
use super::ty::{Int, Ty};

#[derive(Clone, Copy, PartialEq)]
pub enum BindingMode {
    Nothing,
    Value,
    /// The scrutinee is a reference, and so is every binding.
    Reference(Access),
}

/// Whether the type has parts for a pattern to bind.
pub fn is_compound(ty: &Ty) -> bool {
    matches!(
        ty,
        Ty::Tuple(_) | Ty::Array(..) | Ty::Option(_) | Ty::Result(_) | Ty::Adt(_)
    )
}

pub fn is_testable(ty: &Ty) -> bool {
    is_compound(ty) || matches!(ty, Ty::Int(_) | Ty::Bool | Ty::Char | Ty::Str)
}

/// How many patterns of `Smith::case_pattern` cover the type, if it can be taken apart.
pub fn case_count(ty: &Ty, mode: BindingMode) -> Option<usize> {
    match ty {
        Ty::Adt(adt) if adt.has_drop && mode == BindingMode::Value => None,
        Ty::Adt(adt) => Some(adt.variants.len()),
        Ty::Bool | Ty::Option(_) | Ty::Result(_) => Some(2),
        Ty::Tuple(_) | Ty::Array(..) => Some(1),
        _ => None,
    }
}

impl Smith {
    pub(super) fn binding(&mut self, ty: &Ty, mode: BindingMode) -> String {
        let name = self.fresh("v");
        match mode {
            BindingMode::Nothing => "_".into(),
            BindingMode::Reference(access) => {
                self.declare(Variable::reference(&name, ty, access));
                name
            }
            BindingMode::Value => {
                let is_mutable = self.chance(65);
                self.declare(Variable::owner(&name, ty, is_mutable));
                if is_mutable {
                    format!("mut {name}")
                } else {
                    name
                }
            }
        }
    }

    pub(super) fn irrefutable_pattern(&mut self, ty: &Ty, mode: BindingMode) -> String {
        if case_count(ty, mode) == Some(1) && self.chance(35) {
            return self.case_pattern(ty, 0, mode, false);
        }
        self.binding(ty, mode)
    }

    /// Falls back to an irrefutable pattern if the type has nothing to test.
    pub(super) fn refutable_pattern(&mut self, ty: &Ty, mode: BindingMode) -> String {
        if is_testable(ty) && self.chance(12) {
            let [first, second] =
                [(); 2].map(|()| self.refutable_pattern(ty, BindingMode::Nothing));
            return format!("({first} | {second})");
        }
        if let Some(count) = case_count(ty, mode) {
            let case = self.between(0..=count - 1);
            return self.case_pattern(ty, case, mode, true);
        }
        let test = match ty {
            Ty::Int(int) => self.int_pattern(*int),
            Ty::Char => self
                .one_of(&["'a'..='z'", "'0'..='Z'", "'m'", "('\\x7f'..)"])
                .into(),
            Ty::Str if !self.body.is_const => self.one_of(&STRINGS).into(),
            _ => return self.binding(ty, mode),
        };
        if mode != BindingMode::Nothing && self.chance(40) {
            return format!("{} @ {test}", self.binding(ty, mode));
        }
        test
    }

    /// A pattern for variant `case`. Unless `may_fail` is set, it matches every value of that
    /// variant.
    pub(super) fn case_pattern(
        &mut self,
        ty: &Ty,
        case: usize,
        mode: BindingMode,
        may_fail: bool,
    ) -> String {
        let mut parts = |types: &[Ty]| -> Vec<_> {
            let part = |ty| self.part_pattern(ty, mode, may_fail);
            types.iter().map(part).collect()
        };
        match ty {
            Ty::Tuple(items) => tuple(&parts(items)),
            Ty::Option(_) if case == 0 => list("Some(", &parts(ty.arguments()), ")"),
            Ty::Option(_) => "None".into(),
            Ty::Result(sides) => list(["Ok(", "Err("][case], &parts(&sides[case..=case]), ")"),
            Ty::Adt(adt) => {
                let variant = &adt.variants[case];
                variant.render(&variant.path(&adt.name), &parts(&variant.fields))
            }
            Ty::Array(element, length) => {
                let count = self.between(1..=*length);
                self.slice_pattern(element, count, count < *length, mode, may_fail)
            }
            _ => (case == 0).to_string(),
        }
    }

    pub(super) fn slice_pattern(
        &mut self,
        element: &Ty,
        count: usize,
        has_rest: bool,
        mode: BindingMode,
        may_fail: bool,
    ) -> String {
        let mut items = self.several(count..=count, |it| it.part_pattern(element, mode, may_fail));
        if has_rest {
            items.insert(self.between(0..=count), "..".into());
        }
        list("[", &items, "]")
    }

    fn part_pattern(&mut self, ty: &Ty, mode: BindingMode, may_fail: bool) -> String {
        if may_fail && self.chance(if mode == BindingMode::Nothing { 70 } else { 35 }) {
            self.refutable_pattern(ty, mode)
        } else if self.chance(10) {
            "_".into()
        } else {
            self.irrefutable_pattern(ty, mode)
        }
    }

    fn int_pattern(&mut self, int: Int) -> String {
        let ty = Ty::Int(int);
        let constant = self
            .constants
            .iter()
            .find(|it| it.is_pattern && it.ty == ty);
        let constant = constant.map(|it| it.path.clone());
        let (low, high) = (self.between(0..=40), self.between(41..=127));
        match self.between(0..=6) {
            0 | 1 => constant.unwrap_or_else(|| low.to_string()),
            2 if int.is_signed() => format!("-{high}..={low}"),
            2 | 3 => format!("{low}..{high}"),
            4 => format!("{ty}::MIN..={high}"),
            _ => format!("({low}..)"),
        }
    }
}
