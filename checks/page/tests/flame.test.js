import { assert, isNear, onPage, sum } from "./support.js";

const widthOf = async (tab, frame) => (await (await tab.control(".flame", frame)).boundingBox()).width;

onPage("planted", "Enter zooms into a frame, Escape zooms out, and the focus stays", async (tab) => {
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

onPage("planted", "the button that zooms out keeps the focus when nothing is left to undo", async (tab) => {
  await tab.press(".flame", /^opt:/, "Enter");
  await tab.press("#flame", "Zoom out", "Enter", "Enter");
  assert.equal(await tab.focused(), "Zoom out");
  assert.match(await tab.text("#flame .readout"), /^total:/);
});

onPage("many-small", "9,000 small passes are grouped, and zooming into the groups reaches each one", async (tab) => {
  assert.equal(sum(await tab.all(".shared", (frame) => Number(frame.dataset.value))), 9000 * 1024);
  assert.ok(isNear(sum((await tab.boxes(".shared")).map(({ width }) => width)), (await tab.boxes(".flame"))[0].width));
  assert.match(await tab.text("#holders"), /9,000 smaller passes/);
  let zooms = 0;
  for (; zooms < 5 && (await tab.count(".shared")); zooms++) await tab.press(".flame", /small passes in compile/, "Enter");
  assert.ok(zooms < 5);
  assert.match(await tab.focused(), /^compile:/);
  await tab.press(".flame", /^compile > f0:/, "Enter", "Escape");
  assert.match(await tab.focused(), /^compile:/);
});
