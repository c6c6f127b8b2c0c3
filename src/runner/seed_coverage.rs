//! What the whole corpus covers unchanged: the baseline for "lines beyond the seeds". It is
//! measured once for each compiler and corpus, and cached.

use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::focus::seeds_that_reach;
use super::in_order_and_bounded;
use super::screened_corpus::ScreenedCorpora;
use crate::corpus::{Corpus, Seed};
use crate::coverage::{Focus, Measured, Meter, SeedLines, Tally};
use crate::record::{
    Amounts, ByCrate, CompileMode, CoverageInfo, FocusInfo, FocusTable, LineSet, LineTable, Noise,
    Outcome, Program, Runs, Verdict, short_hash,
};
use crate::store::{read_packed, write_packed};
use crate::util::{cache, progress, text};

const FORMAT_VERSION: u32 = 1;
const SAVE_EVERY: Duration = Duration::from_secs(60);
/// How many seeds are compiled twice more, to see how much coverage varies by itself.
const NOISE_SEEDS: usize = 200;

type Screened<'a> = (&'a Seed, &'a Verdict);

pub struct MeasuredSeeds<'a> {
    meter: &'a Meter,
    lines: LineSet,
    crates: ByCrate,
    lost: u64,
    other_outcomes: u64,
    noise: Noise,
    counters: Vec<u64>,
    focus: Option<(FocusInfo, FocusTable)>,
}

/// Saved as it goes, so that an interrupted measurement goes on where it was.
#[derive(Default, Serialize, Deserialize)]
struct Saved {
    seeds: usize,
    lost: u64,
    other_outcomes: u64,
    counters: Vec<u64>,
    noise: Option<Noise>,
    /// Whether the noise compares a warm pass with a fresh one.
    #[serde(default)]
    was_warm: bool,
}

impl<'a> MeasuredSeeds<'a> {
    /// `verdicts` are the plain compiler's, one for each seed.
    pub fn of(corpus: &Corpus, verdicts: &[Verdict], meter: &'a Meter) -> Result<Self> {
        let seeds: Vec<Screened> = corpus.seeds.iter().zip(verdicts).collect();
        let key =
            serde_json::to_vec(&(FORMAT_VERSION, meter.oracle.fingerprint()?, corpus.hash()))?;
        let path = cache::folder("seed-coverage")?
            .join(format!("{}.json.gz", short_hash(blake3::hash(&key))));
        let mut tally = meter.tally();
        let mut saved = read_packed::<Saved>(&path)
            .ok()
            .filter(|saved| {
                saved.seeds <= corpus.seeds.len() && tally.add_counters(&saved.counters).is_ok()
            })
            .unwrap_or_default();
        let (left, mut last_save) = (&seeds[saved.seeds..], Instant::now());
        let is_warm = meter.mode() == CompileMode::Warm;
        let noise = match saved.noise.filter(|_| saved.was_warm || !is_warm) {
            Some(noise) => noise,
            None => {
                let each = SeedLines::new(meter)?;
                let measured = measure(
                    meter,
                    left,
                    "seeds",
                    |(seed, verdict)| {
                        let measured = meter.measure(&seed.program, Some(verdict.outcome))?;
                        each.keep(&seed.program, &measured);
                        Ok(measured)
                    },
                    &mut tally,
                    |tally, is_lost, differs| {
                        saved.other_outcomes += u64::from(differs);
                        (saved.seeds, saved.lost) =
                            (saved.seeds + 1, saved.lost + u64::from(is_lost));
                        if last_save.elapsed() >= SAVE_EVERY {
                            last_save = Instant::now();
                            saved.save(tally, &path);
                        }
                    },
                );
                let noise = measured.and_then(|()| noise(meter, &seeds, &tally.lines()));
                (saved.noise, saved.was_warm) = (noise.as_ref().ok().copied(), is_warm);
                saved.save(&tally, &path);
                noise?
            }
        };
        if saved.lost > 0 {
            eprintln!(
                "warning: {} left no coverage; to measure them again, remove {}",
                text::counted(saved.lost, "seed"),
                path.display()
            );
        }
        Ok(Self {
            meter,
            lines: tally.lines(),
            crates: tally.amounts(),
            lost: saved.lost,
            other_outcomes: saved.other_outcomes,
            noise,
            counters: tally.counters().to_vec(),
            focus: None,
        })
    }

    /// The union of two corpora's coverage. The noise is taken from `self`.
    pub fn and(self, other: Self) -> Result<Self> {
        let mut tally = self.meter.tally();
        tally.add_counters(&self.counters)?;
        tally.add_counters(&other.counters)?;
        Ok(Self {
            lines: tally.lines(),
            crates: tally.amounts(),
            lost: self.lost + other.lost,
            other_outcomes: self.other_outcomes + other.other_outcomes,
            counters: tally.counters().to_vec(),
            ..self
        })
    }

    /// Picks the seeds that reach `focus`.
    pub fn aim_at(&mut self, focus: &Focus, corpora: &ScreenedCorpora) -> Result<()> {
        let seeds = seeds_that_reach(focus, corpora, self.meter)?;
        let info = FocusInfo {
            hash: focus.hash()?,
            lines: focus.lines.count_ones(..) as u64,
            lines_covered_by_seeds: focus.lines.intersection_count(&self.lines) as u64,
            seeds_picked: seeds.values().map(|picked| picked.len() as u64).sum(),
        };
        let lines = Runs::of(&focus.lines);
        self.focus = Some((info, FocusTable { lines, seeds }));
        Ok(())
    }

    pub fn info(&self, levels: &[f64]) -> Result<CoverageInfo> {
        let meter = self.meter;
        Ok(CoverageInfo {
            compiler: meter.oracle.info()?,
            map_hash: meter.map.hash()?,
            scope: meter.subject.scope().to_owned(),
            total: Amounts::of_all(&meter.map.totals()),
            seeds: Amounts::of_all(&self.crates),
            seeds_lost: self.lost,
            seeds_with_other_outcome: self.other_outcomes,
            noise: self.noise,
            continuous: meter.is_continuous(),
            levels: levels.to_vec(),
            mode: Some(meter.mode()),
            focus: self.focus.as_ref().map(|(info, _)| info.clone()),
        })
    }

    pub fn line_table(&self) -> LineTable {
        LineTable {
            files: self.meter.map.files.clone(),
            total: self.meter.map.totals(),
            seeds: self.crates.clone(),
            seed_lines: Runs::of(&self.lines),
            focus: self.focus.as_ref().map(|(_, table)| table.clone()),
        }
    }
}

impl Saved {
    /// Errors are ignored, since the cache only saves time.
    fn save(&mut self, tally: &Tally, path: &Path) {
        self.counters = tally.counters().to_vec();
        let _ = write_packed(path, self);
    }
}

/// Adds the seeds to the tally in order. `after_each` is told whether the seed's counters were
/// lost, and whether its outcome differed from the plain compiler's.
fn measure(
    meter: &Meter,
    seeds: &[Screened],
    what: &str,
    measure_one: impl Fn(&Screened) -> Result<Measured> + Sync,
    tally: &mut Tally,
    mut after_each: impl FnMut(&Tally, bool, bool) + Send,
) -> Result<()> {
    let label = format!("measuring the coverage of {what}");
    if !std::io::stderr().is_terminal() {
        eprintln!("{label}: {}", text::counted(seeds.len(), "program"));
    }
    let (bar, jobs) = (
        progress::items(&label, seeds.len() as u64),
        meter.oracle.jobs(),
    );
    let work = |(index, seed)| Ok((index, measure_one(seed)?));
    in_order_and_bounded((0_u64..).zip(seeds), jobs, work, |(index, measured)| {
        // After an interrupt, a result can arrive although an earlier one never did.
        if index == bar.position() {
            tally.add(measured.counts.as_deref().unwrap_or_default());
            let plain = seeds[index as usize].1.outcome;
            after_each(tally, measured.counts.is_none(), measured.outcome != plain);
            bar.inc(1);
        }
        Ok(())
    })
}

fn noise(meter: &Meter, seeds: &[Screened], covered: &LineSet) -> Result<Noise> {
    let count = seeds.len().min(NOISE_SEEDS);
    let sample: Vec<Screened> = (0..count)
        .map(|index| seeds[index * seeds.len() / count])
        .collect();
    let pass = |measure_one: fn(&Meter, &Program, Option<Outcome>) -> Result<Measured>| -> Result<LineSet> {
        let mut tally = meter.tally();
        measure(
            meter,
            &sample,
            "some seeds again, for its noise",
            |(seed, verdict)| measure_one(meter, &seed.program, Some(verdict.outcome)),
            &mut tally,
            |_, _, _| {},
        )?;
        Ok(tally.lines())
    };
    // One pass is fresh, so that the noise would show any line on which a warm compiler differs.
    let (first, second) = (pass(Meter::measure)?, pass(Meter::measure_fresh)?);
    Ok(Noise {
        seeds: count as u64,
        differing_lines: first.symmetric_difference_count(&second) as u64,
        lines_beyond_seeds: (&first | &second).difference_count(covered) as u64,
    })
}
