//! Fused operations, with their gradients. candle's fused operations silently drop gradients, so a
//! network built from them would train only the weights after the last such operation.

use candle_core::backend::BackendStorage;
use candle_core::{
    CpuStorage, CudaStorage, CustomOp2, D, Layout, MetalStorage, Result, Shape, Tensor,
};
use candle_nn::{ops, rotary_emb};

use super::config::Activation;
use super::cpu::{GatedSilu, GatedSiluGradient};
use super::device::Kernels;

/// Applies `forward`, which need not track gradients. `backward` gets the input, the output and
/// the output's gradient, and gives the input's.
pub fn with_gradient(
    input: &Tensor,
    forward: impl FnOnce(&Tensor) -> Result<Tensor>,
    backward: impl Fn(&Tensor, &Tensor, &Tensor) -> Result<Tensor> + Send + Sync + 'static,
) -> Result<Tensor> {
    if !input.track_op() {
        return forward(input);
    }
    input.apply_op2(&forward(&input.detach())?.contiguous()?, Attach(backward))
}

/// An operation that returns its second argument, and sends the gradient to its first.
struct Attach<F>(F);

fn copy<S: BackendStorage>(storage: &S, layout: &Layout) -> Result<(S, Shape)> {
    if layout.start_offset() != 0 {
        candle_core::bail!("a fused operation must give a tensor of its own");
    }
    Ok((storage.try_clone(layout)?, layout.shape().clone()))
}

impl<F: Fn(&Tensor, &Tensor, &Tensor) -> Result<Tensor>> CustomOp2 for Attach<F> {
    fn name(&self) -> &'static str {
        "attach-gradient"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        output: &CpuStorage,
        layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        copy(output, layout)
    }

    fn cuda_fwd(
        &self,
        _: &CudaStorage,
        _: &Layout,
        output: &CudaStorage,
        layout: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        copy(output, layout)
    }

    fn metal_fwd(
        &self,
        _: &MetalStorage,
        _: &Layout,
        output: &MetalStorage,
        layout: &Layout,
    ) -> Result<(MetalStorage, Shape)> {
        copy(output, layout)
    }

    fn bwd(
        &self,
        input: &Tensor,
        output: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        Ok((
            Some((self.0)(&input.detach(), output, &gradient.contiguous()?)?),
            None,
        ))
    }
}

pub fn softmax(scores: &Tensor) -> Result<Tensor> {
    with_gradient(scores, ops::softmax_last_dim, |_, weights, gradient| {
        let mean = (weights * gradient)?.sum_keepdim(D::Minus1)?;
        gradient.broadcast_sub(&mean)? * weights
    })
}

/// `heads` is `[1, token, head, size]`.
pub fn rotate(heads: &Tensor, cos: &Tensor, sin: &Tensor) -> Result<Tensor> {
    let cos_sin = (cos.clone(), sin.clone());
    with_gradient(
        heads,
        |heads| rotary_emb::rope_thd(heads, cos, sin),
        move |_, _, gradient| rotary_emb::rope_thd(gradient, &cos_sin.0, &cos_sin.1.neg()?),
    )
}

pub fn activate(rows: &Tensor, activation: Activation, kernels: Kernels) -> Result<Tensor> {
    match (activation, kernels) {
        (Activation::GatedSilu, Kernels::Packed) => with_gradient(
            rows,
            |rows| rows.apply_op1_no_bwd(&GatedSilu),
            |rows, _, gradient| rows.apply_op2_no_bwd(gradient, &GatedSiluGradient),
        ),
        (Activation::GatedSilu, Kernels::Candle) => ops::swiglu(rows),
        (Activation::Gelu, _) => rows.gelu_erf(),
        (Activation::GeluTanh, _) => rows.gelu(),
    }
}

/// Each row's negative log-likelihood of its target.
pub fn cross_entropy(logits: &Tensor, targets: &Tensor) -> Result<Tensor> {
    let targets = targets.unsqueeze(1)?;
    let likelihoods = ops::softmax_last_dim(&logits.detach())?;
    let losses = likelihoods
        .gather(&targets, 1)?
        .maximum(f32::MIN_POSITIVE)?
        .log()?
        .neg()?;
    with_gradient(
        logits,
        |_| losses.squeeze(1),
        move |_, _, gradient| {
            let gradient = gradient.unsqueeze(1)?;
            likelihoods
                .broadcast_mul(&gradient)?
                .scatter_add(&targets, &gradient.neg()?, 1)
        },
    )
}

/// Root-mean-square normalisation, or with a bias, layer normalisation.
pub struct Norm {
    /// The prefix of this norm's tensor names in the weights file.
    pub name: String,
    pub weight: Tensor,
    pub bias: Option<Tensor>,
    pub epsilon: f32,
}

impl Norm {
    pub fn forward(&self, rows: &Tensor) -> Result<Tensor> {
        let Self {
            weight, epsilon, ..
        } = self;
        match &self.bias {
            Some(bias) if rows.track_op() || weight.track_op() => {
                ops::layer_norm_slow(rows, weight, bias, *epsilon)
            }
            Some(bias) => ops::layer_norm(rows, weight, bias, *epsilon),
            None if weight.track_op() => ops::rms_norm_slow(rows, weight, *epsilon),
            None => {
                let (frozen, epsilon) = (weight.clone(), *epsilon);
                let backward = move |rows: &Tensor, _: &Tensor, gradient: &Tensor| {
                    let square = (rows.sqr()?.mean_keepdim(1)? + f64::from(epsilon))?;
                    let gradient = gradient.broadcast_mul(&frozen)?;
                    let along = ((&gradient * rows)?.mean_keepdim(1)? / &square)?;
                    (gradient - rows.broadcast_mul(&along)?)?.broadcast_div(&square.sqrt()?)
                };
                with_gradient(rows, |rows| ops::rms_norm(rows, weight, epsilon), backward)
            }
        }
    }
}
