//! The files that reproduce a finding.

/// Every program is compiled and stored under this name, so that no result depends on the name it
/// came with.
pub const PROGRAM_FILE: &str = "program.rs";

/// The contents of the files that reproduce a finding.
pub struct Evidence {
    pub program: String,
    pub parent: Option<String>,
    pub command: String,
    pub stderr: String,
}
