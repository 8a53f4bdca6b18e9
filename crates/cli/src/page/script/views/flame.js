// The flame graph.

/** In pixels. Rows that would be narrower share frames. */
const NARROWEST_FRAME = 6;
/** A shared frame takes rows until it has this part of the graph's width, so zooming into it always shows more. */
const SHARED_FRAME_PART = 1 / 8;

/**
 * The frames for `zoomed`, which is `{row}`, or `{row, from, to}` for a run of the row's children, counted from the
 * largest. Each frame is one of those two, with its `amount` and `level`, and its `left` and `width` as parts of the graph's.
 */
function layOutFlame(zoomed, amountOf, pixels) {
  const childrenOf = (row) => largestFirst(row.children.filter(amountOf), amountOf);
  const inRun = ({ row, from, to }) => childrenOf(row).slice(from, to);
  const whole = zoomed.to ? sum(inRun(zoomed).map(amountOf)) : amountOf(zoomed.row);
  const isNarrow = (amount) => (pixels * amount) / whole < NARROWEST_FRAME;
  const frames = [];
  for (let row = zoomed.row; row; row = row.parent) frames.unshift({ row, amount: amountOf(row), level: row.depth + 1, left: 0, width: 1 });
  if (zoomed.to) frames.push({ ...zoomed, amount: whole, level: frames.length, left: 0, width: 1 });
  const zoomedFrame = frames.at(-1);

  function place({ row, from = 0, to }, left, level) {
    const children = inRun({ row, from, to });
    for (let start = 0, end; start < children.length; start = end) {
      let amount = amountOf(children[start]);
      const isShared = isNarrow(amount);
      for (end = start + 1; isShared && end < children.length && amount < whole * SHARED_FRAME_PART; end++) amount += amountOf(children[end]);
      const content = end - start > 1 ? { row, from: from + start, to: from + end } : { row: children[start] };
      frames.push({ ...content, amount, level, left, width: amount / whole });
      if (!isShared) place(content, left, level + 1);
      left += amount / whole;
    }
  }
  place(zoomed, 0, frames.length);
  return { frames, zoomedFrame };
}

function flameView() {
  const readout = h("p", { class: "readout" });
  const zoomTo = ({ row, from, to }) => choose({ zoom: row.path, run: to && `${from}-${to}` });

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

  const nameOf = ({ row, from, to }) => (to ? `passes ${count(from + 1)} to ${count(to)} by size` : row.name);
  const subjectOf = (frame) => (frame.to ? `${nameOf(frame)}${frame.row.path && ` in ${frame.row.path}`}` : frame.row.path || "total");

  function frameButton(frame, zoomedFrame) {
    const [{ row, from, to, amount, level, left, width }, figure] = [frame, chosenFigure()];
    const self = !to && row !== total ? `; self ${amountText(figure, row.own[figure.key])}` : "";
    const text = `${subjectOf(frame)}: ${amountPhrase(figure, amount)}${self}`;
    const read = () => (readout.textContent = text);
    // The frames around the zoomed one are not to scale.
    const isAround = level < zoomedFrame.level;
    const attributes = {
      class: isAround ? "around" : to && "striped",
      style: `left:${100 * left}%;width:${100 * width}%;--level:${level};--colour:${colourOf(nameOf(frame))}`,
      "aria-label": text, "data-value": amount, "data-stand-in": frame === zoomedFrame && "",
    };
    return button(`frame ${row.path} ${from}-${to}`, { ...attributes, click: () => zoomTo(frame), pointerenter: read, focus: read },
      h("span", { class: "label" }, h("span", {}, nameOf(frame)), h("span", {}, amountText(figure, amount))));
  }

  function draw(width) {
    const [figure, zoomed] = [chosenFigure(), chosenZoom()];
    if (!total.all[figure.key]) return note(`The run ${figure.nothing}.`);
    const { frames, zoomedFrame } = layOutFlame(zoomed, (row) => row.all[figure.key], width);
    const style = `--levels:${1 + highest(frames.map(({ level }) => level))}`;
    const pointerleave = () => (readout.textContent = "Choose a frame to zoom in. Escape zooms out.");
    pointerleave();
    return [
      zoomLine(subjectOf(zoomedFrame), zoomedFrame.amount, zoomedFrame.level ? zoomOut : null),
      h("div", { class: "flame", style, pointerleave }, frames.map((frame) => frameButton(frame, zoomedFrame))),
      readout,
      hasLines && !zoomed.to && button("lines", { class: "button", click: () => goToPass(zoomed.row) }, "Show its lines"),
    ];
  }

  const view = redrawn(draw);
  view.addEventListener("keydown", ({ key }) => key === "Escape" && zoomOut());
  const about = () => `${chosenFigure().meaning} Each pass lies under the one that it is nested in. A striped frame is several small passes.`;
  return [figureSwitch(), panel({ id: "flame", title: "Flame graph", about }, view)];
}
