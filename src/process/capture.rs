//! Reads a child's stdout and stderr without blocking on either, keeping a bounded part.

use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// The start and the end of a stream: rustc's first errors, and the crash that follows them.
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    half: usize,
    dropped: usize,
}

impl Capture {
    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    pub fn is_whole(&self) -> bool {
        self.dropped == 0
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        if self.dropped > 0 {
            self.head
                .extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        self.head
    }
}

pub struct Pipes {
    readers: [Option<PipeReader>; 2],
    captures: [Capture; 2],
    backoff: Duration,
}

impl Pipes {
    /// Also returns the child's ends: stdout, then stderr.
    pub fn open(limit: usize) -> io::Result<(Self, [PipeWriter; 2])> {
        let (stdout, stderr) = (io::pipe()?, io::pipe()?);
        let capture = |_| Capture {
            head: Vec::new(),
            tail: VecDeque::new(),
            half: limit / 2,
            dropped: 0,
        };
        let pipes = Self {
            readers: [Some(stdout.0), Some(stderr.0)],
            captures: std::array::from_fn(capture),
            backoff: Duration::from_micros(20),
        };
        Ok((pipes, [stdout.1, stderr.1]))
    }

    /// Waits up to `max_wait` for output, and says whether anything happened.
    pub fn pump(&mut self, max_wait: Duration) -> io::Result<bool> {
        let mut watched: Vec<PollFd> = self
            .readers
            .iter()
            .flatten()
            .map(|reader| PollFd::new(reader, PollFlags::IN))
            .collect();
        if watched.is_empty() {
            // A child that has closed both streams is nearly always about to exit.
            std::thread::sleep(self.backoff.min(max_wait));
            self.backoff = (self.backoff * 2).min(max_wait);
            return Ok(false);
        }
        let timeout = Timespec::try_from(max_wait).map_err(io::Error::other)?;
        match poll(&mut watched, Some(&timeout)) {
            Err(rustix::io::Errno::INTR) => return Ok(true),
            other => other?,
        };
        let ready: Vec<bool> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        let open = self
            .readers
            .iter_mut()
            .zip(&mut self.captures)
            .filter(|(reader, _)| reader.is_some());
        for ((reader, capture), _) in open.zip(&ready).filter(|(_, ready)| **ready) {
            let mut buffer = [0; 1 << 15];
            match reader
                .as_mut()
                .map_or(Ok(0), |reader| reader.read(&mut buffer))?
            {
                0 => *reader = None,
                count => capture.push(&buffer[..count]),
            }
        }
        Ok(ready.contains(&true))
    }

    /// Reads what is left in the pipes once the child is dead.
    pub fn drain(mut self) -> io::Result<[Capture; 2]> {
        // Bounded, as a process that left the group could write for ever.
        for _ in 0..64 {
            if !self.pump(Duration::ZERO)? {
                break;
            }
        }
        Ok(self.captures)
    }
}
