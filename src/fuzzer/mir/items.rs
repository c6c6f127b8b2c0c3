//! The types, statics and constants that a program declares.

use rand::Rng as _;

use super::place::{Operand, Place};
use super::scalar::{Class, ISIZE, Prim};
use super::types::{PointerKind, Shape, Ty, Type, Variant};
use super::value::Value;
use super::writer::Writer;
use super::{list, pick};

/// The most primitives in the type of one field. This keeps values and their literals small.
const MAX_LEAVES: usize = 6;

#[derive(Clone)]
pub struct Static {
    pub place: Place,
    pub is_mutable: bool,
}

/// A variant as it is written in the definition of its type.
fn definition(ty: &Type, variant: usize) -> String {
    ty.construct(
        variant,
        ty.variants[variant].fields.iter().map(|field| &field.name),
    )
}

fn digest_impl(ty: &Type) -> String {
    let mut arms = String::new();
    for (variant, Variant { fields, .. }) in ty.variants.iter().enumerate() {
        let names: Vec<_> = (0..fields.len()).map(|index| format!("x{index}")).collect();
        let tag = ty.is_enum().then(|| format!("{variant}_u8"));
        let parts = list(tag.iter().chain(&names));
        arms += &format!(
            "            {} => ({parts},).digest(),\n",
            ty.construct(variant, &names)
        );
    }
    format!(
        "impl Digest for {} {{
    fn digest(self) {{
        match self {{
{arms}        }}
    }}
}}
",
        ty.name
    )
}

impl Writer<'_> {
    fn prim_type(&mut self) -> Ty {
        Type::prim(Prim::random(self.rng, |_| true))
    }

    fn type_where(&mut self, wanted: impl Fn(&Type) -> bool) -> Ty {
        if !self.compounds.is_empty() && self.rng.random_bool(0.4) {
            let compound = pick(self.rng, &self.compounds);
            if wanted(&compound) {
                return compound;
            }
        }
        self.prim_type()
    }

    pub fn random_type(&mut self) -> Ty {
        self.type_where(|_| true)
    }

    pub fn plain_type(&mut self) -> Ty {
        self.type_where(Type::is_plain)
    }

    fn field_type(&mut self) -> Ty {
        let ty = self.type_where(|ty| ty.leaves() <= MAX_LEAVES);
        if self.rng.random_bool(0.1) {
            return Type::pointer(pick(self.rng, &[PointerKind::Const, PointerKind::Mut]), ty);
        }
        ty
    }

    fn fields(&mut self, most: usize) -> Vec<Ty> {
        let mut fields: Vec<_> = (0..self.rng.random_range(1..=most))
            .map(|_| self.field_type())
            .collect();
        if self.rng.random_bool(0.1) {
            fields.insert(
                self.rng.random_range(..=fields.len()),
                Type::tuple(Vec::new()),
            );
        }
        fields
    }

    fn declare(&mut self, ty: &Type, repr: &str, definition: &str) {
        let repr = if repr.is_empty() {
            String::new()
        } else {
            format!("#[repr({repr})]\n")
        };
        let (derives, digest) = if ty.is_plain() {
            (", Debug, PartialEq, PartialOrd", digest_impl(ty))
        } else {
            ("", String::new())
        };
        self.items.push(format!(
            "#[derive(Clone, Copy{derives})]\n{repr}{definition}\n{digest}"
        ));
    }

    fn new_struct(&mut self, name: String) -> Ty {
        let repr = pick(
            self.rng,
            &["", "", "", "C", "align(32)", "C, packed", "packed(2)"],
        );
        let is_packed = repr.contains("packed");
        // A packed struct may not contain an aligned one.
        let fields = if is_packed {
            (0..3).map(|_| self.prim_type()).collect()
        } else {
            self.fields(4)
        };
        let has_names = self.rng.random_bool(0.7);
        let only = Variant {
            constructor: name.clone(),
            fields,
            has_names,
            discriminant: 0,
        };
        let ty = Type::of(name, Shape::Struct { is_packed }, vec![only]);
        let end = if has_names { "" } else { ";" };
        self.declare(&ty, repr, &format!("struct {}{end}", definition(&ty, 0)));
        ty
    }

    fn new_enum(&mut self, name: String) -> Ty {
        let chosen = self
            .rng
            .random_bool(0.4)
            .then(|| Prim::random(self.rng, |prim| prim.is_integer() && prim.width <= 64));
        let tag = chosen.unwrap_or(ISIZE);
        let mut discriminant = match chosen {
            Some(tag) if tag.class == Class::Signed => self.rng.random_range(-60..0),
            _ => -1,
        };
        let share_with_fields = pick(self.rng, &[0.0, 0.5, 0.8, 0.8]);
        let variants = (0..self.rng.random_range(2..=4)).map(|variant| {
            discriminant += if chosen.is_some() {
                self.rng.random_range(1..30)
            } else {
                1
            };
            Variant {
                constructor: format!("{name}::V{variant}"),
                fields: if self.rng.random_bool(share_with_fields) {
                    self.fields(3)
                } else {
                    Vec::new()
                },
                has_names: self.rng.random(),
                discriminant,
            }
        });
        let ty = Type::of(name.clone(), Shape::Enum { tag }, variants.collect());
        let mut lines = String::new();
        for (variant, Variant { discriminant, .. }) in ty.variants.iter().enumerate() {
            let value = chosen
                .map(|_| format!(" = {discriminant}"))
                .unwrap_or_default();
            lines += &format!(
                "    {}{value},\n",
                &definition(&ty, variant)[name.len() + "::".len()..]
            );
        }
        let repr = chosen.map_or_else(|| pick(self.rng, &["", "", "", "C"]), |tag| tag.name);
        self.declare(&ty, repr, &format!("enum {name} {{\n{lines}}}"));
        ty
    }

    fn new_union(&mut self, name: String) -> Ty {
        let fields = [(); 2].map(|()| self.field_type());
        let definition = format!(
            "union {name} {{ f0: {}, f1: {} }}",
            fields[0].name, fields[1].name
        );
        let variants = fields.map(|field| Variant {
            constructor: name.clone(),
            fields: vec![field],
            has_names: true,
            discriminant: 0,
        });
        let ty = Type::of(name, Shape::Union, variants.into());
        self.declare(&ty, "", &definition);
        ty
    }

    pub fn declare_types(&mut self) {
        for number in 0..self.rng.random_range(8..=11) {
            // The first four types are an array, a tuple, a struct and an enum.
            let kind = if number < 4 {
                number
            } else {
                self.rng.random_range(0..9)
            };
            let ty = match kind {
                0 | 4 => Type::array(self.field_type(), self.rng.random_range(2..=5)),
                1 => Type::tuple(self.fields(4)),
                2 => self.new_struct(format!("Struct{number}")),
                3 | 5 => self.new_enum(format!("Enum{number}")),
                6 => self.new_union(format!("Union{number}")),
                7 => Type::option(self.field_type()),
                _ => Type::result(self.field_type(), self.field_type()),
            };
            self.compounds.push(ty);
        }
    }

    pub fn declare_statics(&mut self) {
        for (number, is_mutable) in [true, false, self.rng.random()].into_iter().enumerate() {
            let ty = self.plain_type();
            let (value, text) = Value::random(self.rng, &ty);
            let place = Place::local(self.machine.allocate(value), ty, format!("STATIC{number}"));
            let keyword = if is_mutable { "static mut" } else { "static" };
            self.items
                .push(format!("{keyword} {place}: {} = {text};", place.ty.name));
            self.statics.push(Static { place, is_mutable });
        }
    }

    pub fn named_constant(&mut self, ty: &str, value: &str) -> String {
        let name = format!("CONST{}", self.items.len());
        self.items.push(format!("const {name}: {ty} = {value};"));
        name
    }

    pub fn constant(&mut self, ty: &Type) -> Operand {
        let (value, text) = Value::random(self.rng, ty);
        match ty.shape {
            Shape::Prim(_) => Operand::Constant(value, text),
            _ => Operand::Constant(value, self.named_constant(&ty.name, &text)),
        }
    }
}
