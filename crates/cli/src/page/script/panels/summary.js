// What the report says in words: why it was cut short, where to look, what to change, and what it lacks.

/** The figure in which to look up a line or a pass that a topic names. */
const TOPIC_FIGURES = { peak: "peak", end: "end", allocated: "allocated", growth: "allocated", advice: "requests" };

/** The findings on some topics, each a sentence and the passes or lines that it leads into. */
function findingsOn(topics, kind = "") {
  function finding({ topic, sentence: parts, items }, number) {
    const figure = TOPIC_FIGURES[topic];
    function item({ pass, line, bytes, requests, share }, index) {
      const [row, frame] = [rowAt(pass), frameAt(line)];
      const go = () => goToLines(topic === "advice" || !frame ? row : total, { line: frame && lineName(frame), figure, own: true });
      const link = textLink(`${topic} ${number} item ${index}`, go, frame ? h("code", {}, breakable(lineName(frame))) : pass);
      return [
        h("span", { class: frame && index > 0 && items[index - 1].line == null && "first-line" }, requests == null ? bytesNumber(bytes) : plural(requests, "request")),
        h("span", { class: "muted" }, percent(share, 1)),
        h("span", {}, !frame && swatch(colourOf(row.name)), link, frame && [" ", functionLabel(frame)]),
      ];
    }
    return [h("p", {}, sentence(parts, `${topic} ${number}`, figure)), items.length > 0 && h("div", { class: "items" }, items.map(item))];
  }
  const found = report.findings.filter(({ topic }) => topics.includes(topic));
  return found.length > 0 && h("div", { class: `findings ${kind}` }, found.map(finding));
}

/** It comes first, because every figure after it is of only a part of the run. */
const cutShortPanel = () =>
  report.isCutShort && panel({ id: "cut-short", kind: "alarm", title: "This run did not finish" }, findingsOn(["notice"]));

const summaryPanel = () => panel({ id: "summary", title: "Where to look" }, redrawn(() => [
  !report.isCutShort && findingsOn(["notice"], "warn"),
  h("div", { class: "topics" }, ["peak", "end", "allocated"].map((topic) => findingsOn([topic]))),
  findingsOn(["growth", "accounts"]),
]));

function advicePanel() {
  const advice = findingsOn(["advice"]);
  return advice && panel({ id: "advice", title: "What to change" }, advice);
}

/** Says how to record what has no panel. Most of that is measured by pass, and would not help a run that has none. */
function missingPanel() {
  const options = hasPasses && [
    !report.columns.some(({ unit }) => unit === "nanos") && "For the time of each pass, add `time` to `REGIONSCOPE`.",
    !report.timeline && "For live bytes over time, add `timeline` to `REGIONSCOPE`.",
    report.memories.includes("regions") && !report.types && "For the types in regions, add `types` to `REGIONSCOPE`.",
    !hasStatistics && "For your own statistics, set `REGIONSCOPE_STATS`, and pass a snapshot to `Report::attach`.",
  ];
  const advice = nodesOf([findingsOn(["hint"]), nodesOf(options).map((text) => h("p", {}, withCode(text)))]);
  return advice.length > 0 && panel({ id: "missing", kind: "missing", title: "Not recorded" }, h("div", { class: "findings" }, advice));
}
