//! Reads a child's stdout and stderr without blocking on either, keeping a bounded part.

use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::BorrowedFd;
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
    /// Keeps the first and the last `half` bytes.
    fn new(half: usize) -> Self {
        Self {
            head: Vec::new(),
            tail: VecDeque::new(),
            half,
            dropped: 0,
        }
    }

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
        let pipes = Self {
            readers: [Some(stdout.0), Some(stderr.0)],
            captures: std::array::from_fn(|_| Capture::new(limit / 2)),
            backoff: Duration::from_micros(20),
        };
        Ok((pipes, [stdout.1, stderr.1]))
    }

    /// Waits up to `max_wait` for output, and says whether anything happened.
    pub fn pump(&mut self, max_wait: Duration) -> io::Result<bool> {
        Ok(self.poll(None, max_wait)?.contains(&true))
    }

    /// As [`Self::pump`], but also stops waiting when `other` can be read, and says whether it can.
    pub fn pump_until_readable(
        &mut self,
        other: BorrowedFd,
        max_wait: Duration,
    ) -> io::Result<bool> {
        Ok(self.poll(Some(other), max_wait)?.last() == Some(&true))
    }

    /// Reads from the pipes that are ready. Says which were: each open pipe, and then `other`.
    fn poll(&mut self, other: Option<BorrowedFd>, max_wait: Duration) -> io::Result<Vec<bool>> {
        let mut watched: Vec<PollFd> = self
            .readers
            .iter()
            .flatten()
            .map(|reader| PollFd::new(reader, PollFlags::IN))
            .chain(other.map(|other| PollFd::from_borrowed_fd(other, PollFlags::IN)))
            .collect();
        if watched.is_empty() {
            // A child that has closed both streams is nearly always about to exit.
            std::thread::sleep(self.backoff.min(max_wait));
            self.backoff = (self.backoff * 2).min(max_wait);
            return Ok(Vec::new());
        }
        let timeout = Timespec::try_from(max_wait).map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| poll(&mut watched, Some(&timeout)))?;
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
        Ok(ready)
    }

    /// Reads what is left in the pipes once the child is dead, and takes all that was captured.
    pub fn drain(&mut self) -> io::Result<[Capture; 2]> {
        // Bounded, as a process that left the group could write for ever.
        for _ in 0..64 {
            if !self.pump(Duration::ZERO)? {
                break;
            }
        }
        let take = |capture: &mut Capture| std::mem::replace(capture, Capture::new(capture.half));
        Ok(self.captures.each_mut().map(take))
    }
}
