#!/usr/bin/env python3
"""Runs the programs in the last release's manual on today's crates, as a user who upgrades would.

Each `diff` block of CHANGELOG.md is an upgrade step. It is applied wherever its old lines occur,
however they are indented. The release's commit must be in the clone's history.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

RELEASE = "6cbc843"
ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "target/release-check"
MANIFEST = f"""
package = {{ name = "released", edition = "2024" }}
dependencies.regionscope = {{ path = '{ROOT / "crates/regionscope"}', features = ["json", "sites"] }}
profile.dev.debug = false
[workspace]
"""


def git(*args: str) -> str:
    return subprocess.check_output(["git", *args], cwd=ROOT, encoding="utf-8")


def blocks(kind: str, page: str) -> list[str]:
    return re.findall(rf"(?ms)^ *```{kind}\n(.*?)^ *```$", page)


def apply(step: str, program: str) -> str:
    lines = [line.strip() for line in step.splitlines() if line.strip()]
    old, new = ([line.removeprefix(own).strip() for line in lines if line[0] != other] for own, other in ("-+", "+-"))
    return re.sub(r"\s*".join(map(re.escape, old)), lambda _: "\n".join(new), program) if old else program


def programs() -> dict[str, str]:
    """Each page's snippets, and the tutorial's compiler before and after the edits that it shows."""
    pages = [page for page in git("ls-tree", "--name-only", RELEASE, "README.md", "docs/").split() if ".md" in page]
    texts = {Path(page).stem.lower().replace("-", "_"): git("show", f"{RELEASE}:{page}") for page in pages}
    found = {f"{page}_{n}": code for page, text in texts.items() for n, code in enumerate(blocks("rust", text), 1)}
    found["tutorial"] = found["tutorial_edited"] = git("show", f"{RELEASE}:examples/tutorial.rs")
    for edit in blocks("diff", texts["reading_a_report"]):
        found["tutorial_edited"] = apply(edit, found["tutorial_edited"])
    return found


def main() -> None:
    shutil.rmtree(PACKAGE / "src", ignore_errors=True)
    (PACKAGE / "src/bin").mkdir(parents=True)
    (PACKAGE / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(ROOT / "Cargo.lock", PACKAGE)
    steps = blocks("diff", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"))
    failures = []
    for name, released in programs().items():
        code = released
        for step in steps:
            code = apply(step, code)
        source = code if "fn main(" in code else f"fn main() {{\n{code}}}\n"
        (PACKAGE / f"src/bin/{name}.rs").write_text(source, encoding="utf-8")
        # The options of the release's README and tutorial.
        env = os.environ | {"REGIONSCOPE": "summary,sites,growth,types,save=report.json", "REGIONSCOPE_STATS": "all"}
        done = subprocess.run(["cargo", "run", "-q", "--bin", name], cwd=PACKAGE, env=env, capture_output=True, text=True)
        print(f"{name}{'' if code == released else ', upgraded'}: {'FAILED' if done.returncode else 'ok'}", flush=True)
        failures += [done.stderr] if done.returncode else []
    sys.exit("\n".join(failures) if failures else None)


main()
