// The pass tree, which sorts, folds and filters.

function passesPanel() {
  const formats = {
    bytes: (bytes) => bytesFigure(bytes, kilobytes),
    count: (n) => figure(n, count),
    nanos: (nanos) => figure(nanos, (n) => twoDecimals(n / 1e6)),
  };
  const together = { word: "all", group: "both", heading: "allocated", unit: "bytes", read: (row) => row.bytes };
  const declared = report.columns.map((column, index) => ({ ...column, group: groupOf(column), read: (row) => row.figures[index] }));
  const figures = hasBothMemories ? [together, ...declared] : declared;
  const names = { word: "name", read: (row) => row.name };

  // A click sorts by a column, a second reverses it, and a third goes back to the order first seen.
  function sortControl({ word }) {
    const steps = [word, `-${word}`, ""];
    const step = steps.indexOf(chosen("sort"));
    const orders = word === "name" ? ["ascending", "descending"] : ["descending", "ascending"];
    return { order: orders[step], click: () => choose({ sort: steps[(step + 1) % 3] }) };
  }

  function order() {
    const column = [names, ...figures].find(({ word }) => word === chosen("sort").replace(/^-/, ""));
    if (!column) return () => 0;
    const direction = sortControl(column).order === "ascending" ? 1 : -1;
    return (a, b) => direction * ((column.read(a) > column.read(b)) - (column.read(a) < column.read(b)));
  }

  function nameCell({ row, nested }) {
    if (row === total) return "total";
    const [key, click] = [row.path, () => toggleListed("folded", row.path)];
    const fold = nested.length > 0 && { key, label: `Passes in ${key}`, isOpen: !isListed("folded", key), click };
    const marks = row.marks && h("b", { class: "warn marks" }, row.marks);
    return treeCell(row.depth, fold, row.path ? passLink(row) : row.name, marks);
  }

  function barCell({ row }) {
    const colour = colourOf(row.name);
    return row !== total && bar([[row.selfBytes, colour], [row.bytes - row.selfBytes, colour, 0.4]], total.bytes);
  }

  function draw() {
    const filter = chosen("filter").trim();
    const test = nameTest(filter);
    const matches = (row) => !filter || (row.passName != null && test(row.passName));
    const unfolded = (item) => [item, ...(isListed("folded", item.row.path) ? [] : item.nested.flatMap(unfolded))];
    const found = rows.filter(matches).length;
    const outcome = found ? `${plural(found, "pass matches", "passes match")} “${filter}”.` : `No pass matches “${filter}”.`;
    status.textContent = filter ? `${outcome} The rest is in <remainder>.` : rows.length ? "" : "This report has no passes.";
    const figureColumn = (column) =>
      ({ ...column, sort: sortControl(column), cell: ({ row }) => formats[column.unit](column.read(row)) });
    const columns = [
      { heading: "pass", sort: sortControl(names), cell: nameCell },
      { kind: "bars", cell: barCell },
      shareColumn(({ row }) => row.bytes, total.bytes),
      ...figures.map(figureColumn),
    ];
    const items = matchingTree(total, matches, order()).flatMap(unfolded);
    return table({ id: "passes", columns, items, foot: { row: total }, shown: 200 });
  }

  // A new filter opens every fold, or a match could stay hidden.
  const input = () => choose({ filter: control.value, folded: [] });
  const placeholder = "Filter: text, or a glob like opt*";
  const control = h("input", { type: "search", placeholder, "aria-label": "Filter passes", autocomplete: "off", input });
  watch(["filter"], () => control.value === chosen("filter") || (control.value = chosen("filter")));
  const status = h("p", { role: "status" });
  const about = h("span");
  watch(["exact"], () => (about.textContent = `Sizes are in ${chosen("exact") ? "bytes" : "kB"}. Choose a pass to see its lines.`));

  return panel({ id: "passes", title: "Passes", about, control },
    status,
    redrawn(["filter", "sort", "folded"], draw),
    report.marks.map(([letter, meaning]) => note(h("b", { class: "warn" }, letter), ` ${meaning}`)),
    note("A solid bar is the pass itself, a faint one the passes nested in it. ", report.peakNote),
    report.headline.ms == null && note(withCode("Time was not recorded. Add `time` to `REGIONSCOPE`.")));
}
