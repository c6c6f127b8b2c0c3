use serde::{Deserialize, Serialize};

pub const DEFAULT_EDITION: u16 = 2021;
/// The most that is read as one program, from a file or from a generator.
pub const MAX_PROGRAM_BYTES: u64 = 16 << 20;

/// What a program's directives ask of the compiler.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CompileOptions {
    pub edition: u16,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// For the program itself, when it is run.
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
        // Frontmatter and a shebang are only that at the very top.
        if self.text.trim_start().starts_with("---") && !header.is_empty() {
            return format!("{}\n{header}", self.text);
        }
        let shebang = match self.text.find('\n') {
            Some(end) if self.text.starts_with("#!/") => end + 1,
            _ => 0,
        };
        [&self.text[..shebang], &header, &self.text[shebang..]].concat()
    }

    pub fn hash(&self) -> String {
        super::short_hash(blake3::hash(self.to_file().as_bytes()))
    }
}
