import { MATRIX, assert, inKb, isInSight, isNear, linesIn, onPage, passesIn, sum } from "./support.js";

const values = async (tab, selector) => inKb(await tab.all(selector, (node) => Number(node.dataset.value)));

onPage("planted", "the page opens with who held the peak, and areas are shares", async (tab) => {
  assert.equal((await tab.texts("h2"))[0], "Who held the peak");
  assert.ok(await isInSight(tab, ".holder .pass"));
  assert.match(await tab.text("#holders"), /good to 50\.0 kB.*opt > alias 3\.9 MB 80\.0% matrix\.rs:42/);
  const held = await values(tab, ".holder .pass");
  assert.deepEqual(held, [4000, 700, 300]);
  const areas = (await tab.boxes(".holder")).map(({ width, height }) => width * height);
  areas.forEach((area, index) => assert.ok(isNear(area / sum(areas), held[index] / 5000, 0.002)));
});

onPage("planted", "one click in the picture reaches the pass and the line, with its callers", async (tab) => {
  await tab.choose("#holders", /matrix\.rs:42/);
  assert.deepEqual(await tab.all("#lines select", (select) => select.value), ["opt > alias"]);
  assert.deepEqual(await linesIn(tab, "lines"), [MATRIX, "src/solve.rs:7", "src/refine.rs:8"]);
  assert.deepEqual(inKb(await tab.column("lines", "held at the peak")), [4000, 3000, 1000]);
  assert.ok(await isInSight(tab, "#lines [aria-current]"));
});

onPage("planted", "the pictures and the tables switch between the four figures", async (tab) => {
  const firstOf = async (selector) => (await tab.all(selector, (node) => node.ariaLabel.split(": ")[0]))[0];
  const expected = [
    ["held at the end", "opt", "src/opt.rs:90", 300 * 1024],
    ["allocated", "opt > cfg", "src/cfg.rs:21", 45_000 * 1024],
    ["requests", "opt > cfg", "src/cfg.rs:21", 1_280_199],
    ["held at the peak", "opt > alias", MATRIX, 5000 * 1024],
  ];
  for (const [figure, pass, line, whole] of expected) {
    await tab.choose("#figures", new RegExp(`^${figure}`));
    assert.equal(await firstOf(".holder .pass"), pass);
    assert.equal((await linesIn(tab, "lines"))[0], line);
    assert.equal((await tab.all(".flame button", (node) => Number(node.dataset.value)))[0], whole);
    assert.equal(sum(await tab.column("passes", "self")), whole);
    assert.equal((await tab.texts("#passes thead .chosen:not([hidden])"))[0], figure);
  }
});

onPage("planted", "a pass's own lines can be seen apart from those of the passes nested in it", async (tab) => {
  await tab.choose("#passes", "opt");
  assert.deepEqual(await linesIn(tab, "lines"), [MATRIX, "src/opt.rs:90"]);
  await tab.choose("#lines", "Without nested passes");
  assert.deepEqual(await linesIn(tab, "lines"), ["src/opt.rs:90"]);
  await tab.choose("#passes", "encode");
  assert.match(await tab.text("#lines"), /encode held nothing at the peak/);
});

onPage("planted", "a closure and its caller on the same line each have their own name, once", async (tab) => {
  await tab.choose("#figures", /^allocated/);
  await tab.choose("#lines", "Callers of src/cfg.rs:21");
  const names = await tab.texts("#lines .frame small");
  assert.deepEqual(names.slice(1, 4), ["{closure}", "run", "main"]);
});

onPage("planted", "the peak by region is the process's peak, and the page has no other", async (tab) => {
  assert.deepEqual(await passesIn(tab, "regions"), ["<heap>", "ast"]);
  assert.deepEqual(inKb(await tab.column("regions", "bytes", "tfoot")), [5000]);
  assert.deepEqual(inKb(await tab.column("passes", "peak", "tfoot")), [5000]);
  assert.doesNotMatch(await tab.text("main"), /one (thread|family)/i);
});

onPage("planted", "heap bytes, region bytes and adopted bytes each have a column", async (tab) => {
  assert.deepEqual(await passesIn(tab, "passes"), ["parse", "opt", "alias", "cfg", "encode"]);
  assert.deepEqual(inKb(await tab.column("passes", "adopted")), [0, 1000, 1000, 0, 0]);
  await tab.choose("#passes", "By kind of memory");
  assert.deepEqual(inKb(await tab.column("passes", "heap allocated")), [600, 44_300, 4000, 40_000, 0]);
  assert.deepEqual(inKb(await tab.column("passes", "regions allocated")), [100, 0, 0, 0, 0]);
});

onPage("old", "a report from before holders were recorded opens with who allocated", async (tab) => {
  assert.equal((await tab.texts("#holders h2"))[0], "Who allocated the most");
  assert.doesNotMatch(await tab.text("#figures"), /held/);
  assert.equal(sum(await tab.column("passes", "self")), (await tab.column("passes", "allocated", "tfoot"))[0]);
});

onPage("full", "a recorded run leads from a pass to the file that implements it", async (tab) => {
  await tab.choose("#figures", /^allocated/);
  await tab.choose("#passes", "cfg");
  assert.match((await linesIn(tab, "lines"))[0], /passes\/cfg\.rs:\d+$/);
  assert.match(await tab.text("#growth h3"), /^opt > cfg: /);
});
