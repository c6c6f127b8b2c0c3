//! A point estimate with its confidence interval.

use serde::Serialize;

/// A figure with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    /// `None` if the sample is too small for an interval.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    pub fn exactly(value: f64) -> Self {
        Self {
            value,
            interval: Some([value; 2]),
        }
    }
}
