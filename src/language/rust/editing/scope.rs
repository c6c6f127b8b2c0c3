//! The names that are visible at a place in a program, as far as its syntax tree tells. Macros are
//! not expanded, and imports are known only by name.

use ra_ap_parser::SyntaxKind::{self, *};

use crate::language::rust::syntax::{Node, ParsedFile};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Generic {
    Lifetime,
    Type,
    /// With its type.
    Const(String),
}

/// A type, a trait or a function.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// How it is named from the place.
    pub path: String,
    pub generics: Vec<Generic>,
    /// How many parameters a function has, counting `self`.
    pub arity: usize,
}

/// An associated type, constant or function.
#[derive(Clone, Debug)]
pub struct Member {
    pub kind: SyntaxKind,
    pub declaration: Declaration,
    /// Its index among the scope's traits. `None` in an inherent `impl`.
    pub of_trait: Option<usize>,
    /// Its text, up to its bounds, its value or its body.
    pub head: String,
}

#[derive(Clone, Debug)]
pub enum Fields {
    None,
    Unnamed(usize),
    Named(Vec<String>),
}

/// A struct, a union or a variant.
#[derive(Clone, Debug)]
pub struct Constructor {
    pub path: String,
    pub fields: Fields,
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub types: Vec<Declaration>,
    pub traits: Vec<Declaration>,
    pub functions: Vec<Declaration>,
    /// Constants and statics.
    pub constants: Vec<String>,
    /// Imported names with a capital, which may be those of types or of traits.
    pub imports: Vec<String>,
    pub members: Vec<Member>,
    pub constructors: Vec<Constructor>,
    /// Generic parameters, outermost first.
    pub generics: Vec<(String, Generic)>,
    pub locals: Vec<String>,
    pub has_self_type: bool,
    /// The named items that enclose the place.
    pub owners: Vec<String>,
}

impl Scope {
    pub fn at(place: Node, file: &ParsedFile) -> Self {
        let mut scope = Self::default();
        // An item in a body sees none of the generics and variables around it.
        let (mut is_outside_item, mut prefix, mut inner) = (false, String::new(), place);
        for node in [place].into_iter().chain(place.ancestors()) {
            let kind = node.kind();
            if matches!(kind, SOURCE_FILE | ITEM_LIST | STMT_LIST) {
                is_outside_item |= is_item(inner.kind());
                node.parts()
                    .for_each(|item| scope.declare(item, &prefix, file));
            }
            if kind == ITEM_LIST {
                prefix += "super::";
            }
            if !is_outside_item {
                scope.enter(node, inner, file);
            }
            inner = node;
        }
        scope
    }

    /// Adds what `node` declares for the code in its child `inner`.
    fn enter(&mut self, node: Node, inner: Node, file: &ParsedFile) {
        let binder = node.child(FOR_BINDER).unwrap_or(node);
        self.generics.splice(..0, generics_of(binder, file));
        self.has_self_type |= matches!(node.kind(), IMPL | TRAIT | STRUCT | ENUM | UNION);
        if is_item(node.kind()) {
            self.owners.extend(file.name_of(node).map(String::from));
        }
        let earlier = node
            .parts()
            .filter(|part| part.tokens().end <= inner.first_token());
        let binders = earlier.flat_map(|part| match (node.kind(), part.kind()) {
            (STMT_LIST, LET_STMT) => part.parts().next(),
            (FN | CLOSURE_EXPR, PARAM_LIST) if !matches!(inner.kind(), RET_TYPE | WHERE_CLAUSE) => {
                Some(part)
            }
            (MATCH_ARM | FOR_EXPR, _) | (IF_EXPR | WHILE_EXPR, LET_EXPR) => Some(part),
            _ => None,
        });
        let bindings = binders.flat_map(Node::descendants);
        let names = bindings
            .filter(|binding| matches!(binding.kind(), IDENT_PAT | SELF_PARAM))
            .filter_map(|binding| file.name_of(binding));
        // A capital marks a unit variant or a constant, which the parser takes for a binding.
        let variables = names.filter(|name| !name.starts_with(char::is_uppercase));
        self.locals.splice(..0, variables.map(String::from));
    }

    fn declare(&mut self, item: Node, prefix: &str, file: &ParsedFile) {
        let children = |list| item.child(list).into_iter().flat_map(Node::parts);
        match item.kind() {
            IMPL if !item.has(FOR_KW) => self.declare_members(item, None, file),
            USE => {
                let names = file
                    .imported(item)
                    .filter(|name| name.starts_with(char::is_uppercase));
                self.imports
                    .extend(names.map(|name| format!("{prefix}{name}")));
            }
            EXTERN_BLOCK => {
                children(EXTERN_ITEM_LIST).for_each(|own| self.declare(own, prefix, file))
            }
            _ => {}
        }
        let Some(declaration) = declaration(item, prefix, file) else {
            return;
        };
        let path = declaration.path.clone();
        match item.kind() {
            STRUCT | UNION => {
                self.constructors.push(constructor(item, path, file));
                self.types.push(declaration);
            }
            ENUM => {
                let variants = children(VARIANT_LIST).filter_map(|variant| {
                    let path = format!("{path}::{}", file.name_of(variant)?);
                    Some(constructor(variant, path, file))
                });
                self.constructors.extend(variants);
                self.types.push(declaration);
            }
            TYPE_ALIAS => self.types.push(declaration),
            TRAIT => {
                self.declare_members(item, Some(self.traits.len()), file);
                self.traits.push(declaration);
            }
            FN if path != "main" => self.functions.push(declaration),
            CONST | STATIC => self.constants.push(path),
            // Only one level down, so that deep nesting costs no stack.
            MODULE if prefix.is_empty() => children(ITEM_LIST)
                .filter(|own| own.has(VISIBILITY))
                .for_each(|own| self.declare(own, &format!("{path}::"), file)),
            _ => {}
        }
    }

    fn declare_members(&mut self, owner: Node, of_trait: Option<usize>, file: &ParsedFile) {
        let members = owner
            .child(ASSOC_ITEM_LIST)
            .into_iter()
            .flat_map(Node::parts);
        self.members.extend(members.filter_map(|member| {
            let ends_head = |child: &Node| match child.kind() {
                COLON => member.kind() == TYPE_ALIAS,
                WHERE_CLAUSE => member.kind() != FN,
                kind => matches!(kind, EQ | SEMICOLON | BLOCK_EXPR),
            };
            let end = file.span(member.children().find(ends_head)?).start;
            Some(Member {
                kind: member.kind(),
                declaration: declaration(member, "", file)?,
                of_trait,
                head: file.source.text[file.span(member).start..end]
                    .trim()
                    .to_owned(),
            })
        }));
    }

    /// Whether `name` is a generic parameter, a variable or `Self` here.
    pub fn binds(&self, name: &str) -> bool {
        self.generics.iter().any(|(own, _)| own == name)
            || self.locals.iter().any(|own| own == name)
            || name == "Self" && self.has_self_type
    }
}

fn is_item(kind: SyntaxKind) -> bool {
    matches!(
        kind,
        CONST | ENUM | FN | IMPL | MODULE | STATIC | STRUCT | TRAIT | TYPE_ALIAS | UNION
    )
}

fn generics_of(owner: Node, file: &ParsedFile) -> Vec<(String, Generic)> {
    let parameters = owner
        .child(GENERIC_PARAM_LIST)
        .into_iter()
        .flat_map(Node::parts);
    let generic = |parameter: Node| {
        let mut parts = parameter.parts().map(|part| file.text_of(part).to_owned());
        let name = parts.next()?;
        match parameter.kind() {
            LIFETIME_PARAM => Some((name, Generic::Lifetime)),
            TYPE_PARAM => Some((name, Generic::Type)),
            CONST_PARAM => Some((name, Generic::Const(parts.next()?))),
            _ => None,
        }
    };
    parameters.filter_map(generic).collect()
}

fn declaration(item: Node, prefix: &str, file: &ParsedFile) -> Option<Declaration> {
    Some(Declaration {
        path: format!("{prefix}{}", file.name_of(item)?),
        generics: Vec::from_iter(generics_of(item, file).into_iter().map(|(_, kind)| kind)),
        arity: item
            .child(PARAM_LIST)
            .map_or(0, |list| list.parts().count()),
    })
}

fn constructor(item: Node, path: String, file: &ParsedFile) -> Constructor {
    let fields = match (item.child(RECORD_FIELD_LIST), item.child(TUPLE_FIELD_LIST)) {
        (Some(list), _) => {
            let names = list.parts().filter_map(|field| file.name_of(field));
            let most = if item.kind() == UNION { 1 } else { usize::MAX };
            Fields::Named(names.take(most).map(String::from).collect())
        }
        (_, Some(list)) => Fields::Unnamed(list.parts().count()),
        _ => Fields::None,
    };
    Constructor { path, fields }
}
