use anyhow::Result;
use serde_json::json;

use super::options::{Jobs, ModelOptions, here};
use super::output::{self, remark};
use crate::corpus::Corpus;
use crate::model::Engine;
use crate::record::{LanguageId, Sampling};
use crate::report::printable;
use crate::study::fill::{TimedFills, fill_holes};
use crate::util::random::Stream;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder, or the name of a corpus
    #[arg(required = true, value_name = "FILE")]
    from: Vec<String>,
    /// Use only this many seeds, drawn at random
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Holes of each seed, drawn at random [default: all]
    #[arg(long, value_name = "N")]
    holes_per_seed: Option<usize>,
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// Zero is greedy
    #[arg(long, default_value_t = Sampling::default().temperature, value_parser = temperature)]
    temperature: f32,
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = clap::value_parser!(u16).range(1..=8192))]
    max_new_tokens: u16,
    #[command(flatten)]
    jobs: Jobs,
    /// Print a JSON object for each hole, then one with the total time
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
}

fn temperature(text: &str) -> Result<f32, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number| (0.0..=100.0).contains(number));
    number.ok_or("use a number from 0 to 100")
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (mut corpus, stream) = (
            Corpus::load_in(
                LanguageId::of_file(self.from[0].as_ref()),
                &self.from,
                &here()?,
            )?,
            Stream::new(self.seed),
        );
        if let Some(size) = self.sample {
            corpus.sample(size, stream.named("sample"));
        }
        let sampling = Sampling {
            temperature: self.temperature,
            max_new_tokens: self.max_new_tokens.into(),
            ..Sampling::default()
        };
        let engine = Engine::start(&self.model.choice()?, sampling, &here()?, self.jobs.count())?;
        let holes_per_seed = self.holes_per_seed.unwrap_or(usize::MAX);
        let TimedFills { fills, seconds } =
            fill_holes(&engine, &corpus.seeds, holes_per_seed, sampling, stream)?;
        for (seed, hole, fill) in &fills {
            let (name, original) = (&seed.name, hole.content(&seed.program.text));
            output::print_line(match self.json {
                true => json!({
                    "seed": name, "kind": hole.kind, "start": hole.start, "end": hole.end, "original": original,
                    "fill": fill.text, "closed": fill.is_closed, "tokens": fill.tokens,
                    "tokens_in": fill.prompt_tokens,
                    "program": hole.refill(&seed.program.text, &fill.text),
                })
                .to_string(),
                false => {
                    let remark = if fill.is_closed { "" } else { " (unclosed)" };
                    printable(&format!("{name}: {} at {}: {original:?} -> {:?}{remark}", hole.kind, hole.start, fill.text))
                }
            })?;
        }
        if self.json {
            return output::print_line(
                json!({ "fills": fills.len(), "seconds": seconds, "model": engine.info() }),
            );
        }
        remark(format_args!(
            "{} in {seconds:.1} s",
            counted(fills.len(), "fill")
        ));
        Ok(())
    }
}
