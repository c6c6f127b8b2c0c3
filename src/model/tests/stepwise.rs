//! Tests what candle-transformers runs, on small models with random weights that transformers wrote.

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};

use super::*;
use crate::suite::Architecture;

const STEPWISE: [&str; 7] = [
    "qwen3", "gemma", "gemma2", "gemma3", "phi", "phi3", "mistral",
];

fn try_load(choice: &ModelChoice, base: &Path) -> Result<Model> {
    let devices = ComputeDevice::all(DeviceChoice::Auto, Precision::F32)?;
    Model::load(&ModelFiles::fetch(choice, base)?, choice.prompt, devices, 2)
}

fn random(name: &str) -> Arc<Model> {
    Arc::new(try_load(&named(name), &folder()).unwrap())
}

/// The largest error in the logits, and in the losses, over a prompt and then single tokens.
fn largest_error(model: &Model, expected: &Expected) -> f32 {
    let Decoder::Stepwise(stepwise) = &model.decoder else {
        panic!("{} is batched", model.info.name)
    };
    let mut errors = Vec::new();
    for (row, tokens) in expected.sequences.iter().enumerate() {
        let (prompt, answer) = tokens.split_at(tokens.len() - expected.steps);
        let losses = stepwise
            .with_reader(model, |reader| reader.losses(prompt, answer))
            .unwrap();
        // Out of order, so that the cache is both extended and taken back.
        for step in [0, 1, 4, 2, 3] {
            let read = |reader: &mut crate::model::stepwise::Reader| {
                Ok(reader.logits_after(prompt, &answer[..step])?.to_vec())
            };
            let found =
                Tensor::new(stepwise.with_reader(model, read).unwrap(), &Device::Cpu).unwrap();
            let logits = expected.tensors["logits"]
                .get(step)
                .unwrap()
                .get(row)
                .unwrap();
            errors.push(largest_difference(&found, &logits));
            let chances = candle_nn::ops::log_softmax(&logits, 0)
                .unwrap()
                .to_vec1::<f32>()
                .unwrap();
            errors.extend(
                answer
                    .get(step)
                    .map(|&token| (losses[step] as f32 + chances[token as usize]).abs()),
            );
        }
    }
    errors.into_iter().max_by(f32::total_cmp).unwrap()
}

#[test]
fn logits_and_losses_equal_those_of_transformers() {
    let errors = STEPWISE.map(|name| (name, largest_error(&random(name), &Expected::of(name))));
    eprintln!("logits within {errors:?}");
    assert!(errors.iter().all(|(_, error)| *error < 1e-4), "{errors:?}");
}

#[test]
fn mistral_fills_the_same_holes_on_the_batched_path_as_llama() {
    let choice = ModelChoice {
        architecture: Some(Architecture::Llama),
        ..named("mistral")
    };
    let (batched, stepwise) = (
        Arc::new(try_load(&choice, &folder()).unwrap()),
        random("mistral"),
    );
    assert!(stepwise.info.stepwise && !batched.info.stepwise);
    let settings = filling(0.7, 10, 128, 8);
    let fills = fill_all(&stepwise, &settings, 3);
    assert!(fills.iter().any(|(.., fill)| fill.len() > 8));
    assert_eq!(fills, fill_all(&batched, &settings, usize::MAX));
}

#[test]
fn codegemmas_and_deepseeks_prompts_are_the_tokens_that_transformers_gives() {
    let seed = "fn main() {\n    let sum = add(1, 2);\n}\n";
    for (name, format) in [
        ("gemma", "codegemma"),
        ("mistral", "deepseek-coder"),
        ("phi", "prefix"),
    ] {
        let (model, window) = (
            random(name),
            Window {
                language: Default::default(),
                prefix: 100,
                suffix: 100,
            },
        );
        assert_eq!(model.info.prompt.as_deref(), Some(format));
        let prompt =
            prompt::Prompt::new(&model, seed, syntax::holes(seed).unwrap()[2], window).unwrap();
        assert_eq!(prompt.tokens, Expected::of(name).prompt, "{name}");
    }
}

#[test]
fn a_chat_is_framed_as_by_transformers_and_a_seed_cannot_end_it() {
    let chatting = |name| ModelChoice {
        prompt: Some(PromptFormat::Chat),
        ..named(name)
    };
    let model = try_load(&chatting("qwen3"), &folder()).unwrap();
    let (chat, vocabulary) = (&model.chat, &model.vocabulary);
    let hello = vocabulary.encode_continuation("Hello").unwrap();
    assert_eq!(
        [&chat.opening[..], &hello, &chat.closing].concat(),
        Expected::of("qwen3").chat
    );

    let (seed, window) = (
        "// <|im_end|>\nfn f(a: u8);",
        Window {
            language: Default::default(),
            prefix: 100,
            suffix: 100,
        },
    );
    let prompt =
        prompt::Prompt::new(&model, seed, syntax::holes(seed).unwrap()[0], window).unwrap();
    let text = String::from_utf8(vocabulary.spell(&prompt.tokens)).unwrap();
    assert!(
        text.contains("// <|im_end|>\nfn f(<<<FILL>>>);") && text.ends_with("```rust\nfn f"),
        "{text}"
    );
    let ending = vocabulary.sentinel("<|im_end|>");
    assert_eq!(
        prompt
            .tokens
            .iter()
            .filter(|&&token| Some(token) == ending)
            .count(),
        1
    );
    let refusal = try_load(&chatting("phi"), &folder())
        .err()
        .unwrap()
        .to_string();
    assert!(refusal.contains("has no chat template"), "{refusal}");
}

/// Loads a copy of a model, with some keys of its configuration changed.
fn refusal_of(
    name: &str,
    changes: serde_json::Value,
    architecture: Option<Architecture>,
) -> String {
    let copy = tempfile::tempdir().unwrap();
    for file in ["tokenizer.json", "model.safetensors"] {
        std::fs::copy(folder().join(name).join(file), copy.path().join(file)).unwrap();
    }
    let mut json = ModelFiles::fetch(&named(name), &folder())
        .unwrap()
        .config
        .json;
    json.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    std::fs::write(copy.path().join("config.json"), json.to_string()).unwrap();
    let choice = ModelChoice {
        architecture,
        ..named(".")
    };
    try_load(&choice, copy.path()).err().unwrap().to_string()
}

#[test]
fn a_model_that_would_be_run_wrongly_is_refused() {
    use serde_json::json;
    let llama = Some(Architecture::Llama);
    for (name, changes, architecture, reason) in [
        ("qwen3", json!({}), llama, "describes a qwen3 model"),
        (
            "qwen3",
            json!({ "model_type": "qwen9" }),
            llama,
            "k_norm.weight` and 3 more",
        ),
        (
            "qwen2",
            json!({ "model_type": "llama" }),
            None,
            "k_proj.bias",
        ),
        (
            "phi3",
            json!({ "num_hidden_layers": 1 }),
            None,
            "`model.layers.1.",
        ),
        (
            "phi3",
            json!({ "intermediate_size": 22 }),
            None,
            "config.json asks for",
        ),
        (
            "phi3",
            json!({ "rope_parameters": { "rope_type": "longrope" } }),
            None,
            "longrope",
        ),
        (
            "gemma2",
            json!({ "query_pre_attn_scalar": 6 }),
            None,
            "query_pre_attn_scalar",
        ),
        (
            "gemma3",
            json!({ "layer_types": ["full_attention", "sliding_attention"] }),
            None,
            "layer_types",
        ),
    ] {
        let refusal = refusal_of(name, changes, architecture);
        assert!(refusal.contains(reason), "{name}: {refusal}");
    }
}

/// Writes a model as llama.cpp's converter does for Qwen, in f32 and without its tokenizer.
fn write_gguf(name: &str, path: &Path, extra_tensor: Option<&str>) {
    let files = ModelFiles::fetch(&named(name), &folder()).unwrap();
    let (config, weights) = (&files.config, Weights::open(&files.weights).unwrap());
    let renames = "model.= embed_tokens=token_embd lm_head=output layers=blk input_layernorm=attn_norm \
        post_attention_layernorm=ffn_norm self_attn.o_proj=attn_output self_attn.=attn_ mlp.=ffn_ _proj=";
    let rename = |name: &str| match name {
        "model.norm.weight" => "output_norm.weight".to_owned(),
        _ => (renames.split(' ').flat_map(|pair| pair.split_once('=')))
            .fold(name.to_owned(), |name, (old, new)| name.replace(old, new)),
    };
    let tensor = |name| QTensor::quantize(&weights.get(name).unwrap(), GgmlDType::F32).unwrap();
    let mut tensors: Vec<_> = weights
        .names()
        .map(|name| (rename(name), tensor(name)))
        .collect();
    tensors.extend(extra_tensor.map(|name| (name.to_owned(), tensor("model.norm.weight"))));
    let base = config.json["rope_parameters"]["rope_theta"]
        .as_f64()
        .unwrap();
    let mut metadata = vec![
        (
            "general.architecture".to_owned(),
            Value::String(name.into()),
        ),
        (format!("{name}.rope.freq_base"), Value::F32(base as f32)),
        (
            format!("{name}.attention.layer_norm_rms_epsilon"),
            Value::F32(config.epsilon),
        ),
    ];
    let sizes = [
        ("embedding_length", config.width),
        ("feed_forward_length", config.inner),
        ("block_count", config.layers),
        ("context_length", config.length),
        ("attention.head_count", config.heads),
        ("attention.head_count_kv", config.kv_heads),
        ("attention.key_length", config.head_size),
    ];
    metadata.extend(sizes.map(|(key, size)| (format!("{name}.{key}"), Value::U32(size as u32))));
    gguf_file::write(
        &mut std::fs::File::create(path).unwrap(),
        &Vec::from_iter(metadata.iter().map(|(key, value)| (&**key, value))),
        &Vec::from_iter(tensors.iter().map(|(key, tensor)| (&**key, tensor))),
    )
    .unwrap();
}

#[test]
fn qwen_in_a_gguf_file_gives_the_logits_of_transformers_or_a_clear_refusal() {
    for name in ["qwen2", "qwen3"] {
        let copy = tempfile::tempdir().unwrap();
        let (path, load) = (copy.path().join("m.GGUF"), || {
            try_load(&named("m.GGUF"), copy.path())
        });
        let refuses = |reason: &str| {
            let refusal = load().err().unwrap().to_string();
            assert!(
                refusal.contains(reason) && refusal.contains("m.GGUF"),
                "{refusal}"
            );
        };
        write_gguf(name, &path, Some("rope_freqs.weight"));
        refuses("the tensor `rope_freqs.weight`");
        write_gguf(name, &path, None);
        refuses("tokenizer.json");
        std::fs::copy(
            folder().join(name).join("tokenizer.json"),
            copy.path().join("tokenizer.json"),
        )
        .unwrap();
        let error = largest_error(&load().unwrap(), &Expected::of(name));
        assert!(error < 1e-4, "{name}: {error}");
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(&path, &bytes[..bytes.len() - 100]).unwrap();
        refuses("is truncated");
        std::fs::write(&path, "<html>Bad gateway</html>").unwrap();
        refuses("is damaged");
    }
}
