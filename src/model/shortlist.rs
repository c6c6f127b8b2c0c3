//! Selects each row's likeliest tokens on the device that holds the logits, so that a GPU sends
//! back a few numbers per row and not the whole vocabulary.

use candle_core::{DType, Result, Tensor};

const BLOCK: usize = 32;
/// candle sorts a row in a GPU's shared memory, which holds at most this many values.
const LONGEST_SORT: usize = 8192;

type Candidates = Vec<(u32, f32)>;

/// For each row, its `allowed` tokens or else at least its `top_k` likeliest, with their logits.
pub fn of(logits: &Tensor, top_k: usize, allowed: &[Option<&[u32]>]) -> Result<Vec<Candidates>> {
    let (mut lists, vocabulary) = (likeliest(logits, top_k)?, logits.dim(1)?);
    let constrained = || {
        allowed
            .iter()
            .enumerate()
            .filter_map(|(row, tokens)| Some((row, (*tokens)?)))
    };
    let places = constrained().flat_map(|(row, tokens)| {
        tokens
            .iter()
            .map(move |token| (row * vocabulary) as u32 + token)
    });
    let places: Vec<u32> = places.collect();
    if !places.is_empty() {
        let picked = logits
            .flatten_all()?
            .index_select(&Tensor::new(places, logits.device())?, 0)?;
        let mut picked = picked.to_dtype(DType::F32)?.to_vec1::<f32>()?.into_iter();
        for (row, tokens) in constrained() {
            lists[row] = tokens.iter().copied().zip(&mut picked).collect();
        }
    }
    Ok(lists)
}

/// Sorts only the `count` blocks with the highest maxima, which hold the `count` highest logits.
fn likeliest(logits: &Tensor, count: usize) -> Result<Vec<Candidates>> {
    let ((rows, vocabulary), device) = (logits.dims2()?, logits.device());
    let (logits, blocks) = (logits.to_dtype(DType::F32)?, vocabulary.div_ceil(BLOCK));
    if count >= blocks || blocks.max(count * BLOCK) > LONGEST_SORT {
        let whole = logits.to_vec2::<f32>()?.into_iter();
        return Ok(whole.map(|row| (0..).zip(row).collect()).collect());
    }
    let padded = match blocks * BLOCK - vocabulary {
        0 => logits,
        spare => Tensor::cat(
            &[
                logits,
                Tensor::full(f32::NEG_INFINITY, (rows, spare), device)?.contiguous()?,
            ],
            1,
        )?,
    };
    let padded = padded.reshape((rows, blocks, BLOCK))?;
    // NaN cannot be sorted. If any logit is NaN, no row gets candidates, and the caller reports
    // that.
    let is_sound = padded
        .eq(&padded)?
        .flatten_from(1)?
        .min(1)?
        .to_vec1::<u8>()?;
    if is_sound.contains(&0) {
        return Ok(vec![Vec::new(); rows]);
    }
    let best = |scores: &Tensor| {
        scores
            .arg_sort_last_dim(false)?
            .narrow(1, 0, count)?
            .contiguous()
    };
    let chosen = best(&padded.max(2)?)?;
    let spread = chosen
        .unsqueeze(2)?
        .broadcast_as((rows, count, BLOCK))?
        .contiguous()?;
    let contenders = padded.gather(&spread, 1)?.flatten_from(1)?;
    let places = best(&contenders)?;
    let values = contenders.gather(&places, 1)?.to_vec2::<f32>()?;
    let rows = chosen
        .to_vec2::<u32>()?
        .into_iter()
        .zip(places.to_vec2::<u32>()?)
        .zip(values);
    let list = |((blocks, places), values): ((Vec<u32>, Vec<u32>), Vec<f32>)| {
        let token =
            |place: u32| blocks[place as usize / BLOCK] * BLOCK as u32 + place % BLOCK as u32;
        places.into_iter().map(token).zip(values).collect()
    };
    Ok(rows.map(list).collect())
}

#[cfg(test)]
mod tests {
    use candle_core::Device;
    use proptest::prelude::*;
    use rand::seq::SliceRandom;

    use super::*;
    use crate::util::random::Stream;

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(60))]

        #[test]
        fn it_holds_the_top_of_a_full_sort(vocabulary in 8..3000_usize, top_k in 1..8_usize, seed: u64) {
            let mut logits: Vec<f32> = (0..3 * vocabulary).map(|at| -(at as f32)).collect();
            logits.shuffle(&mut Stream::new(seed).rng());
            let tensor = Tensor::from_slice(&logits, (3, vocabulary), &Device::Cpu).unwrap();
            let lists = of(&tensor, top_k, &[None, Some(&[7, 2]), None]).unwrap();
            prop_assert_eq!(&lists[1], &[(7, logits[vocabulary + 7]), (2, logits[vocabulary + 2])]);
            let top = |mut list: Candidates| {
                list.sort_by(|a, b| b.1.total_cmp(&a.1));
                list[..top_k].to_vec()
            };
            for row in [0, 2] {
                let whole = (0..).zip(logits[row * vocabulary..][..vocabulary].iter().copied());
                prop_assert_eq!(top(lists[row].clone()), top(whole.collect()));
                prop_assert!(vocabulary <= top_k * BLOCK || lists[row].len() == top_k);
            }
        }
    }
}
