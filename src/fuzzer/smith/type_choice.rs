//! Random choice of types.

use super::Smith;
use super::scope::Access;
use super::ty::{INTS, Ty};

/// The largest `Ty::size`. It bounds memory, and the work of one clone or digest.
const MAX_SIZE: usize = 24;

impl Smith {
    pub(super) fn int_type(&mut self) -> Ty {
        if self.chance(10) {
            return Ty::Int(self.one_of(&INTS));
        }
        let index = self.between(0..=self.ints.len() - 1);
        Ty::Int(self.ints[index])
    }

    pub(super) fn scalar_type(&mut self) -> Ty {
        match self.between(0..=11) {
            0 | 1 => Ty::Bool,
            2 => Ty::Char,
            3 => Ty::Float(self.one_of(&["f32", "f64"])),
            _ => self.int_type(),
        }
    }

    pub(super) fn any_type(&mut self) -> Ty {
        self.type_where(|_| true)
    }

    /// Falls back on an integer type, whether that is `wanted` or not.
    pub(super) fn type_where(&mut self, wanted: impl Fn(&Ty) -> bool) -> Ty {
        for _ in 0..20 {
            let ty = self.nested_type(2);
            if ty.size() <= MAX_SIZE && (ty.is_copy() || !self.body.is_const) && wanted(&ty) {
                return ty;
            }
        }
        self.int_type()
    }

    /// Mostly the type of something in scope, so that data flows from one statement to the next.
    pub(super) fn type_from_scope(&mut self, wanted: impl Fn(&Ty) -> bool) -> Ty {
        if self.chance(75)
            && let Some(place) = self.find_place(Access::Read, &wanted)
        {
            return place.ty;
        }
        self.type_where(wanted)
    }

    fn nested_type(&mut self, depth: usize) -> Ty {
        let inner = |smith: &mut Self| smith.nested_type(depth - 1);
        let drawn = match self.between(0..=if depth == 0 { 15 } else { 27 }) {
            0..=4 => None,
            5 => Some(self.one_of(&[Ty::Str, Ty::String, Ty::String])),
            6..=10 => self.adt_type(),
            11..=13 => self.any_of(&self.type_params.clone()),
            14 | 15 => {
                let drawn = self.any_of(&self.traits.clone());
                drawn.filter(|it| it.is_object()).map(|it| it.object())
            }
            16..=18 => Some(Ty::Tuple(self.several(1..=3, inner).into())),
            19 | 20 => Some(Ty::Array(inner(self).into(), self.between(1..=4))),
            21 | 22 => Some(Ty::Vec(inner(self).into())),
            23 => Some(Ty::Box(inner(self).into())),
            24 => Some(self.one_of(&[Ty::Box, Ty::Rc])(inner(self).into())),
            25 | 26 => Some(Ty::Option(inner(self).into())),
            _ => Some(Ty::Result([inner(self), inner(self)].into())),
        };
        drawn.unwrap_or_else(|| self.scalar_type())
    }

    fn adt_type(&mut self) -> Option<Ty> {
        let adt = self.any_of(&self.adts.clone())?;
        let mut substitution = Vec::new();
        for param in &adt.arguments {
            let argument = match self.any_of(&self.type_params.clone()) {
                Some(outer) if self.chance(50) => outer,
                _ if self.chance(20) => Ty::String,
                _ => self.scalar_type(),
            };
            substitution.push((param.clone(), argument));
        }
        Some(Ty::Adt(adt).substitute(&substitution))
    }
}
