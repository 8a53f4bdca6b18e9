#!/usr/bin/env python3
"""Prints the instructions that `show` and `diff` run on 10,000 rows and on 100,000. Needs valgrind."""

import tempfile
from pathlib import Path

from support import build, row, run, save


def chains(rows: int, depth: int, size: int) -> list[dict]:
    """Distinctly named rows in chains of `depth`. With a depth of 1, all are siblings."""
    own = lambda index: size + index // depth
    return [row(n % depth, f"opt/{n % 97}/p{n}", own(n), own(n) * (depth - 1 - n % depth)) for n in range(rows)]


def millions(folder: str, *command: object) -> float:
    """The instructions that a command runs. Unlike its time, they repeat on a busy machine."""
    counts = Path(folder, "counts")
    run("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}", *command)
    return int(counts.read_text().rsplit("summary:", 1)[1]) / 1e6


def main() -> None:
    command = build("--release")
    print(f"{'':24}{'10,000 rows':>14}{'100,000 rows':>14}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for depth in (1, 10):
            pair = lambda rows: [save(Path(folder, f"{rows}-{size}"), chains(rows, depth, size)) for size in (8, 99)]
            pairs = [pair(10_000), pair(100_000)]
            for words, inputs in (("show", 1), ("show -v all", 1), ("diff", 2)):
                small, large = (millions(folder, command, *words.split(), *files[:inputs]) for files in pairs)
                print(f"{f'{words}, depth {depth}':24}{small:12.0f} M{large:12.0f} M{large / small:8.1f}")


if __name__ == "__main__":
    main()
