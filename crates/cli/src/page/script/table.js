// Tables. Columns that do not fit are shown a few at a time, so a name stays beside its figures and none is cut.

/** How far the reader has got in each table, by its id. It outlives a redraw. */
const tablePositions = new Map();

/**
 * The first column names each item. A column is `{heading, cell(item), group?, kind?, sort?}`. Its kind is "bars",
 * which is the first to go when room is short, or "text", which wraps. Its sort is `{order, click}`.
 * At first the table ends after `shown` of the items that `counts` accepts.
 */
function table({ id, columns, items, foot, shown = 100, counts = () => true }) {
  if (!tablePositions.has(id)) tablePositions.set(id, { shown, column: columns.findIndex((c) => c?.sort?.order) });
  const position = tablePositions.get(id);
  columns = columns.filter(Boolean);
  const classOf = (column, index) =>
    [column.kind, column.group != columns[index - 1]?.group && "group-start"].filter(Boolean).join(" ");

  function heading(column, index) {
    const { heading: text, group, sort } = column;
    const label = [group && h("small", {}, `${group} `), h("span", {}, text)];
    const content = sort ? h("button", { "data-focus": `sort ${group} ${text}`, click: sort.click }, label) : label;
    return h(text ? "th" : "td", { class: classOf(column, index), "aria-sort": sort?.order }, content);
  }

  const line = (item) => h("tr", {}, columns.map((column, index) =>
    h(index ? "td" : "th", { class: classOf(column, index), scope: !index && "row" }, column.cell(item))));

  const box = h("div", { class: "table", tabindex: -1 });
  function draw() {
    const counted = items.filter(counts);
    const left = counted.length - position.shown;
    const drawn = left > 0 ? items.slice(0, items.indexOf(counted[position.shown])) : items;
    const grid = h("table", {},
      h("thead", {}, h("tr", {}, columns.map(heading))),
      h("tbody", {}, drawn.map(line)),
      foot && h("tfoot", {}, line(foot)));
    const click = () => ((position.shown *= 4), draw());
    const more = left > 0 && h("button", { class: "button", "data-focus": `more ${id}`, click }, `Show more (${count(left)} left)`);
    refill(box, [columnPager(grid, position), grid, more]);
  }
  draw();
  return box;
}

/** Hides the columns of `grid` that do not fit, and returns the buttons that lead to them. */
function columnPager(grid, position) {
  let pages = [];
  const currentPage = () => Math.max(0, pages.findIndex((page) => page.includes(position.column)));
  const showOnly = (isShown) => {
    for (const row of grid.rows) [...row.cells].forEach((cell, index) => (cell.hidden = index > 0 && !isShown(index)));
  };

  function fit() {
    showOnly(() => true);
    grid.classList.add("measuring");
    const [name, ...others] = [...grid.rows[0].cells].map((cell, index) => ({ index, cell, width: cell.offsetWidth + 1 }));
    grid.classList.remove("measuring");
    const room = ruler.offsetWidth - name.width;
    const fitsWhole = sum(others.map(({ width }) => width)) <= room;
    let used = Infinity;
    pages = [];
    for (const { index, cell, width } of others) {
      if (!fitsWhole && cell.matches(".bars")) continue;
      if (used + width > room) (used = 0), pages.push([]);
      used += width;
      pages.at(-1).push(index);
    }
    showOnly((index) => pages[currentPage()]?.includes(index));
    pager.hidden = pages.length < 2;
    status.textContent = `Columns ${currentPage() + 1} of ${pages.length}`;
  }

  function turn(label, arrow, step) {
    const click = () => ((position.column = pages.at((currentPage() + step) % pages.length)[0]), fit());
    return h("button", { class: "button", "aria-label": label, click }, arrow);
  }

  const status = h("span", { class: "muted" });
  const pager = h("div", { class: "pager", hidden: "" }, status, turn("Previous columns", "‹", -1), turn("Next columns", "›", 1));
  // The ruler has no height, so only a change of width calls `fit`.
  const ruler = h("div");
  new ResizeObserver((_, observer) => (ruler.isConnected ? fit() : observer.disconnect())).observe(ruler);
  return [ruler, pager];
}

/** A figure in a cell. Zeros are quieter, and a figure that was not recorded is blank. */
const figure = (value, format) => value != null && h("span", { class: !value && "zero" }, format(value));

function bytesFigure(bytes, format = size) {
  return bytes != null && h("span", { class: !bytes && "zero", "data-bytes": bytes, title: plural(bytes, "byte") }, format(bytes));
}

const bytesColumn = (heading, read) => ({ heading, cell: (item) => bytesFigure(read(item)) });
const countColumn = (heading, read) => ({ heading, cell: (item) => figure(read(item), count) });
const shareColumn = (read, whole) => ({ heading: "share", cell: (item) => figure(read(item), (n) => percent(n, whole)) });

function barColumn(read, items) {
  const longest = highest(items.map(read));
  return { kind: "bars", cell: (item) => item.name !== "total" && bar([[read(item), NEUTRAL]], longest) };
}
