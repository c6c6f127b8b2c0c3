//! Which of a network's weights learn, and the whole tensors that they add up to.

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

/// How some of the model's tensors are made from what learns.
enum Change {
    /// A stack's `weight` or `bias`, or a norm's.
    Whole(Stack, &'static str, Var),
    /// The stack's weight plus `up` times `down`.
    LowRank { stack: Stack, down: Var, up: Var },
}

pub struct Tuned {
    changes: Vec<Change>,
    device: Device,
}

impl Tuned {
    pub fn attach(network: &mut Network, weights: &Weights, settings: &Training) -> Result<Self> {
        let (backend, total) = (network.backend.clone(), network.layers.len());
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
            device: backend.device.clone(),
        };
        network.head.pass_gradients(weights, &backend)?;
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
                    TuningMethod::LastLayers => tuned.free_linear(linear, weights)?,
                    TuningMethod::Lora => {
                        linear.pass_gradients(weights, &backend)?;
                        tuned.adapt(linear, settings)?;
                    }
                }
            }
            if settings.method == TuningMethod::LastLayers {
                tuned.free_norm(attention_norm)?;
                tuned.free_norm(feed_forward_norm)?;
            }
        }
        Ok(tuned)
    }

    fn free(&mut self, stack: &Stack, ending: &'static str, tensor: &Tensor) -> Result<Tensor> {
        let variable = Var::from_tensor(&tensor.to_dtype(DType::F32)?.to_device(&self.device)?)?;
        self.changes
            .push(Change::Whole(stack.clone(), ending, variable.clone()));
        Ok(variable.into_inner())
    }

    fn free_linear(&mut self, linear: &mut Linear, weights: &Weights) -> Result<()> {
        linear.matrix = Matrix::Candle(
            self.free(&linear.stack, "weight", &linear.stack.weight(weights)?)?
                .t()?,
        );
        if let Some(bias) = &mut linear.bias {
            *bias = self.free(&linear.stack, "bias", bias)?;
        }
        Ok(())
    }

    fn free_norm(&mut self, norm: &mut Norm) -> Result<()> {
        let stack = Stack {
            parts: vec![(norm.name.clone(), norm.weight.elem_count())],
            inputs: 1,
        };
        norm.weight = self.free(&stack, "weight", &norm.weight)?;
        if let Some(bias) = &mut norm.bias {
            *bias = self.free(&stack, "bias", bias)?;
        }
        Ok(())
    }

    /// `up` starts at zero, so that training starts from the model as it is.
    fn adapt(&mut self, linear: &mut Linear, settings: &Training) -> Result<()> {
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

    /// Each under a name of its own.
    pub fn variables(&self) -> Vec<(String, Var)> {
        let named = |stack: &Stack, ending: &str, variable: &Var| {
            (format!("{}.{ending}", stack.parts[0].0), variable.clone())
        };
        let of_change = |change: &Change| match change {
            Change::Whole(stack, ending, variable) => vec![named(stack, ending, variable)],
            Change::LowRank { stack, down, up } => {
                vec![named(stack, "down", down), named(stack, "up", up)]
            }
        };
        self.changes.iter().flat_map(of_change).collect()
    }

    /// Every tensor of the model. Those that learn are in `f32`, which small steps need.
    pub fn tensors(&self, weights: &Weights) -> Result<BTreeMap<String, Tensor>> {
        let (mut tensors, fetch) = (BTreeMap::new(), |variable: &Var| {
            variable.as_detached_tensor().to_device(&Device::Cpu)
        });
        for change in &self.changes {
            tensors.extend(match change {
                Change::Whole(stack, ending, variable) => stack.split(&fetch(variable)?, ending)?,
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
