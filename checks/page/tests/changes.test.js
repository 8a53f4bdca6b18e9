import { MATRIX, assert, inKb, isInSight, isNear, linesIn, onPage, passesIn } from "./support.js";

onPage("changed", "with a baseline, the change is on the first screen", async (tab) => {
  assert.match(await tab.text("#figures"), /peak \+1\.5 MB/);
  assert.ok(await isInSight(tab, "#figures") && await isInSight(tab, "#changes tbody tr"));
  assert.match(await tab.text("#changes"), /growth exponent of opt > alias rose from 1\.00 to 2\.00/);
});

onPage("changed", "the graph and the table have the same figure for each pass, a replaced one included", async (tab) => {
  await tab.choose("#figures", /^allocated/);
  const [passes, changes] = [await passesIn(tab, "changes"), inKb(await tab.column("changes", "change"))];
  const changeOf = (name) => changes[passes.findIndex((pass) => pass.includes(name))];
  assert.deepEqual(["alias", "parse", "write"].map(changeOf), [2000, -400, -70]);
  const widths = (await tab.boxes("#changes .bar i")).map(({ width }) => width);
  assert.equal(widths.length, changes.length);
  widths.forEach((width, index) => assert.ok(isNear(width, (widths[0] * Math.abs(changes[index])) / 2000)));
  assert.deepEqual(await linesIn(tab, "changed-lines"), [MATRIX, "src/parse.rs:10"]);
  assert.deepEqual(inKb(await tab.column("changed-lines", "change")), [2000, -300]);
});

onPage("freed-less", "a negative figure has no percentage, and is not new", async (tab) => {
  await tab.choose("#figures", /^retained/);
  assert.deepEqual(inKb(await tab.column("changes", "change")), [60]);
  assert.doesNotMatch((await tab.texts("#changes tbody, #changes .title")).join(), /%|new/);
});

onPage("unchanged", "a report compared with itself says that nothing changed", async (tab) => {
  assert.match(await tab.text("#changes"), /No pass changed.*Record both reports with sites/);
});

onPage("noisy#compared=allocated", "a change shows its measured noise, and one within its noise is left out", async (tab) => {
  assert.deepEqual((await passesIn(tab, "changes")).filter((pass) => /alias|parse/.test(pass)), ["opt > alias"]);
  const [noise] = inKb(await tab.column("changes", "noise"));
  assert.ok(noise > 10 && noise < 200, `${noise} kB`);
});

onPage("snapshots", "two snapshots of one run open with what is held now that was not before", async (tab) => {
  assert.equal(await tab.text("#changes h2"), "Change in “held at end” since the earlier snapshot “earlier”");
  assert.deepEqual([await passesIn(tab, "changes"), await linesIn(tab, "changed-lines")], [["opt"], ["src/opt.rs:90"]]);
});
