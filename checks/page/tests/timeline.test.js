import { assert, isNear, onPage } from "./support.js";

const TOGETHER = "All threads together";
const reading = async (tab) => (await tab.texts("#timeline .readout"))[0];

for (const [page, charts] of [["scratch", 1], ["scratch-merged", 2], ["scratch-old", 1]]) {
  onPage(`${page}#view=timeline`, "a pass that fills and frees scratch is drawn up to its highest level", async (tab) => {
    assert.deepEqual(await tab.texts("#timeline .readout"), Array(charts).fill("At the highest level of scratch: 340.0 kB (348,160 bytes)."));
    const [plots, lines] = [await tab.boxes("#timeline .plot"), await tab.boxes("#timeline polyline")];
    plots.forEach((plot, index) => assert.ok(isNear(lines[index].top, plot.top, 4)));
  });
}

onPage("planted#view=timeline", "threads that start at different times share one axis, under the level of all", async (tab) => {
  const [plot] = await tab.boxes("#timeline .plot");
  const at = (ms) => plot.left + (plot.width * ms) / 100;
  const starts = (await tab.boxes("#timeline polyline")).map(({ left }) => left);
  assert.deepEqual(starts.map((left, index) => isNear(left, at([0, 0, 50][index]), 4)), [true, true, true]);
  assert.equal(await reading(tab), "At 70 ms, the peak: 4.9 MB (5,120,000 bytes).");
  const [cursor] = await tab.boxes(".level .cursor");
  assert.ok(isNear(cursor.left + cursor.width / 2, at(70)) && isNear(cursor.top + cursor.height / 2, plot.top));
});

onPage("planted#view=timeline", "a point between readings gives the nearest, and keys move from one to the next", async (tab) => {
  const atPeak = await reading(tab);
  await tab.choose("#timeline", TOGETHER, 0.42);
  assert.equal(await reading(tab), "At 50 ms: 1,000.0 kB (1,024,000 bytes).");
  await tab.press("#timeline", TOGETHER, "Home", "ArrowRight");
  assert.match(await reading(tab), /^At 20 ms/);
  assert.equal((await tab.all(".level", (plot) => plot.ariaValueText))[0], await reading(tab));
  await tab.press("#timeline", TOGETHER, "Escape");
  assert.equal(await reading(tab), atPeak);
});

onPage("threads", "the timeline of a recorded run gives the same peak as the first view", async (tab) => {
  const peak = await tab.text("#figures [aria-pressed=true] b");
  await tab.view("Timeline");
  // On a busy machine, one worker may have done all the work.
  assert.match(await tab.text("#timeline"), new RegExp(`together(, was| at most) ${peak}`));
});
