// What regions held: their bytes by type, each region's part of the peak, and how full their segments were.

const hasTypes = report.types?.length > 0;

function typesPanel() {
  const regions = new Map(report.regions.map(([name, types]) => [`region ${name}`, types]));
  const chosenPass = () => rowAt(chosen("types").match(/^pass (.*)/s)?.[1]);

  function draw() {
    const items = regions.get(chosen("types")) ?? chosenPass().types ?? report.types;
    if (!items.length) return note(`${chosenPass().path || "The run"} allocated nothing in regions itself.`);
    const summed = (key) => sum(items.map((type) => type[key]));
    const foot = { name: "total", count: summed("count"), allocated: summed("allocated"), released: summed("released") };
    const columns = [
      { heading: "type", cell: ({ name, fullName }) => h("span", { title: fullName }, name) },
      barColumn((type) => type.allocated, items),
      bytesColumn("allocated", (type) => type.allocated),
      shareColumn((type) => type.allocated, foot.allocated),
      countColumn("count", (type) => type.count),
      bytesColumn("released", (type) => type.released),
      items === report.types && bytesColumn("most live", (type) => type.mostLive),
    ];
    return table({ id: "types", columns, items, foot, shown: 15 });
  }

  const control = menu("types", "Region or pass whose types are shown", "All regions and passes", () => [
    ["In a region", report.regions.map(([name]) => [`region ${name}`, name])],
    ["In a pass itself", menuPasses(chosenPass(), "allocated").map(({ path }) => [`pass ${path}`, path])],
  ]);
  return panel({ id: "types", title: "Types", about: "What the bytes in regions were.", control }, redrawn(draw));
}

const partsPanel = (heading, noun, parts) => parts?.length > 1 && panel(heading, redrawn(() => partsTable(heading.id, noun, parts)));

const regionsView = () => [
  hasTypes && typesPanel(),
  partsPanel({ id: "regions", title: "The peak by region", about: report.peakNote ?? "Where its bytes lay." }, "region", report.peakByRegion),
  partsPanel({ id: "waste", title: "Waste", about: "Regions take memory in segments. This is how theirs were used at the peak." }, "use", report.waste),
];
