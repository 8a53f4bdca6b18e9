// Which passes a filter keeps.

/** A test of a text, in either case. A glob must match whole names at the end of it. Other filters match anywhere. */
function textTest(filter) {
  const plain = (text) => text.toLowerCase().replace(/\s*>\s*/g, ">");
  const wanted = plain(filter);
  if (!/[*?\\]/.test(filter)) return (text) => plain(text).includes(wanted);
  const literal = (token) => `\\u{${[...token].at(-1).codePointAt(0).toString(16)}}`;
  const pattern = wanted.replace(/\*+|\\?./gsu, (token) => (token[0] === "*" ? ".*" : token === "?" ? "." : literal(token)));
  const glob = new RegExp(`${filter.includes(">") ? "(^|>)" : "^"}${pattern}$`, "su");
  return (text) => glob.test(plain(text));
}

/** A test of a row. It accepts whatever the page prints for one: its name, quoted or not, or its path. */
function rowTest(filter) {
  const test = textTest(filter);
  // A row under one whose path matches is shown with it, but is no match of its own.
  const byItsPath = (row) => filter.includes(">") && test(row.path) && !test(row.parent.path);
  return (row) => test(row.passName ?? row.name) || test(row.name) || byItsPath(row);
}

/** One row for `left` and all that is nested in them, so that the figures still add up. */
function remainder(left) {
  const everyRow = left.flatMap(withNested);
  const combine = (column, index) => {
    const values = (column.coversNested ? left : everyRow).map((row) => row.cells[index]).filter(isPresent);
    return values.length ? (column.isPeak ? highest(values) : sum(values)) : null;
  };
  const all = Object.fromEntries(FIGURES.map(({ key }) => [key, sum(left.map((row) => row.all[key]))]));
  return { name: "<remainder>", depth: left[0].depth, all, own: all, cells: report.columns.map(combine) };
}

/** The passes under `parent` that match, with the rows around and inside them, as a tree of `{row, nested}`. */
function matchingTree(parent, matches, order) {
  const [kept, left] = [[], []];
  for (const row of parent.children.toSorted(order)) {
    const isMatch = matches(row);
    const nested = matchingTree(row, isMatch ? () => true : matches, order);
    if (isMatch || nested.some((each) => each.row.path)) kept.push({ row, nested });
    else left.push(row);
  }
  return left.length ? [...kept, { row: remainder(left), nested: [] }] : kept;
}
