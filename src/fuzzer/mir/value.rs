//! The values in the abstract machine's memory.

use rand::Rng as _;

use super::scalar::Scalar;
use super::types::{PointerKind, Shape, Type};
use crate::util::random::Rng;

/// A step from a value to a field or an element of it.
#[derive(Clone, Copy, PartialEq)]
pub struct Part {
    pub variant: usize,
    pub index: usize,
}

/// A piece of memory, and the loan by which it is reached unless it is named directly.
#[derive(Clone)]
pub struct Target {
    pub slot: usize,
    pub path: Vec<Part>,
    pub loan: Option<usize>,
}

impl Target {
    pub fn whole(slot: usize) -> Self {
        Self {
            slot,
            path: Vec::new(),
            loan: None,
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let mut pairs = self.path.iter().zip(&other.path);
        self.slot == other.slot
            && pairs
                .find(|(ours, theirs)| ours != theirs)
                .is_none_or(|(ours, theirs)| ours.variant != theirs.variant)
    }
}

#[derive(Clone)]
pub enum Value {
    Uninit,
    Scalar(Scalar),
    Null,
    Pointer(Target),
    /// The fields of a tuple, an array or a struct, which may be initialised in part.
    Fields(Vec<Value>),
    /// The active variant of an enum or a union, which is initialised as a whole.
    Variant(usize, Vec<Value>),
}

impl Value {
    pub fn uninit(ty: &Type) -> Self {
        match ty.variants.first() {
            Some(only) if !ty.has_alternatives() => {
                Self::Fields(only.fields.iter().map(|ty| Self::uninit(ty)).collect())
            }
            _ => Self::Uninit,
        }
    }

    pub fn aggregate(ty: &Type, variant: usize, parts: Vec<Self>) -> Self {
        if ty.has_alternatives() {
            Self::Variant(variant, parts)
        } else {
            Self::Fields(parts)
        }
    }

    /// A random value, and its text as a constant expression. `ty` is neither a reference nor
    /// opaque.
    pub fn random(rng: &mut Rng, ty: &Type) -> (Self, String) {
        match ty.shape {
            Shape::Prim(prim) => {
                let scalar = prim.random_value(rng);
                (Self::Scalar(scalar), scalar.to_string())
            }
            Shape::Pointer(PointerKind::Const, _) => (Self::Null, "ptr::null()".into()),
            Shape::Pointer(..) => (Self::Null, "ptr::null_mut()".into()),
            _ => {
                let variant = rng.random_range(..ty.variants.len());
                let fields = ty.variants[variant].fields.iter();
                let (parts, texts): (_, Vec<_>) = fields.map(|ty| Self::random(rng, ty)).unzip();
                (
                    Self::aggregate(ty, variant, parts),
                    ty.construct(variant, texts),
                )
            }
        }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            _ => None,
        }
    }

    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Pointer(target) => Some(target),
            _ => None,
        }
    }

    pub fn variant(&self) -> Option<usize> {
        match self {
            Self::Fields(_) => Some(0),
            Self::Variant(variant, _) => Some(*variant),
            _ => None,
        }
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Fields(parts) | Self::Variant(_, parts) => parts,
            _ => &[],
        }
    }

    /// `None` if the path leads out of bounds or into a variant that is not the present one.
    pub fn at(&self, path: &[Part]) -> Option<&Self> {
        path.iter().try_fold(self, |value, part| {
            value
                .parts()
                .get(part.index)
                .filter(|_| value.variant() == Some(part.variant))
        })
    }

    pub fn at_mut(&mut self, path: &[Part]) -> Option<&mut Self> {
        path.iter().try_fold(self, |value, part| match value {
            Self::Fields(parts) => parts.get_mut(part.index),
            Self::Variant(variant, parts) if *variant == part.variant => parts.get_mut(part.index),
            _ => None,
        })
    }

    pub fn is_init(&self) -> bool {
        !matches!(self, Self::Uninit) && self.parts().iter().all(Self::is_init)
    }

    pub fn has_data(&self) -> bool {
        matches!(self, Self::Scalar(_) | Self::Variant(..))
            || self.parts().iter().any(Self::has_data)
    }

    pub fn forget(&mut self) {
        match self {
            Self::Fields(parts) => parts.iter_mut().for_each(Self::forget),
            _ => *self = Self::Uninit,
        }
    }

    /// Compares as a derived `PartialOrd` does, given that discriminants rise with the variants.
    pub fn compare(&self, other: &Self) -> Option<std::cmp::Ordering> {
        if let (Self::Scalar(ours), Self::Scalar(theirs)) = (self, other) {
            return ours.compare(*theirs);
        }
        let mut order = self.variant().cmp(&other.variant());
        for (ours, theirs) in self.parts().iter().zip(other.parts()) {
            if order.is_eq() {
                order = ours.compare(theirs)?;
            }
        }
        Some(order)
    }
}
