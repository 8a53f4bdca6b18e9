#!/usr/bin/env python3
"""Checks that the gate tells growth from chance, on a program whose figures vary much from run to run."""

import json
import sys
from pathlib import Path

from build import build
from support import build_command, gate_failure, record, scratch_folder

TRIALS, ENOUGH = 20, 19


def main() -> None:
    command, fold = build_command(), build("fold", profile="unoptimised") / "fold"
    passed = failed = 0
    for _ in range(TRIALS):
        old, again = record(command, "old.json", fold), record(command, "again.json", fold)
        fifth = json.loads(Path(old).read_text())["run"]["peak"]["live"] // 5
        passed += not gate_failure(command, old, again)
        failed += bool(gate_failure(command, old, record(command, "more.json", fold, fifth)))
    print(f"unchanged, it passes {passed} of {TRIALS}; with a fifth of its peak more, it fails {failed}")
    sys.exit(min(passed, failed) < ENOUGH)


with scratch_folder():
    main()
