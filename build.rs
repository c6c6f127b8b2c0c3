use std::env::var;
use std::process::Command;

fn main() {
    // Cargo does not see files being added to a folder that `include_dir!` embeds.
    for folder in [
        "benchmarks/corpus",
        "benchmarks/gleam-corpus",
        "benchmarks/tutorial",
        "suites",
        "preload",
    ] {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rustc-check-cfg=cfg(can_preload)");
    let target = var("TARGET").expect("Cargo sets it");
    if target == "x86_64-unknown-linux-gnu" {
        build_preloaded_library(&target);
        println!("cargo::rustc-cfg=can_preload");
    }
}

/// It is embedded in the executable, since `cargo install` installs nothing else.
fn build_preloaded_library(target: &str) {
    let mut rustc = Command::new(var("RUSTC").expect("Cargo sets it"));
    rustc
        .args([
            "preload/lib.rs",
            "--edition=2024",
            "--crate-type=cdylib",
            "--target",
            target,
        ])
        .args(["-Cpanic=abort", "-Copt-level=2", "-Clto", "-Cstrip=symbols"])
        .args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg("-o")
        .arg(var("OUT_DIR").expect("Cargo sets it") + "/preload.so");
    let status = rustc.status().expect("Cargo has just used this rustc");
    assert!(status.success(), "preload/lib.rs does not compile");
}
