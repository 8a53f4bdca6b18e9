// The other panels, and the page that holds them all.

function cards() {
  const card = (label, figure, note, bytes) =>
    h("div", { class: "card", "data-tip": `${figure}\n${note}` },
      h("p", { class: "muted" }, label),
      h("b", { class: "clip", "data-bytes": bytes }, figure),
      h("p", { class: "muted clip" }, note));
  const [largest, { peak }] = [bySelf[0], report];
  return h("div", { class: "cards" },
    card("Allocated", size(total.allocated), `in ${plural(total.calls, "scope")}`, total.allocated),
    card("Peak live", size(total.peak), peak ? `in ${peak.unit ?? peak.path}` : "above entry", total.peak),
    card("Segments taken", size(total.segments), "returned since or not", total.segments),
    total.ms != null && card("Wall time", duration(total.ms), "inside scopes"),
    largest?.self > 0 && card("Largest pass", percent(largest.self, total.allocated), `${largest.name}, by self bytes`));
}

/** Named parts of a whole, as one bar and its legend. */
function splitPanel(heading, parts) {
  const whole = sum(parts.map(([, bytes]) => bytes));
  const line = ([name, bytes], index) =>
    h("tr", {}, h("td", {}, swatch(palette(index)), name), bytesCell(bytes), td(percent(bytes, whole)));
  const foot = h("tr", {}, td("total"), bytesCell(whole), td(""));
  const strip = bar(parts.map(([, bytes], index) => [bytes, palette(index)]), whole, "wide");
  return panel(heading, strip, table(null, parts, line, foot, { shown: 8 }));
}

function peakPanels() {
  if (!report.peak) return [];
  const { path, unit, holders, waste } = report.peak;
  const about = unit ? `${path}, on ${unit}` : path;
  return [
    splitPanel({ id: "peak", title: "Who held the peak", about, half: !!waste }, holders),
    waste && splitPanel({ id: "waste", title: "Waste", about: "Segment bytes at the peak.", half: true }, waste),
  ];
}

function typesPanel() {
  if (!report.types) return null;
  const passes = bySelf.filter((row) => row.types.length).slice(0, 200).map((row) => [pathOf(row), row.types]);
  const choices = [["All regions and passes", report.types], ...report.regions, ...passes];
  const options = choices.map(([name], value) => h("option", { value }, name));
  const box = h("div");

  function draw(types) {
    const column = (index) => types.map((type) => type[index]);
    const [whole, longest, overall] = [sum(column(2)), highest(column(2)), types === report.types];
    const figures = ([, blocks, allocated, released, mostLive]) => [
      td(percent(allocated, whole)), td(count(blocks)), bytesCell(allocated), bytesCell(released),
      overall && bytesCell(mostLive),
    ];
    const colour = (name) => (name.startsWith("<") ? "var(--grey)" : palette(0));
    const line = (type) => h("tr", {},
      h("td", { "data-tip": type[5] }, type[0]), td(bar([[type[2], colour(type[0])]], longest)), figures(type));
    const head = headings(["type", "", "share", "count", "allocated", "released", ...(overall ? ["most live"] : [])]);
    const foot = h("tr", {}, td("total"), td(""), figures(["", sum(column(1)), whole, sum(column(3)), total.peak]));
    box.replaceChildren(table(head, types, line, foot, { shown: 20 }));
  }

  draw(report.types);
  const change = (event) => draw(choices[event.target.value][1]);
  const firstPass = 1 + report.regions.length;
  const control = h("select", { "aria-label": "Region or pass", change }, options[0],
    h("optgroup", { label: "In a region" }, options.slice(1, firstPass)),
    h("optgroup", { label: "In a pass" }, options.slice(firstPass)));
  return panel({ id: "types", title: "Types", about: "What the bytes were.", control }, box);
}

function unitsPanel() {
  const called = rows.filter((row) => row.perCall && row.allocated).sort((a, b) => b.perCall[3] - a.perCall[3]);
  if (!called.length) return null;
  const unit = ([name, bytes]) => h("div", {}, name, " ", h("small", {}, size(bytes)));
  const line = (row) => h("tr", {},
    h("td", { "data-tip": pathOf(row) }, swatch(colourOf(row.name)), row.name),
    td(count(row.calls)),
    row.perCall.map((bytes) => bytesCell(bytes)),
    td(h("div", { class: "units" }, row.units.map(unit))));
  const head = headings(["pass", "calls", "p50", "p90", "p99", "max", "worst units"]);
  const about = "Bytes allocated per call, and the units behind the largest calls.";
  return panel({ id: "units", title: "Worst units", about }, table(head, called, line, null, { shown: 15 }));
}

function statisticsPanel() {
  const { tables, details } = report.statistics;
  if (!tables.length && !details.length) return null;
  const line = ({ depth, name, about, cells }) =>
    h("tr", {}, h("td", { style: `padding-left:${depth * 18}px` }, name, " ", h("small", {}, about)), cells.map(td));
  const kind = ({ kind, headings: names, rows }) => table(headings([kind, ...names]), rows, line);

  function histogram(buckets) {
    const counts = buckets.map(([, values]) => values);
    const range = (bits) => (bits < 2 ? `${bits}` : `${count(2 ** (bits - 1))} to ${count(2n ** BigInt(bits) - 1n)}`);
    return table(null, buckets, ([bits, values], index) => h("tr", {},
      td(range(bits)), td(bar([[values, palette(2)]], highest(counts))), td(count(values)),
      td(h("small", { "data-tip": "cumulative" }, percent(sum(counts.slice(0, index + 1)), sum(counts))))));
  }

  const text = ([body, times]) => h("pre", {}, times > 1 && h("small", {}, `${times} times\n`), body);
  const tile = ({ name, buckets, texts }) =>
    h("div", {}, h("h3", {}, name), buckets ? histogram(buckets) : texts.map(text));
  const tiles = details.length > 0 && h("div", { class: "tiles" }, details.map(tile));
  return panel({ id: "statistics", title: "Statistics" }, h("div", { class: "stack" }, tables.map(kind), tiles));
}

let dark = matchMedia("(prefers-color-scheme: dark)").matches;
const switchTheme = () => (document.documentElement.style.colorScheme = (dark = !dark) ? "dark" : "light");

document.title = `${report.title} · regionscope`;
document.body.append(
  h("header", {},
    h("h1", {}, report.title),
    h("p", { class: "muted" }, "Region memory by pass, from regionscope"),
    h("button", { class: "button", click: switchTheme }, "Light / dark")),
  h("main", {},
    cards(), passesPanel(), flamePanel(), timelinePanel(), peakPanels(), typesPanel(), unitsPanel(), statisticsPanel()),
  tip);
