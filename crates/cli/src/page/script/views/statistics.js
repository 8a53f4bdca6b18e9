// The program's own counters, gauges, timers and distributions.

const hasStatistics = report.statistics.tables.length + report.statistics.details.length > 0;

function statisticsView() {
  const { tables, details } = report.statistics;

  function kindTable({ kind, headings, rows: items }) {
    const nameCell = ({ depth, name, about }) =>
      h("div", { class: "name", style: `--depth:${Math.min(depth, 8)}` }, h("span", {}, name, " ", h("small", {}, about)));
    const figures = headings.map((heading, index) => ({ heading, cell: ({ cells }) => cells[index] }));
    return table({ id: `statistics of ${kind}`, columns: [{ heading: kind, cell: nameCell }, ...figures], items });
  }

  function histogram(name, buckets) {
    const range = (bits) => (bits < 2 ? `${bits}` : `${count(2 ** (bits - 1))} to ${count(2n ** BigInt(bits) - 1n)}`);
    let upToHere = 0;
    const items = buckets.map(([bits, values]) => ({ bits, values, upToHere: (upToHere += values) }));
    const columns = [
      { heading: "value", cell: ({ bits }) => range(bits) },
      barColumn(({ values }) => values, items),
      countColumn("count", ({ values }) => values),
      { ...shareColumn((bucket) => bucket.upToHere, upToHere), heading: "so far" },
    ];
    return table({ id: `histogram of ${name}`, columns, items });
  }

  const text = ([body, times]) => h("pre", {}, times > 1 && h("small", {}, `${times} times\n`), body);
  const tile = ({ name, buckets, texts }) => h("div", {}, h("h3", {}, name), buckets ? histogram(name, buckets) : texts.map(text));
  const draw = () =>
    h("div", { class: "stack" }, tables.map(kindTable), details.length > 0 && h("div", { class: "tiles" }, details.map(tile)));
  return panel({ id: "statistics", title: "Statistics" }, redrawn(draw));
}
