//! The uses of variables in an expression, and its type where that is plain to see.

use ra_ap_parser::SyntaxKind::{self, *};

use super::Resolver;
use super::environment::Access::{self, MayWrite, Read};
use super::types::{NUMBERS, TUPLE, Type};
use crate::language::rust::syntax::tree::Node;
use crate::language::rust::syntax::variables::Spelling;

/// Types whose `new` takes one value and is generic over it.
const WRAPPERS: [&str; 6] = ["Box", "Rc", "Arc", "Cell", "RefCell", "Mutex"];

const ASSIGNMENTS: [SyntaxKind; 11] = [
    EQ, PLUSEQ, MINUSEQ, STAREQ, SLASHEQ, PERCENTEQ, AMPEQ, PIPEEQ, CARETEQ, SHLEQ, SHREQ,
];

impl Resolver<'_> {
    pub(super) fn expression(&mut self, node: Node, access: Access) -> Option<Type> {
        match node.kind() {
            LITERAL => self.literal(node.children().last()?),
            PATH_EXPR => self.path(node, access, Spelling::Plain),
            PAREN_EXPR | MACRO_EXPR => self.visit_parts(node, access),
            BLOCK_EXPR => {
                let is_deferred = [ASYNC_KW, GEN_KW, TRY_BLOCK_MODIFIER].map(|kind| node.has(kind));
                self.visit_parts(node, Read)
                    .filter(|_| !is_deferred.contains(&true))
            }
            REF_EXPR => self.borrow(node),
            PREFIX_EXPR => self.unary(node, access),
            BIN_EXPR => self.binary(node),
            CAST_EXPR => {
                self.visit(node.parts().next()?, Read);
                self.annotation(node)
            }
            TUPLE_EXPR => {
                let fields = self.part_types(node, access);
                Some(self.types.apply(TUPLE, fields))
            }
            RANGE_EXPR => self.range(node),
            ARRAY_EXPR => self.array(node, access),
            INDEX_EXPR => self.index(node, access),
            FIELD_EXPR => self.field(node, access),
            RECORD_EXPR => {
                self.visit_parts(node, access);
                self.items.value(&node.child(PATH)?.words(self.source))
            }
            RECORD_EXPR_FIELD if !node.has(COLON) => {
                let name = node.child(PATH_EXPR)?;
                let field_start = self.source.range(name.first_token()).start;
                self.path(name, access, Spelling::FieldShorthand { field_start })
            }
            CALL_EXPR => self.call(node, access),
            METHOD_CALL_EXPR => self.method_call(node),
            _ => {
                self.visit_parts(node, access);
                None
            }
        }
    }

    pub(super) fn target_of(&self, reference: Type) -> Option<Type> {
        let (target, borrow) = self.types.peel(reference);
        borrow.map(|_| target)
    }

    fn part_types(&mut self, node: Node, access: Access) -> Vec<Type> {
        let mut types = Vec::new();
        for part in node.parts() {
            types.push(
                self.visit(part, access)
                    .unwrap_or_else(|| self.types.unknown()),
            );
        }
        types
    }

    /// A number without a suffix is taken to have its default type.
    fn literal(&mut self, token: Node) -> Option<Type> {
        let word = self.source.word(token.first_token());
        let is_suffix = |name: &&str| {
            word.ends_with(name) && !(name.starts_with('f') && word.starts_with("0x"))
        };
        let name = match token.kind() {
            INT_NUMBER => NUMBERS.into_iter().find(is_suffix).unwrap_or("i32"),
            FLOAT_NUMBER => NUMBERS.into_iter().find(is_suffix).unwrap_or("f64"),
            TRUE_KW | FALSE_KW => "bool",
            CHAR => "char",
            BYTE => "u8",
            STRING => {
                let text = self.types.named("str");
                return Some(self.types.reference(false, text));
            }
            _ => return None,
        };
        Some(self.types.named(name))
    }

    fn path(&mut self, node: Node, access: Access, spelling: Spelling) -> Option<Type> {
        let path = node.child(PATH)?;
        let words = path.words(self.source);
        let Some(variable) = self.environment.lookup(&words) else {
            return self.items.value(&words);
        };
        let range = self.source.range(path.first_token());
        Some(
            self.environment
                .record_use(variable, access, range, spelling),
        )
    }

    fn borrow(&mut self, node: Node) -> Option<Type> {
        let mutable = node.has(MUT_KW);
        let target = self.visit_parts(node, if mutable { MayWrite } else { Read })?;
        (!node.has(RAW_KW)).then(|| self.types.reference(mutable, target))
    }

    fn unary(&mut self, node: Node, access: Access) -> Option<Type> {
        let operand = self.visit_parts(node, access)?;
        match (node.has(STAR), self.types.constructor(operand)) {
            (true, "Box") => self.types.arguments(operand).first().copied(),
            (true, _) => self.target_of(operand),
            (false, _) => self.types.is_number_or_bool(operand).then_some(operand),
        }
    }

    fn binary(&mut self, node: Node) -> Option<Type> {
        let operator = node.children().find(|child| child.is_token())?.kind();
        let assigns = ASSIGNMENTS.contains(&operator);
        let mut operands = node.parts();
        let left = self.visit(operands.next()?, if assigns { MayWrite } else { Read });
        let right = self.visit(operands.next()?, Read);
        let known = match operator {
            EQ2 | NEQ | L_ANGLE | R_ANGLE | LTEQ | GTEQ | AMP2 | PIPE2 => {
                return Some(self.types.named("bool"));
            }
            _ if assigns => None,
            SHL | SHR => left,
            // In `1 + x` it is `x` that decides.
            _ if node.parts().next()?.kind() == LITERAL => right,
            _ => left,
        };
        known.filter(|&ty| self.types.is_number_or_bool(ty))
    }

    fn range(&mut self, node: Node) -> Option<Type> {
        let [start, end] = self.part_types(node, Read)[..] else {
            return None;
        };
        let bound = if node.parts().next()?.kind() == LITERAL {
            end
        } else {
            start
        };
        Some(
            self.types
                .apply(if node.has(DOT2) { ".." } else { "..=" }, vec![bound]),
        )
    }

    fn array(&mut self, node: Node, access: Access) -> Option<Type> {
        if !node.has(SEMICOLON) {
            let elements = self.part_types(node, access);
            return Some(
                self.types
                    .array(*elements.first()?, &elements.len().to_string()),
            );
        }
        let mut parts = node.parts();
        let element = self.visit(parts.next()?, Read);
        let length = parts.next()?;
        self.without_locals(|this| this.visit(length, Read));
        let is_simple = matches!(length.kind(), LITERAL | PATH_EXPR);
        Some(
            self.types
                .array(element.filter(|_| is_simple)?, &length.words(self.source)),
        )
    }

    fn index(&mut self, node: Node, access: Access) -> Option<Type> {
        let mut parts = node.parts();
        let base = self.visit(parts.next()?, access);
        let position = self.visit(parts.next()?, Read)?;
        let element = self.types.element_of(self.types.peel(base?).0);
        element.filter(|_| self.types.is_number_or_bool(position))
    }

    fn field(&mut self, node: Node, access: Access) -> Option<Type> {
        let base = self.visit(node.parts().next()?, access)?;
        let (owner, _) = self.types.peel(base);
        let name = self.source.word(node.child(NAME_REF)?.first_token());
        match self.types.constructor(owner) {
            TUPLE => self
                .types
                .arguments(owner)
                .get(name.parse::<usize>().ok()?)
                .copied(),
            owner => self.items.field(owner, name),
        }
    }

    /// `access` reaches the arguments because `S(a, b) = ..` assigns to them.
    fn call(&mut self, node: Node, access: Access) -> Option<Type> {
        let callee = node.parts().next()?;
        self.visit(callee, MayWrite);
        let arguments = self.part_types(node.child(ARG_LIST)?, access);
        let path = callee
            .child(PATH)
            .filter(|_| callee.kind() == PATH_EXPR)?
            .words(self.source);
        if self.environment.lookup(&path).is_some() {
            return None;
        }
        self.items
            .result(&path)
            .or_else(|| match (path.split_once(" : : "), arguments.len()) {
                (Some(("String", "new" | "from")), _) => Some(self.types.named("String")),
                (Some((wrapper, "new")), 1) if WRAPPERS.contains(&wrapper) => {
                    Some(self.types.apply(wrapper, arguments))
                }
                (None, 1) if path == "Some" => Some(self.types.apply("Option", arguments)),
                _ => None,
            })
    }

    fn method_call(&mut self, node: Node) -> Option<Type> {
        let receiver = self.visit(node.parts().next()?, MayWrite);
        self.visit(node.child(ARG_LIST)?, Read);
        match self.source.word(node.child(NAME_REF)?.first_token()) {
            "to_string" => Some(self.types.named("String")),
            "len" => Some(self.types.named("usize")),
            "clone" => receiver.filter(|&ty| self.target_of(ty).is_none()),
            method => {
                let owner = self.types.constructor(self.types.peel(receiver?).0);
                self.items.result(&format!("{owner} : : {method}"))
            }
        }
    }
}
