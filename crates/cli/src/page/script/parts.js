// Small pieces that several panels share.

function panel({ id, title, about, control, half }, ...content) {
  const heading = h("h2", { id: `${id}-title`, tabindex: -1 }, title);
  const top = h("div", { class: "title" }, heading, h("p", { class: "muted" }, about), control);
  return h("section", { id, class: half && "half", "aria-labelledby": `${id}-title` }, top, content);
}

/** A sentence of ours, in which `backticks` mark code. Never give it a name from the report. */
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
const note = (...text) => h("p", { class: "muted note" }, text);

/** Stands in for a panel whose figures the report lacks, and says how to get them. */
function missingPanel(id, title, advice) {
  const section = panel({ id, title, about: withCode(`Not recorded. ${advice}`) });
  section.classList.add("missing");
  return section;
}

/** A bar of `[amount, colour, opacity]` parts, on a scale that ends at `whole`. */
function bar(parts, whole) {
  const part = ([amount, colour, opacity = 1]) =>
    h("i", { style: `width:${(100 * amount) / (whole || 1)}%;background:${colour};opacity:${opacity}` });
  return h("div", { class: "bar" }, parts.map(part));
}

/** Indents a row of a tree. `fold`, if it has rows to hide, is `{key, label, isOpen, click}`. */
function treeCell(depth, fold, ...content) {
  const attributes = fold && { "aria-label": fold.label, "aria-expanded": `${fold.isOpen}`, click: fold.click };
  const toggle = fold
    ? h("button", { class: "toggle", "data-focus": `fold ${fold.key}`, ...attributes })
    : h("span", { class: "toggle" });
  return h("div", { class: "name", style: `--depth:${depth}` }, toggle, content);
}

/** Turns the panels that show one pass to `row`, and goes to its lines. */
function goToPass(row) {
  choose({ lines: row.path, callers: [], types: row.path && `pass ${row.path}`, growth: row.path }, true);
  document.getElementById("lines-title").focus({ preventScroll: true });
  document.getElementById("lines").scrollIntoView();
}

function passLink(row, label = row.name) {
  const attributes = { class: "link", "data-focus": `pass ${row.path}`, title: `Show the lines of ${row.path}` };
  return h("button", { ...attributes, click: () => goToPass(row) }, swatch(colourOf(row.name)), h("span", {}, label));
}

/** A menu for the state's `key`. `groups` returns `[label, [[value, text], ..]]` for each group of choices. */
function menu(key, label, everything, groups) {
  const select = h("select", { "aria-label": label, autocomplete: "off", change: () => choose({ [key]: select.value }) });
  const option = ([value, text]) => h("option", { value }, text);
  const group = ([name, choices]) => choices.length > 0 && h("optgroup", { label: name }, choices.map(option));
  watch([key], () => {
    select.replaceChildren(option(["", everything]), ...nodesOf(groups().map(group)));
    select.value = chosen(key);
    // A link made for another report may name a pass that this one lacks.
    select.selectedIndex = Math.max(0, select.selectedIndex);
  });
  return select;
}

/** The passes for a menu: the largest, and the one that is chosen. */
function menuPasses(current) {
  const largest = largestFirst(rows, (row) => row.bytes).slice(0, 200);
  return current === total || largest.includes(current) ? largest : [...largest, current];
}
