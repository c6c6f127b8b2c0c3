//! The small compiler in tests/toy-compiler, built either as a cargo project or in the layout of
//! a rustc build.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use crate::llvm::{LineCounts, Llvm, files_in};
use crate::support::{Workspace, expect, repository};

pub type Lines = BTreeSet<(String, u32)>;

const DRIVER: &str = include_str!("../toy-compiler/driver/src/lib.rs");
const MAIN: &str = include_str!("../toy-compiler/src/main.rs");

/// With these flags a build keeps its counters in a file, and so can be kept warm.
pub const CONTINUOUS: [&str; 2] = [
    "-Cinstrument-coverage",
    "-Cllvm-args=-runtime-counter-relocation",
];

impl Workspace {
    /// A workspace with the toy compiler's cargo project in its folder `toy`.
    pub fn with_toy() -> Self {
        let workspace = Self::new();
        for file in ["Cargo.toml", "Cargo.lock", "driver/Cargo.toml"] {
            // These are stored as `*.in`, or `cargo install --git` would find several packages.
            let contents =
                std::fs::read(repository(&format!("tests/toy-compiler/{file}.in"))).unwrap();
            workspace.write(&format!("toy/{file}"), contents);
        }
        workspace
            .write("toy/src/main.rs", MAIN)
            .write("toy/driver/src/lib.rs", DRIVER);
        workspace
    }

    pub fn instrumented_toy(&self) -> PathBuf {
        files_in(&self.path("cache/projects"))[0].join("instrumented/release/toyc")
    }

    /// How often each line of the toy runs on these programs, according to llvm-cov.
    pub fn toy_counts(&self, programs: &[String]) -> LineCounts {
        let folder = tempfile::tempdir().unwrap();
        for (index, program) in programs.iter().enumerate() {
            self.write("alone.rs", program);
            let profile = folder.path().join(format!("{index}%c.profraw"));
            let mut toy = Command::new(self.instrumented_toy());
            toy.arg(self.path("alone.rs"))
                .env("LLVM_PROFILE_FILE", profile);
            toy.output().unwrap();
        }
        Llvm::merge(&files_in(folder.path()), &[self.instrumented_toy()]).lines("/toy/")
    }

    /// The lines of the toy that these programs reach, according to llvm-cov.
    pub fn toy_lines(&self, programs: &[String]) -> Lines {
        let counts = self.toy_counts(programs).into_iter();
        counts
            .filter(|(_, count)| *count > 0)
            .map(|(line, _)| line)
            .collect()
    }

    /// Builds the toy in the layout that `x.py` gives rustc, and returns the launcher and the shared
    /// driver library. Without LLVM's continuous mode, a crash of this build leaves no profile.
    pub fn build_toy_as_rustc(&self, name: &str, flags: &[&str]) -> [PathBuf; 2] {
        self.write("compiler/rustc_driver/src/lib.rs", DRIVER)
            .write("compiler/rustc/src/main.rs", MAIN);
        let [library, launcher] =
            ["lib/librustc_driver-0.so", "bin/rustc"].map(|file| self.path(name).join(file));
        let rustc = |output: &PathBuf| {
            std::fs::create_dir_all(output.parent().unwrap()).unwrap();
            let mut rustc = Command::new("rustc");
            rustc.args([
                "--edition=2024",
                "-Cprefer-dynamic",
                "-Crpath",
                "-Awarnings",
                "-o",
            ]);
            rustc.arg(output).args(flags).current_dir(self.path(""));
            rustc
        };
        let driver = [
            "compiler/rustc_driver/src/lib.rs",
            "--crate-type=dylib",
            "--crate-name=toy_driver",
        ];
        expect(rustc(&library).args(driver), 0);
        let link = format!("--extern=toy_driver={}", library.display());
        expect(
            rustc(&launcher).args(["compiler/rustc/src/main.rs", &link]),
            0,
        );
        // A real build of rustc has its own copy of the standard library too.
        let std_folder = expect(Command::new("rustc").arg("--print=target-libdir"), 0).stdout;
        for file in files_in(std_folder.trim().as_ref()) {
            if file.extension().is_some_and(|extension| extension == "so") {
                std::fs::copy(&file, library.with_file_name(file.file_name().unwrap())).unwrap();
            }
        }
        [launcher, library]
    }

    /// The programs of a trial, in order.
    pub fn programs(&self, results: &str, fuzzer: &str, trial: u32) -> Vec<String> {
        let records = self.records(results).into_iter();
        let count = records
            .filter(|record| record["fuzzer"] == fuzzer && record["trial"] == trial)
            .count();
        (0..count)
            .map(|index| {
                self.run(&format!("show {results} {fuzzer} {trial} {index}"), 0)
                    .stdout
            })
            .collect()
    }
}
