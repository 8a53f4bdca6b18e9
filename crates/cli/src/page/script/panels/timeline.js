// Live bytes over the run, with a chart for each track and kind of memory.

/** A round step that cuts `bytes` into at most `parts`. */
function gridStep(bytes, parts) {
  const unit = 1024 ** Math.floor(Math.log2(Math.max(1, bytes / parts)) / 10);
  return unit * [1, 2, 5, 10, 20, 50, 100, 200, 500, 1024].find((step) => step * unit * parts >= bytes);
}

function timelinePanel() {
  const curves = report.curves.filter(({ steps }) => steps.length).sort((a, b) => a.number - b.number || a.memory.localeCompare(b.memory));
  if (!curves.length) return missingPanel("timeline", "Live bytes", "Add `timeline` to `REGIONSCOPE`.");
  const alone = report.curveCount === 1;
  const everyStep = curves.flatMap(({ steps }) => steps);
  const top = Math.max(1, highest(everyStep.map(({ live }) => live)));
  const step = gridStep(top, alone ? 5 : 3);
  const yTicks = Array.from({ length: Math.floor(top / step) + 1 }, (_, n) => [(n * step) / top, tickSize(n * step)]);

  function curve({ number, memory, ms, scopes, dropped, steps }) {
    const points = steps.map(({ live, pass, unit }, index) => ({
      x: (index + 0.5) / steps.length,
      y: live / top,
      text: `${sizeBothWays(live)} live at ${duration((ms * index) / steps.length)}, while ${pass} ran${unit ? ` on ${unit}` : ""}`,
    }));
    const bars = steps.map(({ live, pass }, x) =>
      h("rect", { x, y: 100 - (100 * live) / top, width: 1, height: (100 * live) / top, fill: colourOf(pass) }));
    const most = highest(steps.map(({ live }) => live));
    const first = steps.findIndex(({ live }) => live === most);
    const xTicks = [0, 0.5, 1].map((part) => [part, duration(ms * part)]);
    return h("div", {},
      !alone && h("h3", {}, `Track ${number}, ${memory} `, h("small", {}, plural(scopes, "scope"))),
      chart({ label: `Live bytes of track ${number}, ${memory}`, height: alone ? 150 : 70, points, first, xTicks, yTicks },
        shapes(steps.length, bars), pointLabel(points[first].x, points[first].y, ["peak ", bytesFigure(most)])),
      dropped > 0 && h("p", { class: "warn" }, `The timeline was full after ${plural(scopes, "scope")}, and left out ${count(dropped)} more.`));
  }

  const some = report.curveCount > curves.length ? ` The highest ${curves.length} of ${report.curveCount} charts.` : "";
  const whose = report.hasHeap && peakHolder === "family" ? "thread's heap or one family" : peakHolder;
  const about = `The most in each stretch of time, for one ${whose}, coloured by the pass that was running.${some}`;
  return panel({ id: "timeline", title: "Live bytes", about },
    redrawn([], () => h("div", { class: "stack" }, curves.map(curve))),
    passLegend(everyStep.map(({ pass }) => pass)));
}
