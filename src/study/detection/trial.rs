//! One detector's answers to every sample.

use std::collections::HashSet;

use anyhow::Result;
use rand::seq::SliceRandom;

use crate::detector::{Detector, Request, Setting};
use crate::record::TrialStatus;
use crate::record::detection::{AnswerRecord, Protocol, Sample, TrialEnd};
use crate::runner::in_order;
use crate::store::AnswersFolder;
use crate::suite::DetectorRow;
use crate::util::error::Interrupted;
use crate::util::random::Stream;
use crate::util::text::counted;
use crate::util::{clock, interrupt, progress};

/// Asks about the samples that `folder` has no answer for. A detector that fails ends only its trial.
pub fn run(
    detector: &dyn Detector,
    row: &DetectorRow,
    trial: u32,
    samples: &[Sample],
    folder: &AnswersFolder,
    setting: Setting,
) -> Result<()> {
    let (suite, (mut writer, earlier)) = (setting.suite, folder.open()?);
    let answered: HashSet<_> = earlier
        .iter()
        .map(|record| (record.split as usize, &record.sample))
        .collect();
    let mut order = Vec::from_iter(samples);
    if suite.protocol == Protocol::LeakFree {
        order.shuffle(
            &mut Stream::new(suite.seed)
                .named("order")
                .at(trial.into())
                .rng(),
        );
    }
    order.retain(|sample| !answered.contains(&(sample.split as usize, &sample.id)));

    let label = format!("trial {trial}/{} {}", suite.trials, row.name);
    let (bar, started) = (progress::items(&label, samples.len() as u64), clock::now());
    bar.set_position(earlier.len() as u64);
    // The checkpoints of a model share their draws, and so do the splits of a sample.
    let stream = Stream::new(suite.seed)
        .named(row.role.series.as_ref().unwrap_or(&row.name))
        .at(trial.into());
    let ask = |sample: &Sample| {
        interrupt::check()?;
        let started = clock::now();
        let response = detector.detect(&Request {
            sample,
            trial,
            stream: stream.named(&sample.id),
        })?;
        let record = AnswerRecord {
            detector: row.name.clone(),
            trial,
            split: sample.split,
            sample: sample.id.clone(),
            response,
            seconds: clock::since(started).as_secs_f64(),
        };
        Ok((record, sample.alias.clone()))
    };
    let (workers, mut problems) = (detector.workers(setting.jobs), Vec::new());
    let asked = in_order(
        order.into_iter(),
        (workers, workers),
        ask,
        |(record, alias)| {
            problems.extend(record.response.problem.clone());
            writer.append(&record, &alias).map(|()| bar.inc(1))
        },
    );
    let count = bar.position();
    bar.finish_and_clear();

    let (status, error) = match &asked {
        Ok(()) => (TrialStatus::Complete, None),
        Err(error) if error.is::<Interrupted>() || interrupt::raised() => {
            (TrialStatus::Interrupted, None)
        }
        Err(error) => (TrialStatus::Failed, Some(format!("{error:#}"))),
    };
    let mut line = format!(
        "{label}: {} in {:.1} s",
        counted(count, "sample"),
        clock::since(started).as_secs_f64()
    );
    line.extend(problems.first().map(|first| {
        format!(
            ", {} without a valid answer (the first: {first:.200})",
            problems.len()
        )
    }));
    line.extend(error.as_ref().map(|error| format!(", FAILED: {error}")));
    progress::remark(line.replace(char::is_control, " "));
    writer.finish(&TrialEnd { status, error })?;
    interrupt::check()
}
