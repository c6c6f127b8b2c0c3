//! Statements that make, convert and move pointers. No address reaches the checksum.

use rand::Rng as _;

use super::pick;
use super::place::{Operand, Place};
use super::scalar::{BOOL, ISIZE, USIZE};
use super::select::Usage;
use super::types::PointerKind::{self, Const, Mut, Shared, Unique};
use super::types::{Ty, Type};
use super::value::{Part, Target, Value};
use super::writer::{Form, Operation, Writer};

/// The position in its array of the element that `pointer` points to.
fn position(pointer: &Value) -> Option<i128> {
    Some(pointer.target()?.path.last()?.index as i128)
}

impl Writer<'_> {
    /// A new private local that points to `place`.
    pub fn address_of(&mut self, kind: PointerKind, place: Place) -> Option<Place> {
        let operator = match kind {
            Const => "&raw const ",
            Mut => "&raw mut ",
            Shared => "&",
            Unique => "&mut ",
        };
        let text = format!("{operator}{place}");
        self.lend(kind, place, &text)
    }

    fn lend(&mut self, kind: PointerKind, place: Place, text: &str) -> Option<Place> {
        let pointer = self.private("p", Type::pointer(kind, place.ty.clone()));
        let destination = Target::whole(pointer.slot);
        self.perform(move |machine| {
            let target = machine.locate(&place)?;
            let lent = machine.borrow(&target, kind)?;
            machine.write(&destination, Value::Pointer(lent))
        })?;
        self.frame.body.statement(&format!("{pointer} = {text}"));
        Some(pointer)
    }

    /// A new local that points to some place of type `pointee`, which is made if there is none.
    pub fn pointer_to(&mut self, kind: PointerKind, pointee: &Ty) -> Option<Place> {
        let place = self
            .place(Usage::Borrow(kind), &|ty| ty == &**pointee)
            .or_else(|| {
                let operation = Operation::copy(pointee.clone(), self.operand(pointee));
                self.store_new(operation)
            })?;
        let pointer = self.address_of(kind, place)?;
        self.frame.locals.push(pointer.clone());
        Some(pointer)
    }

    pub fn borrow(&mut self) -> Option<()> {
        let kind = pick(self.rng, &[Const, Mut, Mut, Shared, Unique]);
        let place = self.place(Usage::Borrow(kind), &|_| true)?;
        let pointer = self.address_of(kind, place)?;
        self.frame.locals.push(pointer);
        Some(())
    }

    pub fn borrow_static(&mut self) -> Option<()> {
        let item = pick(self.rng, &self.statics);
        let (kind, function) = if item.is_mutable {
            (Mut, "StaticMut")
        } else {
            (Shared, "Static")
        };
        let text = format!("{function}({})", item.place);
        let pointer = self.lend(kind, item.place, &text)?;
        self.frame.locals.push(pointer);
        Some(())
    }

    pub fn write_through(&mut self) -> Option<()> {
        let place = self.place(Usage::WriteThrough, &|_| true)?;
        let operation = if place.ty.variants.is_empty() || self.rng.random() {
            Operation::copy(place.ty.clone(), self.operand(&place.ty))
        } else {
            self.construction(&place.ty)
        };
        self.store_in(&place, operation)
    }

    /// Copies a pointer into a local, where it can be dereferenced. Sometimes casts its mutability.
    pub fn copy_pointer(&mut self) -> Option<()> {
        let place = self.place(Usage::Read, &|ty| ty.as_pointer().is_some())?;
        let (ty, source) = (place.ty.clone(), Operand::Copy(place));
        let (kind, pointee) = ty.as_pointer()?;
        let operation = if self.rng.random_bool(0.7) {
            Operation::copy(ty.clone(), source)
        } else {
            let other = Type::pointer(if kind == Mut { Const } else { Mut }, pointee.clone());
            Operation::identity(
                other,
                Form::Statement,
                format!("CastPtrToPtr({source})"),
                source,
            )
        };
        self.store_new(operation).map(drop)
    }

    /// Casts a pointer to an integer and back.
    pub fn expose(&mut self) -> Option<()> {
        let place = self.place(Usage::Borrow(Mut), &|_| true)?;
        let pointer = self.address_of(Mut, place)?;
        let (ty, text) = (pointer.ty.clone(), format!("{pointer} as usize"));
        let exposure = Operation::identity(
            Type::prim(USIZE),
            Form::Statement,
            text,
            Operand::Copy(pointer),
        );
        let address = self.store_private("address", exposure)?;
        let text = format!("{address} as {}", ty.name);
        self.store_new(Operation::identity(
            ty,
            Form::Statement,
            text,
            Operand::Copy(address),
        ))
        .map(drop)
    }

    /// A new private local that points to some array.
    fn array_pointer(&mut self, kind: PointerKind) -> Option<Place> {
        let array = self.place(Usage::Borrow(kind), &|ty| ty.as_array().is_some())?;
        self.address_of(kind, array)
    }

    /// A pointer to an array's first element. It borrows the whole array, so it may be offset to
    /// any other element.
    fn first_element(&mut self, kind: PointerKind, array: &Place) -> Option<Place> {
        let ty = Type::pointer(kind, array.pointee()?.ty.as_array()?.0.clone());
        let (text, operands) = (
            format!("CastPtrToPtr({array})"),
            vec![Operand::Copy(array.clone())],
        );
        let cast = Operation::new(ty, Form::Statement, text, operands, |args| {
            let mut target = args[0].target()?.clone();
            target.path.push(Part {
                variant: 0,
                index: 0,
            });
            Some(Value::Pointer(target))
        });
        self.store_private("p", cast)
    }

    fn advance(&mut self, element: &Place, count: Operand, length: usize) -> Option<Place> {
        let text = format!("Offset({element}, {count})");
        let operands = vec![Operand::Copy(element.clone()), count];
        self.store_new(Operation::new(
            element.ty.clone(),
            Form::Statement,
            text,
            operands,
            move |args| {
                let index = usize::try_from(position(&args[0])? + args[1].scalar()?.wide()).ok()?;
                let mut target = args[0].target()?.clone();
                target.path.last_mut()?.index = index;
                (index < length).then_some(Value::Pointer(target))
            },
        ))
    }

    /// Offsets a pointer into an array by a computed count, sometimes steps back by one, and then
    /// compares the result with the pointer to the first element.
    pub fn offset(&mut self) -> Option<()> {
        let kind = pick(self.rng, &[Const, Mut]);
        let array = self.array_pointer(kind)?;
        let length = array.pointee()?.ty.as_array()?.1;
        let first = self.first_element(kind, &array)?;
        let count = self.index_below(Operand::literal(USIZE.of(length as u128)))?;
        let mut element = self.advance(&first, Operand::Copy(count), length)?;
        if self.rng.random() {
            element = self.advance(&element, Operand::literal(ISIZE.of(u128::MAX)), length)?;
        }
        let ends = vec![Operand::Copy(element.clone()), Operand::Copy(first.clone())];
        if kind == Const {
            let text = format!("intrinsics::ptr_offset_from({element}, {first})");
            self.store(Operation::new(
                Type::prim(ISIZE),
                Form::Call,
                text,
                ends,
                |args| Some(Value::Scalar(ISIZE.of(position(&args[0])? as u128))),
            ))
        } else {
            let text = format!("{element} {} {first}", pick(self.rng, &["!=", ">"]));
            self.store(Operation::new(
                Type::prim(BOOL),
                Form::Statement,
                text,
                ends,
                |args| Some(Value::Scalar((position(&args[0])? > 0).into())),
            ))
        }
    }

    /// Reads an element of an array through a wide pointer.
    pub fn slice(&mut self) -> Option<()> {
        let thin = self.array_pointer(Const)?;
        let array = thin.pointee()?.ty;
        let (element, length) = array.as_array()?;
        let length = USIZE.of(length as u128);
        let ty = Type::opaque(format!("*const [{}]", element.name));
        let text = format!("intrinsics::aggregate_raw_ptr({thin}, {length})");
        let widening = Operation::identity(ty, Form::Call, text, Operand::Copy(thin.clone()));
        let mut wide = self.store_private("slice", widening)?;
        let text = format!("PtrMetadata({wide})");
        let metadata = Operation::identity(
            Type::prim(USIZE),
            Form::Statement,
            text,
            Operand::literal(length),
        );
        let bound = self.store_private("length", metadata)?;
        let index = self.index_below(Operand::Copy(bound))?;
        // The abstract machine has no slices, so it treats this as a pointer to the array.
        wide.ty = thin.ty;
        let source = Operand::Copy(wide.pointee()?.element(&index)?);
        self.store(Operation::copy(element.clone(), source))
    }
}
