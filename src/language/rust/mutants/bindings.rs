//! Operators that pass the value of a `let` through a wrapper or extra bindings, unchanged.

use ra_ap_parser::SyntaxKind::*;

use super::parsed_program::{ParsedProgram, attributes, is_constant, part_after};
use super::rewrite::{Rewrite, pieces};
use crate::language::rust::syntax::Node;

/// `let [mut] name [: type] = value;`
struct Binding<'t> {
    statement: Node<'t>,
    pattern: Node<'t>,
    name: &'t str,
    annotation: Option<Node<'t>>,
    value: Node<'t>,
}

fn bindings<'t>(parsed: &'t ParsedProgram, rewrite: &mut Rewrite) -> Vec<Binding<'t>> {
    let binding = |statement: Node<'t>| {
        let pattern = statement.parts().next().filter(|pattern| {
            pattern.kind() == IDENT_PAT && !pattern.has(REF_KW) && !pattern.has(AT)
        })?;
        let annotation = statement
            .has(COLON)
            .then(|| part_after(statement, COLON))
            .flatten();
        Some(Binding {
            statement,
            pattern,
            name: parsed.text_of(pattern.child(NAME)?),
            annotation,
            value: part_after(statement, EQ)?,
        })
    };
    let mut found = rewrite.found(parsed.all(LET_STMT).filter_map(binding));
    found.retain(|binding| {
        let may_be_unsized = parsed.mentions("unsized_locals")
            || binding
                .annotation
                .is_some_and(|written| matches!(written.kind(), SLICE_TYPE | DYN_TRAIT_TYPE));
        parsed.is_plain_code(binding.statement)
            && attributes(binding.statement).next().is_none()
            && binding.statement.has(SEMICOLON)
            && !binding.statement.has(LET_ELSE)
            && !binding.name.starts_with(char::is_uppercase)
            && !may_be_unsized
    });
    found
}

/// Binds the name again to each of `values`, in which `$` is the name. The first `let` stays as it
/// is, so temporaries live as long as they did; `mut` moves to the last, which also gets the type.
fn rebind(parsed: &ParsedProgram, rewrite: &mut Rewrite, values: Option<[String; 2]>) {
    for Binding {
        statement,
        pattern,
        name,
        annotation,
        ..
    } in bindings(parsed, rewrite)
    {
        let Some([first, last]) = values
            .as_ref()
            .map(|values| values.clone().map(|value| value.replace('$', name)))
        else {
            return;
        };
        let separator = parsed.separator_at(parsed.bytes(statement).start);
        let annotation = annotation
            .map(|written| format!(": {}", parsed.text_of(written)))
            .unwrap_or_default();
        let again = format!(
            "{separator}let {name} = {first};{separator}let {}{annotation} = {last};",
            parsed.text_of(pattern)
        );
        rewrite.replace(parsed.bytes(pattern), pieces![name]);
        rewrite.wrap("", parsed.bytes(statement), &again);
    }
}

pub fn shadow(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    rebind(parsed, rewrite, Some(["$", "$"].map(String::from)));
}

pub fn through_manually_drop(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let calls = |wrapper| {
        [
            format!("{wrapper}::new($)"),
            format!("{wrapper}::into_inner($)"),
        ]
    };
    rebind(
        parsed,
        rewrite,
        parsed.library("mem::ManuallyDrop").map(calls),
    );
}

pub fn through_maybe_uninit(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let calls = |wrapper| {
        [
            format!("{wrapper}::new($)"),
            format!("unsafe {{ {wrapper}::assume_init($) }}"),
        ]
    };
    let allows_unsafe = !parsed.mentions("unsafe_code") && !parsed.mentions("unused_unsafe");
    rebind(
        parsed,
        rewrite,
        parsed
            .library("mem::MaybeUninit")
            .filter(|_| allows_unsafe)
            .map(calls),
    );
}

pub fn through_option(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    for Binding {
        statement,
        annotation,
        value,
        ..
    } in bindings(parsed, rewrite)
    {
        let Some(some) = parsed.prelude("option::Option::Some") else {
            return;
        };
        if is_constant(statement)
            || attributes(value).next().is_some()
            || extends_a_temporary(parsed, value)
        {
            continue;
        }
        // With the annotated type as a turbofish, coercions and closure inference stay the same.
        let argument = annotation
            .map(|written| format!("::<{}>", parsed.text_of(written)))
            .unwrap_or_default();
        rewrite.wrap(
            &format!("{some}{argument}("),
            parsed.bytes(value),
            ").unwrap()",
        );
    }
}

/// Whether `value` may rely on temporary lifetime extension, which wrapping it in a call would end.
fn extends_a_temporary(parsed: &ParsedProgram, value: Node) -> bool {
    let is_place = |operand: Node| {
        let mut bases = std::iter::successors(Some(operand), |node| {
            matches!(
                node.kind(),
                FIELD_EXPR | INDEX_EXPR | PREFIX_EXPR | PAREN_EXPR
            )
            .then(|| node.parts().next())?
        });
        bases.any(|base| {
            base.kind() == PATH_EXPR
                && base.tokens().len() == 1
                && !parsed.text_of(base).starts_with(char::is_uppercase)
        })
    };
    let mut pending = vec![value];
    while let Some(node) = pending.pop() {
        match node.kind() {
            REF_EXPR if !node.parts().all(is_place) => return true,
            MACRO_EXPR if !matches!(parsed.source().word(node.first_token()), "vec" | "format") => {
                return true;
            }
            CALL_EXPR
                if !parsed.text_of(node).starts_with(char::is_uppercase)
                    || parsed.text_of(node).contains("::new") => {}
            METHOD_CALL_EXPR | CLOSURE_EXPR | BIN_EXPR => {}
            _ => pending.extend(node.parts()),
        }
    }
    false
}
