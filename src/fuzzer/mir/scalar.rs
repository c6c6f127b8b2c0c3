//! The primitive types, their values and the casts between them.

use std::cmp::Ordering;
use std::fmt;

use rand::Rng as _;

use super::pick;
use crate::util::random::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Bool,
    Char,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Prim {
    pub class: Class,
    pub width: u32,
    pub name: &'static str,
}

pub const BOOL: Prim = Prim::new("bool", Class::Bool, 8);
pub const I8: Prim = Prim::new("i8", Class::Signed, 8);
pub const ISIZE: Prim = Prim::new("isize", Class::Signed, 64);
pub const U8: Prim = Prim::new("u8", Class::Unsigned, 8);
pub const U32: Prim = Prim::new("u32", Class::Unsigned, 32);
pub const USIZE: Prim = Prim::new("usize", Class::Unsigned, 64);

pub const PRIMS: [Prim; 16] = [
    I8,
    Prim::new("i16", Class::Signed, 16),
    Prim::new("i32", Class::Signed, 32),
    Prim::new("i64", Class::Signed, 64),
    Prim::new("i128", Class::Signed, 128),
    ISIZE,
    U8,
    Prim::new("u16", Class::Unsigned, 16),
    U32,
    Prim::new("u64", Class::Unsigned, 64),
    Prim::new("u128", Class::Unsigned, 128),
    USIZE,
    Prim::new("f32", Class::Float, 32),
    Prim::new("f64", Class::Float, 64),
    Prim::new("char", Class::Char, 32),
    BOOL,
];

impl Prim {
    const fn new(name: &'static str, class: Class, width: u32) -> Self {
        Self { class, width, name }
    }

    /// `wanted` must accept at least one primitive.
    pub fn random(rng: &mut Rng, wanted: impl Fn(Self) -> bool) -> Self {
        let choices: Vec<_> = PRIMS.into_iter().filter(|&prim| wanted(prim)).collect();
        pick(rng, &choices)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Signed | Class::Unsigned)
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_float()
    }

    /// A cast to the same type is a coercion, which custom MIR cannot express.
    pub fn casts_to(self, target: Self) -> bool {
        self != target
            && match target.class {
                Class::Signed | Class::Unsigned => true,
                Class::Float => self.is_number(),
                Class::Char => self == U8,
                Class::Bool => false,
            }
    }

    pub fn max(self) -> Scalar {
        let unused = 128 - self.width + u32::from(self.class == Class::Signed);
        self.of(u128::MAX >> unused)
    }

    pub fn min(self) -> Scalar {
        self.of(!self.max().bits)
    }

    /// The value of this type that `bits` truncates to.
    pub fn of(self, bits: u128) -> Scalar {
        Scalar {
            prim: self,
            bits: bits & (u128::MAX >> (128 - self.width)),
        }
    }

    pub fn of_float(self, float: f64) -> Scalar {
        match self.width {
            32 => self.of((float as f32).to_bits().into()),
            _ => self.of(float.to_bits().into()),
        }
    }

    pub fn random_value(self, rng: &mut Rng) -> Scalar {
        const FLOATS: [f64; 7] = [0.0, -0.0, 1.0, 1e-40, 3e38, f64::INFINITY, f64::NAN];
        match (self.class, rng.random_range(0..10)) {
            (Class::Bool, _) => rng.random::<bool>().into(),
            (Class::Char, 0..5) => self.of(rng.random_range(0x20..0x7f)),
            (Class::Char, _) => self.of(rng.random::<char>().into()),
            (Class::Float, 0) => self.of_float(pick(rng, &FLOATS)),
            (Class::Float, 1..4) => self.of_float(rng.random_range(-1e12..1e12)),
            (Class::Float, _) => self.of_float(f64::from(rng.random::<i16>()) / 16.0),
            (_, 0) => pick(rng, &[self.min(), self.max(), self.of(u128::MAX)]),
            (_, 1) => self.of(1 << rng.random_range(0..self.width)),
            (_, 2..5) => self.of(rng.random_range(0..20)),
            _ => self.of(rng.random()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub prim: Prim,
    pub bits: u128,
}

impl Scalar {
    /// What `as i128` gives.
    pub fn wide(self) -> i128 {
        let unused = 128 - self.prim.width;
        match self.prim.class {
            Class::Signed => (self.bits << unused) as i128 >> unused,
            _ => self.bits as i128,
        }
    }

    pub fn float(self) -> f64 {
        match self.prim.width {
            32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits as u64),
        }
    }

    pub fn is_nan(self) -> bool {
        self.prim.is_float() && self.float().is_nan()
    }

    pub fn is_valid(self) -> bool {
        match self.prim.class {
            Class::Bool => self.bits < 2,
            Class::Char => char::from_u32(self.bits as u32).is_some(),
            _ => true,
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        match self.prim.class {
            Class::Float => self.float().partial_cmp(&other.float()),
            Class::Signed => Some(self.wide().cmp(&other.wide())),
            _ => Some(self.bits.cmp(&other.bits)),
        }
    }

    pub fn cast(self, to: Prim) -> Self {
        match (self.prim.class, to.class) {
            (Class::Float, Class::Float) => to.of_float(self.float()),
            (Class::Float, Class::Signed) => {
                to.of((self.float() as i128).clamp(to.min().wide(), to.max().wide()) as u128)
            }
            (Class::Float, _) => to.of((self.float() as u128).min(to.max().bits)),
            // Going through `f64` would round twice.
            (Class::Signed, Class::Float) if to.width == 32 => {
                to.of_float((self.wide() as f32).into())
            }
            (_, Class::Float) if to.width == 32 => to.of_float((self.bits as f32).into()),
            (Class::Signed, Class::Float) => to.of_float(self.wide() as f64),
            (_, Class::Float) => to.of_float(self.bits as f64),
            _ => to.of(self.wide() as u128),
        }
    }
}

impl From<bool> for Scalar {
    fn from(flag: bool) -> Self {
        BOOL.of(flag.into())
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (name, float) = (self.prim.name, self.float());
        match self.prim.class {
            Class::Bool => write!(out, "{}", self.bits != 0),
            Class::Char => {
                let character = char::from_u32(self.bits as u32).unwrap_or_default();
                write!(out, "'{}'", character.escape_default())
            }
            Class::Signed => write!(out, "{}_{name}", self.wide()),
            Class::Unsigned => write!(out, "{}_{name}", self.bits),
            Class::Float if float.is_nan() => write!(out, "{name}::NAN"),
            Class::Float if float == f64::INFINITY => write!(out, "{name}::INFINITY"),
            Class::Float if float.is_infinite() => write!(out, "{name}::NEG_INFINITY"),
            Class::Float if self.prim.width == 32 => write!(out, "{:?}_{name}", float as f32),
            Class::Float => write!(out, "{float:?}_{name}"),
        }
    }
}
