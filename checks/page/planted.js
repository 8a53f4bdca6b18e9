// A report with known answers: a line with two callers, a quadratic pass, notices and a mark from the future.

export const KB = 1024;

const frames = [
  { function: "compiler::parse::tokens", file: "src/parse.rs", line: 10 },
  { function: "compiler::alias::Matrix<T>::new", file: "src/optimise/alias_analysis/matrix.rs", line: 42 },
  { function: "compiler::alias::solve", file: "src/solve.rs", line: 7 },
  { function: "compiler::alias::refine", file: "src/refine.rs", line: 8 },
  { function: "compiler::main", file: "src/main.rs", line: 3 },
  { function: "<img src=x onerror=alert(1)>", file: null, line: null },
];

/** One unit of each size from 4 to 512, which takes `bytes(size)`. */
function growth(bytes) {
  const sizeClass = (size) => ({ units: 1, sizes: size, bytes: bytes(size), worst: { name: `f${size}`, size, bytes: bytes(size) } });
  return Object.fromEntries([2, 3, 4, 5, 6, 7, 8, 9].map((power) => [power, sizeClass(2 ** power)]));
}

/** Its own bytes and those of the rows nested in it are each `[heap, regions]`, in kB. */
function row(depth, name, own, nested, rest) {
  const levels = (side) => {
    const allocated = (own[side] + nested[side]) * KB;
    return { allocated, self_allocated: own[side] * KB, retained: 0, peak: allocated };
  };
  const heap = { ...levels(0), calls: 0, self_calls: 0 };
  return { depth, name, order: 0, calls: 8, ...levels(1), segment_bytes: 0, self_segment_bytes: 0, heap, ...rest };
}

const site = (kB, ...stack) => ({ bytes: kB * KB, stack });

/** `solved` and `parsed` are the kB that two of the lines take. */
export function planted({ solved, parsed }) {
  const passes = [
    row(0, "parse", [parsed, 100], [0, 0], { sites: [site(parsed, 0, 4), site(60, 5), site(40)], growth: growth((n) => 90 * n) }),
    row(0, "opt", [0, 0], [solved + 1000, 0]),
    row(1, "alias", [solved + 1000, 0], [0, 0], {
      sites: [site(solved, 1, 2, 4), site(1000, 1, 3, 4)], growth: growth((n) => 8 * n * n), marks: ["from_the_future"],
    }),
    row(0, "encode", [0, 0], [0, 0]),
  ];
  const process = { live: 0, peak: 5000 * KB, path: [{ name: "opt" }, { name: "alias" }], unit: "f512" };
  const run = { frames, site_interval: 64 * KB, process, notices: { workers_out: 2 } };
  return JSON.stringify({ format: "regionscope-report", version: 2, passes, ...run });
}
