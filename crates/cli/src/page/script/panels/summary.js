// The top of the page: where to look, and the headline figures.

function summaryPanel() {
  const notices = report.notices.map((text) => h("li", { class: "warn" }, text));
  const sentences = report.summary.map((text) => h("li", {}, text));
  return panel({ id: "summary", title: "Where to look" }, h("ul", {}, sentences, notices));
}

function headlineFigures() {
  const card = (label, value, about) => h("div", { class: "card" }, h("p", {}, label), h("b", {}, value), h("p", {}, about));
  const { processPeak, regionPeak, regionBytes, ms } = report.headline;
  const counted = peakHolder === "family" ? "a root region and its children" : "its regions, without the heap";
  const view = redrawn([], () => {
    const parts = hasBothMemories && `heap ${size(total.bytes - regionBytes)}, regions ${size(regionBytes)}`;
    return [
      card("Allocated", bytesFigure(total.bytes), parts || `${allMemory}, freed since or not`),
      processPeak != null && card("Peak of the process", bytesFigure(processPeak), report.hasHeap ? "all threads together" : "all threads, without the heap"),
      report.hasRegions && card(`Peak of one ${peakHolder}`, bytesFigure(regionPeak), counted),
      ms != null && card("Time in scopes", duration(ms), "added up over all threads"),
    ];
  });
  view.id = "headline";
  return view;
}
