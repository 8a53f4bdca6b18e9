#!/usr/bin/env python3
"""Reads each export back with a real consumer, and compares it with the saved report.

Usage: exports.py [REPORT...]. It always checks a report of each format, an empty one and one of
awkward names as well. It needs inferno-flamegraph, Go for its pprof, and what checks/page/browser.js needs: run `just export-check`.
"""

import csv
import io
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from support import ROOT, build_command, row, run, save

AWKWARD = [
    "", " ", "round 2", "round 3", "round 2.5", "2", "# a", "a;b", "a", "a_[k]", "a\nb", "a\\nb", "a,\"b\"", "=1+1",
    "'=1+1", "@a", "-a", "\t=a", "007", "total", "<outside>", "</script><script>document.body.remove()</script>",
    "<!--<script>", "<img src=x onerror=document.body.remove()>", "&amp;", "__proto__", "最適化", "\u2028", "\x1b[2J",
]


def awkward(path: Path) -> Path:
    """Each name as a pass at two depths, a unit, a type, a region, a span and a statistic."""
    passes = []
    for size, name in enumerate(AWKWARD, 100):
        tally = {"region": {"named": name}, "type": {"named": name}, "count": 1, "allocated": size, "released": 0}
        calls = {"count": 1, "sum": size, "min": size, "max": size, "buckets": [[size, 1]]}
        details = {"types": [tally], "per_call": calls, "worst_units": [{"unit": name, "bytes": size}]}
        passes += [row(0, name, size, size), row(1, name, size) | details]
    levels = {"allocated": 8, "live_at_entry": 0, "live_at_exit": 0, "most_live": 8}
    spans = [{"name": n, "unit": n, "start_nanos": 999 * n, "nanos": 999, **levels} for n in range(len(AWKWARD))]
    tracks = [{"start_micros": start, "names": AWKWARD, "spans": spans, "dropped": 0} for start in (0, 5)]
    values = lambda name: ({"counter": 1}, {"section": {name: 1}})
    statistics = [{"name": name, "description": name, "value": value} for name in AWKWARD for value in values(name)]
    return save(path, passes, tracks=tracks, statistics=statistics)


def load(path: Path) -> dict:
    """A saved report. Format 4 leaves out zeros and sums, so its rows get those that the others state."""
    saved, nested = json.loads(path.read_bytes()), Counter()
    for each in reversed(saved["passes"] if saved["version"] >= 4 else []):
        kinds = {"regions": each.setdefault("regions", {})} | ({"heap": each["heap"]} if "heap" in each else {})
        for kind, figures in kinds.items():
            figures["allocated"] = figures.setdefault("self_allocated", 0) + nested.pop((each["depth"] + 1, kind), 0)
            nested[each["depth"], kind] += figures["allocated"]
        each |= {key: sum(figures[key] for figures in kinds.values()) for key in ("allocated", "self_allocated")}
    return saved


def both(row: dict, key: str) -> int:
    """A saved row's figure for regions and the heap together. Formats 1 and 2 keep them apart."""
    return row[key] if "regions" in row else row[key] + row.get("heap", {}).get(key, 0)


def in_regions(saved: dict) -> dict:
    """The figures of regions in a saved row or span. In formats 1 and 2 they are its own."""
    return saved.get("regions", saved)


def same(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"{what}: found {found!r}, expected {expected!r}")


def check_csv(text: str, saved: dict) -> None:
    lines = list(csv.DictReader(io.StringIO(text, newline="")))
    table = lambda name: [line for line in lines if line["table"] == name]
    column = lambda name, key: sum(int(line[key] or 0) for line in table(name))
    name = lambda line: line["name"].removeprefix("'")
    same("csv: self bytes", column("passes", "self_allocated"), sum(both(each, "self_allocated") for each in saved["passes"]))
    same("csv: bytes by type", column("types", "allocated"), sum(in_regions(each)["self_allocated"] for each in saved["passes"]))
    same("csv: names", sorted(map(name, table("passes"))), sorted(each["name"] for each in saved["passes"]))
    same("csv: distinct paths", len({line["path"] for line in table("passes")}), len(saved["passes"]))
    statistics = saved.get("statistics", [])
    same("csv: statistics", set(map(name, table("statistics"))), {each["name"] for each in statistics})
    values = lambda spreads: sum(spread["count"] for spread in spreads if spread)
    if saved["version"] != 2:
        of_rows = sum(int(line["count"] or 0) for line in table("distributions") if line["path"])
        same("csv: calls", of_rows, values(each.get("per_call") for each in saved["passes"]))
    spreads = [each["value"].get("distribution") for each in statistics if each["value"] != "sum"]
    same("csv: values", sum(int(line["count"]) for line in table("distributions") if not line["path"]), values(spreads))
    cells = (cell for line in lines for cell in line.values())
    same("csv: formulas", [cell for cell in cells if re.match(r"\s*([=+@]|-(?!\d+$))", cell)], [])


def check_folded(text: str, saved: dict, total: int) -> None:
    svg = ElementTree.fromstring(run("inferno-flamegraph", "--minwidth", "0", stdin=text))
    # It draws a frame in two pieces when a sibling's name sorts between them, so add pieces up.
    found, expected = Counter(), Counter({"all": total})
    for frame in svg.iterfind(".//{*}g[{*}rect]"):
        name, rect = frame.findtext("{*}title").rsplit(" (", 1)[0], frame.find("{*}rect")
        found[rect.get("y"), name] += int(rect.get("{http://github.com/jonhoo/inferno}w"))
    for each in saved["passes"]:
        expected[each["depth"], each.get("kind"), each["name"]] += both(each, "allocated")
        if each.get("heap") and any(in_regions(row)["allocated"] for row in saved["passes"]):
            expected[each["depth"] + 1, None, "<heap>"] += each["heap"]["self_allocated"]
    same("inferno: frames", sorted(found.values()), sorted(filter(None, expected.values())))


def check_pprof(profile: Path, saved: dict) -> None:
    """Has pprof add up each kind of value: in all, under the label `pass`, and by line."""
    own = {"alloc_space": lambda row: both(row, "self_allocated")}
    if all("self_held" in each for each in saved["passes"]):
        own |= {"inuse_space": lambda row: row["self_held"]["at_peak"], "end_space": lambda row: row["self_held"]["at_end"]}
    for index, figure in own.items():
        pprof = lambda *options: run("go", "tool", "pprof", f"-sample_index={index}", "-unit=B", *options, profile)
        rows = sorted(filter(None, map(figure, saved["passes"])))
        if not rows:
            continue
        top = pprof("-top", "-lines", "-nodefraction=0", "-nodecount=1000000")
        same(f"pprof: {index}", int(re.search(r"of (\d+)B total", top)[1]), sum(rows))
        tags = re.findall(r"^ *(\d+)(?:\.0)?B +\(", pprof("-tags"), re.MULTILINE)
        same(f"pprof: {index} by pass", sorted(map(int, tags)), rows)
        if index == "inuse_space" and saved["frames"]:
            named = set(re.findall(r" (\S+:\d+)(?: |$)", top, re.MULTILINE))
            held = [site for each in saved["passes"] if figure(each) for site in each.get("sites", []) if "held_at_peak" in site]
            frames = [frame for site in held for frame in frames_of(site, saved)]
            lines = {f"{frame['file']}:{frame['line']}" for frame in frames if frame["line"] and "package" not in frame}
            same("pprof: lines that are not named", lines - named, set())


def frames_of(site: dict, saved: dict) -> Iterator[dict]:
    """Format 3 lists a stack's frames, and later ones name its innermost call."""
    yield from (saved["frames"][frame] for frame in site.get("stack", []))
    call = site.get("call", 0)
    while call:
        frame, call = saved["calls"][call - 1]
        yield saved["frames"][frame]


def check_trace(text: str, saved: dict) -> None:
    events = json.loads(text)["traceEvents"]
    scopes = [(e["name"], round(e["dur"] * 1000), e["args"]["region_allocated"]) for e in events if e["ph"] == "X"]
    spans = [(track["names"][span["name"]], span) for track in saved["tracks"] for span in track["spans"]]
    same("trace: scopes", scopes, [(name, span["nanos"], in_regions(span)["allocated"]) for name, span in spans])
    counter = [event["args"]["bytes"] for event in events if event["name"] == "region live" and event["ph"] == "C"]
    same("trace: most live", max(counter, default=0), max((in_regions(span)["most_live"] for _, span in spans), default=0))


def check_page(html: str, saved: dict, total: int, folder: Path) -> None:
    page = folder / "page.html"
    page.write_text(html, encoding="utf-8")
    seen, passes = json.loads(run("node", ROOT / "checks/page/probe.js", page)), saved["passes"]
    same("page: headline", seen["headline"], [total] if passes else [])
    same("page: picture", sum(seen["holders"]), total)
    same("page: self bytes and rows", (sum(seen["self"]), len(seen["self"])), (total, len(passes)) if len(passes) > 1 else (0, 0))
    same("page: flame graph", seen["flame"], [total] if total and any(each["depth"] for each in passes) else [])
    typed = sum(in_regions(each)["self_allocated"] for each in passes)
    same("page: bytes by type", sum(seen["types"]), typed if any(each.get("types") for each in passes) else 0)
    same("page: timeline", "Timeline" in seen["views"], any(track["spans"] for track in saved.get("tracks", [])))
    same("page: statistics", "Statistics" in seen["views"], bool(saved.get("statistics")))
    same("page: elements that load or run something", (seen["active"], seen["scripts"]), ([], 2))
    plain = [each["name"] for each in passes if each["name"].isprintable() and '"' not in each["name"]]
    same("page: names not shown", [name for name in plain if name not in "\n".join(seen["names"])], [])


def main() -> None:
    command = build_command()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        own = [*sorted(ROOT.glob("crates/report/tests/report/version-?.json")), save(folder / "empty.json", [])]
        for path in [*own, awkward(folder / "awkward.json"), *map(Path, sys.argv[1:])]:
            saved = load(path)
            total = sum(both(each, "self_allocated") for each in saved["passes"])
            export = lambda form: run(command, "export", path, "--format", form)
            check_csv(export("csv"), saved)
            if total:
                check_folded(export("folded"), saved, total)
                run(command, "export", path, "--format", "pprof", "--output", folder / "profile.pb.gz")
                check_pprof(folder / "profile.pb.gz", saved)
            if saved.get("tracks"):
                check_trace(export("trace"), saved)
            check_page(export("html"), saved, total, folder)
            print(f"{path.name}: every export agrees on {total} bytes in {len(saved['passes'])} rows")


if __name__ == "__main__":
    main()
