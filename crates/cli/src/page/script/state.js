// What the reader has chosen. It lives only in the URL, so Back, Reload and a shared link all show the same view.

const stateInUrl = () => new URLSearchParams(location.hash.slice(1));
let state = stateInUrl();

const listed = (key) => state.getAll(key);
const chosen = (key) => state.get(key) ?? "";
const isListed = (key, value) => listed(key).includes(value);

function stateWith(changes, base = state) {
  const next = new URLSearchParams(base);
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of [values].flat()) if (value) next.append(key, value);
  }
  return next;
}

/** Makes `next` the state of the history's present entry, and draws it. */
function adopt(next, focus = focusPlace()) {
  state = next;
  history.replaceState(history.state, "", `#${next}`);
  drawPage();
  focusOn(focus);
}

/**
 * Sets each key to a text or a list of them, as a step that Back undoes. The entry that is left remembers where the
 * focus was. All the keystrokes of one text are one step.
 */
function choose(changes, { isTyping = false } = {}) {
  const next = stateWith(changes);
  if (`${next}` !== `${state}` && !(isTyping && history.state?.isTyping)) {
    history.replaceState({ focus: focusPlace() }, "");
    history.pushState({ isTyping }, "");
  }
  adopt(next);
}

function toggleListed(key, value) {
  const others = listed(key).filter((each) => each !== value);
  choose({ [key]: isListed(key, value) ? others : [...others, value] });
}

/** Sets how every view looks. That is no step, so Back leaves it alone. */
const prefer = (changes) => adopt(stateWith(changes));

/** Scrolls to the top of the view, or to its marked row. */
function showPlace() {
  scrollTo(0, 0);
  document.querySelector("tr[aria-current]")?.scrollIntoView({ block: "nearest" });
}

function goTo(view, changes) {
  choose({ view, ...changes });
  showPlace();
}

addEventListener("popstate", () => {
  adopt(stateWith({ theme: chosen("theme"), exact: chosen("exact") }, stateInUrl()), history.state?.focus);
  // The browser restores the scrolling of an entry that it knows. This one is an address that was pasted in.
  if (!history.state) showPlace();
});

/** The functions that bring the view up to date after each choice, and when its width changes. */
const watchers = [];
const watch = (update) => watchers.push(update);

/** An element that holds what `draw` returns for its width in pixels, and is kept up to date. */
function redrawn(draw, tag = "div") {
  const box = h(tag);
  watch(() => refill(box, draw(box.clientWidth)));
  return box;
}
