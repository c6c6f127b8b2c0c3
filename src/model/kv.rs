//! Allocates the pages of the attention (key-value) cache to sequences.
//!
//! The cache is cut into pages, and a sequence is a list of pages. The holes of a seed share the
//! pages of its one prefill, and a finished row frees its own: nothing is padded, copied or moved.

use std::sync::{Arc, Mutex, PoisonError};

use candle_core::{Result, Tensor};

/// Positions in a page: one vector of the widest CPU kernel.
pub const PAGE: usize = 16;

#[derive(Default)]
pub struct Pages {
    free: Arc<Mutex<Vec<usize>>>,
    /// The most pages ever in use at once, which is what the cache must hold.
    pub count: usize,
}

struct Page {
    index: usize,
    free: Arc<Mutex<Vec<usize>>>,
}

impl Drop for Page {
    fn drop(&mut self) {
        self.free
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(self.index);
    }
}

impl Pages {
    fn take(&mut self) -> Arc<Page> {
        let reused = self
            .free
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let index = reused.unwrap_or(self.count);
        self.count = self.count.max(index + 1);
        Arc::new(Page {
            index,
            free: Arc::clone(&self.free),
        })
    }
}

/// The first `length` positions of a page.
#[derive(Clone, Copy)]
pub struct Span {
    pub page: usize,
    pub length: usize,
}

#[derive(Default)]
pub struct Sequence {
    pages: Vec<(Arc<Page>, usize)>,
    /// How many leading pages belong to another sequence, and so are never written to.
    borrowed: usize,
}

impl Sequence {
    /// A sequence that begins with this one's first `length` positions.
    pub fn branch(&self, mut length: usize) -> Self {
        let mut pages = Vec::new();
        for (page, used) in &self.pages {
            if length > 0 {
                pages.push((Arc::clone(page), length.min(*used)));
            }
            length = length.saturating_sub(*used);
        }
        Self {
            borrowed: pages.len(),
            pages,
        }
    }

    /// Forgets the last `count` positions, none of which may be borrowed.
    pub fn take_back(&mut self, count: usize) {
        for _ in 0..count {
            if let Some((_, used)) = self.pages.last_mut() {
                *used -= 1;
            }
            self.pages.pop_if(|(_, used)| *used == 0);
        }
    }

    /// Allocates cache slots for `tokens`, and returns the run that will compute them.
    pub fn extend(&mut self, tokens: &[u32], pool: &mut Pages) -> Run {
        for _ in tokens {
            match self.pages[self.borrowed..].last_mut() {
                Some((_, used)) if *used < PAGE => *used += 1,
                _ => self.pages.push((pool.take(), 1)),
            }
        }
        let spans = self.pages.iter().map(|(page, used)| Span {
            page: page.index,
            length: *used,
        });
        Run {
            tokens: tokens.to_vec(),
            spans: spans.collect(),
        }
    }
}

/// The prompt prefixes that the holes of one seed share, each with its prefill run.
#[derive(Default)]
pub struct SharedPrefixes(pub Vec<(Run, Sequence)>);

impl SharedPrefixes {
    /// A sequence that begins with a prefix of `tokens`, and that prefix's length. Call this for
    /// the longest prompt first, so that shorter ones can reuse its pages.
    pub fn branch(&mut self, tokens: &[u32], pool: &mut Pages) -> (Sequence, usize) {
        let common = |run: &Run| {
            run.tokens
                .iter()
                .zip(tokens)
                .take_while(|(a, b)| a == b)
                .count()
        };
        let candidates = self.0.iter().map(|(run, prefix)| (common(run), prefix));
        match candidates.max_by_key(|(length, _)| *length) {
            // A prefix is tokenized alone, so its last tokens may differ from the longer one's.
            Some((length, prefix)) if length * 2 >= tokens.len() => (prefix.branch(length), length),
            _ => {
                let mut prefix = Sequence::default();
                let run = prefix.extend(tokens, pool);
                let branch = prefix.branch(tokens.len());
                self.0.extend((!tokens.is_empty()).then_some((run, prefix)));
                (branch, tokens.len())
            }
        }
    }
}

/// New tokens at the end of a sequence: a whole prompt, or the one token of a decoding step.
pub struct Run {
    pub tokens: Vec<u32>,
    /// The whole sequence, the new tokens included.
    pub spans: Vec<Span>,
}

impl Run {
    /// Where the new tokens stand in their sequence.
    pub fn positions(&self) -> std::ops::Range<usize> {
        let length: usize = self.spans.iter().map(|span| span.length).sum();
        length - self.tokens.len()..length
    }

    /// Where each position of the sequence lies in the cache.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.spans
            .iter()
            .flat_map(|span| span.page * PAGE..span.page * PAGE + span.length)
    }

    pub fn new_slots(&self) -> impl Iterator<Item = usize> {
        self.slots().skip(self.positions().start)
    }
}

/// Keys and values of past tokens, and attention over them.
pub trait Cache: Send {
    /// Readies the cache for one pass over `runs`, which use at most `pages` pages.
    fn begin(&mut self, runs: &[Run], pages: usize) -> Result<()>;

    /// Stores the keys and values of the new tokens, then attends. The three tensors and the result
    /// are `[token, head, size]`. A run may read what an earlier run of the same pass stores.
    fn attend(
        &mut self,
        layer: usize,
        runs: &[Run],
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<Tensor>;
}
