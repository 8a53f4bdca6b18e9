// The page: its header, and its panels in the order of reading.

function themeButton() {
  const root = document.documentElement;
  const isDark = () => (chosen("theme") ? chosen("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  watch(() => (root.style.colorScheme = chosen("theme") && (isDark() ? "dark" : "light")));
  return button("theme", { class: "button", click: () => choose({ theme: isDark() ? "light" : "dark" }) }, "Light / dark");
}

document.title = `${report.title} · regionscope`;
document.body.append(
  h("header", { id: "header", "data-panel": "" },
    h("h1", {}, report.title),
    h("p", { class: "muted" }, `${report.memories.join(" and ")}, profiled by regionscope`),
    h("div", { class: "buttons" }, switchButton("exact", "Exact bytes"), themeButton())),
  h("main", {},
    cutShortPanel(), figureSwitch(), holdersPanel(), summaryPanel(), advicePanel(), changePanels(), passesPanel(), flamePanel(),
    linesPanel(), growthPanel(), unusualPanel(), timelinePanel(), regionPanels(), typesPanel(), unitsPanel(), statisticsPanel(),
    missingPanel()));
startWatching();
