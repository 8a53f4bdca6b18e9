#!/usr/bin/env python3
"""Profiles an unedited solar on OpenZeppelin's contracts, and checks that threads change nothing.

solar passes no parents to its workers' spans, so this is a test of adoption.
"""

import csv
import io
import sys
from contextlib import chdir
from pathlib import Path

from build import build
from support import CORPUS, build_command, passes_against_itself, run, scratch_folder

THREADS = 1, 4, 8
# A top-level pass with a smaller share is not a phase: one worker's arena outweighs it.
LEAST_SHARE = 0.01


def profile(solar: Path, threads: int, name: str) -> Path:
    report = Path(f"{name}.json").resolve()
    with chdir(CORPUS / "openzeppelin"):
        run(solar, f"--threads={threads}", *sorted(Path().rglob("*.sol")), REGIONSCOPE=f"save={report}")
    return report


def top_level(command: str, report: Path) -> dict[str, int]:
    lines = csv.DictReader(io.StringIO(run(command, "export", report, "--format", "csv")))
    return {it["path"]: int(it["allocated"]) for it in lines if it["table"] == "passes" and it["depth"] == "0"}


def main() -> None:
    # solar keeps a `Bump` for each thread. The heap sees only their chunks, which double, so the bytes
    # would depend on how the files fall to the threads. On the patch, each request is counted instead.
    solar = build("solar", on_patch=True, profile="unoptimised") / "solar"
    command, faults = build_command(), []
    baselines = {threads: profile(solar, threads, f"baseline-{threads}") for threads in THREADS}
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

    if not passes_against_itself(command, [solar, "--threads=4", *sorted((CORPUS / "openzeppelin").rglob("*.sol"))]):
        faults.append("the gate fails an unchanged program")
    sys.exit("\n".join(faults) or None)


with scratch_folder():
    main()
