//! Takes out of a crate what could tell its label without a look at its code.

use std::sync::LazyLock;

use regex::Regex;
use toml::Value;

use super::Package;

const NAME: &str = "sample";
/// The keys of `[package]` that change how a crate is built.
const BUILD_KEYS: [&str; 9] = [
    "edition",
    "build",
    "links",
    "resolver",
    "autolib",
    "autobins",
    "autoexamples",
    "autotests",
    "autobenches",
];

/// No line of code moves.
pub fn hide_names(package: &mut Package) {
    static RUSTMIZAN_NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)sample[-_][01]\d{4}[-_](function|file|crate)")
            .expect("the pattern is a constant")
    });
    let mut names = Vec::new();
    for (key, table) in package.manifest.iter_mut() {
        match (&**key, table) {
            ("package", Value::Table(table)) => {
                names.extend(table.remove("name"));
                table.retain(|key, _| BUILD_KEYS.contains(&key));
                // A later version is more likely to be the patched one.
                table.extend([
                    ("name".into(), NAME.into()),
                    ("version".into(), "0.1.0".into()),
                ]);
            }
            ("lib", Value::Table(table)) => names.extend(table.remove("name")),
            ("bin" | "example" | "test" | "bench", Value::Array(targets)) => {
                // Without a path, the name says which file it is.
                let with_path = targets
                    .iter_mut()
                    .filter(|target| target.get("path").is_some());
                for (table, number) in with_path.filter_map(Value::as_table_mut).zip(1..) {
                    table.insert("name".into(), format!("{key}-{number}").into());
                }
            }
            _ => {}
        }
    }
    package.manifest.remove("badges");
    let names = names
        .iter()
        .filter_map(Value::as_str)
        .map(|name| name.replace('-', "_"));
    for name in names.map(|name| regex::escape(&name)) {
        let pattern = |pattern: String| Regex::new(&pattern).expect("the name is escaped");
        let module = pattern(format!(r"\b(mod|as)\s+{name}\b"));
        let uses = match package.files.values().any(|text| module.is_match(text)) {
            true => pattern(format!(r"(extern crate\s+){name}\b()")),
            false => pattern(format!(
                r"(?m)(extern crate\s+){name}\b|(^|[^\w:]){name}(::)"
            )),
        };
        for text in package.files.values_mut() {
            *text = uses
                .replace_all(text, format!("${{1}}${{2}}{NAME}${{3}}"))
                .into_owned();
        }
    }
    for text in package.files.values_mut() {
        *text = RUSTMIZAN_NAME.replace_all(text, NAME).into_owned();
    }
}
