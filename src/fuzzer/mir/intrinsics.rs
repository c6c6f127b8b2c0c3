//! Calls to intrinsics whose signatures are the same from Rust 1.85 to 1.95.

use rand::Rng as _;

use super::arithmetic::{binary, overflowing};
use super::place::Operand;
use super::scalar::{BOOL, Class, Prim, Scalar, U32};
use super::select::Usage;
use super::types::{PointerKind, Type};
use super::value::Value;
use super::writer::{Form, Operation, Writer};
use super::{list, pick};

type Semantics = fn(&[Scalar]) -> Option<Scalar>;

/// The signature of an intrinsic whose first operand is an integer. A `Count` returns `u32`; the
/// others return that integer's type.
#[derive(Clone, Copy)]
enum Arity {
    Count,
    Unary,
    Binary,
    Shift,
    /// As `Shift`, but for unsigned integers only, and not in a `const fn`.
    Rotation,
}

const ON_INTEGERS: [(&str, Arity, Semantics); 22] = [
    ("ctpop", Arity::Count, |args| {
        count(args[0].bits.count_ones())
    }),
    ("ctlz", Arity::Count, |args| leading_zeros(args[0])),
    ("cttz", Arity::Count, |args| trailing_zeros(args[0])),
    ("ctlz_nonzero", Arity::Count, |args| {
        leading_zeros(nonzero(args[0])?)
    }),
    ("cttz_nonzero", Arity::Count, |args| {
        trailing_zeros(nonzero(args[0])?)
    }),
    ("bswap", Arity::Unary, |args| {
        mirrored(args[0], u128::swap_bytes)
    }),
    ("bitreverse", Arity::Unary, |args| {
        mirrored(args[0], u128::reverse_bits)
    }),
    ("wrapping_add", Arity::Binary, |args| {
        binary("+", args[0], args[1])
    }),
    ("wrapping_sub", Arity::Binary, |args| {
        binary("-", args[0], args[1])
    }),
    ("wrapping_mul", Arity::Binary, |args| {
        binary("*", args[0], args[1])
    }),
    ("saturating_add", Arity::Binary, |args| {
        saturating("+", args)
    }),
    ("saturating_sub", Arity::Binary, |args| {
        saturating("-", args)
    }),
    ("unchecked_add", Arity::Binary, |args| exact("+", args)),
    ("unchecked_sub", Arity::Binary, |args| exact("-", args)),
    ("unchecked_mul", Arity::Binary, |args| exact("*", args)),
    ("unchecked_div", Arity::Binary, |args| {
        binary("/", args[0], args[1])
    }),
    ("unchecked_rem", Arity::Binary, |args| {
        binary("%", args[0], args[1])
    }),
    ("exact_div", Arity::Binary, exact_quotient),
    ("unchecked_shl", Arity::Shift, |args| {
        short_shift("<<", args)
    }),
    ("unchecked_shr", Arity::Shift, |args| {
        short_shift(">>", args)
    }),
    ("rotate_left", Arity::Rotation, |args| {
        rotated(args[0], args[1].bits)
    }),
    ("rotate_right", Arity::Rotation, |args| {
        rotated(args[0], args[1].bits.wrapping_neg())
    }),
];

/// Float functions whose results IEEE 754 defines exactly, each with its number of operands. `#`
/// stands for the float type.
const ON_FLOATS: [(&str, usize, Semantics); 8] = [
    ("intrinsics::sqrt#", 1, |args| mapped(args[0], f64::sqrt)),
    ("intrinsics::floor#", 1, |args| mapped(args[0], f64::floor)),
    ("intrinsics::ceil#", 1, |args| mapped(args[0], f64::ceil)),
    ("intrinsics::trunc#", 1, |args| mapped(args[0], f64::trunc)),
    ("intrinsics::round#", 1, |args| mapped(args[0], f64::round)),
    ("intrinsics::fma#", 3, fused),
    ("#::abs", 1, |args| mapped(args[0], f64::abs)),
    ("#::copysign", 2, |args| {
        mapped(args[0], |float| float.copysign(args[1].float())).filter(|_| !args[1].is_nan())
    }),
];

fn count(bits: u32) -> Option<Scalar> {
    Some(U32.of(bits.into()))
}

fn nonzero(scalar: Scalar) -> Option<Scalar> {
    (scalar.bits != 0).then_some(scalar)
}

fn leading_zeros(scalar: Scalar) -> Option<Scalar> {
    count(scalar.bits.leading_zeros() - (128 - scalar.prim.width))
}

fn trailing_zeros(scalar: Scalar) -> Option<Scalar> {
    count(scalar.bits.trailing_zeros().min(scalar.prim.width))
}

fn mirrored(scalar: Scalar, mirror: fn(u128) -> u128) -> Option<Scalar> {
    Some(
        scalar
            .prim
            .of(mirror(scalar.bits) >> (128 - scalar.prim.width)),
    )
}

fn exact(operator: &str, args: &[Scalar]) -> Option<Scalar> {
    let (result, overflowed) = overflowing(operator, args[0], args[1]);
    (!overflowed).then_some(result)
}

fn saturating(operator: &str, args: &[Scalar]) -> Option<Scalar> {
    let prim = args[0].prim;
    let is_negative = prim.class == Class::Signed && args[1].wide() < 0;
    let limit = if is_negative == (operator == "-") {
        prim.max()
    } else {
        prim.min()
    };
    exact(operator, args).or(Some(limit))
}

fn exact_quotient(args: &[Scalar]) -> Option<Scalar> {
    (binary("%", args[0], args[1])?.bits == 0).then(|| binary("/", args[0], args[1]))?
}

fn short_shift(operator: &str, args: &[Scalar]) -> Option<Scalar> {
    binary(operator, args[0], args[1]).filter(|_| args[1].bits < u128::from(args[0].prim.width))
}

fn rotated(scalar: Scalar, left: u128) -> Option<Scalar> {
    let width = u128::from(scalar.prim.width);
    let left = left % width;
    Some(
        scalar
            .prim
            .of(scalar.bits << left | scalar.bits >> ((width - left) % width)),
    )
}

fn mapped(scalar: Scalar, function: impl Fn(f64) -> f64) -> Option<Scalar> {
    Some(scalar.prim.of_float(function(scalar.float())))
}

fn fused(args: &[Scalar]) -> Option<Scalar> {
    let [left, right, addend] = [0, 1, 2].map(|position| args[position].float());
    Some(args[0].prim.of_float(match args[0].prim.width {
        32 => (left as f32).mul_add(right as f32, addend as f32).into(),
        _ => left.mul_add(right, addend),
    }))
}

impl Writer<'_> {
    pub fn integer_intrinsic(&mut self) -> Option<()> {
        let (name, arity, semantics) = pick(self.rng, &ON_INTEGERS);
        let is_const = self.frame.is_const;
        let (first, prim) = self.scalar(|prim| match arity {
            Arity::Rotation => prim.class == Class::Unsigned && !is_const,
            _ => prim.is_integer(),
        })?;
        let (second, result) = match arity {
            Arity::Count => (None, U32),
            Arity::Unary => (None, prim),
            Arity::Binary => (Some(self.second_operand(&first, prim)), prim),
            Arity::Shift => {
                let amount = U32.of(self.rng.random_range(0..prim.width).into());
                (Some(Operand::literal(amount)), prim)
            }
            Arity::Rotation => (Some(self.second_operand(&first, U32)), prim),
        };
        let operands: Vec<_> = [first].into_iter().chain(second).collect();
        let text = format!("intrinsics::{name}({})", list(&operands));
        self.store(Operation::on_scalars(result, Form::Call, text, operands, semantics).lossy())
    }

    pub fn float_intrinsic(&mut self) -> Option<()> {
        let (first, prim) = self.scalar(Prim::is_float)?;
        if self.rng.random_bool(0.15) {
            let to = Prim::random(self.rng, Prim::is_integer);
            let text = format!("intrinsics::float_to_int_unchecked({first})");
            return self.store(Operation::on_scalars(
                to,
                Form::Call,
                text,
                vec![first],
                move |args| {
                    let (float, range) = (
                        args[0].float(),
                        [to.min(), to.max()].map(|end| end.cast(prim).float()),
                    );
                    (range[0] < float && float < range[1]).then(|| args[0].cast(to))
                },
            ));
        }
        let (name, arity, semantics) = pick(self.rng, &ON_FLOATS);
        let mut operands = vec![first];
        while operands.len() < arity {
            operands.push(self.second_operand(&operands[0], prim));
        }
        let text = format!("{}({})", name.replace('#', prim.name), list(&operands));
        self.store(Operation::on_scalars(prim, Form::Call, text, operands, semantics).lossy())
    }

    pub fn hint(&mut self) -> Option<()> {
        let condition = Operand::Copy(self.condition()?);
        if self.rng.random() {
            let name = pick(self.rng, &["likely", "unlikely"]);
            let text = format!("intrinsics::{name}({condition})");
            return self.store(Operation::identity(
                Type::prim(BOOL),
                Form::Call,
                text,
                condition,
            ));
        }
        let first = self.place(Usage::Read, &|_| true)?;
        let ty = first.ty.clone();
        let operands = vec![condition, Operand::Copy(first), self.operand(&ty)];
        let text = format!("intrinsics::select_unpredictable({})", list(&operands));
        self.store(
            Operation::new(ty, Form::Call, text, operands, |args| {
                Some(args[2 - args[0].scalar()?.bits as usize].clone())
            })
            .lossy(),
        )
    }

    /// A three-way comparison of two integers, or by `PartialOrd` of two values of any type.
    pub fn order(&mut self) -> Option<()> {
        let left = self.place(Usage::Read, &Type::is_plain)?;
        let ty = left.ty.clone();
        let operands = vec![Operand::Copy(left), self.operand(&ty)];
        let is_total = ty.is_prim(Prim::is_integer);
        let (function, result) = if is_total {
            ("intrinsics::three_way_compare", Type::ordering())
        } else {
            ("order", Type::option(Type::ordering()))
        };
        let text = format!("{function}({})", list(&operands));
        self.store(
            Operation::new(result, Form::Call, text, operands, move |args| {
                let order = args[0].compare(&args[1]);
                let order =
                    order.map(|order| Value::Variant((order as i8 + 1) as usize, Vec::new()));
                if is_total {
                    return order;
                }
                Some(Value::Variant(
                    order.is_some().into(),
                    order.into_iter().collect(),
                ))
            })
            .lossy(),
        )
    }

    pub fn memory_intrinsic(&mut self) -> Option<()> {
        let place = self.place(Usage::Borrow(PointerKind::Shared), &|_| true)?;
        let ty = place.ty.clone();
        if self.rng.random_bool(0.35) {
            let pointer = self.address_of(PointerKind::Const, place)?;
            let name = pick(self.rng, &["volatile_load", "unaligned_volatile_load"]);
            let text = format!("intrinsics::{name}({pointer})");
            return self.store(Operation::identity(
                ty,
                Form::Call,
                text,
                Operand::Copy(pointer.pointee()?),
            ));
        }
        let destination = self
            .overwritable(&ty, Usage::Borrow(PointerKind::Mut))
            .unwrap_or_else(|| {
                let local = self.private("v", ty.clone());
                self.frame.locals.push(local.clone());
                local
            });
        let to = self.address_of(PointerKind::Mut, destination)?;
        let (source, text) = if self.rng.random() {
            let text = format!("unit = intrinsics::volatile_store({to}, {place})");
            (place, text)
        } else {
            let from = self.address_of(PointerKind::Const, place)?;
            let name = pick(self.rng, &["copy", "copy_nonoverlapping"]);
            (
                from.pointee()?,
                format!("unit = intrinsics::{name}({from}, {to}, 1_usize)"),
            )
        };
        self.execute(&to.pointee()?, Operation::copy(ty, Operand::Copy(source)))?;
        self.continue_after("Call", &text);
        Some(())
    }
}
