//! A program with its compile options, and the file that stores both.

use serde::{Deserialize, Serialize};

pub const DEFAULT_EDITION: u16 = 2021;
/// The size limit of a program, whether read from a file or from a generator.
pub const MAX_PROGRAM_BYTES: u64 = 16 << 20;

/// What a program's directives ask of the compiler.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CompileOptions {
    pub edition: u16,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// The arguments that the compiled program is run with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self {
            edition: DEFAULT_EDITION,
            flags: Vec::new(),
            arguments: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub text: String,
    #[serde(flatten)]
    pub options: CompileOptions,
}

impl Program {
    pub fn with_text(&self, text: String) -> Self {
        Self {
            text,
            options: self.options.clone(),
        }
    }

    /// The text with its options as directives, so that `check` compiles the file as `run` did.
    pub fn to_file(&self) -> String {
        let CompileOptions {
            edition,
            flags,
            arguments,
        } = &self.options;
        let mut header = String::new();
        if *edition != DEFAULT_EDITION {
            header += &format!("//@ edition:{edition}\n");
        }
        if !flags.is_empty() {
            header += &format!("//@ compile-flags: {}\n", flags.join(" "));
        }
        if !arguments.is_empty() {
            header += &format!("//@ run-with: {}\n", arguments.join(" "));
        }
        // Frontmatter and a shebang are valid only at the very top, so the directives go after
        // them.
        if self.text.trim_start().starts_with("---") && !header.is_empty() {
            return format!("{}\n{header}", self.text);
        }
        let shebang = match self.text.find('\n') {
            Some(end) if self.text.starts_with("#!/") => end + 1,
            _ => 0,
        };
        [&self.text[..shebang], &header, &self.text[shebang..]].concat()
    }

    /// The exact inverse of [`Program::to_file`]. It strips nothing else, and checks no flag.
    pub fn from_file(file: &str) -> Self {
        let value = |name: &str| {
            let value =
                |line: &'_ str| Some(line.strip_prefix("//@ ")?.strip_prefix(name)?.to_owned());
            match file.trim_start().starts_with("---") {
                true => file.lines().rev().take(3).find_map(value),
                false => file.lines().take(4).find_map(value),
            }
        };
        let words = |name| {
            value(name).map_or(Vec::new(), |words| {
                words.split(' ').map(String::from).collect()
            })
        };
        let options = CompileOptions {
            edition: value("edition:")
                .and_then(|year| year.parse().ok())
                .unwrap_or(DEFAULT_EDITION),
            flags: words("compile-flags: "),
            arguments: words("run-with: "),
        };
        let blank = Self {
            text: String::new(),
            options,
        };
        let header = blank.to_file();
        let above = file.strip_suffix(&format!("\n{header}")).map(String::from);
        let texts = [file.replacen(&header, "", 1)].into_iter().chain(above);
        let found = texts
            .map(|text| blank.with_text(text))
            .find(|program| program.to_file() == file);
        found.unwrap_or_else(|| Self::default().with_text(file.to_owned()))
    }

    pub fn hash(&self) -> String {
        super::short_hash(blake3::hash(self.to_file().as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(500))]

        #[test]
        fn a_file_gives_back_its_program(
            start in prop::sample::select(vec!["", "#!/bin/sh\n", "#!/bin/sh", "---\n", "\n ---", "//~ ERROR\n"]),
            rest in crate::language::rust::syntax::token_soup(),
            edition in prop::sample::select(vec![2015, DEFAULT_EDITION]),
            flags in prop::collection::vec("-[A-Z][a-z=]{0,4}", 0..3),
            arguments in prop::collection::vec("[0-9]{1,3}", 0..3),
        ) {
            let options = CompileOptions { edition, flags, arguments };
            let program = Program { text: format!("{start}{rest}"), options };
            prop_assert_eq!(Program::from_file(&program.to_file()), program);
        }
    }
}
