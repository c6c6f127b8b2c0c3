//! A plot, apart from any way of drawing it.

use crate::record::Estimate;
use crate::stats::median;

/// Okabe and Ito's colours, which most colour-blind readers can tell apart, then five more.
const COLOURS: [u32; 12] = [
    0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0xE69F00, 0x56B4E9, 0x000000, 0x882255, 0x999933,
    0x332288, 0x888888, 0x8C510A,
];

#[derive(Clone, Copy)]
pub enum PlotFormat {
    Svg,
    Pgfplots,
}

pub enum Plot {
    /// `x` and `y` name the axes.
    Curves {
        curves: Vec<Curve>,
        x: &'static str,
        y: String,
    },
    /// Each row's name and values.
    Boxes {
        rows: Vec<(String, Vec<f64>)>,
        axis: String,
    },
}

pub struct Curve {
    pub name: String,
    pub points: Vec<(f64, Estimate)>,
}

impl Curve {
    /// Whether it is a few measurements, each of which is marked.
    pub fn has_dots(&self) -> bool {
        self.points.len() < 20 && self.points.iter().all(|point| point.1.interval.is_some())
    }
}

/// The red, green and blue of the row with this index.
pub fn colour(index: usize) -> [u8; 3] {
    let [_, colour @ ..] = COLOURS[index % COLOURS.len()].to_be_bytes();
    colour
}

/// The least value, the quartiles and the most. The outer quartiles are the medians of the lower and
/// the upper half, as Tukey has them.
pub fn five_numbers(values: &[f64]) -> Option<[f64; 5]> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (lower, upper) = (
        &sorted[..sorted.len().div_ceil(2)],
        &sorted[sorted.len() / 2..],
    );
    Some([
        *sorted.first()?,
        median(lower),
        median(&sorted),
        median(upper),
        *sorted.last()?,
    ])
}
