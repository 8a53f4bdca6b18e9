// What grew and what shrank since a baseline: in all, by pass, in growth and by line.

const figuresBefore = new Map(report.baseline?.before);

/** A row's amount in the baseline, or null if the two cannot be compared. Estimates that agree count as the same. */
function amountBefore(row, { key }) {
  if (figuresBefore.get("")?.[key] == null) return null;
  const before = figuresBefore.get(row.path)?.[key] ?? 0;
  const margin = row === total ? 0 : 2 * Math.hypot(report.margin[key] ?? 0, report.baseline.margin[key] ?? 0);
  return Math.abs(row.all[key] - before) <= margin ? row.all[key] : before;
}

/** The columns for one figure, whose amounts `read` gives as `{old, new}` if they are compared. */
function changeColumns(read, format) {
  const share = ({ old, new: now }) =>
    (old <= 0 ? "new" : !now ? "gone" : `${(100 * (now - old)) / old >= 0.05 ? "+" : ""}${percent(now - old, old)}`);
  const cell = (show) => (item) => read(item) && show(read(item), format(item));
  return [
    { heading: "change", kind: "chosen", cell: cell((sides, text) => number(sides.new - sides.old, (rise) => signed(rise, text))) },
    { heading: "%", cell: cell((sides) => sides.new !== sides.old && h("span", { class: sides.new > sides.old ? "grew" : "shrank" }, share(sides))) },
    { heading: "now", cell: cell((sides, text) => number(sides.new, text)) },
  ];
}

function changePanels() {
  if (!report.baseline) return null;
  const { title, warnings, total: inAll, passes, exponents, lines } = report.baseline;
  const compared = ["allocated", "peak", "held at end", "retained", "requests", "segments"];
  const formatOf = (figure) => (figure === "requests" ? count : size);
  const passCell = ({ path, news }) => [byPath.has(path) ? passLink(rowAt(path), path) : path, news && h("small", {}, ` ${news}`)];

  /** Columns for those of `figures` that changed in some item. */
  function changedColumns(figures, items) {
    const hasChanged = (figure) => items.some(({ amounts }) => amounts[figure]?.old !== amounts[figure]?.new);
    const columns = (figure) => changeColumns(({ amounts }) => amounts[figure], () => formatOf(figure));
    return figures.filter(hasChanged).flatMap((figure) => columns(figure).map((column) => ({ ...column, group: figure })));
  }

  function overall() {
    const columns = [{ heading: "the whole run", cell: (figure) => figure }, ...changeColumns((figure) => inAll.amounts[figure], formatOf)];
    const wholeRun = table({ id: "overall", columns, items: compared.filter((figure) => inAll.amounts[figure]) });
    const slope = (heading, side) => ({ heading, cell: (item) => number(item[side], twoDecimals) });
    const rise = ({ old, new: now }) => h("span", { class: now > old ? "grew" : "shrank" }, signed(now - old, twoDecimals));
    const slopes = [{ heading: "growth exponent", cell: passCell }, { heading: "change", kind: "chosen", cell: rise }, slope("now", "new"), slope("before", "old")];
    return h("div", { class: "tiles" }, wholeRun, exponents.length > 0 && table({ id: "exponents", columns: slopes, items: exponents, shown: 5 }));
  }

  function byPass() {
    if (!passes.length) return note("No pass changed.");
    return table({ id: "changes", columns: [{ heading: "pass", cell: passCell }, ...changedColumns(compared, passes)], items: passes, shown: 10 });
  }

  function byLine() {
    if (!lines) return note(withCode("Record both reports with `sites` to compare their lines."));
    if (!lines.length) return note("No line changed by more than sampling explains.");
    const figures = ["allocated", "held at end", "requests"].filter((figure) => inAll.amounts[figure]);
    const columns = [{ heading: "line", cell: ({ frame }) => frameCell(frameAt(frame)) }, ...changedColumns(figures, lines)];
    return table({ id: "changed lines", columns, items: lines, shown: 5 });
  }

  return [
    panel({ id: "overall", title: "Change in all", about: `Since “${title}”, for heap and regions together.` },
      warnings.map((parts, index) => h("p", { class: "warn" }, sentence(parts, `warning ${index}`))), redrawn(overall)),
    panel({ id: "changes", title: "Change by pass", about: "Largest first." }, redrawn(byPass)),
    panel({ id: "changed-lines", title: "Change by line", about: "Largest first." }, redrawn(byLine)),
  ];
}
