import { assert, button, filterBox, namesIn, onPage, settled, textOf } from "./support.js";

const typesMenu = (page) => page.locator("#types").getByRole("combobox");

async function everything(page) {
  await settled(page);
  return [await filterBox(page).inputValue(), await typesMenu(page).inputValue(), await textOf(page, "main")];
}

async function workTheControls(page) {
  await filterBox(page).pressSequentially("dead");
  await typesMenu(page).selectOption({ label: "opt > dead code" });
  await button(page, "passes", "calls").click();
  await button(page, "passes", "Passes in opt").click();
  await page.locator("#flame").getByRole("button", { name: /^opt:/ }).click();
  await page.getByRole("button", { name: "Exact bytes" }).click();
}

onPage("full", "controls and figures agree after Back, Reload and from a shared link", async (page) => {
  const untouched = await everything(page);
  await workTheControls(page);
  const [chosen, link] = [await everything(page), page.url()];
  assert.notEqual(chosen[2], untouched[2]);
  assert.deepEqual(chosen.slice(0, 2), ["dead", "pass opt > dead code"]);

  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual(await everything(page), chosen);
  await page.reload();
  assert.deepEqual(await everything(page), chosen);
  const other = await page.context().newPage();
  await other.goto(link);
  assert.deepEqual(await everything(other), chosen);
});

onPage("full", "Back undoes the choice of a pass", async (page) => {
  const before = await everything(page);
  await button(page, "passes", "cfg").click();
  assert.equal(await typesMenu(page).inputValue(), "pass opt > cfg");
  await page.goBack();
  assert.deepEqual(await everything(page), before);
});

onPage("full", "a link made for another report shows the whole of this one", async (page) => {
  const before = await everything(page);
  await page.goto(`${page.url()}#types=pass+gone&lines=gone&zoom=gone&growth=gone&sort=gone&folded=gone&callers=%`);
  assert.deepEqual(await everything(page), before);
});

onPage("full", "a heading sorts, reverses and then restores the order", async (page) => {
  await button(page, "passes", "Passes in opt").click();
  const first = await namesIn(page, "passes");
  for (const expected of [first.toSorted(), first.toSorted().reverse(), first]) {
    await button(page, "passes", "pass").click();
    assert.deepEqual(await namesIn(page, "passes"), expected);
  }
});
