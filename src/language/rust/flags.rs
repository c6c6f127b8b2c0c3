//! The allow-list for compiler flags in directives.
//!
//! A seed is untrusted, so no flag passes that names a file, a program or a plug-in, that stops
//! the compile early, or that makes rustc crash on purpose.

use crate::record::CompileOptions;

const CODEGEN: &str = "code-model codegen-units control-flow-guard debug-assertions debuginfo \
    embed-bitcode force-frame-pointers force-unwind-tables inline-threshold link-dead-code lto \
    no-prepopulate-passes opt-level overflow-checks panic prefer-dynamic relocation-model \
    split-debuginfo strip symbol-mangling-version target-cpu target-feature";

const UNSTABLE: &str = "allow-features always-encode-mir assume-incomplete-release box-noalias \
    contract-checks cross-crate-inline-threshold deduplicate-diagnostics dylib-lto \
    enforce-type-length-limit experimental-default-bounds extra-const-ub-checks \
    flatten-format-args fmt-debug force-unstable-if-unmarked higher-ranked-assumptions inline-mir \
    inline-mir-hint-threshold inline-mir-threshold lint-mir location-detail macro-backtrace \
    maximal-hir-to-mir-coverage mir-enable-passes mir-opt-level move-size-limit mutable-noalias \
    next-solver no-implied-bounds-compat no-leak-check panic-abort-tests polonius polymorphize print-mono-items \
    randomize-layout share-generics strict-init-checks teach thinlto tiny-const-eval-limit \
    trait-solver trim-diagnostic-paths two-phase-beyond-autoref ub-checks unsound-mir-opts \
    unstable-options validate-mir verbose-internals verify-llvm-ir virtual-function-elimination";

/// These only shape what rustc prints or writes, which the oracle decides for itself.
const COSMETIC: &str = "--check-cfg --color --diagnostic-width --emit --error-format --json \
    --verbose -Zspan-debug -Zterminal-urls -Ztrack-diagnostics -Zui-testing \
    -Zwrite-long-types-to-disk";

/// Long flags that take a value, which may be the next word.
const WITH_VALUE: &str = "--allow --cap-lints --cfg --check-cfg --codegen --color --crate-name \
    --crate-type --deny --diagnostic-width --edition --emit --env-set --error-format --extern \
    --forbid --force-warn --json --out-dir --print --remap-path-prefix --sysroot --target --warn";

fn listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|entry| entry == name)
}

pub const EDITIONS: [u16; 4] = [2015, 2018, 2021, 2024];

pub fn edition(text: &str) -> Option<u16> {
    text.parse().ok().filter(|year| EDITIONS.contains(year))
}

/// The flag that turns a feature on.
pub fn for_gate(gate: &str) -> String {
    format!("-Zcrate-attr=feature({gate})")
}

/// The feature that `flag` turns on, if that is what it does.
pub fn gate_of(flag: &str) -> Option<&str> {
    let gate = flag
        .strip_prefix("-Zcrate-attr=feature(")?
        .strip_suffix(')')?;
    let is_name = gate
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_name && !gate.is_empty()).then_some(gate)
}

/// What a flag sets. rustc may refuse two flags that set the same thing.
pub fn setting(flag: &str) -> &str {
    match flag {
        "-O" => "-Copt-level",
        "-g" => "-Cdebuginfo",
        _ if gate_of(flag).is_some() => flag,
        _ => flag.split('=').next().unwrap_or(flag),
    }
}

/// Adds the allowed flags of a `compile-flags` line to `options`, and returns the refused ones.
pub fn apply(line: &str, options: &mut CompileOptions) -> Vec<String> {
    let mut refused = Vec::new();
    let mut words = line.split_whitespace().map(|word| word.trim_matches('\''));
    while let Some(word) = words.next() {
        let flag = match word {
            "-C" | "-Z" | "-A" | "-W" | "-D" | "-F" | "-L" | "-l" | "-o" => {
                format!("{word}{}", words.next().unwrap_or(""))
            }
            _ if listed(WITH_VALUE, word) => format!("{word}={}", words.next().unwrap_or("")),
            _ => word.to_owned(),
        };
        let flag = flag
            .strip_prefix("--codegen=")
            .map_or(flag.clone(), |rest| format!("-C{rest}"));
        let (name, value) = flag.split_once('=').unwrap_or((&flag, ""));
        let name = name.replace('_', "-");
        let is_plain = |text: &str| {
            text.chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-+,=:\"".contains(c))
        };
        let allowed = match (&*name, name.split_at_checked(2)) {
            ("--edition", _) if let Some(year) = edition(value) => {
                options.edition = year;
                continue;
            }
            ("-Cincremental", _) => {
                options.flags.push("-Cincremental=incremental".into());
                continue;
            }
            _ if gate_of(&flag).is_some() => {
                options.flags.push(flag);
                continue;
            }
            _ if listed(COSMETIC, &name) => continue,
            ("-O" | "-g" | "--test", _) => value.is_empty(),
            ("--cfg", _) => value.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'),
            ("--crate-type" | "--crate-name" | "--cap-lints", _) => !value.is_empty(),
            ("--allow" | "--warn" | "--force-warn" | "--deny" | "--forbid", _) => !value.is_empty(),
            (_, Some(("-A" | "-W" | "-D" | "-F", lint))) => !lint.is_empty() && lint != "help",
            (_, Some(("-C", option))) => listed(CODEGEN, option),
            (_, Some(("-Z", option))) => listed(UNSTABLE, option),
            _ => false,
        };
        if allowed && is_plain(&flag) && flag.matches('"').count() % 2 == 0 && value != "help" {
            options.flags.push(flag);
        } else {
            refused.push(flag);
        }
    }
    refused
}
