use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::output::remark;
use crate::suite::READY_SUITES;
use crate::util::error::{bad_input, suggest};

const FILE: &str = "suite.toml";

#[derive(clap::Args)]
pub struct Args {
    /// The suite to start from, such as quick, standard, coverage, paper, ablations, contamination, checkpoints or detection
    #[arg(default_value = "quick")]
    name: String,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let name = &self.name;
        let suite = READY_SUITES
            .get_file(format!("{}.toml", name.to_lowercase()))
            .filter(|_| !name.contains('/'))
            .ok_or_else(|| {
                let names: Vec<&str> = READY_SUITES
                    .files()
                    .filter_map(|file| file.path().file_stem()?.to_str())
                    .collect();
                bad_input!(
                    "there is no ready suite `{name}`; {}",
                    suggest(name, &names)
                )
            })?;
        let text = suite
            .contents_utf8()
            .context("a ready suite is not UTF-8")?;
        if !write_new(Path::new(FILE), text.as_bytes())? {
            return Err(bad_input!(
                "{FILE} already exists and is left as it is; move it away first"
            ));
        }
        let configurations = READY_SUITES.dirs().flat_map(|folder| folder.files());
        for file in configurations.filter(|file| text.contains(&*file.path().to_string_lossy())) {
            // The configuration's `out` is a path in clozebench's repository, so it is dropped.
            let lines = file
                .contents_utf8()
                .unwrap_or_default()
                .split_inclusive('\n')
                .filter(|line| !line.starts_with("out ="));
            let done = if write_new(file.path(), lines.collect::<String>().as_bytes())? {
                "wrote"
            } else {
                "kept your"
            };
            remark(format_args!("{done} {}", file.path().display()));
        }
        remark(format_args!(
            "wrote {FILE}; now try `clozebench run {FILE}`"
        ));
        Ok(())
    }
}

/// False if there is such a file already.
fn write_new(path: &Path, contents: &[u8]) -> Result<bool> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder.with_context(|| format!("cannot make the folder of {}", path.display()))?;
    match std::fs::File::create_new(path).and_then(|mut file| file.write_all(contents)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        written => written
            .map(|()| true)
            .with_context(|| format!("cannot write {}", path.display())),
    }
}
