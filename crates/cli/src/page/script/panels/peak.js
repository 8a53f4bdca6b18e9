// The moment at which one family of regions held most: which regions held it, and how full their segments were.

function peakPanels() {
  if (!report.peak?.holders.length) return null;
  const { path, unit, holders, waste } = report.peak;

  function partsPanel(heading, noun, parts) {
    const items = parts.map(([name, bytes]) => ({ name, bytes }));
    const bytesOf = ({ bytes }) => bytes;
    const foot = { name: "total", bytes: sum(items.map(bytesOf)) };
    const columns = [
      { heading: noun, cell: ({ name }) => name }, barColumn(bytesOf, items), bytesColumn("bytes", bytesOf), shareColumn(bytesOf, foot.bytes),
    ];
    return panel({ ...heading, half: !!waste }, redrawn([], () => table({ id: heading.id, columns, items, foot, shown: 8 })));
  }

  const about = `It came in ${path}${unit ? `, on ${unit}` : ""}.`;
  return [
    partsPanel({ id: "peak", title: `One ${peakHolder}'s peak`, about }, "region", holders),
    waste && partsPanel({ id: "waste", title: "Waste", about: `That ${peakHolder}'s segments at its peak.` }, "use", waste),
  ];
}
