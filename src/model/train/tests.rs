//! Checks the loss, gradients and optimiser against PyTorch's on the same sequences, padded.

use super::super::device::Kernels;
use super::super::prompt::Prompt;
use super::super::tests::{
    ARCHITECTURES, Expected, cpu, folder, gpu_path, largest_difference, named,
};
use super::*;
use crate::suite::TuningMethod;

fn settings(name: &str, method: TuningMethod) -> Training {
    Training {
        layers: Some(2),
        rank: 3,
        learning_rate: 1e-3,
        warmup_steps: 0,
        decay: false,
        ..Training::new(method, named(name), folder())
    }
}

fn test_devices() -> [Vec<ComputeDevice>; 2] {
    [
        vec![cpu(Kernels::Packed, Precision::Auto)],
        vec![gpu_path(Precision::F32)],
    ]
}

/// Two sequences that share their start, then the third alone.
fn example_batches(trainer: &Trainer, expected: &Expected) -> Vec<ExampleBatch> {
    let example = |tokens: &Vec<u32>| {
        let (prompt, answer) = tokens.split_at(tokens.len() - expected.steps);
        let common = expected.shared.min(prompt.len() - 1);
        Example {
            prompt: Prompt {
                tokens: prompt.to_vec(),
                common,
                healed: Vec::new(),
            },
            answer: answer.to_vec(),
        }
    };
    let examples: Vec<Example> = expected.sequences.iter().map(example).collect();
    examples
        .chunks(2)
        .map(|examples| ExampleBatch::new(&trainer.model, examples, false))
        .collect()
}

/// PyTorch's gradient for the stack of projections that begins with `first`.
fn stacked(expected: &Expected, first: &str) -> Tensor {
    let others = [
        ("q_proj", "k_proj"),
        ("q_proj", "v_proj"),
        ("gate_proj", "up_proj"),
    ];
    let others = others
        .iter()
        .filter(|(own, _)| first.contains(own))
        .map(|(own, other)| first.replace(own, other));
    let parts = [first.to_owned()]
        .into_iter()
        .chain(others)
        .map(|name| &expected.tensors[&format!("gradient.{name}")]);
    Tensor::cat(&parts.collect::<Vec<_>>(), 0).unwrap()
}

#[test]
fn every_weight_of_the_last_layers_gets_pytorchs_gradient_and_steps() {
    for name in ARCHITECTURES {
        let (expected, settings) = (Expected::of(name), settings(name, TuningMethod::LastLayers));
        for devices in test_devices() {
            let mut trainer = Trainer::on(devices, &settings, 2).unwrap();
            let example_batches = example_batches(&trainer, &expected);
            let (stats, gradients) = trainer.gradients(&example_batches).unwrap();
            let loss = f64::from(expected.tensors["loss"].to_scalar::<f32>().unwrap());
            assert!(
                (stats.loss / stats.fill_tokens as f64 - loss).abs() < 1e-5,
                "{name}"
            );
            for ((variable, _), gradient) in trainer.optimizer.variables.iter().zip(&gradients) {
                let error = largest_difference(gradient, &stacked(&expected, variable));
                assert!(error < 1e-5, "{name}, {variable}: {error}");
            }
            let all = expected
                .tensors
                .iter()
                .filter(|(name, _)| name.starts_with("gradient."));
            assert_eq!(
                trainer.learning_weights(),
                all.map(|(_, gradient)| gradient.elem_count())
                    .sum::<usize>()
            );
            for _ in 0..3 {
                trainer.learn(&example_batches).unwrap();
            }
            let key = "model.layers.0.self_attn.v_proj.weight";
            let stepped = &trainer.tuned.tensors(&trainer.weights).unwrap()[key];
            let error = largest_difference(stepped, &expected.tensors[&format!("stepped.{key}")]);
            assert!(error < 1e-5, "{name}: {error}");
        }
    }
}

#[test]
fn an_adapters_gradient_follows_from_pytorchs_for_its_matrix() {
    for name in ARCHITECTURES {
        let (expected, settings) = (Expected::of(name), settings(name, TuningMethod::Lora));
        for devices in test_devices() {
            let trainer = Trainer::on(devices, &settings, 2).unwrap();
            let (_, gradients) = trainer
                .gradients(&example_batches(&trainer, &expected))
                .unwrap();
            assert_eq!(gradients.len(), 2 * 4 * 2);
            for (variables, gradients) in trainer
                .optimizer
                .variables
                .chunks(2)
                .zip(gradients.chunks(2))
            {
                let (variable, down) = &variables[0];
                let down = down
                    .as_detached_tensor()
                    .to_device(&candle_core::Device::Cpu)
                    .unwrap();
                let of_matrix = stacked(
                    &expected,
                    &format!("{}.weight", variable.strip_suffix(".down").unwrap()),
                );
                let error = largest_difference(
                    &gradients[1],
                    &of_matrix.matmul(&down.t().unwrap()).unwrap(),
                );
                assert!(error < 1e-5, "{name}, {variable}: {error}");
            }
        }
    }
}

#[test]
fn a_checkpoint_has_the_loss_of_the_network_that_was_saved() {
    for (name, method) in ARCHITECTURES
        .into_iter()
        .zip([TuningMethod::Lora, TuningMethod::LastLayers].repeat(2))
    {
        let (expected, out) = (Expected::of(name), tempfile::tempdir().unwrap());
        let settings = Training {
            out: out.path().into(),
            learning_rate: 0.02,
            ..settings(name, method)
        };
        let mut trainer = Trainer::new(&settings, 2).unwrap();
        let example_batches = example_batches(&trainer, &expected);
        let losses: Vec<f64> = (0..4)
            .map(|_| trainer.learn(&example_batches).unwrap().loss)
            .collect();
        let saved = Training {
            choice: named(trainer.save(&[]).unwrap().to_str().unwrap()),
            ..settings.clone()
        };
        let [kept, loaded] = [&trainer, &Trainer::new(&saved, 2).unwrap()]
            .map(|trainer| trainer.gradients(&example_batches).unwrap().0.loss);
        assert!(
            kept < losses[0] - 1.0 && (kept - loaded).abs() < 1e-3,
            "{name}: {losses:?}, {kept}, {loaded}"
        );
    }
}
