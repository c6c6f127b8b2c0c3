//! Rewrites a model's `config.json` in the form that candle-transformers reads.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::model::config::{Activation, Config};
use crate::model::config_keys::{Keys, SERVE_IT};
use crate::suite::Architecture::{self, *};

/// Refuses what candle-transformers would silently ignore, or get wrong.
pub fn settings(path: &Path, config: &Config) -> Result<Value> {
    let (keys, architecture) = (
        Keys {
            path,
            json: &config.json,
        },
        config.architecture,
    );
    refuse_unsupported(&keys, config)?;
    let activation = match config.activation {
        Activation::GatedSilu => "silu",
        Activation::Gelu => "gelu",
        Activation::GeluTanh => "gelu_pytorch_tanh",
    };
    let number = |names: &[&str], default: f64| anyhow::Ok(keys.get(names)?.unwrap_or(default));
    let mut settings = json!({
        "vocab_size": config.vocabulary,
        "hidden_size": config.width,
        "intermediate_size": config.inner,
        "num_hidden_layers": config.layers,
        "max_window_layers": config.layers,
        "num_attention_heads": config.heads,
        "num_key_value_heads": config.kv_heads,
        "head_dim": config.head_size,
        "query_pre_attn_scalar": config.head_size,
        "max_position_embeddings": config.length,
        // No sequence is longer than the window.
        "use_sliding_window": false,
        "attention_bias": config.biases.query_key_value,
        "tie_word_embeddings": config.is_tied,
        "rms_norm_eps": config.epsilon,
        "layer_norm_eps": config.epsilon,
        "qk_layernorm": keys.get(&["qk_layernorm"])?.unwrap_or(false),
        "attn_logit_softcapping": config.json["attn_logit_softcapping"],
        "final_logit_softcapping": config.json["final_logit_softcapping"],
        "rope_theta": number(
            &["rope_parameters/full_attention/rope_theta", "rope_parameters/rope_theta", "rope_theta"],
            if architecture == Gemma3 { 1e6 } else { 1e4 },
        )?,
        "partial_rotary_factor": number(
            &["rope_parameters/partial_rotary_factor", "partial_rotary_factor"],
            if architecture == Phi { 0.5 } else { 1.0 },
        )?,
    });
    let activation_key = match architecture {
        Gemma | Gemma2 | Gemma3 => "hidden_activation",
        _ => "hidden_act",
    };
    settings[activation_key] = activation.into();
    if architecture == Gemma3 {
        let local_base = [
            "rope_parameters/sliding_attention/rope_theta",
            "rope_local_base_freq",
        ];
        settings["rope_local_base_freq"] = number(&local_base, 1e4)?.into();
        settings["sliding_window"] = config.length.into();
        settings["sliding_window_pattern"] = period_of_full_attention(&keys, config.layers)?.into();
    }
    Ok(settings)
}

fn refuse_unsupported(keys: &Keys, config: &Config) -> Result<()> {
    let kinds = [
        "rope_parameters/full_attention/rope_type",
        "rope_parameters/rope_type",
        "rope_scaling/rope_type",
        "rope_scaling/type",
    ];
    if let Some(kind) = keys.get::<String>(&kinds)?.filter(|kind| kind != "default") {
        return Err(keys.unsupported("rope_type", &kind, SERVE_IT));
    }
    let is_gemma = matches!(config.architecture, Architecture::Gemma | Gemma2 | Gemma3);
    let needed = [
        ("query_pre_attn_scalar", json!(config.head_size), true),
        ("use_bidirectional_attention", json!(false), true),
        ("tie_word_embeddings", json!(true), is_gemma),
        (
            "head_dim",
            json!(config.width / config.heads),
            matches!(config.architecture, Phi | Phi3),
        ),
    ];
    for (key, value, applies) in needed {
        if let Some(found) = keys
            .get::<Value>(&[key])?
            .filter(|found| applies && *found != value)
        {
            return Err(keys.unsupported(key, &found.to_string(), SERVE_IT));
        }
    }
    Ok(())
}

/// Gemma 3 has another rotary base in every n-th layer, which attends to the whole sequence.
fn period_of_full_attention(keys: &Keys, layers: usize) -> Result<usize> {
    let Some(kinds) = keys.get::<Vec<String>>(&["layer_types"])? else {
        return Ok(keys
            .get(&["sliding_window_pattern"])?
            .unwrap_or(6_usize)
            .max(1));
    };
    let is_full = |kind: &String| kind == "full_attention";
    let period = kinds.iter().position(is_full).unwrap_or(layers) + 1;
    match (1..)
        .zip(&kinds)
        .all(|(number, kind)| is_full(kind) == (number % period == 0))
    {
        true => Ok(period),
        false => Err(keys.unsupported("layer_types", &kinds.join(" "), SERVE_IT)),
    }
}
