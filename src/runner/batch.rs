//! A trial's programs are measured, and fed back to its fuzzer, a batch at a time. A batch ends at
//! a program that does not depend on timing, so a resumed trial has the same batches.

use crate::fuzzer::{Candidate, JudgedProgram};
use crate::record::Record;

/// Small, so that the fuzzer gets its feedback early.
const SIZE_WITH_FEEDBACK: u64 = 32;
/// Large, because a model drains its own batch of holes, and so runs slowly, at each batch's end.
const SIZE_WITHOUT_FEEDBACK: u64 = 1000;
/// A batch is held in memory, so it also ends at this much text.
const MAX_BYTES: usize = 64 << 20;

/// The programs that have been judged since the last batch ended.
pub struct Batch {
    programs: Vec<JudgedProgram>,
    room: Room,
    size: u64,
}

/// How much more a batch can take.
#[derive(Clone, Copy)]
pub struct Room {
    pub programs: u64,
    bytes: usize,
}

impl Room {
    pub fn is_full(self) -> bool {
        self.programs == 0 || self.bytes == 0
    }

    pub fn take(&mut self, candidate: &Candidate) {
        self.programs = self.programs.saturating_sub(1);
        self.bytes = self.bytes.saturating_sub(candidate.program.text.len());
    }
}

impl Batch {
    /// `None` if the trial has neither feedback nor coverage, and so needs no batches.
    pub fn new(takes_feedback: bool, has_coverage: bool) -> Option<Self> {
        match takes_feedback {
            true => Some(Self::of_size(SIZE_WITH_FEEDBACK)),
            false => has_coverage.then(|| Self::of_size(SIZE_WITHOUT_FEEDBACK)),
        }
    }

    fn of_size(size: u64) -> Self {
        Self {
            programs: Vec::new(),
            room: Room {
                programs: size,
                bytes: MAX_BYTES,
            },
            size,
        }
    }

    pub fn room(&self) -> Room {
        self.room
    }

    pub fn push(&mut self, record: Record, candidate: Candidate) {
        self.room.take(&candidate);
        self.programs.push(JudgedProgram {
            index: record.index,
            candidate,
            verdict: record.verdict,
            reached_new_lines: false,
        });
    }

    /// Returns this batch's programs, and starts the next batch.
    pub fn end(&mut self) -> Vec<JudgedProgram> {
        std::mem::replace(self, Self::of_size(self.size)).programs
    }
}
