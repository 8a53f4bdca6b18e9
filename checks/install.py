#!/usr/bin/env python3
"""Uses regionscope as a stranger would, outside the checkout.

Two new crates take it from a git URL, and follow the README and the tutorial. A third takes it from
its packages, and leaves steps out.
"""

import os
import shutil
import sys
from pathlib import Path

import support
from follow import follow
from support import ROOT, append, attempt, expect, repository, run, scratch_folder

# Other people's crates are then built only on the first run.
TARGET = ROOT / "target/install-check"
QUICKSTART = ROOT / "examples/quickstart.rs"
UNPUBLISHED = "regionscope-examples", "wasm-opt-tests", "regionscope-benches", "bumpalo"
CARGO_RUN = "cargo", "run", "--quiet", "--release"


def new_crate(folder: Path, dependencies: str = "") -> None:
    """Only the new crate is optimised, so that its lines must be found through inlined frames."""
    support.new_crate(folder, dependencies)
    Path(".cargo").mkdir()
    append(".cargo/config.toml", f"profile.release.package.{folder.name}.opt-level = 3\n")


def read_page(page: str, *views: str) -> str:
    return run("node", ROOT / "checks/page/read.js", page, *views)


def from_git(work: Path) -> None:
    url = repository(work / "repository")
    new_crate(work / "from-git")
    follow(ROOT / "README.md", url)
    program = Path("src/main.rs").read_text()
    if program != QUICKSTART.read_text():
        sys.exit(f"the README's program is not {QUICKSTART}")
    planted = program[: program.index("vec![false")].count("\n") + 1
    page = read_page("report.html", "Overview", "Lines", "Growth")
    expect(page, "Who held the peak", f"src/main.rs:{planted}", "liveness steep 2.00")

    new_crate(work / "sass")
    follow(ROOT / "docs/reading-a-report.md", url)
    expect(read_page("before.html", "Overview", "Lines"), "evaluate", "css_tree.rs:144", "css_tree.rs:83")
    # The picture in the README. To renew it, copy this one over docs/report.png.
    run("node", ROOT / "checks/page/picture.js", "before.html", TARGET / "report.png", "#advice")


def from_packages(work: Path) -> None:
    os.chdir(ROOT)
    shutil.rmtree(TARGET / "package", ignore_errors=True)
    # The builds below stand in for Cargo's own verification.
    run("cargo", "package", "--workspace", "--allow-dirty", "--no-verify", *(f"--exclude={it}" for it in UNPUBLISHED))
    packages = {}
    for package in TARGET.glob("package/*.crate"):
        shutil.unpack_archive(package, work / "packages", "gztar")
        packages[package.stem.rpartition("-")[0]] = work / "packages" / package.stem
    (work / ".cargo").mkdir()
    append(work / ".cargo/config.toml", "".join(f"patch.crates-io.{name}.path = '{path}'\n" for name, path in packages.items()))

    new_crate(work / "from-packages", 'regionscope = "0.1"\n')
    tree = run("cargo", "tree", "--edges=no-dev", "--prefix=none", "--format={p}")
    others = sorted({line.split()[0] for line in tree.splitlines()} - {*packages, "from-packages"})
    print(f"the facade brings {len(others)} other crates:", *others, flush=True)
    if any(name.startswith(("clap", "serde", "backtrace", "tracing")) for name in others):
        sys.exit("a dependency of the command or of an optional feature has leaked into the default build")
    shutil.copy(QUICKSTART, "src/main.rs")
    expect(run(*CARGO_RUN, with_errors=True, REGIONSCOPE="on"), "The process peaked", "compile > liveness")

    # First without the feature `sites`, and then without line tables.
    status, _, errors = attempt(*CARGO_RUN, REGIONSCOPE="sites")
    expect(errors if status else "a run that succeeded", "feature `sites`")
    printed = run(*CARGO_RUN, "--features=regionscope/sites", with_errors=True, REGIONSCOPE="sites")
    expect(printed, "from_packages::", 'debug = "line-tables-only"')

    run("cargo", "install", "--force", "--path", packages["regionscope-cli"])
    expect(run("regionscope", "show", work / "from-git/report.json"), "liveness")


with scratch_folder() as work:
    os.environ.pop("REGIONSCOPE", None)
    os.environ |= {
        "CARGO_TARGET_DIR": str(TARGET),
        "CARGO_INSTALL_ROOT": str(work / "installed"),
        "PATH": f"{work / 'installed/bin'}{os.pathsep}{os.environ['PATH']}",
        # Optimising dependencies would take minutes.
        "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
    }
    for check in from_git, from_packages:
        print(f"== {check.__name__.replace('_', ' ')}", flush=True)
        check(work)
