// The report that the command laid out, with its rows joined into a tree under the total.

const report = JSON.parse(document.getElementById("data").textContent);
const { total, rows } = report;

Object.assign(total, { name: "total", path: "", depth: -1, children: [] });
const byPath = new Map();
const ancestors = [total];
for (const row of rows) {
  const parent = ancestors[row.depth];
  Object.assign(row, { parent, children: [], path: row.depth ? `${parent.path} > ${row.name}` : row.name });
  parent.children.push(row);
  ancestors[row.depth + 1] = row;
  byPath.set(row.path, row);
}

const sum = (figures) => figures.reduce((a, b) => a + b, 0);
const highest = (figures) => figures.reduce((a, b) => Math.max(a, b), 0);
const largestFirst = (items, figure) => items.toSorted((a, b) => figure(b) - figure(a));

/** A row and every row nested in it. */
const withNested = (row) => [row, ...row.children.flatMap(withNested)];

/** The row with this path, or else the total. */
const rowAt = (path) => byPath.get(path) ?? total;

// A row's `bytes` and `selfBytes` are those of the heap and of regions together.
const bySelfBytes = largestFirst(rows, (row) => row.selfBytes);

const hasBothMemories = report.hasHeap && report.hasRegions;
// A profile of the whole process follows the regions of each thread, and any other profile those of each family.
const peakHolder = report.headline.processPeak == null ? "family" : "thread";

/** Columns say which memory they count only where there are two kinds. */
const groupOf = (column) => (hasBothMemories ? column.memory : null);
const allMemory = hasBothMemories ? "heap and region bytes" : report.hasHeap ? "heap bytes" : "region bytes";
