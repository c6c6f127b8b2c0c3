//! The mutators, and the grammar that their templates draw on.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::editor::{Change, Editor};
use super::{diagnosed, rearranging, transplant};
use crate::language::rust::editing::Site;

pub static GRAMMAR: LazyLock<BTreeMap<String, Vec<String>>> = LazyLock::new(|| {
    toml::from_str(include_str!("grammar.toml")).expect("the embedded grammar is valid")
});

/// The last is the model's.
pub static MUTATORS: LazyLock<Vec<Mutator>> = LazyLock::new(|| {
    let written: BTreeMap<String, Templates> =
        toml::from_str(include_str!("mutators.toml")).expect("the embedded mutators are valid");
    let written = written.into_iter().map(|(name, templates)| Mutator {
        name,
        weight: templates.weight.unwrap_or(1.0),
        method: Method::Write(templates),
    });
    let coded = CODED.iter().map(|&(name, weight, change)| Mutator {
        name: name.to_owned(),
        weight,
        method: Method::Code(change),
    });
    let model = Mutator {
        name: "model".into(),
        weight: 3.0,
        method: Method::Model,
    };
    written.chain(coded).chain([model]).collect()
});

type Code = fn(&mut Editor) -> Option<Change>;

const CODED: [(&str, f64, Code); 14] = [
    ("delete", 8.0, rearranging::delete),
    ("double", 1.5, rearranging::double),
    ("swap", 1.5, rearranging::swap),
    ("unwrap", 2.0, rearranging::unwrap),
    ("rename", 7.0, rearranging::rename),
    ("unqualify", 1.5, rearranging::unqualify),
    ("retype-everywhere", 2.0, rearranging::retype_everywhere),
    ("generalise", 1.5, rearranging::generalise),
    ("gate", 1.5, rearranging::add_gate),
    ("copy", 5.0, transplant::copy),
    ("transplant", 5.0, transplant::piece),
    ("transplant-item", 2.0, transplant::item),
    ("move-item", 0.7, rearranging::move_item),
    ("quote", 8.0, diagnosed::quote),
];

/// These keep to what the program has, so at an error they have a chance of getting past it.
const PLAUSIBLE: [&str; 9] = [
    "copy",
    "delete",
    "lifetime",
    "near-expression",
    "near-type",
    "quote",
    "rename",
    "trait",
    "unqualify",
];

impl Mutator {
    pub fn is_plausible(&self) -> bool {
        PLAUSIBLE.contains(&&*self.name)
    }
}

pub struct Mutator {
    pub name: String,
    /// How often it is tried before anything has been learnt.
    pub weight: f64,
    pub method: Method,
}

pub enum Method {
    Write(Templates),
    Code(Code),
    Model,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Templates {
    weight: Option<f64>,
    pub sites: Vec<Site>,
    pub templates: Vec<String>,
}

/// Every feature gate that a template may turn on.
pub fn gates() -> impl Iterator<Item = &'static str> {
    let of_mutators = MUTATORS.iter().flat_map(|mutator| match &mutator.method {
        Method::Write(written) => &written.templates[..],
        _ => &[],
    });
    (GRAMMAR.values().flatten().chain(of_mutators))
        .flat_map(|template| template.split("$gate(").skip(1))
        .filter_map(|rest| Some(rest.split_once(')')?.0))
}
