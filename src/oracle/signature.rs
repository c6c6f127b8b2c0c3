//! Signatures: one line that is the same for every program that hits the same fault.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::message::{Rules, blank};
use super::output::{Line, Output};
use crate::process::signal_name;

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// Up to 1.72 the message stands in quotes before the place; since then, on the next line.
static PANIC: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^thread '.*?'(?: \(\d+\))? panicked at (?:(?<place>\S+:\d+):\d+:$|'(?<message>.*?)(?:', (?<old_place>\S+:\d+):\d+)?$)",
    )
});
static LOCATED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?s)^(\S+\.rs:\d+):\d+: (.*)"));
static DELAYED: LazyLock<Regex> = LazyLock::new(|| regex(r"^delayed at (\S+\.rs:\d+)"));
/// Older releases print this, as an internal error of its own, before the delayed bugs.
static BANNER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^no (?:warnings or )?errors encountered even though"));
/// Up to 1.72, the end of a panic's message of several lines.
static LATE_PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"', (\S+\.rs:\d+):\d+$"));
static QUERY: LazyLock<Regex> = LazyLock::new(|| regex(r"^#0 \[(\w+)\]"));
/// `library(symbol+0xoffset)[address]`, where the symbol may be missing.
static FRAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"([^/\s(]+)\(([^+)]*)\+(0x[0-9a-f]+)\) ?\[0x"));

/// rustc's signal handler prints no more frames than this.
const MOST_FRAMES: usize = 256;
pub(super) const UNKNOWN_FILE: &str = "unknown file";

pub fn of_ice(output: &Output, rules: Rules) -> String {
    format!(
        "ice: {}",
        first_fault(output, rules).unwrap_or_else(|| fatal_message(output, rules))
    )
}

pub fn of_crash(signal: Option<i32>, output: &Output, rules: Rules) -> String {
    let signal = signal.map_or_else(|| "odd exit code".to_owned(), signal_name);
    if let Some(fault) = first_fault(output, rules) {
        return format!("crash: {signal} after {fault}");
    }
    let frames = frames(output);
    // The signal is left out, since for a stack overflow it depends on the installed handler.
    let overflow = |frame: Option<String>| {
        let recursion = frame.map(|frame| format!(" in {frame}"));
        format!("crash: stack overflow{}", recursion.unwrap_or_default())
    };
    if output
        .raw()
        .any(|line| line.contains("overflowed its stack"))
    {
        return overflow(frame_in_cycle(output).or_else(|| repeated_frame(&frames, 3)));
    }
    // Older releases print only frames. The inner ones may be in whatever the recursion called last.
    if rules != Rules::Version1
        && frames.len() >= MOST_FRAMES
        && let Some(frame) = repeated_frame(&frames[MOST_FRAMES / 4..], 2)
    {
        return overflow(Some(frame));
    }
    // The first two frames are the signal handler and its trampoline.
    match frames.get(2) {
        Some(frame) => format!("crash: {signal} in {}", frame.1),
        None => format!("crash: {signal}: {}", fatal_message(output, rules)),
    }
}

/// The place in rustc's source, blanked message and innermost query of the first thing that went
/// wrong. Whatever follows it is rustc unwinding.
fn first_fault(output: &Output, rules: Rules) -> Option<String> {
    let is_current = rules != Rules::Version1;
    let named = |place: &str| match place.rsplit_once(':') {
        Some((file, _)) if !is_current => source_file(file),
        _ => source_file(place),
    };
    let (mut place, mut message) = (None, None);
    let mut lines = output.lines.iter();
    while let (None, Some(line)) = (&place, lines.next()) {
        match line {
            Line::Diagnostic(bug) if is_current && BANNER.is_match(&bug.message) => {}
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
                        named(&delayed[1]),
                        blank(&bug.message, rules)
                    ));
                }
                let located = LOCATED.captures(&bug.message);
                place = located.as_ref().map(|parts| named(&parts[1]));
                let words = located.as_ref().map_or(&*bug.message, |parts| &parts[2]);
                message = Some(blank(words, rules));
            }
            Line::Raw(text) if let Some(panic) = PANIC.captures(text) => {
                let rest = lines.clone().map_while(|line| match line {
                    Line::Raw(text) => Some(*text),
                    Line::Diagnostic(_) => None,
                });
                let late = || {
                    rest.clone()
                        .find_map(|line| LATE_PLACE.captures(line)?.get(1))
                };
                let found = panic.name("place").or(panic.name("old_place"));
                let found = found.or_else(|| late().filter(|_| is_current));
                place = Some(
                    found.map_or_else(|| UNKNOWN_FILE.to_owned(), |found| named(found.as_str())),
                );
                let quoted = panic.name("message").map(|quoted| quoted.as_str());
                // The reason for broken MIR may be on the message's second line.
                let words = Vec::from_iter(quoted.into_iter().chain(rest).take(2)).join("\n");
                message.get_or_insert_with(|| blank(&words, rules));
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
        place.as_deref().unwrap_or(UNKNOWN_FILE),
        message?,
        query.unwrap_or_default()
    ))
}

/// Normalises a path. One file may appear as `compiler/…`, as `/rustc/<hash>/compiler/…` or under
/// the build folder, and a dependency's path includes its version.
pub fn source_file(path: &str) -> String {
    static OWN: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?:^|/)(compiler/rustc\w*/.*|library/\w+/src/.*|src/(?:librustdoc|tools)/.*)$")
    });
    static DEPENDENCY: LazyLock<Regex> =
        LazyLock::new(|| regex(r"/([\w-]+?)-\d+\.\d+\.\d+[^/]*(/.*)$"));
    match (OWN.captures(path), DEPENDENCY.captures(path)) {
        (Some(own), _) => own[1].to_owned(),
        (None, Some(dependency)) => format!("{}{}", &dependency[1], &dependency[2]),
        (None, None) => path.rsplit('/').next().unwrap_or(path).to_owned(),
    }
}

/// The message of a compiler that died without a panic, as on LLVM's fatal errors.
fn fatal_message(output: &Output, rules: Rules) -> String {
    let mut lines = output
        .raw()
        .filter(|line| !line.trim().is_empty())
        .peekable();
    let first = lines
        .peek()
        .map_or_else(|| "no message".to_owned(), |line| blank(line, rules));
    match lines.find_map(|line| {
        line.split_once("LLVM ERROR: ")
            .or(line.split_once("fatal runtime error: "))
    }) {
        // LLVM's verifier prints the actual problem on the first line.
        Some((_, words)) if words.starts_with("Broken ") => format!("LLVM's verifier: {first}"),
        Some((_, words)) => format!("fatal error: {}", blank(words, rules)),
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
fn frame_in_cycle(output: &Output) -> Option<String> {
    let cycle = output
        .raw()
        .skip_while(|line| !line.starts_with("### cycle"))
        .take_while(|line| !line.starts_with("### recursed"));
    cycle.filter_map(frame).min().map(|(_, name)| name)
}

/// As [`frame_in_cycle`], where rustc marks no cycle: among the frames that occur `least` times.
fn repeated_frame(frames: &[(bool, String)], least: usize) -> Option<String> {
    let mut counts = BTreeMap::new();
    for frame in frames {
        *counts.entry(frame).or_insert(0) += 1;
    }
    let repeated = counts.into_iter().find(|(_, count)| *count >= least);
    repeated.map(|((_, name), _)| name.clone())
}
