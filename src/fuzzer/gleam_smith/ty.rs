//! Types, and the choice of one.

use super::code::{applied, commas};
use super::{Feature, Smith};

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Int,
    Float,
    Bool,
    String,
    Nil,
    BitArray,
    List(Box<Ty>),
    Tuple(Vec<Ty>),
    /// An index into the custom types, and the type's arguments. `Result` is the first of them.
    Custom(usize, Vec<Ty>),
    Function(Vec<Ty>, Box<Ty>),
    Parameter(usize),
}

pub const TYPE_PARAMETERS: [&str; 2] = ["a", "b"];

#[derive(Clone)]
pub struct CustomType {
    pub name: String,
    pub parameters: usize,
    /// The first never holds the type itself.
    pub variants: Vec<Variant>,
}

#[derive(Clone)]
pub struct Variant {
    pub name: String,
    pub fields: Vec<Field>,
}

/// A field of a variant, or a parameter of a function. Those with a label come last.
#[derive(Clone)]
pub struct Field {
    pub label: Option<String>,
    pub ty: Ty,
}

impl CustomType {
    pub fn result() -> Self {
        let variant = |name: &str, parameter| Variant {
            name: name.into(),
            fields: vec![Field {
                label: None,
                ty: Ty::Parameter(parameter),
            }],
        };
        Self {
            name: "Result".into(),
            parameters: 2,
            variants: vec![variant("Ok", 0), variant("Error", 1)],
        }
    }
}

impl Field {
    pub fn with(&self, arguments: &[Ty]) -> Self {
        Self {
            label: self.label.clone(),
            ty: self.ty.with(arguments),
        }
    }
}

impl Ty {
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(element) => vec![element],
            Self::Tuple(parts) | Self::Custom(_, parts) => parts.iter().collect(),
            Self::Function(parameters, result) => parameters.iter().chain([&**result]).collect(),
            _ => Vec::new(),
        }
    }

    /// The type with `arguments` in the place of its parameters.
    pub fn with(&self, arguments: &[Self]) -> Self {
        let all = |parts: &[Self]| parts.iter().map(|part| part.with(arguments)).collect();
        match self {
            Self::Parameter(index) => arguments[*index].clone(),
            Self::List(element) => Self::List(element.with(arguments).into()),
            Self::Tuple(parts) => Self::Tuple(all(parts)),
            Self::Custom(index, parts) => Self::Custom(*index, all(parts)),
            Self::Function(parameters, result) => {
                Self::Function(all(parameters), result.with(arguments).into())
            }
            plain => plain.clone(),
        }
    }

    /// Whether some `arguments` make this type `goal`. Those that it takes are filled in.
    pub fn unifies(&self, goal: &Self, arguments: &mut [Option<Self>]) -> bool {
        match (self, goal) {
            (Self::Parameter(index), _) => {
                arguments[*index].get_or_insert_with(|| goal.clone()) == goal
            }
            (Self::Custom(own, _), Self::Custom(other, _)) if own != other => false,
            _ => {
                let (own, others) = (self.parts(), goal.parts());
                std::mem::discriminant(self) == std::mem::discriminant(goal)
                    && own.len() == others.len()
                    && own
                        .into_iter()
                        .zip(others)
                        .all(|(own, other)| own.unifies(other, arguments))
            }
        }
    }

    /// Whether no value of it can hold a function. The targets differ on which functions are equal.
    pub fn is_data(&self) -> bool {
        !matches!(self, Self::Function(..) | Self::Parameter(_))
            && self.parts().into_iter().all(Self::is_data)
    }
}

impl Smith {
    pub(super) fn type_name(&self, ty: &Ty) -> String {
        let names = |parts: &[Ty]| Vec::from_iter(parts.iter().map(|part| self.type_name(part)));
        match ty {
            Ty::List(element) => format!("List({})", self.type_name(element)),
            Ty::Tuple(parts) => format!("#({})", commas(names(parts))),
            Ty::Custom(index, parts) => applied(&self.custom_types[*index].name, names(parts)),
            Ty::Function(parameters, result) => format!(
                "fn({}) -> {}",
                commas(names(parameters)),
                self.type_name(result)
            ),
            Ty::Parameter(index) => TYPE_PARAMETERS[*index].to_owned(),
            plain => format!("{plain:?}"),
        }
    }

    /// The variants of a custom type, with its arguments filled in. Any other type has none.
    pub(super) fn variants(&self, ty: &Ty) -> Vec<Variant> {
        let Ty::Custom(index, arguments) = ty else {
            return Vec::new();
        };
        let variant = |own: &Variant| Variant {
            name: own.name.clone(),
            fields: own
                .fields
                .iter()
                .map(|field| field.with(arguments))
                .collect(),
        };
        self.custom_types[*index]
            .variants
            .iter()
            .map(variant)
            .collect()
    }

    pub(super) fn scalar_type(&mut self) -> Ty {
        let mut types = vec![Ty::Int, Ty::Int, Ty::Int, Ty::Bool];
        for (feature, ty, weight) in [
            (Feature::Strings, Ty::String, 3),
            (Feature::BitArrays, Ty::BitArray, 3),
            (Feature::Floats, Ty::Float, 1),
        ] {
            types.extend(vec![ty; if self.has(feature) { weight } else { 0 }]);
        }
        if self.chance(3) {
            Ty::Nil
        } else {
            self.one_of(&types)
        }
    }

    /// A type without functions, of up to `depth` levels.
    pub(super) fn new_type(&mut self, depth: usize) -> Ty {
        match self.between(0..=7) {
            _ if depth == 0 => self.scalar_type(),
            0 => Ty::List(self.new_type(depth - 1).into()),
            1 => Ty::Tuple(self.several(1..=3, |smith| smith.new_type(depth - 1))),
            2 | 3 => {
                let last = self.custom_types.len() - 1;
                let index = if self.chance(50) {
                    last
                } else {
                    self.between(0..=last)
                };
                let count = self.custom_types[index].parameters;
                Ty::Custom(
                    index,
                    self.several(count..=count, |smith| smith.new_type(depth - 1)),
                )
            }
            _ => self.scalar_type(),
        }
    }

    pub(super) fn data_type(&mut self) -> Ty {
        match self.any_of(&self.favourites.clone()) {
            Some(ty) if self.chance(75) => ty,
            _ => self.new_type(1),
        }
    }

    pub(super) fn any_type(&mut self) -> Ty {
        match self.sometimes(Feature::Closures, 15) {
            true => Ty::Function(
                self.several(0..=2, Self::data_type),
                self.data_type().into(),
            ),
            false => self.data_type(),
        }
    }

    /// The type of a variable that holds data, more often than not.
    pub(super) fn type_at_hand(&mut self) -> Ty {
        match self.variable_where(|variable| variable.ty.is_data()) {
            Some(variable) if self.chance(65) => variable.ty,
            _ => self.data_type(),
        }
    }
}
