// The report that the command laid out, with its rows joined into a tree under the total.

const report = JSON.parse(document.getElementById("data").textContent);
const { total, rows } = report;

Object.assign(total, { name: "total", path: "", depth: -1, children: [], stacks: [] });
const byPath = new Map();
const ancestors = [total];
for (const row of rows) {
  const parent = ancestors[row.depth];
  Object.assign(row, { parent, children: [], path: row.depth ? `${parent.path} > ${row.name}` : row.name });
  parent.children.push(row);
  ancestors[row.depth + 1] = row;
  byPath.set(row.path, row);
  for (const stack of row.stacks) stack.row = row;
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const highest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const largestFirst = (items, amount) => items.map((item) => [amount(item), item]).sort(([a], [b]) => b - a).map(([, item]) => item);

/** A row and every row nested in it. */
const withNested = (row) => [row, ...row.children.flatMap(withNested)];

/** The row with this path, or else the total. */
const rowAt = (path) => byPath.get(path) ?? total;

const hasLines = rows.some((row) => row.stacks.length);
const hasPasses = rows.some((row) => row.passName != null);
