#!/usr/bin/env python3
"""Prints the cost of one call to each allocator, on one thread and on two."""

import argparse
import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target/heap"

# Each has a binary, a value for REGIONSCOPE, and the rounds that take about a fiftieth of a second.
ALLOCATORS = {
    "system": ("system", "", 10_000),
    "`Heap`, idle": ("heap", "", 10_000),
    "`Heap`, profile on": ("heap", "on", 10_000),
    "hotpath": ("hotpath", "", 10_000),
    "stats_alloc": ("stats_alloc", "", 10_000),
    "dhat": ("dhat", "", 100),
}


def run(name: str, threads: int, rounds: int, wrapper: tuple[str, ...] = ()) -> tuple[int, int, str]:
    """Returns one thread's calls, the nanoseconds and the standard error."""
    binary, options, _ = ALLOCATORS[name]
    env = os.environ | {"REGIONSCOPE": options, "HOTPATH_METRICS_SERVER_OFF": "1"}
    command = [*wrapper, TARGET / "release" / binary, str(threads), str(rounds)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    calls, nanos = map(int, done.stdout.split()[:2])
    return calls, nanos, done.stderr


def instructions(name: str, threads: int) -> float:
    """The difference between two runs leaves out the start and the report."""
    valgrind = ("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null")

    def count(rounds: int) -> tuple[int, int]:
        calls, _, log = run(name, threads, rounds, valgrind)
        return calls * threads, int(re.findall(r"I\s+refs:\s+([\d,]+)", log)[0].replace(",", ""))

    rounds = ALLOCATORS[name][2] // 5
    (few_calls, few), (many_calls, many) = count(rounds), count(2 * rounds)
    return (many - few) / (many_calls - few_calls)


def nanoseconds(name: str, threads: int) -> float:
    calls, nanos, _ = run(name, threads, ALLOCATORS[name][2])
    return nanos / calls


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--count", action="store_true", help="instructions, by valgrind, instead of time")
measure, samples = (instructions, 1) if parser.parse_args().count else (nanoseconds, 101)
subprocess.run(["cargo", "build", "--release", "--quiet", "--target-dir", TARGET], cwd=HERE, check=True)

# The allocators take turns, so that a slow moment does not fall on one alone. The best sample counts.
cases = [(name, threads) for name in ALLOCATORS for threads in (1, 2)]
turns = [{case: measure(*case) for case in cases} for _ in range(samples)]
best = {case: min(turn[case] for turn in turns) for case in cases}
print(f"| {measure.__name__} per call (ratio to system) | one thread | two threads |\n|---|--:|--:|")
for name in ALLOCATORS:
    cells = (f"{best[name, n]:.1f} ({best[name, n] / best['system', n]:.2f})" for n in (1, 2))
    print(f"| {name} | {' | '.join(cells)} |")
