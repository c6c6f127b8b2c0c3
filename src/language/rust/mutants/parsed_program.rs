//! The program that is being mutated, and what several operators ask about it.

use std::collections::HashSet;
use std::ops::Range;

use ra_ap_parser::SyntaxKind::{self, *};

use crate::language::rust::syntax::{Node, ParsedFile, Source};

/// Operators look up and down the tree from each node, which deeper nesting would make slow.
const MAX_DEPTH: usize = 256;

pub struct ParsedProgram<'a> {
    file: ParsedFile<'a>,
    pub text: &'a str,
    words: HashSet<&'a str>,
    declared: HashSet<&'a str>,
}

impl<'a> ParsedProgram<'a> {
    pub fn new(text: &'a str) -> Option<Self> {
        let file = ParsedFile::new(text)
            .ok()
            .filter(|file| file.tree.depth <= MAX_DEPTH)?;
        let source = &file.source;
        let names = file.tree.nodes().filter(|node| node.kind() == NAME);
        Some(Self {
            words: source.all().map(|token| source.name(token)).collect(),
            declared: names.map(|name| source.name(name.first_token())).collect(),
            file,
            text,
        })
    }

    pub fn source(&self) -> &Source<'a> {
        &self.file.source
    }

    pub fn parses(&self) -> bool {
        self.file.tree.errors == 0
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.file.tree.nodes()
    }

    pub fn all(&self, kind: SyntaxKind) -> impl Iterator<Item = Node<'_>> {
        self.nodes().filter(move |node| node.kind() == kind)
    }

    pub fn bytes(&self, node: Node) -> Range<usize> {
        self.bytes_of(node.tokens())
    }

    pub fn bytes_of(&self, tokens: Range<usize>) -> Range<usize> {
        self.file.span_of(tokens)
    }

    pub fn text_of(&self, node: Node) -> &'a str {
        self.file.text_of(node)
    }

    /// Without the `r#` of a raw name.
    pub fn name_of(&self, item: Node) -> Option<&'a str> {
        Some(self.source().name(item.child(NAME)?.first_token()))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub fn declares(&self, name: &str) -> bool {
        self.declared.contains(name)
    }

    /// Whether the program reads its own line or column, so that any edit could change its output.
    pub fn reads_source_location(&self) -> bool {
        let source = self.source();
        let asks = |token| {
            matches!(
                (source.word(token), source.word(token + 1)),
                ("line" | "column", "!") | ("caller", "(") | ("caller_location", _)
            )
        };
        source.all().any(asks)
    }

    /// A name that the program does not use: `stem`, with a number appended if needed.
    pub fn fresh(&self, stem: &str) -> String {
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        let mut names = [stem.to_owned()].into_iter().chain(numbered);
        names.find(|name| !self.mentions(name)).unwrap_or_default()
    }

    /// The full path of an item of `core`, if the program can name it.
    pub fn library(&self, path: &str) -> Option<String> {
        let root = if self.mentions("no_std") {
            "core"
        } else {
            "std"
        };
        (!self.mentions("no_core") && !self.declares(root)).then(|| format!("::{root}::{path}"))
    }

    /// Like `library`, but gives a prelude item's short name unless that may mean something else.
    pub fn prelude(&self, path: &str) -> Option<String> {
        let (full, name) = (self.library(path)?, path.rsplit("::").next()?);
        let is_taken = self.declares(name) || self.mentions("no_implicit_prelude");
        Some(if is_taken { full } else { name.to_owned() })
    }

    /// Whether ordinary code may be added at `node`.
    pub fn is_plain_code(&self, node: Node) -> bool {
        let is_special = |attribute: Node| {
            ["naked", "custom_mir", "intrinsic"]
                .iter()
                .any(|word| self.text_of(attribute).contains(word))
        };
        let mut attributes = [node]
            .into_iter()
            .chain(node.ancestors())
            .filter(|item| item.kind() == FN)
            .flat_map(attributes);
        !self.mentions("no_core") && !attributes.any(is_special)
    }

    /// The white space that begins the line of `byte`.
    pub fn indent_at(&self, byte: usize) -> &'a str {
        let line = &self.text[self.text[..byte].rfind('\n').map_or(0, |end| end + 1)..byte];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// The white space to put between the node at `byte` and a new sibling: a line break and indent
    /// if the node starts its line, or else a space.
    pub fn separator_at(&self, byte: usize) -> String {
        let indent = self.indent_at(byte);
        match self.text[..byte]
            .strip_suffix(indent)
            .is_some_and(|before| before.is_empty() || before.ends_with('\n'))
        {
            true => format!("\n{indent}"),
            false => " ".to_owned(),
        }
    }
}

pub fn attributes(node: Node) -> impl Iterator<Item = Node> {
    node.children().filter(|child| child.kind() == ATTR)
}

/// Whether `node` is evaluated at compile time, where less is allowed.
pub fn is_constant(node: Node) -> bool {
    let decides = |outer: Node| match outer.kind() {
        FN | CLOSURE_EXPR => Some(outer.has(CONST_KW)),
        CONST | STATIC | CONST_ARG | VARIANT | RECORD_FIELD | CONST_BLOCK_PAT => Some(true),
        BLOCK_EXPR if outer.has(CONST_KW) => Some(true),
        _ => None,
    };
    node.ancestors().find_map(decides).unwrap_or(true)
}

/// A function's list of statements.
pub fn body_of(function: Node) -> Option<Node> {
    function.child(BLOCK_EXPR)?.child(STMT_LIST)
}

/// The first part of `node` after its token `after`.
pub fn part_after(node: Node, after: SyntaxKind) -> Option<Node> {
    node.children()
        .skip_while(|child| child.kind() != after)
        .find(|child| !child.is_token())
}
