//! The pairs of `benchmarks/pairs`. Its README gives their format.

use include_dir::{Dir, include_dir};

use super::{Loaded, Package, Variant};
use crate::language::rust::signatures::signatures;
use crate::record::detection::{Answer, Level};
use crate::util::text::line_of;

static PAIRS: Dir = include_dir!("$CARGO_MANIFEST_DIR/benchmarks/pairs");
const FILE: &str = "src/lib.rs";

pub fn load() -> Loaded {
    let pairs = PAIRS.files().filter_map(|file| {
        let name = file.path().to_str()?.strip_suffix(".pair")?;
        let text = file.contents_utf8()?;
        Some([true, false].map(|is_vulnerable| variant(name, text, is_vulnerable)))
    });
    Loaded {
        variants: pairs.flatten().collect(),
        unused: Default::default(),
        credit: "written for clozebench, and model-labelled".into(),
        lock: None,
    }
}

fn variant(advisory: &str, pair: &str, is_vulnerable: bool) -> Variant {
    let (cwe, body) = pair.split_once('\n').unwrap_or_default();
    let (mut text, mut lines) = (String::new(), Vec::new());
    for line in body.lines() {
        let (mark, code) = line.split_at_checked(1).unwrap_or((" ", ""));
        if mark == " " || (mark == "+") != is_vulnerable {
            text += &format!("{code}\n");
            lines.extend((mark == "!").then_some(text.lines().count()));
        }
    }
    let (items, mut labels) = (signatures(&text), Answer::default());
    if is_vulnerable {
        let innermost = |line: &usize| {
            let mut items = items.iter().rev();
            let item = items.find(|item| {
                (line_of(&text, item.item.start)..=line_of(&text, item.item.end)).contains(line)
            });
            item.map(|item| item.text.clone())
        };
        let mut functions = Vec::from_iter(lines.iter().filter_map(innermost));
        functions.dedup();
        labels = Answer {
            is_vulnerable,
            cwe_type: vec![cwe.to_owned()],
            vulnerable_functions: [(FILE.into(), functions)].into(),
            vulnerable_lines: [(
                FILE.into(),
                lines.into_iter().map(|line| line as i64).collect(),
            )]
            .into(),
        };
    }
    let manifest = toml::toml! {
        [package]
        name = "sample"
        version = "0.1.0"
        edition = "2021"
        [workspace]
    };
    Variant {
        id: format!(
            "{advisory}/{}-function",
            if is_vulnerable {
                "vulnerable"
            } else {
                "patched"
            }
        ),
        advisory: advisory.to_owned(),
        level: Level::Function,
        labels,
        package: Package {
            manifest,
            files: [(FILE.into(), text)].into(),
            ..Package::default()
        },
    }
}
