//! Recognises the values on which Erlang and JavaScript are meant to differ.

use super::echo;
use super::parser;
use super::reduction::Values;
use super::tree::{Kind, Node};

/// Whether a reduced program still has an integer that JavaScript rounds, a negative zero, or a
/// comparison of functions. If Erlang's arithmetic `overflows`, any operation on floats is enough.
/// `values` are those of its expressions.
pub fn explains(program: &str, values: &Values, overflows: bool) -> bool {
    let Some(module) = parser::parse(program) else {
        return false;
    };
    let holds_a_function = |side: &Node| side.kind == Kind::Closure || values.held_a_function(side);
    values.has_an_unportable_number
        || module.descendants().any(|node| match node.kind {
            Kind::Literal => echo::is_unportable(node.text),
            Kind::Binary if matches!(node.operator(), "==" | "!=") => {
                node.children.iter().any(holds_a_function)
            }
            Kind::Binary => overflows && node.operator().ends_with('.'),
            _ => false,
        })
}
