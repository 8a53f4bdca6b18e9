#!/usr/bin/env python3
"""Checks the example's figures and measures its costs. It fails if one is out of bounds."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "examples/cranelift"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target/cranelift")).resolve()
MAIN, CHECKS = TARGET / "release/cranelift-example", TARGET / "release/examples"

# Packages that only pass a request on, so that no line of theirs is a site.
PLUMBING = re.compile(r"allocator-api2|backtrace|bumpalo|dhat|hashbrown|indexmap|regionscope|smallvec|cranelift-example")


def cargo(*args: str) -> str:
    env = os.environ | {"CARGO_TARGET_DIR": str(TARGET)}
    return subprocess.check_output(["cargo", *args], cwd=PACKAGE, env=env, text=True)


def run(*command: str | Path, options: str = "") -> str:
    """Returns all that the command printed. Its files go to a temporary folder."""
    env = os.environ | {"REGIONSCOPE": options}
    done = subprocess.run(command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.exit(done.stdout)
    return done.stdout


def instructions(*command: str | Path, options: str = "") -> int:
    log = run("valgrind", "--tool=cachegrind", "--cache-sim=no", *command, options=options)
    return int(re.findall(r"I\s+refs:\s+([\d,]+)", log)[0].replace(",", ""))


def total(module: Path) -> bool:
    """The binary checks its own figures."""
    for threads in "1", "2":
        print(f"threads: {threads}\n{run(CHECKS / 'counted', module, threads)}")
    return True


def cost(module: Path) -> bool:
    """Each count is of the whole process, with its report. Naming lines is a fixed cost, mostly
    that of reading the line tables, so the bound on `sites` is held without the report."""
    plain = instructions(CHECKS / "plain", module)
    idle, profile, sites = (instructions(MAIN, module, options=it) for it in ("", "on", "sites"))
    unnamed = instructions(CHECKS / "unreported", module)
    print(f"plain: {plain:,} instructions")
    print(f"sites, with the report: {sites / profile:.4f} of profile, {sites - unnamed:,} for the report")
    print(f"dhat: {instructions(CHECKS / 'dhat', module) / profile:.2f} of profile")
    ratios = [
        ("idle / plain", idle / plain, 1.01),
        ("profile / plain", profile / plain, 1.03),
        ("sites without the report / profile", unnamed / profile, 1.15),
    ]
    for name, ratio, bound in ratios:
        print(f"{name}: {ratio:.4f} (at most {bound})")
    return all(ratio <= bound for _, ratio, bound in ratios)


def tail(path: str | Path) -> str:
    """dhat keeps only the last three parts of a path."""
    return "/".join(Path(path).parts[-3:])


def dhat_lines(binary: str, module: Path) -> Counter[str]:
    """Charges each of dhat's stacks to its innermost line in the compiler."""
    packages = json.loads(cargo("metadata", "--format-version=1", "--filter-platform=host-tuple"))["packages"]

    def sources(is_plumbing: bool) -> set[str]:
        folders = [Path(it["manifest_path"]).parent for it in packages if bool(PLUMBING.match(it["name"])) == is_plumbing]
        return {tail(file) for folder in folders for file in folder.glob("src/**/*.rs")}

    files = sources(is_plumbing=False) - sources(is_plumbing=True)

    def line(frame: str) -> str | None:
        found = re.search(r"\((\S+):(\d+):\d+\)$", frame)
        return f"{found[1]}:{found[2]}" if found and (found[1] in files or "/out/" in found[1]) else None

    run(CHECKS / binary, module)
    saved, lines = json.loads(Path("dhat-heap.json").read_text()), Counter[str]()
    frames = [line(frame) for frame in saved["ftbl"]]
    for stack in saved["pps"]:
        lines[next((frames[index] for index in stack["fs"] if frames[index]), "?")] += stack["tb"]
    return lines


def lines(module: Path) -> bool:
    """Compares the ten largest lines of each tool. Only the first two columns count alike."""
    ours = Counter[str]()
    for size, line in re.findall(r"^(\d+) (\S+)$", run(CHECKS / "lines", module), re.MULTILINE):
        ours[tail(line)] += int(size)
    tools = [ours, dhat_lines("dhat_like_heap", module), dhat_lines("dhat", module)]
    print("| line | sites | dhat, growth only | dhat |\n|---|--:|--:|--:|")
    gaps = []
    for line in dict(tools[0].most_common(10) + tools[1].most_common(10)):
        shares = [100 * tool[line] / tool.total() for tool in tools]
        print(f"| {line} | {' | '.join(f'{share:.1f}%' for share in shares)} |")
        gaps.append(abs(shares[0] - shares[1]))
    print(f"the largest gap is {max(gaps):.2f} points (at most 2)")
    return max(gaps) <= 2


def build_on_patch() -> list[Path]:
    """Returns the example built on bumpalo, and on the patch."""
    binaries = [Path(shutil.copy(MAIN, TARGET / "on-bumpalo")), TARGET / "on-patch"]
    config = f"--config=patch.crates-io.bumpalo.path={json.dumps(str(ROOT / 'crates/bumpalo'))}"
    lock = (PACKAGE / "Cargo.lock").read_bytes()
    try:
        cargo("build", "--release", config)
    finally:
        (PACKAGE / "Cargo.lock").write_bytes(lock)
    shutil.move(MAIN, binaries[1])
    return binaries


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
    binaries = build_on_patch()
    digests = [run(binary, module) for binary in binaries]
    print(*digests, run(binaries[1], module, options="on,save=patch.json"), sep="")
    rows = json.loads(Path("patch.json").read_text())["passes"]
    has_arenas = any(row["name"] == "Register allocation" and row.get("allocated") for row in rows)

    turns = [[time_and_memory(binary, module) for binary in binaries] for _ in range(5)]
    best = [tuple(map(min, zip(*samples))) for samples in zip(*turns)]
    figures = [instructions_by_part(binary, module) + it for binary, it in zip(binaries, best)]
    print("| | bumpalo | patch | ratio |\n|---|--:|--:|--:|")
    names = "instructions", "instructions in regalloc2", "seconds", "peak resident kB"
    for name, old, new in zip(names, *figures):
        print(f"| {name} | {round(old, 3):,} | {round(new, 3):,} | {new / old:.3f} |")
    return digests[0] == digests[1] and has_arenas


CHECK_BY_NAME = {check.__name__: check for check in (total, cost, lines, patch)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=lambda path: Path(path).resolve())
    parser.add_argument("checks", nargs="+", choices=CHECK_BY_NAME)
    args = parser.parse_args()
    cargo("build", "--release", "--bins", "--examples")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        failed = [name for name in args.checks if not CHECK_BY_NAME[name](args.module)]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
