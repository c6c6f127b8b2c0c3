//! The files that show a finding.

/// Every program is compiled and stored under this name, so that no result depends on the name it
/// came with.
pub const PROGRAM_FILE: &str = "program.rs";

/// What shows a finding, as the text of its files.
pub struct Evidence {
    pub program: String,
    pub parent: Option<String>,
    pub command: String,
    pub stderr: String,
}
