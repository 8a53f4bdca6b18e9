#!/usr/bin/env python3
"""Checks in the assembly that, without the `profile` and `stats` features, scopes and statistics leave no instructions.

The recorder must not be compiled either. The crate is built outside the workspace, where features do not unify.
"""

import difflib
import re
import shutil
import sys
from pathlib import Path

from support import PROGRAMS, ROOT, new_crate, run, scratch_folder

TARGET = ROOT / "target/probe"
FEATURES = "--features", "regionscope/profile,regionscope/stats"


def functions(*options: str) -> tuple[list[str], list[str]]:
    """The instructions of the function without scopes and of the one with them. Local labels are made alike."""
    assembly = Path("probe.s").resolve()
    rustc = "--emit", f"asm={assembly}", "-C", "codegen-units=1"
    run("cargo", "rustc", "--lib", "--release", "--target-dir", TARGET, *options, "--", *rustc)
    text = re.sub(r"\.L[A-Za-z_]*[0-9_]+", ".L", assembly.read_text())
    bodies = (re.findall(rf"(?ms)^{name}:.*?\.cfi_endproc", text)[0] for name in ("plain", "profiled"))
    plain, profiled = (re.findall(r"(?m)^[ \t]+[a-z].*", body) for body in bodies)
    assert plain and profiled
    return plain, profiled


def has_recorder(*options: str) -> bool:
    messages = run("cargo", "build", "--lib", "--release", "--target-dir", TARGET, "--message-format", "json", *options)
    library = re.findall(r'"([^"]*libregionscope_profiler[^"]*\.rlib)"', messages)[0]
    return "ThreadState" in run("nm", "--quiet", library)


with scratch_folder() as folder:
    new_crate(folder / "probe", f"regionscope = {{ path = '{ROOT}/crates/regionscope', default-features = false }}")
    shutil.copy(PROGRAMS / "probe.rs", "src/lib.rs")
    plain, profiled = functions(*FEATURES)
    if plain == profiled or not has_recorder(*FEATURES):
        sys.exit("the probe sees no difference even with the features on")
    print(f"features on:  {len(plain)} instructions without scopes, {len(profiled)} with")
    plain, profiled = functions()
    if plain != profiled:
        sys.exit("\n".join(difflib.unified_diff(plain, profiled, "without scopes", "with scopes", lineterm="")))
    if has_recorder():
        sys.exit("the recorder is compiled without its feature: see `ENABLED` in the profiler")
    print(f"features off: the same {len(plain)} instructions with and without scopes")
