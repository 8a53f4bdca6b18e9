"""Follows a page of the manual as a reader would, in the new crate that is the current directory.

A `toml` block goes into Cargo.toml, and a `rust` block becomes src/main.rs. A `diff` block edits the
file that its first line names. Each command of a `console` block is run, and must print what the
page shows. There, a line `...` stands for any lines that the page leaves out, and a figure may be a
little different, since paths and samples differ from run to run. Other blocks are left alone.
"""

import math
import re
import subprocess
import sys
from pathlib import Path

MANIFEST = Path("Cargo.toml")
# A number that stands alone, with its unit. A line number, an exponent or part of a name must be as shown.
FIGURE = r"(?<![\w.:/^-])([+-]?\d+(?:,\d{3})*(?:\.\d+)?(?:%| [kMG]B)?)(?![\w/]|\.\d)"
UNITS = {"": 1, "kB": 2**10, "MB": 2**20, "GB": 2**30}


def is_near(shown: str, printed: str) -> bool:
    """Shares may be three points apart, which is the profiler's margin, and other figures a fifth."""

    def value(figure: str) -> float:
        number, _, unit = figure.removesuffix("%").partition(" ")
        return float(number.replace(",", "")) * UNITS[unit]

    slack = {"abs_tol": 3} if shown.endswith("%") else {"rel_tol": 0.2}
    return math.isclose(value(shown), value(printed), **slack)


def agrees(shown: str, printed: str) -> bool:
    """White space does not count, since the width of a figure moves columns and wraps sentences."""
    parts = [re.split(FIGURE, " ".join(part.split())) for part in re.split(r"(?m)^\.\.\.$", shown)]
    pattern = ".*?".join(FIGURE.join(map(re.escape, part[::2])) for part in parts)
    match = re.fullmatch(pattern, " ".join(printed.split()))
    figures = (figure for part in parts for figure in part[1::2])
    return match is not None and all(map(is_near, figures, match.groups()))


def run(command: str, shown: str) -> bool:
    """Whether the command printed what is shown. If it fails, there is no going on."""
    print(f"$ {command}", flush=True)
    result = subprocess.run(
        ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    if result.returncode != 0:
        sys.exit(f"It exited with {result.returncode}, and printed:\n{result.stdout}")
    is_as_shown = agrees(shown, result.stdout)
    if not is_as_shown:
        print(f"It printed:\n{result.stdout}\nThe page shows:\n{shown}", flush=True)
    return is_as_shown


def edit(diff: str) -> None:
    heading, body = diff.split("\n", 1)
    file = Path(heading.removeprefix("--- "))
    for hunk in re.split(r"(?m)^@@.*\n", body):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] or "\n" for line in lines if line[0] != sign) for sign in "+-")
        source = file.read_text()
        if source.count(old) != 1:
            sys.exit(f"{file} should hold these lines once:\n{old}")
        file.write_text(source.replace(old, new))


def follow(page: Path, url: str) -> None:
    """`url` takes the place of `URL`, which stands for the repository."""
    text = page.read_text(encoding="utf-8")
    outdated = 0
    for kind, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", text):
        block = block.replace("URL", url)
        if kind == "toml":
            # The block takes the place of the crate's own `[dependencies]`, which come last.
            MANIFEST.write_text(MANIFEST.read_text().partition("[dependencies]\n")[0] + block)
        elif kind == "rust":
            Path("src/main.rs").write_text(block)
        elif kind == "diff":
            edit(block)
        elif kind == "console":
            for step in re.split(r"(?m)^\$ ", block)[1:]:
                outdated += not run(*step.split("\n", 1))
    if outdated:
        sys.exit(f"{page} shows other output for {outdated} of its commands.")
