"""What the checks share."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from itertools import permutations
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "checks/programs"
CORPUS = ROOT / "target/corpus"


def attempt(*command: object, stdin: str = "", **variables: object) -> tuple[int, str, str]:
    """A command's status, output and errors. Other keywords are added to its environment."""
    env = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run([str(word) for word in command], input=stdin.encode(), capture_output=True, env=env)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def run(*command: object, with_errors: bool = False, **options: object) -> str:
    """The output of a command that must succeed."""
    status, output, errors = attempt(*command, **options)
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} exited with {status}:\n{output}{errors}")
    return output + errors if with_errors else output


def expect(text: str, *parts: str) -> None:
    for part in parts:
        if part not in text:
            raise SystemExit(f"expected {part!r} in:\n{text}")


def instructions(*command: object, **variables: object) -> int:
    """Those of a whole process. Unlike its time, they repeat on a busy machine."""
    valgrind = "valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"
    log = run(*valgrind, *command, with_errors=True, **variables)
    return int(re.findall(r"I\s+refs:\s+([\d,]+)", log)[0].replace(",", ""))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Works in a new folder outside the checkout."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder):
        yield Path(folder)


def new_crate(folder: Path, dependencies: str = "") -> None:
    """Makes a crate, and goes into it."""
    run("cargo", "new", "--quiet", "--vcs=none", folder)
    os.chdir(folder)
    append("Cargo.toml", dependencies)


def append(file: str | Path, text: str) -> None:
    with open(file, "a", encoding="utf-8") as opened:
        opened.write(text)


def repository(folder: Path) -> str:
    """Makes a repository of the working tree, so that uncommitted changes are checked too. Returns its URL."""
    run("git", "init", "--quiet", folder)
    run("git", "-C", ROOT, "--git-dir", folder / ".git", "--work-tree", ROOT, "add", "--all")
    run("git", "-C", folder, "-c", "user.name=check", "-c", "user.email=check@invalid", "commit", "-qm", "Check")
    return folder.as_uri()


def build_command(*flags: str) -> str:
    """Builds the command, and returns its path."""
    lines = run("cargo", "build", "--manifest-path", ROOT / "crates/cli/Cargo.toml", "--message-format=json", *flags)
    return next(filter(None, (json.loads(line).get("executable") for line in lines.splitlines())))


def record(command: str, report: str, *program: object) -> str:
    """Saves five runs of a program for the gate, without lines. Returns the report's name."""
    run(command, "run", "--repeat", 5, "--record", "sites=off", "-o", report, "--", *program)
    return report


def gate_failure(command: str, old: str, new: str, *more_limits: str) -> str:
    """Why the gate fails at 5%, or nothing if it passes."""
    status, _, errors = attempt(command, "diff", old, new, "--fail-above", "5%", *more_limits)
    if status > 1:
        raise SystemExit(errors)
    return errors if status else ""


def passes_against_itself(command: str, program: list[object], *more_limits: str) -> bool:
    """Whether the gate passes at least 19 of the 20 pairs among five reports of one program."""
    reports = [record(command, f"repeats-{turn}.json", *program) for turn in range(5)]
    failures = list(filter(None, (gate_failure(command, *pair, *more_limits) for pair in permutations(reports, 2))))
    print(*failures[:1], f"the gate passed {20 - len(failures)} times of 20", sep="")
    return len(failures) <= 1


def row(depth: int, name: str, own: int, nested: int = 0) -> dict:
    """A saved row that allocated `own` bytes itself."""
    every = own + nested
    figures = {"allocated": every, "self_allocated": own, "retained": every, "peak": every}
    return {"depth": depth, "name": name, "order": 0, "calls": 1, **figures, "segment_bytes": 0, "self_segment_bytes": 0}


def save(path: Path, passes: list[dict], **rest: object) -> Path:
    path.write_text(json.dumps({"format": "regionscope-report", "version": 1, "passes": passes, **rest}))
    return path
