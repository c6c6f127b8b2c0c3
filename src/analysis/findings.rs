//! Each signature of a run, with its stored finding and the compiler component that it is in.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::{Analysis, SignatureSummary};
use crate::language::rust::{gates, syntax};
use crate::record::{CompilerInfo, Evidence, LanguageId, Program, Record, Triage};
use crate::store::Store;

/// Parts of the names of crates, queries and passes. The first row with a match counts.
const COMPONENTS: [(&str, &str); 12] = [
    ("borrow checking", "borrowck"),
    ("constant evaluation", "const_eval eval_to_ eval_static"),
    (
        "code generation",
        "codegen LLVM llvm monomorphize collect_and_partition items_of_instance symbol_mangling symbol_name",
    ),
    (
        "layout",
        "layout rustc_abi fn_abi rustc_target rustc_transmute",
    ),
    ("MIR", "mir_ _mir MIR thir pattern_analysis check_match"),
    (
        "trait solving",
        "trait_selection trait_solver rustc_traits obligation normalize",
    ),
    (
        "type checking",
        "typeck type_check hir_analysis rustc_infer well_formed wf_check coheren type_of predicates_of",
    ),
    ("lints and late checks", "lint rustc_passes privacy"),
    ("lowering to HIR", "ast_lowering hir_crate"),
    ("name resolution", "rustc_resolve resolve_crate resolver"),
    ("macro expansion", "expand builtin_macros"),
    ("parsing", "parse lexer rustc_ast"),
];

/// How the paths of Gleam's source files begin.
const GLEAM_COMPONENTS: [(&str, &str); 3] = [
    ("code generation", "erlang javascript inline"),
    ("type checking", "type_ analyse exhaustiveness"),
    ("parsing", "parse"),
];

pub struct FindingDetails<'a> {
    pub summary: &'a SignatureSummary,
    pub record: Record,
    pub language: LanguageId,
    pub compiler: &'a CompilerInfo,
    /// For a miscompilation, the other compilers whose builds were compared with `compiler`'s.
    pub compared_with: Vec<&'a CompilerInfo>,
    pub evidence: Evidence,
    pub triage: &'a Triage,
    pub reduced: Option<String>,
    pub bug_report: PathBuf,
}

/// The findings that still have all their files.
pub fn all<'a>(analysis: &'a Analysis, store: &Store) -> Result<Vec<FindingDetails<'a>>> {
    let (findings, mut all) = (store.findings(), Vec::new());
    for summary in &analysis.signatures {
        let signature = &summary.signature;
        if let Some((record, evidence)) = findings.get(signature) {
            let triage = &summary.triage;
            let (place, compiler) = analysis.manifest.compiler_of(&record);
            let compared_with = analysis
                .manifest
                .compilers()
                .enumerate()
                .filter(|(other, _)| *other != place && record.verdict.outcome.is_from_execution());
            all.push(FindingDetails {
                summary,
                language: analysis.manifest.suite.language,
                compiler,
                compared_with: compared_with.map(|(_, other)| other).collect(),
                record,
                evidence,
                reduced: findings
                    .reduced(signature)
                    .filter(|_| triage.reduced.is_some()),
                triage,
                bug_report: findings.bug_report(signature),
            });
        }
    }
    Ok(all)
}

impl FindingDetails<'_> {
    /// The smallest program with the signature, the command that compiles it, and its stderr.
    pub fn smallest(&self) -> [&str; 3] {
        match self.reduced.as_ref().zip(self.triage.reduced.as_ref()) {
            Some((program, (command, stderr))) => [program, command, stderr],
            None => [
                &self.evidence.program,
                &self.evidence.command,
                &self.evidence.stderr,
            ],
        }
    }

    /// The features that the program enables, or uses without enabling. Reduction removes a feature
    /// gate whose absence only adds an error.
    pub fn features(&self) -> BTreeSet<String> {
        let [program, _, stderr] = self.smallest();
        let advice = stderr
            .lines()
            .filter(|line| line.contains("to the crate attributes to enable"));
        advice
            .flat_map(syntax::features)
            .chain(gates::enabled_in(&Program::from_file(program)))
            .collect()
    }
}

/// Guesses the component from the signature's source file, pass or frame. For a crate that the
/// whole compiler shares, the query decides.
pub fn component(signature: &str) -> &'static str {
    let of = |place: &str| {
        COMPONENTS
            .iter()
            .find(|(_, parts)| parts.split(' ').any(|part| place.contains(part)))
    };
    let mut words = signature.split(' ');
    if let Some(file) = words
        .clone()
        .find_map(|word| word.strip_prefix("compiler-core/src/"))
    {
        let found = GLEAM_COMPONENTS
            .iter()
            .find(|(_, starts)| starts.split(' ').any(|start| file.starts_with(start)));
        return found.map_or("other", |(name, _)| name);
    }
    let found = match words
        .clone()
        .find_map(|word| word.strip_prefix("compiler/"))
    {
        Some(file) => {
            let query = words.next_back().filter(|word| word.starts_with('['));
            [file.split('/').next(), query, Some(file)]
                .into_iter()
                .flatten()
                .find_map(of)
        }
        // The crate that a hang was sampled in says more than its pass.
        None if let Some(found) = words
            .clone()
            .filter(|word| word.starts_with("rustc_"))
            .find_map(of) =>
        {
            Some(found)
        }
        None => words
            .filter(|word| word.contains(['/', '_']) || word.starts_with(['[', 'L']))
            .find_map(of),
    };
    found.map_or("other", |(name, _)| name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_crate_decides_and_then_the_query() {
        for (signature, component) in [
            (
                "ice: compiler/rustc_borrowck/src/type_check/mod.rs: broken MIR [typeck]",
                "borrow checking",
            ),
            (
                "ice: compiler/rustc_middle/src/ty/layout.rs: cannot parse _ [typeck]",
                "type checking",
            ),
            (
                "ice: compiler/rustc_mir_transform/src/validate.rs: broken MIR in _",
                "MIR",
            ),
            (
                "ice: compiler/rustc_middle/src/a.rs: layout.is_sized() [eval_static_initializer]",
                "constant evaluation",
            ),
            ("ice: compiler/rustc_ty_utils/src/layout.rs: no", "layout"),
            ("hang: macro_expand_crate", "macro expansion"),
            (
                "hang: type_check_crate in rustc_const_eval [eval_to_allocation_raw]",
                "constant evaluation",
            ),
            (
                "crash: stack overflow in librustc_driver+0x4e3b14a",
                "other",
            ),
        ] {
            assert_eq!(super::component(signature), component, "{signature}");
        }
    }
}
