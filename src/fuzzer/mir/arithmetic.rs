//! Statements that compute with primitives, and the semantics of their operators.

use std::cmp::Ordering::{Equal, Greater, Less};

use rand::Rng as _;

use super::pick;
use super::place::{Operand, Place};
use super::scalar::{BOOL, Class, Prim, Scalar};
use super::select::Usage;
use super::types::Type;
use super::value::Value;
use super::writer::{Form, Operation, Writer};

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

/// The wrapped result of `+`, `-` or `*`, and whether it overflowed.
pub fn overflowing(operator: &str, left: Scalar, right: Scalar) -> (Scalar, bool) {
    let (wide, overflowed) = if left.prim.class == Class::Signed {
        match operator {
            "+" => left.wide().overflowing_add(right.wide()),
            "-" => left.wide().overflowing_sub(right.wide()),
            _ => left.wide().overflowing_mul(right.wide()),
        }
    } else {
        let (bits, overflowed) = match operator {
            "+" => left.bits.overflowing_add(right.bits),
            "-" => left.bits.overflowing_sub(right.bits),
            _ => left.bits.overflowing_mul(right.bits),
        };
        (bits as i128, overflowed)
    };
    let result = left.prim.of(wide as u128);
    (result, overflowed || result.wide() != wide)
}

/// Evaluates a MIR binary operator, or gives `None` if the result is undefined. Shifts and
/// overflowing arithmetic wrap, where Rust's operators would panic.
pub fn binary(operator: &str, left: Scalar, right: Scalar) -> Option<Scalar> {
    let prim = left.prim;
    if prim.is_float() {
        // `f64` is wide enough that computing in it and rounding to `f32` gives the `f32` result.
        let (left, right) = (left.float(), right.float());
        return Some(prim.of_float(match operator {
            "+" => left + right,
            "-" => left - right,
            "*" => left * right,
            "/" => left / right,
            _ => left % right,
        }));
    }
    let is_signed = prim.class == Class::Signed;
    let shift = right.bits % u128::from(prim.width);
    Some(prim.of(match operator {
        "&" => left.bits & right.bits,
        "|" => left.bits | right.bits,
        "^" => left.bits ^ right.bits,
        "<<" => left.bits << shift,
        ">>" if is_signed => (left.wide() >> shift) as u128,
        ">>" => left.bits >> shift,
        "/" | "%" if is_signed && left == prim.min() && right.wide() == -1 => return None,
        "/" if is_signed => left.wide().checked_div(right.wide())? as u128,
        "%" if is_signed => left.wide().checked_rem(right.wide())? as u128,
        "/" => left.bits.checked_div(right.bits)?,
        "%" => left.bits.checked_rem(right.bits)?,
        _ => overflowing(operator, left, right).0.bits,
    }))
}

fn compare(operator: &str, left: Scalar, right: Scalar) -> bool {
    let order = left.compare(right);
    match operator {
        "==" => order == Some(Equal),
        "!=" => order != Some(Equal),
        "<" => order == Some(Less),
        ">" => order == Some(Greater),
        "<=" => matches!(order, Some(Less | Equal)),
        _ => matches!(order, Some(Greater | Equal)),
    }
}

impl Operation {
    pub fn binary(operator: &'static str, prim: Prim, left: Operand, right: Operand) -> Self {
        let text = format!("{left} {operator} {right}");
        Self::on_scalars(prim, Form::InPlace, text, vec![left, right], move |args| {
            binary(operator, args[0], args[1])
        })
        .lossy_if(prim.is_float() || !matches!(operator, "+" | "-" | "^"))
    }

    pub fn cast(source: Operand, to: Prim) -> Self {
        let text = format!("{source} as {}", to.name);
        let from = source.place().and_then(|place| place.ty.as_prim());
        let is_exact =
            from.is_some_and(|from| from.width <= to.width && from.is_float() == to.is_float());
        Self::on_scalars(to, Form::Statement, text, vec![source], move |args| {
            Some(args[0].cast(to))
        })
        .lossy_if(!is_exact)
    }
}

impl Writer<'_> {
    fn binary_with(&mut self, left: Operand, prim: Prim) -> Operation {
        let operators: &[_] = match prim.class {
            Class::Bool => &["&", "|", "^", "^"],
            Class::Float => &["+", "+", "-", "-", "*", "/", "%"],
            _ => &[
                "+", "+", "-", "-", "*", "*", "^", "^", "&", "|", "/", "%", "<<", ">>",
            ],
        };
        let operator = pick(self.rng, operators);
        let right = match operator {
            "<<" | ">>" => Prim::random(self.rng, Prim::is_integer),
            _ => prim,
        };
        let right = self.second_operand(&left, right);
        Operation::binary(operator, prim, left, right)
    }

    pub fn binary(&mut self) -> Option<()> {
        let (left, prim) = self.scalar(|prim| prim.class != Class::Char)?;
        let operation = self.binary_with(left, prim);
        self.store(operation)
    }

    /// `x = x + y`, which carries a value round a loop.
    pub fn update(&mut self) -> Option<()> {
        let place = self.place(Usage::Update, &|ty| ty.is_prim(Prim::is_number))?;
        let operation = self.binary_with(Operand::Copy(place.clone()), place.ty.as_prim()?);
        self.store_in(&place, operation)
    }

    pub fn unary(&mut self) -> Option<()> {
        let (source, prim) = self.scalar(|prim| prim.class != Class::Char)?;
        let negates = prim.is_float() || prim.class == Class::Signed && self.rng.random();
        let text = format!("{}{source}", if negates { '-' } else { '!' });
        let semantics = move |args: &[Scalar]| {
            Some(match prim.class {
                Class::Float => prim.of_float(-args[0].float()),
                Class::Bool => prim.of(args[0].bits ^ 1),
                _ if negates => prim.of(args[0].bits.wrapping_neg()),
                _ => prim.of(!args[0].bits),
            })
        };
        self.store(Operation::on_scalars(
            prim,
            Form::InPlace,
            text,
            vec![source],
            semantics,
        ))
    }

    pub fn checked(&mut self) -> Option<()> {
        let (left, prim) = self.scalar(Prim::is_integer)?;
        let right = self.second_operand(&left, prim);
        let (operator, name) = pick(self.rng, &[("+", "add"), ("-", "sub"), ("*", "mul")]);
        let (form, text) = if self.rng.random_bool(0.8) {
            (
                Form::Statement,
                format!("Checked({left} {operator} {right})"),
            )
        } else {
            (
                Form::Call,
                format!("intrinsics::{name}_with_overflow({left}, {right})"),
            )
        };
        let ty = Type::tuple(vec![Type::prim(prim), Type::prim(BOOL)]);
        self.store(Operation::new(
            ty,
            form,
            text,
            vec![left, right],
            move |args| {
                let (result, overflowed) =
                    overflowing(operator, args[0].scalar()?, args[1].scalar()?);
                let parts = [result, overflowed.into()];
                Some(Value::Fields(parts.map(Value::Scalar).into()))
            },
        ))
    }

    /// A new local with the result of a comparison.
    pub fn condition(&mut self) -> Option<Place> {
        let (left, prim) = self.scalar(|_| true)?;
        let right = match self.value_of(&left) {
            // Random operands are hardly ever equal.
            Some(value) if self.rng.random_bool(0.25) => Operand::literal(value),
            _ => self.second_operand(&left, prim),
        };
        let operator = pick(self.rng, &COMPARISONS);
        let text = format!("{left} {operator} {right}");
        let semantics = move |args: &[Scalar]| Some(compare(operator, args[0], args[1]).into());
        self.store_new(
            Operation::on_scalars(BOOL, Form::InPlace, text, vec![left, right], semantics).lossy(),
        )
    }

    pub fn cast(&mut self) -> Option<()> {
        let (source, from) = self.scalar(|_| true)?;
        let to = Prim::random(self.rng, |to| from.casts_to(to));
        self.store(Operation::cast(source, to))
    }

    pub fn assume(&mut self) -> Option<()> {
        let condition = self.condition()?;
        let statement = format!("Assume({condition})");
        self.perform(move |machine| (machine.load(&condition)?.scalar()?.bits == 1).then_some(()))?;
        self.frame.body.statement(&statement);
        Some(())
    }
}
