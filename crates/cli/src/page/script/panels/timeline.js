// Live bytes over the run, with a chart for each track.

/** A round step that cuts `bytes` into at most `parts`. */
function gridStep(bytes, parts) {
  const unit = 1024 ** Math.floor(Math.log2(Math.max(1, bytes / parts)) / 10);
  return unit * [1, 2, 5, 10, 20, 50, 100, 200, 500, 1024].find((step) => step * unit * parts >= bytes);
}

function timelinePanel() {
  const tracks = report.tracks.filter(({ steps }) => steps.length).sort((a, b) => a.number - b.number);
  if (!tracks.length) return missingPanel("timeline", "Live bytes", "Add `timeline` to `REGIONSCOPE`.");
  const alone = report.trackCount === 1;
  const everyStep = tracks.flatMap(({ steps }) => steps);
  const top = Math.max(1, highest(everyStep.map(({ live }) => live)));
  const step = gridStep(top, alone ? 5 : 3);
  const yTicks = Array.from({ length: Math.floor(top / step) + 1 }, (_, n) => [(n * step) / top, tickSize(n * step)]);

  function track({ number, ms, scopes, dropped, steps }) {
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
      !alone && h("h3", {}, `Track ${number} `, h("small", {}, plural(scopes, "scope"))),
      chart({ label: `Live bytes of track ${number}`, height: alone ? 150 : 70, points, first, xTicks, yTicks },
        shapes(steps.length, bars), pointLabel(points[first].x, points[first].y, ["peak ", bytesFigure(most)])),
      dropped > 0 && h("p", { class: "warn" }, `The timeline was full after ${plural(scopes, "scope")}, and left out ${count(dropped)} more.`));
  }

  const some = report.trackCount > tracks.length ? ` The highest ${tracks.length} of ${report.trackCount} tracks.` : "";
  const about = `The most in each stretch of time, coloured by the pass that was running.${some}`;
  return panel({ id: "timeline", title: "Live bytes", about },
    redrawn([], () => h("div", { class: "stack" }, tracks.map(track))),
    passLegend(everyStep.map(({ pass }) => pass)));
}
