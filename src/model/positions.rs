//! Position encodings: rotary and sinusoidal.

use std::f32::consts::TAU;

use candle_core::{DType, Device, Result, Tensor};

use super::config_keys::{Keys, SERVE_IT};

/// XGLM numbers positions from 2, because its table keeps two rows for padding.
const FIRST_SINUSOID: usize = 2;

/// Each variant holds a frequency, in radians per position, for each pair of dimensions.
#[derive(Clone, Debug)]
pub enum Positions {
    /// Queries and keys are rotated.
    Rotary(Vec<f32>),
    /// Sines, then cosines, are added to the embedding.
    Sinusoidal(Vec<f32>),
}

impl Positions {
    pub(super) fn sinusoidal(width: usize) -> Self {
        let step = -(10_000_f64.ln() / (width / 2 - 1).max(1) as f64) as f32;
        Self::Sinusoidal((0..width / 2).map(|at| (at as f32 * step).exp()).collect())
    }

    pub(super) fn rotary(keys: &Keys, head_size: usize) -> anyhow::Result<Self> {
        // transformers 5 moved these keys from `rope_scaling` to `rope_parameters`.
        let number = |key: &str| {
            keys.require::<f32>(&[
                &format!("rope_parameters/{key}"),
                &format!("rope_scaling/{key}"),
            ])
        };
        let kinds = [
            "rope_parameters/rope_type",
            "rope_scaling/rope_type",
            "rope_scaling/type",
        ];
        let base = keys
            .get(&["rope_parameters/rope_theta", "rope_theta"])?
            .unwrap_or(10_000_f32);
        let frequencies = (0..head_size)
            .step_by(2)
            .map(|at| 1.0 / base.powf(at as f32 / head_size as f32));
        Ok(Self::Rotary(match keys.get::<String>(&kinds)?.as_deref() {
            None | Some("default") => frequencies.collect(),
            Some("linear") => {
                let factor = number("factor")?;
                frequencies.map(|frequency| frequency / factor).collect()
            }
            Some("llama3") => {
                let (factor, length) = (
                    number("factor")?,
                    number("original_max_position_embeddings")?,
                );
                let (low, high) = (number("low_freq_factor")?, number("high_freq_factor")?);
                let scaled = |frequency: f32| {
                    let kept = ((length * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
                    (1.0 - kept) * frequency / factor + kept * frequency
                };
                frequencies.map(scaled).collect()
            }
            Some(other) => return Err(keys.unsupported("rope_type", other, SERVE_IT)),
        }))
    }

    /// The cosines and the sines, a row for each position.
    pub fn cos_sin(
        &self,
        positions: impl Iterator<Item = usize>,
        dtype: DType,
        device: &Device,
    ) -> Result<(Tensor, Tensor)> {
        let (frequencies, first) = match self {
            Self::Rotary(frequencies) => (frequencies, 0),
            Self::Sinusoidal(frequencies) => (frequencies, FIRST_SINUSOID),
        };
        let positions = Tensor::from_iter(positions.map(|at| (first + at) as f32), device)?;
        let angles = positions
            .unsqueeze(1)?
            .broadcast_mul(&Tensor::new(&frequencies[..], device)?)?;
        Ok((
            angles.cos()?.to_dtype(dtype)?,
            angles.sin()?.to_dtype(dtype)?,
        ))
    }
}
