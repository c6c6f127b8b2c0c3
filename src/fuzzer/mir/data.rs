//! Statements that copy, build and reinterpret values of any type.

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::pick;
use super::place::{Operand, Place};
use super::scalar::{Class, PRIMS, Prim, USIZE};
use super::select::Usage;
use super::types::{Shape, Ty, Type};
use super::value::Value;
use super::writer::{Form, Operation, Writer};

/// For a primitive or an array of primitives: that primitive, and how many of it there are.
fn elements(ty: &Type) -> Option<(Prim, u32)> {
    match ty.as_array() {
        Some((element, length)) => Some((element.as_prim()?, length as u32)),
        None => Some((ty.as_prim()?, 1)),
    }
}

/// The bits of a value of at most 16 bytes. `None` if it holds a NaN, whose bits are unspecified.
fn bits_of(value: &Value) -> Option<u128> {
    let defined = |value: &Value| value.scalar().filter(|scalar| !scalar.is_nan());
    match value {
        Value::Fields(parts) => parts.iter().zip(0..).try_fold(0, |bits, (part, position)| {
            let part = defined(part)?;
            Some(bits | part.bits << (position * part.prim.width))
        }),
        _ => Some(defined(value)?.bits),
    }
}

fn from_bits(bits: u128, prim: Prim, count: u32) -> Option<Value> {
    let mut parts = (0..count).map(|position| {
        let part = prim.of(bits >> (position * prim.width));
        part.is_valid().then_some(Value::Scalar(part))
    });
    match count {
        1 => parts.next()?,
        _ => parts.collect::<Option<_>>().map(Value::Fields),
    }
}

impl Operation {
    pub fn aggregate(ty: &Ty, variant: usize, operands: Vec<Operand>) -> Self {
        let (text, built) = (ty.construct(variant, &operands), ty.clone());
        Self::new(ty.clone(), Form::Statement, text, operands, move |parts| {
            Some(Value::aggregate(&built, variant, parts.to_vec()))
        })
    }
}

impl Writer<'_> {
    pub fn copy(&mut self) -> Option<()> {
        let place = self.place(Usage::Read, &|_| true)?;
        let operation = Operation::copy(place.ty.clone(), self.consume(place));
        self.store(operation)
    }

    fn operands_of(&mut self, ty: &Type) -> (usize, Vec<Operand>) {
        let variant = self.rng.random_range(..ty.variants.len());
        let fields = &ty.variants[variant].fields;
        let mut operands: Vec<_> = fields.iter().map(|field| self.operand(field)).collect();
        // Several operands are likely to share a place, which then must not be moved.
        if operands.len() > 2 {
            operands = operands.into_iter().map(Operand::copied).collect();
        }
        (variant, operands)
    }

    pub fn construction(&mut self, ty: &Ty) -> Operation {
        if let Some((element, length)) = ty.as_array()
            && self.rng.random_bool(0.4)
        {
            let element = self.operand(element);
            let text = format!("[{element}; {length}]");
            return Operation::new(
                ty.clone(),
                Form::Statement,
                text,
                vec![element],
                move |args| Some(Value::Fields(vec![args[0].clone(); length])),
            );
        }
        let (variant, operands) = self.operands_of(ty);
        Operation::aggregate(ty, variant, operands)
    }

    pub fn aggregate(&mut self) -> Option<()> {
        let ty = pick(self.rng, &self.compounds);
        if !ty.has_alternatives() && self.rng.random_bool(0.15) {
            // Later statements initialise it field by field.
            let local = self.private("v", ty);
            self.frame.locals.push(local);
            return Some(());
        }
        let operation = self.construction(&ty);
        self.store(operation)
    }

    /// Builds an enum in place: its fields, then its discriminant.
    pub fn set_variant(&mut self) -> Option<()> {
        let place = self.place(Usage::Write, &Type::is_enum)?;
        let (variant, operands) = self.operands_of(&place.ty);
        self.execute(
            &place,
            Operation::aggregate(&place.ty, variant, operands.clone()),
        )?;
        for (index, operand) in operands.iter().enumerate() {
            let field = place.clone().field(variant, index);
            self.frame.body.statement(&format!("{field} = {operand}"));
        }
        self.frame
            .body
            .statement(&format!("SetDiscriminant({place}, {variant})"));
        Some(())
    }

    /// Reads the discriminant of some enum into a new local. Returns the local and the enum's type.
    pub fn read_discriminant(&mut self) -> Option<(Place, Ty)> {
        let place = self.place(Usage::Read, &Type::is_enum)?;
        let (ty, text) = (place.ty.clone(), format!("Discriminant({place})"));
        let Shape::Enum { tag } = ty.shape else {
            return None;
        };
        let (source, operands) = (ty.clone(), vec![Operand::Copy(place)]);
        let semantics = move |args: &[Value]| {
            let discriminant = source.variants[args[0].variant()?].discriminant;
            Some(Value::Scalar(tag.of(discriminant as u128)))
        };
        let local = self.store_new(
            Operation::new(Type::prim(tag), Form::Statement, text, operands, semantics).lossy(),
        )?;
        Some((local, ty))
    }

    pub fn discriminant(&mut self) -> Option<()> {
        self.read_discriminant().map(drop)
    }

    pub fn transmute(&mut self) -> Option<()> {
        let width_of = |ty: &Type| elements(ty).map(|(prim, count)| prim.width * count);
        let place = self.place(Usage::Read, &|ty| {
            width_of(ty).is_some_and(|width| width <= 128)
        })?;
        let width = width_of(&place.ty)?;
        let fitting: Vec<_> = PRIMS
            .into_iter()
            .filter(|prim| width % prim.width == 0 && width / prim.width <= 4)
            .collect();
        let prim = *fitting.choose(self.rng)?;
        let (count, source) = (width / prim.width, self.consume(place));
        let ty = match count {
            1 => Type::prim(prim),
            _ => Type::array(Type::prim(prim), count as usize),
        };
        let (form, text) = if self.rng.random_bool(0.8) {
            (Form::Statement, format!("CastTransmute({source})"))
        } else {
            (
                Form::Call,
                format!("intrinsics::transmute_unchecked({source})"),
            )
        };
        self.store(Operation::new(ty, form, text, vec![source], move |args| {
            from_bits(bits_of(&args[0])?, prim, count)
        }))
    }

    /// A new local with an index below `bound` that depends on the computation.
    pub fn index_below(&mut self, bound: Operand) -> Option<Place> {
        let (mut source, prim) = self.scalar(|prim| prim.class != Class::Bool)?;
        if prim != USIZE {
            source = Operand::Copy(self.store_new(Operation::cast(source, USIZE))?);
        }
        let index = self.store_private("i", Operation::binary("%", USIZE, source, bound))?;
        self.frame.indices.push(index.clone());
        Some(index)
    }

    pub fn compute_index(&mut self) -> Option<()> {
        let bound = USIZE.of(self.rng.random_range(2..=4));
        self.index_below(Operand::literal(bound)).map(drop)
    }
}
