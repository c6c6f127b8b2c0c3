//! Chooses which of a network's weights are trained, and merges them back into full tensors.

use std::collections::BTreeMap;

use anyhow::Result;
use candle_core::{DType, Device, Tensor, Var};
use rand::Rng as _;

use super::super::linear::{Linear, Matrix, Stack};
use super::super::network::{Layer, Network};
use super::super::ops::Norm;
use super::super::weights::Weights;
use crate::suite::{Training, TuningMethod};
use crate::util::error::bad_input;
use crate::util::random::Stream;

/// How trainable variables replace or modify some of the model's tensors.
enum Change {
    /// The variable replaces the `weight` or `bias` of a stack or a norm.
    Full(Stack, &'static str, Var),
    /// LoRA: the stack's frozen weight plus `up` times `down`.
    LowRank { stack: Stack, down: Var, up: Var },
}

pub struct Tuned {
    changes: Vec<Change>,
    device: Device,
}

impl Tuned {
    pub fn attach(network: &mut Network, weights: &Weights, settings: &Training) -> Result<Self> {
        let (compute_device, total) = (network.compute_device.clone(), network.layers.len());
        let first = total
            .checked_sub(settings.layers.unwrap_or(total))
            .ok_or_else(|| {
                bad_input!(
                    "`{}` has only {total} layers; lower `layers`",
                    settings.choice.model
                )
            })?;
        let mut tuned = Self {
            changes: Vec::new(),
            device: compute_device.device.clone(),
        };
        network.head.pass_gradients(weights, &compute_device)?;
        for layer in &mut network.layers[first..] {
            let Layer {
                attention_norm,
                query_key_value,
                output,
                feed_forward_norm,
                up,
                down,
            } = layer;
            for linear in [query_key_value, output, up, down] {
                match settings.method {
                    TuningMethod::LastLayers => tuned.unfreeze_linear(linear, weights)?,
                    TuningMethod::Lora => {
                        linear.pass_gradients(weights, &compute_device)?;
                        tuned.add_adapter(linear, settings)?;
                    }
                }
            }
            if settings.method == TuningMethod::LastLayers {
                tuned.unfreeze_norm(attention_norm)?;
                tuned.unfreeze_norm(feed_forward_norm)?;
            }
        }
        Ok(tuned)
    }

    fn unfreeze(&mut self, stack: &Stack, ending: &'static str, tensor: &Tensor) -> Result<Tensor> {
        let variable = Var::from_tensor(&tensor.to_dtype(DType::F32)?.to_device(&self.device)?)?;
        self.changes
            .push(Change::Full(stack.clone(), ending, variable.clone()));
        Ok(variable.into_inner())
    }

    fn unfreeze_linear(&mut self, linear: &mut Linear, weights: &Weights) -> Result<()> {
        linear.matrix = Matrix::Candle(
            self.unfreeze(&linear.stack, "weight", &linear.stack.weight(weights)?)?
                .t()?,
        );
        if let Some(bias) = &mut linear.bias {
            *bias = self.unfreeze(&linear.stack, "bias", bias)?;
        }
        Ok(())
    }

    fn unfreeze_norm(&mut self, norm: &mut Norm) -> Result<()> {
        let stack = Stack {
            parts: vec![(norm.name.clone(), norm.weight.elem_count())],
            inputs: 1,
        };
        norm.weight = self.unfreeze(&stack, "weight", &norm.weight)?;
        if let Some(bias) = &mut norm.bias {
            *bias = self.unfreeze(&stack, "bias", bias)?;
        }
        Ok(())
    }

    /// `up` starts at zero, so that training starts from the model as it is.
    fn add_adapter(&mut self, linear: &mut Linear, settings: &Training) -> Result<()> {
        let (stack, rank) = (linear.stack.clone(), settings.rank);
        let mut rng = Stream::new(settings.seed)
            .named("adapter")
            .named(&stack.parts[0].0)
            .rng();
        let bound = (stack.inputs as f32).sqrt().recip();
        let drawn = (0..rank * stack.inputs).map(|_| rng.random_range(-bound..bound));
        let down = Var::from_vec(drawn.collect(), (rank, stack.inputs), &self.device)?;
        let outputs: usize = stack.parts.iter().map(|(_, outputs)| outputs).sum();
        let up = Var::zeros((outputs, rank), DType::F32, &self.device)?;
        linear.adapter = Some([down.t()?, up.t()?]);
        self.changes.push(Change::LowRank { stack, down, up });
        Ok(())
    }

    /// The trainable variables, each with a unique name.
    pub fn variables(&self) -> Vec<(String, Var)> {
        let named = |stack: &Stack, ending: &str, variable: &Var| {
            (format!("{}.{ending}", stack.parts[0].0), variable.clone())
        };
        let of_change = |change: &Change| match change {
            Change::Full(stack, ending, variable) => vec![named(stack, ending, variable)],
            Change::LowRank { stack, down, up } => {
                vec![named(stack, "down", down), named(stack, "up", up)]
            }
        };
        self.changes.iter().flat_map(of_change).collect()
    }

    /// Every tensor of the model. Trained tensors are in `f32`, which keeps small updates.
    pub fn tensors(&self, weights: &Weights) -> Result<BTreeMap<String, Tensor>> {
        let (mut tensors, fetch) = (BTreeMap::new(), |variable: &Var| {
            variable.as_detached_tensor().to_device(&Device::Cpu)
        });
        for change in &self.changes {
            tensors.extend(match change {
                Change::Full(stack, ending, variable) => stack.split(&fetch(variable)?, ending)?,
                Change::LowRank { stack, down, up } => {
                    let sum = stack.weight(weights)?.to_dtype(DType::F32)?
                        + fetch(up)?.matmul(&fetch(down)?)?;
                    stack.split(&sum?, "weight")?
                }
            });
        }
        for name in weights.names() {
            if !tensors.contains_key(name) {
                tensors.insert(name.to_owned(), weights.get(name)?);
            }
        }
        Ok(tensors)
    }
}
