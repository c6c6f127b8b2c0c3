//! Downloads the real SmolLM2-135M, and checks the fast path against candle-transformers' Llama.

use std::sync::{Arc, LazyLock};

use candle_core::{DType, Device, Tensor};
use candle_transformers::models::llama as reference;

use super::*;
use crate::model::prompt::Prompt;
use crate::util::testing::skip;

static FILES: LazyLock<ModelFiles> =
    LazyLock::new(|| ModelFiles::fetch(&ModelChoice::default(), Path::new(".")).unwrap());
static MODEL: LazyLock<Arc<Model>> =
    LazyLock::new(|| load(&FILES, vec![cpu(Kernels::Packed, Precision::Auto)], 2));

/// Downloads the model for the first test that asks. Only a download that fails skips a test.
fn has_model() -> bool {
    static IS_UNREACHABLE: LazyLock<bool> = LazyLock::new(|| {
        let error = ModelFiles::fetch(&ModelChoice::default(), Path::new(".")).err();
        error.is_some_and(|error| {
            ["cannot download", "HF_HUB_OFFLINE"]
                .iter()
                .any(|cause| error.to_string().contains(cause))
        })
    });
    if *IS_UNREACHABLE {
        skip("SmolLM2-135M (run once with access to the Hugging Face Hub)");
    }
    !*IS_UNREACHABLE
}

/// Fills one hole at a time, using none of our code but the rule for where a fill ends.
struct Reference {
    network: reference::Llama,
    config: reference::Config,
    tokenizer: tokenizers::Tokenizer,
    spellings: Vec<String>,
}

impl Reference {
    fn load() -> Self {
        let config: reference::LlamaConfig =
            serde_json::from_value(FILES.config.json.clone()).unwrap();
        let config = config.into_config(false);
        let weights = std::fs::read(&FILES.weights[0]).unwrap();
        let weights =
            candle_nn::VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)
                .unwrap();
        let mut tokenizer = tokenizers::Tokenizer::from_file(&FILES.tokenizer).unwrap();
        tokenizer.set_encode_special_tokens(true);
        let spellings = (0..config.vocab_size as u32)
            .map(|id| tokenizer.decode(&[id], true).unwrap())
            .collect();
        Self {
            network: reference::Llama::load(weights, &config).unwrap(),
            config,
            tokenizer,
            spellings,
        }
    }

    fn greedy_fill(&self, seed: &str, hole: Hole, limit: usize) -> String {
        let mut unread = self
            .tokenizer
            .encode(&seed[..hole.start], false)
            .unwrap()
            .get_ids()
            .to_vec();
        let healed = &self.spellings[unread.pop().unwrap() as usize];
        if unread.is_empty() {
            unread.push(self.tokenizer.token_to_id("<|endoftext|>").unwrap());
        }
        let mut cache =
            reference::Cache::new(true, DType::F32, &self.config, &Device::Cpu).unwrap();
        let (mut position, mut written) = (0, Vec::new());
        loop {
            let input = Tensor::new(&unread[..], &Device::Cpu)
                .unwrap()
                .unsqueeze(0)
                .unwrap();
            let logits = self
                .network
                .forward(&input, position, &mut cache)
                .unwrap()
                .to_vec2::<f32>()
                .unwrap()
                .remove(0);
            let allowed = (0..logits.len())
                .filter(|&id| !written.is_empty() || self.spellings[id].starts_with(healed));
            let token = allowed
                .max_by(|&a, &b| logits[a].total_cmp(&logits[b]))
                .unwrap();
            position += unread.len();
            unread = vec![token as u32];
            written.push(token as u32);
            let text = self.tokenizer.decode(&written, true).unwrap()[healed.len()..].to_owned();
            match syntax::fill_end(hole.kind, &text) {
                Some(end) => return text[..end].to_owned(),
                None if written.len() == limit || self.spellings[token].is_empty() => return text,
                None => {}
            }
        }
    }
}

#[test]
fn batched_greedy_fills_equal_those_of_candle_transformers() {
    if !has_model() {
        return;
    }
    // Too few tokens to count as a loop, so the reference needs no loop detection.
    let greedy = filling(0.0, 23, 512, 8);
    let fills = fill_all(&MODEL, &greedy, usize::MAX);
    assert!(fills.len() >= 30);
    let reference = Reference::load();
    for (seed, hole, fill) in &fills {
        assert_eq!(
            *fill,
            reference.greedy_fill(seed, *hole, 23),
            "after {:?}",
            &seed[..hole.start]
        );
    }
    assert_eq!(
        fill_all(
            &load(&FILES, vec![gpu_path(Precision::F32)], 2),
            &greedy,
            usize::MAX
        ),
        fills
    );
}

#[test]
fn logits_equal_those_of_transformers() {
    if !has_model() {
        return;
    }
    let expected = Expected::of("smollm2");
    for model in [
        Arc::clone(&MODEL),
        load(&FILES, vec![gpu_path(Precision::F32)], 2),
    ] {
        let error = expected.error_in_logits(&model);
        eprintln!(
            "SmolLM2 in {:?}: logits within {error:e}",
            model.networks()[0].compute_device.kernels
        );
        assert!(error < 1e-4, "{error}");
    }
}

#[test]
fn a_prompt_spells_the_end_of_its_prefix_within_the_context() {
    if !has_model() {
        return;
    }
    let (vocabulary, long) = (&MODEL.vocabulary, SEEDS[1].repeat(40));
    for hole in syntax::holes(&long).unwrap().into_iter().step_by(7) {
        let prefix = &long[..hole.start];
        let Prompt { tokens, healed, .. } = Prompt::new(
            &MODEL,
            &long,
            hole,
            Window {
                language: Default::default(),
                prefix: 64,
                suffix: 0,
            },
        )
        .unwrap();
        let spelled = [vocabulary.spell(&tokens), healed.clone()].concat();
        assert!(prefix.as_bytes().ends_with(&spelled) && !healed.is_empty());
        assert!(tokens.len() <= 64 && (tokens.len() >= 32 || spelled.len() == prefix.len()));
        assert!(
            !tokens
                .iter()
                .any(|token| vocabulary.end_tokens.contains(token)),
            "a seed's text became a special token"
        );
    }
}

#[test]
fn the_comment_format_shows_the_suffix_above_the_holes_line_and_its_answer_has_the_closer() {
    if !has_model() {
        return;
    }
    let devices = vec![cpu(Kernels::Packed, Precision::Auto)];
    let model = Model::load(&FILES, Some(PromptFormat::Comment), devices, 2).unwrap();
    let seed = "fn main() {\n    let sum = add(1, 2);\n}\n";
    let (hole, window) = (
        syntax::holes(seed).unwrap()[2],
        Window {
            language: Default::default(),
            prefix: 64,
            suffix: 64,
        },
    );
    let example = Example::new(&model, seed, hole, window, 16)
        .unwrap()
        .unwrap();
    let spell = |tokens| String::from_utf8(model.vocabulary.spell(tokens)).unwrap();
    assert_eq!(
        spell(&example.prompt.tokens),
        "fn main() {\n/* next line ends: );\n}\n */\n    let sum = add"
    );
    assert_eq!(spell(&example.answer), "(1, 2);");
    assert!(
        Example::new(&model, seed, hole, window, 3)
            .unwrap()
            .is_none()
    );
}

#[test]
fn a_gguf_file_gives_the_tokens_and_the_chances_that_llama_cpp_gives() {
    use std::process::Command;
    type Chances = Vec<(u32, f64)>;
    if Command::new("llama-server")
        .arg("--version")
        .output()
        .is_err()
        || !has_model()
    {
        return skip("llama-server and the Python packages (source .ci/peers.sh)");
    }
    let text = "// größe ∑\nconst  N: [u32;  2] = [12345,\t 67];\n\n    fn sum() -> u32 {\n";
    // In Q8_0 each side also rounds its activations to 8 bits, and small differences grow.
    for (precision, limit) in [("F32", 2e-3), ("Q8_0", 0.3)] {
        let folder = tempfile::tempdir().unwrap();
        let peer = Command::new("python3")
            .args([
                "benchmarks/peers/llama_cpp_chances.py",
                &ModelChoice::default().model,
                precision,
            ])
            .arg(folder.path().join("model.gguf"))
            .arg(text)
            .output()
            .unwrap();
        assert!(
            peer.status.success(),
            "{}",
            String::from_utf8_lossy(&peer.stderr)
        );
        let (prompt, written, likeliest): (Vec<u32>, Vec<u32>, Vec<Chances>) =
            serde_json::from_slice(&peer.stdout).unwrap();
        let files = ModelFiles::fetch(&named("model.gguf"), folder.path()).unwrap();
        let model = load(&files, vec![cpu(Kernels::Packed, Precision::Auto)], 2);
        assert_eq!(model.vocabulary.encode(text).unwrap(), prompt);
        let Decoder::Stepwise(stepwise) = &model.decoder else {
            panic!("a GGUF file is batched")
        };
        let mut errors = Vec::new();
        for (step, chances) in likeliest.iter().enumerate() {
            let logits = stepwise.with_reader(&model, |reader| {
                Ok(reader.logits_after(&prompt, &written[..step])?.to_vec())
            });
            let logits = Tensor::new(logits.unwrap(), &Device::Cpu).unwrap();
            let ours = candle_nn::ops::log_softmax(&logits, 0)
                .unwrap()
                .to_vec1::<f32>()
                .unwrap();
            errors.extend(
                chances
                    .iter()
                    .map(|&(token, theirs)| (f64::from(ours[token as usize]) - theirs).abs()),
            );
        }
        let error = errors.into_iter().max_by(f64::total_cmp).unwrap();
        eprintln!("GGUF in {precision}: log-probabilities within {error:e} of llama.cpp's");
        assert!(error < limit, "{precision}: {error}");
    }
}
