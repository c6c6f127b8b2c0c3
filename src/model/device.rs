//! Where a network runs, and in what precision.

use anyhow::Result;
use candle_core::utils::{cuda_is_available, metal_is_available};
use candle_core::{DType, Device, Tensor};

use crate::suite::{DeviceChoice, Precision};
use crate::util::error::bad_input;

/// Which implementation of matrix products and attention is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernels {
    /// This crate's CPU kernels. A row's result does not depend on the rest of its batch.
    Packed,
    /// candle's tensor operations, which run on any device.
    Candle,
}

#[derive(Clone)]
pub struct ComputeDevice {
    pub device: Device,
    pub kernels: Kernels,
    /// The precision of the weights. On the CPU, `Auto` leaves each matrix as its file has it.
    pub precision: Precision,
}

impl ComputeDevice {
    /// One for each GPU that can be seen, or one for the CPU.
    pub fn all(choice: DeviceChoice, precision: Precision) -> Result<Vec<Self>> {
        let configure = |device: Device| match (device.is_cpu(), precision) {
            (true, _) => Ok(Self {
                device,
                kernels: Kernels::Packed,
                precision,
            }),
            (false, Precision::Int8) => Err(bad_input!(
                "`precision = \"int8\"` is for the CPU; set `device = \"cpu\"`, or use \"bf16\""
            )),
            (false, _) => Ok(Self {
                device,
                kernels: Kernels::Candle,
                precision,
            }),
        };
        let choice = match (choice, precision) {
            (DeviceChoice::Auto, Precision::Int8) => DeviceChoice::Cpu,
            _ => choice,
        };
        open(choice)?.into_iter().map(configure).collect()
    }

    /// Resolves `Precision::Auto` on a GPU, for weights that were saved as `stored`.
    pub(super) fn for_weights(mut self, stored: DType) -> Self {
        if self.precision == Precision::Auto && !self.device.is_cpu() {
            self.precision = match stored != DType::F16 && self.has_bf16() {
                true => Precision::Bf16,
                false => Precision::F16,
            };
        }
        self
    }

    /// GPUs before Ampere, such as the ClozeMaster paper's V100, have no bf16.
    fn has_bf16(&self) -> bool {
        let product = Tensor::ones((2, 2), DType::BF16, &self.device)
            .and_then(|ones| ones.matmul(&ones)?.sum_all());
        product.is_ok()
    }

    /// The type of the activations.
    pub(super) fn dtype(&self) -> DType {
        match (self.kernels, self.precision) {
            (Kernels::Candle, Precision::Bf16) => DType::BF16,
            (Kernels::Candle, Precision::F16) => DType::F16,
            _ => DType::F32,
        }
    }

    pub(super) fn place(&self, tensor: &Tensor) -> candle_core::Result<Tensor> {
        tensor.to_dtype(self.dtype())?.to_device(&self.device)
    }

    pub fn name(&self) -> &'static str {
        match self.device {
            Device::Cpu => "cpu",
            Device::Cuda(_) => "cuda",
            Device::Metal(_) => "metal",
        }
    }

    /// Free memory in bytes, if the device reports it.
    pub(super) fn free_memory(&self) -> Option<usize> {
        #[cfg(feature = "cuda")]
        if let Device::Cuda(device) = &self.device {
            device.cuda_stream().context().bind_to_thread().ok()?;
            let (free, _) = candle_core::cuda::cudarc::driver::result::mem_get_info().ok()?;
            return Some(free);
        }
        None
    }
}

fn open(choice: DeviceChoice) -> Result<Vec<Device>> {
    let gpu = |feature: &str, is_built_in: bool, open: fn(usize) -> candle_core::Result<Device>| {
        if !is_built_in {
            return Err(bad_input!(
                "this build has no `{feature}` support; build with `--features {feature}`, or use device \"auto\""
            ));
        }
        open(0).map_err(|error| bad_input!("no `{feature}` device can be used ({error}); check the driver, or use device \"cpu\""))
    };
    let cuda = || {
        let first = gpu("cuda", cuda_is_available(), open_cuda)?;
        let others = (1..).map_while(|ordinal| open_cuda(ordinal).ok());
        Ok([first].into_iter().chain(others).collect())
    };
    let metal = || gpu("metal", metal_is_available(), Device::new_metal).map(|device| vec![device]);
    match choice {
        DeviceChoice::Auto => Ok(cuda().or_else(|_| metal()).unwrap_or(vec![Device::Cpu])),
        DeviceChoice::Cpu => Ok(vec![Device::Cpu]),
        DeviceChoice::Cuda => cuda(),
        DeviceChoice::Metal => metal(),
    }
}

/// candle's default is a stream for each thread, which would leave our threads' work in no order.
fn open_cuda(ordinal: usize) -> candle_core::Result<Device> {
    #[cfg(feature = "cuda")]
    if !super::cuda_driver::is_installed() {
        candle_core::bail!("this machine has no libcuda.so.1")
    }
    let device = Device::new_cuda_with_stream(ordinal)?;
    #[cfg(feature = "cuda")]
    // SAFETY: all of the device's work is on that one stream, so none has to wait for an event.
    unsafe {
        device.as_cuda_device()?.disable_event_tracking();
    }
    Ok(device)
}

pub fn is_built_for_gpu() -> bool {
    cuda_is_available() || metal_is_available()
}

/// candle passes the driver's errors on as text.
pub(super) fn is_out_of_memory(error: &anyhow::Error) -> bool {
    let text = format!("{error:#}");
    ["OUT_OF_MEMORY", "ALLOC_FAILED"]
        .iter()
        .any(|sign| text.contains(sign))
}

/// Which device `device = "auto"` selects on this machine, and why.
pub fn describe_build() -> String {
    let instructions = super::cpu::instruction_set();
    match &ComputeDevice::all(DeviceChoice::Auto, Precision::Auto).unwrap_or_default()[..] {
        gpus @ [first, ..] if !first.device.is_cpu() => {
            format!(
                "{} ({})",
                first.name(),
                crate::util::text::counted(gpus.len(), "GPU")
            )
        }
        _ if is_built_for_gpu() => {
            format!("cpu ({instructions}); no GPU answers")
        }
        _ => format!("cpu ({instructions}); for a GPU, build with `--features cuda` or `metal`"),
    }
}
