//! Simpler literals, and the plain spelling of one.

use crate::language::gleam::echo;

/// Literals of the same type, simplest first. The last has the same value.
pub fn simpler(literal: &str) -> Vec<String> {
    let simplest = match literal {
        _ if literal.starts_with('"') => [r#""""#, r#""a""#],
        _ if literal.contains('.') => ["0.0", "1.0"],
        _ => ["0", "1"],
    };
    simplest
        .map(String::from)
        .into_iter()
        .chain(plain_spelling(literal))
        .collect()
}

pub fn is_plainly_spelled(literal: &str) -> bool {
    plain_spelling(literal).is_none_or(|plain| plain == literal)
}

/// A number in decimal without needless characters, or a string with no escape that it can do without.
fn plain_spelling(literal: &str) -> Option<String> {
    if literal.starts_with('"') {
        return echo::respelled(literal);
    }
    let number = literal.replace('_', "");
    if number.contains('.') {
        return echo::respelled(&format!(
            "{:?}",
            number.parse::<f64>().ok().filter(|own| own.is_finite())?
        ));
    }
    let (sign, digits) = number.split_at(number.starts_with('-').into());
    let mut radixes = [("0x", 16), ("0o", 8), ("0b", 2), ("", 10)].into_iter();
    let size = radixes
        .find_map(|(start, radix)| u128::from_str_radix(digits.strip_prefix(start)?, radix).ok())?;
    Some(format!("{sign}{size}"))
}
