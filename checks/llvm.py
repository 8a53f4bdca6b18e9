#!/usr/bin/env python3
"""Profiles a front end on LLVM, by default and with `count_malloc!()`, and compares that with heaptrack.

It needs Debian's llvm-14-dev, heaptrack, libjemalloc2, valgrind and g++.
"""

import csv
import os
import re
import shutil
from collections import Counter
from pathlib import Path

from support import PROGRAMS, ROOT, append, build_command, expect, gate_failure, instructions, new_crate, run, scratch_folder

FUNCTIONS = 2000


def build(program: str, name: str, *features: str) -> str:
    run("cargo", "build", "--release", "--bin", program, "--features", ",".join(features))
    return str(Path(shutil.copy(f"{os.environ['CARGO_TARGET_DIR']}/release/{program}", name)).resolve())


def figures(command: str, report: str, column: str) -> Counter:
    rows = csv.DictReader(run(command, "export", report, "--format", "csv").splitlines())
    return Counter({row["name"]: int(row[column]) for row in rows if row["table"] == "passes"})


def by_default(command: str, program: str) -> None:
    output = run(program, FUNCTIONS, REGIONSCOPE="save=old.json")
    rises = Counter({name: int(rise) for name, rise in map(str.split, output.splitlines())})
    summary = run(command, "show", "old.json")
    print(summary)
    assert re.findall(r"%  pass (\w+)", summary)[0] == rises.most_common()[0][0], rises
    expect(summary, "count_malloc!()")
    run(program, FUNCTIONS, REGIONSCOPE="save=same.json")
    assert not gate_failure(command, "old.json", "same.json")
    run(program, FUNCTIONS, 2, REGIONSCOPE="save=leak.json")
    expect(gate_failure(command, "old.json", "leak.json"), "optimize: resident grew")


def against_heaptrack(command: str, plain: str, counted: str) -> None:
    run("heaptrack", "-o", "trace", plain, FUNCTIONS)
    run("heaptrack_print", *Path().glob("trace.*"), "--flamegraph-cost-type", "peak", "-F", "stacks")
    theirs = Counter()
    for line in Path("stacks").read_text(errors="replace").splitlines():
        if found := re.search(r"pass_([a-z]+)", line):
            theirs[found[1]] += int(line.split()[-1])
    run(counted, FUNCTIONS, REGIONSCOPE="sites,save=counted.json")
    ours = figures(command, "counted.json", "held_at_peak")
    summary = run(command, "show", "counted.json")
    print(summary)
    expect(summary, "llvm::")
    assert "in a region" not in summary
    ratios = {name: round(ours[name] / held, 3) for name, held in theirs.most_common(4)}
    print("held at the peak, over heaptrack's:", ratios)
    cost = instructions(counted, 500, REGIONSCOPE="on") / instructions(plain, 500, REGIONSCOPE="on")
    print(f"instructions with count_malloc!(), over those without: {cost:.3f}")
    assert len(ratios) == 4 and all(abs(ratio - 1) <= 0.15 for ratio in ratios.values()) and cost <= 1.05


def among_threads_and_forks(command: str, host: str, **preload: str) -> None:
    run("timeout", 60, host, REGIONSCOPE="sites,save=host.json", **preload)
    allocated, summary = figures(command, "host.json", "allocated"), run(command, "show", "host.json")
    assert 20e6 < allocated["rust"] < 21e6, allocated
    if preload:
        expect(summary, "operator new")
    else:
        assert 40e6 < allocated["foreign"] < 42e6, allocated
        expect(summary, "foreign::leak")


def main() -> None:
    command = build_command()
    os.environ["CARGO_TARGET_DIR"] = str(ROOT / "target/llvm")
    with scratch_folder() as folder:
        new_crate(folder / "front", f'regionscope = {{ path = "{ROOT}/crates/regionscope", features = ["json", "sites"] }}\n')
        append("Cargo.toml", 'mimalloc = { version = "0.1", optional = true }\n[features]\nmalloc = []\n')
        os.mkdir("src/bin")
        for program in "llvm_front_end.rs", "malloc_host.rs":
            shutil.copy(PROGRAMS / program, "src/bin")
        plain = build("llvm_front_end", "plain")
        by_default(command, plain)
        against_heaptrack(command, plain, build("llvm_front_end", "counted", "malloc"))
        run("g++", "-O1", "-shared", "-fPIC", "-pthread", PROGRAMS / "foreign.cpp", "-o", "libforeign.so")
        host = build("malloc_host", "host")
        among_threads_and_forks(command, host)
        among_threads_and_forks(command, host, LD_PRELOAD="libjemalloc.so.2")
        among_threads_and_forks(command, build("malloc_host", "on-mimalloc", "mimalloc"))


if __name__ == "__main__":
    main()
