//! Operators that add redundant code to function bodies.

use ra_ap_parser::SyntaxKind::*;
use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::parsed_program::{ParsedProgram, attributes, body_of};
use super::rewrite::Rewrite;
use crate::language::rust::syntax::{Class, Node};

pub fn arithmetic_identity(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let is_code = |literal: &Node| {
        !literal
            .ancestors()
            .any(|outer| matches!(outer.kind(), ATTR | LITERAL_PAT))
    };
    let literals = parsed
        .all(LITERAL)
        .filter(|literal| literal.has(INT_NUMBER))
        .filter(is_code);
    for literal in rewrite.found(literals) {
        let (Some(parent), text) = (literal.parent(), parsed.text_of(literal)) else {
            continue;
        };
        let outer = literal
            .ancestors()
            .find(|outer| outer.kind() != PAREN_EXPR)
            .unwrap_or(parent);
        // `-128i8` and `97 as char` compile only with a bare literal, and `1f32` is a float.
        let is_whole = matches!(
            outer.kind(),
            PREFIX_EXPR | CAST_EXPR | METHOD_CALL_EXPR | FIELD_EXPR | CALL_EXPR | RANGE_PAT
        ) || parent.kind() == CONST_ARG
            && parent
                .parent()
                .is_some_and(|owner| owner.kind() != ARRAY_TYPE)
            || text.contains('f') && !text.starts_with("0x");
        // A borrowed division is promoted to `'static` only if the divisor is a literal.
        let is_promoted = (parent.has(SLASH) || parent.has(PERCENT))
            && literal.ancestors().any(|outer| outer.kind() == REF_EXPR);
        let reads_literals = ["generic_const_exprs", "unused_comparisons"]
            .iter()
            .any(|word| parsed.mentions(word));
        if is_whole || is_promoted || reads_literals || !parsed.is_plain_code(literal) {
            continue;
        }
        let identity = [" * 1", " + 0", " - 0"]
            .choose(&mut rewrite.rng)
            .unwrap_or(&"");
        // Parentheses that are not needed set off a lint.
        match matches!(parent.kind(), BIN_EXPR | REF_EXPR | TRY_EXPR | AWAIT_EXPR)
            || parent.kind() == INDEX_EXPR && parent.first_token() == literal.first_token()
        {
            true => rewrite.wrap("(", parsed.bytes(literal), &format!("{identity})")),
            false => rewrite.wrap("", parsed.bytes(literal), identity),
        }
    }
}

pub fn explicit_return(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let is_value =
        |last: &Node| last.class() == Some(Class::Expression) && last.kind() != RETURN_EXPR;
    let functions = parsed.all(FN).filter(|function| function.has(RET_TYPE));
    for value in rewrite
        .found(functions.filter_map(|function| body_of(function)?.parts().last().filter(is_value)))
    {
        // A macro of the program's own may expand to statements.
        let is_own_macro = value.kind() == MACRO_EXPR
            && parsed.declares(parsed.source().word(value.first_token()));
        let has_attribute = attributes(value).next().is_some();
        if parsed.is_plain_code(value)
            && !is_own_macro
            && !has_attribute
            && !parsed.mentions("unreachable_code")
        {
            rewrite.wrap("return ", parsed.bytes(value), ";");
        }
    }
}

pub fn unreachable_panic(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let flag = parsed.fresh("IS_ENABLED");
    for body in rewrite.found(parsed.all(FN).filter_map(body_of)) {
        let has_the_macro = !parsed.declares("panic") && !parsed.mentions("no_implicit_prelude");
        if parsed.is_plain_code(body) && has_the_macro && attributes(body).next().is_none() {
            let value: bool = rewrite.rng.random();
            let before = format!("{{ const {flag}: bool = {value}; match {flag} {{ {value} => ");
            rewrite.wrap(
                &before,
                parsed.bytes(body),
                &format!(" {} => panic!(), }} }}", !value),
            );
        }
    }
}
