// The picture that the page opens with. Each pass has a tile as large as its own share, which its lines divide up.

/** In square pixels, the least that a pass's tile and a line's may have. Smaller ones share a tile. */
const [LEAST_PASS_AREA, LEAST_LINE_AREA] = [2400, 6000];

const byAmount = (items) => largestFirst(items, ({ amount }) => amount);

/**
 * The tiles for the passes in `top`, as `{row, amount}`. Passes with less than `least` share a tile, which lists them
 * in `small`. Its row is the innermost pass around them in which they add up to that much.
 */
function passItems(top, key, least) {
  const items = [];
  const own = (row) => (row === total ? 0 : row.own[key]);
  function smallIn(row) {
    const small = row.children.flatMap(smallIn);
    if (own(row) >= least) items.push({ row, amount: own(row) });
    else if (own(row) > 0) small.push(row);
    const amount = sum(small.map(own));
    if (!amount || (amount < least && row !== top)) return small;
    items.push(small.length > 1 ? { row, amount, small: largestFirst(small, own) } : { row: small[0], amount });
    return [];
  }
  smallIn(top);
  return byAmount(items);
}

/** The tiles for the lines of a pass that has `area`. Those that are too small share one, which lists them in `small`. */
function lineItems(row, figure, area) {
  const lines = linesOf(row.stacks, figure);
  const sampled = sum(lines.map(({ amount }) => amount));
  // The first is worth naming in a smaller tile.
  const large = lines.filter(({ amount }, index) => (area * amount) / sampled >= LEAST_LINE_AREA / (index ? 1 : 4));
  const small = lines.slice(large.length);
  // Lines have fewer samples than passes, so the two estimates differ a little. Only a wide gap gets a tile.
  const unsampled = row.own[figure.key] - sampled;
  return byAmount([
    ...large,
    ...(small.length > 1 ? [{ small, amount: sum(small.map(({ amount }) => amount)) }] : small),
    ...(unsampled > sampled / 10 ? [{ amount: unsampled }] : []),
  ]);
}

function picturePanel() {
  const readout = h("p", { class: "readout" });
  const position = ({ left, top, width, height }) => `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;

  function draw(width) {
    const figure = chosenFigure();
    const whole = total.all[figure.key];
    if (!whole) return note(`The run ${figure.nothing}.`);
    const top = rowAt(chosen("within")).all[figure.key] ? rowAt(chosen("within")) : total;
    const height = width < 600 ? 380 : 400;
    const headHeight = controlSize();
    const shortly = (amount) => h("span", { class: "amount" }, h("span", {}, amountText(figure, amount)), h("span", {}, percent(amount, whole)));

    /** `words` are what fits on the tile, and `subject` names it in full. */
    function tileButton(kind, { subject, amount, click, box }, ...words) {
      const text = `${subject}: ${amountPhrase(figure, amount)}`;
      const read = () => (readout.textContent = text);
      const attributes = { class: kind, style: position(box), "aria-label": text, "data-value": amount };
      return button(subject, { ...attributes, click, pointerenter: read, focus: read }, h("span", { class: "words" }, words));
    }

    function lineTile(row, { key, frame, small, amount, box }) {
      const click = () => goToPass(row, { line: key, own: true });
      if (!frame) {
        const what = small ? plural(small.length, "smaller line") : "no line known";
        return tileButton("line others", { subject: `${what} in ${row.path}`, amount, click, box }, h("span", {}, what), shortly(amount));
      }
      const { place, name } = frame;
      // In a narrow tile the file's name gives way, and the line's number stays.
      const [file, line] = place ? place.split("/").at(-1).split(/(?=:\d+$)/) : [name];
      return tileButton("line", { subject: `${place ? `${place} ` : ""}${name} in ${row.path}`, amount, click, box },
        h("code", { class: "path" }, h("span", {}, file), h("b", {}, line)), shortly(amount), place && h("span", {}, name));
    }

    function passTile({ row, small, amount, box }) {
      const inner = { left: 0, top: 0, width: box.width, height: box.height };
      const holder = (...content) => h("div", { class: "holder", style: `${position(box)};--colour:${colourOf(!small && row.name)}` }, content);
      // The end of a path tells most, so the passes around it give way first.
      const title = h("span", { class: "path" }, row.depth > top.depth + 1 && h("span", { class: "around" }, `${row.parent.path} >\u00a0`), h("b", {}, row.name));
      if (small) {
        const passes = plural(small.length, "small pass", "small passes");
        // Zooming must show more than the picture does now.
        const click = () => (row.all[figure.key] < top.all[figure.key] / 2 ? choose({ within: row.path }) : goToPasses(row));
        return holder(tileButton("pass striped", { subject: row.path ? `${passes} in ${row.path}` : passes, amount, click, box: inner },
          row !== total && title, shortly(amount), h("span", {}, passes), h("span", {}, `largest: ${small[0].name}`)));
      }
      const tile = { subject: row.path, amount, click: () => goToPass(row, { own: true }) };
      const body = { ...inner, top: headHeight, height: box.height - headHeight };
      if (body.height < 20 || !row.stacks.some((stack) => stack[figure.key])) return holder(tileButton("pass", { ...tile, box: inner }, title, shortly(amount)));
      return holder(tileButton("pass head", { ...tile, box: { ...inner, height: headHeight } }, title, shortly(amount)),
        tiles(lineItems(row, figure, body.width * body.height), body).map((line) => lineTile(row, line)));
    }

    const pointerleave = () => (readout.textContent = `Each tile is a pass, without those nested in it${hasLines && figure.key !== "resident" ? ", and its lines divide it up" : ""}. Choose one to go to it.`);
    pointerleave();
    const least = (top.all[figure.key] * LEAST_PASS_AREA) / (width * height);
    const items = tiles(passItems(top, figure.key, least), { left: 0, top: 0, width, height });
    return [
      top !== total && zoomLine(top.path, top.all[figure.key], () => choose({ within: top.parent.path })),
      h("div", { class: "holders", style: `height:${height}px`, pointerleave }, items.map(passTile)),
      readout,
      termsOf(items.filter(({ row, box }) => row.passName == null && box.width * box.height >= LEAST_PASS_AREA).map(({ row }) => row.name)),
      items.filter(({ row, small }) => !small && row.adopted >= row.own.allocated / 100 && row.adopted).slice(0, 3).map(({ row }) =>
        note(`Of what ${row.path} allocated, ${percent(row.adopted, row.own.allocated)} is what other threads did meanwhile.`)),
    ];
  }

  // The first finding on the figure leads into a list, for which the picture stands.
  const found = () => findingsOn(chosenFigure().key);
  const caption = () => findings(found().slice(0, 1).map((first) => ({ ...first, items: [] })), "caption");
  return panel({ id: "holders", title: () => chosenFigure().question, about: () => chosenFigure().meaning },
    redrawn(caption), redrawn(draw), redrawn(() => findings(found().slice(1), "note")));
}
