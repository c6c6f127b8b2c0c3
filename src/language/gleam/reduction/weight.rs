//! How far a program is from the plainest one. Every step of a reduction lowers this, so reduction ends.

use super::{is_plainly_spelled, names};
use crate::language::gleam::scopes::Symbols;
use crate::language::gleam::tree::{Kind, Node, Role};

/// The weight of a node is counted in these, and the characters of a literal in ones.
const UNIT: usize = 10;

pub fn of(module: &Node, symbols: &Symbols) -> usize {
    let nodes = module.descendants().map(|node| match node.kind {
        Kind::Literal => {
            let is_zero = node.text.chars().all(|c| "0.\"".contains(c));
            UNIT * (1 + 3 * usize::from(!is_plainly_spelled(node.text)))
                + node.text.len()
                + usize::from(!is_zero)
        }
        _ => UNIT * (own(node) + 4 * usize::from(node.is_shorthand())),
    });
    let odd_names = (symbols.all.iter()).map(|symbol| {
        usize::from(!names::is_plain(symbol.name)) + usize::from(symbols.is_namesake(symbol))
    });
    nodes.sum::<usize>() + UNIT * odd_names.sum::<usize>()
}

/// A construct weighs more than what it can be rewritten as, and a variable more than a small value.
fn own(node: &Node) -> usize {
    use Kind::*;
    match node.kind {
        Discard => usize::from(node.text != "_"),
        Module | Name | Label | Body | Literal | Argument | Segment | Alternative | Type
        | TypeName | Annotation | Modifier | Message | Tuple | List => 1,
        Constructor if matches!(node.text, "Nil" | "True" | "False") => 2,
        Clause if node.children_of(Alternative).count() > 1 => 60,
        Call if node.children[0].kind == Constructor => 1,
        Constructor | Panic | Echo | Block | Clause | SegmentOption | Parameter | Binding | Let
        | Variant => 3,
        BitArray if node.role == Role::Expression => 4,
        Closure | Case | Alias | Assert | Import | TypeDefinition => 8,
        BitArray | Guard | Prefix | Binary | Unary | Access | Spread | Call => 14,
        Variable => 20,
        Function => 30,
        Constant => 40,
        Pipe => 40,
        Use | LetAssert | Placeholder => 60,
    }
}
