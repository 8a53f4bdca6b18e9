// Live bytes over the run: a chart for each thread and kind of memory, all on one axis of time.

/** A round step that cuts `bytes` into at most `parts`. */
function gridStep(bytes, parts) {
  const unit = 1024 ** Math.floor(Math.log2(Math.max(1, bytes / parts)) / 10);
  return unit * [1, 2, 5, 10, 20, 50, 100, 200, 500, 1024].find((step) => step * unit * parts >= bytes);
}

function timelineView() {
  const { ms: length, together, curves, leftOut, peak, dropped } = report.timeline;
  const at = (ms) => ms / (length || 1);
  const mostOf = ({ readings }) => highest(readings.map(({ live }) => live));

  /** A reading is `{ms, live}`, with the `pass` and `unit` that ran from then on, and the `event` that it was taken for. */
  function readingText({ ms, live, pass, unit, event }) {
    const scope = `${pass}${unit == null ? "" : ` on ${unit}`}`;
    const when = { highest: `At the highest level of ${scope}`, peak: `At ${duration(ms)}, the peak` }[event];
    return `${when ?? `At ${duration(ms)}${event ? `, when ${scope} ${event}` : ""}`}: ${sizeBothWays(live)}.`;
  }

  function curve({ subject, readings }, top, isTall) {
    const step = gridStep(top, isTall ? 4 : 2);
    const yTicks = Array.from({ length: Math.floor(top / step) + 1 }, (_, n) => [(n * step) / top, tickSize(n * step)]);
    const points = readings.map((reading) => ({ ...reading, x: at(reading.ms), y: reading.live / top, text: readingText(reading) }));
    const corner = ({ x, y }) => `${100 * x},${100 - 100 * y}`;
    const slice = ([from, to]) => `M${100 * from.x},100L${corner(from)} ${corner(to)} ${100 * to.x},100Z`;
    const pairs = points.slice(1).map((to, index) => [points[index], to]);
    const byColour = Map.groupBy(pairs, ([{ pass, event }]) => (pass == null || event === "ended" ? "var(--line)" : colourOf(pass)));
    const areas = [...byColour].map(([fill, slices]) => h("path", { fill, d: slices.map(slice).join("") }));
    const readout = h("p", { class: "readout" });
    const first = points.indexOf(largestFirst(points, ({ live }) => live)[0]);
    return h("div", {},
      h("h3", {}, subject, " ", h("small", {}, "at most ", bytesNumber(points[first].live))),
      chart({ label: subject, kind: isTall ? "level tall" : "level", points, first, yTicks, xTicks, readout },
        shapes(areas, h("polyline", { points: points.map(corner).join(" ") }))),
      readout);
  }

  const xTicks = [0, 0.5, 1].map((part) => [part, duration(length * part)]);
  const draw = () => [
    together && [curve(together, Math.max(1, mostOf(together)), true),
      note("All threads are read together only at the peak, and as a pass begins or ends. The charts below also have what happened inside each call.")],
    curves.map((each) => curve(each, Math.max(1, highest(curves.map(mostOf))), curves.length < 3)),
  ];
  const about = "A thread is read as each call begins and ends. The call's highest level is drawn between those, since its moment is not recorded.";
  return panel({ id: "timeline", title: "Live bytes over time", about },
    passLegend(curves.flatMap(({ readings }) => readings.map(({ pass }) => pass))),
    redrawn(draw),
    peak != null && !together && note(`The run's peak, of everything together, was ${roundedSize(peak)}.`),
    leftOut > 0 && note(`${plural(leftOut, "lower chart is", "lower charts are")} left out.`),
    dropped > 0 && h("p", { class: "warn note" }, `The timeline was full, and left out the last ${plural(dropped, "call")}.`));
}
