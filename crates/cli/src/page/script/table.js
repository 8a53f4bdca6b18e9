// Tables. Columns that do not fit are shown a few at a time, so a name stays beside its figures and none is cut.

/**
 * The first column names each item. A column is `{heading, cell(item), group?, kind?, sort?}`. Its kind is "bars",
 * which is the first to go when room is short, "text", which wraps, or "chosen", which stands out. Its sort is
 * `{order, click}`. Until the reader asks for more, the table ends after `shown` of the items that `counts` accepts.
 */
function table({ id, columns, items, foot, shown = 100, counts = () => true, isCurrent = () => false }) {
  columns = columns.filter(Boolean);
  const classes = columns.map((column, index) =>
    [column.kind, column.group != columns[index - 1]?.group && "group-start"].filter(Boolean).join(" "));

  function heading({ heading: text, group, sort }, index) {
    const label = [group && h("small", {}, `${group} `), h("span", {}, text)];
    const content = sort ? button(`sort ${group} ${text}`, { click: sort.click }, label) : label;
    return h(text ? "th" : "td", { class: classes[index], "aria-sort": sort?.order }, content);
  }

  const line = (item) => h("tr", { "aria-current": isCurrent(item) && "true" }, columns.map((column, index) =>
    h(index ? "td" : "th", { class: classes[index], scope: !index && "row" }, column.cell(item))));

  const counted = items.filter(counts);
  const length = Math.max(shown, Math.floor(chosen(`${id} rows`)) || 0);
  const left = counted.length - length;
  const drawn = left > 0 ? items.slice(0, items.indexOf(counted[length])) : items;
  const grid = h("table", {},
    h("thead", {}, h("tr", {}, columns.map(heading))),
    h("tbody", {}, drawn.map(line)),
    foot && h("tfoot", {}, line(foot)));

  // The button stays when the list is whole, so that the focus has somewhere to be.
  const click = () => choose({ [`${id} rows`]: left > 0 && length + Math.min(3 * length, 300) });
  const more = counted.length > shown
    && button(`more ${id}`, { class: "button", click }, left > 0 ? `Show more (${count(left)} left)` : "Show fewer");
  const names = drawn.map((item) => (item.row ?? item).name).filter((name) => name?.startsWith("<"));
  const box = h("div", { class: "table" }, grid, more, termsOf([...columns.map((column) => column.heading), ...names]));
  const wanted = Number(chosen(`${id} column`)) || columns.findIndex((column) => column.sort?.order);
  whenPlaced.push(() => fitColumns(id, grid, wanted));
  return box;
}

/** Cuts the columns of `grid` after the first into pages that fit, as lists of their indices. */
function columnPages(grid) {
  grid.classList.add("measuring");
  const [name, ...others] = [...grid.rows[0].cells].map((cell, index) => ({ index, cell, width: cell.offsetWidth + 1 }));
  const room = grid.parentElement.clientWidth - name.width;
  grid.classList.remove("measuring");
  const fitsWhole = sum(others.map(({ width }) => width)) <= room;
  const pages = [];
  let used = Infinity;
  for (const { index, cell, width } of others) {
    if (!fitsWhole && cell.matches(".bars")) continue;
    if (used + width > room) (used = 0), pages.push([]);
    used += width;
    pages.at(-1).push(index);
  }
  return pages;
}

/** Shows only the page of columns that has the index `wanted`, under buttons that lead to the other pages. */
function fitColumns(id, grid, wanted) {
  const pages = columnPages(grid);
  const current = Math.max(0, pages.findIndex((page) => page.includes(wanted)));
  for (const row of [...grid.rows]) {
    [...row.cells].forEach((cell, index) => (cell.hidden = index > 0 && !pages[current]?.includes(index)));
  }
  if (pages.length < 2) return;
  function turn(label, arrow, by) {
    const click = () => choose({ [`${id} column`]: pages.at((current + by) % pages.length)[0] });
    return button(`${label} of ${id}`, { class: "button", "aria-label": label, click }, arrow);
  }
  const status = h("span", { class: "muted" }, `Columns ${current + 1} of ${pages.length}`);
  grid.before(h("div", { class: "pager" }, status, turn("Previous columns", "‹", -1), turn("Next columns", "›", 1)));
}

/** A number in a cell. Zeros are quieter, and a number that was not recorded is blank. */
const number = (value, format = count) => value != null && h("span", { class: !value && "zero", "data-value": value }, format(value));

function bytesNumber(bytes, format = size) {
  return bytes != null && h("span", { class: !bytes && "zero", "data-value": bytes, title: plural(bytes, "byte") }, format(bytes));
}

const bytesColumn = (heading, read) => ({ heading, cell: (item) => bytesNumber(read(item)) });
const countColumn = (heading, read) => ({ heading, cell: (item) => number(read(item)) });
const shareColumn = (read, whole) => ({ heading: "share", cell: (item) => number(read(item), (n) => percent(n, whole)) });

function barColumn(read, items) {
  const longest = highest(items.map(read));
  return { kind: "bars", cell: (item) => item.name !== "total" && bar([[read(item), NEUTRAL]], longest) };
}

/** A table of `[name, bytes]` that add up to a whole, largest first. */
function partsTable(id, noun, parts) {
  const bytesOf = ({ bytes }) => bytes;
  const items = largestFirst(parts.map(([name, bytes]) => ({ name, bytes })), bytesOf);
  const foot = { name: "total", bytes: sum(items.map(bytesOf)) };
  const columns = [
    { heading: noun, cell: ({ name }) => name }, barColumn(bytesOf, items), bytesColumn("bytes", bytesOf), shareColumn(bytesOf, foot.bytes),
  ];
  return table({ id, columns, items, foot, shown: 10 });
}
