import { FOLDER } from "../paths.js";
import { EVERY_VIEW, assert, isInSight, onPage, passesIn, settledText } from "./support.js";

const everything = async (tab) => [await tab.all("input, select", (control) => control.value), await settledText(tab)];
const hashOf = (tab) => tab.page.evaluate(() => location.hash);

onPage("planted#view=passes", "controls and figures agree after Reload and from a shared link", async (tab) => {
  const untouched = await everything(tab);
  await tab.choose("#figures", /^allocated/);
  await tab.filter("opt");
  await tab.choose("#passes", "Passes in opt");
  await tab.press("header", "Exact bytes", "Enter");
  const [chosen, hash] = [await everything(tab), await hashOf(tab)];
  assert.notEqual(chosen[1], untouched[1]);
  assert.deepEqual(chosen[0], ["opt"]);
  await tab.page.reload();
  assert.deepEqual(await everything(tab), chosen);
  await tab.open(`${FOLDER}/planted.html`, hash);
  assert.deepEqual(await everything(tab), chosen);
});

onPage("deep#view=lines&line=src/a_file_with_a_very_long_name.rs:1029", "a shared address opens at the place that was shared", async (tab) => {
  assert.match(await tab.text("tr[aria-current]"), /:1029/);
  assert.ok(await isInSight(tab, "tr[aria-current]") && (await tab.page.evaluate(() => scrollY)) > 0);
});

onPage("planted#view=passes", "Back undoes a sort, then a whole filter, and leaves dark mode on", async (tab) => {
  const background = () => tab.all("body", (body) => getComputedStyle(body).backgroundColor);
  const [light, untouched] = [await background(), await everything(tab)];
  await tab.filter("opt");
  const filtered = await everything(tab);
  await tab.choose("#passes", "pass");
  await tab.choose("header", "Light / dark");
  const dark = await background();
  assert.notDeepEqual(dark, light);
  for (const earlier of [filtered, untouched]) {
    await tab.back();
    assert.deepEqual([await everything(tab), await tab.count("[aria-sort]"), await background()], [earlier, 0, dark]);
  }
});

onPage("large#view=passes", "Back returns the focus, and a list that was opened stays open", async (tab) => {
  await tab.press("#passes", /^Show more/, "Enter");
  assert.match(await tab.focused(), /^Show more/);
  const before = await everything(tab);
  await tab.press("#passes", "pass 50", "Enter");
  assert.equal(await tab.focused(), "Lines");
  await tab.back();
  assert.equal(await tab.focused(), "pass 50");
  assert.deepEqual(await everything(tab), before);
  await tab.page.reload();
  assert.deepEqual(await everything(tab), before);
});

onPage("planted", "a link made for another report shows the whole of this one", async (tab) => {
  const keys = ["view", "figure", "within", "types", "lines", "line", "zoom", "run", "growth", "sort", "folded", "passes+rows", "passes+column"];
  async function everyView() {
    const seen = [await everything(tab)];
    await tab.inEachView(async () => seen.push(await everything(tab)));
    return seen;
  }
  const before = await everyView();
  await tab.open(`${FOLDER}/planted.html`, `#${keys.map((key) => `${key}=gone&`).join("")}callers=%`);
  assert.deepEqual(await everyView(), before);
});

onPage("planted#view=passes", "a heading sorts, reverses and then restores the order", async (tab) => {
  await tab.choose("#passes", "Passes in opt");
  for (const expected of [["opt", "parse", "encode"], ["encode", "parse", "opt"], ["parse", "opt", "encode"]]) {
    await tab.choose("#passes", "held at the peak");
    assert.deepEqual(await passesIn(tab, "passes"), expected);
  }
});

onPage("planted#view=passes", "one choice gives every size to the byte", async (tab) => {
  await tab.choose("header", "Exact bytes");
  const sizes = await tab.all("span[data-value][title]", (span) => [span.textContent.replace(/[, B]/g, ""), span.dataset.value]);
  assert.ok(sizes.length > 30);
  for (const [text, bytes] of sizes) assert.equal(text, bytes);
});

for (const page of EVERY_VIEW) {
  onPage(page, "Enter on a control that redraws its panel keeps the focus", (tab) => tab.inEachView(async () => {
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
  }), "phone");
}
