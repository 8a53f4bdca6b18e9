// What the headings of tables mean, and the names that are not the program's. Each table explains those that it has.

const TERMS = new Map(Object.entries({
  self: "without the passes nested in it",
  calls: "how often it ran",
  retained: "live bytes when a call ended less those when it began, summed over its calls",
  peak: "the most that one call added to live bytes",
  "other threads": "what other threads did meanwhile. It is counted in this pass for its time alone, and may not be its work",
  time: "added up over all threads",
  "segment peak": "the most that one call added to segments, the memory that regions cut their blocks from",
  segments: "the most that one call added to the memory that regions cut their blocks from",
  "segments taken": "all the segments that its calls took",
  temporary: "heap bytes that were freed before their pass ended",
  "left behind": "buffers in regions that collections had outgrown or dropped, at the peak",
  exponent: "a unit of size n takes about nᵏ bytes, where k is the exponent: 1 is linear, and 2 quadratic",
  released: "bytes given back, singly or by a reset",
  "most live": "the most bytes at one time",
  noise: "how much of the change may be chance, as measured by repeated runs or by the margin of an estimate",
  "<outside>": "what was allocated or freed while no pass was open",
  "<overflow>": "the passes that came after the profile's table was full",
  "<root>": "the regions that have no name",
}));

function termsOf(headings) {
  const known = [...new Set(headings)].filter((heading) => TERMS.has(heading));
  return known.length > 0 && h("dl", {}, known.map((term) => h("div", {}, h("dt", {}, term), ": ", h("dd", {}, TERMS.get(term)))));
}
