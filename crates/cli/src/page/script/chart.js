// The frame of a chart: its axes, and a cursor that a mouse, a finger or the keys move from point to point.

/** Places an element at `x` from the left and `y` from the bottom, both from 0 to 1. */
const placed = (x, y) => `left:${100 * x}%;bottom:${100 * y}%`;

/**
 * Points are `{x, y, text}` in order of x, and ticks are `[position, text]`. The cursor starts at the point with the
 * index `first`. The text of its point goes into `readout`, which belongs under the chart, where it covers nothing.
 */
function chart({ label, kind, points, first, xTicks, yTicks, readout }, ...marks) {
  const cursor = h("i", { class: "cursor" });
  let current;

  function moveTo(index) {
    current = Math.max(0, Math.min(points.length - 1, index));
    const { x, y, text } = points[current];
    cursor.style.cssText = placed(x, y);
    readout.textContent = text;
    plot.setAttribute("aria-valuenow", current);
    plot.setAttribute("aria-valuetext", text);
  }

  function follow({ clientX }) {
    const box = plot.getBoundingClientRect();
    const at = (clientX - box.left) / box.width;
    const distances = points.map(({ x }) => Math.abs(x - at));
    moveTo(distances.indexOf(Math.min(...distances)));
  }

  function keydown(event) {
    const [all, tenth] = [points.length, Math.ceil(points.length / 10)];
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -tenth, PageUp: tenth };
    const step = { ...steps, Home: -all, End: all, Escape: first - current }[event.key];
    if (step == null || event.altKey || event.metaKey) return;
    event.preventDefault();
    moveTo(current + step);
  }

  const slider = { role: "slider", tabindex: 0, "aria-label": label, "aria-valuemin": 0, "aria-valuemax": points.length - 1 };
  const listeners = { keydown, pointerdown: follow, pointermove: follow, focus: () => moveTo(current) };
  const plot = h("div", { class: `plot ${kind}`, "data-focus": label, ...slider, ...listeners },
    yTicks.map(([y, text]) => h("div", { class: "y-tick", style: placed(0, y) }, h("span", {}, text))),
    xTicks.map(([x, text]) => h("span", { class: "x-tick", style: `left:${100 * x}%;translate:${-100 * x}%` }, text)),
    marks, cursor);
  moveTo(first);
  return plot;
}

/** Shapes that stretch over the whole plot, on a grid of 100 by 100 with its origin at the top left. */
const shapes = (...children) => h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, children);
