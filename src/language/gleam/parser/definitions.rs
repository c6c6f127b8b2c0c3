//! The definitions of a module, and types.

use super::{Kind, Node, Parsed, Parser, Role, TokenKind};

impl<'a> Parser<'a> {
    pub(super) fn definition(&mut self) -> Parsed<'a> {
        let (first, mut parts) = (self.position, self.modifiers()?);
        let kind = if self.eat("import") {
            self.import()?;
            Kind::Import
        } else if self.eat("const") {
            parts.push(self.leaf(TokenKind::Name, Kind::Name, Role::Other)?);
            parts.extend(self.annotation(":")?);
            self.expect("=")?;
            parts.push(self.expression()?);
            Kind::Constant
        } else if self.eat("fn") {
            parts.push(self.leaf(TokenKind::Name, Kind::Name, Role::Other)?);
            parts.extend(self.function()?);
            Kind::Function
        } else {
            self.expect("type")?;
            parts.extend(self.type_definition()?);
            Kind::TypeDefinition
        };
        self.node(first, kind, Role::Other, parts)
    }

    fn modifiers(&mut self) -> Option<Vec<Node<'a>>> {
        let mut modifiers = Vec::new();
        loop {
            let first = self.position;
            if self.eat("@") {
                self.leaf(TokenKind::Name, Kind::Name, Role::Other)?;
                if self.eat("(") {
                    self.list(")", &Self::expression)?;
                }
            } else if !self.eat("pub") && !self.eat("opaque") {
                return Some(modifiers);
            }
            modifiers.push(self.node(first, Kind::Modifier, Role::Other, Vec::new())?);
        }
    }

    fn import(&mut self) -> Option<()> {
        self.series("/", &|parser| {
            parser.leaf(TokenKind::Name, Kind::Name, Role::Other)
        })?;
        if self.eat(".") {
            self.position += (0..).find(|&ahead| matches!(self.peek(ahead), "}" | ""))?;
            self.expect("}")?;
        }
        self.position += usize::from(self.eat("as"));
        Some(())
    }

    /// The parameters, annotation and body of a function, whether or not it has a name.
    pub(super) fn function(&mut self) -> Option<Vec<Node<'a>>> {
        self.expect("(")?;
        let mut parts = self.list(")", &Self::parameter)?;
        parts.extend(self.annotation("->")?);
        if self.peek(0) == "{" {
            parts.push(self.braced(Kind::Body, Role::Other)?);
        }
        Some(parts)
    }

    pub(super) fn parameter(&mut self) -> Parsed<'a> {
        let (first, mut parts) = (self.position, Vec::new());
        let next = self.tokens.get(first + 1)?.kind;
        if matches!(next, TokenKind::Name | TokenKind::Discard) {
            parts.extend(self.leaf(TokenKind::Name, Kind::Label, Role::Other));
        }
        parts.push(self.pattern()?);
        parts.extend(self.annotation(":")?);
        self.node(first, Kind::Parameter, Role::Other, parts)
    }

    fn type_definition(&mut self) -> Option<Vec<Node<'a>>> {
        let mut parts = vec![self.leaf(TokenKind::UpName, Kind::Name, Role::Other)?];
        if self.eat("(") {
            parts.extend(self.list(")", &Self::ty)?);
        }
        if self.eat("=") {
            parts.push(self.ty()?);
        } else if self.eat("{") {
            while !self.eat("}") {
                parts.push(self.variant()?);
            }
        }
        Some(parts)
    }

    fn variant(&mut self) -> Parsed<'a> {
        let (first, mut parts) = (self.position, self.modifiers()?);
        parts.push(self.leaf(TokenKind::UpName, Kind::Name, Role::Other)?);
        if self.eat("(") {
            parts.extend(self.list(")", &Self::field)?);
        }
        self.node(first, Kind::Variant, Role::Other, parts)
    }

    fn field(&mut self) -> Parsed<'a> {
        let (first, mut parts) = (self.position, Vec::new());
        if self.peek(1) == ":" {
            parts.push(self.leaf(TokenKind::Name, Kind::Label, Role::Other)?);
            self.position += 1;
        }
        parts.push(self.ty()?);
        self.node(first, Kind::Parameter, Role::Other, parts)
    }

    /// The annotation that begins with `mark`, if one comes next.
    pub(super) fn annotation(&mut self, mark: &str) -> Option<Option<Node<'a>>> {
        let first = self.position;
        if !self.eat(mark) {
            return Some(None);
        }
        let ty = self.ty()?;
        self.node(first, Kind::Annotation, Role::Other, vec![ty])
            .map(Some)
    }

    fn ty(&mut self) -> Parsed<'a> {
        self.nested(|parser| {
            let (first, mut parts) = (parser.position, Vec::new());
            if parser.peek(1) == "." {
                parser.position += 2;
            }
            let is_function = parser.eat("fn");
            if !is_function && !parser.eat("#") {
                let mut kinds =
                    [TokenKind::UpName, TokenKind::Name, TokenKind::Discard].into_iter();
                parts.push(kinds.find_map(|kind| parser.leaf(kind, Kind::TypeName, Role::Other))?);
            }
            if parser.eat("(") {
                parts.extend(parser.list(")", &Self::ty)?);
            }
            if is_function {
                parser.expect("->")?;
                parts.push(parser.ty()?);
            }
            parser.node(first, Kind::Type, Role::Other, parts)
        })
    }
}
