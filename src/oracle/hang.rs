//! What samples of a compiler say about a compile that reached its limit on time or memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use crate::process::Sample;

/// Crates that the whole compiler calls or is called by, so that time in them names no culprit.
const SHARED_CRATES: [&str; 17] = [
    "arena",
    "ast",
    "data_structures",
    "driver",
    "driver_impl",
    "errors",
    "hir",
    "index",
    "infer",
    "interface",
    "middle",
    "query_impl",
    "query_system",
    "serialize",
    "session",
    "span",
    "type_ir",
];
/// A crate or a query holds the compiler if it is on the stack in this share of the samples.
const HOLDING_SHARE: f64 = 0.9;
/// What each of a compiler's threads may reserve and leave unused, mostly for its stack.
const RESERVE_OF_A_THREAD: u64 = 24 << 20;
/// A sample may catch rustc with a stack reserved for a thread that has yet to start.
const USUAL_THREADS: u64 = 4;
/// A buffer that doubles briefly takes three times its contents. A larger step is no growth.
const GROWTH_STEP: u64 = 4;
/// A compiler that used less than this fraction of its memory limit had not grown into it.
const LEAST_USE: u64 = 16;

/// Whether the compiler reserved memory out of all proportion to what it had used so far. A huge
/// array in the program makes it do so, whereas a runaway loop fills memory step by step.
pub fn reserved_a_huge_value(samples: &[Sample]) -> bool {
    let (mut most_used, mut most_threads) = (0, USUAL_THREADS);
    samples.iter().any(|sample| {
        most_used = sample.resident.max(most_used);
        most_threads = sample.threads.max(most_threads);
        sample.reserved > RESERVE_OF_A_THREAD * most_threads + GROWTH_STEP * most_used
    })
}

/// Whether a compiler that ran out of memory had filled it step by step, as a hang does.
pub fn grew_into(limit: u64, samples: &[Sample]) -> bool {
    let has_grown = |sample: &Sample| sample.resident >= limit / LEAST_USE;
    samples.iter().any(has_grown) && !reserved_a_huge_value(samples)
}

/// The innermost crate and query that held the compiler in the second half of its run, such as
/// ` in rustc_const_eval [eval_to_allocation_raw]`. Functions are too fine a grain: which one is
/// busiest changes with the program and with the time limit.
pub fn hot_spot(samples: &[Sample]) -> String {
    let halfway = samples.last().map(|last| last.at / 2).unwrap_or_default();
    let late = samples
        .iter()
        .filter(|sample| sample.at >= halfway && !sample.stack.is_empty());
    let mut names = HashMap::new();
    let stacks = Vec::from_iter(late.map(|sample| &sample.stack));
    for symbol in stacks.iter().copied().flatten() {
        names
            .entry(&**symbol)
            .or_insert_with(|| format!("{:#}", rustc_demangle::demangle(symbol)));
    }
    let innermost = |label: fn(&str) -> Option<&str>| {
        let labels: HashMap<&str, &str> = names
            .iter()
            .filter_map(|(symbol, name)| Some((*symbol, label(name)?)))
            .collect();
        innermost_holder(stacks.iter().map(|stack| {
            Vec::from_iter(
                stack
                    .iter()
                    .filter_map(|symbol| labels.get(&**symbol).copied()),
            )
        }))
    };
    let place = innermost(own_crate).map(|name| format!(" in {name}"));
    let query = innermost(query).map(|name| format!(" [{name}]"));
    place.into_iter().chain(query).collect()
}

/// Of the labels on nearly every stack, the one that was entered last. Each stack lists its labels
/// from the outermost.
fn innermost_holder<'a>(stacks: impl ExactSizeIterator<Item = Vec<&'a str>>) -> Option<&'a str> {
    let least = stacks.len() as f64 * HOLDING_SHARE;
    let mut depths = BTreeMap::<&str, Vec<usize>>::new();
    for stack in stacks {
        let mut met = BTreeSet::new();
        for (depth, label) in stack
            .into_iter()
            .filter(|label| met.insert(*label))
            .enumerate()
        {
            depths.entry(label).or_default().push(depth);
        }
    }
    let holders = depths
        .into_iter()
        .filter(|(_, depths)| depths.len() as f64 >= least);
    let median = |mut depths: Vec<usize>| {
        let middle = depths.len() / 2;
        *depths.select_nth_unstable(middle).1
    };
    holders
        .map(|(label, depths)| (median(depths), label))
        .max()
        .map(|(_, label)| label)
}

/// The crate of rustc that a function belongs to, unless it is a shared one.
fn own_crate(function: &str) -> Option<&str> {
    if function.starts_with("_ZN4llvm") {
        return Some("LLVM");
    }
    let name = function.trim_start_matches('<').split("::").next()?;
    (!SHARED_CRATES.contains(&name.strip_prefix("rustc_")?)).then_some(name)
}

/// The query that a function of rustc's query system is running.
fn query(function: &str) -> Option<&str> {
    static QUERY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"rustc_query_impl::(?:query_impl|queries)::([a-z_0-9]+)")
            .expect("the pattern is a constant")
    });
    Some(QUERY.captures(function)?.get(1)?.as_str())
}
