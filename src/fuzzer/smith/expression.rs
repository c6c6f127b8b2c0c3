//! Expressions of a wanted type.

use super::Smith;
use super::body::{Body, Exit};
use super::random::Context::{Anywhere, RunTime};
use super::random::Production;
use super::scope::Access;
use super::text::{as_condition, as_operand, list};
use super::ty::{MAX_LENGTH, Ty, USIZE};

const EXPRESSIONS: &[Production<Ty>] = &[
    (40, Anywhere, Smith::operation),
    (12, Anywhere, |smith, ty| Some(smith.construct(ty))),
    (14, Anywhere, Smith::call_returning),
    (4, Anywhere, |smith, ty| smith.conditional(Some(ty))),
    (4, Anywhere, |smith, ty| smith.matching(Some(ty))),
    (1, Anywhere, |smith, ty| smith.labelled_block(Some(ty))),
    (1, Anywhere, |smith, ty| smith.counted_loop(Some(ty))),
    (1, Anywhere, Smith::inline_constant),
    (4, Anywhere, Smith::indexing),
    (3, RunTime, Smith::unwrapping),
    (6, RunTime, Smith::try_operator),
    (3, RunTime, Smith::replacement),
    (3, RunTime, Smith::iterator_chain),
];

impl Smith {
    pub(super) fn expression(&mut self, ty: &Ty) -> String {
        self.body.spend(1);
        if self.body.depth > 0
            && self.chance(75)
            && let Some(text) = self.deeper(|smith| smith.produce(EXPRESSIONS, ty))
        {
            return text;
        }
        self.deeper(|smith| smith.leaf(ty))
    }

    pub(super) fn operand(&mut self, ty: &Ty) -> String {
        as_operand(&self.expression(ty))
    }

    pub(super) fn condition(&mut self) -> String {
        let depth = self.body.depth.min(1);
        let test = self.at_depth(depth, Self::test);
        as_condition(&test)
    }

    pub(super) fn constant_expression(&mut self, ty: &Ty, depth: usize) -> String {
        let body = Body::new(depth, true);
        self.in_body(body, |smith| smith.expression(ty)).0
    }

    pub(super) fn index_below(&mut self, length: usize) -> String {
        let index = self.deeper(|smith| smith.operand(&Ty::Int(USIZE)));
        format!("{index} % {length}")
    }

    fn leaf(&mut self, ty: &Ty) -> String {
        let constants = self.constants.iter().filter(|it| it.ty == *ty);
        let constants: Vec<_> = constants.map(|it| it.path.clone()).collect();
        if !constants.is_empty() && self.chance(25) {
            return self.one_of(&constants);
        }
        if self.chance(85)
            && let Some(text) = self.existing_value(ty).or_else(|| self.derived_scalar(ty))
        {
            return text;
        }
        self.construct(ty)
    }

    /// Parenthesised, since a macro's `expr` fragment does not match `const` before edition 2024.
    fn inline_constant(&mut self, ty: &Ty) -> Option<String> {
        ty.is_copy()
            .then(|| format!("(const {{ {} }})", self.constant_expression(ty, 2)))
    }

    fn indexing(&mut self, ty: &Ty) -> Option<String> {
        self.scoped(|smith| {
            let place = smith.hold_place(Access::Read, &|it| it.element() == Some(ty))?;
            let base = as_operand(&place.text);
            Some(if let Ty::Array(_, length) = place.ty {
                let clone = if ty.is_copy() { "" } else { ".clone()" };
                format!("{base}[{}]{clone}", smith.index_below(length))
            } else {
                let (index, fallback) = (smith.index_below(MAX_LENGTH), smith.expression(ty));
                format!("{base}.get({index}).cloned().unwrap_or({fallback})")
            })
        })
    }

    fn unwrapping(&mut self, ty: &Ty) -> Option<String> {
        let is_fallible = |it: &Ty| matches!(it, Ty::Option(_) | Ty::Result(_));
        let source = self.type_from_scope(is_fallible);
        let inner = source.arguments().first()?;
        if inner != ty && self.chance(40) {
            let wrapped = self.operand(&Ty::Option(ty.clone().into()));
            let fallback = self.inline_closure(&[], ty);
            return Some(format!("{wrapped}.unwrap_or_else({fallback})"));
        }
        let (wrapped, fallback) = (self.operand(&source), self.expression(ty));
        if inner == ty {
            return Some(format!("{wrapped}.unwrap_or({fallback})"));
        }
        let arguments = [fallback, self.inline_closure(&[inner], ty)];
        Some(list(&format!("{wrapped}.map_or("), &arguments, ")"))
    }

    fn try_operator(&mut self, ty: &Ty) -> Option<String> {
        let wrapped = match self.body.exits.first()? {
            Exit::Return(Ty::Option(_)) => Ty::Option(ty.clone().into()),
            Exit::Return(Ty::Result(sides)) => Ty::Result([ty.clone(), sides[1].clone()].into()),
            _ => return None,
        };
        Some(format!("{}?", self.operand(&wrapped)))
    }

    fn replacement(&mut self, ty: &Ty) -> Option<String> {
        self.scoped(|smith| {
            let place = smith.hold_place(Access::Write, &|it| it == ty)?.text;
            Some(if ty.has_default() && !ty.is_copy() && smith.chance(40) {
                format!("std::mem::take(&mut {place})")
            } else {
                format!("std::mem::replace(&mut {place}, {})", smith.expression(ty))
            })
        })
    }

    /// An operation that is specific to the result type, such as arithmetic for an integer.
    fn operation(&mut self, ty: &Ty) -> Option<String> {
        match ty {
            Ty::Int(int) => self.int_operation(*int),
            Ty::Float(_) => Some(self.float_operation(ty)),
            Ty::Bool => Some(self.test()),
            Ty::Char => Some(self.char_operation()),
            _ if self.body.is_const => None,
            Ty::String => Some(self.formatting()),
            Ty::Vec(_) => self.iterator_chain(ty),
            Ty::Array(element, length) => Some(self.array_operation(element, *length)),
            Ty::Option(inner) => self.option_operation(inner),
            Ty::Result(sides) => {
                let option = self.operand(&Ty::Option(sides[0].clone().into()));
                Some(format!("{option}.ok_or({})", self.expression(&sides[1])))
            }
            _ => None,
        }
    }

    fn array_operation(&mut self, element: &Ty, length: usize) -> String {
        if self.chance(50) {
            let array = self.expression(&Ty::Array(element.clone().into(), length));
            return format!("shuffled({array}, {})", self.index_below(length));
        }
        let from = self.scalar_type();
        let array = self.operand(&Ty::Array(from.clone().into(), length));
        let convert = self.repeated(length, |smith| smith.inline_closure(&[&from], element));
        format!("{array}.map({convert})")
    }

    fn option_operation(&mut self, inner: &Ty) -> Option<String> {
        let option = Ty::Option(inner.clone().into());
        Some(match self.between(0..=3) {
            0 if inner.is_int() => {
                let method = self.one_of(&["add", "sub", "mul", "div", "rem"]);
                let (left, right) = (self.operand(inner), self.expression(inner));
                format!("{left}.checked_{method}({right})")
            }
            0 | 1 => {
                let vector = Ty::Vec(inner.clone().into());
                let place = self.use_place(Access::Write, &|it| *it == vector || *it == option)?;
                let method = if place.ty == vector { "pop" } else { "take" };
                format!("{}.{method}()", as_operand(&place.text))
            }
            2 => {
                let test = self.operand(&Ty::Bool);
                format!("{test}.then({})", self.inline_closure(&[], inner))
            }
            _ => format!("{}.or({})", self.operand(&option), self.expression(&option)),
        })
    }

    fn formatting(&mut self) -> String {
        let (mut template, mut arguments) = (String::new(), Vec::new());
        self.read_only(|smith| {
            for _ in 0..smith.between(1..=2) {
                let ty = smith.type_from_scope(|_| true);
                template += smith.one_of(match ty {
                    Ty::Int(_) => &["{}", "{:#x}", "{:+05}", "{:b}"][..],
                    Ty::Bool | Ty::Char | Ty::Str | Ty::String => &["{}", "{:>6}", "{:-^7.3}"],
                    _ => &["{:?}"],
                });
                arguments.push(smith.expression(&ty));
            }
        });
        arguments.insert(0, format!("\"{template}\""));
        list("clipped(format!(", &arguments, "))")
    }
}
