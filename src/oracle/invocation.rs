//! The command line for a program.

use super::BINARY;
use crate::language::rust::syntax;
use crate::record::{CompilerSettings, PROGRAM_FILE, Program};
use crate::suite::Descriptor;
use crate::util::choice::Choice;

/// What every compile sets: features on a stable compiler, and no `rustc-ice-*.txt`.
pub const ENVIRONMENT: [(&str, &str); 2] = [("RUSTC_BOOTSTRAP", "1"), ("RUSTC_ICE", "0")];
const LIBRARY: &str = "--crate-type=lib";

#[derive(Clone)]
pub struct Invocation<'a> {
    pub program: &'a Program,
    pub arguments: Vec<String>,
    /// The program is compiled as a binary only because it contains the word `main`.
    pub assumes_binary: bool,
    pub wants_backtrace: bool,
    /// The compiler's stack and memory are sampled while it runs.
    pub is_watched: bool,
    pub(super) descriptor: Option<&'a Descriptor>,
}

impl<'a> Invocation<'a> {
    pub fn new(
        program: &'a Program,
        settings: &CompilerSettings,
        descriptor: Option<&'a Descriptor>,
    ) -> Self {
        let own = program
            .options
            .flags
            .iter()
            .filter(|_| descriptor.is_none_or(|descriptor| descriptor.takes_flags));
        let flags: Vec<String> = own.chain(&settings.flags).cloned().collect();
        let has_flag = |name: &str| flags.iter().any(|flag| flag.starts_with(name));
        let words = syntax::words(&program.text);
        let has_attribute = words
            .windows(4)
            .any(|window| window == ["#", "!", "[", "crate_type"]);
        let has_its_type = has_attribute || has_flag("--crate-type") || has_flag("--test");
        // Only the compiler knows whether a macro makes a `main`, or a `cfg` takes one away.
        let assumes_binary = !has_its_type && words.contains(&"main");
        let (is_library, edition) = (!has_its_type && !assumes_binary, program.options.edition);
        let mut arguments = match descriptor {
            Some(descriptor) => {
                descriptor.command_line([PROGRAM_FILE, BINARY], edition, settings.emit, is_library)
            }
            None => [
                PROGRAM_FILE.to_owned(),
                format!("--emit={}", settings.emit.name()),
            ]
            .into_iter()
            .chain((!has_flag("--edition")).then(|| format!("--edition={edition}")))
            .chain(is_library.then(|| LIBRARY.to_owned()))
            .collect(),
        };
        arguments.extend(flags);
        Self {
            program,
            arguments,
            assumes_binary,
            wants_backtrace: false,
            is_watched: false,
            descriptor,
        }
    }

    /// Switches to a library if `stderr` says that there is no `main`. Returns whether it switched.
    pub fn fall_back_to_library(&mut self, stderr: &str) -> bool {
        let was_wrong = self.assumes_binary && stderr.contains(r#""code":{"code":"E0601""#);
        if was_wrong {
            self.arguments.push(LIBRARY.to_owned());
            self.assumes_binary = false;
        }
        was_wrong
    }

    /// A shell command that repeats the compile on a file named [`PROGRAM_FILE`].
    pub fn for_shell(&self) -> String {
        let is_foreign = self.descriptor.is_some_and(|own| own.component.is_none());
        let variables = ENVIRONMENT.iter().filter(|_| !is_foreign);
        let variables = String::from_iter(variables.map(|(key, value)| format!("{key}={value} ")));
        let name = self
            .descriptor
            .map_or("rustc", |descriptor| &descriptor.name);
        format!(
            "{variables}{} {}",
            for_shell(&[name.to_owned()]),
            for_shell(&self.arguments)
        )
    }
}

pub fn for_shell(words: &[String]) -> String {
    let is_plain = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_=.,+".contains(c))
    };
    let quoted = words.iter().map(|word| match is_plain(word) {
        true => word.clone(),
        false => shlex::try_quote(word).unwrap_or_default().into_owned(),
    });
    quoted.collect::<Vec<_>>().join(" ")
}
