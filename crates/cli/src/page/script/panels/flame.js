// The flame graph. With a baseline, its colours show change.

/** In pixels. Rows that would be narrower share frames. */
const NARROWEST_FRAME = 6;
/** A shared frame takes rows until it has this part of the graph's width, so zooming into it always shows more. */
const SHARED_FRAME_PART = 1 / 8;

/**
 * The frames for `zoomed`, which is `{row}`, or `{row, from, to}` for a run of the row's children, counted from the
 * largest. Each frame is one of those two, with its `amount`, and its `left` and `width` as parts of the graph's.
 */
function layOutFlame(zoomed, amountOf, pixels) {
  const childrenOf = (row) => largestFirst(row.children.filter(amountOf), amountOf);
  const inRun = ({ row, from, to }) => childrenOf(row).slice(from, to);
  const whole = zoomed.to ? sum(inRun(zoomed).map(amountOf)) : amountOf(zoomed.row);
  const isNarrow = (amount) => (pixels * amount) / whole < NARROWEST_FRAME;
  const frames = [];
  for (let row = zoomed.row; row; row = row.parent) frames.unshift({ row, amount: amountOf(row), left: 0, width: 1 });

  function place({ row, from = 0, to }, left) {
    const children = inRun({ row, from, to });
    for (let start = 0, end; start < children.length; start = end) {
      let amount = amountOf(children[start]);
      const isShared = isNarrow(amount);
      for (end = start + 1; isShared && end < children.length && amount < whole * SHARED_FRAME_PART; end++) amount += amountOf(children[end]);
      const content = end - start > 1 ? { row, from: from + start, to: from + end } : { row: children[start] };
      frames.push({ ...content, amount, left, width: amount / whole });
      if (!isShared) place(content, left);
      left += amount / whole;
    }
  }
  place(zoomed, 0);
  return frames;
}

function flamePanel() {
  if (!hasPasses) return null;
  const readout = h("p", { class: "readout" });
  const zoomTo = ({ row, from, to }) => step({ zoom: row.path, run: to && `${from}-${to}` });

  /** The zoom that the state asks for, as far as the figure has anything there. */
  function chosenZoom() {
    const [row, { key }] = [rowAt(chosen("zoom")), chosenFigure()];
    const [from, to] = chosen("run").split("-").map(Number);
    if (!row.all[key]) return { row: total };
    return from >= 0 && from < to && to <= row.children.filter((child) => child.all[key]).length ? { row, from, to } : { row };
  }

  function zoomOut() {
    const { row, to } = chosenZoom();
    if (to || row.parent) zoomTo({ row: to ? row : row.parent });
  }

  function frame({ row, from, to, amount, left, width }, zoomed) {
    const figure = chosenFigure();
    const name = to ? plural(to - from, "small pass", "small passes") : row.name;
    const subject = to ? `${name}${row.path && ` in ${row.path}`}` : row.path || name;
    const before = to ? null : amountBefore(row, figure);
    const change = before != null && (before === amount ? "unchanged" : signed(amount - before, (n) => amountText(figure, n)));
    const text = [
      `${subject}: ${amountPhrase(figure, amount)}, ${percent(amount, total.all[figure.key])} of all`,
      !to && row !== total && `, ${amountText(figure, row.own[figure.key])} by itself`,
      change && `; ${change} since “${report.baseline.title}”`,
    ].filter(Boolean).join("");
    const read = () => (readout.textContent = text);
    const isZoomed = !to && row === zoomed.row;
    if (isZoomed) read();
    const colour = change ? changeColour(before, amount) : colourOf(name);
    const attributes = {
      class: to ? "shared" : change && "changed",
      style: `left:${100 * left}%;width:${100 * width}%;--level:${row.depth + (to ? 2 : 1)};background-color:${colour}`,
      "aria-label": text, "data-value": amount, "data-stand-in": isZoomed && "",
    };
    return button(`frame ${row.path} ${from}-${to}`, { ...attributes, click: () => zoomTo({ row, from, to }), pointerenter: read, focus: read },
      h("span", { class: "label" }, h("span", {}, name), h("span", {}, change || amountText(figure, amount))));
  }

  function draw(width) {
    const [figure, zoomed] = [chosenFigure(), chosenZoom()];
    if (!total.all[figure.key]) return note(`The run ${figure.nothing}.`);
    const frames = layOutFlame(zoomed, (row) => row.all[figure.key], width);
    const buttons = frames.map((each) => frame(each, zoomed));
    const atRest = readout.textContent;
    const style = `--levels:${highest(frames.map(({ row, to }) => row.depth + (to ? 3 : 2)))}`;
    // A button that has nothing to do stays, so that it can keep the focus.
    const isWhole = zoomed.row === total && !zoomed.to;
    return [
      h("div", { class: "flame", style, pointerleave: () => (readout.textContent = atRest) }, buttons),
      readout,
      amountBefore(total, figure) == null ? passLegend(frames.map(({ row }) => row.name)) : changeLegend(),
      h("div", { class: "buttons" },
        button("out", { class: "button", "aria-disabled": `${isWhole}`, click: zoomOut }, "Zoom out"),
        button("lines", { class: "button", click: () => goToLines(zoomed.row) }, "Show its lines")),
    ];
  }

  const view = redrawn(draw);
  view.addEventListener("keydown", ({ key }) => key === "Escape" && zoomOut());
  const about = () => `Width shows “${chosenFigure().name}”. Choose a frame to zoom in. Escape zooms out.`;
  return panel({ id: "flame", title: "Flame graph", about }, view);
}
