//! Loads CUDA's driver at its first use, so that a binary with CUDA starts on a machine without one,
//! such as a cluster's login node.
//!
//! candle links against `libcuda.so.1` directly. This file defines each function that candle takes
//! from there, so the linker finds the library unneeded. `benchmarks/gpu-check` fails if one is missing.

use std::ffi::{CStr, c_int};
use std::sync::LazyLock;

const CUDA_ERROR_NOT_FOUND: c_int = 500;

/// The handle of the library, or zero.
static DRIVER: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: the name ends in a NUL, and the library is never closed.
    unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW) as usize }
});

pub fn is_installed() -> bool {
    *DRIVER != 0
}

/// The address of one of the driver's functions, or zero.
fn address_of(name: &CStr) -> usize {
    match *DRIVER {
        0 => 0,
        // SAFETY: the handle came from `dlopen`.
        handle => unsafe { libc::dlsym(handle as *mut _, name.as_ptr()) as usize },
    }
}

/// Each of these functions takes only integers and pointers, eleven at most. On x86-64 and AArch64 each
/// fills one register or stack slot, and a callee ignores those that it does not take.
type Function = unsafe extern "C" fn(
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
) -> c_int;

macro_rules! forward {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
            g: usize, h: usize, i: usize, j: usize, k: usize,
        ) -> c_int {
            static ADDRESS: LazyLock<usize> = LazyLock::new(|| {
                let name = concat!(stringify!($name), "\0").as_bytes();
                CStr::from_bytes_with_nul(name).map_or(0, address_of)
            });
            // SAFETY: see `Function`. A null address becomes `None`.
            match unsafe { std::mem::transmute::<usize, Option<Function>>(*ADDRESS) } {
                // SAFETY: the caller meant this very function.
                Some(function) => unsafe { function(a, b, c, d, e, f, g, h, i, j, k) },
                None => CUDA_ERROR_NOT_FOUND,
            }
        }
    )*};
}

forward! {
    cuCtxDestroy_v2 cuCtxGetCurrent cuCtxSetCurrent cuCtxSynchronize cuDeviceGet cuDeviceGetAttribute
    cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxRetain cuEventCreate cuEventDestroy_v2 cuEventRecord
    cuGetErrorName cuGetErrorString cuInit cuLaunchKernel cuMemAllocAsync cuMemAlloc_v2 cuMemFreeAsync
    cuMemFree_v2 cuMemGetInfo_v2 cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyHtoDAsync_v2
    cuMemcpyPeerAsync cuMemsetD8Async cuModuleGetFunction cuModuleLoad cuModuleLoadData cuModuleUnload
    cuStreamCreate cuStreamDestroy_v2 cuStreamIsCapturing cuStreamSynchronize cuStreamWaitEvent
}
