//! Names the pass in which a compile stalled.

use super::output::Output;

/// The JSON format, which came with 1.70, lists every pass. The text format drops the quick ones,
/// differently each time.
pub const FLAGS: [&str; 2] = ["-Ztime-passes", "-Ztime-passes-format=json"];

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
        .map_or("unknown pass", String::as_str)
}
