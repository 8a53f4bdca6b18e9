// What grew and what shrank since a baseline, by pass and by line.

function changeColumns(items, group, read) {
  const changeCell = (item) => {
    const [before, after] = read(item);
    return bytesFigure(after - before, (change) => signed(change, size));
  };
  const shareCell = (item) => {
    const [before, after] = read(item);
    if (before === after) return null;
    const share = `${(100 * (after - before)) / before >= 0.05 ? "+" : ""}${percent(after - before, before)}`;
    return h("span", { class: after > before ? "grew" : "shrank" }, !before ? "new" : !after ? "gone" : share);
  };
  if (items.every((item) => read(item)[0] === read(item)[1])) return [];
  const columns = [
    { heading: "change", cell: changeCell },
    { heading: "%", cell: shareCell },
    bytesColumn("now", (item) => read(item)[1]),
  ];
  return columns.map((column) => ({ ...column, group }));
}

function changePanels() {
  if (!report.baseline) return null;
  const { title, columns: compared, passes, total: foot, lines } = report.baseline;

  function byPass() {
    const nameCell = ({ path }) => (byPath.has(path) ? passLink(byPath.get(path), path) : path);
    const nameOf = (column) => [report.hasHeap && column.memory, column.heading].filter(Boolean).join(" ");
    const changed = compared.flatMap((column, index) =>
      changeColumns([...passes, foot], nameOf(column), (pass) => pass.figures[index]));
    if (!changed.length) return note("No pass changed.");
    return table({ id: "changes", columns: [{ heading: "pass", cell: nameCell }, ...changed], items: passes, foot, shown: 15 });
  }

  function byLine() {
    if (!lines.length) return note("No line changed.");
    const columns = [
      { heading: "line", cell: ({ frame }) => frameCell(frame) },
      ...changeColumns(lines, undefined, ({ bytes }) => bytes),
    ];
    return table({ id: "changed lines", columns, items: lines, shown: 10 });
  }

  const isExact = report.siteInterval === 1 && report.baseline.siteInterval === 1;
  const about = isExact ? "Largest first." : "Largest first. These are estimates, so a small change may be chance.";
  return [
    panel({ id: "changes", title: "Change by pass", about: `Since “${title}”, largest first.` }, redrawn([], byPass)),
    lines
      ? panel({ id: "changed-lines", title: "Change by line", about }, redrawn([], byLine))
      : missingPanel("changed-lines", "Change by line", "Record both reports with `sites`."),
  ];
}
