//! Measures fills per second on a GPU, with random weights in InCoder-1B's shape (no download).
//!
//! `benchmarks/gpu-check` runs it, and it prints a JSON object. With `cpu` it tries the benchmark itself
//! without a GPU, on one layer. `CLOZEBENCH` names the binary, if that has been moved.

use std::path::Path;
use std::process::{Command, Stdio};

use half::f16;
use rand::{Rng, SeedableRng};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

const WIDTH: usize = 2048;
const INNER: usize = 8192;
const VOCABULARY: usize = 50_518;

fn shapes(layers: usize) -> Vec<(String, Vec<usize>)> {
    let mut parts = vec![("model.layer_norm".to_owned(), vec![WIDTH])];
    for layer in 0..layers {
        let square = ["q", "k", "v", "out"]
            .map(|name| (format!("self_attn.{name}_proj"), vec![WIDTH, WIDTH]));
        let others = [
            ("fc1", vec![INNER, WIDTH]),
            ("fc2", vec![WIDTH, INNER]),
            ("self_attn_layer_norm", vec![WIDTH]),
            ("final_layer_norm", vec![WIDTH]),
        ];
        let all = square
            .into_iter()
            .chain(others.map(|(name, shape)| (name.to_owned(), shape)));
        parts.extend(all.map(|(name, shape)| (format!("model.layers.{layer}.{name}"), shape)));
    }
    let with_bias = |(name, shape): (String, Vec<usize>)| {
        [
            (format!("{name}.bias"), vec![shape[0]]),
            (format!("{name}.weight"), shape),
        ]
    };
    let embedding = (
        "model.embed_tokens.weight".to_owned(),
        vec![VOCABULARY, WIDTH],
    );
    parts
        .into_iter()
        .flat_map(with_bias)
        .chain([embedding])
        .collect()
}

fn write_model(folder: &Path, layers: usize) {
    let config = json!({
        "model_type": "xglm", "d_model": WIDTH, "ffn_dim": INNER, "attention_heads": 32, "num_layers": layers,
        "vocab_size": VOCABULARY, "max_position_embeddings": 2048,
    });
    std::fs::write(folder.join("config.json"), config.to_string()).unwrap();
    // This tokenizer has few merges, so it makes more tokens of a seed than InCoder's would. The
    // rest of the vocabulary is filled with words, so that a fill seldom ends before its limit.
    let mut tokenizer: Value =
        serde_json::from_str(include_str!("../tests/models/xglm/tokenizer.json")).unwrap();
    let vocabulary = tokenizer["model"]["vocab"].as_object_mut().unwrap();
    vocabulary.extend((vocabulary.len()..VOCABULARY).map(|id| (format!("w{id}"), id.into())));
    std::fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let random = (0..VOCABULARY * WIDTH)
        .flat_map(|_| f16::from_f32(rng.random_range(-0.03..0.03)).to_le_bytes());
    let random: Vec<u8> = random.collect();
    let tensors = shapes(layers).into_iter().map(|(name, shape)| {
        let bytes = &random[..2 * shape.iter().product::<usize>()];
        (name, TensorView::new(Dtype::F16, shape, bytes).unwrap())
    });
    safetensors::serialize_to_file(tensors, None, &folder.join("model.safetensors")).unwrap();
}

fn main() {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    let (flags, layers) = match has("cpu") {
        true => ("--device cpu --sample 1 --holes-per-seed 4", 1),
        false if has("--bench") && cfg!(feature = "cuda") => ("--device cuda", 24),
        false => return eprintln!("the GPU benchmark is run by benchmarks/gpu-check"),
    };
    let folder = tempfile::tempdir().unwrap();
    write_model(folder.path(), layers);
    let mut fill = Command::new(
        std::env::var("CLOZEBENCH").unwrap_or(env!("CARGO_BIN_EXE_clozebench").into()),
    );
    fill.args(format!("fill embedded --json --max-new-tokens 16 {flags} --model").split(' '));
    let output = fill
        .arg(folder.path())
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success(), "{fill:?} failed");
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let lines: Vec<Value> = lines.map(Result::unwrap).collect();
    let (total, fills) = lines.split_last().unwrap();
    let tokens: f64 = fills
        .iter()
        .filter_map(|fill| fill["tokens"].as_f64())
        .sum();
    let ours = fills.len() as f64 / total["seconds"].as_f64().unwrap();
    std::fs::write(folder.path().join("fills.json"), json!(fills).to_string()).unwrap();
    let peer = Command::new("python3")
        .arg("benchmarks/peers/gpu.py")
        .arg(folder.path())
        .arg(total["model"]["device"].as_str().unwrap())
        .stderr(Stdio::inherit())
        .output();
    let theirs = peer
        .ok()
        .and_then(|peer| serde_json::from_slice::<f64>(&peer.stdout).ok());
    if theirs.is_none() {
        eprintln!("transformers was not timed: python3 needs it, and a PyTorch for this device");
    }
    let figures = json!({
        "layers": layers,
        "device": total["model"]["device"],
        "fills": fills.len(),
        "tokens_per_fill": tokens / fills.len() as f64,
        "fills_per_second": ours,
        "transformers_fills_per_second": theirs,
        "times_transformers": theirs.map(|theirs| ours / theirs),
    });
    println!("{figures}");
}
