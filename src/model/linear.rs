//! Linear layers. Projections of the same input are stacked into one matrix multiplication.

use std::sync::Arc;

use candle_core::{Result, Tensor};

use super::cpu::PackedMatrix;
use super::device::{ComputeDevice, Kernels};
use super::ops::with_gradient;
use super::weights::Weights;

#[derive(Clone)]
pub enum Matrix {
    Packed(Arc<PackedMatrix>),
    /// A tensor with a column for each output.
    Candle(Tensor),
}

impl Matrix {
    /// `weight` is on the CPU, with a row for each output.
    fn new(weight: &Tensor, compute_device: &ComputeDevice) -> Result<Self> {
        Ok(match compute_device.kernels {
            Kernels::Packed => Self::Packed(Arc::new(PackedMatrix::new(
                weight,
                compute_device.precision,
            )?)),
            Kernels::Candle => Self::Candle(compute_device.place(weight)?.t()?),
        })
    }

    fn multiply(&self, rows: &Tensor) -> Result<Tensor> {
        match self {
            Self::Packed(matrix) => rows.apply_op1_no_bwd(&**matrix),
            Self::Candle(weight) => rows.matmul(weight),
        }
    }
}

/// The tensors in a model's files that make up one stacked projection.
#[derive(Clone)]
pub struct Stack {
    /// Each part's tensor name prefix, and its number of outputs.
    pub parts: Vec<(String, usize)>,
    pub inputs: usize,
}

impl Stack {
    pub fn weight(&self, weights: &Weights) -> anyhow::Result<Tensor> {
        self.read(weights, "weight", &[self.inputs])
    }

    fn read(&self, weights: &Weights, ending: &str, row: &[usize]) -> anyhow::Result<Tensor> {
        let part = |(name, outputs): &(String, usize)| {
            weights.shaped(&format!("{name}.{ending}"), &[&[*outputs], row].concat())
        };
        let mut parts = self
            .parts
            .iter()
            .map(part)
            .collect::<anyhow::Result<Vec<_>>>()?;
        if parts.iter().any(|part| part.dtype() != parts[0].dtype()) {
            let widened = parts
                .iter()
                .map(|part| part.to_dtype(candle_core::DType::F32));
            parts = widened.collect::<Result<_>>()?;
        }
        Ok(Tensor::cat(&parts, 0)?)
    }

    /// Each part of a stacked tensor, under its name.
    pub fn split(&self, stacked: &Tensor, ending: &str) -> Result<Vec<(String, Tensor)>> {
        let mut first = 0;
        let part = |(name, outputs): &(String, usize)| {
            first += outputs;
            Ok((
                format!("{name}.{ending}"),
                stacked.narrow(0, first - outputs, *outputs)?,
            ))
        };
        self.parts.iter().map(part).collect()
    }
}

pub struct Linear {
    pub stack: Stack,
    pub matrix: Matrix,
    pub bias: Option<Tensor>,
    /// The transpose of a frozen `matrix`, for the backward pass. candle's own backward pass would
    /// also compute the matrix's gradient, which is not needed.
    transposed: Option<Matrix>,
    /// The LoRA matrices `[down, up]`, whose product is added. Each has a column for each output.
    pub adapter: Option<[Tensor; 2]>,
}

impl Linear {
    pub fn load(
        stack: Stack,
        has_bias: bool,
        weights: &Weights,
        compute_device: &ComputeDevice,
    ) -> anyhow::Result<Self> {
        let bias = has_bias
            .then(|| stack.read(weights, "bias", &[]))
            .transpose()?;
        Ok(Self {
            matrix: Matrix::new(&stack.weight(weights)?, compute_device)?,
            bias: bias.map(|bias| compute_device.place(&bias)).transpose()?,
            stack,
            transposed: None,
            adapter: None,
        })
    }

    pub fn pass_gradients(
        &mut self,
        weights: &Weights,
        compute_device: &ComputeDevice,
    ) -> anyhow::Result<()> {
        self.transposed = Some(match &self.matrix {
            Matrix::Packed(_) => Matrix::new(&self.stack.weight(weights)?.t()?, compute_device)?,
            Matrix::Candle(weight) => Matrix::Candle(weight.t()?),
        });
        Ok(())
    }

    pub fn forward(&self, rows: &Tensor) -> Result<Tensor> {
        let mut product = match self.transposed.clone() {
            Some(transposed) => with_gradient(
                rows,
                |rows| self.matrix.multiply(rows),
                move |_, _, gradient| transposed.multiply(gradient),
            )?,
            None => self.matrix.multiply(rows)?,
        };
        if let Some([down, up]) = &self.adapter {
            product = (product + rows.matmul(down)?.matmul(up)?)?;
        }
        match &self.bias {
            Some(bias) => product.broadcast_add(bias),
            None => Ok(product),
        }
    }
}
