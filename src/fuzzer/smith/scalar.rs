//! Operations on numbers, characters and truth values, none of which can panic.
//!
//! Floats get only what IEEE 754 defines exactly, and nothing that shows the bits of a NaN.

use super::Smith;
use super::pattern::{BindingMode, is_testable};
use super::scope::Access;
use super::text::as_operand;
use super::ty::{Int, Ty, U8, U32};

const ARITHMETIC: [&str; 8] = [
    "wrapping_add",
    "wrapping_add",
    "wrapping_sub",
    "wrapping_mul",
    "wrapping_mul",
    "saturating_add",
    "saturating_sub",
    "saturating_mul",
];

/// Whether `as` can cast the type to an integer.
fn is_castable(ty: &Ty) -> bool {
    match ty {
        Ty::Adt(adt) => adt.is_enum() && adt.is_copy && adt.fields().next().is_none(),
        _ => ty.is_scalar(),
    }
}

impl Smith {
    pub(super) fn int_operation(&mut self, int: Int) -> Option<String> {
        let ty = &Ty::Int(int);
        Some(
            match self.between(0..=if self.body.is_const { 13 } else { 17 }) {
                0..=3 => {
                    let method = self.one_of(&ARITHMETIC);
                    format!("{}.{method}({})", self.operand(ty), self.expression(ty))
                }
                4 | 5 => self.binary(ty, &["^", "^", "|", "&"]),
                6 => {
                    let (left, right) = (self.operand(ty), self.operand(ty));
                    let (operator, method) = self.one_of(&[("/", "div"), ("%", "rem")]);
                    if int.is_signed() {
                        format!("{left}.wrapping_{method}({right} | 1)")
                    } else {
                        format!("{left} {operator} ({right} | 1)")
                    }
                }
                7 => {
                    let (left, right) = (self.operand(ty), self.operand(ty));
                    self.one_of(&[
                        format!("({left} >> 1) + ({right} & 63)"),
                        format!("({left} | 15) - ({right} & 15)"),
                        format!("({left} % 11) * ({right} % 12)"),
                    ])
                }
                8 => {
                    let operator = self.one_of(&["<<", ">>"]);
                    let (value, amount) = (self.operand(ty), self.operand(&Ty::Int(U32)));
                    format!("{value} {operator} ({amount} % {})", int.bits)
                }
                9 => {
                    let method = self.one_of(&["rotate_left", "rotate_right", "wrapping_shl"]);
                    let (value, amount) = (self.operand(ty), self.expression(&Ty::Int(U32)));
                    format!("{value}.{method}({amount})")
                }
                10 => match self.one_of(&["!", "wrapping_neg", "swap_bytes", "reverse_bits"]) {
                    "!" => format!("!{}", self.operand(ty)),
                    method => format!("{}.{method}()", self.operand(ty)),
                },
                11 => {
                    let method = self.one_of(&["count_ones", "leading_zeros", "trailing_zeros"]);
                    format!("{}.{method}() as {ty}", self.operand(ty))
                }
                12 | 13 => {
                    let from = self.type_from_scope(is_castable);
                    format!("{} as {ty}", self.operand(&from))
                }
                14 => {
                    let from = self.int_type();
                    let (value, fallback) = (self.expression(&from), self.expression(ty));
                    format!("{ty}::try_from({value}).unwrap_or({fallback})")
                }
                15 => {
                    let has_length = |it: &Ty| matches!(it, Ty::Vec(_) | Ty::Str | Ty::String);
                    let place = self.use_place(Access::Read, &has_length)?;
                    format!("{}.len() as {ty}", as_operand(&place.text))
                }
                _ => format!("{}.digest() as {ty}", as_operand(&self.any_call()?.0)),
            },
        )
    }

    pub(super) fn float_operation(&mut self, ty: &Ty) -> String {
        match self.between(0..=5) {
            0 => format!("-{}", self.operand(ty)),
            1 | 2 => {
                let from = self.type_from_scope(|it| matches!(it, Ty::Int(_) | Ty::Float(_)));
                format!("{} as {ty}", self.operand(&from))
            }
            _ => self.binary(ty, &["+", "-", "*", "/"]),
        }
    }

    /// The result stays within Latin-1, so it does not depend on the Unicode version.
    pub(super) fn char_operation(&mut self) -> String {
        if self.chance(60) {
            format!("{} as char", self.operand(&Ty::Int(U8)))
        } else {
            format!("{}.to_ascii_uppercase()", self.operand(&Ty::Char))
        }
    }

    pub(super) fn test(&mut self) -> String {
        match self.between(0..=9) {
            0 | 1 => self.binary(&Ty::Bool, &["&&", "||", "^"]),
            2 => format!("!{}", self.operand(&Ty::Bool)),
            3 | 4 => {
                let ty = self.type_from_scope(is_testable);
                let value = self.expression(&ty);
                let pattern = self.refutable_pattern(&ty, BindingMode::Nothing);
                format!("matches!({value}, {pattern})")
            }
            _ => {
                let is_plain = self.body.is_const || self.chance(60);
                let ty = self.type_from_scope(if is_plain {
                    Ty::is_scalar
                } else {
                    Ty::is_comparable
                });
                self.read_only(|smith| smith.binary(&ty, &["==", "!=", "<", "<=", ">", ">="]))
            }
        }
    }

    /// Derives a scalar from a variable of another type. Unlike a literal, this keeps data flowing.
    pub(super) fn derived_scalar(&mut self, ty: &Ty) -> Option<String> {
        if !matches!(ty, Ty::Int(_) | Ty::Bool) {
            return None;
        }
        let is_const = self.body.is_const;
        let place = self.use_place(Access::Read, &|it| !is_const || it.is_int())?;
        let digest = if place.ty.is_int() { "" } else { ".digest()" };
        let number = format!("{}{digest}", as_operand(&place.text));
        Some(match ty {
            Ty::Bool => format!("{number} % {} != 0", self.between(2..=3)),
            _ => format!("{number} as {ty}"),
        })
    }

    fn binary(&mut self, ty: &Ty, operators: &[&str]) -> String {
        let operator = self.one_of(operators);
        format!("{} {operator} {}", self.operand(ty), self.operand(ty))
    }
}
