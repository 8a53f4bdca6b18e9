// The pass tree, which sorts, folds and filters.

function passesPanel() {
  const sizes = ["allocated", "self", "retained", "peak", "segments"];
  const timed = total.ms != null;
  const state = { shown: 200, key: null, direction: 1, filter: "" };
  const box = h("div");

  const figures = (row) => [
    td(percent(row.allocated, total.allocated)),
    td(count(row.calls)),
    ...sizes.map((key) => bytesCell(row[key], kb)),
    timed && td(row.ms == null ? "" : twoDecimals(row.ms)),
  ];

  function line(row) {
    const colour = colourOf(row.name);
    const click = () => ((row.folded = !row.folded), draw());
    const toggle = row.children.length
      ? h("button", { class: "toggle", "aria-expanded": `${!row.folded}`, click }, row.folded ? "▸" : "▾")
      : h("span", { class: "toggle" });
    const marks = row.marks && h("span", { class: "warn" }, row.marks);
    const style = `padding-left:${Math.min(row.depth * 18, 360)}px`;
    const name = h("div", { class: "name", style }, toggle, swatch(colour), h("span", {}, row.name), marks);
    const parts = [[row.self, colour], [row.allocated - row.self, colour, 0.35]];
    return h("tr", {}, td(name), td(bar(parts, total.allocated)), figures(row));
  }

  // A click sorts by a column, a second reverses it, and a third goes back to the order first seen.
  function heading(key, label = key) {
    const natural = key === "name" ? 1 : -1;
    const click = () => {
      if (state.key !== key) Object.assign(state, { key, direction: natural });
      else if (state.direction === natural) state.direction = -natural;
      else state.key = null;
      draw();
      box.querySelector(`[data-key=${key}]`).focus();
    };
    const sort = state.key === key && (state.direction > 0 ? "ascending" : "descending");
    return h("th", { "aria-sort": sort }, h("button", { "data-key": key, click }, label));
  }

  /** The rows to draw under `parent`: those that match, with the rows around and inside them. */
  function visible(parent, matched) {
    const { key, direction } = state;
    const compare = (a, b) => (key ? direction * ((a[key] > b[key]) - (a[key] < b[key])) : 0);
    return parent.children.toSorted(compare).flatMap((row) => {
      const matches = matched || row.name.toLowerCase().includes(state.filter);
      const nested = visible(row, matches);
      return matches || nested.length ? [row].concat(row.folded ? [] : nested) : [];
    });
  }

  function draw() {
    const sortable = ["calls", ...sizes, ...(timed ? ["ms"] : [])].map((key) => heading(key));
    const head = h("tr", {}, heading("name", "pass"), h("th"), h("th", {}, "share"), sortable);
    const foot = h("tr", {}, td("total"), td(""), figures(total));
    box.replaceChildren(table(head, visible(total, false), line, foot, state));
  }

  draw();
  const input = (event) => ((state.filter = event.target.value.toLowerCase()), draw());
  const control = h("input", { type: "search", placeholder: "Filter passes", "aria-label": "Filter passes", input });
  const legend = report.legend.map(([letter, text]) =>
    h("p", { class: "muted" }, h("b", { class: "warn" }, letter), ` ${text}`));
  const about = "In kB. A solid bar is the pass itself, a faint one the passes nested in it.";
  return panel({ id: "passes", title: "Passes", about, control }, box, legend);
}
