"""Prints how many fills a second transformers makes of the work that benchmarks/gpu.rs has timed.

The weights are random, so only the work is the same: each prompt's length, and each fill's.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

BATCH_SIZES = [64, 256]


def fills_per_second(model: Any, fills: list[Any], size: int) -> float:
    started = time.perf_counter()
    for at in range(0, len(fills), size):
        batch = fills[at : at + size]
        lengths = torch.tensor([fill["tokens_in"] for fill in batch])
        mask = (torch.arange(int(lengths.max())).flip(0) < lengths[:, None]).long().to(model.device)
        new = max(fill["tokens"] for fill in batch)
        limits = {"min_new_tokens": new, "max_new_tokens": new, "pad_token_id": 1}
        sampling = {"do_sample": True, "temperature": 0.2, "top_k": 50, "top_p": 0.95}
        tokens = torch.randint_like(mask, 20, model.config.vocab_size)
        # Copying the result back waits for the GPU.
        model.generate(tokens, attention_mask=mask, **limits, **sampling).cpu()
    return len(fills) / (time.perf_counter() - started)


def main(folder: str, device: str) -> None:
    dtype = torch.float32 if device == "cpu" else torch.float16
    model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, local_files_only=True)
    model.to(device)
    # In order of length, which spares it most of the padding.
    fills = json.loads(Path(folder, "fills.json").read_text())
    fills.sort(key=lambda fill: fill["tokens_in"])
    fills_per_second(model, fills[:2], 2)
    rates = []
    for size in BATCH_SIZES:
        try:
            rates.append(fills_per_second(model, fills, size))
        except torch.OutOfMemoryError:
            break
    print(max(rates))


if __name__ == "__main__":
    main(*sys.argv[1:])
