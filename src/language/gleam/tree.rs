//! The syntax tree of a Gleam module.

use std::ops::Range;

/// A comment lists the children of a kind that has several sorts of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    Import,
    /// Modifiers, a name, an annotation and a value.
    Constant,
    /// Modifiers, a name, parameters, an annotation and a body.
    Function,
    /// Modifiers, a name, type variables, and either variants or the type that it is an alias of.
    TypeDefinition,
    /// A name and parameters.
    Variant,
    /// `pub`, `opaque` or an attribute.
    Modifier,
    /// The name that a definition or a variant gives.
    Name,
    Label,
    /// A label, and then a pattern and an annotation, or in a variant a type.
    Parameter,
    /// A type with the `:` or `->` before it.
    Annotation,
    Type,
    TypeName,

    /// The statements of a function, with their braces.
    Body,
    /// A pattern, an annotation and a value.
    Let,
    /// The same, and a message.
    LetAssert,
    /// Parameters and a function.
    Use,
    Assert,
    /// `as` and a text.
    Message,

    Literal,
    /// Its text ends in a colon if it is also a label, as in `Point(x:)`. So may that of a binding.
    Variable,
    Constructor,
    /// What is called, and arguments.
    Call,
    /// A label, and a value, a pattern, a placeholder or a spread.
    Argument,
    /// The `_` of a function capture.
    Placeholder,
    /// `..` and what follows it.
    Spread,
    Tuple,
    List,
    BitArray,
    /// A value and options.
    Segment,
    SegmentOption,
    Block,
    /// Parameters, an annotation and a body.
    Closure,
    /// Subjects and clauses.
    Case,
    /// Alternatives, a guard and a value.
    Clause,
    /// A pattern for each subject.
    Alternative,
    Guard,
    Binary,
    Pipe,
    Unary,
    /// A value, and a label unless the access is by number.
    Access,
    Echo,
    /// `panic` or `todo`.
    Panic,

    Binding,
    Discard,
    /// A pattern, and the binding that `as` gives it.
    Alias,
    /// The two sides of `<>` in a pattern.
    Prefix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Expression,
    Pattern,
    Other,
}

/// The parser limits the depth of a tree, so code may recurse on one.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub kind: Kind,
    pub role: Role,
    pub span: Range<usize>,
    pub text: &'a str,
    pub children: Vec<Node<'a>>,
    /// No fewer than the levels from here down.
    pub height: usize,
}

impl<'a> Node<'a> {
    pub fn child(&self, kind: Kind) -> Option<&Self> {
        self.children_of(kind).next()
    }

    pub fn children_of(&self, kind: Kind) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.kind == kind)
    }

    pub fn children_as(&self, role: Role) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.role == role)
    }

    /// Its last child, or itself if it has none.
    pub fn last(&self) -> &Self {
        self.children.last().unwrap_or(self)
    }

    /// The node and all that is below it. A node comes before its children, and those go from last to first.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(&node.children)))
    }

    /// The name of a variable, a binding or the like.
    pub fn name(&self) -> &'a str {
        self.text
            .trim_end_matches(|c: char| c == ':' || c.is_whitespace())
    }

    pub fn is_shorthand(&self) -> bool {
        matches!(self.kind, Kind::Variable | Kind::Binding) && self.text.ends_with(':')
    }

    /// The label of an argument or a parameter.
    pub fn label(&self) -> Option<&'a str> {
        let first = self.children.first()?;
        (first.kind == Kind::Label || first.is_shorthand()).then(|| first.name())
    }

    /// The operator of a binary or unary expression.
    pub fn operator(&self) -> &'a str {
        let start = match &self.children[..] {
            [left, _] => left.span.end,
            _ => self.span.start,
        };
        self.text[start - self.span.start..self.last().span.start - self.span.start].trim()
    }

    /// Whether it is a value that is written out, such as `Ok([1, 2])`.
    pub fn is_data(&self) -> bool {
        use Kind::*;
        self.descendants().all(|part| {
            matches!(
                part.kind,
                Literal
                    | Constructor
                    | Call
                    | Argument
                    | Label
                    | Tuple
                    | List
                    | BitArray
                    | Segment
                    | SegmentOption
            )
        })
    }

    /// Its text, in braces if it would otherwise mix with the operators around it.
    pub fn as_operand(&self) -> String {
        match self.kind {
            Kind::Binary | Kind::Pipe | Kind::Unary | Kind::Echo => format!("{{ {} }}", self.text),
            Kind::Variable | Kind::Binding => self.name().to_owned(),
            _ => self.text.to_owned(),
        }
    }
}
