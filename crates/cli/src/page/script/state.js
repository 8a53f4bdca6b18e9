// What the reader has chosen. It lives only in the URL, so Back, Reload and a shared link all show the same view.

let state = new URLSearchParams(location.hash.slice(1));
const watchers = [];

const chosen = (key) => state.get(key) ?? "";
const isListed = (key, value) => state.getAll(key).includes(value);

/** Sets each key to a text or a list of them. `asStep` lets Back undo the change. */
function choose(changes, asStep = false) {
  const next = new URLSearchParams(state);
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of [values].flat()) if (value) next.append(key, value);
  }
  history[asStep ? "pushState" : "replaceState"](null, "", `#${next}`);
  adopt(next);
}

function toggleListed(key, value) {
  const others = state.getAll(key).filter((each) => each !== value);
  choose({ [key]: isListed(key, value) ? others : [...others, value] });
}

function adopt(next) {
  const before = state;
  state = next;
  const changed = (key) => JSON.stringify(before.getAll(key)) !== JSON.stringify(next.getAll(key));
  for (const { keys, update } of watchers) if (keys.some(changed)) update();
}

/** Runs `update` now, and whenever one of `keys` changes. */
function watch(keys, update) {
  watchers.push({ keys, update });
  update();
}

/** An element that holds what `draw` returns, drawn again when `keys` or the format of sizes change. */
function redrawn(keys, draw) {
  const box = h("div", { class: "view", tabindex: -1 });
  watch([...keys, "exact"], () => refill(box, draw()));
  return box;
}

addEventListener("hashchange", () => adopt(new URLSearchParams(location.hash.slice(1))));
