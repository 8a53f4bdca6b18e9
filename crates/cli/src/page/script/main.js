// The page: its header, and its panels in the order of reading.

function exactButton() {
  const click = () => choose({ exact: chosen("exact") ? "" : "on" });
  const button = h("button", { class: "button", click }, "Exact bytes");
  watch(["exact"], () => button.setAttribute("aria-pressed", `${!!chosen("exact")}`));
  return button;
}

function themeButton() {
  const root = document.documentElement;
  const isDark = () => (chosen("theme") ? chosen("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  watch(["theme"], () => (root.style.colorScheme = chosen("theme") && (isDark() ? "dark" : "light")));
  return h("button", { class: "button", click: () => choose({ theme: isDark() ? "light" : "dark" }) }, "Light / dark");
}

document.title = `${report.title} · regionscope`;
document.body.append(
  h("header", {},
    h("h1", {}, report.title),
    h("p", { class: "muted" }, `The ${allMemory} of each pass, from regionscope`),
    h("div", { class: "buttons" }, exactButton(), themeButton())),
  h("main", {},
    summaryPanel(), headlineFigures(), changePanels(), passesPanel(), flamePanel(), linesPanel(), growthPanel(),
    timelinePanel(), peakPanels(), typesPanel(), unitsPanel(), statisticsPanel()));
