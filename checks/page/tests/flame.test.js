import { assert, isNear, onPage, sum } from "./support.js";

const widthOf = async (tab, frame) => (await (await tab.control(".flame", frame)).boundingBox()).width;

onPage("planted#view=flame", "Enter zooms into a frame, Escape zooms out, and the focus stays", async (tab) => {
  const alias = /^opt > alias:/;
  const [narrow, [{ width: whole }]] = [await widthOf(tab, alias), await tab.boxes(".flame")];
  await tab.press(".flame", alias, "Enter");
  assert.ok(isNear(await widthOf(tab, alias), whole));
  await tab.page.keyboard.press("Escape");
  assert.ok(isNear(await widthOf(tab, alias), (whole * 4000) / 4300));
  await tab.page.keyboard.press("Escape");
  assert.ok(isNear(await widthOf(tab, alias), narrow));
  assert.match(await tab.focused(), alias);
});

onPage("planted#view=flame", "the button that zooms out keeps the focus when nothing is left to undo", async (tab) => {
  await tab.press(".flame", /^opt:/, "Enter");
  await tab.press("#flame", "Zoom out", "Enter", "Enter");
  assert.equal(await tab.focused(), "Zoom out");
  assert.match(await tab.text("#flame .zoom p"), /^total:/);
});

onPage("many-small#view=flame", "9,000 small passes are grouped, and zooming into the groups reaches each one", async (tab) => {
  assert.equal(sum(await tab.all(".striped", (frame) => Number(frame.dataset.value))), 9000 * 1024);
  assert.ok(isNear(sum((await tab.boxes(".striped")).map(({ width }) => width)), (await tab.boxes(".flame"))[0].width));
  const inner = ".flame .striped:not([data-stand-in])";
  let zooms = 0;
  for (; zooms < 5 && (await tab.count(inner)); zooms++) await tab.all(`${inner}:last-child`, (frame) => frame.click());
  assert.ok(zooms < 5);
  await tab.press(".flame", /^compile > f\d+:/, "Enter", "Escape");
  assert.match(await tab.text("#flame .zoom p"), /^compile:/);
});

onPage("many-small#view=flame", "zooming into a striped frame says where you are, and its size", async (tab) => {
  await tab.choose(".flame", /^passes 1,126 to 2,250 by size in compile/);
  assert.equal(await tab.text("#flame .zoom p"), "passes 1,126 to 2,250 by size in compile: 1.1 MB (1,152,000 bytes) held at the peak, 12.5% of all.");
  assert.match(await tab.text(".flame [data-stand-in]"), /^passes 1,126 to 2,250 by size 1\.1 MB/);
});
