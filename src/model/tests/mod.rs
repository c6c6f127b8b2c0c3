//! Checks the networks against transformers' outputs, as recorded by tests/models/make.py.

mod random_models;
mod smollm2;
mod stepwise;

use std::collections::HashMap;
use std::path::PathBuf;

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use super::device::Kernels;
use super::example::Example;
use super::kv::{Pages, Sequence};
use super::*;
use crate::language::rust::syntax;
use crate::record::{Hole, Sampling};
use crate::suite::DeviceChoice;
use crate::util::random::Stream;

pub const ARCHITECTURES: [&str; 4] = ["llama", "qwen2", "starcoder2", "xglm"];

const SEEDS: [&str; 3] = [
    "use std::collections::HashMap;\n\nfn count(words: &[&str]) -> HashMap<String, usize> {\n    let mut seen = HashMap::new();\n    for word in words {\n        *seen.entry(word.to_string()).or_insert(0) += 1;\n    }\n    seen\n}\n",
    "#![feature(never_type)]\n// größe ∑ <|endoftext|>\nstruct Grid<const N: usize>([[u8; N]; N]);\nimpl<const N: usize> Grid<N> { fn first(&self) -> Option<u8> { Some(self.0[0][0]) } }\n",
    "{ fn main() { let v = vec![1, 2, 3]; assert_eq!(v.len(), 3); } }",
];

pub fn folder() -> PathBuf {
    // Relative, so that a test binary copied to another machine uses the checkout there.
    PathBuf::from("tests/models")
}

pub fn named(name: &str) -> ModelChoice {
    ModelChoice {
        model: name.into(),
        ..ModelChoice::default()
    }
}

pub fn cpu(kernels: Kernels, precision: Precision) -> ComputeDevice {
    ComputeDevice {
        device: Device::Cpu,
        kernels,
        precision,
    }
}

/// The code that a GPU runs, on a GPU if there is one.
pub fn gpu_path(precision: Precision) -> ComputeDevice {
    let first = ComputeDevice::all(DeviceChoice::Auto, precision)
        .unwrap()
        .swap_remove(0);
    ComputeDevice {
        kernels: Kernels::Candle,
        ..first
    }
}

fn load(files: &ModelFiles, devices: Vec<ComputeDevice>, threads: usize) -> Arc<Model> {
    Arc::new(Model::load(files, None, devices, threads).unwrap())
}

pub fn largest_difference(found: &Tensor, expected: &Tensor) -> f32 {
    let found = found
        .to_device(&Device::Cpu)
        .unwrap()
        .to_dtype(DType::F32)
        .unwrap();
    let differences = (found - expected)
        .unwrap()
        .abs()
        .unwrap()
        .flatten_all()
        .unwrap();
    differences
        .to_vec1::<f32>()
        .unwrap()
        .into_iter()
        .max_by(f32::total_cmp)
        .unwrap()
}

#[derive(Deserialize)]
pub struct Expected {
    /// The first two begin with the same `shared` tokens.
    pub sequences: Vec<Vec<u32>>,
    pub shared: usize,
    pub steps: usize,
    stride: Option<usize>,
    #[serde(default)]
    prompt: Vec<u32>,
    /// The tokens of a chat in which the user says "Hello".
    #[serde(default)]
    chat: Vec<u32>,
    #[serde(skip)]
    pub tensors: HashMap<String, Tensor>,
}

impl Expected {
    pub fn of(name: &str) -> Self {
        let file = |ending| folder().join(name).join("expected").with_extension(ending);
        Self {
            tensors: candle_core::safetensors::load(file("safetensors"), &Device::Cpu).unwrap(),
            ..serde_json::from_slice(&std::fs::read(file("json")).unwrap()).unwrap()
        }
    }

    /// The largest error in the logits over a prefill and then decoding steps. The batch has
    /// sequences of three lengths, two of which share a prefix.
    fn error_in_logits(&self, model: &Model) -> f32 {
        let (network, mut pages, mut prefix) =
            (&model.networks()[0], Pages::default(), Sequence::default());
        let mut runs = vec![prefix.extend(&self.sequences[0][..self.shared], &mut pages)];
        let mut rows = [self.shared, self.shared, 0].map(|read| (prefix.branch(read), read));
        let (mut cache, mut found) = (network.new_cache(), Vec::new());
        for unread in (0..=self.steps).rev() {
            let mut wanted = Vec::new();
            for ((sequence, read), tokens) in rows.iter_mut().zip(&self.sequences) {
                runs.push(sequence.extend(&tokens[*read..tokens.len() - unread], &mut pages));
                wanted.push(runs.iter().map(|run| run.tokens.len() as u32).sum::<u32>() - 1);
                *read = tokens.len() - unread;
            }
            found.push(
                network
                    .forward(
                        &std::mem::take(&mut runs),
                        &wanted,
                        &mut *cache,
                        pages.count,
                    )
                    .unwrap(),
            );
        }
        let kept = (0..network.config.vocabulary as u32).step_by(self.stride.unwrap_or(1));
        let kept = Tensor::from_iter(kept, network.device()).unwrap();
        largest_difference(
            &Tensor::stack(&found, 0)
                .unwrap()
                .index_select(&kept, 2)
                .unwrap(),
            &self.tensors["logits"],
        )
    }
}

fn filling(temperature: f32, max_new_tokens: usize, context: usize, batch: usize) -> Filling {
    let sampling = Sampling {
        temperature,
        max_new_tokens,
        ..Sampling::default()
    };
    Filling {
        batch: Some(batch),
        context,
        sampling,
        ..Filling::default()
    }
}

type Fills = Vec<(&'static str, Hole, String)>;

/// Fills every hole of [`SEEDS`], submitting up to `together` holes of a seed at a time.
fn fill_all(model: &Arc<Model>, settings: &Filling, together: usize) -> Fills {
    fill_with(
        &mut Infiller::new(Arc::clone(model), settings).unwrap(),
        settings.sampling,
        together,
    )
}

fn fill_with(infiller: &mut Infiller, sampling: Sampling, together: usize) -> Fills {
    let (mut places, mut groups) = (Vec::new(), Vec::new());
    for seed in SEEDS {
        for holes in syntax::holes(seed).unwrap().chunks(together) {
            let request = |(id, &hole)| FillRequest {
                id,
                hole,
                sampling,
                rng: Stream::new(id).rng(),
                shortcuts: Shortcuts::default(),
            };
            groups.push((
                seed,
                (places.len() as u64..).zip(holes).map(request).collect(),
            ));
            places.extend(holes.iter().map(|&hole| (seed, hole)));
        }
    }
    let fills = infiller.fill_all(groups).unwrap();
    assert_eq!(fills.len(), places.len());
    places
        .into_iter()
        .zip(fills)
        .map(|((seed, hole), fill)| (seed, hole, fill.text))
        .collect()
}
