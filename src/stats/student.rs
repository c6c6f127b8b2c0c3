//! Student's t distribution, for a whole number of degrees of `freedom`.

use std::f64::consts::FRAC_2_PI;

/// The chance of a value above `t`, which must not be negative. The series is finite (Abramowitz and
/// Stegun, 26.7.3 and 26.7.4).
pub fn chance_above(t: f64, freedom: usize) -> f64 {
    let angle = (t / (freedom as f64).sqrt()).atan();
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut term, mut sum) = (if is_odd { cosine } else { 1.0 }, 0.0);
    for power in (usize::from(is_odd)..freedom - 1).step_by(2) {
        sum += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    let within = if is_odd {
        FRAC_2_PI * (angle + sine * sum)
    } else {
        sine * sum
    };
    ((1.0 - within) / 2.0).max(0.0)
}

/// The value that is exceeded with this `chance`, which must be under a half.
pub fn exceeded_with(chance: f64, freedom: usize) -> f64 {
    let (mut low, mut high) = (0.0_f64, 1e6);
    for _ in 0..60 {
        let middle = low.midpoint(high);
        match chance_above(middle, freedom) > chance {
            true => low = middle,
            false => high = middle,
        }
    }
    high
}

#[cfg(test)]
mod tests {
    /// The expected values are those of `scipy.stats.t.isf`.
    #[test]
    fn quantiles_are_scipys() {
        for (chance, freedom, expected) in [
            (0.025, 1, 12.7062047362),
            (0.025, 2, 4.3026527297),
            (0.01, 4, 3.7469473880),
            (0.01, 5, 3.3649299989),
            (0.001, 26, 3.4349971816),
            (0.0004, 999, 3.3630942066),
        ] {
            let found = super::exceeded_with(chance, freedom);
            assert!(
                (found / expected - 1.0).abs() < 1e-8,
                "{found}, not {expected}"
            );
        }
    }
}
