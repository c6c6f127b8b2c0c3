//! A finding as an issue for the compiler's maintainers, in the sections of rust-lang/rust's template
//! for an ICE.

use std::sync::LazyLock;

use regex::Regex;

use super::bugs::first_few;
use super::escape;
use super::findings::{compilers_tried, replayed};
use crate::analysis::findings::FindingDetails;
use crate::record::Novelty;
use crate::util::choice::Choice;

/// The limit on each block of output, since a GitHub issue holds at most 65,536 characters.
const OUTPUT_BYTES: usize = 16_000;

/// An error that reports a bug, a panic, a panic as compilers before 1.73 print it, or Gleam's.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"^error: internal compiler error(?:\[E\d+\])?: (?:\S+\.rs:\d+:\d+: )?(.+)",
        r"^thread '[^']*'(?: \(\d+\))? panicked at \S+:\n(.+)",
        r"^thread '[^']*' panicked at '(.+?)(?:', \S+)?$",
        r"^Panic: \S+\n\t(.+)",
    ];
    Regex::new(&format!("(?m){}", patterns.join("|"))).expect("the patterns are constants")
});

/// A Markdown code block, whose fence is longer than any run of backticks in `text`.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_matches('\n'))
}

/// Keeps the end of the output, since the ICE comes after any number of errors.
fn shortened(text: &str) -> String {
    match text.len().checked_sub(OUTPUT_BYTES) {
        Some(excess) => format!("[…]\n{}", &text[text.ceil_char_boundary(excess)..]),
        None => text.to_owned(),
    }
}

/// The first line of what rustc said as it failed, without the place in its own source.
fn panic_message(stderr: &str) -> Option<&str> {
    let messages = MESSAGE.captures(stderr)?;
    let message = messages.iter().skip(1).flatten().next()?.as_str().trim();
    // A bug that rustc has reported as an error is then thrown without a message.
    (message != "Box<dyn Any>").then_some(message)
}

pub fn bug_report(finding: &FindingDetails) -> String {
    let FindingDetails {
        summary,
        triage,
        compiler,
        language,
        ..
    } = finding;
    let [program, command, stderr] = finding.smallest();
    let fixed_in = triage.versions().and_then(|versions| versions.fixed_in);
    let mut cautions = Vec::from_iter(fixed_in.map(|release| format!("It is fixed in {release}.")));
    cautions.extend(
        summary
            .unreportable_because
            .iter()
            .map(|reason| format!("Not for reporting: {reason}.")),
    );
    cautions.extend(
        (summary.status == Novelty::Inherited)
            .then(|| "Its seed has the same signature, so it may well be known.".to_owned()),
    );
    let known = &triage.known_as;
    cautions.extend(
        (!known.is_empty()).then(|| format!("It has the signature of {}.", first_few(known))),
    );
    cautions.extend(summary.issue.map(|issue| format!("It is issue {issue}.")));
    cautions.extend(
        finding
            .reduced
            .is_none()
            .then(|| "The code is not reduced.".to_owned()),
    );
    cautions.extend(
        (finding.reduced.is_some() && program.contains("custom_mir")).then(|| {
            "Reduction may have made its custom MIR invalid; compare it with program.rs.".to_owned()
        }),
    );
    let brief = format!("{}\nhost: {}", compiler.version, compiler.host);
    let title = panic_message(stderr).map_or(summary.signature.clone(), |message| {
        format!("ICE: {message:.200}")
    });
    let mut parts = vec![format!("# {}\n", escape::markdown(&title))];
    parts.extend(
        cautions
            .iter()
            .map(|caution| format!("> {}\n", escape::markdown(caution))),
    );
    parts.extend([
        "### Code\n".to_owned(),
        fenced(language.name(), program),
        format!("Saved as `{}`:\n", language.file_name("program")),
        fenced("sh", command),
        "### Meta\n".to_owned(),
        format!("Signature: {}\n", escape::markdown(&summary.signature)),
        if language.is_rust() {
            "`rustc --version --verbose`:\n"
        } else {
            "Versions:\n"
        }
        .to_owned(),
        fenced("", triage.version.as_ref().unwrap_or(&brief)),
    ]);
    if !finding.compared_with.is_empty() {
        let names = [compiler]
            .into_iter()
            .chain(&finding.compared_with)
            .map(|info| {
                format!(
                    "{}: {}\n",
                    info.name.as_deref().unwrap_or_default(),
                    info.version
                )
            });
        parts.push("Any of these may be at fault. Each command is for the compiler that its comment names.\n".into());
        parts.push(fenced("", &names.collect::<String>()));
    }
    let tried = compilers_tried(std::slice::from_ref(finding));
    let tried = tried.into_iter().filter_map(|replay| {
        let version = escape::markdown(&replay.version);
        Some(format!("- {version}: {}\n", replayed(finding, replay)?))
    });
    parts.extend(Some(tried.collect::<String>()).filter(|list| !list.is_empty()));
    let output = if stderr.trim().is_empty() {
        "(none)"
    } else {
        stderr
    };
    parts.extend([
        "### Error output\n".to_owned(),
        fenced("", &shortened(output)),
    ]);
    parts.extend(triage.backtrace.iter().map(|frames| {
        let head = &frames[..frames.floor_char_boundary(OUTPUT_BYTES)];
        format!(
            "<details><summary><strong>Backtrace</strong></summary>\n\n{}\n</details>\n",
            fenced("", head)
        )
    }));
    parts.join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser};

    #[test]
    fn the_title_is_what_rustc_said_in_any_of_its_forms() {
        let thrown =
            "\n\nthread 'rustc' (7) panicked at compiler/a/src/lib.rs:1:2:\nBox<dyn Any>\n";
        let reported =
            format!("error: internal compiler error: compiler/b/src/c.rs:90:9: no `T`{thrown}");
        for (stderr, message) in [
            (&*reported, Some("no `T`")),
            (thrown, None),
            (
                "3 | // error: internal compiler error: x\nthread 'rustc' panicked at a.rs:1:2:\nno `T`\nnote",
                Some("no `T`"),
            ),
            (
                "thread 'rustc' panicked at 'no `T`', a.rs:1:2\nnote",
                Some("no `T`"),
            ),
            (
                "Panic: compiler-core/src/a.rs:1\n\tno `T`\nGleam version",
                Some("no `T`"),
            ),
            ("error: rustc interrupted by SIGSEGV", None),
        ] {
            assert_eq!(super::panic_message(stderr), message, "{stderr}");
        }
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(200))]
        #[test]
        fn a_program_cannot_leave_its_fence(text in "x(`|```|\n|<b>|#){0,12}x") {
            let block = super::fenced("rust", &text);
            let pieces = Parser::new(&block).filter_map(|event| match event {
                Event::Text(piece) => Some(piece.into_string()),
                _ => None,
            });
            prop_assert_eq!(pieces.collect::<String>(), text + "\n");
        }
    }
}
