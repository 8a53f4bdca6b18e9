import { assert, isNear, onPage } from "./support.js";

const LEVEL = "Live bytes of the process";
const reading = (tab) => tab.text("#timeline .readout");

onPage("planted", "threads that start at different times share one axis, under the process's level and its peak", async (tab) => {
  const [plot] = await tab.boxes("#timeline .level");
  const at = (ms) => plot.left + (plot.width * ms) / 100;
  const starts = (await tab.boxes(".stretch")).map(({ left }) => left);
  assert.deepEqual(starts.map((left, index) => isNear(left, at([0, 20, 50, 80][index]), 3)), [true, true, true, true]);
  assert.equal(await tab.text("#timeline .point-label"), "peak 4.9 MB");
  assert.equal(await reading(tab), "At 70 ms, its peak, the process held 4.9 MB (5,120,000 bytes).");
  const [cursor] = await tab.boxes(".level .cursor");
  assert.ok(isNear(cursor.left + cursor.width / 2, at(70)) && isNear(cursor.top + cursor.height / 2, plot.top));
});

onPage("planted", "a point inside a long scope reads only what was measured", async (tab) => {
  await tab.choose("#timeline", LEVEL, 0.42);
  assert.equal(await reading(tab), "At 50 ms, when alias began, the process held 1,000.0 kB (1,024,000 bytes).");
  for (const across of [0.3, 0.9]) {
    await tab.choose("#timeline", "Passes of thread 1", across);
    assert.match(await reading(tab), /^opt ran from 20 ms to 100 ms .* 100\.0 kB at its start, 700\.0 kB at most and 200\.0 kB at its end\.$/);
  }
});

onPage("planted", "the keys move from reading to reading, and Escape goes back to the peak", async (tab) => {
  const atPeak = await reading(tab);
  await tab.press("#timeline", LEVEL, "Home");
  assert.match(await reading(tab), /^At 0 ms, when parse began/);
  assert.deepEqual(await tab.all(".level", (plot) => plot.ariaValueText), [await reading(tab)]);
  await tab.press("#timeline", LEVEL, "ArrowRight");
  assert.match(await reading(tab), /^At 20 ms/);
  await tab.press("#timeline", LEVEL, "Escape");
  assert.equal(await reading(tab), atPeak);
});

onPage("threads", "a recorded run has one level and one peak for all its threads", async (tab) => {
  assert.equal(await tab.count("#timeline .level"), 1);
  assert.ok((await tab.count("#timeline .lane")) > 1);
  const [marked, held] = await tab.all("#figures [aria-pressed=true] [data-value], .point-label [data-value]", (node) => node.dataset.value);
  assert.equal(marked, held);
  assert.match(await tab.text("#passes"), /Times are added up over all threads/);
});
