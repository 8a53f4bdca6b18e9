// Which passes a filter keeps.

/** A test of a name. A glob means what it does to the command; other text is looked for anywhere, in either case. */
function nameTest(filter) {
  if (!/[*?\\]/.test(filter)) return (name) => name.toLowerCase().includes(filter.toLowerCase());
  const literal = (token) => `\\u{${[...token].at(-1).codePointAt(0).toString(16)}}`;
  const pattern = filter.replace(/\*+|\\?./gsu, (token) => (token[0] === "*" ? ".*" : token === "?" ? "." : literal(token)));
  const glob = new RegExp(`^${pattern}$`, "su");
  return (name) => glob.test(name);
}

/** One row for `left` and all that is nested in them, so that the figures still add up. */
function remainder(left) {
  const combine = (column, index) => {
    const from = column.coversNested ? left : left.flatMap(withNested);
    const values = from.map((row) => row.figures[index]).filter(isPresent);
    return values.length ? (column.isPeak ? highest(values) : sum(values)) : null;
  };
  const bytes = sum(left.map((row) => row.bytes));
  return { name: "<remainder>", depth: left[0].depth, bytes, selfBytes: bytes, figures: report.columns.map(combine) };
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
