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
 * A sentence that the command wrote, as a list of texts and of `{code}`, `{name}`, `{pass}` and `{line}`.
 * Its links lead to `figure`, and `key` tells them from those of other sentences.
 */
function sentence(parts, key, figure) {
  return parts.map((part, index) => {
    const { code, name, pass, line } = part;
    if (line != null) {
      const frame = frameAt(line);
      const go = () => goToLines(total, { line: lineName(frame), figure });
      return [textLink(`${key} ${index}`, go, h("code", {}, lineName(frame))), frame.place && ` ${frame.name}`];
    }
    if (byPath.has(pass)) return textLink(`${key} ${index}`, () => goToLines(rowAt(pass), { figure }), pass);
    return code != null ? h("code", {}, code) : name != null ? h("b", {}, name) : pass ?? part;
  });
}

/** A bar of `[amount, colour, opacity]` parts, on a scale that ends at `whole`. */
function bar(parts, whole) {
  const part = ([amount, colour, opacity = 1]) =>
    h("i", { style: `width:${(100 * amount) / (whole || 1)}%;background:${colour};opacity:${opacity}` });
  return h("div", { class: "bar" }, parts.map(part));
}

/** Indents a row of a tree. `fold`, if it has rows to hide, is `{key, label, isOpen, click}`. */
function treeCell(depth, fold, ...content) {
  const toggle = fold
    ? button(`fold ${fold.key}`, { class: "toggle", "aria-label": fold.label, "aria-expanded": `${fold.isOpen}`, click: fold.click })
    : h("span", { class: "toggle" });
  return h("div", { class: "name", style: `--depth:${depth}` }, toggle, content);
}

/** A button that turns the state's `key` on and off. */
function switchButton(key, text) {
  const control = button(key, { class: "button", click: () => choose({ [key]: chosen(key) ? "" : "on" }) }, text);
  watch(() => control.setAttribute("aria-pressed", `${!!chosen(key)}`));
  return control;
}

/** Makes the changes as a step that Back undoes, and scrolls to a panel, or to the row of it that is marked. */
function goTo(id, changes) {
  step(changes, { panel: id });
  const section = document.getElementById(id);
  section.scrollIntoView();
  section.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

/** Turns the panels that show one pass to `row`, and goes to its lines. A `line` is marked, with its callers in sight. */
function goToLines(row, { line, figure = chosen("figure"), own = line != null } = {}) {
  const lines = { lines: row.path, own: own && row.children.length > 0 && row !== total && "on", line, callers: line };
  const elsewhere = { types: row.path && `pass ${row.path}`, growth: row.path };
  goTo("lines", { figure, ...lines, ...elsewhere });
}

function passLink(row, label = row.name, key = row.path) {
  const attributes = { class: "link", title: `Show the lines of ${row.path}`, click: () => goToLines(row) };
  return button(`pass ${key}`, attributes, swatch(colourOf(row.name)), h("span", {}, label));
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
