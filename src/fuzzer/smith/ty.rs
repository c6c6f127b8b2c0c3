//! The types of generated values. All are `Clone`, `Debug`, `Digest` and `'static`. References and
//! closures are not types here: `scope` tracks them as kinds of variable.

use std::fmt;
use std::rc::Rc;
use std::slice;

use super::text::{list, tuple};

/// The maximum length of a vector, and the maximum number of iterations of a loop.
pub const MAX_LENGTH: usize = 5;
/// The largest `size` of a type argument, or of the concrete type behind a `dyn`.
pub const ARGUMENT_SIZE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub struct Int {
    pub name: &'static str,
    /// The width. For `usize` and `isize` it is 32, the narrowest that the programs assume.
    pub bits: u32,
}

impl Int {
    const fn new(name: &'static str, bits: u32) -> Self {
        Self { name, bits }
    }

    pub fn is_signed(self) -> bool {
        self.name.starts_with('i')
    }
}

pub const U8: Int = Int::new("u8", 8);
pub const U32: Int = Int::new("u32", 32);
pub const U64: Int = Int::new("u64", 64);
pub const USIZE: Int = Int::new("usize", 32);
pub const INTS: [Int; 12] = [
    U8,
    Int::new("u16", 16),
    U32,
    U64,
    Int::new("u128", 128),
    USIZE,
    Int::new("i8", 8),
    Int::new("i16", 16),
    Int::new("i32", 32),
    Int::new("i64", 64),
    Int::new("i128", 128),
    Int::new("isize", 32),
];

#[derive(Clone, PartialEq)]
pub enum Ty {
    Int(Int),
    Float(&'static str),
    Bool,
    Char,
    Str,
    String,
    Tuple(Rc<[Ty]>),
    Array(Rc<Ty>, usize),
    Vec(Rc<Ty>),
    Box(Rc<Ty>),
    Rc(Rc<Ty>),
    Option(Rc<Ty>),
    Result(Rc<[Ty; 2]>),
    Adt(Rc<Adt>),
    /// A boxed object of the named trait.
    Dyn(Rc<str>),
    /// A type parameter or associated type, bounded by `Value`.
    Param(Rc<str>),
}

/// A struct or enum, with its arguments already put into its fields.
#[derive(Clone, PartialEq)]
pub struct Adt {
    pub name: String,
    pub arguments: Vec<Ty>,
    pub variants: Vec<Variant>,
    pub is_copy: bool,
    pub is_comparable: bool,
    pub has_default: bool,
    pub has_drop: bool,
}

#[derive(Clone, PartialEq)]
pub struct Variant {
    /// None for a struct.
    pub name: Option<String>,
    pub has_field_names: bool,
    pub fields: Vec<Ty>,
}

/// Type parameters, each with the type that replaces it.
pub type Substitution = [(Ty, Ty)];

impl Adt {
    pub fn is_enum(&self) -> bool {
        self.variants[0].name.is_some()
    }

    pub fn fields(&self) -> impl Iterator<Item = &Ty> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }
}

impl Variant {
    pub fn field_name(&self, index: usize) -> String {
        let prefix = if self.has_field_names { "f" } else { "" };
        format!("{prefix}{index}")
    }

    pub fn path(&self, owner: &str) -> String {
        match &self.name {
            Some(name) => format!("{owner}::{name}"),
            None => owner.into(),
        }
    }

    /// The variant applied to `fields`. Declarations, expressions and patterns all have this form.
    pub fn render(&self, path: &str, fields: &[String]) -> String {
        if fields.is_empty() {
            path.into()
        } else if self.has_field_names {
            let named = |(index, field)| format!("{}: {field}", self.field_name(index));
            let fields: Vec<_> = fields.iter().enumerate().map(named).collect();
            list(&format!("{path} {{ "), &fields, " }")
        } else {
            list(&format!("{path}("), fields, ")")
        }
    }
}

impl Ty {
    /// The type arguments, or the element types of a tuple or an array.
    pub fn arguments(&self) -> &[Ty] {
        match self {
            Self::Tuple(items) => items,
            Self::Result(sides) => &sides[..],
            Self::Adt(adt) => &adt.arguments,
            Self::Array(inner, _)
            | Self::Vec(inner)
            | Self::Box(inner)
            | Self::Rc(inner)
            | Self::Option(inner) => slice::from_ref(inner),
            _ => &[],
        }
    }

    pub fn element(&self) -> Option<&Ty> {
        match self {
            Self::Array(element, _) | Self::Vec(element) => Some(element),
            _ => None,
        }
    }

    pub fn is_int(&self) -> bool {
        matches!(self, Self::Int(_))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(
            self,
            Self::Int(_) | Self::Float(_) | Self::Bool | Self::Char
        )
    }

    pub fn is_copy(&self) -> bool {
        match self {
            Self::Adt(adt) => adt.is_copy,
            Self::Tuple(_) | Self::Array(..) | Self::Option(_) | Self::Result(_) => {
                self.arguments().iter().all(Self::is_copy)
            }
            _ => self.is_scalar() || *self == Self::Str,
        }
    }

    pub fn is_comparable(&self) -> bool {
        match self {
            Self::Adt(adt) => adt.is_comparable,
            Self::Dyn(_) => false,
            _ => self.arguments().iter().all(Self::is_comparable),
        }
    }

    pub fn has_default(&self) -> bool {
        match self {
            Self::Adt(adt) => adt.has_default,
            Self::Dyn(_) | Self::Result(_) => false,
            _ => self.arguments().iter().all(Self::has_default),
        }
    }

    /// Whether the type may be substituted for a type parameter.
    pub fn is_type_argument(&self) -> bool {
        self.size() <= ARGUMENT_SIZE && self.is_comparable() && self.has_default()
    }

    /// A bound on the number of parts of a value.
    pub fn size(&self) -> usize {
        let total = |types: &[Ty]| types.iter().map(Self::size).sum::<usize>();
        1 + match self {
            Self::Param(_) => ARGUMENT_SIZE - 1,
            Self::Dyn(_) => ARGUMENT_SIZE,
            Self::Array(element, length) => element.size() * length,
            Self::Vec(element) => element.size() * MAX_LENGTH,
            Self::Adt(adt) => {
                let sizes = adt.variants.iter().map(|variant| total(&variant.fields));
                sizes.max().unwrap_or(0)
            }
            _ => total(self.arguments()),
        }
    }

    pub fn substitute(&self, substitution: &Substitution) -> Self {
        let each = |ty: &Ty| ty.substitute(substitution);
        match self {
            Self::Param(_) => {
                let found = substitution.iter().find(|(param, _)| param == self);
                found.map_or(self, |(_, argument)| argument).clone()
            }
            Self::Tuple(items) => Self::Tuple(items.iter().map(each).collect()),
            Self::Array(element, length) => Self::Array(each(element).into(), *length),
            Self::Vec(element) => Self::Vec(each(element).into()),
            Self::Box(inner) => Self::Box(each(inner).into()),
            Self::Rc(inner) => Self::Rc(each(inner).into()),
            Self::Option(inner) => Self::Option(each(inner).into()),
            Self::Result(sides) => Self::Result(sides.each_ref().map(each).into()),
            Self::Adt(adt) if !adt.arguments.is_empty() => {
                let mut adt = Adt::clone(adt);
                let fields = adt.variants.iter_mut().flat_map(|it| &mut it.fields);
                for ty in fields.chain(&mut adt.arguments) {
                    *ty = each(ty);
                }
                Self::Adt(adt.into())
            }
            _ => self.clone(),
        }
    }
}

pub fn render_all(types: &[Ty]) -> Vec<String> {
    types.iter().map(Ty::to_string).collect()
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(Int { name, .. }) | Self::Float(name) => out.write_str(name),
            Self::Bool => out.write_str("bool"),
            Self::Char => out.write_str("char"),
            Self::Str => out.write_str("&'static str"),
            Self::String => out.write_str("String"),
            Self::Tuple(items) => out.write_str(&tuple(&render_all(items))),
            Self::Array(element, length) => write!(out, "[{element}; {length}]"),
            Self::Vec(element) => write!(out, "Vec<{element}>"),
            Self::Box(inner) => write!(out, "Box<{inner}>"),
            Self::Rc(inner) => write!(out, "Rc<{inner}>"),
            Self::Option(inner) => write!(out, "Option<{inner}>"),
            Self::Result(sides) => write!(out, "Result<{}, {}>", sides[0], sides[1]),
            Self::Adt(adt) if adt.arguments.is_empty() => out.write_str(&adt.name),
            Self::Adt(adt) => write!(
                out,
                "{}<{}>",
                adt.name,
                render_all(&adt.arguments).join(", ")
            ),
            Self::Dyn(name) => write!(out, "Box<dyn {name}>"),
            Self::Param(name) => out.write_str(name),
        }
    }
}
