import { MATRIX, assert, inKb, isInSight, isNear, linesIn, onPage, passesIn, settledText, sum } from "./support.js";

const values = async (tab, selector) => inKb(await tab.all(selector, (node) => Number(node.dataset.value)));

onPage("planted", "the page opens with who held the peak, and areas are shares", async (tab) => {
  assert.equal((await tab.texts("h2"))[0], "Who held the peak");
  assert.ok(await isInSight(tab, ".holder .pass"));
  assert.match(await tab.text("#holders"), /within 50\.0 kB.*opt > alias 3\.9 MB 80\.0% matrix\.rs ?:42/);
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
    await tab.view("Overview");
    await tab.choose("#figures", new RegExp(`^${figure}`));
    assert.equal(await firstOf(".holder .pass"), pass);
    await tab.view("Lines");
    assert.equal((await linesIn(tab, "lines"))[0], line);
    await tab.view("Flame graph");
    assert.equal((await tab.all(".flame button", (node) => Number(node.dataset.value)))[0], whole);
    await tab.view("Passes");
    assert.equal(sum(await tab.column("passes", "self")), whole);
    assert.equal((await tab.texts("#passes thead .chosen:not([hidden])"))[0], figure);
  }
});

onPage("planted#view=passes", "a pass's own lines can be seen apart from those of the passes nested in it", async (tab) => {
  await tab.choose("#passes", "opt");
  assert.deepEqual(await linesIn(tab, "lines"), [MATRIX, "src/opt.rs:90"]);
  await tab.choose("#lines", "Without nested passes");
  assert.deepEqual(await linesIn(tab, "lines"), ["src/opt.rs:90"]);
  await tab.view("Passes");
  await tab.choose("#passes", "encode");
  assert.match(await tab.text("#lines"), /encode held nothing at the peak/);
});

onPage("planted#view=lines", "a closure and its caller on the same line each have their own name, once", async (tab) => {
  await tab.choose("#figures", /^allocated/);
  await tab.choose("#lines", "Callers of src/cfg.rs:21");
  const names = await tab.texts("#lines .frame small");
  assert.deepEqual(names.slice(1, 4), ["{closure}", "run", "main"]);
});

onPage("planted#view=regions", "the peak by region is the process's peak, and the page has no other", async (tab) => {
  assert.deepEqual(await passesIn(tab, "regions"), ["<heap>", "ast"]);
  assert.deepEqual(inKb(await tab.column("regions", "bytes", "tfoot")), [5000]);
  await tab.view("Passes");
  assert.deepEqual(inKb(await tab.column("passes", "peak", "tfoot")), [5000]);
});

onPage("planted#view=passes", "heap bytes, region bytes and what other threads did meanwhile each have a column", async (tab) => {
  assert.deepEqual(await passesIn(tab, "passes"), ["parse", "opt", "alias", "cfg", "encode"]);
  assert.deepEqual(inKb(await tab.column("passes", "other threads")), [0, 1000, 1000, 0, 0]);
  assert.match(await tab.text("#passes dl"), /other threads: what other threads did meanwhile/);
  await tab.choose("#passes", "By kind of memory");
  assert.deepEqual(inKb(await tab.column("passes", "heap allocated")), [600, 44_300, 4000, 40_000, 0]);
  assert.deepEqual(inKb(await tab.column("passes", "regions allocated")), [100, 0, 0, 0, 0]);
});

onPage("planted", "the picture says which bytes are what other threads did meanwhile", async (tab) => {
  assert.match(await tab.text("#holders"), /Of what opt > alias allocated, 25\.0% is what other threads did meanwhile/);
});

onPage("old", "a report from before holders were recorded opens with who allocated", async (tab) => {
  assert.equal((await tab.texts("#holders h2"))[0], "Who allocated the most");
  assert.doesNotMatch(await tab.text("#figures"), /held/);
  await tab.view("Passes");
  assert.equal(sum(await tab.column("passes", "self")), (await tab.column("passes", "allocated", "tfoot"))[0]);
});

onPage("full#view=passes", "a recorded run leads from a pass to the file that implements it", async (tab) => {
  await tab.choose("#figures", /^allocated/);
  await tab.choose("#passes", "cfg");
  assert.match((await linesIn(tab, "lines"))[0], /passes\/cfg\.rs:\d+$/);
});

onPage("full", "choosing a pass changes no other view", async (tab) => {
  async function others() {
    const texts = [];
    await tab.inEachView(async (name) => name !== "Lines" && texts.push(await settledText(tab)));
    return texts;
  }
  const before = await others();
  await tab.view("Passes");
  await tab.choose("#passes", "cfg");
  assert.deepEqual(await tab.all("#lines select", (select) => select.value), ["opt > cfg"]);
  assert.deepEqual(await others(), before);
});

onPage("groups", "the picture of 30 groups of 20 passes leads to the holder", async (tab) => {
  const held = await values(tab, ".holder .pass");
  assert.ok(held.length === 30 && held[0] < sum(held) / 20);
  assert.match(await tab.text(".holder:first-child"), /^group 12/);
  await tab.choose("#holders", /^20 small passes in group 12/);
  assert.match(await tab.text("#holders .zoom p"), /^group 12: 2\.1 MB/);
  assert.match(await tab.text(".holder:first-child"), /^pass 7 200\.0 kB/);
  await tab.choose("#holders", /^group 12 > pass 7/);
  assert.deepEqual((await passesIn(tab, "passes")).slice(0, 2), ["group 12", "pass 7"]);
});

onPage("many-small", "a tile that zooming would not divide leads to the table of its passes", async (tab) => {
  await tab.choose("#holders", /^9,000 small passes in compile/);
  assert.deepEqual((await passesIn(tab, "passes")).slice(0, 2), ["compile", "f0"]);
});

onPage("deep", "a narrow tile keeps its line's number", async (tab) => {
  const labels = await tab.all(".line code", (code) => {
    const [file, number] = code.children;
    const isWhole = number.scrollWidth <= number.clientWidth && number.getBoundingClientRect().right <= code.getBoundingClientRect().right + 0.5;
    return code.checkVisibility() && { isNarrow: file.scrollWidth > file.clientWidth, number: isWhole && number.textContent };
  });
  assert.ok(labels.some((label) => label?.isNarrow));
  for (const { number } of labels.filter(Boolean)) assert.match(number, /^:10\d\d$/);
});

onPage("deep#view=passes", "each of twelve nested passes shows its depth, by its indent or in figures", async (tab) => {
  const indents = (await tab.boxes("#passes .toggle")).map(({ left }) => left);
  const texts = await tab.texts("#passes tbody th");
  texts.forEach((text, depth) => assert.ok(!depth || indents[depth] > indents[depth - 1] || text === `depth ${depth}p${depth}`, text));
  assert.equal(texts.length, 12);
});

onPage("named-threads#view=threads", "bytes are shown by the name of their thread", async (tab) => {
  assert.deepEqual([await passesIn(tab, "threads"), inKb(await tab.column("threads", "bytes"))], [["worker-#", "main"], [4000, 1000]]);
  await tab.choose("#figures", /^allocated/);
  assert.deepEqual(await passesIn(tab, "threads"), ["main", "worker-#"]);
});

onPage("resident", "the picture shows which pass raised resident memory", async (tab) => {
  await tab.choose("#figures", /^added to the resident peak/);
  assert.deepEqual(await values(tab, ".holder .pass"), [80_000, 10_000, 1000]);
  assert.match(await tab.text("#holders"), /^Who raised resident memory.*peaked at 97\.7 MB.*compile > codegen/);
});
