// Live bytes over the run, and under them what each thread was doing, all on one axis of time.

/** A round step that cuts `bytes` into at most `parts`. */
function gridStep(bytes, parts) {
  const unit = 1024 ** Math.floor(Math.log2(Math.max(1, bytes / parts)) / 10);
  return unit * [1, 2, 5, 10, 20, 50, 100, 200, 500, 1024].find((step) => step * unit * parts >= bytes);
}

function timelinePanel() {
  if (!report.timeline) return null;
  const { ms: length, curves, lanes, threads, dropped } = report.timeline;
  const readout = h("p", { class: "readout" });
  const at = (ms) => ms / (length || 1);
  const scopeName = ({ pass, unit }) => `${pass}${unit == null ? "" : ` on ${unit}`}`;

  /** A reading is `{ms, live}`, with the `scope` that began or ended then. The peak is the one that has no scope. */
  function curve({ subject, readings, peak }) {
    const top = Math.max(1, peak?.live ?? 0, highest(readings.map(({ live }) => live)));
    const step = gridStep(top, 4);
    const yTicks = Array.from({ length: Math.floor(top / step) + 1 }, (_, n) => [(n * step) / top, tickSize(n * step)]);
    const known = peak?.ms == null ? readings : [...readings, peak].sort((a, b) => a.ms - b.ms);
    const points = known.map(({ ms, live, scope, hasEnded }) => ({
      x: at(ms), y: live / top,
      text: `At ${duration(ms)}, ${scope ? `when ${scopeName(scope)} ${hasEnded ? "ended" : "began"}` : "its peak"}, ${subject} held ${sizeBothWays(live)}.`,
    }));
    const corners = points.map(({ x, y }) => `${100 * x},${100 - 100 * y}`);
    const area = h("polygon", { points: `${100 * points[0].x},100 ${corners.join(" ")} ${100 * points.at(-1).x},100` });
    const dots = h("path", { d: corners.map((corner) => `M${corner}h0`).join("") });
    const first = known.indexOf(largestFirst(known, ({ live }) => live)[0]);
    const peakMark = peak && [
      h("i", { class: "peak-level", style: placed(0, peak.live / top) }),
      pointLabel(at(peak.ms ?? 0), peak.live / top, ["peak ", bytesNumber(peak.live)]),
    ];
    return [
      curves.length > 1 && h("h3", {}, `Live bytes of ${subject}`),
      chart({ label: `Live bytes of ${subject}`, kind: "level", points, first, yTicks, readout }, shapes(area, dots), peakMark),
    ];
  }

  /** A stretch is the time `from` and `to` in which one scope was the innermost of its thread. */
  function lane({ thread, stretches }) {
    const levels = ({ memory, entry, most, exit }) =>
      ` The thread's ${memory} held ${size(entry)} at its start, ${size(most)} at most and ${size(exit)} at its end.`;
    const points = stretches.map(({ from, to, scope }) => ({
      x: from, width: to - from, pass: scope.pass,
      text: `${scopeName(scope)} ran from ${duration(scope.from)} to ${duration(scope.to)} and allocated ${sizeBothWays(scope.allocated)}.${scope.levels.map(levels).join("")}`,
    }));
    const block = ({ x, width, pass }) =>
      h("i", { class: "stretch", style: `left:${100 * x}%;width:${100 * width}%;background:${colourOf(pass)}` }, width > 0.04 && h("span", {}, pass));
    return chart({ label: `Passes of thread ${thread}`, kind: "lane", points, first: 0, yTicks: [[0.5, `thread ${thread}`]], readout }, points.map(block));
  }

  function draw() {
    // The chart that is made last starts the readout, and that should be the peak.
    const below = lanes.map(lane);
    const axis = h("div", { class: "plot axis" }, [0, 0.5, 1].map((part) => xTick([part, duration(length * part)])));
    return [curves.toReversed().map(curve).reverse(), below, axis, readout];
  }

  const about = "Each dot is a reading, taken as a pass began or ended. Nothing was measured between two dots.";
  return panel({ id: "timeline", title: "Live bytes over time", about },
    redrawn(draw),
    passLegend(lanes.flatMap(({ stretches }) => stretches.map(({ scope }) => scope.pass))),
    threads > lanes.length && note(`Of ${count(threads)} threads, these are the ${lanes.length} with the largest calls.`),
    dropped > 0 && h("p", { class: "warn note" }, `The timeline was full, and left out the last ${plural(dropped, "scope")}.`));
}
