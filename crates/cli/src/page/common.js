"use strict";
// The data, and the helpers that every panel uses. Names only ever become text nodes.

const report = JSON.parse(document.getElementById("data").textContent);
const { total, rows } = report;

// Rows come in a list with depths; the total becomes the root of their tree.
Object.assign(total, { name: "total", depth: -1, children: [] });
const ancestors = [total];
for (const row of rows) {
  Object.assign(row, { parent: ancestors[row.depth], children: [] });
  row.parent.children.push(row);
  ancestors[row.depth + 1] = row;
}

const pathOf = (row) => (row.depth > 0 ? `${pathOf(row.parent)} > ${row.name}` : row.name);
const sum = (figures) => figures.reduce((a, b) => a + b, 0);
const highest = (figures) => figures.reduce((a, b) => Math.max(a, b), 0);
const bySelf = rows.toSorted((a, b) => b.self - a.self);

// One colour for a pass everywhere. The largest passes are sure to differ.
const palette = (index) => `var(--c${index % 10})`;
const ranks = new Map();
for (const { name } of bySelf) if (!ranks.has(name)) ranks.set(name, ranks.size);
const isPass = (name) => ranks.has(name) && !name.startsWith("<");
const colourOf = (name) => (isPass(name) ? palette(ranks.get(name)) : "var(--grey)");

const digits = (n) => new Intl.NumberFormat("en", { minimumFractionDigits: n, maximumFractionDigits: n }).format;
const [count, oneDecimal, twoDecimals] = [0, 1, 2].map(digits);
const kb = (bytes) => oneDecimal(bytes / 1024);
const percent = (part, whole) => `${oneDecimal((100 * part) / (whole || 1))}%`;
const duration = (ms) => (ms >= 1000 ? `${twoDecimals(ms / 1000)} s` : `${+ms.toPrecision(3)} ms`);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power ? `${oneDecimal(bytes / 1024 ** power)} ${"kMGT"[power - 1]}B` : `${count(bytes)} B`;
}

/** An element. Functions among the attributes are listeners; null and false are left out. */
function h(tag, attributes = {}, ...children) {
  const drawn = tag === "svg" || tag === "rect";
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  const present = (value) => value != null && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (present(value)) node.setAttribute(name, value);
  }
  for (const child of children.flat().filter(present)) node.append(child);
  return node;
}

function panel({ id, title, about, control, half }, ...content) {
  const heading = h("div", { class: "title" }, h("h2", {}, title), h("p", { class: "muted" }, about), control);
  return h("section", { id, class: half && "half" }, heading, ...content);
}

const swatch = (colour) => h("i", { class: "swatch", style: `background:${colour}` });
const td = (text) => h("td", {}, text);
const headings = (names) => h("tr", {}, names.map((name) => h("th", {}, name)));

/** A cell that shows a rounded size, and the exact one on hover. */
function bytesCell(bytes, format = size) {
  if (bytes == null) return td("");
  return h("td", { class: !bytes && "zero", "data-bytes": bytes, "data-tip": plural(bytes, "byte") }, format(bytes));
}

/** A bar of `[amount, colour, opacity]` parts, on a scale that ends at `whole`. */
function bar(parts, whole, style = "") {
  const part = ([amount, colour, opacity = 1]) =>
    h("i", { style: `width:${(100 * amount) / (whole || 1)}%;background:${colour};opacity:${opacity}` });
  return h("div", { class: `bar ${style}` }, parts.map(part));
}

/** A table that draws its first `state.shown` items, and more on request. */
function table(head, items, line, foot, state = { shown: 100 }) {
  const box = h("div", { class: "scroll" });
  const draw = () => {
    const body = h("tbody", {}, items.slice(0, state.shown).map(line));
    box.replaceChildren(h("table", {}, head && h("thead", {}, head), body, foot && h("tfoot", {}, foot)));
    const [left, click] = [items.length - state.shown, () => ((state.shown *= 4), draw())];
    if (left > 0) box.append(h("button", { class: "button", click }, `Show more (${count(left)} left)`));
  };
  draw();
  return box;
}

const tip = h("div", { id: "tip", hidden: "" });
addEventListener("pointermove", ({ target, clientX: x, clientY: y }) => {
  const text = target.closest?.("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${y + tip.offsetHeight + 24 > innerHeight ? y - tip.offsetHeight - 10 : y + 18}px`;
});
