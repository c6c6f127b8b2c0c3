//! Wraps a built-in generator as a fuzzer. Each program depends only on its own random stream.

use anyhow::Result;

use super::{Attempt, Candidate, Fuzzer};
use crate::record::Program;
use crate::util::random::{Rng, Stream};

type Write = fn(&mut Rng) -> String;

pub struct Generative {
    write: Write,
    stream: Stream,
    attempts: u64,
}

impl Generative {
    pub fn start(write: Write, stream: Stream) -> Box<dyn Fuzzer> {
        Box::new(Self {
            write,
            stream,
            attempts: 0,
        })
    }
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
