use std::path::PathBuf;

use anyhow::Result;

use super::output;
use crate::record::{LanguageId, MAX_PROGRAM_BYTES};
use crate::report::printable;
use crate::util::error::bad_input;
use crate::util::{interrupt, text};

const PREVIEW_CHARS: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    /// Print a JSON object for each hole
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let bytes = text::read_bytes(&self.file, MAX_PROGRAM_BYTES)?;
        // Offsets are into the file as saved, so it is not decoded.
        let source = text::utf8(&bytes).map_err(|error| error.in_file(&self.file))?;
        let (copy, language) = (source.to_owned(), LanguageId::of_file(&self.file));
        let holes = interrupt::run_interruptibly(move || Ok(language.holes(&copy)))?
            .map_err(|error| bad_input!("{}: {error}", self.file.display()))?;
        for hole in holes {
            interrupt::check()?;
            if self.json {
                output::print_line(serde_json::to_string(&hole)?)?;
                continue;
            }
            let mut content = with_single_spaces(hole.content(source));
            let preview: String = content.by_ref().take(PREVIEW_CHARS).collect();
            let more = if content.next().is_some() { "…" } else { "" };
            let (kind, range) = (
                hole.kind.to_string(),
                format!("{}..{}", hole.start, hole.end),
            );
            output::print_line(
                format!("{kind:<8}{range:<13}{}{more}", printable(&preview)).trim_end(),
            )?;
        }
        Ok(())
    }
}

/// The words of `text`, each after one space. It reads no further than it is asked to, however long
/// a word is.
fn with_single_spaces(text: &str) -> impl Iterator<Item = char> {
    let before = " ".chars().chain(text.chars());
    let pairs = before.zip(text.chars()).filter(|(_, c)| !c.is_whitespace());
    pairs.flat_map(|(before, c)| before.is_whitespace().then_some(' ').into_iter().chain([c]))
}
