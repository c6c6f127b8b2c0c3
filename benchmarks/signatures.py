"""Measures how well signatures tell bugs apart, on folders of programs that crash rustc.

    python3 benchmarks/signatures.py CLOZEBENCH RUSTC FOLDER...

For signature versions 1 and 2 it counts the signatures that merge different places of panic, and
the programs whose signature changes when their names do. docs/oracle.md gives the figures.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

DEFINITION = re.compile(
    r"\b(?:fn|struct|enum|union|trait|type|mod|const|static|let(?:\s+mut)?)\s+([A-Za-z]\w*)"
)
KEPT_NAMES = {"main", "fn", "mut", "ref", "box", "impl", "trait", "unsafe", "extern", "async"}
# In rustc's own words, the first of these says where it failed.
PLACE = re.compile(
    r"(?:delayed at |internal compiler error: |panicked at (?:'(?s:.*?)', )?)(\S+\.rs:\d+:\d+)"
)


def renamed(text: str) -> str:
    """Lengthens every name that the program defines, and keeps its letter case."""
    names = set(DEFINITION.findall(text)) - KEPT_NAMES

    def longer(word: re.Match[str]) -> str:
        ending = "ZQ" if word[0].isupper() else "zq"
        return word[0] + ending if word[0] in names else word[0]

    lines = text.splitlines(keepends=True)
    return "".join(
        line if line.startswith("//") else re.sub(r"\w+", longer, line) for line in lines
    )


def crashes(clozebench: str, rustc: str, files: list[Path], edition: str) -> dict[str, Any]:
    """By file name, the verdict on each ICE or crash, with its place if rustc printed one."""
    with tempfile.TemporaryDirectory() as scratch:
        # The wrapper keeps what rustc printed, under the name in the last line of the program.
        wrapper = Path(scratch, "rustc")
        wrapper.write_text(
            f'#!/bin/bash\n[ -f program.rs ] || exec "{rustc}" "$@"\n'
            f'log="{scratch}/$(grep -m1 -o "file-number-[0-9]*" program.rs).log"\n'
            f'exec 3>&1; "{rustc}" "$@" 2>&1 >&3 | tee -a "$log" >&2; exit "${{PIPESTATUS[0]}}"\n'
        )
        wrapper.chmod(0o755)
        flags = ["--json", "--edition", edition, "--timeout", "10s", "--confinement", "none"]
        command = [clozebench, "check", *flags, "--rustc", str(wrapper), *map(str, files)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        found = {}
        for verdict in map(json.loads, printed.splitlines()):
            if verdict["outcome"] in ("ice", "crash"):
                name = Path(verdict["file"]).stem
                place = PLACE.search(Path(scratch, f"{name}.log").read_text(errors="replace"))
                found[name] = verdict | {"place": place and place[1]}
        return found


def signature(verdict: dict[str, Any], version: int) -> str:
    current: str = verdict["signature"]
    return str(verdict.get("signature_v1", current)) if version == 1 else current


def measure(clozebench: str, rustc: str, folder: Path) -> None:
    sources = sorted(folder.glob("*.rs"))
    edition = "2015" if folder.name == "crashes" else "2021"
    runs = []
    for change in (str, renamed):
        with tempfile.TemporaryDirectory() as copies:
            files = [Path(copies, f"file-number-{number}.rs") for number in range(len(sources))]
            for source, file in zip(sources, files, strict=True):
                file.write_text(f"{change(source.read_text())}\n// {file.stem}\n")
            runs.append(crashes(clozebench, rustc, files, edition))
    before, after = runs
    # Renaming can break a program, as when it renames the method of a standard trait.
    alike = [
        name
        for name, verdict in before.items()
        if name in after and all(after[name][key] == verdict[key] for key in ("outcome", "place"))
    ]
    print(f"{folder.name}: {len(before)} of {len(sources)} programs crash, {len(alike)} if renamed")
    for version in (1, 2):
        places = defaultdict(set)
        for verdict in before.values():
            places[signature(verdict, version)].add(verdict["place"])
        merging = [text for text, own in places.items() if len(own - {None}) > 1]
        pairs = [[signature(run[name], version) for run in runs] for name in alike]
        changed = [pair for pair in pairs if pair[0] != pair[1]]
        print(
            f"  version {version}: {len(places)} signatures, {len(merging)} merge places,"
            f" {len(changed)} change with the names"
        )
    for detail in [*merging, *(" -> ".join(pair) for pair in changed)]:
        print(f"    {detail}")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    for path in sys.argv[3:]:
        measure(sys.argv[1], sys.argv[2], Path(path))
