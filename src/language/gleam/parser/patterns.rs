//! Patterns.

use super::Role::Pattern;
use super::{Kind, Parsed, Parser, TokenKind};

impl<'a> Parser<'a> {
    pub(super) fn pattern(&mut self) -> Parsed<'a> {
        self.nested(|parser| {
            let (first, mut pattern) = (parser.position, parser.simple_pattern()?);
            loop {
                let kind = match parser.peek(0) {
                    "as" => Kind::Alias,
                    "<>" => Kind::Prefix,
                    _ => return Some(pattern),
                };
                parser.position += 1;
                let name = parser.binding()?;
                pattern = parser.node(first, kind, Pattern, vec![pattern, name])?;
            }
        })
    }

    fn binding(&mut self) -> Parsed<'a> {
        self.leaf(TokenKind::Name, Kind::Binding, Pattern)
            .or_else(|| self.leaf(TokenKind::Discard, Kind::Discard, Pattern))
    }

    fn simple_pattern(&mut self) -> Parsed<'a> {
        let first = self.position;
        if matches!(self.peek(0), "#" | "[" | "<<") {
            return self.collection(Pattern);
        }
        if self.peek(1) == "." {
            self.position += 2;
        }
        if self
            .leaf(TokenKind::UpName, Kind::Constructor, Pattern)
            .is_none()
        {
            return self.literal(Pattern).or_else(|| self.binding());
        }
        let constructor = self.node(first, Kind::Constructor, Pattern, Vec::new())?;
        match self.eat("(") {
            true => self.call(first, constructor),
            false => Some(constructor),
        }
    }
}
