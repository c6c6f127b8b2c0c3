"""Mixes the words of seeds, and builds on the programs that compile: SEED CORPUS."""

import json
import random
import sys
from pathlib import Path

random.seed(sys.argv[1])
programs = [file.read_text() for file in sorted(Path(sys.argv[2]).iterdir())]
while True:
    words = random.choice(programs).split(" ")
    words[random.randrange(len(words))] = random.choice(words)
    print(" ".join(words), end="\0", flush=True)
    verdict = sys.stdin.readline()  # empty without `verdicts = true`
    if verdict and json.loads(verdict)["outcome"] == "accepted":
        programs.append(" ".join(words))
