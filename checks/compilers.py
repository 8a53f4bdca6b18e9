#!/usr/bin/env python3
"""Checks the profile of a published compiler, and measures its cost. It fails if a figure is out of bounds."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import support
from build import build, cargo
from support import CORPUS, build_command, instructions, scratch_folder

# Each compiler's input, and the checks that suit it.
COMPILERS = {
    "cranelift": (CORPUS / "sqlite.wasm", ["total", "lines", "holders", "cost", "gate", "patch"]),
    "grass": (CORPUS / "bootstrap/scss/bootstrap.scss", ["holders", "cost"]),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("compiler", choices=COMPILERS)
parser.add_argument("--input", type=lambda path: Path(path).resolve(), help="the default is from the corpus")
parser.add_argument("checks", nargs="*", help="the default is all that the compiler has")
ARGS = parser.parse_args()

INPUT, OFFERED = COMPILERS[ARGS.compiler]
if not set(ARGS.checks) <= set(OFFERED):
    parser.error(f"the checks of {ARGS.compiler} are {', '.join(OFFERED)}")
CHECKS = build(ARGS.compiler)
MAIN = CHECKS / "profiled"

# Packages that only pass a request on, so that no line of theirs is a site.
PLUMBING = re.compile(
    r"allocator-api2|backtrace|bumpalo|compilers|cranelift-(bitset|entity)|dhat|hashbrown|indexmap|itertools"
    r"|regionscope|rustc-hash|smallvec"
)
# What the binary `lines` prints for the site that has no line: the chunks of bumpalo's arenas.
CHUNKS = "?:0"


def run(*command: str | Path, options: str = "") -> str:
    """Returns all that the command printed."""
    return support.run(*command, with_errors=True, REGIONSCOPE=options)


def total(module: Path) -> bool:
    """The binary checks its own figures."""
    for threads in "1", "2":
        print(f"threads: {threads}\n{run(CHECKS / 'counted', module, threads)}")
    return True


def cost(module: Path) -> bool:
    """Each count is of the whole process, with its report. The clock stands still, since the time that
    valgrind takes would set off timed saves, and more of them on a busy machine."""
    run("cc", "-shared", "-fPIC", "-O", "-o", "still.so", support.PROGRAMS / "still_clock.c")
    plain = instructions(CHECKS / "plain", module)
    options = "", "on", "on,save=saved.json", "sites,save=saved.json"
    idle, profile, saving, sites = (instructions(MAIN, module, REGIONSCOPE=it, LD_PRELOAD="./still.so") for it in options)
    print(f"plain: {plain:,} instructions")
    if ARGS.compiler == "grass":
        ratios = [("profile / plain", profile / plain, 1.04), ("sites and a file / plain", sites / plain, 1.25)]
    else:
        ratios = [
            ("idle / plain", idle / plain, 1.01),
            ("profile / plain", profile / plain, 1.025),
            ("keeping a file current / profile", saving / profile, 1.01),
            ("sites and a file / profile", sites / profile, 1.08),
        ]
    for name, ratio, bound in ratios:
        print(f"{name}: {ratio:.4f} (at most {bound})")
    return all(ratio <= bound for _, ratio, bound in ratios)


def gate(module: Path) -> bool:
    """With four threads, the compile must pass the documented gate against itself."""
    return support.passes_against_itself(build_command(), [MAIN, module, "4"], "--fail-exponent-above", "0.3")


def tail(path: str | Path) -> str:
    """dhat keeps only the last three parts of a path."""
    return "/".join(Path(path).parts[-3:])


def dhat_lines(binary: str, module: Path, figure: str) -> Counter[str]:
    """Charges one figure of each of dhat's stacks to its innermost line in the compiler."""
    metadata = cargo("metadata", "--format-version=1", "--filter-platform=host-tuple", "-F", ARGS.compiler)
    packages = json.loads(metadata)["packages"]

    def sources(is_plumbing: bool) -> set[str]:
        folders = [Path(it["manifest_path"]).parent for it in packages if bool(PLUMBING.match(it["name"])) == is_plumbing]
        return {tail(file) for folder in folders for file in folder.glob("src/**/*.rs")}

    files = sources(is_plumbing=False) - sources(is_plumbing=True)

    def line(frame: str) -> str | None:
        if "bumpalo" in frame and "new_chunk" in frame:
            return CHUNKS
        found = re.search(r"\((\S+):(\d+):\d+\)$", frame)
        return f"{found[1]}:{found[2]}" if found and (found[1] in files or "/out/" in found[1]) else None

    run(CHECKS / binary, module)
    saved, lines = json.loads(Path("dhat-heap.json").read_text()), Counter[str]()
    frames = [line(frame) for frame in saved["ftbl"]]
    for stack in saved["pps"]:
        lines[next((frames[index] for index in stack["fs"] if frames[index]), "?")] += stack[figure]
    return lines


def our_lines(module: Path, figure: str) -> Counter[str]:
    lines = Counter[str]()
    printed = run(CHECKS / "lines", module)
    for found in re.finditer(r"^(?P<allocated>\d+) (?P<held>\d+) (?P<line>\S+)$", printed, re.MULTILINE):
        lines[tail(found["line"])] += int(found[figure])
    return lines


def agree(ours: Counter[str], alike: Counter[str], stock: Counter[str], bound: int) -> bool:
    """Compares the shares of the ten largest lines of each tool. Stock dhat gives a resized block to
    the line that first made it, so the bound is held against the dhat that counts as we do."""
    print("| line | sites | dhat, resizing as we do | dhat |\n|---|--:|--:|--:|")
    gaps, tools = [], (ours, alike, stock)
    for line in dict(ours.most_common(10) + alike.most_common(10)):
        our_share, alike_share, stock_share = (100 * tool[line] / tool.total() for tool in tools)
        print(f"| {line} | {our_share:.1f}% | {alike_share:.1f}% | {stock_share:.1f}% |")
        gaps.append(abs(our_share - alike_share))
    print(f"| all lines, in bytes | {' | '.join(f'{tool.total():,}' for tool in tools)} |")
    print(f"the largest gap is {max(gaps):.2f} points (at most {bound})")
    return max(gaps) <= bound


def lines(module: Path) -> bool:
    """Bytes allocated, which dhat calls "tb"."""
    theirs = (dhat_lines(binary, module, "tb") for binary in ("dhat_like_heap", "dhat"))
    return agree(our_lines(module, "allocated"), *theirs, 2)


def holders(module: Path) -> bool:
    """Bytes held at the peak, which dhat calls "gb"."""
    theirs = (dhat_lines(binary, module, "gb") for binary in ("dhat_like_holders", "dhat"))
    return agree(our_lines(module, "held"), *theirs, 3)


def time_and_memory(binary: Path, module: Path) -> tuple[float, int]:
    start = time.perf_counter()
    child = subprocess.Popen([binary, module], env={}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{binary} failed"
    return time.perf_counter() - start, usage.ru_maxrss


def instructions_by_part(binary: Path, module: Path) -> tuple[int, int]:
    """Those of the whole process, and those inside the register allocator's entry point."""
    run("valgrind", "--tool=callgrind", "--callgrind-out-file=calls", binary, module)
    table = run("callgrind_annotate", "--inclusive=yes", "--auto=no", "calls").replace(",", "")
    whole, part = (re.findall(rf"^ *(\d+) .*{it}", table, re.MULTILINE) for it in ("TOTALS", r"regalloc2::ion::run\b"))
    return int(whole[0]), int(part[0])


def patch(module: Path) -> bool:
    """Compares the patch with bumpalo, whose one user here is regalloc2."""
    binaries = [MAIN, build(ARGS.compiler, on_patch=True) / "profiled"]
    digests = [run(binary, module) for binary in binaries]
    print(*digests, run(binaries[1], module, options="on,save=patch.json"), sep="")
    rows = json.loads(Path("patch.json").read_text())["passes"]
    has_arenas = any(row["name"] == "Register allocation" and row.get("regions", {}).get("peak") for row in rows)

    turns = [[time_and_memory(binary, module) for binary in binaries] for _ in range(5)]
    best = [tuple(map(min, zip(*samples))) for samples in zip(*turns)]
    figures = [instructions_by_part(binary, module) + it for binary, it in zip(binaries, best)]
    print("| | bumpalo | patch | ratio |\n|---|--:|--:|--:|")
    names = "instructions", "instructions in regalloc2", "seconds", "peak resident kB"
    for name, old, new in zip(names, *figures):
        print(f"| {name} | {round(old, 3):,} | {round(new, 3):,} | {new / old:.3f} |")
    return digests[0] == digests[1] and has_arenas


CHECK_BY_NAME = {check.__name__: check for check in (total, lines, holders, cost, gate, patch)}

with scratch_folder():
    failed = [name for name in ARGS.checks or OFFERED if not CHECK_BY_NAME[name](ARGS.input or INPUT)]
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
