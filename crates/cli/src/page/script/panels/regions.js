// The peak by kind of memory: what the heap and each region held then, and how full the regions' segments were.

function regionPanels() {
  if (!report.peak) return null;
  const { holders, waste } = report.peak;

  function partsPanel(heading, noun, parts) {
    const items = parts.map(([name, bytes]) => ({ name, bytes }));
    const bytesOf = ({ bytes }) => bytes;
    const foot = { name: "total", bytes: sum(items.map(bytesOf)) };
    const columns = [
      { heading: noun, cell: ({ name }) => name }, barColumn(bytesOf, items), bytesColumn("bytes", bytesOf), shareColumn(bytesOf, foot.bytes),
    ];
    return panel({ ...heading, kind: waste && "half" }, redrawn(() => table({ id: heading.id, columns, items, foot, shown: 8 })));
  }

  return [
    partsPanel({ id: "regions", title: "The peak by region", about: report.peakNote ?? "Where its bytes lay." }, "region", holders),
    waste && partsPanel({ id: "waste", title: "Waste", about: "The segments of all regions, at the peak." }, "use", waste),
  ];
}
