//! Names the pass in which a compile stalled.

use super::output::Output;

pub const UNKNOWN: &str = "unknown pass";

/// Up to 1.65 rustc lists every pass as text. Since then the text drops the quick ones, differently
/// each time, and only the JSON format, which came with 1.70, lists them all.
pub fn lists_as_text(release: &str) -> bool {
    let minor = release
        .split('.')
        .nth(1)
        .and_then(|minor| minor.parse::<u32>().ok());
    minor.is_some_and(|minor| minor <= 65)
}

/// The flags that make this release list its passes.
pub fn flags(release: &str) -> &'static [&'static str] {
    match lists_as_text(release) {
        true => &["-Ztime-passes"],
        false => &["-Ztime-passes", "-Ztime-passes-format=json"],
    }
}

/// rustc prints a pass only when it ends. So the stalled pass is the next one in `order` (the
/// passes of a full compile) that was not printed.
pub fn stalled_in<'a>(order: &'a [String], output: &Output) -> &'a str {
    let ended = |pass: &str| output.passes.iter().any(|other| other == pass);
    // LLVM works on other threads from here on, so passes no longer end in one order.
    if ended("codegen_crate") && !ended("LLVM_passes") {
        return "LLVM_passes";
    }
    let last = output
        .passes
        .iter()
        .rev()
        .find_map(|pass| order.iter().position(|other| other == pass));
    let ahead = &order[last.map_or(0, |position| position + 1)..];
    ahead
        .iter()
        .find(|pass| !ended(pass))
        .map_or(UNKNOWN, String::as_str)
}
