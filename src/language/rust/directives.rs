//! Directives: the `//@` comments in which rustc's tests say how they are to be compiled.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{flags, platform};
use crate::language::rust::syntax::{self, TokenKind};
use crate::record::{CompileOptions, DEFAULT_EDITION, Program};

/// A cap, since each revision makes a copy of the file. No test of rustc has this many.
const MAX_REVISIONS: usize = 128;

/// One way in which a file asks to be compiled.
#[derive(Debug, PartialEq, Eq)]
pub struct Revision {
    pub name: Option<String>,
    pub options: CompileOptions,
    /// The directives of this revision that cannot be honoured.
    pub ignored: Vec<IgnoredDirective>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IgnoredDirective {
    pub line: usize,
    /// A fixed phrase, so that skipped seeds can be counted by reason.
    pub reason: &'static str,
    pub detail: String,
}

struct Directive<'a> {
    /// The revisions that the directive applies to, separated by commas. Empty means all.
    only_for: &'a str,
    name: &'a str,
    value: &'a str,
    range: Range<usize>,
    line: usize,
}

impl<'a> Directive<'a> {
    /// The first group of `pattern` has the revisions. The next two that match are name and value.
    fn parse(pattern: &Regex, comment: &'a str, range: Range<usize>, line: usize) -> Option<Self> {
        let groups = pattern.captures(comment)?;
        let mut parts = groups.iter().skip(2).flatten();
        let text = |part: Option<regex::Match<'a>>| part.map_or("", |part| part.as_str().trim());
        Some(Self {
            only_for: text(groups.get(1)),
            name: text(parts.next()),
            value: text(parts.next()),
            range,
            line,
        })
    }

    /// Whether a comment only begins like an old directive, as `// only-child nodes move up` does.
    fn is_prose(&self) -> bool {
        let platform = self.name.strip_prefix("only-");
        !self.value.is_empty() && platform.is_some_and(|name| !platform::is_known(name))
    }
}

static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^//@\s*(?:\[([^\]]*)\])?\s*([\w.-]*)\s*:?(.*)$"));
/// Old-style directives have no `@`, so only known names match, and prose comments do not. Those that
/// take a value need their colon. The others may be followed by a remark.
static OLD_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^//\s*(?:\[([^\]]*)\])?\s*(?:",
        r"(edition|compile-flags|revisions|aux-build|aux-crate|rustc-env|error-pattern|known-bug|failure-status):(.*)",
        r"|((?:check|build|run)-(?:pass|fail)|run-rustfix|pretty-expanded|normalize-std\w+-\w+",
        r"|(?:only|ignore|needs)-[\w.-]+)(?:[\s:](.*))?",
        r"|(incremental)\s*)$",
    ))
});
static ANNOTATION: LazyLock<Regex> = LazyLock::new(|| regex(r"//\s?(?:\[[^\]]*\])?~"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

/// Every way to compile `text`: one for each revision, or just one.
pub fn revisions(text: &str, default_edition: u16) -> Vec<Revision> {
    let mut directives = find(text);
    // A stored program with frontmatter has its directives at the end. If the frontmatter is never
    // closed, the lexer takes them to be part of it, so they are lexed on their own.
    if directives.is_empty() && text.trim_start().starts_with("---") {
        let last_lines = text
            .split_inclusive('\n')
            .rev()
            .take_while(|line| line.starts_with("//@ "));
        directives = find(&text[text.len() - last_lines.map(str::len).sum::<usize>()..]);
    }
    let declared = directives
        .iter()
        .filter(|directive| directive.name == "revisions");
    let declared = declared.flat_map(|directive| directive.value.split_whitespace());
    let mut names: Vec<Option<&str>> = declared.take(MAX_REVISIONS).map(Some).collect();
    if names.is_empty() {
        names.push(None);
    }
    let revision = |name: Option<&str>| {
        let mut revision = Revision {
            name: name.map(String::from),
            options: CompileOptions {
                edition: default_edition,
                ..CompileOptions::default()
            },
            ignored: Vec::new(),
        };
        for directive in &directives {
            let mut revisions = directive.only_for.split(',').map(str::trim);
            if directive.only_for.is_empty() || revisions.any(|other| Some(other) == name) {
                for (reason, detail) in apply(directive, &mut revision.options) {
                    let line = directive.line;
                    revision.ignored.push(IgnoredDirective {
                        reason,
                        detail,
                        line,
                    });
                }
            }
        }
        if let Some(name) = name {
            // Like compiletest, passes the name as a `cfg`. The allow-list drops an invalid name.
            let cfg = name.to_lowercase().replace('-', "_");
            flags::apply(&format!("--cfg={cfg}"), &mut revision.options);
        }
        revision
    };
    names.into_iter().map(revision).collect()
}

/// A file that has no revisions, with its directives taken out as options.
pub fn program(file: &str, default_edition: u16) -> Program {
    Program {
        options: revisions(file, default_edition).swap_remove(0).options,
        text: strip(file),
    }
}

/// Reads a stored program as it was compiled: comments in its text that look like directives are
/// ignored. Results are untrusted, so the flags must pass the allow-list again.
pub fn stored(file: &str) -> Program {
    let exact = Program::from_file(file);
    let options = program(&exact.with_text(String::new()).to_file(), DEFAULT_EDITION).options;
    Program { options, ..exact }
}

/// Applies one directive. Returns a reason and the text for each part that cannot be honoured.
fn apply(directive: &Directive, options: &mut CompileOptions) -> Vec<(&'static str, String)> {
    let Directive { name, value, .. } = *directive;
    let ignored = |reason| vec![(reason, format!("{name} {value}").trim_end().to_owned())];
    let name = name.to_ascii_lowercase();
    match &*name {
        // Of a range of editions, compiletest takes the oldest.
        "edition" => match value.split(['.', ' ']).next().and_then(flags::edition) {
            Some(edition) => options.edition = edition,
            None => return ignored("unknown edition"),
        },
        "compile-flags" => {
            let refused = flags::apply(value, options).into_iter();
            return refused
                .map(|flag| ("compiler flag not on the allow-list", flag))
                .collect();
        }
        "run-with" => options.arguments = value.split_whitespace().map(String::from).collect(),
        "incremental" => drop(flags::apply("-Cincremental=", options)),
        "proc-macro" | "add-core-stubs" | "add-minicore" => return ignored("needs another crate"),
        _ if name.starts_with("aux-") => return ignored("needs another crate"),
        "rustc-env" if !value.starts_with("RUST_BACKTRACE=") => {
            return ignored("needs an environment variable");
        }
        "ignore-test" | "ignore-auxiliary" => return ignored("marked as no test"),
        _ => match name.split_once('-') {
            Some(("only", platform)) if !platform::is_host(platform) => {
                return ignored("for another platform");
            }
            Some(("ignore", platform)) if platform::is_host(platform) => {
                return ignored("for another platform");
            }
            Some(("needs", need)) if !platform::provides(need) => {
                return ignored("needs a special toolchain");
            }
            // The rest say what the test expects, or how its binary is run.
            _ => {}
        },
    }
    Vec::new()
}

fn find(text: &str) -> Vec<Directive<'_>> {
    let (mut current, mut old) = (Vec::new(), Vec::new());
    let (mut in_header, mut line) = (true, 1);
    for token in syntax::tokens(text) {
        let word = &text[token.range.clone()];
        line += word.matches('\n').count();
        let before = text[..token.range.start].trim_end_matches([' ', '\t']);
        if !(before.is_empty() || before.ends_with('\n')) {
            continue;
        }
        // As in compiletest, a line such as `pub fn` does not end the header.
        in_header &= !matches!(word, "fn" | "mod");
        if token.kind != TokenKind::LineComment {
            continue;
        }
        if word.starts_with("//@") {
            current.extend(Directive::parse(&DIRECTIVE, word, token.range, line));
        } else if in_header {
            let directive = Directive::parse(&OLD_DIRECTIVE, word, token.range, line);
            old.extend(directive.filter(|directive| !directive.is_prose()));
        }
    }
    if current.is_empty() { old } else { current }
}

/// The byte ranges of the directive comments.
pub fn places(text: &str) -> Vec<Range<usize>> {
    find(text)
        .into_iter()
        .map(|directive| directive.range)
        .collect()
}

/// The text without its directives and its `//~ ERROR` notes, which would give a model the answer.
pub fn strip(text: &str) -> String {
    let comments = syntax::tokens(text)
        .into_iter()
        .filter(|token| token.kind == TokenKind::LineComment);
    let notes = comments.filter_map(|comment| {
        let note = ANNOTATION.find(&text[comment.range.clone()])?;
        Some(comment.range.start + note.start()..comment.range.end)
    });
    let mut cuts: Vec<Range<usize>> = places(text).into_iter().chain(notes).collect();
    cuts.sort_by_key(|cut| cut.start);
    let (mut kept, mut position) = (String::new(), 0);
    for cut in cuts {
        if cut.start < position {
            continue;
        }
        kept.push_str(text[position..cut.start].trim_end_matches([' ', '\t']));
        let had_its_own_line = kept.is_empty() || kept.ends_with('\n');
        position = cut.end + usize::from(had_its_own_line && text[cut.end..].starts_with('\n'));
    }
    kept + &text[position..]
}
