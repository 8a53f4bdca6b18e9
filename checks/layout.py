#!/usr/bin/env python3
"""Fails if two modules of a crate import each other.

It reads the source as rustfmt lays it out. Comments and the tests at the end of a file do not count.
"""

import re
import sys
from pathlib import Path

CRATES = Path(__file__).resolve().parents[1] / "crates"

# `Region`, `ThreadState` and `Record` are each cut into files by job. The type holds each part, and each
# part adds methods to the type, so no move can undo these pairs.
PARTS_OF_ONE_TYPE = {("region", "region"), ("profiler", "thread::state"), ("profiler", "thread::record")}

Module = tuple[str, ...]


def modules(crate: Path) -> dict[Module, str]:
    """The code of each of a crate's files, by the module's path."""
    found = {}
    for file in sorted(crate.glob("src/**/*.rs")):
        path = file.relative_to(crate / "src").with_suffix("").parts
        code = re.split(r"(?m)^mod tests \{", file.read_text(encoding="utf-8"))[0]
        found[path[:-1] if path[-1] in ("mod", "lib", "main") else path] = re.sub(r"//.*", "", code)
    return found


def paths(tree: str) -> list[Module]:
    """Expands `a::{b, c::{d, e}}` into its three paths."""
    tree = re.sub(r"\s+as\s+\w+|\s", "", tree)
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        tree = tree.replace(group[0], ",".join(group[1] + leaf for leaf in group[2].split(",") if leaf), 1)
    return [tuple(path.split("::")) for path in tree.split(",")]


def home(code: dict[Module, str], module: Module, path: Module) -> Module | None:
    """The module that defines what `path` means in `module`, or None if that is in another crate."""
    first, rest = path[0], path[1:]
    inner = {"crate": (), "super": module[:-1], "self": module}.get(first, (*module, first))
    if inner in code:
        return home(code, inner, rest) if rest else inner
    for tree in re.findall(r"(?m)^pub(?:\(.*?\))? use ([^;]+);", code[module]):
        for exported in paths(tree):
            if exported[-1] == first and len(exported) > 1:
                return home(code, module, exported)
            if exported[-1] == "*" and (found := home(code, module, (*exported[:-1], first))):
                return found
    # An indented function is a method, which cannot be imported.
    kinds = r"\b(struct|enum|union|trait|type|const|static)|^(\S.* )?fn"
    defines = re.search(rf"(?m)({kinds}) {re.escape(first)}\b", code[module])
    return module if defines else None


def imports(code: dict[Module, str]) -> set[tuple[Module, Module]]:
    """Who imports whom. An import between two folders is one between the folders themselves."""
    found = set()
    for module, text in code.items():
        text = re.sub(r"(?m)^pub(\(.*?\))? use [^;]+;", "", text)
        trees = re.findall(r"\buse ([^;$]+);", text) + re.findall(r"(?<!\$)\b(?:crate|super)(?:::\w+)+", text)
        for path in (path for tree in trees for path in paths(tree)):
            if (other := home(code, module, path)) not in (None, module):
                shared = next((n for n, (a, b) in enumerate(zip(module, other)) if a != b), None)
                # A folder's own file and the files in it are one module cut into parts.
                if shared is not None:
                    found.add((module[: shared + 1], other[: shared + 1]))
    return found


def faults() -> list[str]:
    found = []
    for crate in sorted(CRATES.iterdir()):
        code = modules(crate)
        edges = imports(code)
        for pair in sorted((a, b) for a, b in edges if a < b and (b, a) in edges):
            names = ["::".join(module) for module in pair]
            if not any((crate.name, name) in PARTS_OF_ONE_TYPE for name in names):
                found.append(f"{crate.name}: {names[0]} and {names[1]} import each other")
    return found


sys.exit("\n".join(faults()) or None)
