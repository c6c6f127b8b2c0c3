//! Walks a file as name resolution does, to learn which variables each use can see.

mod environment;
mod expressions;
mod items;
mod macros;
mod patterns;
mod types;

use ra_ap_parser::SyntaxKind::*;

use self::environment::{Access, Binding, Environment};
use self::items::Items;
use self::types::{Type, Types};
use super::parser::ParsedFile;
use super::source::Source;
use super::stack::with_stack;
use super::tree::Node;
use super::variables::{Occurrence, Variable};

const STACK_BYTES_PER_LEVEL: usize = 4 << 10;

/// How much deeper than the rest of the file the arguments of macros are followed.
const MACRO_LEVELS: usize = 96;

pub(super) fn resolve(text: &str) -> Option<(Vec<Variable>, Vec<Occurrence>)> {
    let file = ParsedFile::new(text).ok()?;
    let root = file.tree.nodes().next()?;
    let levels = file.tree.depth + MACRO_LEVELS;
    with_stack(levels * STACK_BYTES_PER_LEVEL, || {
        let mut types = Types::default();
        let mut resolver = Resolver {
            file: &file,
            source: &file.source,
            items: Items::collect(&file.source, root, &mut types),
            types,
            environment: Environment::default(),
            self_type: None,
            levels_left: levels,
        };
        resolver.visit(root, Access::Read);
        resolver.environment.finish()
    })
}

struct Resolver<'a> {
    file: &'a ParsedFile<'a>,
    source: &'a Source<'a>,
    items: Items<'a>,
    types: Types,
    environment: Environment<'a>,
    self_type: Option<Type>,
    levels_left: usize,
}

impl Resolver<'_> {
    /// Records the variables in `node`, and gives its type if it is an expression that shows one.
    fn visit(&mut self, node: Node, access: Access) -> Option<Type> {
        self.levels_left = self.levels_left.checked_sub(1)?;
        let found = match node.kind() {
            STMT_LIST => self.scoped(|this| this.block(node)),
            LET_STMT => self.let_statement(node),
            LET_EXPR => self.let_condition(node),
            IF_EXPR | WHILE_EXPR => self.conditional(node),
            FOR_EXPR => self.for_loop(node),
            MATCH_EXPR => self.match_arms(node),
            CLOSURE_EXPR => self.scoped(|this| this.function(node)),
            FN => self.without_locals(|this| this.function(node)),
            IMPL | TRAIT => self.without_locals(|this| this.associated_items(node)),
            CONST | STATIC | ENUM | MODULE | CONST_ARG => {
                self.without_locals(|this| this.visit_parts(node, Access::Read))
            }
            BLOCK_EXPR if node.has(CONST_KW) => {
                self.without_locals(|this| this.visit_parts(node, Access::Read))
            }
            MACRO_CALL => self.macro_call(node),
            TOKEN_TREE => None,
            _ => self.expression(node, access),
        };
        self.levels_left += 1;
        found
    }

    /// Gives the type of the last part.
    fn visit_parts(&mut self, node: Node, access: Access) -> Option<Type> {
        let mut last = None;
        for part in node.parts() {
            last = self.visit(part, access);
        }
        last
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self) -> Option<Type>) -> Option<Type> {
        let outer = self.environment.enter();
        let found = walk(self);
        self.environment.leave(outer);
        found
    }

    /// Items and constants cannot see the variables around them.
    fn without_locals(&mut self, walk: impl FnOnce(&mut Self) -> Option<Type>) -> Option<Type> {
        self.scoped(|this| {
            this.environment.hide_all();
            walk(this)
        })
    }

    fn annotation(&mut self, node: Node) -> Option<Type> {
        let written = types::written_in(node)?;
        Some(self.types.written(self.source, written, self.self_type))
    }

    fn block(&mut self, statements: Node) -> Option<Type> {
        // An item shadows outer variables throughout its block, even before its definition.
        for item in statements
            .parts()
            .filter(|part| matches!(part.kind(), FN | CONST | STATIC))
        {
            if let Some(name) = item.child(NAME) {
                self.environment.hide(self.source.name(name.first_token()));
            }
        }
        self.visit_parts(statements, Access::Read)
    }

    fn let_statement(&mut self, node: Node) -> Option<Type> {
        let pattern = node.parts().next()?;
        let initializer = node
            .children()
            .skip_while(|child| child.kind() != EQ)
            .nth(1);
        let inferred = initializer.and_then(|value| self.visit(value, patterns::access(pattern)));
        if let Some(otherwise) = node.child(LET_ELSE) {
            self.visit(otherwise, Access::Read);
        }
        let declared = self.annotation(node).or(inferred);
        self.bind(pattern, declared, initializer.is_some());
        None
    }

    fn let_condition(&mut self, node: Node) -> Option<Type> {
        let mut parts = node.parts();
        let (pattern, value) = (parts.next()?, parts.next()?);
        let matched = self.visit(value, patterns::access(pattern));
        self.bind(pattern, matched, true);
        None
    }

    /// The bindings of a condition are visible in the first block, but not in the `else`.
    fn conditional(&mut self, node: Node) -> Option<Type> {
        let mut parts = node.parts().filter(|part| part.kind() != LABEL);
        let then = self.scoped(|this| {
            this.visit(parts.next()?, Access::Read);
            this.visit(parts.next()?, Access::Read)
        });
        let otherwise = self.visit(parts.next()?, Access::Read);
        then.or(otherwise)
    }

    fn for_loop(&mut self, node: Node) -> Option<Type> {
        let mut parts = node.parts().filter(|part| part.kind() != LABEL);
        let (pattern, iterable) = (parts.next()?, parts.next()?);
        let iterable = self.visit(iterable, Access::Read);
        let item = iterable.and_then(|iterable| self.types.item_of(iterable));
        self.scoped(|this| {
            this.bind(pattern, item, true);
            this.visit(parts.next()?, Access::Read)
        });
        None
    }

    fn match_arms(&mut self, node: Node) -> Option<Type> {
        let arms = node.child(MATCH_ARM_LIST)?;
        let arm_patterns = arms.parts().filter_map(|arm| arm.parts().next());
        let access = arm_patterns
            .map(patterns::access)
            .max()
            .unwrap_or(Access::Read);
        let scrutinee = node
            .parts()
            .next()
            .filter(|part| part.kind() != MATCH_ARM_LIST)?;
        let matched = self.visit(scrutinee, access);
        let mut found = None;
        for arm in arms.parts() {
            let value = self.scoped(|this| {
                let mut parts = arm.parts();
                this.bind(parts.next()?, matched, true);
                parts.fold(None, |_, part| this.visit(part, Access::Read))
            });
            found = found.or(value);
        }
        found
    }

    fn associated_items(&mut self, node: Node) -> Option<Type> {
        let implemented = items::self_type(self.source, node, &mut self.types);
        let outer = std::mem::replace(&mut self.self_type, implemented);
        self.visit_parts(node, Access::Read);
        self.self_type = outer;
        None
    }

    /// A function or a closure.
    fn function(&mut self, node: Node) -> Option<Type> {
        let body = node
            .parts()
            .last()
            .filter(|last| last.kind() != PARAM_LIST)?;
        if node.kind() == FN && body.kind() != BLOCK_EXPR {
            return None;
        }
        for parameter in node.child(PARAM_LIST)?.parts() {
            if parameter.kind() == SELF_PARAM {
                self.self_parameter(parameter);
            } else if let Some(pattern) = parameter.parts().next() {
                let declared = self.annotation(parameter);
                self.bind(pattern, declared, true);
            }
        }
        self.visit(body, Access::Read);
        None
    }

    fn self_parameter(&mut self, node: Node) {
        let receiver = self.self_type.unwrap_or_else(|| self.types.named("Self"));
        let (by_reference, has_mut) = (node.has(AMP), node.has(MUT_KW));
        let ty = match self.annotation(node) {
            Some(declared) => declared,
            None if by_reference => self.types.reference(has_mut, receiver),
            None => receiver,
        };
        let mutable = has_mut && !by_reference;
        self.environment.declare(
            "self",
            Binding {
                ty,
                mutable,
                initialized: true,
            },
        );
    }
}

#[cfg(test)]
mod tests;
