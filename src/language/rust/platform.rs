//! What the `only-`, `ignore-` and `needs-` directives ask about this machine.

use std::env::consts::{ARCH, FAMILY, OS};

const ENVIRONMENT: &str = if cfg!(target_env = "musl") {
    "musl"
} else if cfg!(target_env = "gnu") {
    "gnu"
} else {
    "none"
};

pub fn is_host(name: &str) -> bool {
    let vendor = if cfg!(target_vendor = "apple") {
        "apple"
    } else {
        "unknown"
    };
    let triple = match OS {
        "macos" => format!("{ARCH}-apple-darwin"),
        _ => format!("{ARCH}-{vendor}-{OS}-{ENVIRONMENT}"),
    };
    let (system, width) = (format!("{OS}-{ENVIRONMENT}"), format!("{}bit", usize::BITS));
    // RUSTC_BOOTSTRAP makes any compiler a nightly one.
    [
        ARCH,
        OS,
        FAMILY,
        ENVIRONMENT,
        vendor,
        &system,
        &triple,
        &width,
        "nightly",
    ]
    .contains(&name)
        || (name == "elf" && OS == "linux")
        || (name == "endian-big" && cfg!(target_endian = "big"))
}

/// Whether `name` begins with a processor, system or channel that rustc's tests single out.
pub fn is_known(name: &str) -> bool {
    const STARTS: &str = "16bit 32bit 64bit aarch64 android apple arm avr beta bpf cdb emscripten \
        freebsd fuchsia gdb gnu i586 i686 ios linux lldb loongarch macos mips msvc musl nightly \
        nvptx powerpc riscv s390x sgx sparc stable thumb unix wasi wasm windows x86";
    STARTS.split(' ').any(|start| name.starts_with(start))
}

/// Whether an ordinary toolchain can compile a test that has the directive `needs-<need>`.
pub fn provides(need: &str) -> bool {
    let special = [
        "sanitizer",
        "llvm",
        "enzyme",
        "offload",
        "xray",
        "dlltool",
        "profiler",
        "rustc-debug",
        "rust-lld",
    ];
    !special.iter().any(|start| need.starts_with(start))
}
