//! A finding as an issue for rust-lang/rust, in the sections of its template for an ICE.

use super::escape;
use super::findings::{compilers_tried, replayed};
use crate::analysis::findings::FindingDetails;

/// The limit on each block of output, since a GitHub issue holds at most 65,536 characters.
const OUTPUT_BYTES: usize = 16_000;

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

pub fn bug_report(finding: &FindingDetails) -> String {
    let FindingDetails {
        summary,
        triage,
        compiler,
        ..
    } = finding;
    let [program, command, stderr] = finding.smallest();
    let mut cautions = Vec::from_iter(
        summary
            .unreportable_because
            .iter()
            .map(|reason| format!("Not for reporting: {reason}.")),
    );
    cautions.extend(
        (finding.status() == "inherited")
            .then(|| "Its seed has the same signature, so it may well be known.".to_owned()),
    );
    cautions.extend(
        triage
            .known_as
            .iter()
            .take(5)
            .map(|name| format!("It has the signature of {name}.")),
    );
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
    let mut parts = vec![format!("# {}\n", escape::markdown(&summary.signature))];
    parts.extend(
        cautions
            .iter()
            .map(|caution| format!("> {}\n", escape::markdown(caution))),
    );
    parts.extend([
        "### Code\n".to_owned(),
        fenced("rust", program),
        "Saved as `program.rs`:\n".to_owned(),
        fenced("sh", command),
        "### Meta\n".to_owned(),
        "`rustc --version --verbose`:\n".to_owned(),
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
