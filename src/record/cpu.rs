//! How much of the processor a trial used, and how much it would have used on an idle machine.

use serde::{Deserialize, Serialize};

/// A trial that got less than this share of the processor was starved.
pub const STARVED_BELOW: f64 = 0.8;

/// From the start of a trial, for clozebench and all its children. It is measured only under a
/// budget of time or of processor time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuUse {
    pub cpu_seconds: f64,
    /// The time that up to `--jobs` threads spent on a processor or waiting for one. It is estimated
    /// from samples, and only on Linux.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_wanted_seconds: Option<f64>,
}

impl CpuUse {
    /// The share of the processor time that it wanted which a trial of `seconds` got. A trial that
    /// mostly waits for something else, such as a server, loses only the time that it was kept from
    /// a processor.
    pub fn share(self, seconds: f64) -> Option<f64> {
        let wanted = self.cpu_wanted_seconds?;
        let withheld = (wanted - self.cpu_seconds).max(0.0);
        (seconds > 0.0).then(|| 1.0 - withheld / wanted.max(seconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_time_that_was_wanted_and_withheld_lowers_the_share() {
        let share_in_ten_seconds = |cpu_seconds, wanted| {
            let used = CpuUse {
                cpu_seconds,
                cpu_wanted_seconds: wanted,
            };
            used.share(10.0)
        };
        // Four busy jobs on four cores, on two, and on more than they asked for.
        assert_eq!(share_in_ten_seconds(40.0, Some(40.0)), Some(1.0));
        assert_eq!(share_in_ten_seconds(20.0, Some(40.0)), Some(0.5));
        assert_eq!(share_in_ten_seconds(41.0, Some(40.0)), Some(1.0));
        // A trial that waits for a server, and was kept from a processor for half a second.
        assert_eq!(share_in_ten_seconds(0.5, Some(1.0)), Some(0.95));
        assert_eq!(share_in_ten_seconds(5.0, None), None);
    }
}
