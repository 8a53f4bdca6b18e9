import { EVERY_VIEW, assert, onPage } from "./support.js";

/** Text that sticks out of its panel or is partly hidden. A name in a picture may be, since it ends in an ellipsis. */
function cutText() {
  const cut = [];
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (text.parentElement.closest(".label > :first-child, .words > :not(.amount)")) continue;
    const range = new Range();
    range.selectNode(text);
    const box = range.getBoundingClientRect();
    const frame = text.parentElement.closest(".label, .amount, #figures button, section, main").getBoundingClientRect();
    const isInSight = box.width > 0 && box.top < frame.bottom - 1;
    if (isInSight && (box.left < frame.left - 0.5 || box.right > frame.right + 0.5)) cut.push(text.data);
  }
  return document.documentElement.scrollWidth > document.documentElement.clientWidth ? ["the page", ...cut] : cut;
}

for (const page of EVERY_VIEW) {
  onPage(page, "no figure is cut at any width, rounded or exact", async (tab) => {
    try {
      for (const width of [320, 700, 1000, 1440]) {
        await tab.resize(width);
        for (const _ of ["rounded", "exact"]) {
          await tab.inEachView(async (view) => assert.deepEqual(await tab.page.evaluate(cutText), [], `${view} at ${width} px`));
          await tab.press("header", "Exact bytes", "Enter");
        }
      }
    } finally {
      await tab.resize(tab.device.width);
    }
  }, "desktop");

  onPage(page, "every column comes to stand beside the names", (tab) => tab.inEachView(async () => {
    const headings = (selector) => tab.all(`thead ${selector}`, (cell) => `${[...document.querySelectorAll("table")].indexOf(cell.closest("table"))} ${cell.textContent}`);
    const unseen = new Set(await headings("th"));
    for (let turns = 12; unseen.size && turns > 0; turns--) {
      assert.deepEqual(await tab.page.evaluate(cutText), []);
      assert.equal(await tab.count("th:first-child[hidden]"), 0);
      for (const heading of await headings("th:not([hidden])")) unseen.delete(heading);
      await tab.all("[aria-label='Next columns']", (button) => button.click());
    }
    assert.deepEqual([...unseen], []);
  }), "phone");

  onPage(page, "every control has a name and room for a finger", (tab) => tab.inEachView(async () => {
    const faults = await tab.all("button, input, select, [role=slider]", (control) => {
      const hasName = /\w/.test(control.ariaLabel ?? control.textContent);
      // In a picture, a control's size is its figure. The tables lead to the same places.
      const hasRoom = control.closest(".flame, .holders") || (control.offsetHeight >= 44 && control.offsetWidth >= 44);
      return control.checkVisibility() && !(hasName && hasRoom) && control.outerHTML;
    });
    assert.deepEqual(faults.filter(Boolean), []);
  }), "phone");
}

onPage("large", "a report of 10,000 rows and 20,000 stacks draws only what a screen can show", async (tab) => {
  await tab.choose("#figures", /^requests/);
  await tab.choose("#holders", /^src\/module0\.rs/);
  assert.ok((await tab.count("#lines [aria-current]")) === 1);
  await tab.inEachView(async (view) => assert.ok((await tab.count("main *")) < 3000, view));
});
