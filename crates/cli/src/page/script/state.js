// What the reader has chosen. It lives only in the URL, so Back, Reload and a shared link all show the same view.

const stateInUrl = () => new URLSearchParams(location.hash.slice(1));
let state = stateInUrl();

/** Each is `{update, keys}`, where `keys` are those that `update` read when it last ran. */
const watchers = [];
let keysRead;

function listed(key) {
  keysRead?.add(key);
  return state.getAll(key);
}

const chosen = (key) => listed(key)[0] ?? "";
const isListed = (key, value) => listed(key).includes(value);

function stateWith(changes) {
  const next = new URLSearchParams(state);
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of [values].flat()) if (value) next.append(key, value);
  }
  return next;
}

/** Sets each key to a text or a list of them. */
function choose(changes) {
  const next = stateWith(changes);
  history.replaceState(history.state, "", `#${next}`);
  adopt(next);
}

/** The same, as a step that Back undoes. Each entry of the history remembers where the focus was. */
function step(changes, focus = focusPlace()) {
  history.replaceState(focusPlace(), "");
  history.pushState(focus, "");
  choose(changes);
  focusOn(focus);
}

function toggleListed(key, value) {
  const others = listed(key).filter((each) => each !== value);
  choose({ [key]: isListed(key, value) ? others : [...others, value] });
}

function run(watcher) {
  keysRead = watcher.keys = new Set();
  watcher.update();
  keysRead = undefined;
}

function adopt(next) {
  const before = state;
  state = next;
  const changed = (key) => JSON.stringify(before.getAll(key)) !== JSON.stringify(next.getAll(key));
  for (const watcher of watchers) if ([...watcher.keys].some(changed)) run(watcher);
}

/** Runs `update` once the page stands, and again whenever its width or a choice that `update` read changes. */
const watch = (update) => watchers.push({ update });

/** An element that holds what `draw` returns for its width in pixels, and is kept up to date. */
function redrawn(draw, tag = "div") {
  const box = h(tag);
  watch(() => refill(box, draw(box.clientWidth)));
  return box;
}

function startWatching() {
  let width;
  function drawAll() {
    if (width !== document.body.clientWidth) watchers.forEach(run);
    width = document.body.clientWidth;
  }
  drawAll();
  addEventListener("resize", drawAll);
  addEventListener("popstate", () => {
    adopt(stateInUrl());
    if (history.state) focusOn(history.state);
  });
}
