//! Statements and expressions. Guards and constants are read as expressions too.

use super::Role::{Expression, Other};
use super::{Kind, Node, Parsed, Parser, Role, TokenKind};

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 8] = [
    &["||"],
    &["&&"],
    &["==", "!="],
    &["<", "<=", ">", ">=", "<.", "<=.", ">.", ">=."],
    &["<>"],
    &["|>"],
    &["+", "-", "+.", "-."],
    &["*", "/", "%", "*.", "/."],
];

impl<'a> Parser<'a> {
    /// Statements in braces.
    pub(super) fn braced(&mut self, kind: Kind, role: Role) -> Parsed<'a> {
        let (first, mut statements) = (self.position, Vec::new());
        self.expect("{")?;
        while !self.eat("}") {
            statements.push(self.statement()?);
        }
        self.node(first, kind, role, statements)
    }

    fn statement(&mut self) -> Parsed<'a> {
        let (first, mut parts) = (self.position, Vec::new());
        let kind = if self.eat("let") {
            let kind = if self.eat("assert") {
                Kind::LetAssert
            } else {
                Kind::Let
            };
            parts.push(self.pattern()?);
            parts.extend(self.annotation(":")?);
            self.expect("=")?;
            kind
        } else if self.eat("use") {
            parts = self.list("<-", &Self::parameter)?;
            Kind::Use
        } else if self.eat("assert") {
            Kind::Assert
        } else {
            return self.expression();
        };
        parts.push(self.expression()?);
        self.message(&mut parts)?;
        self.node(first, kind, Other, parts)
    }

    /// Adds the message that comes next, if there is one.
    fn message(&mut self, parts: &mut Vec<Node<'a>>) -> Option<()> {
        let first = self.position;
        if self.eat("as") {
            let text = self.expression()?;
            parts.push(self.node(first, Kind::Message, Other, vec![text])?);
        }
        Some(())
    }

    pub(super) fn expression(&mut self) -> Parsed<'a> {
        self.operation(0)
    }

    /// An expression whose operators are no looser than `OPERATORS[loosest]`.
    fn operation(&mut self, loosest: usize) -> Parsed<'a> {
        self.nested(|parser| {
            let (first, mut left) = (parser.position, parser.operand()?);
            loop {
                let operator = parser.peek(0);
                let level = OPERATORS.iter().position(|level| level.contains(&operator));
                let Some(level) = level.filter(|&level| level >= loosest) else {
                    return Some(left);
                };
                parser.position += 1;
                let (kind, right) = match operator {
                    "|>" if parser.peek(0) == "echo" => (Kind::Pipe, parser.echo(false)?),
                    "|>" => (Kind::Pipe, parser.operation(level + 1)?),
                    _ => (Kind::Binary, parser.operation(level + 1)?),
                };
                left = parser.node(first, kind, Expression, vec![left, right])?;
            }
        })
    }

    fn operand(&mut self) -> Parsed<'a> {
        let (first, mut value) = (self.position, self.unit()?);
        while matches!(self.peek(0), "(" | ".") {
            value = if self.eat("(") {
                self.call(first, value)?
            } else {
                self.position += 1;
                let label = self.leaf(TokenKind::Name, Kind::Label, Other);
                self.position += usize::from(label.is_none());
                self.node(
                    first,
                    Kind::Access,
                    Expression,
                    [value].into_iter().chain(label).collect(),
                )?
            };
        }
        Some(value)
    }

    fn unit(&mut self) -> Parsed<'a> {
        let (first, mut parts) = (self.position, Vec::new());
        let kind = match self.peek(0) {
            "#" | "[" | "<<" => return self.collection(Expression),
            "{" => return self.braced(Kind::Block, Expression),
            "echo" => return self.echo(true),
            _ if self.eat("!") || self.eat("-") => {
                parts.push(self.nested(Self::operand)?);
                Kind::Unary
            }
            _ if self.eat("fn") => {
                parts = self.function()?;
                Kind::Closure
            }
            _ if self.eat("case") => {
                parts = self.series(",", &Self::expression)?;
                self.expect("{")?;
                while !self.eat("}") {
                    parts.push(self.clause()?);
                }
                Kind::Case
            }
            _ if self.eat("panic") || self.eat("todo") => {
                self.message(&mut parts)?;
                Kind::Panic
            }
            _ => {
                return (self.literal(Expression))
                    .or_else(|| self.leaf(TokenKind::Name, Kind::Variable, Expression))
                    .or_else(|| self.leaf(TokenKind::UpName, Kind::Constructor, Expression));
            }
        };
        self.node(first, kind, Expression, parts)
    }

    /// A step of a pipeline has no value of its own.
    fn echo(&mut self, has_value: bool) -> Parsed<'a> {
        let (first, mut parts) = (self.position, Vec::new());
        self.expect("echo")?;
        if has_value {
            parts.push(self.expression()?);
        }
        self.message(&mut parts)?;
        self.node(first, Kind::Echo, Expression, parts)
    }

    fn clause(&mut self) -> Parsed<'a> {
        let first = self.position;
        let mut parts = self.series("|", &|parser| {
            let (first, patterns) = (parser.position, parser.series(",", &Self::pattern)?);
            parser.node(first, Kind::Alternative, Other, patterns)
        })?;
        let guard = self.position;
        if self.eat("if") {
            let condition = self.expression()?;
            parts.push(self.node(guard, Kind::Guard, Other, vec![condition])?);
        }
        self.expect("->")?;
        parts.push(self.expression()?);
        self.node(first, Kind::Clause, Other, parts)
    }
}
