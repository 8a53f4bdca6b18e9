// The page: its header, and one view at a time. A view is offered only if the report has something to put in it.

const VIEWS = [
  report.baseline && { key: "changes", name: "Changes", panels: changesView },
  { key: "overview", name: "Overview", panels: overviewView },
  rows.length > 1 && { key: "passes", name: "Passes", panels: passesView },
  rows.some((row) => row.depth) && { key: "flame", name: "Flame graph", panels: flameView },
  hasLines && { key: "lines", name: "Lines", panels: linesView },
  sizedRows.length > 0 && { key: "growth", name: "Growth", panels: growthView },
  callSpreads.length > 1 && { key: "calls", name: "Calls", panels: callsView },
  report.threads.length > 1 && { key: "threads", name: "Threads", panels: threadsView },
  report.timeline && { key: "timeline", name: "Timeline", panels: timelineView },
  (hasTypes || report.waste || report.peakByRegion?.length > 1) && { key: "regions", name: "Regions", panels: regionsView },
  hasStatistics && { key: "statistics", name: "Statistics", panels: statisticsView },
].filter(Boolean);

function header(current) {
  const isDark = () => (chosen("theme") ? chosen("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  watch(() => (document.documentElement.style.colorScheme = chosen("theme") && (isDark() ? "dark" : "light")));
  const theme = button("theme", { class: "button", click: () => prefer({ theme: isDark() ? "light" : "dark" }) }, "Light / dark");
  const tab = (view) => button(view.key, { "aria-current": view === current && "page", click: () => choose({ view: view.key }) }, view.name);
  return h("header", { id: "header", "data-panel": "" },
    h("h1", {}, report.title),
    h("div", { class: "buttons" }, switchButton("exact", "Exact bytes", prefer), theme),
    h("nav", { id: "views", "aria-label": "Views" }, VIEWS.map(tab)));
}

const page = document.body.appendChild(h("div"));
let drawnView, drawnWidth;

function drawPage() {
  // Drawing measures elements, which lays the page out. Were the page to shrink meanwhile, it would scroll.
  page.style.minHeight = `${page.offsetHeight}px`;
  const view = VIEWS.find(({ key }) => key === chosen("view")) ?? VIEWS[0];
  if (view !== drawnView) {
    watchers.length = 0;
    refill(page, [header(view), h("main", {}, cutShortPanel(view === VIEWS[0]), view.panels())]);
  }
  for (const update of watchers) update();
  page.style.minHeight = "";
  [drawnView, drawnWidth] = [view, page.clientWidth];
}

document.title = `${report.title} · regionscope`;
drawPage();
showPlace();
addEventListener("resize", () => page.clientWidth !== drawnWidth && adopt(state));
