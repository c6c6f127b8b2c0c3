//! The text of an expression, with how tightly it holds together.

use std::fmt;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precedence {
    Echo,
    Or,
    And,
    Equality,
    Comparison,
    Concatenation,
    Pipe,
    Sum,
    Product,
    Unary,
    Unit,
}

#[derive(Clone)]
pub struct Code {
    pub text: String,
    pub precedence: Precedence,
}

impl Code {
    pub fn unit(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            precedence: Precedence::Unit,
        }
    }

    pub fn binary(left: Self, operator: &str, right: Self) -> Self {
        let precedence = match operator.trim_end_matches('.') {
            "||" => Precedence::Or,
            "&&" => Precedence::And,
            "==" | "!=" => Precedence::Equality,
            "<>" => Precedence::Concatenation,
            "|>" => Precedence::Pipe,
            "+" | "-" => Precedence::Sum,
            "*" | "/" | "%" => Precedence::Product,
            _ => Precedence::Comparison,
        };
        let right = if right.precedence > precedence {
            right
        } else {
            right.braced()
        };
        Self {
            text: format!("{} {operator} {right}", left.at_least(precedence)),
            precedence,
        }
    }

    /// Gleam 1.14 cannot parse `-0x1`.
    pub fn unary(operator: &str, operand: Self) -> Self {
        let operand = if operand.text.starts_with(['-', '0']) {
            operand.braced()
        } else {
            operand.at_least(Precedence::Unit)
        };
        Self {
            text: format!("{operator}{operand}"),
            precedence: Precedence::Unary,
        }
    }

    pub fn braced(self) -> Self {
        Self::unit(format!("{{ {self} }}"))
    }

    pub fn at_least(self, precedence: Precedence) -> Self {
        if self.precedence >= precedence {
            self
        } else {
            self.braced()
        }
    }

    /// A statement that began with a minus would be subtracted from the one before it.
    pub fn into_statement(self) -> String {
        if self.text.starts_with('-') {
            self.braced().text
        } else {
            self.text
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

pub fn commas<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// `name`, with `arguments` in brackets if there are any.
pub fn applied<T: ToString>(name: &str, arguments: impl IntoIterator<Item = T>) -> String {
    match commas(arguments) {
        arguments if arguments.is_empty() => name.to_owned(),
        arguments => format!("{name}({arguments})"),
    }
}
