//! Finds Gleam, Erlang and Node, and what each needs in order to run confined.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::oracle::toolchain;
use crate::process::{self, Job};
use crate::util::error::bad_input;

const HOW_TO_INSTALL: &str = "install all three of Gleam, Erlang and Node, as with `micromamba create -p DIR -c conda-forge gleam=1.14.0 erlang nodejs`, and put DIR/bin on PATH";

pub struct Tools {
    pub gleam: PathBuf,
    pub erl: PathBuf,
    pub node: PathBuf,
    /// Such as `gleam 1.14.0 (Erlang/OTP 29, Node v26.10.0)`.
    pub version: String,
    /// The JavaScript that all compiled modules import.
    pub prelude: String,
    pub readable: Vec<PathBuf>,
}

impl Tools {
    /// `name` is a command, or a path from `base`. Erlang and Node are looked for beside it, and then on `PATH`.
    pub fn find(name: &str, base: &Path) -> Result<Self> {
        let missing = |name: &str| bad_input!("cannot find `{name}`; {HOW_TO_INSTALL}");
        let gleam = toolchain::locate(name, base).ok_or_else(|| missing(name))?;
        let ask = |tool: &Path, question: &[&str]| {
            Job::ask(tool, question)
                .map_err(|error| bad_input!("{error:#}\nMend that, or {HOW_TO_INSTALL}."))
        };
        // What is on PATH may be a version manager's script, so each says where it really is.
        let place_and_version = |name: &str, question: &[&str]| {
            let beside = process::locate(&gleam.with_file_name(name).to_string_lossy(), base);
            let found = beside.or_else(|| process::locate(name, base));
            let answer = ask(&found.ok_or_else(|| missing(name))?, question)?;
            let (place, version) = answer.rsplit_once('\n').ok_or_else(|| missing(name))?;
            anyhow::Ok((PathBuf::from(place), version.to_owned()))
        };
        let version = ask(&gleam, &["--version"])?;
        if !version.starts_with("gleam ") {
            return Err(bad_input!(
                "`{name} --version` does not name Gleam; give the path of a `gleam`"
            ));
        }
        let about_erlang =
            r#"io:format("~ts~n~s", [code:root_dir(), erlang:system_info(otp_release)]), halt()."#;
        let (root, otp) = place_and_version(
            "erl",
            &["-noinput", "-boot", "no_dot_erlang", "-eval", about_erlang],
        )?;
        let (node, release) = place_and_version(
            "node",
            &["-p", r#"process.execPath + "\n" + process.version"#],
        )?;
        let gleam = gleam.canonicalize()?;
        // Their shared libraries are in the `lib` that holds Erlang, and in the one beside Node's `bin`.
        let libraries = [
            root.parent().map(Path::to_owned),
            node.ancestors().nth(2).map(|prefix| prefix.join("lib")),
        ];
        let libraries = libraries
            .into_iter()
            .flatten()
            .filter(|folder| folder.ends_with("lib"));
        let own = [
            gleam.clone(),
            root.clone(),
            node.clone(),
            "/usr/share/nodejs".into(),
        ];
        Ok(Self {
            version: format!("{version} (Erlang/OTP {otp}, Node {release})"),
            prelude: ask(&gleam, &["export", "javascript-prelude"])?,
            readable: libraries.chain(own).collect(),
            erl: root.join("bin/erl"),
            gleam,
            node,
        })
    }
}
