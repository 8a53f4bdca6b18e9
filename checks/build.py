#!/usr/bin/env python3
"""Builds the programs of one feature of compilers/, into target/compilers/FEATURE or FEATURE-on-patch."""

import argparse
import json
import shutil
from pathlib import Path

from support import ROOT, run

PACKAGE, TARGET = ROOT / "compilers", ROOT / "target/compilers"


def package_on_patch() -> Path:
    """A copy of the package that has the patch. Cargo writes a patch into the lock file, so the checkout's is not used."""
    copy = TARGET / "package-on-patch"
    shutil.rmtree(copy, ignore_errors=True)
    # The copies keep their times, so Cargo rebuilds only what has changed.
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("target"))
    manifest = (PACKAGE / "Cargo.toml").read_text() + '[patch.crates-io]\nbumpalo.path = "../crates/bumpalo"\n'
    (copy / "Cargo.toml").write_text(manifest.replace('"../', '"../../../'))
    return copy


def cargo(command: str, *args: str, on_patch: bool = False) -> str:
    manifest = (package_on_patch() if on_patch else PACKAGE) / "Cargo.toml"
    return run("cargo", command, "--quiet", "--manifest-path", manifest, *args, CARGO_TARGET_DIR=TARGET)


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
