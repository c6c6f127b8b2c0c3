//! Patterns of every kind.

use super::code::{applied, commas};
use super::data::with_label;
use super::ty::Variant;
use super::{Code, Smith, Ty, Variable};

/// The variables of the patterns that are matched together.
#[derive(Default)]
pub struct Bindings {
    pub bound: Vec<Variable>,
    /// In a later alternative of a clause: those of the first that it has yet to bind.
    pub owed: Option<Vec<Variable>>,
}

impl Smith {
    /// `None` if the pattern may bind nothing more of this type.
    pub(super) fn bind(&mut self, ty: &Ty, bindings: &mut Bindings) -> Option<String> {
        let variable = match &mut bindings.owed {
            Some(owed) => owed.remove(owed.iter().position(|variable| variable.ty == *ty)?),
            None => self.new_variable(ty, &bindings.bound),
        };
        bindings.bound.push(variable.clone());
        Some(variable.name)
    }

    pub(super) fn name_or_discard(&mut self, ty: &Ty, bindings: &mut Bindings) -> String {
        let name = (bindings.owed.is_some() || self.chance(70)).then(|| self.bind(ty, bindings));
        name.flatten()
            .unwrap_or_else(|| self.one_of(&["_", "_", "_unused"]).to_owned())
    }

    /// Now and then, the pattern with a name for all that it matches.
    pub(super) fn aliased(&mut self, pattern: String, ty: &Ty, bindings: &mut Bindings) -> String {
        match self.chance(12).then(|| self.bind(ty, bindings)).flatten() {
            Some(name) => format!("{pattern} as {name}"),
            None => pattern,
        }
    }

    pub(super) fn irrefutable(&mut self, ty: &Ty, bindings: &mut Bindings) -> String {
        match (ty, &self.variants(ty)[..]) {
            (Ty::Tuple(parts), _) if self.chance(70) => format!(
                "#({})",
                commas(parts.iter().map(|ty| self.irrefutable(ty, bindings)))
            ),
            (_, [record]) if self.chance(70) => {
                self.record_pattern(record, bindings, Self::irrefutable)
            }
            _ => self.name_or_discard(ty, bindings),
        }
    }

    /// A pattern that some values do not match, if the type has one.
    pub(super) fn refutable(&mut self, ty: &Ty, bindings: &mut Bindings) -> String {
        let pattern = match ty {
            Ty::String if self.chance(60) => {
                let prefix = self.string_literal();
                return self.prefix_pattern(prefix, bindings);
            }
            Ty::BitArray => self.bit_array_pattern(bindings),
            Ty::Tuple(parts) => format!(
                "#({})",
                commas(parts.iter().map(|ty| self.pattern(ty, bindings)))
            ),
            Ty::List(element) => {
                let mut elements = self.several(0..=2, |smith| smith.pattern(element, bindings));
                if !elements.is_empty() && self.chance(60) {
                    elements.push(self.tail_pattern(ty, bindings));
                }
                format!("[{}]", commas(elements))
            }
            Ty::Custom(..) => {
                let variant = self.one_of(&self.variants(ty));
                self.record_pattern(&variant, bindings, Self::pattern)
            }
            _ => match self.literal(ty) {
                Some(literal) => literal,
                None => return self.name_or_discard(ty, bindings),
            },
        };
        self.aliased(pattern, ty, bindings)
    }

    pub(super) fn pattern(&mut self, ty: &Ty, bindings: &mut Bindings) -> String {
        if self.chance(40) {
            self.refutable(ty, bindings)
        } else {
            self.name_or_discard(ty, bindings)
        }
    }

    fn tail_pattern(&mut self, list: &Ty, bindings: &mut Bindings) -> String {
        let name = self.chance(70).then(|| self.bind(list, bindings));
        format!("..{}", name.flatten().unwrap_or_default())
    }

    fn prefix_pattern(&mut self, prefix: String, bindings: &mut Bindings) -> String {
        let prefix = self.aliased(prefix, &Ty::String, bindings);
        format!(
            "{prefix} <> {}",
            self.name_or_discard(&Ty::String, bindings)
        )
    }

    pub(super) fn record_pattern(
        &mut self,
        variant: &Variant,
        bindings: &mut Bindings,
        part: fn(&mut Self, &Ty, &mut Bindings) -> String,
    ) -> String {
        if variant.fields.is_empty() || self.chance(75) {
            let patterns = variant
                .fields
                .iter()
                .map(|field| part(self, &field.ty, bindings))
                .collect();
            return applied(&variant.name, self.labelled(&variant.fields, patterns));
        }
        let labelled = Vec::from_iter(
            variant
                .fields
                .iter()
                .filter(|field| field.label.is_some() && variant.fields.len() > 1),
        );
        let named = self
            .any_of(&labelled)
            .map(|field| with_label(field, &part(self, &field.ty, bindings)));
        applied(&variant.name, named.into_iter().chain(["..".to_owned()]))
    }

    /// A pattern, and an expression whose value is sure to match it.
    pub(super) fn pattern_and_match(&mut self, ty: &Ty, bindings: &mut Bindings) -> (String, Code) {
        let mut parts = |smith: &mut Self, types: &[Ty]| -> (Vec<String>, Vec<Code>) {
            let part = |ty| match smith.chance(30) {
                true => smith.pattern_and_match(ty, bindings),
                false => (smith.irrefutable(ty, bindings), smith.expression(ty)),
            };
            types.iter().map(part).unzip()
        };
        let (pattern, value) = match ty {
            Ty::Tuple(types) => {
                let (patterns, values) = parts(self, types);
                (
                    format!("#({})", commas(patterns)),
                    format!("#({})", commas(values)),
                )
            }
            Ty::List(element) => {
                let types = self.several(1..=2, |_| *element.clone());
                let (patterns, values) = parts(self, &types);
                let tail = self.tail_pattern(ty, bindings);
                (
                    format!("[{}, {tail}]", commas(patterns)),
                    format!("[{}, ..{}]", commas(values), self.expression(ty)),
                )
            }
            Ty::Custom(..) => {
                let variant = self.one_of(&self.variants(ty));
                let (patterns, values) = parts(
                    self,
                    &Vec::from_iter(variant.fields.iter().map(|field| field.ty.clone())),
                );
                (
                    applied(&variant.name, self.labelled(&variant.fields, patterns)),
                    applied(&variant.name, values),
                )
            }
            Ty::String => {
                let prefix = self.string_literal();
                let value = Code::binary(Code::unit(&prefix), "<>", self.expression(ty));
                return (self.prefix_pattern(prefix, bindings), value);
            }
            Ty::BitArray => self.bit_array_and_match(bindings),
            _ => match self.literal(ty) {
                Some(literal) => (literal.clone(), literal),
                None => return (self.name_or_discard(ty, bindings), self.expression(ty)),
            },
        };
        (self.aliased(pattern, ty, bindings), Code::unit(value))
    }
}
