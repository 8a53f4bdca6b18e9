// The pass tree, which sorts, folds and filters.

function passesView() {
  const formats = { bytes: bytesNumber, count: number, nanos: (nanos) => number(nanos, (n) => duration(n / 1e6)) };
  const recorded = report.columns.map((column, index) =>
    ({ ...column, heading: column.word === "adopted" ? "other threads" : column.heading, group: column.memory, read: (row) => row.cells[index], show: formats[column.unit] }));
  const names = { word: "name", read: (row) => row.name };

  /** The chosen figure comes first, with and without nested passes. The columns of one kind of memory come on request. */
  function amountColumns() {
    const figure = chosenFigure();
    const ofFigure = (each) =>
      ({ word: each.key, heading: each.name, read: (row) => row.all[each.key], show: (amount) => amountNumber(each, amount) });
    return [
      { ...ofFigure(figure), kind: "chosen" },
      { ...ofFigure(figure), word: "own", heading: "self", kind: "chosen", read: (row) => row.own[figure.key] },
      ...FIGURES.filter((each) => each !== figure).map(ofFigure),
      ...recorded.filter(({ group }) => !group || chosen("kinds")),
    ];
  }

  // A click sorts by a column, a second reverses it, and a third goes back to the order first seen.
  function sortControl({ word }) {
    const steps = [word, `-${word}`, ""];
    const step = steps.indexOf(chosen("sort"));
    const orders = word === "name" ? ["ascending", "descending"] : ["descending", "ascending"];
    return { order: orders[step], click: () => choose({ sort: steps[(step + 1) % 3] }) };
  }

  function order(columns) {
    const column = [names, ...columns].find(({ word }) => word === chosen("sort").replace(/^-/, ""));
    if (!column) return () => 0;
    const direction = sortControl(column).order === "ascending" ? 1 : -1;
    return (a, b) => direction * ((column.read(a) > column.read(b)) - (column.read(a) < column.read(b)));
  }

  function nameCell({ row, nested }) {
    if (row === total) return "total";
    const [key, click] = [row.path, () => toggleListed("folded", row.path)];
    const fold = nested.length > 0 && { key, label: `Passes in ${key}`, isOpen: !isListed("folded", key), click };
    const marks = row.marks && h("b", { class: "warn marks" }, row.marks);
    return treeCell(row.depth, fold, row.path && hasLines ? passLink(row) : h("span", { class: "plain" }, swatch(colourOf(row.name)), row.name), marks);
  }

  function draw() {
    const { key } = chosenFigure();
    const filter = chosen("filter").trim();
    const found = new Set(filter ? rows.filter(rowTest(filter)) : rows);
    const outcome = found.size ? `${plural(found.size, "pass matches", "passes match")} “${filter}”.` : `No pass matches “${filter}”.`;
    status.textContent = filter ? `${outcome} The rest is in <remainder>.` : "";

    const amounts = amountColumns();
    const folded = new Set(listed("folded"));
    const unfolded = (item) => [item, ...(folded.has(item.row.path) ? [] : item.nested.flatMap(unfolded))];
    const items = matchingTree(total, (row) => found.has(row), order(amounts)).flatMap(unfolded);
    const parts = ({ name, own, all }) => [[own[key], colourOf(name)], [all[key] - own[key], colourOf(name), 0.4]];
    const [first, ...others] =
      amounts.map((column) => ({ ...column, sort: sortControl(column), cell: ({ row }) => column.show(column.read(row)) }));
    const columns = [
      { heading: "pass", sort: sortControl(names), cell: nameCell },
      { kind: "bars", cell: ({ row }) => row !== total && bar(parts(row), total.all[key]) },
      first,
      shareColumn(({ row }) => row.all[key], total.all[key]),
      ...others,
    ];
    return table({ id: "passes", columns, items, foot: { row: total }, shown: 40 });
  }

  // A new filter opens every fold, or a match could stay hidden.
  const input = () => choose({ filter: box.value, folded: [] }, { isTyping: true });
  const placeholder = "Filter: cfg, opt > cfg, opt*";
  const box = h("input", { type: "search", placeholder, "aria-label": "Filter passes", "data-focus": "filter", autocomplete: "off", input });
  watch(() => box.value === chosen("filter") || (box.value = chosen("filter")));
  const control = [recorded.some(({ group }) => group) && switchButton("kinds", "By kind of memory"), box];
  const status = h("p", { role: "status" });

  const about = () => `${chosenFigure().meaning} The solid part of a bar is self.${hasLines ? " Choose a pass to see its lines." : ""}`;
  return [figureSwitch(), panel({ id: "passes", title: "Passes", about, control },
    status, redrawn(draw), report.marks.map(([letter, meaning]) => note(h("b", { class: "warn" }, letter), " ", withCode(meaning))))];
}
