//! The variables that a pattern declares, and the type of each.

use ra_ap_parser::SyntaxKind::*;

use super::Resolver;
use super::environment::{Access, Binding};
use super::types::{TUPLE, Type};
use crate::language::rust::syntax::tree::Node;
use crate::language::rust::syntax::variables::Spelling;

/// What matching against `pattern` may do to the value.
pub(super) fn access(pattern: Node) -> Access {
    let is_ref_mut = |node: Node| node.kind() == IDENT_PAT && node.has(REF_KW) && node.has(MUT_KW);
    if pattern.descendants().any(is_ref_mut) {
        Access::MayWrite
    } else {
        Access::Read
    }
}

impl Resolver<'_> {
    pub(super) fn bind(&mut self, pattern: Node, matched: Option<Type>, initialized: bool) {
        let first_variable = self.environment.next_variable();
        let mut pending = vec![(pattern, matched, Spelling::Plain)];
        while let Some((node, ty, spelling)) = pending.pop() {
            if let Some(name) = node.child(NAME).filter(|_| node.kind() == IDENT_PAT) {
                let token = name.first_token();
                // The alternatives of an or-pattern declare one variable between them.
                let repeated = self.environment.lookup(self.source.word(token));
                let repeated = repeated.filter(|&variable| variable >= first_variable);
                let variable = repeated.or_else(|| self.declare(node, token, ty, initialized));
                if let Some(variable) = variable {
                    self.environment.record_declaration(
                        variable,
                        self.source.range(token),
                        spelling,
                    );
                }
            }
            pending.extend(self.subpatterns(node, ty).into_iter().rev());
        }
    }

    fn declare(
        &mut self,
        pattern: Node,
        name: usize,
        matched: Option<Type>,
        initialized: bool,
    ) -> Option<usize> {
        let is_bare = pattern.children().count() == 1;
        if is_bare && self.items.is_constant(self.source.word(name)) {
            self.environment.hide(self.source.name(name));
            return None;
        }
        let (has_ref, has_mut) = (pattern.has(REF_KW), pattern.has(MUT_KW));
        let matched = matched.unwrap_or_else(|| self.types.unknown());
        let ty = self.types.borrowed(matched, has_ref.then_some(has_mut));
        let binding = Binding {
            ty,
            mutable: has_mut && !has_ref,
            initialized,
        };
        Some(self.environment.declare(self.source.word(name), binding))
    }

    fn subpatterns<'t>(
        &mut self,
        node: Node<'t>,
        matched: Option<Type>,
    ) -> Vec<(Node<'t>, Option<Type>, Spelling)> {
        let parts = node
            .parts()
            .filter(|part| !matches!(part.kind(), PATH | NAME));
        let all_with = |ty| {
            node.parts()
                .map(|part| (part, ty, Spelling::Plain))
                .collect()
        };
        match node.kind() {
            IDENT_PAT | OR_PAT | PAREN_PAT => all_with(matched),
            REF_PAT => all_with(matched.and_then(|ty| self.target_of(ty))),
            BOX_PAT | DEREF_PAT => all_with(None),
            SLICE_PAT => {
                let element = matched.and_then(|ty| self.types.item_of(ty));
                let is_rest = |part: Node| part.has(REST_PAT);
                parts
                    .map(|p| (p, element.filter(|_| !is_rest(p)), Spelling::Plain))
                    .collect()
            }
            TUPLE_PAT | TUPLE_STRUCT_PAT => {
                let mut matched = matched;
                let typed = parts.enumerate().map(|(index, part)| {
                    // After `..`, a subpattern's position is no longer the index of its field.
                    matched = matched.filter(|_| part.kind() != REST_PAT);
                    let ty =
                        matched.and_then(|ty| self.field_binding(node, ty, &index.to_string()));
                    (part, ty, Spelling::Plain)
                });
                typed.collect()
            }
            RECORD_PAT => {
                let fields = parts
                    .flat_map(Node::parts)
                    .filter(|f| f.kind() == RECORD_PAT_FIELD);
                fields
                    .filter_map(|field| self.record_field(node, field, matched))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn record_field<'t>(
        &mut self,
        record: Node,
        field: Node<'t>,
        matched: Option<Type>,
    ) -> Option<(Node<'t>, Option<Type>, Spelling)> {
        let mut pattern = field.parts().last()?;
        let field_start = self.source.range(pattern.first_token()).start;
        let (name, spelling) = match field.child(NAME_REF) {
            Some(name) => (name, Spelling::Plain),
            None if pattern.kind() == BOX_PAT => {
                pattern = pattern.parts().next()?;
                return Some((pattern, None, Spelling::FieldShorthand { field_start }));
            }
            None => (
                pattern.child(NAME)?,
                Spelling::FieldShorthand { field_start },
            ),
        };
        let name = self.source.word(name.first_token());
        Some((
            pattern,
            matched.and_then(|ty| self.field_binding(record, ty, name)),
            spelling,
        ))
    }

    /// A pattern that looks through a reference binds references to the fields.
    fn field_binding(&mut self, pattern: Node, matched: Type, field: &str) -> Option<Type> {
        let (owner, borrow) = self.types.peel(matched);
        let path = pattern.child(PATH).map(|path| path.words(self.source));
        let arguments = self.types.arguments(owner);
        let ty = match (self.types.constructor(owner), path.as_deref()) {
            (TUPLE, None) => *arguments.get(field.parse::<usize>().ok()?)?,
            ("Option", Some("Some")) | ("Result", Some("Ok")) => *arguments.first()?,
            ("Result", Some("Err")) => *arguments.get(1)?,
            (name, Some(path)) if path.split(' ').next() == Some(name) => {
                self.items.field(path, field)?
            }
            _ => return None,
        };
        Some(self.types.borrowed(ty, borrow))
    }
}
