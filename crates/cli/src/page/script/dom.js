// Making and replacing elements. Names from the report only ever become text nodes and attribute values.

const isPresent = (value) => value != null && value !== false;
const nodesOf = (children) => [children].flat(Infinity).filter(isPresent);

/** An element. Functions among the attributes are listeners; null and false are left out. */
function h(tag, attributes = {}, ...children) {
  const drawn = ["svg", "rect", "line"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (isPresent(value)) node.setAttribute(name, value);
  }
  for (const child of nodesOf(children)) node.append(child);
  return node;
}

/** Replaces what `box` holds. The focus moves to the new control with the same `data-focus`, or else to the box. */
function refill(box, children) {
  const focused = box.contains(document.activeElement) && document.activeElement;
  box.replaceChildren();
  for (const child of nodesOf(children)) box.append(child);
  if (!focused) return;
  const isSame = (control) => control.dataset.focus === focused.dataset.focus;
  ([...box.querySelectorAll("[data-focus]")].find(isSame) ?? box).focus({ preventScroll: true });
}
