import { MATRIX, assert, inKb, isInSight, isNear, linesIn, onPage, passesIn } from "./support.js";

onPage("planted", "the first view has a few panels, and each other view is one step away", async (tab) => {
  assert.deepEqual(await tab.texts("h2"), ["Who held the peak", "What to change", "Worth knowing"]);
  assert.deepEqual(await tab.texts("#views button"), ["Overview", "Passes", "Flame graph", "Lines", "Growth", "Timeline", "Regions"]);
  assert.ok(await isInSight(tab, "#views"));
});

onPage("planted", "a pass that grows too fast is named, and growth has one word", async (tab) => {
  assert.match(await tab.text("#summary"), /opt > alias.*exponent.*2\.00/);
  await tab.inEachView(async () => assert.doesNotMatch(await tab.text("main"), /slope|size\^/));
});

onPage("planted", "code is in code font, and a name is never taken for code", async (tab) => {
  assert.deepEqual(await tab.texts("main > .warn code"), ["Heap"]);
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

onPage("twice", "advice for one line in two passes names the pass of each", async (tab) => {
  const places = await tab.texts("#advice .items > :nth-child(3n)");
  assert.deepEqual(places, ["first", "second"].map((pass) => `src/cfg.rs:21 edges in ${pass}`));
});

for (const page of ["killed", "killed-early"]) {
  onPage(page, "a killed run gives true reasons for what it lacks, and calls nothing a leak", async (tab) => {
    await tab.choose("#missing", /^What this report lacks/);
    assert.match(await tab.text("#missing"), /Lines were being recorded, but this save was made before they were read/);
    assert.doesNotMatch(await tab.text("main"), /Was profiling off|give each unit|Name the program|add time|set REGIONSCOPE_STATS/);
    await tab.inEachView(async () => {
      if (await tab.count("#figures")) await tab.choose("#figures", /^held when saved/);
      assert.match(await tab.text("main"), /^This run did not finish/);
      assert.doesNotMatch(await tab.text("main"), /leak|No unit was named|No sample/);
    });
  });
}

onPage("killed#view=passes", "a killed run has the times of the calls that had ended", async (tab) => {
  assert.deepEqual(await tab.column("passes", "time"), [5e6, 0, 0]);
});

onPage("terminated", "a run that was cut short says so first, with what was open", async (tab) => {
  assert.match(await tab.text("main > :first-child"), /cut short.*SIGTERM.*opt > alias, on the unit f512/);
  assert.ok((await tab.boxes("#cut-short"))[0].bottom < tab.device.height);
  await tab.choose("#cut-short", "opt > alias");
  assert.deepEqual(await linesIn(tab, "lines"), [MATRIX]);
});

onPage("no-passes", "a program with no passes is told to name some, and not to record what needs them", async (tab) => {
  await tab.choose("#missing", /^What this report lacks/);
  assert.equal(await tab.count("#views button"), 1);
  assert.match(await tab.text("#missing"), /name .*passes/i);
  assert.doesNotMatch(await tab.text("main"), /timeline|unit\(|REGIONSCOPE_STATS|add time|types/);
});

onPage("plain", "whatever was not recorded names the option that records it", async (tab) => {
  const code = (await tab.texts("#missing code")).join(" ");
  for (const option of ["types", "timeline", "sites", "REGIONSCOPE_STATS", "time "]) assert.ok(code.includes(option), option);
});

onPage("planted#view=growth", "an unusual unit is named with its factor and its line, and has a point of its own", async (tab) => {
  assert.deepEqual(await passesIn(tab, "unusual"), ["huge`switch`"]);
  assert.ok(isNear((await tab.column("unusual", "times too large"))[0], 500));
  assert.match((await tab.texts("#unusual tbody"))[0], /opt > cfg.*src\/cfg\.rs:21/);
  await tab.choose("#growth", "opt > cfg");
  assert.equal(await tab.count("#growth .plot .unusual"), 1);
  assert.match(await tab.text("#growth .readout"), /^huge`switch`, of size 64, took 30\.5 MB/);
});

onPage("planted#view=growth", "growth is plotted on logarithmic axes, with the fit through its points", async (tab) => {
  assert.match(await tab.text("#growth"), /opt > alias: exponent 2\.00.*Size 512 took 2\.0 MB \(2,097,152 bytes\).*steep 2\.00/);
  const dots = (await tab.boxes("#growth .plot .dot")).map(({ x, y, width }) => [x + width / 2, y + width / 2]);
  const meet = (a, b) => a.every((value, axis) => isNear(value, b[axis], 3));
  const steps = dots.slice(1).map(([x, y], index) => [x - dots[index][0], y - dots[index][1]]);
  assert.ok(dots.length === 8 && steps.every((step) => meet(step, steps[0])), `${steps}`);
  const [[fit], [linear]] = [await tab.boxes("#growth line.fitted"), await tab.boxes("#growth line.linear")];
  assert.ok(meet([fit.left, fit.bottom], dots[3]) && meet([fit.right, fit.top], dots[7]));
  assert.ok(isNear(2 * linear.height, fit.height, 4));
});
