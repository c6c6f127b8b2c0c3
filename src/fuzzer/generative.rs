//! A generator of our own as a fuzzer: each program comes of its own random stream alone.

use anyhow::Result;

use super::{Attempt, Candidate, Fuzzer};
use crate::random::{Rng, Stream};
use crate::record::Program;

pub type Write = fn(&mut Rng) -> String;

pub struct Generative {
    pub write: Write,
    pub stream: Stream,
    pub attempts: u64,
}

impl Fuzzer for Generative {
    fn skip(&mut self) -> Result<()> {
        self.attempts += 1;
        Ok(())
    }

    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        let text = (self.write)(&mut self.stream.at(self.attempts).rng());
        self.attempts += 1;
        let program = Program::default().with_text(text);
        Ok(Some(
            Ok(Candidate {
                program,
                ..Candidate::default()
            })
            .into(),
        ))
    }
}
