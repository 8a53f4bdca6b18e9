#!/usr/bin/env python3
"""Uses the bumpalo patch as a stranger would, and runs published crates on it."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

from build import build, cargo
from support import PROGRAMS, ROOT, append, attempt, expect, new_crate, repository, run, scratch_folder

BY_PATH = f"bumpalo.path = '{ROOT}/crates/bumpalo'\n"


def run_program(name: str, *options: str, **variables: str) -> None:
    shutil.copy(PROGRAMS / f"{name}.rs", "src/main.rs")
    run("cargo", "run", *options, **variables)


def expect_patch(source: str) -> None:
    """Cargo only warns of a patch that it does not use."""
    expect(run("cargo", "tree", "--invert", "bumpalo", "--depth", "0"), source)


os.environ["CARGO_TARGET_DIR"] = str(ROOT / "target/patch")
with scratch_folder() as folder:
    print("== alone, by path", flush=True)
    new_crate(folder / "alone", 'bumpalo = "3"\n')
    run_program("alone", "--release")
    append("Cargo.toml", f"[patch.crates-io]\n{BY_PATH}")
    expect_patch("crates/bumpalo")
    run_program("alone", "--release")
    for feature in "allocator-api2", "boxed", "collections", "serde", "std":
        run("cargo", "check", "--features", f"bumpalo/{feature}")
    run_program("nightly", "--features", "bumpalo/allocator_api", RUSTC_BOOTSTRAP="1")

    print("== regionscope with the oldest bumpalo that it allows", flush=True)
    oldest = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["dependencies"]["bumpalo"]
    new_crate(folder / "oldest", f"bumpalo = '={oldest}'\nregionscope.path = '{ROOT}/crates/regionscope'\n")
    run_program("oldest")

    print("== beside regionscope, by git URL", flush=True)
    url = repository(folder / "repository")
    by_git = f"bumpalo.git = '{url}'\n"
    dependencies = f"bumpalo = {{ version = '3', features = ['collections'] }}\nregionscope.git = '{url}'\n"
    new_crate(folder / "beside", f"{dependencies}[patch.crates-io]\n{by_git}")
    expect_patch("file://")
    run_program("beside")

    print("== from two sources, which must not compile", flush=True)
    manifest = Path("Cargo.toml")
    manifest.write_text(manifest.read_text().replace(by_git, BY_PATH))
    expect(attempt("cargo", "check")[2], "come from different sources")

# The program itself checks that a profile finds region bytes in each crate, and only on the patch.
print("== seven published crates, on bumpalo and on the patch", flush=True)
results = {run(build("dependants", on == "patch", "dev") / "dependants", on) for on in ("bumpalo", "patch")}
if len(results) > 1:
    sys.exit("the results differ:\n" + "\n".join(results))

print("== every program of compilers/ passes clippy, and so solar, Mago and wasmtime compile on the patch", flush=True)
cargo("clippy", "--all-features", "--", "-D", "warnings", on_patch=True)
