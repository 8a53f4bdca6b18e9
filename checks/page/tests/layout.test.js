import { EVERY_PANEL, PHONE, assert, onPage, settled } from "./support.js";

/** Text that sticks out of its panel or is partly hidden. A frame's name may be, since it ends in an ellipsis. */
function cutText() {
  const cut = [];
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (text.parentElement.matches(".label > :first-child")) continue;
    const range = new Range();
    range.selectNode(text);
    const box = range.getBoundingClientRect();
    const frame = text.parentElement.closest(".label, .card, section").getBoundingClientRect();
    const isInSight = box.width > 0 && box.top < frame.bottom;
    if (isInSight && (box.left < frame.left - 0.5 || box.right > frame.right + 0.5)) cut.push(text.data);
  }
  return document.documentElement.scrollWidth > document.documentElement.clientWidth ? ["the page", ...cut] : cut;
}

for (const name of EVERY_PANEL) {
  onPage(name, "no figure is cut at any width, rounded or exact", async (page) => {
    for (const _ of ["rounded", "exact"]) {
      for (const width of [320, 375, 700, 1000, 1440]) {
        await page.setViewportSize({ width, height: 800 });
        await settled(page);
        assert.deepEqual(await page.evaluate(cutText), [], `${width} px`);
      }
      await page.getByRole("button", { name: "Exact bytes" }).click();
    }
  });

  onPage(name, "on a phone, every column comes to stand beside the names", async (page) => {
    for (const table of await page.locator(".table").all()) {
      const unseen = new Set(await table.locator("thead th").allTextContents());
      for (let turns = unseen.size; unseen.size && turns > 0; turns--) {
        const shown = await table.locator("thead th:visible").allTextContents();
        assert.ok(shown.length > 1 && (await table.locator("th").first().isVisible()), `${shown}`);
        assert.deepEqual(await page.evaluate(cutText), []);
        for (const heading of shown) unseen.delete(heading);
        if (unseen.size) await table.getByRole("button", { name: "Next columns" }).tap();
      }
      assert.deepEqual([...unseen], []);
    }
  }, PHONE);

  onPage(name, "on a phone, every control has a name and room for a finger", async (page) => {
    const tooSmall = await page.locator("button, input, select, [role=slider]").evaluateAll((controls) => controls
      .filter((control) => control.checkVisibility())
      // A frame's width is its figure. The table of passes leads to the same places.
      .filter((control) => control.offsetHeight < 44 || (control.offsetWidth < 44 && !control.closest(".flame")))
      .map((control) => control.outerHTML));
    assert.deepEqual(tooSmall, []);
    const controls = (await page.locator("body").ariaSnapshot()).match(/- '?(button|searchbox|combobox|slider).*/g);
    assert.deepEqual(controls.filter((control) => !/ ".*\w.*"/.test(control)), []);
  }, PHONE);
}
