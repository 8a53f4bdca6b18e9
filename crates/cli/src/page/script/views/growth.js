// How a pass's bytes grow with the size of a unit, on logarithmic axes, where the exponent is the steepness of a line.

/** An axis that covers `values`, with at most `parts` + 1 ticks at powers of `base`. */
function logAxis(values, base, parts, format) {
  const log = (value) => Math.log(value) / Math.log(base);
  const [least, most] = [log(Math.min(...values)), log(Math.max(...values))];
  const margin = 0.06 * (most - least) || 1;
  const at = (value) => (log(value) - least + margin) / (most - least + 2 * margin);
  const step = Math.max(1, Math.ceil((most - least) / parts));
  const ticks = [];
  for (let power = Math.max(0, Math.ceil(least - margin)); power <= most + margin; power += step) {
    ticks.push([at(base ** power), format(base ** power)]);
  }
  return { at, ticks };
}

function growthPlot({ path, name, growth: { classes, fit, unusual } }) {
  const short = new Intl.NumberFormat("en", { notation: "compact" }).format;
  const plotted = [...classes, ...unusual].sort((a, b) => a.size - b.size);
  const sizes = plotted.map((each) => each.size);
  const x = logAxis(sizes, Math.max(...sizes) > 300 * Math.min(...sizes) ? 10 : 2, 4, short);
  const y = logAxis(plotted.map((each) => each.bytes), 2, 5, tickSize);
  const points = plotted.map(({ name: unit, size: unitSize, bytes, units, isFitted }) => ({
    x: x.at(unitSize), y: y.at(bytes), kind: unit != null ? "unusual" : isFitted ? "" : "hollow",
    text: `${unit != null ? `${unit}, of size ${count(unitSize)},` : `Size ${count(unitSize)}`} took ${sizeBothWays(Math.round(bytes))}${units > 1 ? `, the mean of ${count(units)} units` : ""}`,
  }));
  const dot = (point) => h("i", { class: `dot ${point.kind}`, style: `${placed(point.x, point.y)};--colour:${colourOf(name)}` });

  // Both lines start where the fit does, so the gap between them is what the pass takes beyond linear growth.
  const [from, to] = [classes.find((each) => each.isFitted)?.size, sizes.at(-1)];
  function line(exponent, kind) {
    const start = fit.factor * from ** fit.exponent;
    const [y1, y2] = [start, start * (to / from) ** exponent].map((bytes) => 100 - 100 * y.at(bytes));
    return h("line", { class: kind, x1: 100 * x.at(from), x2: 100 * x.at(to), y1, y2 });
  }

  const label = `Bytes of ${path} by unit size`;
  const key = (kind) => h("i", { class: `key ${kind}`, style: `--colour:${colourOf(name)}` });
  const readout = h("p", { class: "readout" });
  const first = plotted.indexOf(unusual[0] ?? plotted.at(-1));
  return h("div", {},
    h("h3", {}, `${path}: `, fit ? `exponent ${twoDecimals(fit.exponent)} ± ${twoDecimals(fit.margin)}` : "its units show no clear exponent"),
    chart({ label, kind: "growth", points, first, xTicks: x.ticks, yTicks: y.ticks, readout },
      fit && shapes(line(1, "linear"), line(fit.exponent, "fitted")), points.map(dot)),
    h("p", { class: "x-title" }, "size of the unit"),
    readout,
    legend([
      ...(fit ? [[key("dot"), "mean of units of about one size"], [key("dot hollow"), "too small to be fitted"], [key("fitted"), "fit"], [key("linear"), "linear growth"]] : []),
      ...(unusual.length ? [[key("dot unusual"), "unusual unit"]] : []),
    ]),
    fit && note(`${fit.worst.name}, of size ${count(fit.worst.size)}, took ${size(fit.worst.bytes)}. `,
      `With this exponent, a unit of ten times that size would take about ${roundedSize(fit.tenfold)}.`));
}

const sizedRows = largestFirst(rows.filter((row) => row.growth), (row) => row.growth.fit?.exponent ?? -1e3);

function growthView() {
  function draw() {
    const plotted = sizedRows.find((row) => row.path === chosen("growth")) ?? sizedRows[0];
    if (sizedRows.length === 1) return [growthPlot(plotted), termsOf(["exponent"])];
    const nameCell = (row) => button(row.path, {
      class: "link", "aria-pressed": `${row === plotted}`, click: () => choose({ growth: row.path }),
    }, swatch(colourOf(row.name)), h("span", {}, row.path));
    const exponentCell = ({ growth: { fit } }) =>
      fit ? h("span", { class: fit.isSteep && "warn" }, fit.isSteep && "steep ", twoDecimals(fit.exponent)) : h("small", {}, "unclear");
    const columns = [
      { heading: "pass", cell: nameCell }, { heading: "exponent", cell: exponentCell }, bytesColumn("allocated", (row) => row.all.allocated),
    ];
    return h("div", { class: "beside" }, growthPlot(plotted), table({ id: "growth", columns, items: sizedRows, shown: 10 }));
  }

  const about = "What a pass allocated for each unit, such as a function, against the unit's size. Both axes are logarithmic.";
  return panel({ id: "growth", title: "Growth", about }, redrawn(draw), redrawn(unusualUnits));
}

function unusualUnits() {
  const units = sizedRows.flatMap((row) => row.growth.unusual.filter(({ isOwn }) => isOwn).map((unit) => ({ ...unit, row })));
  if (!units.length) return null;
  const items = largestFirst(units, ({ bytes, predicted }) => bytes - predicted);
  const lineCell = ({ row, name, line }) => line != null && button(`line ${name} ${row.path}`, {
    class: "link", click: () => goToPass(row, { line: lineName(frameAt(line)), figure: "allocated" }),
  }, h("span", {}, frameCell(frameAt(line))));
  const columns = [
    { heading: "unit", cell: ({ name }) => name },
    { heading: "times too large", kind: "chosen", cell: ({ bytes, predicted }) => number(bytes / predicted) },
    bytesColumn("allocated", ({ bytes }) => bytes),
    bytesColumn("predicted", ({ predicted }) => predicted),
    countColumn("size", (unit) => unit.size),
    { heading: "pass", kind: "text", cell: ({ row, name }) => passLink(row, row.path, `${name} ${row.path}`) },
    units.some(({ line }) => line != null) && { heading: "its largest line", kind: "text", cell: lineCell },
  ];
  return h("div", { id: "unusual" },
    h("h3", {}, "Unusual units ", h("small", {}, "took far more than their size predicts. Try a fix on these.")),
    table({ id: "unusual", columns, items, shown: 5 }));
}
