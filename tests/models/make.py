"""Writes the small random models in this folder, and what transformers and PyTorch make of them.

The Rust tests compare clozebench with these stored figures, so they need no Python themselves.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from safetensors.torch import save_file
from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

HERE = Path(__file__).parent
PREFIX, CONTENT, SUFFIX = "fn main() {\n    let sum = add(", "1, 2", ");\n}\n"
# The last few tokens of each sequence go through the cache one at a time.
LENGTHS, SHARED, STEPS = [41, 29, 7], 19, 4
# To keep the file small, only every STRIDE-th logit of the real model is stored.
STRIDE = 199
RATE, WEIGHT_DECAY, OPTIMIZER_STEPS = 1e-3, 0.01, 3

QWEN = ["<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>", "<|fim_pad|>"]
STARCODER = ["<|endoftext|>", "<fim_prefix>", "<fim_middle>", "<fim_suffix>"]
INCODER = ["<s>", "<pad>", "<|endoftext|>", "<|mask:0|>", "<|mask:1|>", "<|endofmask|>"]
CODEGEMMA = ["<eos>", "<bos>", *QWEN[:3], "<|file_separator|>"]
# The bars are U+FF5C, as in DeepSeek's tokenizer.
DEEPSEEK = {
    name: f"<\uff5c{name.replace(' ', '▁')}\uff5c>"
    for name in ["end of sentence", "begin of sentence", "fim begin", "fim hole", "fim end"]
}
# It uses what real templates do: Python's methods, trimmed blocks, and a switch for reasoning.
CHAT_TEMPLATE = """{{ bos_token }}
{%- for message in messages %}
    {% if message.role.startswith('user') %}
<|im_start|>{{ message['role'] + '\\n' + message.content.strip() }}<|im_end|>
    {% else %}
        {% generation %}{{ raise_exception('only users speak') }}{% endgeneration %}
    {% endif %}
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
    {% if enable_thinking is false %}
<think></think>
    {% endif %}
{% endif %}"""


def byte_level(special: list[str], plain: list[str], first: str | None = None) -> Any:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=280, special_tokens=special, initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator([PREFIX + CONTENT + SUFFIX], trainer)
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in plain])
    if first:
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{first} $A", special_tokens=[(first, tokenizer.token_to_id(first))]
        )
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer)


def code_llama() -> Any:
    merges = [("▁", "f"), ("▁f", "n"), ("▁", "="), ("▁", "▁"), (")", ";"), ("(", ")")]
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    pieces += [*"▁fn=();", *("".join(pair) for pair in merges)]
    return hf.CodeLlamaTokenizer(
        vocab={piece: at for at, piece in enumerate(pieces)}, merges=merges
    )


def prompt(tokenizer: Any, template: str | None) -> list[int]:
    """The prompt's tokens, without the prefix's last one, which token healing generates again."""
    prefix = PREFIX.removesuffix("(")
    if template is None:
        tokens = list(tokenizer(f"{prefix}<FILL_ME>{SUFFIX}").input_ids)
        # transformers 5 puts a space before the suffix, which Code Llama's format does not have.
        after = tokens.index(tokenizer.suffix_id) + 1
        if tokens[after] == tokenizer.convert_tokens_to_ids("▁"):
            del tokens[after]
        return tokens
    return list(tokenizer(template.format(P=prefix, S=SUFFIX)).input_ids)


def sequences(vocabulary: int) -> list[list[int]]:
    drawn: list[list[int]] = [torch.randint(20, vocabulary, (size,)).tolist() for size in LENGTHS]
    drawn[1][:SHARED] = drawn[0][:SHARED]
    return drawn


def padded(rows: list[list[int]], value: int) -> torch.Tensor:
    return torch.tensor([[value] * (max(LENGTHS) - len(row)) + row for row in rows])


def inputs(rows: list[list[int]]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    mask = padded([[1] * len(row) for row in rows], 0)
    return padded(rows, 1), mask, (mask.cumsum(1) - 1).clamp(min=0)


def logits(model: Any, rows: list[list[int]]) -> torch.Tensor:
    """[step, sequence, token], from a left-padded batch and the cache."""
    (tokens, mask, positions), cache, start, found = inputs(rows), None, 0, []
    for end in range(max(LENGTHS) - STEPS, max(LENGTHS) + 1):
        with torch.no_grad():
            output = model(
                input_ids=tokens[:, start:end],
                attention_mask=mask[:, :end],
                position_ids=positions[:, start:end],
                past_key_values=cache,
                use_cache=True,
            )
        cache, start = output.past_key_values, end
        found.append(output.logits[:, -1])
    return torch.stack(found)


def training(model: Any, rows: list[list[int]]) -> dict[str, torch.Tensor]:
    """The loss on each sequence's last tokens, its gradient, and the layers after a few steps."""
    tokens, mask, positions = inputs(rows)
    layers = {name: weight for name, weight in model.named_parameters() if ".layers." in name}
    optimizer = torch.optim.AdamW(layers.values(), lr=RATE, weight_decay=WEIGHT_DECAY)
    found = {}
    for step in range(OPTIMIZER_STEPS):
        optimizer.zero_grad()
        output = model(input_ids=tokens, attention_mask=mask, position_ids=positions).logits
        loss = torch.nn.functional.cross_entropy(
            output[:, -STEPS - 1 : -1].flatten(0, 1), tokens[:, -STEPS:].flatten()
        )
        loss.backward()
        if step == 0:
            found = {f"gradient.{name}": weight.grad.clone() for name, weight in layers.items()}
            found["loss"] = loss.detach()
        torch.nn.utils.clip_grad_norm_(layers.values(), 1.0)
        optimizer.step()
    stepped = {name: weight for name, weight in layers.items() if "0.self_attn.v_proj" in name}
    return found | {f"stepped.{name}": weight.detach() for name, weight in stepped.items()}


def describe(folder: Path, rows: list[list[int]], tensors: dict[str, Any], **more: Any) -> None:
    versions = {"transformers": hf.__version__, "torch": torch.__version__}
    facts = {"versions": versions, "sequences": rows, "shared": SHARED, "steps": STEPS, **more}
    (folder / "expected.json").write_text(json.dumps(facts) + "\n")
    save_file(tensors, folder / "expected.safetensors")


def write(name: str, config: Any, tokenizer: Any, template: str | None) -> None:
    torch.manual_seed(1)
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    config.vocab_size = len(tokenizer) + 3
    model = hf.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    # transformers starts biases at 0 and norms at 1, which would hide their absence.
    for key, weight in model.named_parameters():
        weight.data = torch.randn_like(weight) * 0.25 + ("norm.weight" in key)
    model.save_pretrained(folder, max_shard_size="40KB" if name == "llama" else "1GB")
    tokenizer.save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    (folder / "tokenizer.json").write_text(tokenizer.backend_tokenizer.to_str())
    if name == "xglm":
        (folder / "model.safetensors").unlink()
        torch.save(model.state_dict(), folder / "pytorch_model.bin")
    rows = sequences(len(tokenizer))
    tensors = {"logits": logits(model, rows)}
    if name in ["llama", "qwen2", "starcoder2", "xglm"]:
        tensors |= training(model, rows)
    facts: dict[str, Any] = {"prefix": PREFIX, "content": CONTENT, "suffix": SUFFIX}
    if tokenizer.chat_template:
        facts["chat"] = chat(tokenizer)
    describe(folder, rows, tensors, prompt=prompt(tokenizer, template), **facts)


def chat(tokenizer: Any) -> list[int]:
    messages = [{"role": "user", "content": "Hello"}]
    options = {"add_generation_prompt": True, "enable_thinking": False}
    return list(tokenizer.apply_chat_template(messages, **options).input_ids)


def write_stepwise(sizes: dict[str, Any]) -> None:
    """What candle-transformers runs. The tokenizers cover three more formats."""
    sizes = sizes | {"pad_token_id": 0}
    chatty = byte_level(["<|endoftext|>", "<|im_start|>", "<|im_end|>"], ["<think>", "</think>"])
    chatty.bos_token, chatty.chat_template = "<|endoftext|>", CHAT_TEMPLATE
    rope = {"rope_type": "default", "rope_theta": 500.0}
    write("qwen3", hf.Qwen3Config(**sizes, head_dim=8, rope_parameters=rope), chatty, "{P}")
    codegemma = byte_level(CODEGEMMA, [], first="<bos>")
    middle = "<|fim_prefix|>{P}<|fim_suffix|>{S}<|fim_middle|>"
    write("gemma", hf.GemmaConfig(**sizes, head_dim=8), codegemma, middle)
    later: dict[str, Any] = {"head_dim": 8, "query_pre_attn_scalar": 8, "sliding_window": 512}
    caps: dict[str, Any] = {"attn_logit_softcapping": 5.0, "final_logit_softcapping": 3.0}
    write("gemma2", hf.Gemma2Config(**sizes, **later, **caps), codegemma, middle)
    kinds = ["sliding_attention", "full_attention"]
    write("gemma3", hf.Gemma3TextConfig(**sizes, **later, layer_types=kinds), codegemma, middle)
    plain = byte_level(["<|endoftext|>"], [])
    write("phi", hf.PhiConfig(**sizes | {"hidden_size": 32}), plain, "{P}")
    write("phi3", hf.Phi3Config(**sizes), plain, "{P}")
    names = list(DEEPSEEK.values())
    deepseek = byte_level(names[:2], names[2:], first=DEEPSEEK["begin of sentence"])
    middle = f"{DEEPSEEK['fim begin']}{{P}}{DEEPSEEK['fim hole']}{{S}}{DEEPSEEK['fim end']}"
    write("mistral", hf.MistralConfig(**sizes, tie_word_embeddings=True), deepseek, middle)


def write_real() -> None:
    torch.manual_seed(1)
    name, folder = "HuggingFaceTB/SmolLM2-135M", HERE / "smollm2"
    model = hf.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    tokens = hf.AutoTokenizer.from_pretrained(name)((PREFIX + CONTENT + SUFFIX) * 5).input_ids
    rows = [tokens[: LENGTHS[0]], tokens[:SHARED] + tokens[: LENGTHS[1] - SHARED], tokens[5:12]]
    folder.mkdir(exist_ok=True)
    describe(
        folder, rows, {"logits": logits(model, rows)[..., ::STRIDE].contiguous()}, stride=STRIDE
    )


def main() -> None:
    sizes: dict[str, Any] = {
        "hidden_size": 24,
        "intermediate_size": 20,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 1024,
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    rope = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0}
    rope |= {
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    write("llama", hf.LlamaConfig(**sizes, rope_parameters=rope), code_llama(), None)
    write(
        "qwen2",
        hf.Qwen2Config(**sizes, tie_word_embeddings=True),
        byte_level(["<|endoftext|>"], QWEN),
        "<|fim_prefix|>{P}<|fim_suffix|>{S}<|fim_middle|>",
    )
    write(
        "starcoder2",
        hf.Starcoder2Config(**sizes, sliding_window=512),
        byte_level(STARCODER, []),
        "<fim_prefix>{P}<fim_suffix>{S}<fim_middle>",
    )
    write(
        "xglm",
        hf.XGLMConfig(d_model=24, ffn_dim=20, num_layers=2, attention_heads=4),
        byte_level(INCODER, [], first="<|endoftext|>"),
        "{P}<|mask:0|>{S}<|mask:1|><|mask:0|>",
    )
    write_stepwise(sizes)
    write_real()


if __name__ == "__main__":
    main()
