//! The types of a file's constants, functions, constructors and fields. Generic items are skipped.

use std::collections::{HashMap, HashSet};

use ra_ap_parser::SyntaxKind::*;

use super::types::{Type, Types, written_in};
use crate::language::rust::syntax::source::Source;
use crate::language::rust::syntax::tree::Node;

/// Keys are paths as `Node::words` spells them. Modules are not told apart, so a key that is
/// defined with two types has none.
#[derive(Default)]
struct Table(HashMap<String, Option<Type>>);

impl Table {
    fn define(&mut self, key: String, ty: Option<Type>) {
        let known = self.0.entry(key).or_insert(ty);
        *known = ty.filter(|_| *known == ty);
    }

    fn get(&self, key: &str) -> Option<Type> {
        *self.0.get(key)?
    }
}

#[derive(Default)]
pub(super) struct Items<'a> {
    values: Table,
    results: Table,
    fields: Table,
    constant_names: HashSet<&'a str>,
    macro_names: HashSet<&'a str>,
}

impl<'a> Items<'a> {
    pub fn collect(source: &Source<'a>, root: Node, types: &mut Types) -> Self {
        let mut items = Self::default();
        for node in root.descendants() {
            match node.kind() {
                SOURCE_FILE | ITEM_LIST | STMT_LIST | EXTERN_ITEM_LIST => {
                    node.parts().for_each(|item| items.add(source, item, types));
                }
                IMPL if !is_generic(node) => items.add_methods(source, node, types),
                _ => {}
            }
        }
        items
    }

    /// The type of a constant, a static, or a struct or variant that is named or built with `{}`.
    pub fn value(&self, path: &str) -> Option<Type> {
        self.values.get(path)
    }

    /// What a call of this function, tuple struct or tuple variant gives.
    pub fn result(&self, path: &str) -> Option<Type> {
        self.results.get(path)
    }

    pub fn field(&self, owner: &str, field: &str) -> Option<Type> {
        self.fields.get(&format!("{owner}.{field}"))
    }

    /// Whether a pattern that is just this name compares with something, and binds nothing.
    pub fn is_constant(&self, name: &str) -> bool {
        name.starts_with(char::is_uppercase) || self.constant_names.contains(name)
    }

    pub fn defines_macro(&self, name: &str) -> bool {
        self.macro_names.contains(name)
    }

    fn add(&mut self, source: &Source<'a>, item: Node, types: &mut Types) {
        let Some(name) = name_of(source, item) else {
            return;
        };
        match item.kind() {
            FN => self
                .results
                .define(name.into(), return_type(source, item, None, types)),
            CONST | STATIC => {
                self.constant_names.insert(name);
                let ty = written_in(item).map(|written| types.written(source, written, None));
                self.values.define(name.into(), ty);
            }
            STRUCT | UNION => {
                let ty = (!is_generic(item)).then(|| types.named(name));
                self.add_constructor(source, name, item, ty, types);
            }
            ENUM => {
                let ty = (!is_generic(item)).then(|| types.named(name));
                for variant in item.child(VARIANT_LIST).into_iter().flat_map(Node::parts) {
                    let path = format!("{name} : : {}", name_of(source, variant).unwrap_or(""));
                    self.add_constructor(source, &path, variant, ty, types);
                }
            }
            MACRO_RULES | MACRO_DEF => self.macro_names.extend([name]),
            _ => {}
        }
    }

    fn add_constructor(
        &mut self,
        source: &Source<'a>,
        path: &str,
        node: Node,
        ty: Option<Type>,
        types: &mut Types,
    ) {
        let tuple_fields = node.child(TUPLE_FIELD_LIST);
        let table = if tuple_fields.is_some() {
            &mut self.results
        } else {
            &mut self.values
        };
        table.define(path.into(), ty);
        let Some(fields) = tuple_fields.or(node.child(RECORD_FIELD_LIST)) else {
            self.constant_names.extend(name_of(source, node));
            return;
        };
        for (index, field) in fields.parts().enumerate() {
            let name = name_of(source, field).map_or(index.to_string(), String::from);
            let written = written_in(field)
                .or(field.parts().last())
                .filter(|_| ty.is_some());
            let field_type = written.map(|written| types.written(source, written, ty));
            self.fields.define(format!("{path}.{name}"), field_type);
        }
    }

    fn add_methods(&mut self, source: &Source, block: Node, types: &mut Types) {
        let Some(owner) = self_type(source, block, types) else {
            return;
        };
        if !types.arguments(owner).is_empty() {
            return;
        }
        let members = block
            .child(ASSOC_ITEM_LIST)
            .into_iter()
            .flat_map(Node::parts);
        for method in members.filter(|member| member.kind() == FN) {
            let name = name_of(source, method).unwrap_or("");
            let path = format!("{} : : {name}", types.constructor(owner));
            self.results
                .define(path, return_type(source, method, Some(owner), types));
        }
    }
}

/// The type that `Self` stands for in an `impl`. `None` for a trait.
pub(super) fn self_type(source: &Source, block: Node, types: &mut Types) -> Option<Type> {
    let header = block
        .parts()
        .take_while(|p| !matches!(p.kind(), WHERE_CLAUSE | ASSOC_ITEM_LIST));
    let written = header.last().filter(|_| block.kind() == IMPL)?;
    Some(types.written(source, written, None))
}

fn name_of<'a>(source: &Source<'a>, node: Node) -> Option<&'a str> {
    node.child(NAME).map(|name| source.word(name.first_token()))
}

fn is_generic(item: Node) -> bool {
    let parameters = item.child(GENERIC_PARAM_LIST);
    parameters.is_some_and(|list| list.parts().any(|part| part.kind() != LIFETIME_PARAM))
}

fn return_type(
    source: &Source,
    function: Node,
    self_type: Option<Type>,
    types: &mut Types,
) -> Option<Type> {
    if is_generic(function) || function.has(ASYNC_KW) {
        return None;
    }
    Some(types.written(source, written_in(function.child(RET_TYPE)?)?, self_type))
}
