use anyhow::{Result, bail};
use serde::Serialize;

use super::options::{CompilerOptions, Jobs, here};
use super::output;
use crate::corpus::{Corpus, stored};
use crate::coverage::Build;
use crate::fuzzer::registry::{self, Entry};
use crate::model;
use crate::oracle::Oracle;
use crate::record::LanguageId;
use crate::report::{self, Table};
use crate::util::cache;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    compiler: CompilerOptions,
    #[command(flatten)]
    jobs: Jobs,
    /// Print a JSON object for each item
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Item {
    name: String,
    ok: bool,
    /// What is there, or how to get it.
    detail: String,
}

fn item(name: impl ToString, state: Result<String, String>) -> Item {
    Item {
        name: name.to_string(),
        ok: state.is_ok(),
        detail: state.unwrap_or_else(|cure| cure),
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        let working = |language| {
            let oracle = self.compiler.oracle_for(language, None, &self.jobs)?;
            oracle.self_test().map(|()| oracle)
        };
        let oracle = working(LanguageId::Rust);
        let version = oracle
            .as_ref()
            .map(|oracle| oracle.compiler.version.clone());
        let mut items = vec![item("rustc", version.map_err(|error| format!("{error:#}")))];
        items.extend(oracle.iter().flat_map(|oracle| {
            [
                item("confinement", confinement(oracle)),
                item("mode", Ok(mode(oracle))),
            ]
        }));
        items.push(item("device", Ok(model::describe_build())));
        for entry in registry::entries() {
            items.extend(needs_of(entry)?);
        }
        for name in ["embedded", stored::RUSTC_TESTS] {
            let corpus = Corpus::load(&[name.to_owned()], &here()?);
            let state = corpus
                .map(|corpus| counted(corpus.seeds.len(), "seed"))
                .map_err(|error| format!("{error:#}"));
            items.push(item(format!("corpus {name}"), state));
        }
        let built = Build::releases()?;
        items.push(item(
            "coverage",
            match built.is_empty() {
                true => Err("no instrumented rustc; `clozebench setup coverage` builds one".into()),
                false => Ok(format!("instrumented rustc {}", built.join(", "))),
            },
        ));
        let gleam = working(LanguageId::Gleam).map(|oracle| oracle.compiler.version);
        items.push(item(
            "gleam",
            gleam.map_err(|error| format!("only for Gleam programs: {error:#}")),
        ));
        items.push(item(
            "cache",
            cache::folder("")
                .map(|path| path.display().to_string())
                .map_err(|error| error.to_string()),
        ));
        if self.json {
            items
                .iter()
                .try_for_each(|item| output::print_line(serde_json::to_string(item)?))?;
        } else {
            let rows = items.into_iter().map(|item| {
                vec![
                    item.name,
                    if item.ok { "ok" } else { "missing" }.to_owned(),
                    item.detail,
                ]
            });
            let table = Table::of_text(
                "Only rustc is required.",
                &["what", "state", "detail"],
                rows,
            );
            output::print(report::terminal(
                &table,
                output::terminal_width().or(Some(120)),
            ))?;
        }
        if oracle.is_err() {
            bail!("there is no working compiler");
        }
        Ok(())
    }
}

fn mode(oracle: &Oracle) -> String {
    match oracle.why_fresh() {
        Some(reason) => {
            format!("fresh: the compiler starts anew for each program, because {reason}")
        }
        None => "warm: the compiler stays loaded between programs".into(),
    }
}

fn confinement(oracle: &Oracle) -> Result<String, String> {
    match oracle.confinement() {
        "none" => Err(
            "none: programs can read your files; use Linux with Landlock, or install bubblewrap"
                .into(),
        ),
        name => Ok(format!(
            "{name}: toolchain readable, scratch folder writable, no network"
        )),
    }
}

/// The model or the tool that a kind needs with its default settings, if it needs one.
fn needs_of(entry: &Entry) -> Result<Option<Item>> {
    let Some((choice, _)) = entry.schema.defaults.model() else {
        let installation = entry.installation(&here()?);
        return Ok(installation.map(|state| item(entry.schema.name, state)));
    };
    let state = match model::is_cached(choice, &here()?)? {
        true => Ok(choice.model.clone()),
        false => Err(format!(
            "{} will be downloaded by the first run that uses it",
            choice.model
        )),
    };
    Ok(Some(item("model", state)))
}
