//! Repeated confidence intervals (Jennison and Turnbull): a mean is looked at as its sample grows,
//! and the error rates hold over all the looks together.

use super::{ALPHA, Test, mean, student};
use crate::record::Estimate;

/// A mean difference at one look.
pub struct Look {
    /// Over all looks together, each end of the interval is wrong with a chance of at most [`ALPHA`].
    pub estimate: Estimate,
    /// Of no difference. Its `p` is corrected for the looks.
    pub test: Test,
    pub standard_error: f64,
    /// The interval's half-width, in standard errors.
    pub critical_value: f64,
}

/// The share of [`ALPHA`] that the look with this number, from 1, may spend. The shares add up to 1,
/// so there can be any number of looks.
fn share_of_alpha(look: u32) -> f64 {
    4.0 / f64::from((look + 3) * (look + 4))
}

/// `None` for fewer than two `differences`, which must be independent. `step` is the least amount by
/// which one of them can differ from another.
pub fn look_at(differences: &[f64], step: f64, look: u32) -> Option<Look> {
    let freedom = differences
        .len()
        .checked_sub(1)
        .filter(|&freedom| freedom > 0)?;
    let (value, share) = (mean(differences), share_of_alpha(look));
    // A rare event may not have come yet, so equal values do not show that there is no spread. One
    // more step of it gives about the interval of the rule of three.
    let squares = differences
        .iter()
        .map(|own| (own - value).powi(2))
        .sum::<f64>()
        + step * step;
    let standard_error = (squares / (freedom * differences.len()) as f64).sqrt();
    let critical_value = student::exceeded_with(ALPHA * share, freedom);
    let p = 2.0 * student::chance_above(value.abs() / standard_error, freedom);
    Some(Look {
        estimate: Estimate {
            value,
            interval: Some([-1.0, 1.0].map(|side| value + side * critical_value * standard_error)),
        },
        test: Test {
            p: (p / share).min(1.0),
            smallest_p: 0.0,
        },
        standard_error,
        critical_value,
    })
}
