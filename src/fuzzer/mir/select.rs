//! The choice of places and operands, which favours values that nothing has read yet.

use rand::Rng as _;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::place::{Operand, Place};
use super::scalar::{Prim, Scalar, USIZE};
use super::types::{PointerKind, Shape, Ty, Type};
use super::value::{Target, Value};
use super::writer::{Operation, Writer};

const TRIES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Read,
    Write,
    /// Read, then written.
    Update,
    WriteThrough,
    /// The destination of a call, which nothing may alias while the call lasts.
    Return,
    Borrow(PointerKind),
}

impl Usage {
    fn writes(self) -> bool {
        match self {
            Self::Read => false,
            Self::Borrow(kind) => kind.is_mutable(),
            _ => true,
        }
    }

    fn reads(self) -> bool {
        match self {
            Self::Borrow(kind) => kind.is_reference(),
            _ => matches!(self, Self::Read | Self::Update),
        }
    }
}

impl Writer<'_> {
    pub fn peek(&self, place: &Place) -> Option<&Value> {
        self.machine.peek(&self.machine.resolve(place)?)
    }

    pub fn value_of(&self, operand: &Operand) -> Option<Scalar> {
        self.peek(operand.place()?)?.scalar()
    }

    /// The locals and pointees that contain a `wanted` type, each as its position in
    /// `frame.locals`, whether the local is dereferenced, and a weight.
    fn roots(&self, usage: Usage, wanted: &dyn Fn(&Type) -> bool) -> Vec<(usize, bool, u32)> {
        let mut roots = Vec::new();
        for (position, local) in self.frame.locals.iter().enumerate() {
            let Some(value) = self.machine.peek(&Target::whole(local.slot)) else {
                continue;
            };
            if let (Some((kind, pointee)), Some(target)) = (local.ty.as_pointer(), value.target())
                && usage != Usage::Return
                && (kind.is_mutable() || !usage.writes())
                && pointee.contains(wanted)
                && self.machine.permits(target, usage.writes())
            {
                roots.push((position, true, 8));
            }
            let overwrites = matches!(usage, Usage::Write | Usage::Return);
            let weight = match (self.machine.is_unread(local.slot), value) {
                (_, Value::Uninit) if usage.reads() => 0,
                (true, Value::Scalar(_) | Value::Pointer(_)) if overwrites => 0,
                (is_unread, _) if is_unread == overwrites => 1,
                _ => 6,
            };
            if weight > 0
                && usage != Usage::WriteThrough
                && !local.ty.is_reference()
                && local.ty.contains(wanted)
            {
                roots.push((position, false, weight));
            }
        }
        roots
    }

    fn descend(&mut self, mut place: Place, wanted: &dyn Fn(&Type) -> bool) -> Option<Place> {
        loop {
            let ty = place.ty.clone();
            let part = self.peek(&place)?.variant().and_then(|variant| {
                let fields = ty.variants[variant].fields.iter().enumerate();
                // Unit fields are skipped, so that no chosen place has size zero.
                let fitting =
                    fields.filter(|(_, field)| field.name != "()" && field.contains(wanted));
                Some((variant, fitting.choose(self.rng)?.0))
            });
            if wanted(&ty) && (part.is_none() || self.rng.random_bool(0.6)) {
                return Some(place);
            }
            let (variant, index) = part?;
            place = match ty.as_array() {
                Some((_, length)) => place.element(&self.any_index(length, index)?)?,
                None => place.field(variant, index),
            };
        }
    }

    pub fn place(&mut self, usage: Usage, wanted: &dyn Fn(&Type) -> bool) -> Option<Place> {
        let roots = self.roots(usage, wanted);
        (0..TRIES).find_map(|_| {
            let &(position, is_indirect, _) =
                roots.choose_weighted(self.rng, |root| root.2).ok()?;
            let local = &self.frame.locals[position];
            let root = if is_indirect {
                local.pointee()?
            } else {
                local.clone()
            };
            let place = self.descend(root, wanted)?;
            let is_misaligned =
                place.is_packed && matches!(usage, Usage::Return | Usage::Borrow(_));
            (!is_misaligned && (!usage.reads() || self.peek(&place)?.is_init())).then_some(place)
        })
    }

    /// An existing place of type `ty` to assign to, or `None` if a new local should be used.
    pub fn overwritable(&mut self, ty: &Type, usage: Usage) -> Option<Place> {
        self.rng
            .random_bool(0.6)
            .then(|| self.place(usage, &|other| other == ty))?
    }

    fn indices_where(&self, wanted: impl Fn(usize) -> bool) -> Vec<Place> {
        let fits = |index: &&Place| {
            let value = self.peek(index).and_then(Value::scalar);
            value.is_some_and(|value| wanted(value.bits as usize))
        };
        self.frame.indices.iter().filter(fits).cloned().collect()
    }

    /// A local that holds `position`.
    pub fn index(&mut self, position: usize) -> Option<Place> {
        self.indices_where(|value| value == position)
            .pop()
            .or_else(|| {
                let literal = Operand::literal(USIZE.of(position as u128));
                let index = self.store_private("i", Operation::copy(Type::prim(USIZE), literal))?;
                self.frame.indices.push(index.clone());
                Some(index)
            })
    }

    fn any_index(&mut self, length: usize, fallback: usize) -> Option<Place> {
        let known = self
            .indices_where(|value| value < length)
            .choose(self.rng)
            .cloned();
        known
            .filter(|_| self.rng.random_bool(0.8))
            .or_else(|| self.index(fallback))
    }

    /// A copy of `place`, or now and then a move.
    pub fn consume(&mut self, place: Place) -> Operand {
        // Nothing is moved inside a loop: the next iteration would read the moved place.
        let may_move =
            !place.is_indirect && !place.is_in_variant && self.frame.loop_effects.is_none();
        if may_move && self.rng.random_bool(0.12) {
            Operand::Move(place)
        } else {
            Operand::Copy(place)
        }
    }

    pub fn scalar(&mut self, wanted: impl Fn(Prim) -> bool) -> Option<(Operand, Prim)> {
        let place = self.place(Usage::Read, &|ty| ty.is_prim(&wanted))?;
        let prim = place.ty.as_prim()?;
        Some((self.consume(place), prim))
    }

    /// A second operand that differs from the first, since `x - x` would not depend on `x`.
    pub fn second_operand(&mut self, first: &Operand, prim: Prim) -> Operand {
        let second = self.operand(&Type::prim(prim));
        let value = self.value_of(&second);
        if second.place().is_some() && value != self.value_of(first) {
            return second;
        }
        let converted = self.rng.random_bool(0.4).then(|| {
            let (source, _) = self.scalar(|from| from.casts_to(prim))?;
            self.store_new(Operation::cast(source.copied(), prim))
        });
        match converted.flatten() {
            Some(local) => Operand::Copy(local),
            None => Operand::literal(prim.random_value(self.rng)),
        }
    }

    /// An operand of type `ty`, which must not be a reference. If no place has that type, a value
    /// is constructed or a constant is used.
    pub fn operand(&mut self, ty: &Ty) -> Operand {
        if ty.name == "()" {
            return Operand::unit();
        }
        let found = self
            .rng
            .random_bool(0.9)
            .then(|| self.place(Usage::Read, &|other| other == &**ty));
        let place = found.flatten().or_else(|| match &ty.shape {
            Shape::Prim(_) => None,
            Shape::Pointer(kind, pointee) => self.pointer_to(*kind, pointee),
            _ if self.rng.random_bool(0.25) => None,
            _ => {
                let operation = self.construction(ty);
                self.store_new(operation)
            }
        });
        match place {
            Some(place) => self.consume(place),
            None => self.constant(ty),
        }
    }
}
