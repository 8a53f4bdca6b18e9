// What grew and what shrank since a baseline: in all, by pass, by line and in growth exponents.

/** Amounts are `{old, new, noise}`. */
const riseOf = (amounts) => amounts.new - amounts.old;

/** A change has a percentage only if it is one of a positive amount that stayed at zero or above. */
function riseShare(amounts) {
  const rise = riseOf(amounts);
  return rise !== 0 && amounts.old > 0 && amounts.new >= 0 && `${rise / amounts.old >= 0.0005 ? "+" : ""}${percent(rise, amounts.old)}`;
}

function changesView() {
  const { title, isSameRun, warnings, figures, total: inAll, passes, exponents, lines } = report.baseline;
  const hasChanged = (figure) => ({ amounts }) => amounts[figure] && Math.abs(riseOf(amounts[figure])) > amounts[figure].noise;
  // Between two snapshots of one run, what matters is what is held now that was not before.
  const changed = figures.filter((figure) => [inAll, ...passes].some(hasChanged(figure)));
  const first = changed.find((figure) => figure === (isSameRun ? "held at end" : "peak")) ?? changed[0] ?? figures[0];
  const compared = () => figures.find((figure) => figure === chosen("compared")) ?? first;
  const formatOf = (figure) => (figure === "requests" ? count : size);
  const passCell = ({ path, news }) => [byPath.has(path) ? passLink(rowAt(path), path) : path, news && h("small", {}, ` ${news}`)];
  const direction = (rise) => (rise > 0 ? "grew" : "shrank");

  /** A table of items that changed in the chosen figure. Each one's bar is drawn from the amount beside it. */
  function changes(id, heading, nameCell, items) {
    const [figure, format] = [compared(), formatOf(compared())];
    const sides = ({ amounts }) => amounts[figure];
    if (!items.length) return note(`No ${heading} changed in this figure by more than chance explains.`);
    const longest = highest(items.map((item) => Math.abs(riseOf(sides(item)))));
    const changeBar = (rise) => bar([[Math.abs(rise), `var(--${direction(rise)})`]], longest);
    const amount = (text, key) => ({ heading: text, cell: (item) => number(sides(item)[key], format) });
    const columns = [
      { heading, cell: (item) => h("div", { class: "barred" }, h("div", {}, nameCell(item)), changeBar(riseOf(sides(item)))) },
      { heading: "change", kind: "chosen", cell: (item) => number(riseOf(sides(item)), (rise) => h("span", { class: direction(rise) }, signed(rise, format))) },
      { heading: "%", cell: (item) => riseShare(sides(item)) },
      items.some((item) => sides(item).noise) && amount("noise", "noise"),
      amount("before", "old"), amount("now", "new"),
    ];
    return table({ id, columns, items, shown: 10 });
  }

  const totals = totalsSwitch(() => figures.map((figure) => ({
    name: figure, isChosen: figure === compared(), click: () => choose({ compared: figure }),
    amount: number(riseOf(inAll.amounts[figure]), (rise) => signed(rise, formatOf(figure))),
  })));

  function wholeRun() {
    const [amounts, format] = [inAll.amounts[compared()], formatOf(compared())];
    const [share, noise] = [riseShare(amounts), amounts.noise];
    return [`The whole run went from ${format(amounts.old)} to ${format(amounts.new)}`, share && ` (${share})`, ".",
      noise > 0 && (Math.abs(riseOf(amounts)) > noise ? ` Chance may explain ${format(noise)} of that.` : " That is within its noise.")];
  }

  const exponentChange = ({ path, old, new: now }, index) => h("p", { class: "note" },
    "The growth exponent of ", sentence([{ pass: path }], `exponent ${index}`), ` ${now > old ? "rose" : "fell"} from ${twoDecimals(old)} to ${twoDecimals(now)}.`);
  const changedPasses = () => largestFirst(passes.filter(hasChanged(compared())), ({ amounts }) => Math.abs(riseOf(amounts[compared()])));
  const about = () => (isSameRun && compared() === "held at end" ? "The likeliest leak comes first: a line that keeps most of what it allocates."
    : `${compared() === "peak" ? "In the bytes that each held at the run's peak. " : ""}Changes that sampling could explain are left out.`);
  // This comes first, since a hidden table cannot be measured.
  watch(() => (byLine.hidden = !lines?.[compared()]?.length));
  const byLine = panel({ id: "changed-lines", title: "Change by line", about },
    redrawn(() => changes("changed lines", "line", ({ frame }) => frameCell(frameAt(frame)), lines?.[compared()] ?? [])));
  return [
    warnings.map((parts, index) => h("p", { class: "warn" }, sentence(parts, `warning ${index}`))),
    totals,
    panel({ id: "changes", title: () => `Change in “${compared()}” since ${isSameRun ? "the earlier snapshot " : ""}“${title}”`, about: wholeRun },
      redrawn(() => changes("changes", "pass", passCell, changedPasses())),
      note("Passes are compared by name, wherever they are nested. Only their peaks include nested passes."),
      exponents.map(exponentChange),
      redrawn(() => termsOf([compared(), exponents.length > 0 && "exponent"])),
      !lines && note(withCode("Record both reports with `sites` to compare their lines."))),
    byLine,
  ];
}
