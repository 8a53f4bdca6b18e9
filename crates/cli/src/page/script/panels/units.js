// Bytes for each call of a pass, and the units behind its largest calls.

function unitsPanel() {
  const items = largestFirst(rows.flatMap((row) => row.calls.map((calls) => ({ row, ...calls }))), (each) => each.percentiles.at(-1));
  if (!items.length) return null;
  const named = items.some(({ units }) => units.length);
  const unit = ([name, bytes]) => h("span", {}, name, " ", h("small", {}, bytesNumber(bytes)));
  const columns = [
    { heading: "pass", cell: ({ row, memory }) => passLink(row, row.path, `${memory} ${row.path}`) },
    items.some(({ memory }) => memory) && { heading: "memory", cell: ({ memory }) => memory ?? "both" },
    ...report.percentiles.map((heading, index) => bytesColumn(heading, ({ percentiles }) => percentiles[index])),
    named && { heading: "worst units", kind: "text", cell: ({ units }) => h("div", { class: "units" }, units.map(unit)) },
  ];
  const about = "Bytes allocated in one call, and the units behind the largest calls.";
  return panel({ id: "units", title: "Worst units", about },
    redrawn(() => table({ id: "units", columns, items, shown: 10 })),
    !named && note(withCode("No unit was named. Call `regionscope::unit`.")));
}
