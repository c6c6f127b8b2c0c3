//! Runs cargo on the workspace, with what `x.py` would have told the compiler's crates.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::prerequisites::Prerequisites;
use super::{BuildOptions, CONTINUOUS_FLAG};
use crate::process::{self, Job};
use crate::util::progress;

const TIMEOUT: Duration = Duration::from_secs(24 * 3600);
const LINE_EVERY: Duration = Duration::from_secs(60);
/// The first release whose cargo asks the registry for single crates, not for its whole index.
const SPARSE_SINCE: u32 = 70;

/// Builds rustc, and returns the path of its binary.
pub fn compile(
    workspace: &Path,
    needs: &Prerequisites,
    recipe: &BuildOptions,
    say: &(dyn Fn(&str) + Sync),
) -> Result<PathBuf> {
    let host = &needs.plain.host;
    write_wrapper(workspace, recipe.assertions)?;
    say("fetching the crates that it depends on");
    vendor_for_old_cargo(workspace, needs)?;
    let tree = [
        "tree",
        "--target",
        host,
        "--edges=normal",
        "--prefix=none",
        "--format={p}",
    ];
    let tree = String::from_utf8(cargo(workspace, needs, &tree).succeed()?)?;
    let crates: BTreeSet<&str> = tree
        .lines()
        .map(|line| line.trim_end_matches(" (*)"))
        .collect();
    let crates = crates
        .iter()
        .filter(|line| !line.contains("(proc-macro)"))
        .count();
    let output = workspace.join("target").join(host).join("release");
    let build = cargo(
        workspace,
        needs,
        &[
            "build",
            "--release",
            "--target",
            host,
            "--jobs",
            &recipe.jobs.to_string(),
        ],
    );
    say("compiling; Ctrl-C stops it, and the same command goes on from there");
    let (running, ended) = crossbeam_channel::bounded::<()>(0);
    std::thread::scope(|scope| {
        scope.spawn(|| show_progress(&output.join("deps"), crates, &ended, say));
        let _running = running;
        build.succeed()
    })?;
    Ok(output.join("rustc"))
}

/// Writes a rustc wrapper that adds our flags only for the compiler's own crates. cargo calls it only for
/// workspace members, and passes `--target` to neither proc macros nor build scripts.
fn write_wrapper(workspace: &Path, assertions: bool) -> Result<()> {
    let flags = match assertions {
        true => "-Cdebug-assertions -Coverflow-checks".to_owned(),
        false => format!("-Cinstrument-coverage {CONTINUOUS_FLAG}"),
    };
    let script = format!(
        "#!/bin/sh\ncase \" $* \" in\n\
         *\" --target \"*) exec \"$@\" --cap-lints allow {flags} ;;\n\
         *) exec \"$@\" --cap-lints allow ;;\nesac\n"
    );
    let path = workspace.join("instrument");
    if std::fs::read_to_string(&path).ok().as_ref() != Some(&script) {
        std::fs::write(&path, script)?;
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// An old cargo would clone the whole registry index, so the cargo on `PATH` vendors the crates.
fn vendor_for_old_cargo(workspace: &Path, needs: &Prerequisites) -> Result<()> {
    let minor = needs
        .plain
        .release
        .split('.')
        .nth(1)
        .and_then(|minor| minor.parse().ok());
    let config = workspace.join(".cargo/config.toml");
    if minor.is_none_or(|minor: u32| minor >= SPARSE_SINCE) || config.exists() {
        return Ok(());
    }
    let recent =
        process::locate("cargo", workspace).context("cargo is not on PATH; install Rust")?;
    let mut job = Job::trusted(recent, workspace.to_owned(), TIMEOUT);
    job.args = vec!["vendor".into(), "--respect-source-config".into()];
    job.set_env("RUSTC_BOOTSTRAP", "1");
    crate::util::text::write_atomically(&config, &job.succeed()?)
}

fn cargo(workspace: &Path, needs: &Prerequisites, arguments: &[&str]) -> Job<'static> {
    let plain = &needs.plain;
    let mut job = Job::trusted(needs.cargo.clone(), workspace.to_owned(), TIMEOUT);
    job.args = arguments.iter().map(Into::into).collect();
    let detail = |key| plain.detail(key).unwrap_or_default();
    // The rpath lets the built rustc find LLVM in the clean environment of a compile.
    let rpath = format!("-Clink-arg=-Wl,-rpath,{}", needs.llvm.libraries.display());
    for (variable, value) in [
        ("RUSTC_BOOTSTRAP", "1"),
        ("CARGO_ENCODED_RUSTFLAGS", &rpath),
        ("CARGO_INCREMENTAL", "0"),
        ("CFG_RELEASE", &plain.release),
        ("CFG_RELEASE_CHANNEL", "stable"),
        ("CFG_VERSION", plain.version.trim_start_matches("rustc ")),
        ("CFG_VER_HASH", detail("commit-hash")),
        ("CFG_VER_DATE", detail("commit-date")),
        ("CFG_COMPILER_HOST_TRIPLE", &plain.host),
        ("CFG_LIBDIR_RELATIVE", "lib"),
        ("CFG_DEFAULT_CODEGEN_BACKEND", "llvm"),
        ("RUSTC_INSTALL_BINDIR", "bin"),
        ("LLVM_LINK_SHARED", "1"),
        ("REAL_LIBRARY_PATH_VAR", "LD_LIBRARY_PATH"),
        ("REAL_LIBRARY_PATH", ""),
    ] {
        job.set_env(variable, value);
    }
    job.set_env("LLVM_CONFIG", &needs.llvm.config);
    job.set_env("RUSTC", needs.sysroot.join("bin/rustc"));
    job.set_env("RUSTC_WORKSPACE_WRAPPER", workspace.join("instrument"));
    job.set_env("CARGO_TARGET_DIR", workspace.join("target"));
    job
}

/// Counts finished libraries until `ended` is closed. The large crates come last, so no ETA is given.
fn show_progress(
    libraries: &Path,
    crates: usize,
    ended: &crossbeam_channel::Receiver<()>,
    say: &dyn Fn(&str),
) {
    let bar = progress::styled(
        "compiling",
        crates as u64,
        "{prefix} [{bar:30}] {pos}/{len} crates, {elapsed_precise}",
    );
    let mut last_line = Instant::now();
    while ended
        .recv_timeout(Duration::from_secs(1))
        .is_err_and(|error| error.is_timeout())
    {
        let files = libraries.read_dir().into_iter().flatten().flatten();
        let done = files
            .filter(|file| {
                file.path()
                    .extension()
                    .is_some_and(|extension| extension == "rlib")
            })
            .count()
            .min(crates);
        bar.set_position(done as u64);
        if bar.is_hidden() && last_line.elapsed() >= LINE_EVERY {
            last_line = Instant::now();
            say(&format!("compiled {done} of {crates} crates"));
        }
    }
}
