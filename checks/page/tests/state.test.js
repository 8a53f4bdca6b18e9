import { FOLDER } from "../paths.js";
import { EVERY_PANEL, assert, onPage, passesIn } from "./support.js";

/** What the controls hold, and all the text but the readouts, which follow the pointer. */
async function everything(tab) {
  await tab.all(".readout", (readout) => void (readout.hidden = true));
  return [await tab.all("input, select", (control) => control.value), await tab.text("main")];
}

onPage("planted", "controls and figures agree after Reload and from a shared link", async (tab) => {
  const untouched = await everything(tab);
  await tab.choose("#figures", /^allocated/);
  await tab.choose("#holders", /^src\/cfg\.rs:21/);
  await tab.filter("opt");
  await tab.choose("#passes", "Passes in opt");
  await tab.choose(".flame", /^opt:/);
  await tab.press("header", "Exact bytes", "Enter");
  const [chosen, hash] = [await everything(tab), await tab.page.evaluate(() => location.hash)];
  assert.notEqual(chosen[1], untouched[1]);
  assert.deepEqual(chosen[0], ["opt", "opt > cfg"]);
  await tab.page.reload();
  assert.deepEqual(await everything(tab), chosen);
  await tab.open(`${FOLDER}/planted.html`, hash);
  assert.deepEqual(await everything(tab), chosen);
});

onPage("many-small", "Back returns the focus, and a list that was opened stays open", async (tab) => {
  await tab.press("#passes", /^Show more/, "Enter");
  assert.match(await tab.focused(), /^Show more/);
  const before = await everything(tab);
  await tab.press("#passes", "f100", "Enter");
  assert.equal(await tab.focused(), "Lines");
  await tab.back();
  assert.equal(await tab.focused(), "f100");
  assert.deepEqual(await everything(tab), before);
  await tab.page.reload();
  assert.deepEqual(await everything(tab), before);
});

onPage("planted", "a link made for another report shows the whole of this one", async (tab) => {
  const before = await everything(tab);
  const keys = ["figure", "types", "lines", "line", "zoom", "run", "growth", "sort", "folded", "passes+rows", "passes+column"];
  await tab.open(`${FOLDER}/planted.html`, `#${keys.map((key) => `${key}=gone&`).join("")}callers=%`);
  assert.deepEqual(await everything(tab), before);
});

onPage("planted", "a heading sorts, reverses and then restores the order", async (tab) => {
  await tab.choose("#passes", "Passes in opt");
  for (const expected of [["opt", "parse", "encode"], ["encode", "parse", "opt"], ["parse", "opt", "encode"]]) {
    await tab.choose("#passes", "held at the peak");
    assert.deepEqual(await passesIn(tab, "passes"), expected);
  }
});

onPage("planted", "one choice gives every size to the byte", async (tab) => {
  await tab.choose("header", "Exact bytes");
  const sizes = await tab.all("span[data-value][title]", (span) => [span.textContent.replace(/[, B]/g, ""), span.dataset.value]);
  assert.ok(sizes.length > 50);
  for (const [text, bytes] of sizes) assert.equal(text, bytes);
});

for (const page of EVERY_PANEL) {
  onPage(page, "Enter on a control that redraws its panel keeps the focus", async (tab) => {
    const kinds = ["[aria-expanded]", "thead button", ".pager button", "[aria-pressed]", ".flame button", ".table > .button"];
    const focusKey = () => tab.page.evaluate(() => document.activeElement.dataset.focus);
    for (const id of await tab.all("[data-panel]", (panel) => panel.id)) {
      for (const kind of kinds) {
        const isFocused = await tab.all(`#${id} ${kind}`, (control) => (control.focus(), document.activeElement === control));
        if (!isFocused.includes(true)) continue;
        const before = await focusKey();
        await tab.page.keyboard.press("Enter");
        assert.equal(await focusKey(), before, `${id} ${kind}`);
      }
    }
  }, "phone");
}
