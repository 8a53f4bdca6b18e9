// How a pass's bytes grow with the size of a unit, on logarithmic axes, where n^k is a line of slope k.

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

function growthPlot({ path, name, growth: { classes, fit } }) {
  const short = new Intl.NumberFormat("en", { notation: "compact" }).format;
  const sizes = classes.map((each) => each.size);
  const x = logAxis(sizes, Math.max(...sizes) > 300 * Math.min(...sizes) ? 10 : 2, 4, short);
  const y = logAxis(classes.map((each) => each.bytes), 2, 5, tickSize);
  const points = classes.map(({ size: unitSize, bytes, units, isFitted }) => ({
    x: x.at(unitSize), y: y.at(bytes), isFitted,
    text: `Size ${count(unitSize)} took ${sizeBothWays(Math.round(bytes))}${units > 1 ? `, the mean of ${count(units)} units` : ""}`,
  }));
  const dot = (point) => h("i", {
    class: point.isFitted ? "dot" : "dot hollow", style: `${placed(point.x, point.y)};--colour:${colourOf(name)}`,
  });

  // Both lines start where the fit does, so the gap between them is what the pass takes beyond linear growth.
  const [from, to] = [classes.find((each) => each.isFitted)?.size, sizes.at(-1)];
  function line(slope, kind) {
    const start = fit.factor * from ** fit.slope;
    const [y1, y2] = [start, start * (to / from) ** slope].map((bytes) => 100 - 100 * y.at(bytes));
    return h("line", { class: kind, x1: 100 * x.at(from), x2: 100 * x.at(to), y1, y2 });
  }

  const label = `Bytes of ${path} by unit size`;
  const key = (kind) => h("i", { class: `key ${kind}`, style: `--colour:${colourOf(name)}` });
  return h("div", {},
    h("h3", {}, `${path}: `, fit ? `slope ${twoDecimals(fit.slope)}` : "too few sizes to fit a slope"),
    chart({ label, height: 240, points, first: points.length - 1, xTicks: x.ticks, yTicks: y.ticks, xTitle: "size of the unit" },
      fit && shapes(100, line(1, "linear"), line(fit.slope, "fitted")), points.map(dot)),
    fit && legend([
      [key("dot"), "largest sizes"], [key("dot hollow"), "not fitted"], [key("fitted"), "fit"], [key("linear"), "slope 1"],
    ]),
    fit && note(`${fit.worst.name}, of size ${count(fit.worst.size)}, took ${size(fit.worst.bytes)}. `,
      `On this slope, a unit of ten times that size would take about ${roundedSize(fit.tenfold)}.`));
}

function growthPanel() {
  const sized = largestFirst(rows.filter((row) => row.growth), (row) => row.growth.fit?.slope ?? -1e3);
  if (!sized.length) {
    return missingPanel("growth", "Growth", "Give each unit a size, with `regionscope::unit(name, size)`.");
  }

  function draw() {
    const plotted = sized.find((row) => row.path === chosen("growth")) ?? sized[0];
    const nameCell = (row) => h("button", {
      class: "link", "aria-pressed": `${row === plotted}`, "data-focus": row.path, click: () => choose({ growth: row.path }),
    }, swatch(colourOf(row.name)), h("span", {}, row.path));
    const slopeCell = ({ growth: { fit } }) =>
      fit && h("span", { class: fit.isSteep && "warn" }, fit.isSteep && "steep ", twoDecimals(fit.slope));
    const columns = [
      { heading: "pass", cell: nameCell }, { heading: "slope", cell: slopeCell }, bytesColumn("allocated", (row) => row.bytes),
    ];
    return h("div", { class: "beside" }, growthPlot(plotted), table({ id: "growth", columns, items: sized, shown: 10 }));
  }

  const about = "Bytes for each unit, against its size. Both axes are logarithmic: a slope of 1 is linear, and 2 quadratic.";
  return panel({ id: "growth", title: "Growth", about }, redrawn(["growth"], draw));
}
