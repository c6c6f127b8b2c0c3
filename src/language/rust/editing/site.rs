//! The kinds of place at which a program can be edited.

use std::ops::Range;

use ra_ap_parser::SyntaxKind::{self, *};
use serde::Deserialize;
use strum::VariantArray;

use super::Edit;
use crate::language::rust::syntax::{Class, Node, ParsedFile};

/// A site whose name begins with `New` takes an addition. At the others, code is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Site {
    Type,
    /// The whole type of a field, a parameter, a constant, a variable or an alias.
    DeclaredType,
    /// The type that an `impl` is for.
    SelfType,
    /// A function's return type, whether or not it has one.
    ReturnType,
    /// The trait of a bound or of an `impl`.
    Trait,
    Bound,
    Lifetime,
    GenericArgument,
    GenericParameter,
    Expression,
    /// An array's length, a const argument, a discriminant or the value of a constant.
    Constant,
    Pattern,
    Receiver,
    Body,
    Statement,
    Item,
    Member,
    NewLifetimeParameter,
    NewGenericParameter,
    NewGenericArgument,
    /// The default of a generic parameter.
    NewDefault,
    NewBound,
    NewPredicate,
    NewParameter,
    NewArgument,
    NewField,
    NewVariant,
    NewArm,
    NewStatement,
    NewItem,
    NewTraitMember,
    NewImplMember,
    NewFunctionQualifier,
    NewTraitQualifier,
    NewFunctionAttribute,
    /// An attribute of a struct, an enum or a union.
    NewTypeAttribute,
    /// An attribute of anything that can have one.
    NewAttribute,
}

/// One place of a [`Site`] in a program.
#[derive(Clone)]
pub struct Slot<'t> {
    /// The node whose scope the new code is in.
    pub node: Node<'t>,
    /// What the new code replaces.
    pub range: Range<usize>,
    /// The punctuation that the new code needs before it and after it.
    around: [&'static str; 2],
}

impl Slot<'_> {
    pub fn fill(&self, code: &str) -> Edit {
        let [before, after] = self.around;
        Edit::new(self.range.clone(), [before, code, after].concat())
    }
}

const GENERIC_ITEMS: [SyntaxKind; 7] = [ENUM, FN, IMPL, STRUCT, TRAIT, TYPE_ALIAS, UNION];

impl Site {
    /// Whether `node` is code that this site replaces.
    pub fn holds(self, node: Node) -> bool {
        let Some(parent) = node.parent().filter(|_| !node.is_token()) else {
            return false;
        };
        let (kind, around) = (node.kind(), parent.kind());
        let is = |class| node.class() == Some(class);
        let precedes_for =
            || (parent.child(FOR_KW)).is_some_and(|word| word.first_token() > node.first_token());
        match self {
            Self::Type => is(Class::Type) && !Self::Trait.holds(node),
            Self::DeclaredType => {
                let declarations = [CONST, CONST_PARAM, LET_STMT, PARAM, STATIC, TYPE_ALIAS];
                (declarations.contains(&around) || matches!(around, RECORD_FIELD | TUPLE_FIELD))
                    && is(Class::Type)
            }
            Self::SelfType => around == IMPL && Self::Type.holds(node),
            Self::Trait => {
                kind == PATH_TYPE && (around == TYPE_BOUND || around == IMPL && precedes_for())
            }
            Self::Bound => kind == TYPE_BOUND,
            Self::Lifetime => {
                kind == LIFETIME
                    && !matches!(around, LIFETIME_PARAM | LABEL | BREAK_EXPR | CONTINUE_EXPR)
            }
            Self::GenericArgument => around == GENERIC_ARG_LIST,
            Self::GenericParameter => around == GENERIC_PARAM_LIST,
            Self::Expression => {
                let needs_a_block = matches!(
                    around,
                    FN | FOR_EXPR | IF_EXPR | LET_ELSE | LOOP_EXPR | WHILE_EXPR
                );
                let is_fixed = kind == BLOCK_EXPR && needs_a_block
                    || matches!(around, LITERAL_PAT | KEY_VALUE_META);
                is(Class::Expression) && !is_fixed && !is_const_argument(parent)
            }
            Self::Constant => {
                let is_length = around == ARRAY_EXPR
                    && (parent.child(SEMICOLON))
                        .is_some_and(|mark| mark.first_token() < node.first_token());
                (is_length || matches!(around, CONST | CONST_ARG | STATIC | VARIANT))
                    && is(Class::Expression)
            }
            Self::Pattern => is(Class::Pattern),
            Self::Receiver => kind == SELF_PARAM,
            Self::Body => kind == BLOCK_EXPR && around == FN,
            Self::Statement => matches!(kind, LET_STMT | EXPR_STMT),
            Self::Item => matches!(around, SOURCE_FILE | ITEM_LIST) && kind != ATTR,
            Self::Member => around == ASSOC_ITEM_LIST && kind != ATTR,
            _ => false,
        }
    }

    pub fn slots<'t>(self, file: &'t ParsedFile) -> Vec<Slot<'t>> {
        let nodes = file.tree.nodes().filter(|node| !node.is_token());
        nodes.filter_map(|node| self.slot_at(node, file)).collect()
    }

    fn slot_at<'t>(self, node: Node<'t>, file: &ParsedFile) -> Option<Slot<'t>> {
        let (start, end) = (
            |node: Node| file.span(node).start,
            |node: Node| file.span(node).end,
        );
        let insert = |at: usize, around| {
            let range = at..at;
            Some(Slot {
                node,
                range,
                around,
            })
        };
        let append_to = |list: Node| {
            let close = list.tokens().end.checked_sub(1)?;
            let needs_comma = list.parts().next().is_some() && file.source.word(close - 1) != ",";
            let before = if needs_comma { ", " } else { "" };
            insert(file.source.range(close).start, [before, ""])
        };
        let after_brace = |list: Node| insert(end(list.child(L_CURLY)?), [" ", " "]);
        let (kind, parent) = (node.kind(), node.parent().map_or(ERROR, Node::kind));
        let is_generic_item = GENERIC_ITEMS.contains(&kind);
        match self {
            _ if self.holds(node) => Some(Slot {
                node,
                range: file.span(node),
                around: match node.parent().is_some_and(is_const_argument) {
                    true => ["{ ", " }"],
                    false => ["", ""],
                },
            }),
            Self::ReturnType if kind == FN => match node.child(RET_TYPE) {
                Some(returned) => Self::Type.slot_at(returned.parts().next()?, file),
                None => insert(end(node.child(PARAM_LIST)?), [" -> ", ""]),
            },
            Self::NewLifetimeParameter | Self::NewGenericParameter if is_generic_item => {
                match node.child(GENERIC_PARAM_LIST) {
                    Some(list) if self == Self::NewGenericParameter => append_to(list),
                    Some(list) => insert(start(list) + 1, ["", ", "]),
                    None => insert(end(node.child(NAME).or(node.child(IMPL_KW))?), ["<", ">"]),
                }
            }
            Self::NewGenericArgument if matches!(kind, PATH_SEGMENT | METHOD_CALL_EXPR) => {
                let user = node.ancestors().find(|above| above.kind() != PATH)?.kind();
                match (node.child(GENERIC_ARG_LIST), user) {
                    (Some(list), _) => append_to(list),
                    (None, _) if node.has(PARENTHESIZED_ARG_LIST) => None,
                    (
                        None,
                        USE_TREE | MACRO_CALL | PATH_META | TOKEN_TREE_META | KEY_VALUE_META,
                    ) => None,
                    (None, _) => insert(end(node.child(NAME_REF)?), ["::<", ">"]),
                }
            }
            Self::NewDefault if matches!(kind, TYPE_PARAM | CONST_PARAM) && !node.has(EQ) => {
                insert(end(node), [" = ", ""])
            }
            Self::NewBound if kind == TYPE_BOUND => insert(start(node), ["", " + "]),
            Self::NewBound if matches!(kind, TYPE_PARAM | TRAIT | TYPE_ALIAS) => {
                let head = node.child(GENERIC_PARAM_LIST).or(node.child(NAME))?;
                let can_have_one = kind != TYPE_ALIAS || parent == ASSOC_ITEM_LIST;
                insert(end(head), [": ", ""]).filter(|_| can_have_one && !node.has(COLON))
            }
            Self::NewPredicate if is_generic_item => match node.child(WHERE_CLAUSE) {
                Some(clause) => insert(end(clause.child(WHERE_KW)?), [" ", ","]),
                None => insert(start(node.children().last()?), [" where ", " "]),
            },
            Self::NewParameter if kind == PARAM_LIST => append_to(node),
            Self::NewArgument if kind == ARG_LIST => append_to(node),
            Self::NewField if kind == RECORD_FIELD_LIST => append_to(node).map(|slot| Slot {
                around: match slot.around {
                    ["", _] => [" extra: ", ""],
                    _ => [", extra: ", ""],
                },
                ..slot
            }),
            Self::NewField if kind == TUPLE_FIELD_LIST => append_to(node),
            Self::NewField if kind == STRUCT && !node.has(TUPLE_FIELD_LIST) => {
                insert(start(node.child(SEMICOLON)?), ["(", ")"])
            }
            Self::NewVariant if kind == VARIANT_LIST => append_to(node),
            Self::NewArm if kind == MATCH_ARM => insert(start(node), ["", ", "]),
            Self::NewStatement if kind == STMT_LIST => after_brace(node),
            Self::NewStatement if matches!(kind, LET_STMT | EXPR_STMT) => Some(Slot {
                // The next node sees what this statement declares.
                node: (node.parent()?.children())
                    .find(|next| next.first_token() >= node.tokens().end)?,
                ..insert(end(node), [" ", ""])?
            }),
            Self::NewItem if matches!(kind, SOURCE_FILE) => {
                insert(file.source.text.len(), ["\n", "\n"])
            }
            Self::NewItem if kind == ITEM_LIST => after_brace(node),
            Self::NewTraitMember if kind == ASSOC_ITEM_LIST && parent == TRAIT => after_brace(node),
            Self::NewImplMember if kind == ASSOC_ITEM_LIST && parent == IMPL => after_brace(node),
            Self::NewFunctionQualifier if kind == FN => {
                let is_head = |child: &Node| !matches!(child.kind(), ATTR | VISIBILITY);
                insert(start(node.children().find(is_head)?), ["", " "])
            }
            Self::NewTraitQualifier if kind == TRAIT => {
                insert(start(node.child(TRAIT_KW)?), ["", " "])
            }
            Self::NewFunctionAttribute if kind == FN => insert(start(node), ["", " "]),
            Self::NewTypeAttribute if matches!(kind, STRUCT | ENUM | UNION) => {
                insert(start(node), ["", " "])
            }
            Self::NewAttribute => {
                let others = [
                    LET_STMT,
                    MATCH_ARM,
                    PARAM,
                    RECORD_FIELD,
                    TYPE_PARAM,
                    VARIANT,
                ];
                let can_have_one =
                    Self::Item.holds(node) || Self::Member.holds(node) || others.contains(&kind);
                insert(start(node), ["", " "]).filter(|_| can_have_one)
            }
            _ => None,
        }
    }
}

/// Such a constant needs braces, unless it is a literal or a name.
fn is_const_argument(node: Node) -> bool {
    node.kind() == CONST_ARG && node.parent().is_some_and(|list| list.kind() != ARRAY_TYPE)
}
