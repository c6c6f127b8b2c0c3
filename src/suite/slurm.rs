//! The `[slurm]` table: what each task asks of a cluster.

use std::time::Duration;

use anyhow::Result;

use super::keys;
use super::section::{Section, Value};
use crate::util::units;

#[derive(Clone, Debug, Default)]
pub struct Slurm {
    pub partition: Option<String>,
    /// The partition for tasks with GPUs, if it differs from `partition`.
    pub gpu_partition: Option<String>,
    pub time: Option<Duration>,
    /// In bytes.
    pub memory: Option<u64>,
    pub cpus: Option<usize>,
    /// What follows `gpu:` in `--gres`.
    pub gpus: Option<String>,
    /// Further arguments of `sbatch`.
    pub options: Vec<String>,
}

impl Slurm {
    pub(super) fn read(section: &Section) -> Result<Self> {
        section.allow(keys::SLURM, keys::misplaced_key_hint)?;
        let (mut slurm, name) = (Self::default(), |value: &Value| value.label().map(Some));
        section.set("partition", &mut slurm.partition, name)?;
        section.set("gpu_partition", &mut slurm.gpu_partition, name)?;
        section.set("time", &mut slurm.time, |value| {
            value.parsed(time).map(Some)
        })?;
        section.set("memory", &mut slurm.memory, |value| {
            value.parsed(memory).map(Some)
        })?;
        section.set("cpus", &mut slurm.cpus, |value| {
            value.integer(1..=1024).map(Some)
        })?;
        section.set("gpus", &mut slurm.gpus, |value| match name(value) {
            Ok(typed) => Ok(typed),
            Err(_) => value
                .integer(0..=64)
                .map(|count: u8| (count > 0).then(|| count.to_string())),
        })?;
        section.set("options", &mut slurm.options, options)?;
        Ok(slurm)
    }
}

/// A duration, or Slurm's own `HOURS:MINUTES:SECONDS` or `DAYS-HOURS[:MINUTES[:SECONDS]]`.
fn time(text: &str) -> Result<Duration, String> {
    let (days, clock) = match text.trim().split_once('-') {
        Some(parts) => parts,
        None if text.matches(':').count() == 2 => ("0", text.trim()),
        None => return units::duration(text),
    };
    let parts = clock
        .splitn(3, ':')
        .zip(["h", "m", "s"])
        .map(|(count, unit)| format!(" {count}{unit}"));
    units::duration(&format!("{days}d{}", parts.collect::<String>()))
        .or_else(|_| units::duration(text))
}

/// To Slurm, `16G` is 16 GiB.
fn memory(text: &str) -> Result<u64, String> {
    match text.trim().to_uppercase().ends_with(['K', 'M', 'G', 'T']) {
        true => units::memory(&format!("{}iB", text.trim())),
        false => units::memory(text),
    }
}

fn options(value: &Value) -> Result<Vec<String>> {
    // clozebench relies on these options to submit its tasks and find them in the queue.
    const OURS: [&str; 7] = [
        "--array",
        "-a",
        "--job-name",
        "-J",
        "--comment",
        "--wrap",
        "--wait",
    ];
    let words = value.words()?;
    match words
        .iter()
        .find(|word| OURS.contains(&word.split('=').next().unwrap_or_default()))
    {
        Some(word) => Err(value.error(format!("`{word}` is for clozebench to set"), "remove it")),
        None => Ok(words),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_time_is_read_in_either_spelling() {
        for text in ["1-02:30", "1-02:30:00", "26:30:00", "26h 30m"] {
            assert_eq!(super::time(text).unwrap().as_secs(), 26 * 3600 + 30 * 60);
        }
        assert!(super::time("2:30").is_err());
        assert_eq!(super::memory("16g"), Ok(16 << 30));
    }
}
