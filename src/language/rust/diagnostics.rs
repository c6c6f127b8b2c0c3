//! Where rustc's errors point in a program, and what they suggest.

use std::ops::Range;

use serde::Deserialize;

use super::editing::Edit;
use super::syntax;
use crate::record::{PROGRAM_FILE, Program};

/// Later errors mostly follow from earlier ones.
const MOST_ERRORS: usize = 8;

#[derive(Debug, Default, PartialEq)]
pub struct CompileError {
    /// Bytes of the program's text, the error's own place first.
    pub places: Vec<Range<usize>>,
    /// The edits of each suggestion.
    pub suggestions: Vec<Vec<Edit>>,
    /// The feature gates that it asks for.
    pub gates: Vec<String>,
    /// The code that it puts in backticks, such as the type that was expected.
    pub quotes: Vec<String>,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    level: String,
    spans: Vec<Span>,
    children: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    byte_start: usize,
    byte_end: usize,
    is_primary: bool,
    label: Option<String>,
    suggested_replacement: Option<String>,
}

/// The first errors in `stderr`, which is rustc's for the program's file, under `--error-format=json`.
pub fn errors(program: &Program, stderr: &str) -> Vec<CompileError> {
    // The file begins with the program's directives, except in the rare one with a shebang or frontmatter.
    let file = program.to_file();
    let Some(header) = file.strip_suffix(&program.text) else {
        return Vec::new();
    };
    let place = |span: &Span| {
        let range = span.byte_start.checked_sub(header.len())?..span.byte_end - header.len();
        (span.file_name == PROGRAM_FILE && program.text.get(range.clone()).is_some())
            .then_some(range)
    };
    (stderr.lines().flat_map(serde_json::from_str::<Diagnostic>))
        .filter(|diagnostic| diagnostic.level == "error")
        .map(|diagnostic| read(&diagnostic, place))
        .filter(|error| !error.places.is_empty())
        .take(MOST_ERRORS)
        .collect()
}

fn read(diagnostic: &Diagnostic, place: impl Fn(&Span) -> Option<Range<usize>>) -> CompileError {
    let mut error = CompileError::default();
    for part in [diagnostic].into_iter().chain(&diagnostic.children) {
        let mut spans = Vec::from_iter(&part.spans);
        spans.sort_by_key(|span| !span.is_primary);
        let mut edits = Vec::<Edit>::new();
        for (span, range) in spans.iter().filter_map(|span| Some((span, place(span)?))) {
            let Some(text) = &span.suggested_replacement else {
                error.places.push(range);
                continue;
            };
            // rustc lists the parts of one suggestion and the alternatives to it alike.
            if edits.iter().any(|edit| edit.range.start == range.start) {
                error.suggestions.push(std::mem::take(&mut edits));
            }
            edits.push(Edit::new(range, text));
        }
        error
            .suggestions
            .extend((!edits.is_empty()).then_some(edits));
        let labels = spans.iter().flat_map(|span| &span.label);
        for sentence in labels.chain([&part.message]) {
            for quote in sentence.split('`').skip(1).step_by(2) {
                match syntax::features(quote) {
                    gates if gates.is_empty() => error.quotes.push(quote.to_owned()),
                    gates => error.gates.extend(gates),
                }
            }
        }
    }
    error
}
