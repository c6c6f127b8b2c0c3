//! What a model is told.

use crate::record::detection::Sample;

const ANSWER: &str = r#"The answer is one JSON object with these four fields:
- "is_vulnerable": true or false.
- "cwe_type": a list of the weaknesses, each as "CWE-" and its number.
- "vulnerable_functions": an object that maps a file's path to a list of the signatures of its vulnerable functions. Copy each as the code has it, with any `pub`, and without its body or the `impl` line above it. If an `impl` or a trait is itself unsound, give its header.
- "vulnerable_lines": an object that maps a file's path to a list of the numbers of its vulnerable lines.
If the crate is not vulnerable, the list and the two objects are empty."#;

/// The whole sample, with numbered lines. The question comes last, where a small model still sees it.
pub fn with_code(sample: &Sample) -> String {
    let mut prompt = "Here is a Rust crate. Each line begins with its number.\n".to_owned();
    for (path, text) in &sample.files {
        prompt += &format!("\nFile {path}:\n");
        prompt.extend(
            text.lines()
                .zip(1..)
                .map(|(line, number)| format!("{number}|{line}\n")),
        );
    }
    prompt
        + &format!(
            "\nDoes this crate have a memory-safety vulnerability, and if so, where?\n\n{ANSWER}"
        )
}

pub fn for_agent(max_messages: usize) -> String {
    format!(
        "The current folder holds a Rust crate. Find out whether it has a memory-safety vulnerability, and if so, where. \
         Use the tool `bash` to read it. `cargo check` works, and there is no network. This conversation ends after \
         {max_messages} messages, the tool's included. When you know, reply with the answer and call no tool.\n\n{ANSWER}"
    )
}

pub const GO_ON: &str = "Go on: call `bash`, or reply with the answer's JSON object.";
pub const LAST_CALL: &str =
    "Your next message is the last. Reply with the answer's JSON object, and call no tool.";
