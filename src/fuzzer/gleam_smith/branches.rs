//! `case`, with several subjects, alternatives and guards.

use super::code::commas;
use super::patterns::Bindings;
use super::{Code, Feature, Smith, Ty};

impl Smith {
    pub(super) fn case(&mut self, ty: &Ty) -> Option<Code> {
        let count = self.one_of(&[1, 1, 1, 2]);
        let types = self.several(count..=count, Self::type_at_hand);
        // Random patterns seldom match random values, so one clause is often made for the subjects.
        let (mut clauses, mut subjects) = (Vec::new(), Vec::new());
        if self.chance(30) {
            let mut bindings = Bindings::default();
            let patterns: Vec<_>;
            (patterns, subjects) = types
                .iter()
                .map(|ty| self.pattern_and_match(ty, &mut bindings))
                .unzip();
            clauses.push(self.clause(commas(patterns), bindings, &types, ty));
        } else {
            subjects.extend(types.iter().map(|ty| {
                if self.chance(70) {
                    self.leaf(ty)
                } else {
                    self.expression(ty)
                }
            }));
        }
        for _ in clauses.len()..self.one_of(&[0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3]) {
            let mut bindings = Bindings::default();
            let patterns = self.alternative(&types, &mut bindings);
            let clause = self.clause(patterns, bindings, &types, ty);
            clauses.insert(self.between(0..=clauses.len()), clause);
        }
        clauses.extend(self.exhaustive_clauses(&types, ty));
        Some(Code::unit(format!(
            "case {} {{\n{}\n}}",
            commas(subjects),
            clauses.join("\n")
        )))
    }

    fn alternative(&mut self, types: &[Ty], bindings: &mut Bindings) -> String {
        commas(types.iter().map(|ty| match self.chance(80) {
            true => self.refutable(ty, bindings),
            false => self.name_or_discard(ty, bindings),
        }))
    }

    /// A clause that begins with `patterns`, and may have another alternative and a guard.
    fn clause(
        &mut self,
        mut patterns: String,
        bindings: Bindings,
        types: &[Ty],
        result: &Ty,
    ) -> String {
        if self.sometimes(Feature::Alternatives, 40) {
            let binding_the_same = (0..4).find_map(|_| {
                let mut others = Bindings {
                    bound: Vec::new(),
                    owed: Some(bindings.bound.clone()),
                };
                let alternative = self.alternative(types, &mut others);
                (others.bound.len() == bindings.bound.len()).then_some(alternative)
            });
            patterns.extend(binding_the_same.map(|alternative| format!(" | {alternative}")));
        }
        self.with_variables(bindings.bound, |smith| {
            patterns.extend(
                smith
                    .sometimes(Feature::Guards, 50)
                    .then(|| format!(" if {}", smith.guard())),
            );
            format!("{patterns} -> {}", smith.expression(result))
        })
    }

    /// Clauses that leave no value unmatched: one for each variant, or one for all.
    fn exhaustive_clauses(&mut self, types: &[Ty], result: &Ty) -> Vec<String> {
        let clause = |smith: &mut Self, patterns: &dyn Fn(&mut Self, &mut Bindings) -> String| {
            let mut bindings = Bindings::default();
            let patterns = patterns(smith, &mut bindings);
            smith.with_variables(bindings.bound, |smith| {
                format!("{patterns} -> {}", smith.expression(result))
            })
        };
        match types {
            [Ty::Bool] if self.chance(50) => ["True", "False"]
                .map(|word| clause(self, &|_, _| word.into()))
                .into(),
            [ty @ Ty::Custom(..)] if self.chance(50) => (self.variants(ty).iter())
                .map(|variant| {
                    clause(self, &|smith, bindings| {
                        smith.record_pattern(variant, bindings, Self::irrefutable)
                    })
                })
                .collect(),
            _ => vec![clause(self, &|smith, bindings| {
                commas(types.iter().map(|ty| smith.irrefutable(ty, bindings)))
            })],
        }
    }
}
