//! The forms in which a packed matrix holds its weights.

use half::bf16;
use rayon::prelude::*;

use super::lanes::{IntLanes, Kernel, Lanes, WIDTH, dispatch};

/// Outputs computed together. A panel holds their weights, input by input.
pub const PANEL: usize = 2 * WIDTH;

/// A panel's weights for one input, in two halves, and the arithmetic that goes with them.
pub trait Column: Sync {
    type Input: Copy + Default + Sync;
    type Vector<L: Lanes>: Copy;

    fn load<L: Lanes>(&self, half: usize) -> Self::Vector<L>;
    fn splat<L: Lanes>(input: Self::Input) -> Self::Vector<L>;
    fn mul_add<L: Lanes>(
        input: Self::Vector<L>,
        weights: Self::Vector<L>,
        sum: Self::Vector<L>,
    ) -> Self::Vector<L>;
    fn to_array<L: Lanes>(sum: Self::Vector<L>) -> [f32; WIDTH];
}

#[repr(align(64))]
pub struct Bf16Column([u32; WIDTH]);

#[repr(align(64))]
pub struct F32Column(pub [[f32; WIDTH]; 2]);

/// Holds the weights of two inputs, since processors multiply 16-bit integers in pairs.
#[repr(align(64))]
pub struct Int8Column([[[i8; 2]; WIDTH]; 2]);

impl Bf16Column {
    pub fn new([low, high]: [[bf16; WIDTH]; 2]) -> Self {
        let mut pairs = [0; WIDTH];
        for lane in 0..WIDTH {
            pairs[lane] = u32::from(low[lane].to_bits()) | u32::from(high[lane].to_bits()) << 16;
        }
        Self(pairs)
    }
}

impl Int8Column {
    pub fn new(halves: [[[i16; 2]; WIDTH]; 2]) -> Self {
        let mut narrow = [[[0; 2]; WIDTH]; 2];
        for output in 0..PANEL {
            let [first, second] = halves[output / WIDTH][output % WIDTH];
            narrow[output / WIDTH][output % WIDTH] = [first as i8, second as i8];
        }
        Self(narrow)
    }
}

/// Weights that are multiplied as `f32`.
pub trait FloatColumn: Sync {
    fn floats<L: Lanes>(&self, half: usize) -> L;
}

impl FloatColumn for Bf16Column {
    #[inline(always)]
    fn floats<L: Lanes>(&self, half: usize) -> L {
        L::widen(&self.0, half == 1)
    }
}

impl FloatColumn for F32Column {
    #[inline(always)]
    fn floats<L: Lanes>(&self, half: usize) -> L {
        L::load(&self.0[half])
    }
}

impl<C: FloatColumn> Column for C {
    type Input = f32;
    type Vector<L: Lanes> = L;

    #[inline(always)]
    fn load<L: Lanes>(&self, half: usize) -> L {
        self.floats(half)
    }

    #[inline(always)]
    fn splat<L: Lanes>(input: f32) -> L {
        L::splat(input)
    }

    #[inline(always)]
    fn mul_add<L: Lanes>(input: L, weights: L, sum: L) -> L {
        input.mul_add(weights, sum)
    }

    #[inline(always)]
    fn to_array<L: Lanes>(sum: L) -> [f32; WIDTH] {
        sum.to_array()
    }
}

impl Column for Int8Column {
    type Input = [i16; 2];
    type Vector<L: Lanes> = L::Int;

    #[inline(always)]
    fn load<L: Lanes>(&self, half: usize) -> L::Int {
        L::Int::widen(&self.0[half])
    }

    #[inline(always)]
    fn splat<L: Lanes>(input: [i16; 2]) -> L::Int {
        L::Int::splat(input)
    }

    #[inline(always)]
    fn mul_add<L: Lanes>(input: L::Int, weights: L::Int, sum: L::Int) -> L::Int {
        input.mul_add(weights, sum)
    }

    #[inline(always)]
    fn to_array<L: Lanes>(sum: L::Int) -> [f32; WIDTH] {
        let (sums, mut floats) = (sum.to_sums(), [0.0; WIDTH]);
        for lane in 0..WIDTH {
            floats[lane] = sums[lane] as f32;
        }
        floats
    }
}

/// `weights` has a row for each output. Outputs past the last are padded with zeros.
pub fn pack<T: Copy + Default + Sync, C: Send>(
    weights: &[T],
    inputs: usize,
    column: impl Fn([[T; WIDTH]; 2]) -> C + Sync,
) -> Vec<C> {
    let columns = (0..(weights.len() / inputs).div_ceil(PANEL) * inputs)
        .into_par_iter()
        .map(|index| {
            let (first, input) = (index / inputs * PANEL, index % inputs);
            let weight = |output: usize| {
                weights
                    .get((first + output) * inputs + input)
                    .copied()
                    .unwrap_or_default()
            };
            let mut halves = [[T::default(); WIDTH]; 2];
            for lane in 0..WIDTH {
                (halves[0][lane], halves[1][lane]) = (weight(lane), weight(WIDTH + lane));
            }
            column(halves)
        });
    columns.collect()
}

/// Quantises each row to pairs of integers within `largest` of zero. Also returns each row's scale.
pub fn quantise(rows: &[f32], width: usize, largest: i16) -> (Vec<[i16; 2]>, Vec<f32>) {
    let (height, pairs_in_row) = (rows.len() / width, width.div_ceil(2));
    let (mut pairs, mut scales) = (vec![[0; 2]; height * pairs_in_row], vec![0.0; height]);
    let tasks = rows
        .par_chunks(width)
        .zip(pairs.par_chunks_mut(pairs_in_row))
        .zip(&mut scales);
    tasks.with_min_len(32).for_each(|((row, pairs), scale)| {
        dispatch(Rounding {
            row,
            largest: largest.into(),
            integers: pairs.as_flattened_mut(),
            scale,
        });
    });
    (pairs, scales)
}

struct Rounding<'a> {
    row: &'a [f32],
    largest: f32,
    integers: &'a mut [i16],
    scale: &'a mut f32,
}

impl Kernel for Rounding<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) {
        // Magnitudes order as their bits do, with NaN highest, so a NaN reaches the product.
        let mut peak = 0;
        for value in self.row {
            peak = value.abs().to_bits().max(peak);
        }
        *self.scale = f32::from_bits(peak) / self.largest;
        let inverse_scale = self.scale.max(f32::MIN_POSITIVE).recip();
        let integers = &mut self.integers[..self.row.len()];
        for index in 0..self.row.len() {
            integers[index] = (self.row[index] * inverse_scale + super::ROUNDER).to_bits() as i16;
        }
    }
}
