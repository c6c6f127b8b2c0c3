//! Fuzzers: each turns a corpus and a random stream into a sequence of programs.
//! docs/architecture.md shows how to add one.

// The kinds of fuzzer.
mod bytes;
mod cloze;
mod external;
mod folder;
mod gleam_smith;
pub mod library;
mod mir;
mod seeds;
mod semantic;
mod smith;
mod spe;
mod splice;
mod tree_splicer;

// Code that the kinds share.
mod backend;
mod baseline;
mod candidate;
mod context;
mod generative;
mod guide;
mod loaded;
mod mask;
mod masks;
mod named_files;
mod output_cache;
mod pace;
mod placeholders;
mod queue;
pub mod registry;
mod resident;
mod rounds;
mod shortcuts;
#[cfg(test)]
mod tests;
mod tool;

use backend::{Backend, ToolHashes};
pub use backend::{Fuzzer, GenerateFlags};
pub use candidate::{Attempt, Candidate, Descendant, JudgedProgram};
pub use context::FuzzerContext;
use context::{Host, TrialContext};
pub use loaded::LoadedFuzzer;
pub use named_files::NamedFile;
pub use pace::Pace;
pub use queue::{ProgramQueue, QueuedProgram};
use registry::Entry;
pub use spe::SpeVariant;

/// The kinds that come with clozebench, in the order in which help lists them.
fn built_in() -> Vec<Entry> {
    vec![
        cloze::entry(),
        semantic::entry(),
        splice::entry(),
        seeds::entry(),
        spe::entry(),
        smith::entry(),
        mir::entry(),
        gleam_smith::entry(),
        tree_splicer::entry(),
        bytes::entry(),
        external::rustsmith(),
        external::rustlantis(),
        external::command(),
        folder::entry(),
    ]
}
