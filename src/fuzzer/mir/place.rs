//! Places and operands, each with its text.

use std::fmt;

use super::scalar::Scalar;
use super::types::{Shape, Ty};
use super::value::{Part, Value};

#[derive(Clone, Copy)]
pub enum Projection {
    Part(Part),
    /// An array element whose index is the local in this slot.
    Index(usize),
}

#[derive(Clone)]
pub struct Place {
    pub slot: usize,
    /// Runtime MIR allows a dereference only as the first projection.
    pub is_indirect: bool,
    pub projections: Vec<Projection>,
    /// Inside a packed struct. The place may be unaligned, so it is never borrowed or used as the
    /// destination of a call.
    pub is_packed: bool,
    /// Inside an enum or a union. Moving the place out could corrupt the enum's discriminant.
    pub is_in_variant: bool,
    pub ty: Ty,
    text: String,
}

impl Place {
    pub fn local(slot: usize, ty: Ty, name: String) -> Self {
        Self {
            slot,
            is_indirect: false,
            projections: Vec::new(),
            is_packed: false,
            is_in_variant: false,
            ty,
            text: name,
        }
    }

    pub fn is_local(&self) -> bool {
        !self.is_indirect && self.projections.is_empty()
    }

    /// What this local points to.
    pub fn pointee(&self) -> Option<Self> {
        let ty = self.ty.as_pointer()?.1.clone();
        Some(Self {
            is_indirect: true,
            ..Self::local(self.slot, ty, format!("(*{self})"))
        })
    }

    pub fn field(mut self, variant: usize, index: usize) -> Self {
        let ty = self.ty.variants[variant].fields[index].clone();
        self.text = if self.ty.is_enum() {
            format!(
                "place!(Field::<{}>(Variant({self}, {variant}), {index}))",
                ty.name
            )
        } else {
            format!("{self}.{}", self.ty.field_name(variant, index))
        };
        self.is_packed |= matches!(self.ty.shape, Shape::Struct { is_packed: true });
        self.is_in_variant |= self.ty.has_alternatives();
        self.projections
            .push(Projection::Part(Part { variant, index }));
        Self { ty, ..self }
    }

    pub fn element(mut self, index: &Self) -> Option<Self> {
        self.ty = self.ty.as_array()?.0.clone();
        self.text = format!("{self}[{index}]");
        self.projections.push(Projection::Index(index.slot));
        Some(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

#[derive(Clone)]
pub enum Operand {
    Copy(Place),
    Move(Place),
    Constant(Value, String),
}

impl Operand {
    pub fn literal(scalar: Scalar) -> Self {
        Self::Constant(Value::Scalar(scalar), scalar.to_string())
    }

    /// Custom MIR treats `()` as an aggregate and not as an operand, so a named constant is used.
    pub fn unit() -> Self {
        Self::Constant(Value::Fields(Vec::new()), "UNIT".into())
    }

    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Copy(place) | Self::Move(place) => Some(place),
            Self::Constant(..) => None,
        }
    }

    pub fn copied(self) -> Self {
        match self {
            Self::Move(place) => Self::Copy(place),
            other => other,
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Copy(place) => place.fmt(out),
            Self::Move(place) => write!(out, "Move({place})"),
            Self::Constant(_, text) => out.write_str(text),
        }
    }
}
