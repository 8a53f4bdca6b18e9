#!/usr/bin/env python3
"""Runs the programs in the last release's manual on today's crates, as a user who upgrades would.

Each `diff` block of CHANGELOG.md is an upgrade step. It is applied wherever its old lines occur,
however they are indented. The release's commit must be in the clone's history.
"""

import re
import shutil
import sys
from contextlib import chdir
from pathlib import Path

from support import ROOT, attempt, run

RELEASE = "1526f98"
PACKAGE = ROOT / "target/release-check"
MANIFEST = f"""
package = {{ name = "released", edition = "2024" }}
profile.dev.debug = false
[workspace]
[dependencies]
regionscope = {{ path = '{ROOT / "crates/regionscope"}', features = ["json", "rayon", "sites", "tracing"] }}
bumpalo = "3"
encoding_rs = "0.8"
env_logger = {{ version = "0.11", default-features = false }}
grass_compiler = {{ version = "=0.13.4", default-features = false }}
rayon = "1"
tokio = {{ version = "1", features = ["rt-multi-thread"] }}
tracing = {{ version = "0.1", default-features = false, features = ["std"] }}
tracing-subscriber = {{ version = "0.3", default-features = false, features = ["registry"] }}
"""


def git(*args: str) -> str:
    return run("git", "-C", ROOT, *args)


def blocks(kind: str, page: str) -> list[str]:
    return re.findall(rf"(?ms)^ *```{kind}\n(.*?)^ *```$", page)


def apply(step: str, program: str) -> str:
    lines = [line.strip() for line in step.splitlines() if line.strip()]
    old, new = ([line.removeprefix(own).strip() for line in lines if line[0] != other] for own, other in ("-+", "+-"))
    return re.sub(r"\s*".join(map(re.escape, old)), lambda _: "\n".join(new), program) if old else program


def programs() -> dict[str, str]:
    """Each page's snippets, and the examples that are one file each."""
    found = {}
    for file in map(Path, git("ls-tree", "--name-only", RELEASE, "README.md", "docs/", "examples/").split()):
        if file.suffix in (".md", ".rs"):
            text = git("show", f"{RELEASE}:{file.as_posix()}")
            for n, code in enumerate(blocks("rust", text) if file.suffix == ".md" else [text], 1):
                found[f"{file.stem.lower().replace('-', '_')}_{n}"] = re.sub(r"(?m)^# ", "", code)  # rustdoc's hidden lines
    return found


def main() -> None:
    shutil.rmtree(PACKAGE / "src", ignore_errors=True)
    (PACKAGE / "src/bin").mkdir(parents=True)
    (PACKAGE / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(ROOT / "Cargo.lock", PACKAGE)
    # The tutorial's compiler reads this file.
    (PACKAGE / "package/scss").mkdir(parents=True, exist_ok=True)
    (PACKAGE / "package/scss/bootstrap.scss").write_text("@for $i from 1 to 99 { .m-#{$i} { margin: $i * 1px } }")
    steps = blocks("diff", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"))
    failures = []
    for name, released in programs().items():
        code = released
        for step in steps:
            code = apply(step, code)
        source = code if "fn main(" in code else f"fn main() {{\n{code}}}\n"
        (PACKAGE / f"src/bin/{name}.rs").write_text(source, encoding="utf-8")
        # The options of the release's README and tutorial.
        options = {"REGIONSCOPE": "summary,sites,growth,types,save=report.json", "REGIONSCOPE_STATS": "all"}
        with chdir(PACKAGE):
            status, _, errors = attempt("cargo", "run", "-q", "--bin", name, **options)
        print(f"{name}{'' if code == released else ', upgraded'}: {'FAILED' if status else 'ok'}", flush=True)
        failures += [errors] if status else []
    sys.exit("\n".join(failures) if failures else None)


main()
