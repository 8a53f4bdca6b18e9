// The first view: who held the memory, what to change, and what the report lacks.

/** The figure in which to look up a line or a pass that a topic names. */
const TOPIC_FIGURES = { growth: "allocated", advice: "requests" };

const findingsOn = (...topics) => report.findings.filter(({ topic }) => topics.includes(topic));

/** A finding's sentence, and the lines that it leads into. */
function finding(found) {
  const { topic, sentence: parts, items } = found;
  const [key, figure] = [`finding ${report.findings.indexOf(found)}`, TOPIC_FIGURES[topic] ?? topic];
  function item({ pass, line, bytes, requests, share }, index) {
    const [row, frame] = [rowAt(pass), frameAt(line)];
    const go = () => goToPass(row, { line: frame && lineName(frame), figure, own: true });
    const link = textLink(`${key} item ${index}`, go, frame ? h("code", {}, breakable(lineName(frame))) : pass);
    return [
      h("span", {}, requests == null ? bytesNumber(bytes) : plural(requests, "request")),
      h("span", { class: "muted" }, percent(share, 1)),
      h("span", {}, link, frame && [" ", functionLabel(frame), pass && [" in ", h("b", {}, pass)]]),
    ];
  }
  return [h("p", {}, sentence(parts, key, figure)), items.length > 0 && h("div", { class: "items" }, items.map(item))];
}

const findings = (found, kind = "") => found.length > 0 && h("div", { class: `findings ${kind}` }, found.map(finding));

/** It heads every view, because each figure is of only a part of the run. The first view says where the run was. */
function cutShortPanel(isInFull) {
  const notices = findingsOn("notice").slice(0, isInFull ? undefined : 1);
  return report.isCutShort && panel({ id: "cut-short", kind: "alarm", title: "This run did not finish" }, findings(notices));
}

/** Why a view is not offered. Most are measured by pass, and would not help a run that has none. */
function missing() {
  const unless = (isCutShort, otherwise) => (report.isCutShort ? isCutShort : otherwise);
  const reasons = [
    report.siteInterval && !hasLines && unless("Lines were being recorded, but this save was made before they were read.", "No request was large enough to be sampled for its line."),
    ...(hasPasses ? [
      !report.columns.some(({ unit }) => unit === "nanos") && unless("Times need the option `time`, and are only of calls that had ended.", "For the time of each pass, add `time` to `REGIONSCOPE`."),
      !report.timeline && unless("The timeline needs the option `timeline`, and has only calls that had ended.", "For live bytes over time, add `timeline` to `REGIONSCOPE`."),
      report.memories.includes("regions") && !report.types && "For the types in regions, add `types` to `REGIONSCOPE`.",
      !hasStatistics && unless("Statistics are attached to a report only by a run that gets that far.", "For your own statistics, set `REGIONSCOPE_STATS`, and pass a snapshot to `Report::attach`."),
    ] : []),
  ];
  const all = [...findingsOn("hint").map(finding), ...reasons.filter(Boolean).map((text) => h("p", {}, withCode(text)))];
  return all.length > 0 && h("details", { id: "missing" }, h("summary", {}, "What this report lacks, and how to record it"), h("div", { class: "findings" }, all));
}

function overviewView() {
  const advice = findings(findingsOn("advice"));
  const notes = findings(findingsOn("growth", "accounts"));
  return [
    !report.isCutShort && findings(findingsOn("notice"), "warn"),
    rows.length > 0 ? [figureSwitch(), picturePanel()] : findings(findingsOn("peak")),
    advice && panel({ id: "advice", title: "What to change" }, advice),
    notes && panel({ id: "summary", title: "Worth knowing" }, notes),
    missing(),
  ];
}
