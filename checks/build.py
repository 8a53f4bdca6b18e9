#!/usr/bin/env python3
"""Builds the programs of one feature of compilers/, into target/compilers/FEATURE or FEATURE-on-patch."""

import argparse
import json
import shutil
from pathlib import Path

from support import ROOT, run

PACKAGE, TARGET = ROOT / "compilers", ROOT / "target/compilers"
PATCH = f"--config=patch.crates-io.bumpalo.path={json.dumps(str(ROOT / 'crates/bumpalo'))}"


def cargo(command: str, *args: str, on_patch: bool = False) -> str:
    words = "cargo", command, "--quiet", "--manifest-path", PACKAGE / "Cargo.toml"
    if not on_patch:
        return run(*words, *args, CARGO_TARGET_DIR=TARGET)
    # Cargo writes a patch into the lock file, which must go on naming the published bumpalo.
    lock = PACKAGE / "Cargo.lock"
    locked = lock.read_bytes()
    try:
        return run(*words, PATCH, *args, CARGO_TARGET_DIR=TARGET)
    finally:
        lock.write_bytes(locked)


def build(feature: str, on_patch: bool = False, profile: str = "release") -> Path:
    """Returns the folder that holds the programs."""
    log = cargo("build", "--bins", "-F", feature, "--profile", profile, "--message-format=json-render-diagnostics", on_patch=on_patch)
    built = [json.loads(line) for line in log.splitlines()]
    # Cargo only warns of a patch that it does not use.
    assert on_patch == any("crates/bumpalo#" in each.get("package_id", "") for each in built)
    folder = TARGET / (f"{feature}-on-patch" if on_patch else feature)
    folder.mkdir(exist_ok=True)
    for program in filter(None, (each.get("executable") for each in built)):
        shutil.copy(program, folder)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feature")
    parser.add_argument("--on-patch", action="store_true", help="build on the bumpalo patch")
    parser.add_argument("--profile", default="release")
    print(build(**vars(parser.parse_args())))
