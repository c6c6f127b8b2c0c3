//! The uses of variables in calls of the standard macros. Any other macro is left alone, as
//! nothing says that its arguments are expressions.

use std::ops::Range;

use ra_ap_parser::SyntaxKind::*;
use ra_ap_rustc_lexer::{TokenKind as Raw, is_id_continue};

use super::Resolver;
use super::environment::Access;
use super::types::Type;
use crate::language::rust::syntax::parser::Fragment;
use crate::language::rust::syntax::tree::Node;
use crate::language::rust::syntax::variables::Spelling;

/// How many arguments of a standard macro come before its format string, if it takes one.
fn plain_arguments(name: &str) -> Option<usize> {
    Some(match name {
        "print" | "println" | "eprint" | "eprintln" | "format" | "format_args" | "panic"
        | "todo" | "unimplemented" | "unreachable" => 0,
        "write" | "writeln" | "assert" | "debug_assert" => 1,
        "assert_eq" | "assert_ne" | "debug_assert_eq" | "debug_assert_ne" => 2,
        "vec" | "dbg" | "try" | "matches" | "pin" | "addr_of" | "addr_of_mut" => usize::MAX,
        _ => return None,
    })
}

impl Resolver<'_> {
    pub(super) fn macro_call(&mut self, node: Node) -> Option<Type> {
        let name = self
            .source
            .name(node.child(BANG)?.first_token().checked_sub(1)?);
        let plain = plain_arguments(name).filter(|_| !self.items.defines_macro(name))?;
        let mut body = self.source.inside(node.child(TOKEN_TREE)?.first_token())?;
        if name == "matches" {
            // What follows is a pattern.
            let is_comma = |&token: &usize| self.source.kind(token) == Raw::Comma;
            body.end = self.source.outermost(body.clone()).find(is_comma)?;
        }
        let tree = self.file.parse_body(body, Fragment::Expressions)?;
        let arguments: Vec<_> = tree.nodes().next()?.parts().collect();
        let (plain, formatted) = arguments.split_at(plain.min(arguments.len()));

        let writes = matches!(name, "write" | "writeln" | "addr_of_mut");
        let mut first = None;
        for (index, &argument) in plain.iter().enumerate() {
            let ty = self.visit(
                argument,
                if writes {
                    Access::MayWrite
                } else {
                    Access::Read
                },
            );
            first = if index == 0 { ty } else { first };
        }
        self.format_arguments(formatted);
        match name {
            "vec" => Some(self.types.apply("Vec", vec![first?])),
            "format" => Some(self.types.named("String")),
            _ => None,
        }
    }

    fn format_arguments(&mut self, arguments: &[Node]) {
        let mut has_named = false;
        for &argument in arguments {
            let is_named = argument.kind() == BIN_EXPR && argument.has(EQ);
            has_named |= is_named;
            let value = argument.parts().nth(1).filter(|_| is_named);
            self.visit(value.unwrap_or(argument), Access::Read);
        }
        // If there are named arguments, a name in the format string may refer to one of them.
        let template = arguments
            .first()
            .filter(|first| first.kind() == LITERAL && !has_named);
        let Some(template) = template.and_then(|literal| literal.child(STRING)) else {
            return;
        };
        let start = self.source.range(template.first_token()).start;
        let text = self.source.word(template.first_token());
        for name in captures(text) {
            if let Some(variable) = self.environment.lookup(&text[name.clone()]) {
                let range = start + name.start..start + name.end;
                self.environment
                    .record_use(variable, Access::Read, range, Spelling::FormatCapture);
            }
        }
    }
}

/// The names in the `{name}` and `{name:..}` of a string literal.
fn captures(literal: &str) -> Vec<Range<usize>> {
    let has_escapes = literal.starts_with('"');
    let mut names = Vec::new();
    let mut chars = literal.char_indices().peekable();
    while let Some((offset, char)) = chars.next() {
        if char == '\\' && has_escapes {
            // The braces of `\u{a}` hold a number.
            if chars.next().is_some_and(|(_, escaped)| escaped == 'u') {
                chars.next();
            }
        } else if char == '{' && chars.next_if(|&(_, next)| next == '{').is_none() {
            while chars.next_if(|&(_, next)| is_id_continue(next)).is_some() {}
            if let Some(&(end, '}' | ':')) = chars.peek() {
                names.push(offset + 1..end);
            }
        }
    }
    names
}
