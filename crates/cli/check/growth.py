#!/usr/bin/env python3
"""Prints the CPU time of `show` and `diff` on 100,000 rows as a ratio to that on 10,000."""

import os
import subprocess
import tempfile
from pathlib import Path

from support import build, row, save


def chains(rows: int, depth: int, size: int) -> list[dict]:
    """Distinctly named rows in chains of `depth`. With a depth of 1, all are siblings."""
    own = lambda index: size + index // depth
    return [row(n % depth, f"opt/{n % 97}/p{n}", own(n), own(n) * (depth - 1 - n % depth)) for n in range(rows)]


def seconds(*command: object) -> float:
    """The least CPU time of five runs."""
    def once() -> float:
        child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            raise SystemExit(f"{command} failed")
        return usage.ru_utime + usage.ru_stime

    return min(once() for _ in range(5))


def main() -> None:
    command = build("--release")
    print(f"{'':24}{'10,000 rows':>14}{'100,000 rows':>14}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for depth in (1, 10):
            pair = lambda rows: [save(Path(folder, f"{rows}-{size}"), chains(rows, depth, size)) for size in (8, 99)]
            pairs = [pair(10_000), pair(100_000)]
            for words, inputs in (("show", 1), ("show -v all", 1), ("diff", 2)):
                small, large = (seconds(command, *words.split(), *files[:inputs]) for files in pairs)
                print(f"{f'{words}, depth {depth}':24}{small:12.3f} s{large:12.3f} s{large / small:8.1f}")


if __name__ == "__main__":
    main()
