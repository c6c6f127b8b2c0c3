//! Multiplies rows by a weight matrix that was packed beforehand.

use candle_core::{CpuStorage, CustomOp1, DType, Layout, Result, Shape, Tensor};
use half::bf16;
use rayon::prelude::*;

use super::columns::{self, Bf16Column, Column, F32Column, Int8Column, PANEL, pack};
use super::lanes::{Kernel, Lanes, dispatch, store};
use crate::suite::Precision;

/// Rows in a block, which stays in the CPU cache while the panels stream past. It is a multiple of
/// each instruction set's tallest tile.
const BLOCK: usize = 72;

enum Panels {
    Bf16(Vec<Bf16Column>),
    F32(Vec<F32Column>),
    /// With the quantisation scale of each output's weights.
    Int8(Vec<Int8Column>, Vec<f32>),
}

pub struct PackedMatrix {
    panels: Panels,
    inputs: usize,
    outputs: usize,
}

impl PackedMatrix {
    /// `weight` has a row for each output.
    pub fn new(weight: &Tensor, precision: Precision) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        let weight = weight.flatten_all()?;
        let floats = |weight: &Tensor| weight.to_dtype(DType::F32)?.to_vec1::<f32>();
        let panels = match (precision, weight.dtype()) {
            (Precision::Bf16, _) | (Precision::Auto, DType::BF16) => Panels::Bf16(pack(
                &weight.to_dtype(DType::BF16)?.to_vec1::<bf16>()?,
                inputs,
                Bf16Column::new,
            )),
            (Precision::F16, _) => Panels::F32(pack(
                &floats(&weight.to_dtype(DType::F16)?)?,
                inputs,
                F32Column,
            )),
            (Precision::F32 | Precision::Auto, _) => {
                Panels::F32(pack(&floats(&weight)?, inputs, F32Column))
            }
            (Precision::Int8, _) => {
                let (pairs, scales) = columns::quantise(&floats(&weight)?, inputs, i8::MAX.into());
                Panels::Int8(pack(&pairs, inputs.div_ceil(2), Int8Column::new), scales)
            }
        };
        Ok(Self {
            panels,
            inputs,
            outputs,
        })
    }

    fn multiply<C: Column>(&self, panels: &[C], rows: &[C::Input]) -> Vec<f32> {
        let count = self.outputs.div_ceil(PANEL);
        let inputs = panels.len() / count;
        let mut product = vec![0.0; rows.len() / inputs * self.outputs];
        for (rows, product) in rows
            .chunks(BLOCK * inputs)
            .zip(product.chunks_mut(BLOCK * self.outputs))
        {
            // Each task gets its panel's piece of every row.
            let mut pieces: Vec<_> = product
                .chunks_mut(self.outputs)
                .map(|row| row.chunks_mut(PANEL))
                .collect();
            let (height, mut targets) = (pieces.len(), Vec::with_capacity(pieces.len() * count));
            for _ in 0..count {
                targets.extend(pieces.iter_mut().filter_map(Iterator::next));
            }
            let tasks = panels
                .par_chunks(inputs)
                .zip(targets.par_chunks_mut(height));
            tasks.for_each(|(panel, targets)| {
                dispatch(PanelProduct {
                    panel,
                    rows,
                    targets,
                })
            });
        }
        product
    }

    /// Quantises the rows to 16 bits, or fewer if a 32-bit sum could otherwise overflow.
    fn multiply_int8(
        &self,
        panels: &[Int8Column],
        weight_scales: &[f32],
        rows: &[f32],
    ) -> Vec<f32> {
        let largest = i32::MAX as usize / i8::MAX as usize / self.inputs;
        let (rows, scales) =
            columns::quantise(rows, self.inputs, largest.try_into().unwrap_or(i16::MAX));
        let mut product = self.multiply(panels, &rows);
        let rows = product
            .par_chunks_mut(self.outputs)
            .zip(scales)
            .with_min_len(16);
        rows.for_each(|(row, scale)| {
            let weight_scales = &weight_scales[..row.len()];
            for output in 0..row.len() {
                row[output] *= scale * weight_scales[output];
            }
        });
        product
    }
}

impl CustomOp1 for PackedMatrix {
    fn name(&self) -> &'static str {
        "packed-matmul"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (height, width) = layout.shape().dims2()?;
        if width != self.inputs {
            candle_core::bail!(
                "rows of {width} do not fit a matrix of {} inputs",
                self.inputs
            );
        }
        let rows = super::values(storage, layout)?;
        let product = match &self.panels {
            Panels::Bf16(panels) => self.multiply(panels, rows),
            Panels::F32(panels) => self.multiply(panels, rows),
            Panels::Int8(panels, scales) => self.multiply_int8(panels, scales, rows),
        };
        Ok((CpuStorage::F32(product), (height, self.outputs).into()))
    }
}

struct PanelProduct<'a, 'b, C: Column> {
    panel: &'a [C],
    rows: &'a [C::Input],
    targets: &'a mut [&'b mut [f32]],
}

impl<C: Column> Kernel for PanelProduct<'_, '_, C> {
    #[inline(always)]
    fn run<L: Lanes>(mut self) {
        let mut row = 0;
        while row < self.targets.len() {
            row += match (self.targets.len() - row).min(L::SUMS) {
                8.. => self.rows::<L, 8>(row),
                6.. => self.rows::<L, 6>(row),
                5 => self.rows::<L, 5>(row),
                4 => self.rows::<L, 4>(row),
                3 => self.rows::<L, 3>(row),
                2 => self.rows::<L, 2>(row),
                _ => self.rows::<L, 1>(row),
            };
        }
    }
}

impl<C: Column> PanelProduct<'_, '_, C> {
    /// Computes `ROWS` rows from `first` on, and returns `ROWS`. With few registers, it pays to
    /// take more rows and half a panel at a time: each weight is then unpacked less often.
    #[inline(always)]
    fn rows<L: Lanes, const ROWS: usize>(&mut self, first: usize) -> usize {
        if 2 * ROWS <= L::SUMS {
            self.tile::<L, ROWS, 2>(first, 0);
        } else {
            self.tile::<L, ROWS, 1>(first, 0);
            self.tile::<L, ROWS, 1>(first, 1);
        }
        ROWS
    }

    /// Computes `HALVES` halves of the panel from `first_half` on, keeping the sums in registers.
    #[inline(always)]
    fn tile<L: Lanes, const ROWS: usize, const HALVES: usize>(
        &mut self,
        first: usize,
        first_half: usize,
    ) {
        let inputs = self.panel.len();
        let mut rows: [&[C::Input]; ROWS] = [&[]; ROWS];
        for row in 0..ROWS {
            rows[row] = &self.rows[(first + row) * inputs..][..inputs];
        }
        let mut sums = [[C::splat::<L>(C::Input::default()); HALVES]; ROWS];
        for input in 0..inputs {
            let column = &self.panel[input];
            let mut weights = [column.load::<L>(first_half); HALVES];
            if HALVES == 2 {
                weights[HALVES - 1] = column.load::<L>(1);
            }
            for (row, sums) in sums.iter_mut().enumerate() {
                let value = C::splat::<L>(rows[row][input]);
                for half in 0..HALVES {
                    sums[half] = C::mul_add::<L>(value, weights[half], sums[half]);
                }
            }
        }
        for row in 0..ROWS {
            for half in 0..HALVES {
                store(
                    self.targets[first + row],
                    first_half + half,
                    C::to_array::<L>(sums[row][half]),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;
    use proptest::prelude::*;

    use super::super::lanes::every_dispatch;
    use super::*;

    /// Small integers, whose products and sums are exact in any precision and order.
    fn numbers(height: usize, width: usize, salt: usize) -> Tensor {
        let values = (0..height * width).map(|at| ((at * at + at * salt) % 15) as f32 - 7.0);
        Tensor::from_iter(values, &Device::Cpu)
            .unwrap()
            .reshape((height, width))
            .unwrap()
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(40))]
        #[test]
        fn equals_candles_product(height in 1..150usize, inputs in 1..70usize, outputs in 1..100usize) {
            let (rows, weight) = (numbers(height, inputs, 3), numbers(outputs, inputs, 5));
            let expected = rows.matmul(&weight.t().unwrap()).unwrap().to_vec2::<f32>().unwrap();
            for precision in [Precision::Auto, Precision::Bf16, Precision::F16, Precision::F32, Precision::Int8] {
                let packed = PackedMatrix::new(&weight, precision).unwrap();
                let product = rows.apply_op1_no_bwd(&packed).unwrap().to_vec2::<f32>().unwrap();
                // Each weight is off by at most half of 7 / 127, and each input is at most 7.
                let slack = if precision == Precision::Int8 { 0.2 * inputs as f32 } else { 0.0 };
                for (found, expected) in product.concat().iter().zip(expected.concat()) {
                    prop_assert!((found - expected).abs() <= slack, "{found} for {expected} in {precision:?}");
                }
            }
        }
    }

    fn products_in_every_set<C: Column>(panel: &[C], rows: &[C::Input]) -> Vec<Vec<Vec<f32>>> {
        let mut products = vec![vec![vec![0.0; PANEL]; rows.len() / panel.len()]; 3];
        let mut targets: Vec<Vec<&mut [f32]>> = products
            .iter_mut()
            .map(|rows| rows.iter_mut().map(|row| &mut row[..]).collect())
            .collect();
        let sets = every_dispatch().zip(&mut targets);
        let ran = sets
            .map(|(run, targets)| {
                run(PanelProduct {
                    panel,
                    rows,
                    targets,
                })
            })
            .count();
        products.truncate(ran);
        products
    }

    #[test]
    fn every_instruction_set_gives_the_product() {
        for height in 1..=17 {
            let (rows, weight) = (numbers(height, 40, 3), numbers(PANEL, 40, 5));
            let expected = rows
                .matmul(&weight.t().unwrap())
                .unwrap()
                .to_vec2::<f32>()
                .unwrap();
            let [rows, weight] = [rows, weight]
                .map(|numbers| numbers.flatten_all().unwrap().to_vec1::<f32>().unwrap());
            let halves: Vec<bf16> = weight.iter().copied().map(bf16::from_f32).collect();
            let pairs = |numbers: &[f32]| -> Vec<[i16; 2]> {
                numbers
                    .as_chunks::<2>()
                    .0
                    .iter()
                    .map(|pair| pair.map(|number| number as i16))
                    .collect()
            };
            let products = [
                products_in_every_set(&pack(&halves, 40, Bf16Column::new), &rows),
                products_in_every_set(&pack(&pairs(&weight), 20, Int8Column::new), &pairs(&rows)),
            ];
            for product in products.concat() {
                assert_eq!(product, expected);
            }
        }
    }

    #[test]
    fn integer_sums_do_not_overflow_however_many_the_inputs() {
        let ones = Tensor::ones((1, 30_001), DType::F32, &Device::Cpu).unwrap();
        let packed = PackedMatrix::new(&ones, Precision::Int8).unwrap();
        let sum = ones
            .apply_op1_no_bwd(&packed)
            .unwrap()
            .to_vec2::<f32>()
            .unwrap()[0][0];
        assert!((sum - 30_001.0).abs() < 0.1, "{sum}");
    }
}
