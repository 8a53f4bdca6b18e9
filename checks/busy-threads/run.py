#!/usr/bin/env python3
"""Prints what a profile costs eight busy threads in one pass, in the last release and today.

Times show contention, but need a quiet machine. Instructions, counted by valgrind, repeat anywhere.
"""

import os
import re
import subprocess
from pathlib import Path

RELEASE = "1526f98"
HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TARGET = ROOT / "target/busy-threads"
TIMED_ROUNDS, COUNTED_ROUNDS, REPEATS = 2000, 100, 9


def build(name: str, checkout: Path) -> Path:
    (package := TARGET / name).mkdir(parents=True, exist_ok=True)
    (package / "Cargo.toml").write_text(f"""
        package = {{ name = "{name}", edition = "2024" }}
        bin = [{{ name = "{name}", path = '{HERE / "main.rs"}' }}]
        dependencies.regionscope.path = '{checkout / "crates/regionscope"}'
        [workspace]""")
    subprocess.run(["cargo", "build", "-q", "--release", "--target-dir", TARGET], cwd=package, check=True)
    return TARGET / "release" / name


def run(is_profiled: bool, *command: object) -> subprocess.CompletedProcess:
    env = os.environ | {"REGIONSCOPE": "on" if is_profiled else "off"}
    return subprocess.run([str(word) for word in command], env=env, capture_output=True, text=True, check=True)


def instructions(program: Path, is_profiled: bool) -> int:
    """Those of the rounds alone, without the start and the report."""
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null", program]
    logs = (run(is_profiled, *valgrind, rounds).stderr for rounds in (COUNTED_ROUNDS, 2 * COUNTED_ROUNDS))
    once, twice = (int(re.findall(r"I\s+refs:\s+([\d,]+)", log)[0].replace(",", "")) for log in logs)
    return twice - once


def main() -> None:
    (old := TARGET / RELEASE).mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
    programs = {"released": build("released", old), "today": build("today", ROOT)}
    times = {(name, is_profiled): [] for name in programs for is_profiled in (False, True)}
    for _ in range(REPEATS):
        for (name, is_profiled), seconds in times.items():
            seconds.append(float(run(is_profiled, programs[name], TIMED_ROUNDS).stdout))
    print(f"{'with a profile / without':26}{'best time':>10}{'instructions':>14}")
    for name, program in programs.items():
        time = min(times[name, True]) / min(times[name, False])
        print(f"{name:26}{time:10.2f}{instructions(program, True) / instructions(program, False):14.2f}")


main()
