//! CPU kernels for decoding.
//!
//! candle's general matrix product repacks its weights on every call, which is most of the cost
//! when the batch is a few dozen rows. Here they are packed once, and stay in bf16 if they came so.
//! Every result is one chain of fused multiply-adds in a fixed order, so it has the same bits
//! whatever the batch, the number of threads or the width of the vectors.

// Inner loops use indices. The release build does no link-time optimisation, so `zip` and
// `array::from_fn` may stay calls, and a call keeps its loop from being vectorised.
#![expect(clippy::needless_range_loop)]

mod activation;
mod attention;
mod columns;
mod lanes;
mod matrix;

use candle_core::{CpuStorage, Layout, Result, Storage, Tensor};

pub use activation::{GatedSilu, GatedSiluGradient};
pub use attention::PagedCache;
pub use lanes::instruction_set;
pub use matrix::PackedMatrix;

/// 1.5 * 2^23. Adding it to a float rounds that float to an integer, held in the sum's low bits.
const ROUNDER: f32 = 12_582_912.0;

fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    match layout.contiguous_offsets() {
        Some((start, end)) => Ok(&storage.as_slice()?[start..end]),
        None => candle_core::bail!("a CPU kernel needs a contiguous tensor"),
    }
}

/// Calls `read` with the values of a contiguous `f32` tensor on the CPU, without copying them.
pub fn with_values<T>(tensor: &Tensor, read: impl FnOnce(&[f32]) -> T) -> Result<T> {
    let (storage, layout) = tensor.storage_and_layout();
    match &*storage {
        Storage::Cpu(storage) => Ok(read(values(storage, layout)?)),
        _ => candle_core::bail!("a CPU kernel needs a tensor on the CPU"),
    }
}
