// The flame graph, and live bytes over the run.

function flamePanel() {
  if (!total.allocated) return null;
  const [LEVEL, NARROWEST] = [29, 0.05];
  const box = h("div", { class: "flame" });

  function zoom(focus) {
    const frames = [];
    let levels = 0;
    const place = (row, left, width) => {
      const share = percent(row.allocated, total.allocated);
      const [top, click] = [(row.depth + 1) * LEVEL, () => zoom(row)];
      const style = `left:${left}%;width:${width}%;top:${top}px;background:${colourOf(row.name)}`;
      const tip = `${pathOf(row)}\n${size(row.allocated)} allocated (${share}), ${size(row.self)} self`;
      const label = width > 2.5 ? [row.name, width > 12 && h("span", {}, ` · ${size(row.allocated)}`)] : [];
      const attributes = { class: "clip", style, "aria-label": tip, "data-tip": tip, "data-bytes": row.allocated };
      frames.push(h("button", { ...attributes, click }, label));
      levels = Math.max(levels, row.depth + 2);
    };
    const descend = (row, left) => {
      const width = (100 * row.allocated) / focus.allocated;
      if (width >= NARROWEST) {
        place(row, left, width);
        for (const child of row.children.toSorted((a, b) => b.allocated - a.allocated)) left += descend(child, left);
      }
      return width;
    };
    for (let around = focus.parent; around; around = around.parent) place(around, 0, 100);
    descend(focus, 0);
    box.style.height = `${levels * LEVEL}px`;
    box.replaceChildren(h("div", {}, frames));
  }

  zoom(total);
  return panel({ id: "flame", title: "Flame graph", about: "Width is bytes allocated. Click to zoom." }, box);
}

/** A round step that cuts `bytes` into at most `parts`. */
function gridStep(bytes, parts) {
  const unit = 1024 ** Math.floor(Math.log2(Math.max(1, bytes / parts)) / 10);
  return unit * [1, 2, 5, 10, 20, 50, 100, 200, 500, 1024].find((step) => step * unit * parts >= bytes);
}

function timelinePanel() {
  const tracks = report.tracks.toSorted((a, b) => a.number - b.number);
  if (!tracks.length) return null;
  const alone = tracks.length === 1;
  const top = Math.max(1, highest(tracks.flatMap((track) => track.steps.map(([live]) => live))));
  const step = gridStep(top, alone ? 5 : 3);

  function chart({ number, ms, scopes, dropped, steps }) {
    const grid = Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => {
      const label = h("span", {}, size(index * step).replace(".0 ", " "));
      return h("div", { class: "grid", style: `top:${100 - (100 * index * step) / top}%` }, label);
    });
    const bars = steps.map(([live, pass, unit], x) => {
      const tip = `${size(live)} live at ${duration((ms * x) / steps.length)}\n${pass}\n${unit ?? ""}`;
      const height = (100 * live) / top;
      const attributes = { x, y: 100 - height, width: 1, height, fill: colourOf(pass) };
      return h("rect", { ...attributes, "data-tip": tip, "data-bytes": live });
    });
    const view = { viewBox: `0 0 ${steps.length} 100`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" };
    const svg = h("svg", { ...view, role: "img", "aria-label": `Live bytes of track ${number}` }, bars);
    const ticks = [0, 1, 2, 3, 4].map((quarter) => h("span", {}, duration((ms * quarter) / 4)));
    const full = `The timeline was full after ${plural(scopes, "scope")}, and left out ${count(dropped)} more.`;
    return h("div", {},
      !alone && h("h3", {}, `Track ${number} `, h("small", {}, plural(scopes, "scope"))),
      h("div", { class: "chart", style: `height:${alone ? 140 : 70}px` }, grid, svg),
      h("div", { class: "axis" }, ticks),
      dropped > 0 && h("p", { class: "muted warn" }, full));
  }

  const some = report.trackCount > tracks.length ? ` The highest ${tracks.length} of ${report.trackCount} tracks.` : "";
  const about = `The most in each stretch of time, coloured by the pass that held it.${some}`;
  return panel({ id: "timeline", title: "Live bytes", about }, h("div", { class: "stack" }, tracks.map(chart)));
}
