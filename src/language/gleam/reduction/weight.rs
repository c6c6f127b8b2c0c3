//! How far a program is from the plainest one. Every step of a reduction lowers this, so reduction ends.

use super::super::scopes::Symbols;
use super::super::tree::{Kind, Node, Role};
use super::names;

/// The weight of a node is counted in these, and the characters of a literal in ones.
const UNIT: usize = 10;

pub fn of(module: &Node, symbols: &Symbols) -> usize {
    let nodes = module.descendants().map(|node| match node.kind {
        Kind::Literal => {
            UNIT + node.text.len() + usize::from(node.text.contains(|c| !"0.\"".contains(c)))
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
        Discard => 0,
        Module | Name | Label | Body | Literal | Argument | Segment | Alternative | Type
        | TypeName | Annotation | Modifier | Message | Tuple | List => 1,
        Constructor if matches!(node.text, "Nil" | "True" | "False") => 2,
        Call if node.children[0].kind == Constructor => 1,
        Constructor | Panic | Echo | Block | Clause | SegmentOption | Parameter | Binding | Let
        | Variant => 3,
        BitArray if node.role == Role::Expression => 4,
        Closure | Case | Guard | Alias | Assert | Import | TypeDefinition => 8,
        BitArray | Prefix | Binary | Unary | Access | Spread | Call => 14,
        Variable => 20,
        Function | Constant => 30,
        Pipe => 40,
        Use | LetAssert | Placeholder => 60,
    }
}
