#!/usr/bin/env python3
"""Profiles an unedited solar on OpenZeppelin's contracts, and checks that threads change nothing.

solar passes no parents to its workers' spans, so this is a test of adoption.
"""

import csv
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target/solar"))
THREADS, RUNS = (1, 4, 8), 20
# A top-level pass with a smaller share is not a phase: one worker's arena outweighs it.
LEAST_SHARE = 0.01


def run(*command: object, **options: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True, **options)


def contracts() -> Path:
    folder = TARGET / "package"
    if not folder.exists():
        archive = run("npm", "pack", "--loglevel=error", "@openzeppelin/contracts@5.1.0", cwd=TARGET).strip()
        with tarfile.open(TARGET / archive) as files:
            files.extractall(TARGET)
    return folder


def profile(threads: int, name: str) -> Path:
    report, folder = TARGET / f"{name}.json", contracts()
    sources = sorted(path.relative_to(folder) for path in folder.rglob("*.sol"))
    command = [TARGET / "debug/profiled-solar", f"--threads={threads}", *sources]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"REGIONSCOPE": f"save={report}"}, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return report


def top_level(command: Path, report: Path) -> dict[str, int]:
    lines = csv.DictReader(io.StringIO(run(command, "export", report, "--format", "csv")))
    return {it["path"]: int(it["allocated"]) for it in lines if it["table"] == "passes" and it["depth"] == "0"}


def main() -> None:
    run("cargo", "build", "-q", "--manifest-path", PACKAGE / "Cargo.toml", "--target-dir", TARGET)
    run("cargo", "build", "-q", "--bin", "regionscope", "--target-dir", ROOT / "target", cwd=ROOT)
    command, faults = ROOT / "target/debug/regionscope", []
    baselines = {threads: profile(threads, f"baseline-{threads}") for threads in THREADS}
    runs = [top_level(command, report) for report in baselines.values()]

    print(f"{'kB on threads':24}" + "".join(f"{threads:10}" for threads in THREADS) + "    spread")
    for name in dict.fromkeys(name for rows in runs for name in rows):
        sizes = [rows.get(name, 0) for rows in runs]
        share = max(size / sum(rows.values()) for size, rows in zip(sizes, runs))
        spread = 1 - min(sizes) / max(sizes) if max(sizes) else 0
        print(f"{name:24}" + "".join(f"{size / 1024:10.0f}" for size in sizes) + f"{spread:10.1%}")
        if name == "<outside>":
            faults += [f"{share:.1%} is outside every pass"] if share >= 0.05 else []
        elif share >= LEAST_SHARE and spread > 0.02:
            faults.append(f"{name} differs by {spread:.1%}")

    for threads, baseline in baselines.items():
        gate = lambda report: [command, "diff", baseline, report, "--fail-above", "5%", "--fail-above", "64kB"]
        results = [subprocess.run(gate(profile(threads, "again")), capture_output=True, text=True) for _ in range(RUNS)]
        failed = [result.stdout + result.stderr for result in results if result.returncode]
        print(f"with --threads={threads}, the gate passes {RUNS - len(failed)} runs of {RUNS}", flush=True)
        faults += failed[:1]
    sys.exit("\n".join(faults) or None)


main()
