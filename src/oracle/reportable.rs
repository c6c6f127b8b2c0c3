//! Faults that rustc's maintainers have asked not to be told about.

use anyhow::Result;

use super::invocation::Invocation;
use super::output::Output;
use super::{Internals, Oracle};
use crate::language::rust::{gates, syntax};
use crate::record::Verdict;

/// For compilers from before the `internal_features` lint.
const ALWAYS_INTERNAL: [&str; 6] = [
    "core_intrinsics",
    "custom_mir",
    "intrinsics",
    "lang_items",
    "rustc_attrs",
    "staged_api",
];

/// Why a fault should not be reported, if there is a reason.
pub fn why_unreportable(
    oracle: &Oracle,
    invocation: &Invocation,
    verdict: &Verdict,
    output: &Output,
    internals: Internals,
) -> Result<Option<String>> {
    let program = invocation.program;
    let words = syntax::words(&program.text);
    let mut flags = invocation
        .arguments
        .iter()
        .map(|flag| flag.replace('-', "_"));
    let is_deliberate = |message: &str| {
        [
            "you're trying to break rust",
            "delayed bug triggered by #[rustc_",
        ]
        .iter()
        .any(|quote| message.contains(quote))
    };
    let mut bugs = output
        .diagnostics()
        .filter(|diagnostic| diagnostic.level.contains("internal compiler error"));
    if bugs.any(|bug| is_deliberate(&bug.message))
        || flags.clone().any(|flag| flag.contains("treat_err_as_bug"))
    {
        return Ok(Some("the compiler fails here on purpose".into()));
    }
    let lint = "long_running_const_eval";
    let warned = output.diagnostics().any(|diagnostic| {
        diagnostic
            .message
            .starts_with("constant evaluation is taking a long time")
    });
    if verdict.is_hang()
        && (warned
            || words.contains(&lint)
            || flags.any(|flag| flag.contains(lint) || flag.contains("cap_lints")))
    {
        return Ok(Some(
            "the program turns off the limit on constant evaluation".into(),
        ));
    }
    if internals == Internals::Expected {
        return Ok(None);
    }
    for feature in gates::enabled_in(program) {
        if ALWAYS_INTERNAL.contains(&&*feature) || oracle.is_internal(&feature)? {
            return Ok(Some(format!("it uses the internal feature `{feature}`")));
        }
    }
    // Internal attributes are an error without their feature gate, but rustc still acts on them.
    let attribute = words.windows(3).find(|window| {
        matches!(window, ["#" | "!", "[", name] if name.starts_with("rustc_") || *name == "lang")
    });
    Ok(attribute.map(|window| format!("it uses the internal attribute `{}`", window[2])))
}
