//! Chooses how a value of a given type is written.

use super::code::Precedence;
use super::{Code, Feature, Production, Smith, Ty};

const PRODUCTIONS: &[Production] = &[
    (8, Smith::variable),
    (4, |smith, ty| smith.construction(ty, Smith::expression)),
    (7, |smith, ty| smith.operation(ty, Smith::expression)),
    (1, |smith, ty| {
        (*ty == Ty::Int).then(|| Code::unary("-", smith.expression(ty)))
    }),
    (9, Smith::case),
    (3, |smith, ty| Some(Code::unit(smith.block(ty, 1..=2)))),
    (9, Smith::call),
    (2, Smith::call_of_a_value),
    (4, Smith::pipeline),
    (5, Smith::access),
    (5, Smith::update),
    (8, Smith::function_value),
    (1, Smith::echo_within),
];

impl Smith {
    pub(super) fn expression(&mut self, ty: &Ty) -> Code {
        self.produce(PRODUCTIONS, ty)
            .unwrap_or_else(|| self.leaf(ty))
    }

    pub(super) fn variable(&mut self, ty: &Ty) -> Option<Code> {
        Some(Code::unit(
            self.variable_where(|variable| variable.ty == *ty)?.name,
        ))
    }

    /// A value of any type, with as little in it as the type allows.
    pub(super) fn leaf(&mut self, ty: &Ty) -> Code {
        let depth = std::mem::take(&mut self.depth);
        let variable = self.variable(ty);
        let leaf = match variable.clone().filter(|_| self.chance(70)) {
            Some(variable) => Some(variable),
            None => (self
                .construction(ty, Self::leaf)
                .or_else(|| self.closure(ty))
                .or(variable))
            .or_else(|| self.call_of_a_variable(ty)),
        };
        self.depth = depth;
        leaf.expect("a type parameter has a pinned variable or callback")
    }

    fn echo_within(&mut self, ty: &Ty) -> Option<Code> {
        self.require(Feature::EchoesWithin)?;
        Some(Code {
            text: format!("echo {}", self.expression(ty)),
            precedence: Precedence::Echo,
        })
    }
}
