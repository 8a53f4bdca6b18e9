// The picture that the page opens with. Each pass has a tile as large as its own share, which its lines divide up.

/** In square pixels, the least that a pass's tile and a line's may have. Smaller ones share a tile. */
const [LEAST_PASS_AREA, LEAST_LINE_AREA] = [3000, 6000];

/**
 * Keeps the items that get `least` of an area, and joins the others into one `{others}`. All have an `amount`, and come
 * largest first. The first is worth naming in a smaller tile.
 */
function withSmallJoined(items, whole, area, least) {
  const large = items.filter(({ amount }, index) => (area * amount) / whole >= (index ? least : least / 4));
  const others = items.slice(large.length);
  if (others.length < 2) return items;
  return largestFirst([...large, { others, amount: sum(others.map(({ amount }) => amount)) }], ({ amount }) => amount);
}

function holdersPanel() {
  const readout = h("p", { class: "readout" });
  const position = ({ left, top, width, height }) => `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;

  function draw(width) {
    const figure = chosenFigure();
    const whole = total.all[figure.key];
    if (!whole) return note(`The run ${figure.nothing}.`);
    const height = width < 600 ? 380 : 340;
    const headHeight = controlSize();
    const shortly = (amount) => h("span", { class: "amount" }, h("span", {}, amountText(figure, amount)), h("span", {}, percent(amount, whole)));

    /** `words` are what fits on the tile, and `subject` names it in full. */
    function tileButton(kind, { subject, amount, click, box }, ...words) {
      const text = `${subject}: ${amountPhrase(figure, amount)}, ${percent(amount, whole)} of all`;
      const read = () => (readout.textContent = text);
      const attributes = { class: kind, style: position(box), "aria-label": text, "data-value": amount };
      return button(subject, { ...attributes, click, pointerenter: read, focus: read }, h("span", { class: "words" }, words));
    }

    function lineTile(row, { key, frame, others, amount, box }) {
      const click = () => goToLines(row, { line: key, own: true });
      if (!frame) {
        const what = others ? plural(others.length, "smaller line") : "no line sampled";
        return tileButton("line others", { subject: `${what} in ${row.path}`, amount, click, box },
          h("span", {}, what), shortly(amount));
      }
      const { place, name } = frame;
      return tileButton("line", { subject: `${place ? `${place} ` : ""}${name} in ${row.path}`, amount, click, box },
        h("code", {}, place?.split("/").at(-1) ?? name), shortly(amount), place && h("span", {}, name));
    }

    function lineTiles(row, box) {
      const lines = linesOf(row.stacks, figure);
      const sampled = sum(lines.map(({ amount }) => amount));
      // Lines have fewer samples than passes, so the two estimates differ a little. Only a wide gap gets a tile.
      const unsampled = row.own[figure.key] - sampled;
      const gap = unsampled > sampled / 10 ? [{ amount: unsampled }] : [];
      const items = [...withSmallJoined(lines, sampled, box.width * box.height, LEAST_LINE_AREA), ...gap];
      return tiles(largestFirst(items, ({ amount }) => amount), box).map((line) => lineTile(row, line));
    }

    function passTile({ row, others, amount, box }) {
      const inner = { left: 0, top: 0, width: box.width, height: box.height };
      const hasLines = row?.stacks.some((stack) => stack[figure.key]) && box.height >= headHeight + 20;
      const subject = row?.path ?? plural(others.length, "smaller pass", "smaller passes");
      const click = () => (row ? goToLines(row, { own: true }) : goTo("passes", { sort: "own", filter: "" }));
      // The end of a path tells most, so the passes around it give way first.
      const title = row ? [row.depth > 0 && h("span", { class: "around" }, `${row.parent.path} >`), h("b", {}, row.name)] : h("b", {}, subject);
      return h("div", { class: "holder", style: `${position(box)};--colour:${colourOf(row?.name)}` },
        tileButton(hasLines ? "pass head" : "pass", { subject, amount, click, box: hasLines ? { ...inner, height: headHeight } : inner },
          h("span", { class: "path" }, title), shortly(amount)),
        hasLines && lineTiles(row, { ...inner, top: headHeight, height: box.height - headHeight }));
    }

    const holding = rows.filter((row) => row.own[figure.key] > 0).map((row) => ({ row, amount: row.own[figure.key] }));
    const passes = withSmallJoined(largestFirst(holding, ({ amount }) => amount), whole, width * height, LEAST_PASS_AREA);
    const pointerleave = () => (readout.textContent = `Choose a pass${report.siteInterval ? " or a line" : ""} to go to it.`);
    pointerleave();
    const picture = tiles(passes, { left: 0, top: 0, width, height }).map(passTile);
    return [h("div", { class: "holders", style: `height:${height}px`, pointerleave }, picture), readout];
  }

  function about() {
    const { key } = chosenFigure();
    const meanings = {
      peak: report.runs > 1 ? `Bytes that were live at the peak of each of ${count(report.runs)} runs, added up.` : "Bytes that were live when memory was highest.",
      end: "Bytes that were live when the report was taken: leaks and caches.",
      allocated: "All the bytes that were asked for, freed since or not.",
      requests: "How often memory was asked for.",
    };
    const margin = report.margin[key] > 0 && ` A pass's figure is an estimate, good to ${size(report.margin[key])}.`;
    return [meanings[key], " Each tile is a pass without the passes nested in it.", margin];
  }

  return panel({ id: "holders", title: () => chosenFigure().question, about }, redrawn(draw));
}
