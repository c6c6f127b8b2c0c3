//! The restricted expressions of guards and of constants.

use super::{Code, Production, Smith, Ty};

const IN_A_GUARD: &[Production] = &[
    (4, Smith::variable),
    (3, Smith::access),
    (4, |smith, ty| {
        (*ty != Ty::String).then(|| smith.operation(ty, Smith::guard_operand))?
    }),
];

const IN_A_CONSTANT: &[Production] = &[
    (3, Smith::variable),
    (4, |smith, ty| smith.construction(ty, Smith::constant_value)),
    (2, |smith, ty| {
        (*ty == Ty::String).then(|| {
            Code::unit(format!(
                "{} <> {}",
                smith.leaf(ty),
                smith.constant_value(ty)
            ))
        })
    }),
    (3, |smith, ty| {
        let [record] = &smith.variants(ty)[..] else {
            return None;
        };
        let base = smith
            .variable(ty)
            .filter(|_| record.fields.iter().any(|field| field.label.is_some()))?;
        Some(Code::unit(smith.updated(
            record,
            &base.text,
            Smith::constant_value,
        )))
    }),
];

impl Smith {
    pub(super) fn guard(&mut self) -> Code {
        let depth = std::mem::replace(&mut self.depth, 1);
        let guard = self.operation(&Ty::Bool, Self::guard_operand);
        self.depth = depth;
        guard.expect("truth values have operators")
    }

    /// What a guard builds, such as a tuple, may hold only literals and variables.
    fn guard_operand(&mut self, ty: &Ty) -> Code {
        let operand = self
            .chance(50)
            .then(|| self.produce(IN_A_GUARD, ty))
            .flatten();
        operand.unwrap_or_else(|| self.leaf(ty))
    }

    pub(super) fn constant_value(&mut self, ty: &Ty) -> Code {
        let value = (*ty != Ty::BitArray)
            .then(|| self.produce(IN_A_CONSTANT, ty))
            .flatten();
        value.unwrap_or_else(|| self.leaf(ty))
    }
}
