// Small pieces that several panels share.

/** A title or an `about` that is a function is kept up to date. */
function panel({ id, title, about, control, kind }, ...content) {
  const current = (text) => (typeof text === "function" ? redrawn(text, "span") : text);
  const heading = h("h2", { id: `${id}-title`, tabindex: -1 }, current(title));
  const top = h("div", { class: "title" }, heading, h("p", { class: "muted" }, current(about)), control);
  return h("section", { id, class: kind, "data-panel": "", "aria-labelledby": `${id}-title` }, top, content);
}

const note = (...text) => h("p", { class: "muted note" }, text);

/** A sentence of ours, in which `backticks` mark code. Never give it a name from the report. */
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** A link in a sentence. A button could not wrap with the words around it. */
function textLink(key, go, ...content) {
  return h("a", { href: "#", "data-focus": key, click: (event) => (event.preventDefault(), go()) }, content);
}

/**
 * A sentence that the command wrote, as a list of texts and of `{name}`, `{pass}` and `{line}`.
 * Its links lead to `figure`, and `key` tells them from those of other sentences.
 */
function sentence(parts, key, figure) {
  return parts.map((part, index) => {
    const { name, pass, line } = part;
    if (line != null) {
      const frame = frameAt(line);
      const go = () => goToPass(total, { line: lineName(frame), figure });
      return [textLink(`${key} ${index}`, go, h("code", {}, lineName(frame))), frame.place && ` ${frame.name}`];
    }
    if (byPath.has(pass) && rows.length > 1) return textLink(`${key} ${index}`, () => goToPass(rowAt(pass), { figure }), pass);
    return name != null ? h("b", {}, name) : pass ?? withCode(part);
  });
}

/** A bar of `[amount, colour, opacity]` parts, on a scale that ends at `whole`. */
function bar(parts, whole) {
  const part = ([amount, colour, opacity = 1]) =>
    h("i", { style: `width:${(100 * amount) / (whole || 1)}%;background:${colour};opacity:${opacity}` });
  return h("div", { class: "bar" }, parts.map(part));
}

/**
 * Indents a row of a tree as far as there is room, and gives the depth in figures beyond that.
 * `fold`, if it has rows to hide, is `{key, label, isOpen, click}`.
 */
function treeCell(depth, fold, ...content) {
  const toggle = fold
    ? button(`fold ${fold.key}`, { class: "toggle", "aria-label": fold.label, "aria-expanded": `${fold.isOpen}`, click: fold.click })
    : h("span", { class: "toggle" });
  const most = innerWidth > 600 ? 8 : 3;
  const level = depth > most && h("small", { class: "depth" }, `depth ${depth}`);
  return h("div", { class: "name", style: `--depth:${Math.min(depth, most)}` }, toggle, h("div", {}, level, content));
}

/** A button that turns the state's `key` on and off. */
function switchButton(key, text, set = choose) {
  const control = button(key, { class: "button", click: () => set({ [key]: chosen(key) ? "" : "on" }) }, text);
  watch(() => control.setAttribute("aria-pressed", `${!!chosen(key)}`));
  return control;
}

/** Goes to the table of passes, filtered to those in `row`, with most of the figure first. */
function goToPasses(row, figure = chosenFigure().key) {
  goTo("passes", { figure, sort: figure, filter: row.path.replace(/[*?\\]/g, "\\$&"), folded: [] });
}

/** Goes to the lines of a pass, or to its row if it has none. A `line` is marked, with its callers in sight. */
function goToPass(row, { line, figure = chosenFigure().key, own = line != null } = {}) {
  if (!hasLines || figure === "resident") return goToPasses(row, figure);
  goTo("lines", { figure, lines: row.path, own: own && row.children.length > 0 && row !== total && "on", line, callers: line });
}

function passLink(row, label = row.name, key = row.path) {
  return button(`pass ${key}`, { class: "link", click: () => goToPass(row) }, swatch(colourOf(row.name)), h("span", {}, label));
}

/** Says where a picture is zoomed to and how much lies there. With nothing to undo its button stays, to keep the focus. */
function zoomLine(where, amount, zoomOut) {
  return h("div", { class: "zoom" },
    button("out", { class: "button", "aria-disabled": `${!zoomOut}`, click: () => zoomOut?.() }, "Zoom out"),
    h("p", {}, h("b", {}, where), `: ${amountPhrase(chosenFigure(), amount)}.`));
}

/** A menu for the state's `key`. `groups` returns `[label, [[value, text], ..]]` for each group of choices. */
function menu(key, label, everything, groups) {
  const change = () => choose({ [key]: select.value });
  const select = h("select", { "aria-label": label, "data-focus": "menu", autocomplete: "off", change });
  const option = ([value, text]) => h("option", { value }, text);
  const group = ([name, choices]) => choices.length > 0 && h("optgroup", { label: name }, choices.map(option));
  watch(() => {
    select.replaceChildren(option(["", everything]), ...nodesOf(groups().map(group)));
    select.value = chosen(key);
    // A link made for another report may name a pass that this one lacks.
    select.selectedIndex = Math.max(0, select.selectedIndex);
  });
  return select;
}

/** The passes for a menu: those with most of the figure `key`, and the one that is chosen. */
function menuPasses(current, key) {
  const largest = largestFirst(rows, (row) => row.all[key]).slice(0, 200);
  return current === total || largest.includes(current) ? largest : [...largest, current];
}
