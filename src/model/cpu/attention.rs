//! Paged attention on the CPU: reads the cache's pages in place, without gathering them.

use candle_core::{Device, Result, Tensor};
use rayon::prelude::*;

use super::super::config::Config;
use super::super::kv::{Cache, PAGE, Run, Span};
use super::activation::exp;
use super::lanes::{Kernel, Lanes, WIDTH, dispatch, store};
use super::with_values;

const _: () = assert!(PAGE == WIDTH, "a page's keys are scored as one vector");

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line([f32; WIDTH]);

/// One page of one head in one layer is a block: first its keys, a line for each dimension with
/// the positions side by side, then its values, position by position.
#[derive(Clone, Copy)]
struct Block {
    size: usize,
}

impl Block {
    fn value_lines(self) -> usize {
        self.size.div_ceil(WIDTH)
    }

    fn lines(self) -> usize {
        self.size + PAGE * self.value_lines()
    }
}

pub struct PagedCache {
    pages: Vec<Box<[Line]>>,
    block: Block,
    layers: usize,
    kv_heads: usize,
    /// The slot of each new token of this pass, and its run and position.
    tokens: Vec<(usize, usize, usize)>,
}

impl PagedCache {
    pub fn new(config: &Config) -> Self {
        Self {
            pages: Vec::new(),
            block: Block {
                size: config.head_size,
            },
            layers: config.layers,
            kv_heads: config.kv_heads,
            tokens: Vec::new(),
        }
    }

    fn offset(&self, layer: usize, head: usize) -> usize {
        (layer * self.kv_heads + head) * self.block.lines()
    }

    fn store(&mut self, layer: usize, keys: &[f32], values: &[f32]) {
        let size = self.block.size;
        for (index, (key, value)) in keys.chunks(size).zip(values.chunks(size)).enumerate() {
            let (slot, offset) = (
                self.tokens[index / self.kv_heads].0,
                self.offset(layer, index % self.kv_heads),
            );
            let (key_lines, value_lines) = self.pages[slot / PAGE][offset..].split_at_mut(size);
            for (line, key) in key_lines.iter_mut().zip(key) {
                line.0[slot % PAGE] = *key;
            }
            for (line, part) in value_lines[slot % PAGE * self.block.value_lines()..]
                .iter_mut()
                .zip(value.chunks(WIDTH))
            {
                line.0[..part.len()].copy_from_slice(part);
            }
        }
    }
}

impl Cache for PagedCache {
    fn begin(&mut self, runs: &[Run], pages: usize) -> Result<()> {
        let lines = self.offset(self.layers, 0);
        self.pages
            .resize_with(pages, || vec![Line::default(); lines].into());
        self.tokens.clear();
        for (index, run) in runs.iter().enumerate() {
            self.tokens.extend(
                run.new_slots()
                    .zip(run.positions())
                    .map(|(slot, position)| (slot, index, position)),
            );
        }
        Ok(())
    }

    fn attend(
        &mut self,
        layer: usize,
        runs: &[Run],
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<Tensor> {
        with_values(keys, |keys| {
            with_values(values, |values| self.store(layer, keys, values))
        })??;
        let group = queries.elem_count() / self.tokens.len() / self.kv_heads;
        let mut mixed = vec![0.0; queries.elem_count()];
        with_values(queries, |queries| {
            let tasks = queries
                .par_chunks(group)
                .zip(mixed.par_chunks_mut(group))
                .enumerate();
            tasks.for_each_init(Vec::new, |weights, (index, (queries, mixed))| {
                let (_, run, position) = self.tokens[index / self.kv_heads];
                let history = History {
                    pages: &self.pages,
                    offset: self.offset(layer, index % self.kv_heads),
                    block: self.block,
                    spans: &runs[run].spans,
                    length: position + 1,
                };
                dispatch(Attention {
                    history,
                    queries,
                    mixed,
                    weights,
                });
            });
        })?;
        Tensor::from_vec(mixed, queries.shape(), &Device::Cpu)
    }
}

/// What one token can see of one key head.
struct History<'a> {
    pages: &'a [Box<[Line]>],
    offset: usize,
    block: Block,
    spans: &'a [Span],
    length: usize,
}

impl History<'_> {
    /// Each block with the positions of the sequence that it holds.
    #[inline(always)]
    fn blocks(&self) -> impl Iterator<Item = (&[Line], std::ops::Range<usize>)> {
        self.spans.iter().scan(0, |next, span| {
            let positions = *next..self.length.min(*next + span.length);
            *next = positions.end;
            (!positions.is_empty()).then(|| {
                (
                    &self.pages[span.page][self.offset..][..self.block.lines()],
                    positions,
                )
            })
        })
    }
}

/// The query heads of one token that share a key head.
struct Attention<'a> {
    history: History<'a>,
    queries: &'a [f32],
    mixed: &'a mut [f32],
    weights: &'a mut Vec<f32>,
}

impl Kernel for Attention<'_> {
    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        let (heads, mut head) = (self.queries.len() / self.history.block.size, 0);
        while head < heads {
            head += match heads - head {
                3.. => self.heads::<L, 3>(head),
                2 => self.heads::<L, 2>(head),
                _ => self.heads::<L, 1>(head),
            };
        }
    }
}

impl Attention<'_> {
    /// Attends with `HEADS` heads from `first` on, loading each key once, and returns `HEADS`.
    #[inline(always)]
    fn heads<L: Lanes, const HEADS: usize>(&mut self, first: usize) -> usize {
        let History { block, length, .. } = self.history;
        // A full vector of scores is stored for each page; the next page overwrites any excess.
        let stride = length + WIDTH;
        self.weights.resize(HEADS * stride, 0.0);
        let mut queries: [&[f32]; HEADS] = [&[]; HEADS];
        for head in 0..HEADS {
            queries[head] = &self.queries[(first + head) * block.size..][..block.size];
        }
        for (lines, positions) in self.history.blocks() {
            // Sum even and odd dimensions separately, so the additions can overlap.
            let mut sums = [[L::splat(0.0); 2]; HEADS];
            for (pair, keys) in lines[..block.size].as_chunks::<2>().0.iter().enumerate() {
                let (even, odd) = (L::load(&keys[0].0), L::load(&keys[1].0));
                for head in 0..HEADS {
                    let (sum, query) = (&mut sums[head], queries[head]);
                    *sum = [
                        L::splat(query[2 * pair]).mul_add(even, sum[0]),
                        L::splat(query[2 * pair + 1]).mul_add(odd, sum[1]),
                    ];
                }
            }
            for head in 0..HEADS {
                let [even, odd] = sums[head];
                let scores = L::splat(1.0).mul_add(even, odd).to_array();
                self.weights[head * stride + positions.start..][..WIDTH].copy_from_slice(&scores);
            }
        }
        for scores in self.weights.chunks_mut(stride) {
            softmax(&mut scores[..length], (block.size as f32).sqrt().recip());
        }
        let mut line = 0;
        while line < block.value_lines() {
            line += match (block.value_lines() - line).min(L::SUMS / HEADS) {
                4.. => self.mix::<L, HEADS, 4>(first, line),
                2.. => self.mix::<L, HEADS, 2>(first, line),
                _ => self.mix::<L, HEADS, 1>(first, line),
            };
        }
        HEADS
    }

    /// Sums `LINES` lines of the values from `line` on by their weights, and returns `LINES`.
    #[inline(always)]
    fn mix<L: Lanes, const HEADS: usize, const LINES: usize>(
        &mut self,
        first: usize,
        line: usize,
    ) -> usize {
        let (block, stride) = (self.history.block, self.history.length + WIDTH);
        let mut sums = [[L::splat(0.0); LINES]; HEADS];
        for (lines, positions) in self.history.blocks() {
            let mut start = block.size + line;
            for position in positions {
                let values = &lines[start..start + LINES];
                start += block.value_lines();
                for (head, sums) in sums.iter_mut().enumerate() {
                    let weight = L::splat(self.weights[head * stride + position]);
                    for index in 0..LINES {
                        sums[index] = weight.mul_add(L::load(&values[index].0), sums[index]);
                    }
                }
            }
        }
        for head in 0..HEADS {
            let mixed = &mut self.mixed[(first + head) * block.size..][..block.size];
            for index in 0..LINES {
                store(mixed, line + index, sums[head][index].to_array());
            }
        }
        LINES
    }
}

#[inline(always)]
fn softmax(scores: &mut [f32], scale: f32) {
    let highest = reduce(scores, f32::MIN, |a, b| if b > a { b } else { a });
    for score in scores.iter_mut() {
        *score = exp((*score - highest) * scale);
    }
    let share = reduce(scores, 0.0, |a, b| a + b).recip();
    for score in scores {
        // Subnormal weights count for nothing, and slow some processors a hundredfold.
        *score = if *score < 1e-20 { 0.0 } else { *score * share };
    }
}

/// Folds lane by lane, so that it vectorises in a fixed order.
#[inline(always)]
fn reduce(values: &[f32], start: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let (whole, rest) = values.as_chunks::<WIDTH>();
    let mut lanes = [start; WIDTH];
    for chunk in whole {
        for lane in 0..WIDTH {
            lanes[lane] = combine(lanes[lane], chunk[lane]);
        }
    }
    lanes.iter().chain(rest).copied().fold(start, combine)
}
