"""Prints what llama.cpp makes of a text with a GGUF file: its tokens, and the likeliest next ones.

The test of GGUF files takes its expected values from here.
"""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

from to_gguf import convert

LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))
STEPS = 6


def main(model: str, precision: str, target: str, text: str) -> None:
    convert(model, Path(target), precision)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def ask(path: str, body: dict[str, Any]) -> Any:
        with LOOPBACK.open(f"http://127.0.0.1:{port}/{path}", json.dumps(body).encode()) as reply:
            return json.load(reply)

    def tokenize_once_loaded() -> Any:
        for _ in range(600):
            try:
                return ask("tokenize", {"content": text})["tokens"]
            except OSError:
                time.sleep(0.2)
        raise TimeoutError("llama-server did not start")

    flags = f"--host 127.0.0.1 --port {port} --threads 1 --parallel 1 --ctx-size 256 --log-disable"
    flags += " --cache-ram 0 --cache-type-k f32 --cache-type-v f32 --flash-attn off"
    with subprocess.Popen(["llama-server", *flags.split(), "--model", target]) as server:
        try:
            tokens = tokenize_once_loaded()
            body = {"prompt": tokens, "n_predict": STEPS, "temperature": 0, "n_probs": 5}
            steps = ask("completion", body)["completion_probabilities"]
        finally:
            server.kill()
    likeliest = [[[each["id"], each["logprob"]] for each in step["top_logprobs"]] for step in steps]
    print(json.dumps([tokens, [step["id"] for step in steps], likeliest]))


if __name__ == "__main__":
    main(*sys.argv[1:])
