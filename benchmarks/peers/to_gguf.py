"""Writes a Llama with SmolLM2's kind of tokenizer as a GGUF file, for llama.cpp."""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

FIM_TOKENS = {"pre": "<|fim_prefix|>", "suf": "<|fim_suffix|>", "mid": "<|fim_middle|>"}
# Special tokens of SmolLM2 that nothing here uses.
FIRST_SPARE_TOKEN = 11


def find(model: str, name: str) -> Path:
    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


def interleave(weight: torch.Tensor, heads: int) -> torch.Tensor:
    """llama.cpp rotates neighbouring dimensions, and transformers the two halves of a head."""
    return weight.unflatten(0, (heads, 2, -1)).transpose(1, 2).flatten(0, 2)


def add_tokenizer(writer: Any, tokenizer: dict[str, Any], borrow_fim_tokens: bool) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["id"] for token in tokenizer["added_tokens"]}
    if borrow_fim_tokens:
        for index, (role, name) in enumerate(FIM_TOKENS.items(), FIRST_SPARE_TOKEN):
            tokens[index] = name
            writer.add_uint32(f"tokenizer.ggml.fim_{role}_token_id", index)
        # llama.cpp would take these for a prompt of several files.
        tokens[3:6] = ["<unused3>", "<unused4>", "<unused5>"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = [gguf.TokenType.NORMAL, gguf.TokenType.CONTROL]
    writer.add_token_types([kinds[index in special] for index in range(len(tokens))])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_add_bos_token(False)


def convert(model: str, target: Path, precision: str, borrow_fim_tokens: bool = False) -> None:
    config = json.loads(find(model, "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    add_tokenizer(writer, json.loads(find(model, "tokenizer.json").read_text()), borrow_fim_tokens)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(find(model, "model.safetensors")).items():
        if (projection := name.split(".")[-2]) in heads:
            weight = interleave(weight, heads[projection])
        kind = gguf.GGMLQuantizationType[precision if weight.dim() == 2 else "F32"]
        packed = gguf.quantize(weight.float().numpy(), kind)
        writer.add_tensor(
            f"{names.get_name(name.removesuffix('.weight'))}.weight", packed, raw_dtype=kind
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a hub id or a folder")
    parser.add_argument("target", type=Path)
    parser.add_argument("--precision", choices=["BF16", "F32"], default="BF16")
    parser.add_argument(
        "--borrow-fim-tokens",
        action="store_true",
        help="rename spare tokens, so that /infill answers; the model has not learnt them",
    )
    arguments = parser.parse_args()
    convert(arguments.model, arguments.target, arguments.precision, arguments.borrow_fim_tokens)
