//! AdamW, as in PyTorch. candle's AdamW keeps its moments private, so training could not resume.

use std::collections::HashMap;

use anyhow::{Context, Result};
use candle_core::{Tensor, Var};

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;
/// Gradients are clipped to this global norm.
const MAX_GRADIENT_NORM: f64 = 1.0;

pub struct AdamW {
    pub variables: Vec<(String, Var)>,
    /// For each variable, the running means of its gradient and of its squared gradient.
    moments: Vec<[Tensor; 2]>,
    pub steps: u64,
}

impl AdamW {
    pub fn new(variables: Vec<(String, Var)>) -> Result<Self> {
        let zeros =
            |(_, variable): &(String, Var)| Ok([variable.zeros_like()?, variable.zeros_like()?]);
        Ok(Self {
            moments: variables.iter().map(zeros).collect::<Result<_>>()?,
            variables,
            steps: 0,
        })
    }

    pub fn step(&mut self, gradients: &[Tensor], rate: f64, weight_decay: f64) -> Result<()> {
        let square =
            |gradient: &Tensor| Ok(f64::from(gradient.sqr()?.sum_all()?.to_scalar::<f32>()?));
        let norm = gradients.iter().map(square).sum::<Result<f64>>()?.sqrt();
        anyhow::ensure!(
            norm.is_finite(),
            "the gradient is no longer a number; lower `learning_rate`"
        );
        let scale = (MAX_GRADIENT_NORM / (norm + 1e-6)).min(1.0);
        self.steps += 1;
        let bias_correction = BETAS.map(|beta| 1.0 - beta.powf(self.steps as f64));
        for (((_, variable), [mean, square]), gradient) in
            self.variables.iter().zip(&mut self.moments).zip(gradients)
        {
            *mean = ((&*mean * BETAS[0])? + gradient * (scale * (1.0 - BETAS[0])))?;
            *square =
                ((&*square * BETAS[1])? + gradient.sqr()? * (scale * scale * (1.0 - BETAS[1])))?;
            let denominator = square
                .sqrt()?
                .affine(bias_correction[1].sqrt().recip(), EPSILON)?;
            let decayed = (variable.as_detached_tensor() * (1.0 - rate * weight_decay))?;
            variable.set(&(decayed - (&*mean / denominator)? * (rate / bias_correction[0]))?)?;
        }
        Ok(())
    }

    pub fn state(&self) -> Vec<(String, Tensor)> {
        let entries = self.variables.iter().zip(&self.moments).flat_map(
            |((name, variable), [mean, square])| {
                [
                    (name.clone(), variable.as_detached_tensor()),
                    (format!("{name}.mean"), mean.clone()),
                    (format!("{name}.square"), square.clone()),
                ]
            },
        );
        entries.collect()
    }

    pub fn restore(&mut self, mut state: HashMap<String, Tensor>, steps: u64) -> Result<()> {
        let mut take = |name: String| {
            state
                .remove(&name)
                .with_context(|| format!("it has no `{name}`"))
        };
        for ((name, variable), moments) in self.variables.iter().zip(&mut self.moments) {
            variable.set(&take(name.clone())?)?;
            *moments = [
                take(format!("{name}.mean"))?,
                take(format!("{name}.square"))?,
            ];
        }
        self.steps = steps;
        Ok(())
    }
}
