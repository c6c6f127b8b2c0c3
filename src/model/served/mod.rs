//! Fills holes by asking a server, several at once.

mod api;
mod server;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};

use super::{Fill, FillRequest, Filler};
use crate::suite::Filling;
use api::HoleContext;
pub use server::Server;

const REQUESTS: usize = 8;
/// An estimate, since only the server has the tokenizer. Code averages a little more.
const BYTES_PER_TOKEN: usize = 3;
const POLL: Duration = Duration::from_millis(50);

pub struct Client {
    server: Arc<Server>,
    /// How many bytes the server is shown before a hole, and after it.
    window: (usize, usize),
    limit: usize,
    waiting: VecDeque<(Arc<str>, FillRequest)>,
    asking: usize,
    fills: (Sender<Result<Fill>>, Receiver<Result<Fill>>),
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
            limit: settings.batch.unwrap_or(REQUESTS),
            waiting: VecDeque::new(),
            asking: 0,
            fills: crossbeam_channel::unbounded(),
            wanted: Arc::new(AtomicBool::new(true)),
        }
    }

    fn ask(&mut self, seed: Arc<str>, request: FillRequest) {
        let (server, wanted, fills) = (
            Arc::clone(&self.server),
            Arc::clone(&self.wanted),
            self.fills.0.clone(),
        );
        let (before, after) = self.window;
        self.asking += 1;
        std::thread::spawn(move || {
            let (hole, started) = (request.hole, Instant::now());
            // Windows start at fixed steps, so the server can reuse its cache for nearby holes.
            let start = super::prompt::window_start(hole.start, before);
            let context = HoleContext {
                prefix: &seed[seed.ceil_char_boundary(start)..hole.start],
                suffix: &seed[hole.end..seed.floor_char_boundary(hole.end + after)],
            };
            fills.send(server.ask(&context, &request, &wanted).map(|answer| Fill {
                id: request.id,
                text: answer.text,
                is_closed: answer.is_closed,
                tokens: answer.tokens,
                time: started.elapsed(),
            }))
        });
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
        let fill = self.fills.1.recv_timeout(POLL).ok();
        self.asking -= usize::from(fill.is_some());
        fill.into_iter().collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.wanted.store(false, Ordering::Relaxed);
    }
}
