import { MATRIX, assert, inKb, isInSight, isNear, linesIn, onPage, passesIn } from "./support.js";

onPage("planted", "the summary names the holder, the leak, the churn and the pass that grows too fast", async (tab) => {
  const [peak, end, churn] = await tab.texts("#summary .topics > *");
  assert.ok(peak.includes(MATRIX) && end.includes("src/opt.rs:90") && churn.includes("src/cfg.rs:21"));
  assert.match(await tab.text("#summary"), /opt > alias grows as size\^2/);
  await tab.choose("#summary .topics > :nth-child(2)", "src/opt.rs:90");
  assert.match(await tab.text("#figures [aria-pressed=true]"), /held at the end/);
  assert.match(await tab.text("#lines [aria-current]"), /src\/opt\.rs:90/);
});

onPage("planted", "code is in code font, and a name is never taken for code", async (tab) => {
  assert.deepEqual(await tab.texts("#summary .warn code"), ["Heap"]);
  assert.match(await tab.text("#summary"), /huge`switch`/);
  assert.doesNotMatch((await tab.text("main")).replaceAll("huge`switch`", ""), /`/);
  assert.equal(await tab.count("img"), 0);
});

onPage("planted", "advice leads to the line that belongs in a region", async (tab) => {
  assert.match(await tab.text("#advice"), /region.*1,280,000 requests/);
  await tab.choose("#advice", "src/cfg.rs:21");
  assert.deepEqual(await tab.column("lines", "requests", "tfoot"), [1_280_000]);
  assert.ok(await isInSight(tab, "#lines [aria-current]"));
});

onPage("killed", "a run that was cut short says so first, with what was open", async (tab) => {
  assert.match(await tab.text("main > :first-child"), /cut short.*SIGTERM.*opt > alias, on the unit f512/);
  assert.ok((await tab.boxes("#cut-short"))[0].bottom < tab.device.height);
  await tab.choose("#cut-short", "opt > alias");
  assert.deepEqual(await linesIn(tab, "lines"), [MATRIX]);
});

onPage("no-passes", "a program with no passes is told to name some, and not to record what needs them", async (tab) => {
  assert.match(await tab.text("#missing"), /name .*passes/i);
  assert.doesNotMatch(await tab.text("main"), /timeline|unit\(|REGIONSCOPE_STATS|add time|types/);
});

onPage("plain", "whatever was not recorded names the option that records it", async (tab) => {
  const code = (await tab.texts("#missing code")).join(" ");
  for (const option of ["types", "timeline", "sites", "REGIONSCOPE_STATS", "time "]) assert.ok(code.includes(option), option);
});

onPage("planted", "an unusual unit is named with its factor and its line, and has a point of its own", async (tab) => {
  assert.deepEqual(await passesIn(tab, "unusual"), ["huge`switch`"]);
  assert.ok(isNear((await tab.column("unusual", "times too large"))[0], 500));
  assert.match((await tab.texts("#unusual tbody"))[0], /opt > cfg.*src\/cfg\.rs:21/);
  await tab.choose("#growth", "opt > cfg");
  assert.equal(await tab.count("#growth .plot .unusual"), 1);
  assert.match(await tab.text("#growth .readout"), /^huge`switch`, of size 64, took 30\.5 MB/);
});

onPage("planted", "growth is plotted on logarithmic axes, with the fit through its points", async (tab) => {
  assert.match(await tab.text("#growth"), /opt > alias: slope 2\.00.*Size 512 took 2\.0 MB \(2,097,152 bytes\).*steep 2\.00/);
  const dots = (await tab.boxes("#growth .plot .dot")).map(({ x, y, width }) => [x + width / 2, y + width / 2]);
  const meet = (a, b) => a.every((value, axis) => isNear(value, b[axis], 3));
  const steps = dots.slice(1).map(([x, y], index) => [x - dots[index][0], y - dots[index][1]]);
  assert.ok(dots.length === 8 && steps.every((step) => meet(step, steps[0])), `${steps}`);
  const [[fit], [linear]] = [await tab.boxes("#growth line.fitted"), await tab.boxes("#growth line.linear")];
  assert.ok(meet([fit.left, fit.bottom], dots[3]) && meet([fit.right, fit.top], dots[7]));
  assert.ok(isNear(2 * linear.height, fit.height, 4));
});

onPage("changed", "a baseline shows the change in the process's peak and in an exponent", async (tab) => {
  assert.match(await tab.text("#overall"), /peak \+1\.6 MB \+47\.1%/);
  assert.match(await tab.text("#overall"), /growth exponent.*opt > alias \+1\.00 2\.00/);
});

onPage("changed", "the first columns of changes are those of heap and regions together", async (tab) => {
  assert.deepEqual(await passesIn(tab, "changes"), ["opt", "opt > alias", "parse"]);
  assert.match(await tab.text("#changes table"), /^pass allocated change .*opt \+2\.0 MB.*parse -400\.0 kB/);
  assert.deepEqual(await linesIn(tab, "changed-lines"), [MATRIX, "src/parse.rs:10"]);
  assert.deepEqual(inKb(await tab.column("changed-lines", "allocated change")), [2000, -300]);
});

onPage("changed", "the flame graph is coloured by change", async (tab) => {
  const colours = new Map(await tab.all(".flame button, #flame .legend li", (node) =>
    [node.textContent, getComputedStyle(node.querySelector(".swatch") ?? node).backgroundColor]));
  assert.equal(colours.get("alias+2.0 MB"), colours.get("doubled or new"));
  assert.ok(colours.has("parse-400.0 kB") && colours.get("parse-400.0 kB") !== colours.get("doubled or new"));
});

onPage("changed-by-chance", "an estimate that moved by less than its margin is not called a change", async (tab) => {
  assert.deepEqual(await tab.texts(".flame .label > :last-child"), ["+20.0 kB", "unchanged", "unchanged", "unchanged"]);
});

onPage("unchanged", "a report compared with itself says that nothing changed", async (tab) => {
  assert.match(await tab.text("#changes"), /No pass changed/);
  assert.match(await tab.text("#changed-lines"), /Record both reports with sites/);
});
