// The program's own counters, gauges, timers and distributions: the tables that the text view has.

const hasStatistics = report.statistics.length > 0;

function statisticsView() {
  function drawTable({ lines: [headings, ...items], notes: [title, ...text] }, index) {
    if (!headings) return h("div", {}, h("h3", {}, title), h("pre", {}, text.join("\n")));
    const nameCell = ({ depth, name }) => h("div", { class: "name", style: `--depth:${Math.min(depth, 8)}` }, name);
    const figures = headings.cells.map((heading, at) => ({ heading, cell: ({ cells }) => cells[at] }));
    const histogram = headings.cells.includes("cumulative") && barColumn(({ cells }) => Number(cells[0]), items);
    return table({ id: `statistics ${index}`, columns: [{ heading: headings.name, cell: nameCell }, histogram, ...figures], items });
  }

  return panel({ id: "statistics", title: "Statistics" }, redrawn(() => h("div", { class: "stack" }, report.statistics.map(drawTable))));
}
