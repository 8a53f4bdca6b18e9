import { readFileSync } from "node:fs";
import { FOLDER } from "../paths.js";
import { ALL_BYTES, EVERY_PANEL, PHONE, assert, button, bytesIn, onPage, settled, textOf } from "./support.js";

const focusedName = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
const chartOf = (page) => page.locator("#timeline").getByRole("slider", { name: "Live bytes of track 1, heap" });
const reading = (page) => textOf(page, "#timeline .readout >> nth=0");

onPage("full", "the chart labels its peak, and reads out by key and by mouse", async (page) => {
  const { spans } = JSON.parse(readFileSync(`${FOLDER}/full.json`)).tracks[0];
  const peak = Math.max(...spans.map((span) => span.heap.most_live));
  assert.match(await textOf(page, "#timeline .point-label >> nth=0"), /^peak [\d.,]+ [kM]?B$/);
  const atPeak = await reading(page);
  assert.ok(atPeak.includes(`${peak.toLocaleString("en")} bytes`), atPeak);

  await page.locator("#timeline-title").focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Home");
  const atStart = await reading(page);
  assert.match(atStart, /bytes?\)? live at 0 ms, while .+ ran/);
  assert.equal(await chartOf(page).getAttribute("aria-valuetext"), atStart);
  await page.keyboard.press("ArrowRight");
  assert.notEqual(await reading(page), atStart);
  await page.keyboard.press("Escape");
  assert.equal(await reading(page), atPeak);
  await chartOf(page).hover({ position: { x: 1, y: 50 } });
  assert.equal(await reading(page), atStart);
});

onPage("full", "a tap reads the chart, and a drag leaves nothing over the page", async (page) => {
  const elements = await page.locator("body *:visible").count();
  await chartOf(page).tap({ position: { x: 100, y: 50 } });
  const [tapped, { x, y }] = [await reading(page), await chartOf(page).boundingBox()];
  const touch = await page.context().newCDPSession(page);
  for (const [type, offset] of [["touchStart", 100], ["touchMove", 150], ["touchMove", 200], ["touchEnd"]]) {
    await touch.send("Input.dispatchTouchEvent", { type, touchPoints: offset ? [{ x: x + offset, y: y + 50 }] : [] });
  }
  await settled(page);
  assert.match(tapped, /bytes?\)? live at/);
  assert.notEqual(await reading(page), tapped);
  assert.equal(await page.locator("body *:visible").count(), elements);
}, PHONE);

onPage("full", "one tap gives every size to the byte", async (page) => {
  await page.getByRole("button", { name: "Exact bytes" }).tap();
  const sizes = await page.locator("span[data-bytes]").evaluateAll((all) => all.map((span) => [span.textContent, span.dataset.bytes]));
  assert.ok(sizes.length > 100);
  for (const [text, bytes] of sizes) assert.equal(text.replace(/[+, B]/g, ""), bytes);
}, PHONE);

onPage("full", "Enter zooms into a frame, Escape zooms out, and the focus stays", async (page) => {
  const frame = page.locator("#flame").getByRole("button", { name: /^opt > cfg:/ });
  const width = async () => (await frame.boundingBox()).width;
  const [narrow, whole] = [await width(), (await page.locator(".flame").boundingBox()).width];
  await frame.press("Enter");
  assert.equal(await width(), whole);
  await page.keyboard.press("Escape");
  assert.ok(narrow < (await width()) && (await width()) < whole);
  await page.keyboard.press("Escape");
  assert.equal(await width(), narrow);
  assert.match(await focusedName(page), /^opt > cfg:/);
});

onPage("full", "a heading of figures sorts the largest first", async (page) => {
  await button(page, "passes", "Passes in opt").click();
  const before = await bytesIn(page, "passes", ALL_BYTES);
  await page.locator("#passes thead").getByRole("button", { name: ALL_BYTES }).click();
  assert.deepEqual(await bytesIn(page, "passes", ALL_BYTES), before.toSorted((a, b) => b - a));
});

for (const name of EVERY_PANEL) {
  onPage(name, "Enter on a control that redraws its panel keeps the focus", async (page) => {
    const kinds = ["[aria-expanded]", "thead button", ".pager button", "[aria-pressed]", ".flame button"];
    for (const section of await page.locator("header, section").all()) {
      for (const kind of kinds) {
        const control = section.locator(`${kind}:visible`).last();
        if (!(await control.count())) continue;
        await control.focus();
        const before = await focusedName(page);
        await page.keyboard.press("Enter");
        await settled(page);
        assert.equal(await focusedName(page), before);
      }
    }
    for (const more = page.getByRole("button", { name: "Show more" }); await more.count(); ) {
      await more.first().press("Enter");
      assert.ok(await page.evaluate(() => document.activeElement.closest(".table")));
    }
  }, PHONE);
}
