//! Types, known just well enough to tell when two are the same. Lifetimes are ignored.

use std::collections::HashMap;

use ra_ap_parser::SyntaxKind::*;

use crate::language::rust::syntax::source::Source;
use crate::language::rust::syntax::tree::Node;

/// Equal types have equal handles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Type(usize);

/// A constructor and its arguments: `Vec` and `[u8]`, `&mut` and `[T]`, `[; 3]` and `[u8]`.
type Shape = (String, Vec<Type>);

pub(super) const TUPLE: &str = "(,)";
const SLICE: &str = "[]";

pub(super) const NUMBERS: [&str; 16] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize", "f16",
    "f32", "f64", "f128",
];

#[derive(Default)]
pub(super) struct Types {
    shapes: Vec<Shape>,
    handles: HashMap<Shape, Type>,
}

impl Types {
    /// A type that equals only itself.
    pub fn unknown(&mut self) -> Type {
        self.shapes.push(Shape::default());
        Type(self.shapes.len() - 1)
    }

    pub fn apply(&mut self, constructor: &str, arguments: Vec<Type>) -> Type {
        *self
            .handles
            .entry((constructor.into(), arguments))
            .or_insert_with_key(|shape| {
                self.shapes.push(shape.clone());
                Type(self.shapes.len() - 1)
            })
    }

    pub fn named(&mut self, name: &str) -> Type {
        self.apply(name, Vec::new())
    }

    pub fn reference(&mut self, mutable: bool, target: Type) -> Type {
        self.apply(if mutable { "&mut" } else { "&" }, vec![target])
    }

    pub fn array(&mut self, element: Type, length: &str) -> Type {
        self.apply(&format!("[; {length}]"), vec![element])
    }

    pub fn constructor(&self, ty: Type) -> &str {
        &self.shapes[ty.0].0
    }

    pub fn arguments(&self, ty: Type) -> &[Type] {
        &self.shapes[ty.0].1
    }

    pub fn is_number_or_bool(&self, ty: Type) -> bool {
        NUMBERS.contains(&self.constructor(ty)) || self.constructor(ty) == "bool"
    }

    /// What a reference points to, and whether it is mutable. Any other type stands for itself.
    pub fn peel(&self, ty: Type) -> (Type, Option<bool>) {
        match (self.constructor(ty), self.arguments(ty)) {
            ("&", &[target]) => (target, Some(false)),
            ("&mut", &[target]) => (target, Some(true)),
            _ => (ty, None),
        }
    }

    /// Undoes `peel`, for a part of what was peeled.
    pub fn borrowed(&mut self, part: Type, mutable: Option<bool>) -> Type {
        mutable.map_or(part, |mutable| self.reference(mutable, part))
    }

    /// The element of an array, a slice, a vector or a range.
    pub fn element_of(&self, ty: Type) -> Option<Type> {
        let constructor = self.constructor(ty);
        let is_sequence =
            constructor.starts_with('[') || ["Vec", "..", "..="].contains(&constructor);
        self.arguments(ty).first().copied().filter(|_| is_sequence)
    }

    /// What a `for` loop over this type binds.
    pub fn item_of(&mut self, iterable: Type) -> Option<Type> {
        let (sequence, borrow) = self.peel(iterable);
        Some(self.borrowed(self.element_of(sequence)?, borrow))
    }

    /// The type that `node` spells.
    pub fn written(&mut self, source: &Source, node: Node, self_type: Option<Type>) -> Type {
        let generic = generic_path(source, node);
        let parts = generic
            .as_ref()
            .map_or(node, |&(_, arguments)| arguments)
            .parts();
        let mut arguments = Vec::new();
        if generic.is_some() || is_built_from_parts(node) {
            for part in parts.filter(|part| !matches!(part.kind(), LIFETIME | LIFETIME_ARG)) {
                arguments.push(self.written(source, part, self_type));
            }
        }
        match (node.kind(), generic, &arguments[..]) {
            (_, Some((name, _)), _) => self.apply(&name, arguments),
            (PAREN_TYPE | TYPE_ARG, _, &[inner]) => inner,
            (REF_TYPE, _, &[target]) => self.reference(node.has(MUT_KW), target),
            (TUPLE_TYPE, ..) => self.apply(TUPLE, arguments),
            (SLICE_TYPE, ..) => self.apply(SLICE, arguments),
            (ARRAY_TYPE, _, &[element, length]) if !self.constructor(length).is_empty() => {
                let length = self.constructor(length).to_owned();
                self.array(element, &length)
            }
            _ if is_built_from_parts(node) || node.descendants().any(hides_a_type) => {
                self.unknown()
            }
            _ => match (node.words(source).as_str(), self_type) {
                ("Self", Some(self_type)) => self_type,
                (words, _) => self.named(words),
            },
        }
    }
}

/// The type after the `:`, `as` or `->` among a node's children.
pub(super) fn written_in(node: Node) -> Option<Node> {
    let is_mark = |child: &Node| matches!(child.kind(), COLON | AS_KW | THIN_ARROW);
    let written = node.children().skip_while(|child| !is_mark(child)).nth(1);
    written.filter(|written| !written.is_token())
}

fn is_built_from_parts(node: Node) -> bool {
    matches!(
        node.kind(),
        PAREN_TYPE | TYPE_ARG | REF_TYPE | TUPLE_TYPE | SLICE_TYPE | ARRAY_TYPE
    )
}

/// Whether the node is `_` or `impl Trait`: two such types may differ though they are spelled
/// alike.
fn hides_a_type(node: Node) -> bool {
    matches!(node.kind(), UNDERSCORE | IMPL_TRAIT_TYPE)
}

/// The name and the argument list of a type like `Vec<T>`.
fn generic_path<'t>(source: &Source, node: Node<'t>) -> Option<(String, Node<'t>)> {
    let path = node
        .child(PATH)
        .filter(|path| node.kind() == PATH_TYPE && !path.has(PATH))?;
    let segment = path.child(PATH_SEGMENT)?;
    Some((
        segment.child(NAME_REF)?.words(source),
        segment.child(GENERIC_ARG_LIST)?,
    ))
}
