#!/usr/bin/env python3
"""Fails unless the instructions of `show` and `diff` grow in step with the rows. Needs valgrind."""

import sys
from pathlib import Path

from support import build_command, instructions, row, save, scratch_folder

# Ten times the rows, with some room for sorting them.
LARGEST_RATIO = 12


def chains(rows: int, depth: int, size: int) -> list[dict]:
    """Distinctly named rows in chains of `depth`. With a depth of 1, all are siblings."""
    own = lambda index: size + index // depth
    return [row(n % depth, f"opt/{n % 97}/p{n}", own(n), own(n) * (depth - 1 - n % depth)) for n in range(rows)]


command, ratios = build_command("--release"), []
print(f"{'':24}{'10,000 rows':>14}{'100,000 rows':>14}{'ratio':>8}")
with scratch_folder():
    for depth in (1, 10):
        pair = lambda rows: [save(Path(f"{rows}-{size}"), chains(rows, depth, size)) for size in (8, 99)]
        pairs = [pair(10_000), pair(100_000)]
        for words, inputs in (("show", 1), ("show -v all", 1), ("diff", 2)):
            small, large = (instructions(command, *words.split(), *files[:inputs]) / 1e6 for files in pairs)
            print(f"{f'{words}, depth {depth}':24}{small:12.0f} M{large:12.0f} M{large / small:8.1f}")
            ratios.append(large / small)
sys.exit(max(ratios) > LARGEST_RATIO)
