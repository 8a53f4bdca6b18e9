// The flame graph. With a baseline, its colours show change.

function flamePanel() {
  if (!total.bytes) return null;
  const NARROWEST_PERCENT = 0.05;
  const comparing = report.baseline != null;
  const changed = new Map(report.baseline?.passes.map((pass) => [pass.path, pass]));
  const beforeAndAfter = (row) => (row === total ? report.baseline.total : changed.get(row.path))?.bytes ?? [0, 0];
  const readout = h("p", { class: "readout" });
  const zoomed = () => (rowAt(chosen("zoom")).bytes ? rowAt(chosen("zoom")) : total);

  function change(row) {
    const [before, after] = beforeAndAfter(row);
    return before === after ? "unchanged" : signed(after - before, size);
  }

  function describe(row) {
    const parts = row === total ? "" : `, ${percent(row.bytes, total.bytes)} of all, ${size(row.selfBytes)} by itself`;
    const since = comparing ? `; ${change(row)} since “${report.baseline.title}”` : "";
    return `${row.path || "total"}: ${sizeBothWays(row.bytes)}${parts}${since}`;
  }

  function frame({ row, left, width }) {
    const colour = comparing ? changeColour(...beforeAndAfter(row)) : colourOf(row.name);
    const read = () => (readout.textContent = describe(row));
    const attributes = {
      style: `left:${left}%;width:${width}%;--level:${row.depth + 1};background:${colour}`,
      "aria-label": describe(row), "data-focus": `frame ${row.path}`, "data-bytes": row.bytes,
    };
    return h("button", { ...attributes, click: () => choose({ zoom: row.path }), pointerenter: read, focus: read },
      h("span", { class: "label" }, h("span", {}, row.name), h("span", {}, comparing ? change(row) : size(row.bytes))));
  }

  function layOut(focus) {
    const frames = [];
    for (let row = focus.parent; row; row = row.parent) frames.unshift({ row, left: 0, width: 100 });
    const descend = (row, left) => {
      const width = (100 * row.bytes) / focus.bytes;
      if (width < NARROWEST_PERCENT) return width;
      frames.push({ row, left, width });
      for (const child of largestFirst(row.children, (each) => each.bytes)) left += descend(child, left);
      return width;
    };
    descend(focus, 0);
    return frames;
  }

  function draw() {
    const focus = zoomed();
    const frames = layOut(focus);
    const pointerleave = () => (readout.textContent = describe(focus));
    pointerleave();
    const style = `--levels:${highest(frames.map(({ row }) => row.depth + 2))}`;
    const button = (text, click) => h("button", { class: "button", click }, text);
    return [
      h("div", { class: comparing ? "flame by-change" : "flame", style, pointerleave }, frames.map(frame)),
      readout,
      comparing ? changeLegend() : passLegend(frames.map(({ row }) => row.name)),
      focus !== total && h("div", { class: "buttons" }, button("Zoom out", zoomOut), button("Show its lines", () => goToPass(focus))),
    ];
  }

  const zoomOut = () => choose({ zoom: zoomed().parent?.path ?? "" });
  const view = redrawn(["zoom"], draw);
  view.addEventListener("keydown", ({ key }) => key === "Escape" && zoomOut());
  const about = `Width is ${allMemory} allocated. Choose a frame to zoom in; Escape zooms out.`;
  return panel({ id: "flame", title: "Flame graph", about }, view);
}
