//! A child that stays for long, and answers each line that it is sent.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;

use super::{CpuWatch, Finished, Job, Resident, Sandbox};
use crate::util::{clock, interrupt};

/// It may pass from thread to thread. Its whole group is killed when it is dropped.
pub struct Responder {
    process: Resident,
    replies: PipeReader,
    /// The kernel kills a child when the thread that started it ends, so that thread waits for this to
    /// be dropped.
    _starter: mpsc::Sender<()>,
}

pub enum Reply {
    /// What the child wrote, up to a zero byte.
    Answer(String),
    /// After either of these, the child must be asked nothing more.
    TimedOut,
    Ended(Finished),
}

impl Responder {
    pub fn start(job: Job<'static>, sandbox: Option<Arc<Sandbox>>) -> Result<Self> {
        let (replies, stdout) = io::pipe()?;
        rustix::io::ioctl_fionbio(&replies, true)?;
        let ((started, process), (starter, dropped)) = (mpsc::channel(), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            let job = Job {
                sandbox: sandbox.as_deref(),
                ..job
            };
            let _ = started.send(Resident::start(&job, true, Some(stdout)));
            let _ = dropped.recv();
        })?;
        Ok(Self {
            process: process.recv()??,
            replies,
            _starter: starter,
        })
    }

    /// `limit` is on the processor time that the answer takes.
    pub fn ask(&mut self, line: &str, limit: Duration) -> Result<Reply> {
        let (started, mut answer) = (clock::now(), Vec::new());
        let mut watch = CpuWatch::from_now_on(self.process.group());
        self.process.send(line);
        loop {
            self.process.wait_for(Some(self.replies.as_fd()))?;
            match self.replies.read_to_end(&mut answer) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error.into()),
                _ => interrupt::check()?,
            }
            if answer.pop_if(|last| *last == 0).is_some() {
                return Ok(Reply::Answer(String::from_utf8_lossy(&answer).into_owned()));
            }
            if let Some(finished) = self.process.ending()? {
                return Ok(Reply::Ended(finished));
            }
            if watch.is_over(limit, clock::since(started)) {
                return Ok(Reply::TimedOut);
            }
        }
    }
}
