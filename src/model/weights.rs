//! The tensors in a model's files: safetensors or PyTorch's own format, whole or in shards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use candle_core::pickle::PthTensors;
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};

use crate::util::error::bad_input;

enum Shard {
    Safe(MmapedSafetensors),
    /// Read as data: nothing in the pickle is run.
    Pickled(PthTensors),
}

pub struct Weights {
    shards: Vec<(PathBuf, Shard)>,
    /// By a tensor's full name: its shard, and its name there.
    places: BTreeMap<String, (usize, String)>,
    read: Mutex<BTreeSet<String>>,
}

impl Weights {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let (mut shards, mut places) = (Vec::new(), BTreeMap::new());
        for (index, path) in paths.iter().enumerate() {
            let shard = match path.extension().is_some_and(|ending| ending == "bin") {
                true => PthTensors::new(path, None).map(Shard::Pickled),
                // SAFETY: the file is only read, and only while a model is loaded or saved.
                false => unsafe { MmapedSafetensors::new(path) }.map(Shard::Safe),
            };
            let shard = shard.map_err(|error| damaged(path, &error))?;
            let names: Vec<String> = match &shard {
                Shard::Safe(file) => file.tensors().into_iter().map(|(name, _)| name).collect(),
                Shard::Pickled(file) => file.tensor_infos().keys().cloned().collect(),
            };
            for name in names {
                // A model that was saved without its head has no `model.` before its names.
                let is_full = name.starts_with("model.") || name.starts_with("lm_head.");
                let full = if is_full {
                    name.clone()
                } else {
                    format!("model.{name}")
                };
                places.insert(full, (index, name));
            }
            shards.push((path.clone(), shard));
        }
        Ok(Self {
            shards,
            places,
            read: Mutex::default(),
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.places.keys().map(String::as_str)
    }

    /// A network that has left out part of a layer would run, and write nonsense.
    pub fn refuse_unread(&self) -> Result<()> {
        // Older versions of transformers saved these tables, which follow from the configuration.
        let is_table = |name: &str| name.contains(".rotary_emb.");
        let read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let mut unread = (self.places.iter()).filter(|(name, _)| {
            name.contains(".layers.") && !is_table(name) && !read.contains(*name)
        });
        let Some((name, (shard, _))) = unread.next() else {
            return Ok(());
        };
        Err(bad_input!(
            "{} has layer tensors that this architecture does not use (`{name}` and {} more), so its output would be wrong; remove `architecture` if you set it, or serve the model and set `endpoint`",
            self.shards[*shard].0.display(),
            unread.count()
        ))
    }

    /// Loads a tensor onto the CPU, in the precision of its file.
    pub fn get(&self, name: &str) -> Result<Tensor> {
        let missing = || {
            bad_input!(
                "{} has no tensor `{name}`; check that config.json, and `architecture` if you set it, fit these weights",
                self.shards[0].0.display()
            )
        };
        let (shard, stored_name) = self.places.get(name).ok_or_else(missing)?;
        let (path, shard) = &self.shards[*shard];
        (self.read.lock().unwrap_or_else(PoisonError::into_inner)).insert(name.to_owned());
        let tensor = match shard {
            Shard::Safe(file) => file.load(stored_name, &Device::Cpu).map(Some),
            Shard::Pickled(file) => file.get(stored_name),
        };
        Ok(tensor
            .map_err(|error| damaged(path, &error))?
            .ok_or_else(missing)?
            .contiguous()?)
    }

    pub fn shaped(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let tensor = self.get(name)?;
        if tensor.dims() != shape
            || !matches!(tensor.dtype(), DType::BF16 | DType::F16 | DType::F32)
        {
            return Err(bad_input!(
                "{}: `{name}` is {:?} {:?}, but config.json asks for floats {shape:?}; get both again",
                self.shards[self.places[name].0].0.display(),
                tensor.dtype(),
                tensor.dims()
            ));
        }
        Ok(tensor)
    }
}

fn damaged(path: &Path, error: &candle_core::Error) -> anyhow::Error {
    let start = std::fs::File::open(path).and_then(|mut file| {
        let mut start = [0; 23];
        std::io::Read::read_exact(&mut file, &mut start).map(|()| start)
    });
    let path = path.display();
    match start {
        Ok(start) if &start == b"version https://git-lfs" => {
            bad_input!("{path} is a Git LFS pointer, not the weights; run `git lfs pull`")
        }
        // The magic number of PyTorch's file format before version 1.6.
        Ok([0x80, 2, 0x8A, 10, 0x6C, 0xFC, ..]) => bad_input!(
            "{path} is in PyTorch's oldest format, which is not supported; load it in transformers and save it again"
        ),
        _ => {
            // candle appends a backtrace when RUST_BACKTRACE is set.
            let error = error.to_string();
            let error = error.lines().next().unwrap_or_default();
            bad_input!("{path} is truncated or damaged ({error}); delete it and get it again")
        }
    }
}
