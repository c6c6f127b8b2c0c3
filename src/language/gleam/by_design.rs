//! Recognises the values on which Erlang and JavaScript are meant to differ.

use super::reduction::Values;
use super::tree::{Kind, Node};
use super::{echo, parser};

/// Whether a program has an integer that JavaScript rounds or a negative zero among its literals, or
/// compares functions. If Erlang's arithmetic `overflows`, any operation on floats is enough. `values`
/// are those of its expressions.
pub fn explains(program: &str, values: &Values, overflows: bool) -> bool {
    let is_a_function = |side: &Node| side.kind == Kind::Closure || values.held_a_function(side);
    let module = parser::parse(program);
    module
        .iter()
        .flat_map(Node::descendants)
        .any(|node| match node.kind {
            Kind::Literal => echo::is_unportable(node.text),
            Kind::Binary if matches!(node.operator(), "==" | "!=") => {
                node.children.iter().any(is_a_function)
            }
            Kind::Binary => overflows && node.operator().ends_with('.'),
            _ => false,
        })
}
