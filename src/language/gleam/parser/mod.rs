//! A parser for Gleam 1.14. The tree-sitter grammar lacks `assert`, `echo … as` and parts of guards
//! and bit arrays, and reduction has to take all of those apart.

mod definitions;
mod expressions;
mod patterns;

use super::lexer::{self, Token, TokenKind};
use super::tree::{Kind, Node, Role};

/// Of the parser's recursion, and of the tree, in which each link of `a + b + c` is a level.
const MAX_DEPTH: usize = 256;

/// `None` if the text has a syntax error, or nests too deeply.
pub fn parse(text: &str) -> Option<Node<'_>> {
    let mut parser = Parser {
        text,
        tokens: lexer::tokens(text).collect(),
        position: 0,
        depth: 0,
    };
    let mut definitions = Vec::new();
    while parser.position < parser.tokens.len() {
        definitions.push(parser.definition()?);
    }
    Some(Node {
        kind: Kind::Module,
        role: Role::Other,
        span: 0..text.len(),
        text,
        height: MAX_DEPTH + 1,
        children: definitions,
    })
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    position: usize,
    depth: usize,
}

type Parsed<'a> = Option<Node<'a>>;

impl<'a> Parser<'a> {
    /// The token that is `ahead` of the next one. Empty past the end.
    fn peek(&self, ahead: usize) -> &'a str {
        let token = self.tokens.get(self.position + ahead);
        token.map_or("", |token| &self.text[token.span.clone()])
    }

    fn is_at(&self, kind: TokenKind) -> bool {
        self.tokens
            .get(self.position)
            .is_some_and(|token| token.kind == kind)
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_there = self.peek(0) == word;
        self.position += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.eat(word).then_some(())
    }

    /// A node of the tokens from `first` to the last that was taken.
    fn node(&self, first: usize, kind: Kind, role: Role, children: Vec<Node<'a>>) -> Parsed<'a> {
        let span = self.tokens.get(first)?.span.start
            ..self.tokens.get(self.position.checked_sub(1)?)?.span.end;
        let height = 1 + children.iter().map(|child| child.height).max().unwrap_or(0);
        (height <= MAX_DEPTH).then_some(Node {
            kind,
            role,
            height,
            text: self.text.get(span.clone())?,
            span,
            children,
        })
    }

    /// The next token as a node, if it is a `token`.
    fn leaf(&mut self, token: TokenKind, kind: Kind, role: Role) -> Parsed<'a> {
        self.is_at(token).then_some(())?;
        self.position += 1;
        self.node(self.position - 1, kind, role, Vec::new())
    }

    fn literal(&mut self, role: Role) -> Parsed<'a> {
        self.leaf(TokenKind::Number, Kind::Literal, role)
            .or_else(|| self.leaf(TokenKind::String, Kind::Literal, role))
    }

    /// Items with commas between them, up to and with `closer`. Before a spread the comma may be missing.
    fn list(
        &mut self,
        closer: &str,
        item: &dyn Fn(&mut Self) -> Parsed<'a>,
    ) -> Option<Vec<Node<'a>>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            (self.eat(",") || [closer, ".."].contains(&self.peek(0))).then_some(())?;
        }
        Some(items)
    }

    /// One or more items with `separator` between them.
    fn series(
        &mut self,
        separator: &str,
        item: &dyn Fn(&mut Self) -> Parsed<'a>,
    ) -> Option<Vec<Node<'a>>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<'a>) -> Parsed<'a> {
        (self.depth < MAX_DEPTH).then_some(())?;
        self.depth += 1;
        parse(self).inspect(|_| self.depth -= 1)
    }

    /// An expression or a pattern.
    fn in_role(&mut self, role: Role) -> Parsed<'a> {
        match role {
            Role::Pattern => self.pattern(),
            _ => self.expression(),
        }
    }

    /// A tuple, a list or a bit array, of expressions or of patterns.
    fn collection(&mut self, role: Role) -> Parsed<'a> {
        let first = self.position;
        let (kind, items) = if self.eat("#") {
            self.expect("(")?;
            (Kind::Tuple, self.list(")", &|parser| parser.in_role(role))?)
        } else if self.eat("[") {
            (Kind::List, self.list("]", &|parser| parser.element(role))?)
        } else {
            self.expect("<<")?;
            (
                Kind::BitArray,
                self.list(">>", &|parser| parser.segment(role))?,
            )
        };
        self.node(first, kind, role, items)
    }

    fn element(&mut self, role: Role) -> Parsed<'a> {
        let first = self.position;
        if !self.eat("..") {
            return self.in_role(role);
        }
        let rest = match self.peek(0) {
            "]" | ")" | "," => None,
            _ => Some(self.in_role(role)?),
        };
        self.node(first, Kind::Spread, Role::Other, Vec::from_iter(rest))
    }

    /// The rest of a call whose `(` has been taken.
    fn call(&mut self, first: usize, called: Node<'a>) -> Parsed<'a> {
        let (role, mut children) = (called.role, vec![called]);
        children.extend(self.list(")", &|parser| parser.argument(role))?);
        self.node(first, Kind::Call, role, children)
    }

    fn argument(&mut self, role: Role) -> Parsed<'a> {
        let (first, mut children) = (self.position, Vec::new());
        if self.peek(1) == ":" {
            children.push(self.leaf(TokenKind::Name, Kind::Label, Role::Other)?);
            self.position += 1;
        }
        if matches!(self.peek(0), "," | ")") {
            children.pop()?;
            let kind = if role == Role::Pattern {
                Kind::Binding
            } else {
                Kind::Variable
            };
            children.push(self.node(first, kind, role, Vec::new())?);
        } else if role == Role::Expression && self.is_at(TokenKind::Discard) {
            children.push(self.leaf(TokenKind::Discard, Kind::Placeholder, Role::Other)?);
        } else {
            children.push(self.element(role)?);
        }
        self.node(first, Kind::Argument, Role::Other, children)
    }

    fn segment(&mut self, role: Role) -> Parsed<'a> {
        let (first, mut children) = (self.position, vec![self.in_role(role)?]);
        if self.eat(":") {
            children.extend(self.series("-", &Self::segment_option)?);
        }
        self.node(first, Kind::Segment, Role::Other, children)
    }

    fn segment_option(&mut self) -> Parsed<'a> {
        let (first, mut children) = (self.position, Vec::new());
        match self.leaf(TokenKind::Name, Kind::Name, Role::Other) {
            Some(_) if self.eat("(") => children = self.list(")", &Self::expression)?,
            Some(_) => {}
            None => children.push(self.literal(Role::Expression)?),
        }
        self.node(first, Kind::SegmentOption, Role::Other, children)
    }
}
