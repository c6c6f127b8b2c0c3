//! Signatures: one line that is the same for every program that hits the same fault.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::message::blank;
use super::output::{Line, Output};
use crate::process::signal_name;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// Up to 1.72 the message stands in quotes before the place; since then, on the next line.
static PANIC: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^thread '.*?'(?: \(\d+\))? panicked at (?:(?<file>\S+):\d+:\d+:$|'(?<message>.*?)(?:', (?<old_file>\S+):\d+:\d+)?$)",
    )
});
static LOCATED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)^(\S+\.rs):\d+:\d+: (.*)"));
static DELAYED: LazyLock<Regex> = LazyLock::new(|| regex(r"^delayed at (\S+\.rs):\d+"));
static QUERY: LazyLock<Regex> = LazyLock::new(|| regex(r"^#0 \[(\w+)\]"));
/// `library(symbol+0xoffset)[address]`, where the symbol may be missing.
static FRAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"([^/\s(]+)\(([^+)]*)\+(0x[0-9a-f]+)\) ?\[0x"));

pub fn of_ice(output: &Output) -> String {
    format!(
        "ice: {}",
        first_fault(output).unwrap_or_else(|| fatal_message(output))
    )
}

pub fn of_crash(signal: Option<i32>, output: &Output) -> String {
    let signal = signal.map_or_else(|| "odd exit code".to_owned(), signal_name);
    if let Some(fault) = first_fault(output) {
        return format!("crash: {signal} after {fault}");
    }
    let frames = frames(output);
    if output
        .raw()
        .any(|line| line.contains("overflowed its stack"))
    {
        // The signal is left out, since for a stack overflow it depends on the installed handler.
        let recursion = recursing_frame(&frames, output).map(|frame| format!(" in {frame}"));
        return format!("crash: stack overflow{}", recursion.unwrap_or_default());
    }
    // The first two frames are the signal handler and its trampoline.
    match frames.get(2) {
        Some(frame) => format!("crash: {signal} in {}", frame.1),
        None => format!("crash: {signal}: {}", fatal_message(output)),
    }
}

/// The source file, blanked message and innermost query of the first thing that went wrong.
/// Whatever follows it is rustc unwinding.
fn first_fault(output: &Output) -> Option<String> {
    let (mut file, mut message) = (None, None);
    let mut lines = output.lines.iter();
    while let (None, Some(line)) = (&file, lines.next()) {
        match line {
            Line::Diagnostic(bug)
                if bug.level.contains("internal compiler error") && message.is_none() =>
            {
                if let Some(delayed) = bug
                    .children
                    .iter()
                    .find_map(|note| DELAYED.captures(&note.message))
                {
                    // A delayed bug is reported when the compile ends, so no query is running.
                    return Some(format!(
                        "{}: {}",
                        source_file(&delayed[1]),
                        blank(&bug.message)
                    ));
                }
                let located = LOCATED.captures(&bug.message);
                file = located.as_ref().map(|parts| source_file(&parts[1]));
                message = Some(blank(
                    located.as_ref().map_or(&bug.message, |parts| &parts[2]),
                ));
            }
            Line::Raw(text) if let Some(panic) = PANIC.captures(text) => {
                let place = panic.name("file").or(panic.name("old_file"));
                file = Some(place.map_or_else(
                    || "unknown file".to_owned(),
                    |place| source_file(place.as_str()),
                ));
                let words = match (panic.name("message"), lines.as_slice().first()) {
                    (Some(quoted), _) => quoted.as_str(),
                    (None, Some(Line::Raw(next))) => next,
                    (None, _) => "",
                };
                message.get_or_insert_with(|| blank(words));
            }
            _ => {}
        }
    }
    let mut stack = output
        .raw()
        .take_while(|line| *line != "end of query stack");
    let query = stack
        .find_map(|line| QUERY.captures(line))
        .map(|query| format!(" [{}]", &query[1]));
    Some(format!(
        "{}: {}{}",
        file.as_deref().unwrap_or("unknown file"),
        message?,
        query.unwrap_or_default()
    ))
}

/// Normalises a path. One file may appear as `compiler/…`, as `/rustc/<hash>/compiler/…` or under
/// the build folder, and a dependency's path includes its version.
fn source_file(path: &str) -> String {
    static OWN: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?:^|/)(compiler/rustc\w*/.*|library/\w+/src/.*)$"));
    static DEPENDENCY: LazyLock<Regex> =
        LazyLock::new(|| regex(r"/([\w-]+?)-\d+\.\d+\.\d+[^/]*(/.*)$"));
    match (OWN.captures(path), DEPENDENCY.captures(path)) {
        (Some(own), _) => own[1].to_owned(),
        (None, Some(dependency)) => format!("{}{}", &dependency[1], &dependency[2]),
        (None, None) => path.rsplit('/').next().unwrap_or(path).to_owned(),
    }
}

/// The message of a compiler that died without a panic, as on LLVM's fatal errors.
fn fatal_message(output: &Output) -> String {
    let mut lines = output
        .raw()
        .filter(|line| !line.trim().is_empty())
        .peekable();
    let first = lines
        .peek()
        .map_or_else(|| "no message".to_owned(), |line| blank(line));
    match lines.find_map(|line| {
        line.split_once("LLVM ERROR: ")
            .or(line.split_once("fatal runtime error: "))
    }) {
        // LLVM's verifier prints the actual problem on the first line.
        Some((_, words)) if words.starts_with("Broken ") => format!("LLVM's verifier: {first}"),
        Some((_, words)) => format!("fatal error: {}", blank(words)),
        None => first,
    }
}

/// The frames that rustc's signal handler printed: whether each is unnamed, and its name.
fn frames(output: &Output) -> Vec<(bool, String)> {
    output.raw().filter_map(frame).collect()
}

fn frame(line: &str) -> Option<(bool, String)> {
    let parts = FRAME.captures(line)?;
    if parts[2].is_empty() {
        let library = parts[1].split(['-', '.']).next().unwrap_or_default();
        return Some((true, format!("{library}+{}", &parts[3])));
    }
    let name = format!("{:#}", rustc_demangle::demangle(&parts[2]));
    // Generic arguments would split one recursion into many.
    Some((
        false,
        name.split("::<")
            .next()
            .unwrap_or_default()
            .chars()
            .take(160)
            .collect(),
    ))
}

/// The frame that overflows the stack is arbitrary, so a recursion is named after the first of its
/// frames in alphabetical order, with named frames before bare offsets.
fn recursing_frame(frames: &[(bool, String)], output: &Output) -> Option<String> {
    let cycle = output
        .raw()
        .skip_while(|line| !line.starts_with("### cycle"));
    let in_cycle = cycle
        .take_while(|line| !line.starts_with("### recursed"))
        .filter_map(frame)
        .min();
    let mut counts = BTreeMap::new();
    for frame in frames {
        *counts.entry(frame).or_insert(0) += 1;
    }
    let repeated = counts
        .into_iter()
        .find(|(_, count)| *count >= 3)
        .map(|(frame, _)| frame.clone());
    in_cycle.or(repeated).map(|(_, name)| name)
}
