#!/usr/bin/env python3
"""Prints the processor time of a clean release build of an empty program, for each way to depend on regionscope."""

import resource
import shutil

from support import ROOT, new_crate, run, scratch_folder

ROUNDS = 2
CRATES = ROOT / "crates"
DEPENDENCIES = {
    "dhat": 'dhat = "0.3.3"',
    "bumpalo": 'bumpalo = "3"',
    "regionscope": f"regionscope.path = '{CRATES}/regionscope'",
    "regionscope without default features": f"regionscope = {{ path = '{CRATES}/regionscope', default-features = false }}",
    "regionscope-region": f"regionscope-region.path = '{CRATES}/region'",
    "the patch": f"bumpalo = \"3\"\n[patch.crates-io]\nbumpalo.path = '{CRATES}/bumpalo'",
}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build_seconds(manifest) -> float:
    target = manifest.parent / "target"
    shutil.rmtree(target, ignore_errors=True)
    before = processor_seconds()
    run("cargo", "build", "--release", "--offline", "--manifest-path", manifest, CARGO_TARGET_DIR=target)
    return processor_seconds() - before


with scratch_folder() as folder:
    manifests = [folder / f"empty{number}/Cargo.toml" for number in range(len(DEPENDENCIES))]
    for manifest, dependency in zip(manifests, DEPENDENCIES.values()):
        new_crate(manifest.parent, dependency)
        run("cargo", "fetch")
    # The builds take turns, and each keeps its best time, since a busy machine only adds to it.
    best = [min(times) for times in zip(*([build_seconds(it) for it in manifests] for _ in range(ROUNDS)))]

print("| an empty program that depends on | processor seconds | over dhat's |\n|---|--:|--:|")
for name, seconds in zip(DEPENDENCIES, best):
    print(f"| {name} | {seconds:.1f} | {seconds / best[0]:.2f} |")
