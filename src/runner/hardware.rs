//! The machine that a run is on, for its manifest.

use std::env::consts::{ARCH, OS};

use crate::record::Hardware;

pub fn describe() -> Hardware {
    let (cpu, memory_bytes) = cpu_and_memory();
    Hardware {
        os: format!("{OS} {ARCH}"),
        cpu: cpu.unwrap_or_else(|| ARCH.to_owned()),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        memory_bytes,
    }
}

#[cfg(target_os = "linux")]
fn cpu_and_memory() -> (Option<String>, Option<u64>) {
    use procfs::{CpuInfo, Current, Meminfo};

    let cpu = CpuInfo::current()
        .ok()
        .and_then(|info| info.model_name(0).map(String::from));
    (cpu, Meminfo::current().ok().map(|info| info.mem_total))
}

#[cfg(not(target_os = "linux"))]
fn cpu_and_memory() -> (Option<String>, Option<u64>) {
    (None, None)
}
