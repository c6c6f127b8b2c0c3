//! The Kaplan-Meier estimate of the time to an event that some trials never see.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub time: f64,
    /// Whether the event happened at `time`. If not, the trial ended then and is censored.
    pub came: bool,
}

/// Each time at which the event happened, with the probability of surviving past that time.
#[derive(Debug)]
pub struct Survival(pub Vec<(f64, f64)>);

impl Survival {
    pub fn of(waits: &[Wait]) -> Self {
        let mut waits = waits.to_vec();
        waits.sort_by(|a, b| a.time.total_cmp(&b.time));
        let (mut waiting, mut chance, mut steps) = (waits.len(), 1.0, Vec::new());
        for together in waits.chunk_by(|a, b| a.time == b.time) {
            let events = together.iter().filter(|wait| wait.came).count();
            if events > 0 {
                chance *= 1.0 - events as f64 / waiting as f64;
                steps.push((together[0].time, chance));
            }
            waiting -= together.len();
        }
        Self(steps)
    }

    /// The first time by which the event has happened with a probability of at least one half.
    pub fn median(&self) -> Option<f64> {
        let step = self.0.iter().find(|(_, chance)| *chance <= 0.5 + 1e-12);
        step.map(|&(time, _)| time)
    }
}
