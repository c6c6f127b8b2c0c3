//! Builds lists, tuples and records, reads their fields, and updates records.

use rand::seq::SliceRandom;

use super::code::{applied, commas};
use super::ty::{Field, Variant};
use super::{Code, Feature, Smith, Ty};

impl Smith {
    /// A literal or a constructor, with its parts from `part`. At the last level it is the smallest.
    pub(super) fn construction(
        &mut self,
        ty: &Ty,
        part: fn(&mut Self, &Ty) -> Code,
    ) -> Option<Code> {
        Some(Code::unit(match ty {
            Ty::BitArray => self.bit_array(part),
            Ty::Tuple(parts) => format!("#({})", commas(parts.iter().map(|ty| part(self, ty)))),
            Ty::List(element) => format!(
                "[{}]",
                commas(self.several(0..=3, |smith| part(smith, element)))
            ),
            Ty::Custom(..) => {
                let mut variants = self.variants(ty);
                variants.retain(|variant| {
                    self.depth > 0 || variant.fields.iter().all(|field| field.ty != *ty)
                });
                let variant = self.one_of(&variants);
                let values = variant
                    .fields
                    .iter()
                    .map(|field| part(self, &field.ty).text)
                    .collect();
                applied(&variant.name, self.labelled(&variant.fields, values))
            }
            _ => self.literal(ty)?,
        }))
    }

    /// Gives labels to the last few of `values`, and shuffles those.
    pub(super) fn labelled(&mut self, fields: &[Field], mut values: Vec<String>) -> Vec<String> {
        let unlabelled = fields.iter().filter(|field| field.label.is_none()).count();
        let first = if self.chance(60) {
            unlabelled
        } else {
            self.between(unlabelled..=fields.len())
        };
        for (value, field) in values.iter_mut().zip(fields).skip(first) {
            *value = with_label(field, value);
        }
        values[first..].shuffle(&mut self.rng);
        values
    }

    pub(super) fn access(&mut self, ty: &Ty) -> Option<Code> {
        let mut paths = Vec::new();
        for variable in self.visible().filter(|variable| variable.is_annotated) {
            self.find_paths(&variable.name, &variable.ty, ty, &mut paths);
        }
        self.any_of(&paths).map(Code::unit)
    }

    /// Adds the ways to reach a `goal` from the value at `path`.
    fn find_paths(&self, path: &str, ty: &Ty, goal: &Ty, paths: &mut Vec<String>) {
        let steps = match (ty, &self.variants(ty)[..]) {
            (Ty::Tuple(parts), _) => {
                Vec::from_iter((0_u32..).map(|index| index.to_string()).zip(parts.clone()))
            }
            (_, [record]) => record
                .fields
                .iter()
                .filter_map(|field| Some((field.label.clone()?, field.ty.clone())))
                .collect(),
            _ => Vec::new(),
        };
        for (step, ty) in steps {
            let path = format!("{path}.{step}");
            self.find_paths(&path, &ty, goal, paths);
            paths.extend((ty == *goal).then_some(path));
        }
    }

    /// A list with more in front, or a record with some fields changed.
    pub(super) fn update(&mut self, ty: &Ty) -> Option<Code> {
        if let Ty::List(element) = ty {
            let front = self.several(1..=2, |smith| smith.expression(element));
            return Some(Code::unit(format!(
                "[{}, ..{}]",
                commas(front),
                self.expression(ty)
            )));
        }
        self.require(Feature::Labels)?;
        let variants = self.variants(ty);
        let variant = self
            .any_of(&variants)
            .filter(|variant| variant.fields.iter().any(|field| field.label.is_some()))?;
        let record = self.expression(ty);
        if variants.len() == 1 {
            return Some(Code::unit(self.updated(
                &variant,
                &record.text,
                Self::expression,
            )));
        }
        // Only a record whose variant is known can be updated.
        let (variable, otherwise) = (self.new_variable(ty, &[]), self.expression(ty));
        let name = variable.name.clone();
        let updated = self.with_variables(vec![variable], |smith| {
            smith.updated(&variant, &name, Self::expression)
        });
        Some(Code::unit(format!(
            "case {record} {{\n{}(..) as {name} -> {updated}\n_ -> {otherwise}\n}}",
            variant.name
        )))
    }

    pub(super) fn updated(
        &mut self,
        variant: &Variant,
        record: &str,
        part: fn(&mut Self, &Ty) -> Code,
    ) -> String {
        let mut fields =
            Vec::from_iter(variant.fields.iter().filter(|field| field.label.is_some()));
        fields.shuffle(&mut self.rng);
        fields.truncate(self.between(1..=2));
        let changes = fields
            .into_iter()
            .map(|field| with_label(field, &part(self, &field.ty).text));
        format!("{}(..{record}, {})", variant.name, commas(changes))
    }
}

pub fn with_label(field: &Field, value: &str) -> String {
    match &field.label {
        Some(label) if label == value => format!("{label}:"),
        Some(label) => format!("{label}: {value}"),
        None => value.to_owned(),
    }
}
