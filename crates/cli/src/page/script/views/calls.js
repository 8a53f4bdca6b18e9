// Bytes for each call of a pass, and the units behind its largest calls.

/** The spread of a pass that ran once, in no unit, would only repeat what it allocated. */
const callSpreads = rows.flatMap((row) => row.calls.map((calls) => ({ row, ...calls }))).filter(({ calls, units }) => calls > 1 || units.length);

function callsView() {
  const items = largestFirst(callSpreads, (each) => each.percentiles.at(-1));
  const unit = ([name, bytes]) => h("span", {}, name, " ", h("small", {}, bytesNumber(bytes)));
  const columns = [
    { heading: "pass", cell: ({ row, memory }) => passLink(row, row.path, `${memory} ${row.path}`) },
    items.some(({ memory }) => memory) && { heading: "memory", cell: ({ memory }) => memory ?? "both" },
    ...report.percentiles.map((heading, index) => bytesColumn(heading, ({ percentiles }) => percentiles[index])),
    items.some(({ units }) => units.length) && { heading: "worst units", kind: "text", cell: ({ units }) => h("div", { class: "units" }, units.map(unit)) },
  ];
  const about = "Nine calls in ten took no more than p90, and likewise for the others. A unit is what a call worked on, such as a function.";
  return panel({ id: "calls", title: "Bytes allocated in one call", about }, redrawn(() => table({ id: "calls", columns, items, shown: 20 })));
}
