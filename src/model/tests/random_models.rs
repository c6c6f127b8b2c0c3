//! Tests each architecture on a small model with random weights that transformers wrote.

use super::*;
use crate::model::kv::{Cache, Run};
use crate::model::prompt::Prompt;

fn random(name: &str, devices: Vec<ComputeDevice>, threads: usize) -> Arc<Model> {
    load(
        &ModelFiles::fetch(&named(name), &folder()).unwrap(),
        devices,
        threads,
    )
}

fn packed() -> ComputeDevice {
    cpu(Kernels::Packed, Precision::Auto)
}

#[test]
fn logits_equal_those_of_transformers() {
    for name in ARCHITECTURES {
        let mut limits = vec![
            (packed(), 1e-4),
            (gpu_path(Precision::F32), 1e-4),
            (gpu_path(Precision::F16), 0.05),
            (cpu(Kernels::Packed, Precision::Bf16), 0.15),
            (cpu(Kernels::Packed, Precision::Int8), 0.25),
        ];
        // candle cannot multiply bf16 on a CPU.
        limits
            .extend(Some((gpu_path(Precision::Auto), 0.4)).filter(|(gpu, _)| !gpu.device.is_cpu()));
        for (compute_device, limit) in limits {
            let what = format!(
                "{name} in {:?} {:?} on {}",
                compute_device.kernels,
                compute_device.precision,
                compute_device.name()
            );
            let error = Expected::of(name).error_in_logits(&random(name, vec![compute_device], 2));
            eprintln!("{what}: logits within {error:e}");
            assert!(error < limit, "{what}: {error}");
        }
    }
}

#[test]
fn prompts_are_the_tokens_that_transformers_gives_for_each_familys_format() {
    let (seed, window) = (
        "fn main() {\n    let sum = add(1, 2);\n}\n",
        Window {
            language: Default::default(),
            prefix: 100,
            suffix: 100,
        },
    );
    for (name, format) in
        ARCHITECTURES
            .into_iter()
            .zip(["code-llama", "qwen", "starcoder", "incoder"])
    {
        let model = random(name, vec![packed()], 1);
        assert_eq!(
            (model.info.prompt.as_deref(), model.info.prefix_only),
            (Some(format), false)
        );
        let example = Example::new(&model, seed, syntax::holes(seed).unwrap()[2], window, 16)
            .unwrap()
            .unwrap();
        assert_eq!(example.prompt.tokens, Expected::of(name).prompt, "{name}");
        assert_eq!(model.vocabulary.spell(&example.answer), b"(1, 2");
        assert_eq!(example.answer.last(), model.endings.first());
    }
}

#[test]
fn a_seed_that_spells_a_sentinel_stays_text() {
    for name in ARCHITECTURES {
        let model = random(name, vec![packed()], 1);
        let spelled = format::sentinels(model.format)
            .collect::<String>()
            .replace('▁', " ");
        let sentinels = |comment: &str| {
            let seed = format!("/* {comment} */ fn f() /* {comment} */");
            let window = Window {
                language: Default::default(),
                prefix: 400,
                suffix: 400,
            };
            let prompt =
                Prompt::new(&model, &seed, syntax::holes(&seed).unwrap()[0], window).unwrap();
            let text = String::from_utf8(model.vocabulary.spell(&prompt.tokens)).unwrap();
            assert_eq!(text.trim_start(), seed.replace('(', ""));
            prompt
                .tokens
                .into_iter()
                .filter(|&token| model.vocabulary.spelling(token).is_empty())
                .count()
        };
        assert_eq!(sentinels(&spelled), sentinels(""), "{name}");
    }
}

#[test]
fn sampled_fills_do_not_depend_on_the_batch_the_threads_or_the_number_of_devices() {
    for (name, precision) in ARCHITECTURES
        .into_iter()
        .zip([Precision::Auto, Precision::Int8].repeat(2))
    {
        let compute_device = cpu(Kernels::Packed, precision);
        // The context is shorter than the seeds, so prompts are cut to a window.
        let together = fill_all(
            &random(name, vec![compute_device.clone()], 2),
            &filling(0.9, 12, 48, 64),
            usize::MAX,
        );
        assert!(together.iter().any(|(.., fill)| fill.len() > 8));
        assert_eq!(
            together,
            fill_all(
                &random(name, vec![compute_device.clone()], 1),
                &filling(0.9, 12, 48, 3),
                1
            )
        );
        assert_eq!(
            together,
            fill_all(
                &random(name, vec![compute_device; 3], 1),
                &filling(0.9, 12, 48, 2),
                5
            )
        );
    }
}

#[test]
fn the_gpus_path_gives_the_cpus_fills() {
    let mut settings = filling(0.7, 10, 128, 8);
    // Few enough to be picked on the device, even from this vocabulary.
    settings.sampling.top_k = 4;
    for name in ARCHITECTURES {
        let fills = |compute_device| {
            fill_all(
                &random(name, vec![compute_device], 2),
                &settings,
                usize::MAX,
            )
        };
        assert_eq!(fills(gpu_path(Precision::F32)), fills(packed()), "{name}");
    }
}

/// A cache that reports running out of memory after the given number of passes.
struct OutOfMemoryAfter(Box<dyn Cache>, usize);

impl Cache for OutOfMemoryAfter {
    fn begin(&mut self, runs: &[Run], pages: usize) -> candle_core::Result<()> {
        self.1 = self
            .1
            .checked_sub(1)
            .ok_or_else(|| candle_core::Error::msg("DriverError(CUDA_ERROR_OUT_OF_MEMORY)"))?;
        self.0.begin(runs, pages)
    }

    fn attend(
        &mut self,
        layer: usize,
        runs: &[Run],
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
    ) -> candle_core::Result<Tensor> {
        self.0.attend(layer, runs, queries, keys, values)
    }
}

#[test]
fn running_out_of_memory_halves_the_batch_and_changes_no_fill() {
    let (model, settings) = (random("qwen2", vec![packed()], 2), filling(0.9, 12, 128, 8));
    let mut infiller = Infiller::new(Arc::clone(&model), &settings).unwrap();
    infiller.batches[0].cache = Box::new(OutOfMemoryAfter(model.networks()[0].new_cache(), 3));
    assert_eq!(
        fill_with(&mut infiller, settings.sampling, usize::MAX),
        fill_all(&model, &settings, usize::MAX)
    );
    assert!((1..=4).contains(&infiller.capacity()));
}

#[test]
fn attention_in_f16_keeps_small_differences_between_large_scores() {
    let gpu = gpu_path(Precision::F16);
    let config = ModelFiles::fetch(&named("qwen2"), &folder())
        .unwrap()
        .config;
    // A bias of 100 in one dimension makes each score 4,082 and a little. There f16 has steps of 2.
    let heads = |count: usize, second: [f32; 2]| {
        let rows = second.map(|value| [100.0, value, 0.0, 0.0, 0.0, 0.0].repeat(count));
        let tensor = Tensor::from_vec(rows.concat(), (2, count, 6), &Device::Cpu).unwrap();
        gpu.place(&tensor).unwrap()
    };
    let (queries, keys, values) = (
        heads(4, [1.0; 2]),
        heads(2, [0.0, 1.0]),
        heads(2, [0.0, 1.0]),
    );
    let (mut cache, mut pages) = (
        tensor_cache::TensorCache::new(&config, &gpu),
        Pages::default(),
    );
    let runs = [Sequence::default().extend(&[0, 0], &mut pages)];
    cache.begin(&runs, pages.count).unwrap();
    let mixed = cache.attend(0, &runs, &queries, &keys, &values).unwrap();
    let found = mixed
        .to_dtype(DType::F32)
        .unwrap()
        .to_vec3::<f32>()
        .unwrap()[1][0][1];
    let expected = 1.0 / (1.0 + (-1.0 / 6_f32.sqrt()).exp());
    assert!(
        (found - expected).abs() < 2e-3,
        "{found} against {expected}"
    );
}
