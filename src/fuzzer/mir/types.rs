//! The types of a program, and how each is built and taken apart.

use std::rc::Rc;

use super::list;
use super::scalar::{I8, ISIZE, Prim};

pub type Ty = Rc<Type>;

#[derive(Clone, Copy, PartialEq)]
pub enum PointerKind {
    Const,
    Mut,
    Shared,
    Unique,
}

impl PointerKind {
    pub fn is_reference(self) -> bool {
        matches!(self, Self::Shared | Self::Unique)
    }

    pub fn is_mutable(self) -> bool {
        matches!(self, Self::Mut | Self::Unique)
    }
}

pub enum Shape {
    Prim(Prim),
    Tuple,
    Array,
    Struct {
        is_packed: bool,
    },
    Enum {
        tag: Prim,
    },
    /// Like an enum with one field in each variant: only the field last written is read.
    Union,
    /// A reference is only ever a whole local, so that no copy of an aggregate holds a stale one.
    Pointer(PointerKind, Ty),
    /// A helper type, such as `Guard<T>`, that only the statements which introduce it use.
    Opaque,
}

#[derive(Default)]
pub struct Variant {
    pub constructor: String,
    pub fields: Vec<Ty>,
    pub has_names: bool,
    pub discriminant: i128,
}

pub struct Type {
    pub name: String,
    pub shape: Shape,
    /// A tuple, an array and a struct have exactly one variant.
    pub variants: Vec<Variant>,
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Type {
    pub fn of(name: String, shape: Shape, variants: Vec<Variant>) -> Ty {
        Rc::new(Self {
            name,
            shape,
            variants,
        })
    }

    pub fn prim(prim: Prim) -> Ty {
        Self::of(prim.name.into(), Shape::Prim(prim), Vec::new())
    }

    pub fn opaque(name: String) -> Ty {
        Self::of(name, Shape::Opaque, Vec::new())
    }

    pub fn tuple(fields: Vec<Ty>) -> Ty {
        let name = tuple_of(fields.iter().map(|field| &field.name));
        Self::of(
            name,
            Shape::Tuple,
            vec![Variant {
                fields,
                ..Variant::default()
            }],
        )
    }

    pub fn array(element: Ty, length: usize) -> Ty {
        let name = format!("[{}; {length}]", element.name);
        let fields = vec![element; length];
        Self::of(
            name,
            Shape::Array,
            vec![Variant {
                fields,
                ..Variant::default()
            }],
        )
    }

    pub fn pointer(kind: PointerKind, pointee: Ty) -> Ty {
        let prefix = match kind {
            PointerKind::Const => "*const ",
            PointerKind::Mut => "*mut ",
            PointerKind::Shared => "&'static ",
            PointerKind::Unique => "&'static mut ",
        };
        let name = format!("{prefix}{}", pointee.name);
        Self::of(name, Shape::Pointer(kind, pointee), Vec::new())
    }

    pub fn option(some: Ty) -> Ty {
        let name = format!("Option<{}>", some.name);
        Self::library_enum(name, ISIZE, 0, [("None", None), ("Some", Some(some))])
    }

    pub fn result(ok: Ty, error: Ty) -> Ty {
        let name = format!("Result<{}, {}>", ok.name, error.name);
        Self::library_enum(name, ISIZE, 0, [("Ok", Some(ok)), ("Err", Some(error))])
    }

    pub fn ordering() -> Ty {
        let variants = ["Ordering::Less", "Ordering::Equal", "Ordering::Greater"];
        Self::library_enum("Ordering".into(), I8, -1, variants.map(|name| (name, None)))
    }

    fn library_enum<const N: usize>(
        name: String,
        tag: Prim,
        first: i128,
        variants: [(&str, Option<Ty>); N],
    ) -> Ty {
        let variants =
            variants
                .into_iter()
                .zip(first..)
                .map(|((constructor, field), discriminant)| Variant {
                    constructor: constructor.into(),
                    fields: field.into_iter().collect(),
                    has_names: false,
                    discriminant,
                });
        Self::of(name, Shape::Enum { tag }, variants.collect())
    }

    pub fn as_prim(&self) -> Option<Prim> {
        match self.shape {
            Shape::Prim(prim) => Some(prim),
            _ => None,
        }
    }

    pub fn as_pointer(&self) -> Option<(PointerKind, &Ty)> {
        match &self.shape {
            Shape::Pointer(kind, pointee) => Some((*kind, pointee)),
            _ => None,
        }
    }

    /// The element type and the length, if this is an array.
    pub fn as_array(&self) -> Option<(&Ty, usize)> {
        let fields = &self.variants.first()?.fields;
        matches!(self.shape, Shape::Array).then(|| (&fields[0], fields.len()))
    }

    pub fn is_prim(&self, wanted: impl Fn(Prim) -> bool) -> bool {
        self.as_prim().is_some_and(wanted)
    }

    pub fn is_enum(&self) -> bool {
        matches!(self.shape, Shape::Enum { .. })
    }

    pub fn is_reference(&self) -> bool {
        self.as_pointer()
            .is_some_and(|(kind, _)| kind.is_reference())
    }

    pub fn has_alternatives(&self) -> bool {
        matches!(self.shape, Shape::Enum { .. } | Shape::Union)
    }

    /// Whether all of a value can go into the checksum.
    pub fn is_plain(&self) -> bool {
        !self.contains(&|part| matches!(part.shape, Shape::Pointer(..) | Shape::Union))
    }

    fn fields(&self) -> impl Iterator<Item = &Ty> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    /// Whether this type or any part of it is `wanted`. Pointers are not followed.
    pub fn contains(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        wanted(self)
            || match self.as_array() {
                Some((element, _)) => element.contains(wanted),
                None => self.fields().any(|field| field.contains(wanted)),
            }
    }

    pub fn leaves(&self) -> usize {
        self.fields()
            .map(|field| field.leaves())
            .sum::<usize>()
            .max(1)
    }

    pub fn field_name(&self, variant: usize, index: usize) -> String {
        match self.shape {
            Shape::Union => format!("f{variant}"),
            _ if self.variants[variant].has_names => format!("f{index}"),
            _ => index.to_string(),
        }
    }

    /// The expression, or the pattern, of a variant with these parts.
    pub fn construct<T: ToString>(
        &self,
        variant: usize,
        parts: impl IntoIterator<Item = T>,
    ) -> String {
        let Variant {
            constructor,
            fields,
            has_names,
            ..
        } = &self.variants[variant];
        match self.shape {
            Shape::Tuple => tuple_of(parts),
            Shape::Array => format!("[{}]", list(parts)),
            _ if fields.is_empty() => constructor.clone(),
            _ if *has_names => {
                let named = parts.into_iter().enumerate().map(|(index, part)| {
                    format!("{}: {}", self.field_name(variant, index), part.to_string())
                });
                format!("{constructor} {{ {} }}", list(named))
            }
            _ => format!("{constructor}({})", list(parts)),
        }
    }
}

fn tuple_of<T: ToString>(parts: impl IntoIterator<Item = T>) -> String {
    let parts: Vec<_> = parts.into_iter().collect();
    let comma = if parts.len() == 1 { "," } else { "" };
    format!("({}{comma})", list(parts))
}
