//! A stand-in for rustc that is fast enough to be run thousands of times in one test. It compiles
//! nothing: a program's verdict and error codes come from a hash of its text.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::ExitCode;

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn main() -> ExitCode {
    let argument = std::env::args().nth(1).unwrap();
    match &*argument {
        "-vV" => println!("fake 1.0.0\nhost: fake\nrelease: 1.0.0"),
        "--print" => {}
        file => return compile(&std::fs::read_to_string(file).unwrap()),
    }
    ExitCode::SUCCESS
}

fn compile(text: &str) -> ExitCode {
    // clozebench refuses a compiler that rejects an empty program.
    if text.trim_end().ends_with("fn main() {}") {
        return ExitCode::SUCCESS;
    }
    // As with rustc, programs made from one seed tend to share their fate: the chance of being
    // accepted depends on the first line of code, which most fills leave alone.
    let first_line = text.lines().find(|line| !line.starts_with("//"));
    let percent_accepted = 5 + hash(first_line) % 60;
    if hash(text) % 100 < percent_accepted {
        return ExitCode::SUCCESS;
    }
    for error in 0..=hash((text, "errors")) % 4 {
        // The smaller of two draws, so that some codes are common and others rare.
        let code = (hash((text, error, 0)) % 60).min(hash((text, error, 1)) % 60) + 1;
        let line =
            format!(r#"{{"message":"fake","level":"error","code":{{"code":"E{code:04}"}}}}"#);
        eprintln!("{line}");
    }
    ExitCode::FAILURE
}
