//! ClozeMaster: a language model refills what stood between a pair of brackets.

use std::collections::VecDeque;

use anyhow::Result;
use rand::Rng as _;

use super::masks::{Mask, Masks};
use super::{Attempt, Candidate, Fuzzer};
use crate::corpus::Seed;
use crate::interrupt;
use crate::model::{Engine, Fill, Filler, Request};
use crate::random::Stream;
use crate::record::Discard;
use crate::suite::Cloze;

pub struct ClozeMaster<'a> {
    seeds: &'a [Seed],
    settings: &'a Cloze,
    masks: Masks<'a>,
    infiller: Box<dyn Filler>,
    stream: Stream,
    /// Masks in order, each with its attempt once the model is done with it.
    pending: VecDeque<(Mask, Option<Attempt>)>,
    /// Attempts given so far, which is also the id of the first pending one.
    given: u64,
}

impl<'a> ClozeMaster<'a> {
    pub fn new(
        seeds: &'a [Seed],
        settings: &'a Cloze,
        model: &Engine,
        shared: Stream,
        own: Stream,
    ) -> Result<Self> {
        Ok(Self {
            seeds,
            settings,
            masks: Masks::new(seeds, &settings.masking, shared),
            infiller: model.filler(&settings.filling)?,
            stream: own,
            pending: VecDeque::new(),
            given: 0,
        })
    }

    /// Replaces finished rows, a seed at a time, while more programs may be needed.
    fn top_up(&mut self, wanted: u64) -> Result<()> {
        while self.infiller.active() < self.infiller.capacity() {
            let hopeful = self.pending.iter().filter(|(_, attempt)| {
                attempt
                    .as_ref()
                    .is_none_or(|attempt| attempt.result.is_ok())
            });
            if hopeful.count() as u64 >= wanted {
                break;
            }
            let masks = self.masks.of_next_seed(self.infiller.capacity());
            let Some(first) = masks.first() else { break };
            let ids = self.given + self.pending.len() as u64..;
            let requests = ids
                .zip(&masks)
                .map(|(id, mask)| self.request(id, mask))
                .collect();
            self.infiller
                .submit(&first.program(self.seeds).text, requests)?;
            self.pending
                .extend(masks.into_iter().map(|mask| (mask, None)));
        }
        Ok(())
    }

    fn request(&self, id: u64, mask: &Mask) -> Request {
        let (mut rng, mut sampling) = (self.stream.at(id).rng(), self.settings.filling.sampling);
        if mask.in_feature_gate {
            // As in the paper: gates are where variety pays, so each fill has its own temperature.
            sampling.temperature = rng.random();
        }
        Request {
            id,
            hole: mask.hole,
            sampling,
            rng,
        }
    }

    fn receive(&mut self, fill: Fill) {
        let (mask, attempt) = &mut self.pending[(fill.id - self.given) as usize];
        let result = match fill.is_closed || self.settings.keep_unclosed {
            true => mask.refill(self.seeds, &fill.text),
            false => Err(Discard::Unclosed),
        };
        *attempt = Some(Attempt {
            result,
            time: Some(fill.time),
        });
    }
}

impl Fuzzer for ClozeMaster<'_> {
    fn reward(&mut self, index: u64, program: &Candidate) {
        self.masks.reward(index, program);
    }

    fn skip(&mut self) -> Result<()> {
        self.masks.of_next_seed(1);
        self.given += 1;
        Ok(())
    }

    fn next(&mut self, wanted: u64) -> Result<Option<Attempt>> {
        loop {
            if let Some((_, attempt)) = self.pending.pop_front_if(|(_, attempt)| attempt.is_some())
            {
                self.given += 1;
                return Ok(attempt);
            }
            interrupt::check()?;
            self.top_up(wanted)?;
            if self.pending.is_empty() {
                return Ok(None);
            }
            self.infiller
                .step()?
                .into_iter()
                .for_each(|fill| self.receive(fill));
        }
    }
}
