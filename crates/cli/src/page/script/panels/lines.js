// The source lines that asked for a pass's bytes, each of which unfolds into its callers.

/** A frame of a call stack, by its index in the report. */
function frameCell(index) {
  const { place, name } = report.frames[index];
  const breakable = (text) => text.split(/(?<=\/|::)/).map((part) => [part, h("wbr")]);
  return h("div", { class: "frame" }, h("code", {}, breakable(place ?? name)), place && h("small", {}, breakable(name)));
}

function linesPanel() {
  if (!report.siteInterval) {
    return missingPanel("lines", "Lines", "Turn on the feature `sites`, and add `sites` to `REGIONSCOPE`.");
  }

  const isExact = report.siteInterval === 1;

  /** Groups stacks of `{bytes, frames, row}` by their frame at `level`, largest first. */
  function group(stacks, level) {
    const groups = Map.groupBy(stacks.filter(({ frames }) => level < frames.length), ({ frames }) => frames[level]);
    const item = ([frame, same]) => ({ frame, stacks: same, bytes: sum(same.map(({ bytes }) => bytes)) });
    return largestFirst([...groups].map(item), ({ bytes }) => bytes);
  }

  /** The rows for a line and, if it is open, its callers. A chain of sole callers is listed at once. */
  function unfold(item, level, depth, parentKey, isSole) {
    const key = `${parentKey}${item.frame}.`;
    const callers = group(item.stacks, level + 1);
    const continues = isSole && callers.length === 1;
    const isOpen = isListed("callers", key);
    const { place, name } = report.frames[item.frame];
    const click = () => toggleListed("callers", key);
    const fold = callers.length > 0 && !continues && { key, label: `Callers of ${place ?? name}`, isOpen, click };
    const next = (caller) => unfold(caller, level + 1, continues ? depth : depth + 1, key, callers.length === 1);
    return [{ ...item, level, depth, fold }, ...(continues || isOpen ? callers.flatMap(next) : [])];
  }

  function mainPass({ stacks, level }) {
    if (level !== 0) return null;
    const passes = [...Map.groupBy(stacks, ({ row }) => row)];
    const [[row]] = largestFirst(passes, ([, same]) => sum(same.map(({ bytes }) => bytes)));
    return [swatch(colourOf(row.name)), row.name, passes.length > 1 && h("small", {}, ` and\u00a0${passes.length - 1}\u00a0more`)];
  }

  function draw() {
    const pass = rowAt(chosen("lines"));
    const stacks = withNested(pass).flatMap((row) => (row.stacks ?? []).map((stack) => ({ ...stack, row })));
    if (!stacks.length) return note(`No sample fell in ${pass.path || "the run"}, which allocated ${size(pass.bytes)}.`);
    const lines = group(stacks, 0);
    const whole = sum(lines.map(({ bytes }) => bytes));
    const nameCell = ({ name, frame, level, depth, fold }) =>
      name ?? treeCell(depth, fold, level > 0 && h("small", { class: "called-from" }, "from"), frameCell(frame));
    const columns = [
      { heading: "line", cell: nameCell },
      barColumn(({ bytes }) => bytes, lines),
      bytesColumn(isExact ? "bytes" : "estimate", ({ bytes }) => bytes),
      shareColumn(({ bytes }) => bytes, whole),
      pass.children.length > 0 && { heading: "pass", kind: "text", cell: mainPass },
    ];
    const items = lines.flatMap((line) => unfold(line, 0, 0, "", false));
    // Unfolding a line must not push others out of the table, so callers do not count towards its length.
    const counts = ({ level }) => level === 0;
    return [
      table({ id: "lines", columns, items, foot: { name: "total", bytes: whole }, shown: 10, counts }),
      whole !== pass.bytes && note(`The lines add up to ${percent(whole, pass.bytes)} of the ${size(pass.bytes)} that was counted.`),
    ];
  }

  const choices = () => [["In a pass and those nested in it", menuPasses(rowAt(chosen("lines"))).map(({ path }) => [path, path])]];
  const control = menu("lines", "Pass whose lines are shown", "All passes", choices);
  const about = `Where ${allMemory} were asked for${isExact ? "" : ", estimated from samples"}. Unfold a line for its callers.`;
  return panel({ id: "lines", title: "Lines", about, control }, redrawn(["lines", "callers"], draw));
}
