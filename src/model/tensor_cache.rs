//! The attention cache in candle's own operations, so that it can live on a GPU.
//!
//! On a GPU, candle's scatter writes one row at a time. So each pass is appended in one copy, a
//! table records where each slot went, and the live slots are compacted when the room runs out.

use std::collections::{BTreeMap, BTreeSet};

use candle_core::{DType, Device, Result, Tensor};

use super::config::Config;
use super::device::ComputeDevice;
use super::kv::{Cache, PAGE, Run};
use super::ops::softmax;

pub struct TensorCache {
    config: Config,
    device: Device,
    dtype: DType,
    /// Keys and values for each layer, as `[head, place, size]`; `None` if nothing is kept.
    layers: Option<Vec<[Tensor; 2]>>,
    /// For each slot, its place in the tensors of `layers`.
    places: Vec<usize>,
    /// The places that the latest pass wrote. All later places are free.
    latest: std::ops::Range<usize>,
    groups: Vec<Group>,
    /// Puts the groups' rows back in the order of the batch.
    order: Option<Tensor>,
}

/// Runs with the same number of new tokens, padded to the longest sequence among them.
struct Group {
    rows: Tensor,
    places: Tensor,
    /// `[1, run, 1, new token, position]`: zero where attention is allowed.
    mask: Tensor,
}

impl TensorCache {
    /// A sequence that is left out of a pass may be evicted, so it must not be used again.
    pub fn new(config: &Config, compute_device: &ComputeDevice) -> Self {
        Self {
            layers: Some(Vec::new()),
            ..Self::for_one_pass(config, compute_device)
        }
    }

    /// A cache for a single training pass. Nothing is written in place, so gradients flow through.
    pub fn for_one_pass(config: &Config, compute_device: &ComputeDevice) -> Self {
        Self {
            config: config.clone(),
            device: compute_device.device.clone(),
            dtype: compute_device.dtype(),
            layers: None,
            places: Vec::new(),
            latest: 0..0,
            groups: Vec::new(),
            order: None,
        }
    }

    /// Ensures a contiguous free range for `new_slots`, and returns its first place.
    fn make_room(&mut self, runs: &[Run], new_slots: &[usize]) -> Result<usize> {
        let Some(layers) = &self.layers else {
            return Ok(0);
        };
        if layers
            .first()
            .is_some_and(|[keys, _]| self.latest.end + new_slots.len() <= keys.dims()[1])
        {
            return Ok(self.latest.end);
        }
        let kept = &BTreeSet::from_iter(runs.iter().flat_map(Run::slots))
            - &new_slots.iter().copied().collect();
        let sources = (!kept.is_empty())
            .then(|| self.indices(kept.iter().map(|&slot| self.places[slot])))
            .transpose()?;
        let shape = (
            self.config.kv_heads,
            (kept.len() + new_slots.len()) * 3 / 2,
            self.config.head_size,
        );
        // A layer at a time, so that the cache is never held twice.
        let mut old = self.layers.take().into_iter().flatten();
        let renewed = |_| {
            let new = [
                Tensor::zeros(shape, self.dtype, &self.device)?,
                Tensor::zeros(shape, self.dtype, &self.device)?,
            ];
            if let Some((old, sources)) = old.next().zip(sources.as_ref()) {
                for (new, old) in new.iter().zip(old) {
                    new.slice_set(&old.index_select(sources, 1)?, 1, 0)?;
                }
            }
            Ok(new)
        };
        self.layers = Some(
            (0..self.config.layers)
                .map(renewed)
                .collect::<Result<_>>()?,
        );
        for (place, &slot) in kept.iter().enumerate() {
            self.places[slot] = place;
        }
        Ok(kept.len())
    }

    fn indices(&self, indices: impl IntoIterator<Item = usize>) -> Result<Tensor> {
        Tensor::from_iter(indices.into_iter().map(|index| index as u32), &self.device)
    }

    /// `members` pairs each run with its first row in the batch. Their rows are appended to `rows`.
    fn group(&self, members: &[(&Run, usize)], rows: &mut Vec<usize>) -> Result<Group> {
        let longest = members
            .iter()
            .map(|(run, _)| run.positions().end)
            .max()
            .unwrap_or(0);
        let first = rows.len();
        rows.extend(
            members
                .iter()
                .flat_map(|&(run, row)| row..row + run.tokens.len()),
        );
        let places = members.iter().flat_map(|(run, _)| {
            let own = run.slots().map(|slot| self.places[slot]);
            own.chain(std::iter::repeat(0)).take(longest)
        });
        let positions = self.indices(members.iter().flat_map(|(run, _)| run.positions()))?;
        let is_seen = positions
            .unsqueeze(1)?
            .broadcast_ge(&self.indices(0..longest)?.unsqueeze(0)?)?;
        Ok(Group {
            rows: self.indices(rows[first..].iter().copied())?,
            places: self.indices(places)?,
            mask: is_seen.to_dtype(DType::F32)?.log()?.reshape((
                1,
                members.len(),
                1,
                (),
                longest,
            ))?,
        })
    }

    fn attend_group(
        &self,
        group: &Group,
        queries: &Tensor,
        [keys, values]: &[Tensor; 2],
    ) -> Result<Tensor> {
        let Config {
            heads,
            kv_heads,
            head_size: size,
            ..
        } = self.config;
        let (_, runs, _, new, longest) = group.mask.dims5()?;
        let gather = |all: &Tensor| {
            all.index_select(&group.places, 1)?
                .reshape((kv_heads * runs, longest, size))
        };
        // The heads that share a key head are stacked as extra rows, so keys are not repeated.
        let queries =
            queries
                .index_select(&group.rows, 0)?
                .reshape((runs, new, kv_heads, (), size))?;
        let queries =
            queries
                .permute((2, 0, 3, 1, 4))?
                .contiguous()?
                .reshape((kv_heads * runs, (), size))?;
        // Qwen2's keys have large biases. In 16 bits, the differences between its scores round away.
        let scores = queries
            .matmul(&gather(keys)?.to_dtype(DType::F32)?.t()?)?
            .reshape((kv_heads, runs, (), new, longest))?;
        let weights = softmax(&scores.broadcast_add(&group.mask)?)?
            .to_dtype(self.dtype)?
            .reshape((kv_heads * runs, (), longest))?;
        let mixed = weights
            .matmul(&gather(values)?)?
            .reshape((kv_heads, runs, (), new, size))?;
        mixed
            .permute((1, 3, 0, 2, 4))?
            .reshape((runs * new, heads, size))
    }
}

impl Cache for TensorCache {
    fn begin(&mut self, runs: &[Run], pages: usize) -> Result<()> {
        let new_slots: Vec<usize> = runs.iter().flat_map(Run::new_slots).collect();
        self.places.resize(pages * PAGE, 0);
        let first = self.make_room(runs, &new_slots)?;
        self.latest = first..first + new_slots.len();
        for (place, slot) in self.latest.clone().zip(new_slots) {
            self.places[slot] = place;
        }
        let (mut by_length, mut row_count, mut rows) =
            (BTreeMap::<usize, Vec<_>>::new(), 0, Vec::new());
        for run in runs {
            by_length
                .entry(run.tokens.len())
                .or_default()
                .push((run, row_count));
            row_count += run.tokens.len();
        }
        self.groups = by_length
            .values()
            .map(|members| self.group(members, &mut rows))
            .collect::<Result<_>>()?;
        let mut order: Vec<usize> = (0..row_count).collect();
        order.sort_by_key(|&place| rows[place]);
        self.order = Some(self.indices(order)?);
        Ok(())
    }

    fn attend(
        &mut self,
        layer: usize,
        _: &[Run],
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<Tensor> {
        let Some(order) = &self.order else {
            candle_core::bail!("no pass has begun")
        };
        let new = [
            keys.transpose(0, 1)?.contiguous()?,
            values.transpose(0, 1)?.contiguous()?,
        ];
        let kept = self.layers.as_ref().map(|layers| &layers[layer]);
        for (all, new) in kept.into_iter().flatten().zip(&new) {
            all.slice_set(new, 1, self.latest.start)?;
        }
        let queries = (queries.to_dtype(DType::F32)? / (self.config.head_size as f64).sqrt())?;
        let mixed = self
            .groups
            .iter()
            .map(|group| self.attend_group(group, &queries, kept.unwrap_or(&new)));
        Tensor::cat(&mixed.collect::<Result<Vec<_>>>()?, 0)?
            .contiguous()?
            .index_select(order, 0)
    }
}
