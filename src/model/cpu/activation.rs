//! The exponential, in a form that vectorises, and the activation that is built on it.

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Layout, Result, Shape};
use rayon::prelude::*;

use super::ROUNDER;
use super::lanes::{Kernel, Lanes, dispatch};

/// `e^x`, within two units in the last place. `x` is clamped so that the result is a normal float.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    /// ln 2, split so that the first part's product with an integer is exact.
    const LN_2: (f32, f32) = (355.0 / 512.0, -2.121_944_4e-4);
    let x = x.clamp(-87.0, 88.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let r = x - power * LN_2.0 - power * LN_2.1;
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Halves each row into a gate and a value, and gives `silu(gate) * value`.
pub struct GatedSilu;

impl CustomOp1 for GatedSilu {
    fn name(&self) -> &'static str {
        "gated-silu"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (height, width) = layout.shape().dims2()?;
        let mut gated = vec![0.0; height * (width / 2)];
        let rows = super::values(storage, layout)?
            .par_chunks(width)
            .zip(gated.par_chunks_mut(width / 2));
        rows.with_min_len(32)
            .for_each(|(row, target)| dispatch(GatedRow { row, target }));
        Ok((CpuStorage::F32(gated), (height, width / 2).into()))
    }
}

struct GatedRow<'a> {
    row: &'a [f32],
    target: &'a mut [f32],
}

impl Kernel for GatedRow<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) {
        let (gates, values) = self.row.split_at(self.target.len());
        let values = &values[..gates.len()];
        for (index, target) in self.target.iter_mut().enumerate() {
            *target = gates[index] / (1.0 + exp(-gates[index])) * values[index];
        }
    }
}

/// From the input of [`GatedSilu`] and the gradient of its output, the gradient of that input.
pub struct GatedSiluGradient;

impl CustomOp2 for GatedSiluGradient {
    fn name(&self) -> &'static str {
        "gated-silu-gradient"
    }

    fn cpu_fwd(
        &self,
        input: &CpuStorage,
        layout: &Layout,
        gradient: &CpuStorage,
        gradient_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (height, width) = layout.shape().dims2()?;
        let mut targets = vec![0.0; height * width];
        let rows = super::values(input, layout)?.chunks(width);
        let gradients = super::values(gradient, gradient_layout)?.chunks(width / 2);
        for ((row, gradient), target) in rows.zip(gradients).zip(targets.chunks_mut(width)) {
            dispatch(GradientRow {
                row,
                gradient,
                target,
            });
        }
        Ok((CpuStorage::F32(targets), layout.shape().clone()))
    }
}

struct GradientRow<'a> {
    row: &'a [f32],
    gradient: &'a [f32],
    target: &'a mut [f32],
}

impl Kernel for GradientRow<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) {
        let (gates, values) = self.row.split_at(self.gradient.len());
        let (of_gates, of_values) = self.target.split_at_mut(self.gradient.len());
        let (values, of_values) = (&values[..gates.len()], &mut of_values[..gates.len()]);
        for index in 0..gates.len() {
            let (gate, value, gradient) = (gates[index], values[index], self.gradient[index]);
            let sigmoid = 1.0 / (1.0 + exp(-gate));
            of_gates[index] = gradient * value * sigmoid * (1.0 + gate * (1.0 - sigmoid));
            of_values[index] = gradient * gate * sigmoid;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_agrees_with_the_standard_library() {
        for x in (-87_000..=88_000).map(|step| step as f32 / 1000.0) {
            let error = f64::from(super::exp(x)) / f64::from(x).exp() - 1.0;
            assert!(
                error.abs() < 2.0 * f64::from(f32::EPSILON),
                "{error} at {x}"
            );
        }
    }
}
