//! Tells how two sets of settings, given as JSON, differ.

use serde_json::{Value, json};

/// Each setting that differs, in words.
pub fn changes(path: &str, old: &Value, new: &Value) -> Vec<String> {
    let below = |key: &str| {
        if path.is_empty() {
            key.to_owned()
        } else {
            format!("{path}.{key}")
        }
    };
    let names = |rows: &[Value]| {
        rows.iter()
            .map(|row| row["name"].as_str().map(String::from))
            .collect::<Option<Vec<_>>>()
    };
    let told = |old: &Value, new: &Value| {
        let word = |value: &Value| {
            if value.is_null() {
                "not set".to_owned()
            } else {
                value.to_string()
            }
        };
        vec![format!("`{path}` was {} and is {}", word(old), word(new))]
    };
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Object(before), Value::Object(after)) => {
            let keys = before
                .keys()
                .chain(after.keys().filter(|key| !before.contains_key(*key)));
            keys.flat_map(|key| changes(&below(key), &old[key], &new[key]))
                .collect()
        }
        (Value::Array(before), Value::Array(after)) => match (names(before), names(after)) {
            (Some(was), Some(is)) if was == is => was
                .iter()
                .zip(before.iter().zip(after))
                .flat_map(|(name, (old, new))| changes(&below(name), old, new))
                .collect(),
            (Some(was), Some(is)) => told(&json!(was), &json!(is)),
            _ => told(old, new),
        },
        _ => told(old, new),
    }
}
