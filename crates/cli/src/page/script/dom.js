// Making and replacing elements. Names from the report only ever become text nodes and attribute values.

const isPresent = (value) => value != null && value !== false;
const nodesOf = (children) => [children].flat(Infinity).filter(isPresent);

/** An element. Functions among the attributes are listeners; null and false are left out. */
function h(tag, attributes = {}, ...children) {
  const drawn = ["svg", "line", "polyline", "path"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (isPresent(value)) node.setAttribute(name, value);
  }
  for (const child of nodesOf(children)) node.append(child);
  return node;
}

/** A button. Its `key` is unique in its panel, and is how the focus finds it again once it has been drawn anew. */
const button = (key, attributes, ...children) => h("button", { "data-focus": key, ...attributes }, children);

/** Where the focus is, in a form that outlives the element. */
const focusPlace = () => ({ panel: document.activeElement.closest("[data-panel]")?.id, key: document.activeElement.dataset.focus });

/** Focuses the control at `place`. If it is gone, the focus goes to the panel's stand-in or title, or to the view's first title. */
function focusOn({ panel, key }) {
  if (!panel) return;
  const box = document.getElementById(panel) ?? document.querySelector("main");
  const control = [...box.querySelectorAll("[data-focus]")].find((each) => each.dataset.focus === key);
  (control ?? box.querySelector("[data-stand-in]") ?? box.querySelector("h2"))?.focus({ preventScroll: true });
}

/** The least height of a control, in pixels. The style sheet makes it larger for a finger. */
const controlSize = () => parseFloat(getComputedStyle(document.body).getPropertyValue("--target"));

/** Work that must measure an element, and so waits until `refill` has put that element on the page. */
const whenPlaced = [];

function refill(box, children) {
  box.replaceChildren();
  for (const child of nodesOf(children)) box.append(child);
  for (const measure of whenPlaced.splice(0)) measure();
}
