//! Glacier keeps some of its programs inside shell scripts. They are read, never run.

use std::sync::LazyLock;

use regex::Regex;

use super::{Corpus, Dialect};
use crate::language::rust::flags;
use crate::record::CompileOptions;
use crate::util::text;

static HERE_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"<<-?\s*(['"\\]?)(\w+)"#).expect("the pattern is a constant"));

pub fn add_script(corpus: &mut Corpus, name: &str, bytes: &[u8]) {
    match text::decode(bytes).ok().as_deref().and_then(program_in) {
        Some(program) => corpus.add_file(name, program.as_bytes(), Dialect::Plain),
        None => corpus.skip("script without exactly one program for rustc"),
    }
}

/// The script's one here-document, headed by the flags of its one `rustc` command.
fn program_in(script: &str) -> Option<String> {
    let (mut documents, mut commands) = (Vec::new(), String::new());
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        if !line.trim_start().starts_with('#') {
            commands += &line
                .strip_suffix('\\')
                .map_or_else(|| format!("{line}\n"), |start| format!("{start} "));
        }
        if let Some(opening) = HERE_DOCUMENT.captures(line) {
            let body = lines.by_ref().take_while(|line| line.trim() != &opening[2]);
            let body: String = body.flat_map(|line| [line, "\n"]).collect();
            let is_quoted = !opening[1].is_empty();
            documents.push(if is_quoted {
                body
            } else {
                body.replace("\\$", "$").replace("\\`", "`")
            });
        }
    }
    let calls = commands.lines().filter_map(|line| {
        let mut words = line
            .split_whitespace()
            .skip_while(|word| *word != "rustc")
            .peekable();
        words.next()?;
        let arguments = words
            .take_while(|word| !word.starts_with(['<', '>', '|', '&']) && !word.starts_with("2>"));
        Some(arguments.collect::<Vec<_>>().join(" "))
    });
    let ([document], [arguments]) = (&documents[..], &calls.collect::<Vec<_>>()[..]) else {
        return None;
    };
    // The script's own input and output are no part of the program's options.
    let mut options = CompileOptions {
        edition: 2015,
        ..CompileOptions::default()
    };
    let mut refused = flags::apply(arguments, &mut options);
    refused.retain(|flag| flag.starts_with('-') && flag != "-" && !flag.starts_with("-o"));
    let flags = [options.flags, refused].concat().join(" ");
    Some(format!(
        "//@ edition:{}\n//@ compile-flags: {flags}\n{document}",
        options.edition
    ))
}
