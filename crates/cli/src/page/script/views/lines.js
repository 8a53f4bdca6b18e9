// The source lines of a pass, each of which unfolds into its callers.

function linesView() {
  const lineFigure = () => chosenFigure(LINE_FIGURES);
  const isExact = report.siteInterval === 1;

  /** The rows for a line and, if it is open, its callers. A chain of sole callers is listed at once. */
  function unfold(line, { level, depth, key, isSole }) {
    const hasCallers = line.stacks.some(({ frames }) => frames.length > level + 1);
    const isOpen = isListed("callers", key);
    const callers = isSole || isOpen ? linesOf(line.stacks, lineFigure(), level + 1) : [];
    const continues = isSole && callers.length === 1;
    const click = () => toggleListed("callers", key);
    const fold = hasCallers && !continues && { key, label: `Callers of ${lineName(line.frame)}`, isOpen, click };
    const next = (caller) =>
      unfold(caller, { level: level + 1, depth: continues ? depth : depth + 1, key: `${key}<${caller.key}`, isSole: callers.length === 1 });
    return [{ ...line, level, depth, fold }, ...(continues || isOpen ? callers.flatMap(next) : [])];
  }

  function mainPass({ stacks, level }) {
    if (level !== 0) return null;
    const passes = [...Map.groupBy(stacks, ({ row }) => row)];
    const [[row]] = largestFirst(passes, ([, same]) => sum(same.map((stack) => stack[lineFigure().key])));
    return [swatch(colourOf(row.name)), row.name, passes.length > 1 && h("small", {}, ` and\u00a0${count(passes.length - 1)}\u00a0more`)];
  }

  function draw() {
    const [pass, figure] = [rowAt(chosen("lines")), lineFigure()];
    const isAlone = !pass.children.length || (!!chosen("own") && pass !== total);
    const counted = (isAlone ? pass.own : pass.all)[figure.key];
    const subject = `${pass.path || "The run"}${isAlone && pass.children.length ? " itself" : ""}`;
    const inWords = `${subject} has ${amountPhrase(figure, counted)}.`;
    const stacks = isAlone ? pass.stacks : withNested(pass).flatMap((row) => row.stacks);
    const lines = linesOf(stacks, figure);
    if (!lines.length) return note(counted ? `${inWords} The report has no line for that.` : `${subject} ${figure.nothing}.`);

    // A line's other figures also count those of its stacks that have none of the chosen one.
    const byLine = Map.groupBy(stacks, ({ frames }) => lineName(frameAt(frames[0])));
    const other = (key) => (item) => (item.level === 0 ? sum(byLine.get(item.key).map((stack) => stack[key])) : null);
    const whole = sum(lines.map(({ amount }) => amount));
    const nameCell = ({ name, frame, level, depth, fold }) =>
      name ?? treeCell(depth, fold, level > 0 && h("small", { class: "depth" }, "from"), frameCell(frame));
    const columns = [
      { heading: "line", cell: nameCell },
      barColumn(({ amount }) => amount, lines),
      { heading: figure.name, kind: "chosen", cell: ({ amount }) => amountNumber(figure, amount) },
      shareColumn(({ amount }) => amount, whole),
      ...LINE_FIGURES.filter((each) => each !== figure)
        .map((each) => ({ heading: each.name, cell: (item) => amountNumber(each, other(each.key)(item)) })),
      ...["temporary", "left behind"].map((key) => stacks.some((stack) => stack[key]) && bytesColumn(key, other(key))),
      !isAlone && { heading: "pass", kind: "text", cell: mainPass },
    ];
    const items = lines.flatMap((line) => unfold(line, { level: 0, depth: 0, key: line.key }));
    // Unfolding a line must not push others out of the table, so callers do not count towards its length.
    const counts = ({ level }) => level === 0;
    const isCurrent = (item) => counts(item) && item.key === chosen("line");
    const shown = Math.max(10, 1 + lines.findIndex(({ key }) => key === chosen("line")));
    return [
      table({ id: "lines", columns, items, foot: { name: "total", amount: whole }, shown, counts, isCurrent }),
      note(inWords, whole !== counted && ` The lines add up to ${percent(whole, counted)} of that.`),
    ];
  }

  const choices = () => [["One pass", menuPasses(rowAt(chosen("lines")), lineFigure().key).map(({ path }) => [path, path])]];
  const ownSwitch = switchButton("own", "Without nested passes");
  watch(() => (ownSwitch.hidden = rowAt(chosen("lines")) === total || !rowAt(chosen("lines")).children.length));
  const control = hasPasses && [ownSwitch, menu("lines", "Pass whose lines are shown", "All passes", choices)];
  const about = `Where memory was asked for${isExact ? "" : ", estimated from samples"}. Unfold a line for its callers.`;
  return [figureSwitch(LINE_FIGURES), panel({ id: "lines", title: "Lines", about, control }, redrawn(draw))];
}
