#!/usr/bin/env python3
"""Counts the instructions that the profiler adds, and fails if any count has risen past its bound.

With `--times` it also times the operations, which means something only on an idle machine.
"""

import shutil
import sys
from pathlib import Path

from support import CORPUS, ROOT, instructions, run, scratch_folder

# Samples come more often in a run's first megabytes, so an operation's cost is taken after them.
FEW, MANY = 200_000, 400_000

# The operation, whether a profile runs, what that is called, and the most instructions that it may add.
# The bounds of tied requests, samples, empty scopes, units and wasm_opt are just above today's counts, so lower them with each gain.
OPERATIONS = [
    ("region", True, "a request in a region", 1),
    ("tied", True, "the same in a root region, with two threads or a plain profile", 8),
    ("heap", False, "a heap allocation of 48 bytes and its free, with no profile", 21),
    ("heap", True, "the same in a profile, samples included", 8),
    ("empty-scope", True, "an empty scope", 285),
    ("region-scope", True, "a scope that allocates in a region", 600),
    ("heap-scope", True, "a scope that allocates on the heap", 600),
    ("unit", True, "a unit that allocates", 1190),
]
MOST_FOR_WASM_OPT = 1.105


def build(folder: str, *flags: str) -> Path:
    examples = "--example", "operations", "--example", "wasm_opt"
    run("cargo", "build", "-q", "--release", "--manifest-path", ROOT / "examples/Cargo.toml", *examples, *flags)
    Path(folder).mkdir()
    for name in examples[1::2]:
        shutil.copy(ROOT / "target/release/examples" / name, folder)
    return Path(folder).resolve()


def each(folder: Path, name: str, options: str) -> float:
    few, many = (instructions(folder / "operations", name, count, 1, REGIONSCOPE=options) for count in (FEW, MANY))
    return (many - few) / (MANY - FEW)


def nanoseconds(folder: Path, name: str, options: str, threads: int) -> float:
    return min(float(run(folder / "operations", name, 4_000_000, threads, REGIONSCOPE=options)) for _ in range(5))


def main() -> None:
    plain, counted = build("plain", "--no-default-features"), build("counted")
    faults = []
    for name, is_profiled, label, most in OPERATIONS:
        options = "on" if is_profiled else ""
        added = each(counted, name, options) - each(plain, name, "")
        line = f"{label}: {added:.1f} instructions added (at most {most})"
        if "--times" in sys.argv:
            one, two = (nanoseconds(counted, name, options, it) - nanoseconds(plain, name, "", it) for it in (1, 2))
            line += f"; {one:.1f} ns, and {two:.1f} ns on each of two threads at once"
        print(line, flush=True)
        faults += [label] if round(added, 1) > most else []

    module = CORPUS / "sqlite.wasm"
    neither = instructions(plain / "wasm_opt", module, "--profile", "off")
    ratio = instructions(counted / "wasm_opt", module, "--profile", "on") / neither
    print(f"wasm_opt on SQLite: {ratio:.4f} of {neither:,} instructions (at most {MOST_FOR_WASM_OPT})")
    faults += ["wasm_opt"] if ratio > MOST_FOR_WASM_OPT else []
    sys.exit("above the bound: " + "; ".join(faults) if faults else None)


with scratch_folder():
    main()
