//! Fills holes by asking a server, several at once.

mod api;
mod conversation;
mod dialect;
mod server;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};

use super::{Fill, FillRequest, Filler};
use crate::record::LanguageId;
use crate::suite::Filling;
use api::{Answer, HoleContext};
pub use conversation::Conversation;
pub use server::Server;

const REQUESTS: usize = 8;
/// An estimate, since only the server has the tokenizer. Code averages a little more.
pub const BYTES_PER_TOKEN: usize = 3;
const POLL: Duration = Duration::from_millis(50);
/// A trial fails once nine in ten of at least this many answers are blank.
const ENOUGH_ANSWERS: u64 = 16;

/// A request, the server's answer, and how long that took.
type Exchange = (FillRequest, Result<Answer>, Duration);

pub struct Client {
    server: Arc<Server>,
    /// How many bytes the server is shown before a hole, and after it.
    window: (usize, usize),
    language: LanguageId,
    limit: usize,
    waiting: VecDeque<(Arc<str>, FillRequest)>,
    asking: usize,
    exchanges: (Sender<Exchange>, Receiver<Exchange>),
    answers: u64,
    blank_answers: u64,
    wanted: Arc<AtomicBool>,
}

impl Client {
    pub fn new(server: Arc<Server>, settings: &Filling) -> Self {
        let suffix = match server.info.prefix_only {
            true => 0,
            false => settings.suffix_context.unwrap_or(settings.context / 4),
        };
        Self {
            server,
            window: (
                (settings.context - suffix) * BYTES_PER_TOKEN,
                suffix * BYTES_PER_TOKEN,
            ),
            language: settings.language,
            limit: settings.batch.unwrap_or(REQUESTS),
            waiting: VecDeque::new(),
            asking: 0,
            exchanges: crossbeam_channel::unbounded(),
            answers: 0,
            blank_answers: 0,
            wanted: Arc::new(AtomicBool::new(true)),
        }
    }

    fn ask(&mut self, seed: Arc<str>, request: FillRequest) {
        let (server, wanted, exchanges) = (
            Arc::clone(&self.server),
            Arc::clone(&self.wanted),
            self.exchanges.0.clone(),
        );
        let ((before, after), language) = (self.window, self.language);
        self.asking += 1;
        std::thread::spawn(move || {
            let (hole, started) = (request.hole, Instant::now());
            // Windows start at fixed steps, so the server can reuse its cache for nearby holes.
            let start = super::prompt::window_start(hole.start, before);
            let context = HoleContext {
                prefix: &seed[seed.ceil_char_boundary(start)..hole.start],
                suffix: &seed[hole.end..seed.floor_char_boundary(hole.end + after)],
                language,
            };
            let answer = server.ask(&context, &request, &wanted);
            // Nobody listens once the trial is over.
            let _ = exchanges.send((request, answer, started.elapsed()));
        });
    }

    /// Stops a trial that would pay for answers until its fuzzer's patience ran out.
    fn watch_for_blanks(&mut self, request: &FillRequest, answer: &Answer) -> Result<()> {
        // An empty hole may well be left empty.
        if answer.is_blank && answer.is_closed && request.hole.start == request.hole.end {
            return Ok(());
        }
        self.answers += 1;
        self.blank_answers += u64::from(answer.is_blank);
        let (answers, blank) = (self.answers, self.blank_answers);
        match answer.is_blank && answers >= ENOUGH_ANSWERS && blank * 10 >= answers * 9 {
            true => Err(self
                .server
                .explain_blanks(blank, answers, answer.has_reasoning)),
            false => Ok(()),
        }
    }
}

impl Filler for Client {
    fn capacity(&self) -> usize {
        self.limit
    }

    fn active(&self) -> usize {
        self.asking + self.waiting.len()
    }

    fn submit(&mut self, seed: &str, requests: Vec<FillRequest>) -> Result<()> {
        let seed: Arc<str> = seed.into();
        self.waiting.extend(
            requests
                .into_iter()
                .map(|request| (Arc::clone(&seed), request)),
        );
        Ok(())
    }

    fn step(&mut self) -> Result<Vec<Fill>> {
        while self.asking < self.limit
            && let Some((seed, request)) = self.waiting.pop_front()
        {
            self.ask(seed, request);
        }
        let Ok((request, answer, time)) = self.exchanges.1.recv_timeout(POLL) else {
            return Ok(Vec::new());
        };
        self.asking -= 1;
        let answer = answer?;
        self.watch_for_blanks(&request, &answer)?;
        Ok(vec![Fill {
            id: request.id,
            text: answer.text,
            is_closed: answer.is_closed,
            tokens: answer.tokens,
            prompt_tokens: answer.prompt_tokens,
            time,
        }])
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.wanted.store(false, Ordering::Relaxed);
    }
}
