"""What the checks of the regionscope command share."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*command: object, stdin: str = "") -> str:
    """The output of a command that must succeed."""
    done = subprocess.run([str(word) for word in command], input=stdin.encode(), capture_output=True, timeout=900)
    if done.returncode:
        raise SystemExit(f"{command[0]} exited with {done.returncode}: {done.stderr.decode()}")
    return done.stdout.decode()


def build(*flags: str) -> str:
    """Builds the command, and returns its path."""
    lines = run("cargo", "build", "--manifest-path", ROOT / "crates/cli/Cargo.toml", "--message-format=json", *flags)
    return next(filter(None, (json.loads(line).get("executable") for line in lines.splitlines())))


def row(depth: int, name: str, own: int, nested: int = 0) -> dict:
    """A saved row that allocated `own` bytes itself."""
    every = own + nested
    figures = {"allocated": every, "self_allocated": own, "retained": every, "peak": every}
    return {"depth": depth, "name": name, "order": 0, "calls": 1, **figures, "segment_bytes": 0, "self_segment_bytes": 0}


def save(path: Path, passes: list[dict], **rest: object) -> Path:
    path.write_text(json.dumps({"format": "regionscope-report", "version": 1, "passes": passes, **rest}))
    return path
