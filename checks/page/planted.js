// Saved reports with known answers. Sizes here are in kB, and times in ms.

export const KB = 1024;
const START_MICROS = 1_700_000_000_000_000;

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** A stack, innermost frame first. Its heap blocks are `each` kB large. */
function stack(frames, { allocated, peak = 0, end = 0, temporary = 0, each = 1 }) {
  const blocks = (kB) => ({ bytes: kB * KB, count: Math.ceil(kB / each) });
  const { bytes, count: requests } = blocks(allocated);
  return { stack: frames, bytes, requests, heap: blocks(allocated), held_at_peak: blocks(peak), held_at_end: blocks(end), temporary: blocks(temporary) };
}

/** The saved rows of a pass and of those `nested` in it. Its heap figures are those of its `sites`. */
function pass(name, { sites = [], regions = 0, adopted = 0, retained = 0, nested = [], ...rest } = {}) {
  const inner = nested.flat();
  const children = inner.filter(({ depth }) => depth === 0);
  function memory(kind, bytes, requests) {
    const withNested = (own, key) => own + sum(children.map((child) => child[kind][key]));
    const allocated = withNested(bytes, "allocated");
    return { allocated, self_allocated: bytes, requests: withNested(requests, "requests"), self_requests: requests, retained: 0, peak: 0 };
  }
  const ofSites = (read) => sum(sites.map(read));
  const kinds = { heap: memory("heap", ofSites((site) => site.bytes), ofSites((site) => site.requests)), regions: memory("regions", regions * KB, regions) };
  kinds.heap.retained = retained * KB;
  const both = (key) => kinds.heap[key] + kinds.regions[key];
  const held = { at_peak: ofSites((site) => site.held_at_peak.bytes) + regions * KB, at_end: ofSites((site) => site.held_at_end.bytes) };
  const own = {
    depth: 0, name, order: 0, calls: 8, allocated: both("allocated"), self_allocated: both("self_allocated"), retained: retained * KB, peak: held.at_peak,
    self_held: held, self_adopted: adopted * KB, segment_bytes: 0, self_segment_bytes: 0, ...kinds, sites, ...rest,
  };
  return [own, ...inner.map((row) => ({ ...row, depth: row.depth + 1 }))];
}

function report(passes, { run, peak, ...rest } = {}) {
  const rows = passes.flat().map((row, order) => ({ ...row, order }));
  const held = (key) => sum(rows.map((row) => row.self_held[key]));
  const whole = { peak: { live: held("at_peak"), extent: "process", path: [], regions: [], ...peak }, footprint: { live: held("at_end") } };
  return JSON.stringify({ format: "regionscope-report", version: 3, passes: rows, run: { runs: 1, ...whole, ...run }, ...rest });
}

/** Units of each size from 4 to 512, which take `bytes(size)`. One of size 64 takes `unusual` bytes if that is given. */
function growth(bytes, unusual) {
  function sizeClass(size) {
    const worst = size === 64 && unusual ? { name: "huge`switch`", size, bytes: unusual } : { name: `f${size}`, size, bytes: bytes(size) };
    return { units: 8, sizes: 8 * size, bytes: 7 * bytes(size) + worst.bytes, worst };
  }
  return Object.fromEntries([2, 3, 4, 5, 6, 7, 8, 9].map((power) => [power, sizeClass(2 ** power)]));
}

/** A thread that starts at `start`. A scope is `[name, from, to, the process's level at entry, and at exit]`. */
function track(start, scopes) {
  const span = ([, from, to, atEntry, atExit], name) => ({
    name, start_nanos: (from - start) * 1e6, nanos: (to - from) * 1e6,
    heap: { allocated: 900 * KB, live_at_entry: 100 * KB, most_live: 700 * KB, live_at_exit: 200 * KB },
    profile: { at_entry: atEntry * KB, at_exit: atExit * KB },
  });
  return { start_micros: START_MICROS + start * 1000, names: scopes.map(([name]) => name), spans: scopes.map(span), dropped: 0 };
}

const FRAMES = [
  ["compiler::parse::tokens", "src/parse.rs", 10],
  ["compiler::alias::Matrix<T>::new", "src/optimise/alias_analysis/matrix.rs", 42],
  ["compiler::alias::solve", "src/solve.rs", 7],
  ["compiler::alias::refine", "src/refine.rs", 8],
  ["compiler::main", "src/main.rs", 3],
  ["<img src=x onerror=alert(1)>"],
  ["compiler::cfg::edges", "src/cfg.rs", 21],
  ["compiler::opt::run::{closure}", "src/opt.rs", 5],
  ["compiler::opt::run", "src/opt.rs", 5],
  ["compiler::opt::cache", "src/opt.rs", 90],
].map(([name, file, line]) => ({ function: name, file, line }));

/**
 * A compiler in which `alias` holds the peak and is quadratic, `opt` itself leaks, and `cfg` churns through small
 * blocks, most of them for one unit. `solved` and `parsed` are what two of the lines take.
 */
export function planted({ solved = 3000, parsed = 500, ast = 100, exponent = 2, leaked = 300, retained = 0, encoder = "encode", run } = {}) {
  const held = (kB) => ({ allocated: kB, peak: kB, each: 50 });
  const churn = stack([6, 7, 8, 8, 4], { allocated: 40_000, temporary: 40_000, each: 1 / 32 });
  const passes = [
    pass("parse", { regions: ast, sites: [stack([0, 4], held(parsed)), stack([5], held(60)), stack([], held(40))], growth: growth((n) => 90 * n) }),
    pass("opt", { sites: [stack([9, 4], { ...held(leaked), end: leaked })], nested: [
      pass("alias", {
        sites: [stack([1, 2, 4], held(solved)), stack([1, 3, 4], held(1000))], adopted: 1000,
        growth: growth((n) => 8 * n ** exponent), marks: ["from_the_future"],
      }),
      pass("cfg", { sites: [churn], growth: growth((n) => 1000 * n, 32_000_000), unit_sites: { "huge`switch`": [churn] } }),
    ] }),
    pass(encoder, { retained, ...(encoder !== "encode" && { regions: 70 }) }),
  ];
  const regions = [[{ named: "ast" }, { allocated: ast * KB, left_behind: 10 * KB, tails: 4 * KB, free: 20 * KB, headers: KB }]];
  return report(passes, {
    frames: FRAMES,
    run: { site_interval: KB, margin: { at_peak: 50 * KB, at_end: 0 }, notices: ["below_zero"], ...run },
    peak: { path: [["pass", "opt"], ["pass", "alias"]], unit: "f512", micros: START_MICROS + 70_000, regions },
    tracks: [track(0, [["parse", 0, 20, 0, 700], ["opt", 20, 100, 700, 300]]), track(50, [["alias", 50, 80, 1000, 2000], ["cfg", 80, 90, 2000, 1500]])],
  });
}

const open = [{ path: [["pass", "opt"], ["pass", "alias"]], unit: "f512", allocated: 2000 * KB }];
export const terminated = () => planted({ run: { cut_short: { signal: { name: "SIGTERM" } }, open } });

/** What is left of a run with `all,sites` that was killed: a save on the way, in which `opt` is still open and no line was read. */
export function killed(hasRows) {
  const stillOpen = (name, nested) => pass(name, { regions: 2000, calls: 0, nested });
  return report(hasRows ? [pass("parse", { nanos: 5e6 }), stillOpen("opt", [stillOpen("alias")])] : [], { run: { cut_short: "running", site_interval: KB, open: hasRows ? open : [] } });
}

/** One thread, whose pass `scratch` fills 340 kB and frees it. Format 2 had no level for the whole profile. */
export function scratch({ runs = 1, isOld = false } = {}) {
  const levels = [[0, 84, 84], [84, 340, 84], [84, 90, 20]];
  const thread = track(0, ["parse", "scratch", "emit"].map((name, n) => [name, 10 * n, 10 * n + 10, levels[n][0], levels[n][2]]));
  thread.spans.forEach((span, n) => {
    const [live_at_entry, most_live, live_at_exit] = levels[n].map((kB) => kB * KB);
    Object.assign(span, { heap: { allocated: most_live, live_at_entry, most_live, live_at_exit } }, isOld && { profile: undefined });
  });
  const tracks = Array.from({ length: runs }, (_, n) => ({ ...thread, start_micros: thread.start_micros + n * 40_000 }));
  return report(thread.names.map((name) => pass(name, { regions: 1 })), { tracks, run: { runs }, peak: { live: 340 * KB } });
}

export const withCLibrary = () => report([pass("lex", { regions: 1000 }), pass("compile", { nested: [pass("codegen")] })]);

/** One line makes small blocks in two passes. */
export function twice() {
  const churning = (name) => pass(name, { regions: 9000, sites: [stack([6, 4], { allocated: 4000, temporary: 4000, each: 1 / 32 })] });
  return report([churning("first"), churning("second")], { frames: FRAMES, run: { site_interval: KB } });
}

/** 30 groups of 20 passes. `pass 7` of `group 12` holds most, though only 0.3% of all. */
export function groups() {
  const group = (_, n) => pass(`group ${n}`, { nested: Array.from({ length: 20 }, (_, m) => pass(`pass ${m}`, { regions: n === 12 && m === 7 ? 200 : 100 })) });
  return report(Array.from({ length: 30 }, group));
}

/** Twelve passes, each nested in the one before. The last has many lines, in a file with a long name. */
export function deep() {
  const frames = Array.from({ length: 30 }, (_, n) => ({ function: `f${n}`, file: "src/a_file_with_a_very_long_name.rs", line: 1000 + n }));
  const sites = frames.map((_, n) => stack([n], { allocated: 3000 - 90 * n, peak: 3000 - 90 * n }));
  const nest = (depth) => pass(`p${depth}`, depth < 11 ? { nested: [nest(depth + 1)] } : { sites });
  return report([nest(0)], { frames, run: { site_interval: KB } });
}

/** A program that has `Heap`, and names no pass. */
export const noPasses = () => report([pass("", { kind: "outside", sites: [stack([], { allocated: 900, peak: 700 })] }).map((row) => ({ ...row, sites: [] }))]);

export function manySmall() {
  const small = (_, index) => pass(`f${index}`, { regions: 1 });
  return report([pass("compile", { nested: Array.from({ length: 9000 }, small) })]);
}

/** 10,000 rows, each with two stacks of 24 frames. */
export function large() {
  const frames = Array.from({ length: 5000 }, (_, n) => ({ function: `compiler::module${n % 200}::function${n}`, file: `src/module${n % 200}.rs`, line: n }));
  let made = 0;
  function site() {
    const n = made++;
    const kB = Math.ceil(1e5 / (1 + ((n * 7919) % 20_000)));
    const callers = Array.from({ length: 24 }, (_, level) => (level ? (n >> level % 12) * 31 + level : n * 13) % frames.length);
    return stack(callers, { allocated: 4 * kB, peak: kB, end: n % 3 ? 0 : kB, temporary: kB });
  }
  const row = (name, nested = []) => pass(name, { sites: [site(), site()], nested });
  const stage = (_, n) => row(`stage ${n}`, Array.from({ length: 99 }, (_, m) => row(`pass ${m}`)));
  return report(Array.from({ length: 100 }, stage), { frames, run: { site_interval: 64 * KB } });
}
