import { KB } from "../planted.js";
import { assert, button, bytesIn, namesIn, onPage, settled, textOf } from "./support.js";

const MATRIX = "src/optimise/alias_analysis/matrix.rs:42";
const inKb = async (...where) => (await bytesIn(...where)).map((bytes) => bytes / KB);
const linesIn = (page, panel) => page.locator(`#${panel} tbody code`).allTextContents();

onPage("planted", "the summary names the peak, the line and the pass that grows too fast", async (page) => {
  const summary = await textOf(page, "#summary");
  for (const words of ["4.9 MB", "opt > alias", "f512", MATRIX, "2 workers"]) assert.ok(summary.includes(words), `${words}: ${summary}`);
  assert.match(await textOf(page, "#headline"), /Peak of the process\s+4\.9 MB[^]*Peak of one thread\s+100\.0 kB/);
  assert.match(await textOf(page, "#passes"), /alias\s+\?[^]*\? .*from_the_future/);
});

onPage("planted", "heap and region bytes stand side by side", async (page) => {
  assert.deepEqual(await namesIn(page, "passes"), ["encode", "opt", "alias?G", "parse"]);
  for (const [group, kB] of [["heap", [0, 4000, 4000, 500]], ["regions", [0, 0, 0, 100]], ["both", [0, 4000, 4000, 600]]]) {
    assert.deepEqual(await inKb(page, "passes", new RegExp(`^${group} allocated$`)), kB);
    assert.ok(await button(page, "passes", `${group} allocated`).isVisible());
  }
});

onPage("planted", "a click on a pass leads to its lines, and from a line to its callers", async (page) => {
  assert.deepEqual(await linesIn(page, "lines"), [MATRIX, "src/parse.rs:10", "<img src=x onerror=alert(1)>", "<remainder>"]);
  await button(page, "passes", "opt").click();
  await settled(page);
  const { y } = await page.locator("#lines tbody").boundingBox();
  assert.ok(y > 0 && y < page.viewportSize().height);
  assert.deepEqual(await linesIn(page, "lines"), [MATRIX]);
  await button(page, "lines", `Callers of ${MATRIX}`).click();
  await button(page, "lines", "Callers of src/solve.rs:7").click();
  await page.reload();
  assert.deepEqual(await linesIn(page, "lines"), [MATRIX, "src/solve.rs:7", "src/main.rs:3", "src/refine.rs:8"]);
  assert.deepEqual(await inKb(page, "lines", /^estimate$/), [4000, 3000, 3000, 1000]);
  await button(page, "passes", "encode").click();
  assert.match(await textOf(page, "#lines"), /No sample fell in encode/);
});

onPage("planted", "growth is plotted on logarithmic axes, with the fit through its points", async (page) => {
  assert.match(await textOf(page, "#growth"), /opt > alias: slope 2\.00[^]*opt > alias\s+steep 2\.00[^]*parse\s+1\.00/);
  assert.match(await textOf(page, "#growth .readout"), /Size 512 took 2\.0 MB \(2,097,152 bytes\)/);
  const boxes = (selector) => page.locator(selector).evaluateAll((all) => all.map((node) => node.getBoundingClientRect().toJSON()));
  const dots = (await boxes("#growth .plot .dot")).map(({ x, y, width }) => [x + width / 2, y + width / 2]);
  const isNear = (a, b) => a.every((value, axis) => Math.abs(value - b[axis]) < 2);
  const steps = dots.slice(1).map(([x, y], index) => [x - dots[index][0], y - dots[index][1]]);
  assert.ok(dots.length === 8 && steps.every((step) => isNear(step, steps[0])), `${steps}`);
  const [[fit], [linear]] = [await boxes("#growth line.fitted"), await boxes("#growth line.linear")];
  assert.ok(isNear([fit.left, fit.bottom], dots[3]) && isNear([fit.right, fit.top], dots[7]));
  assert.ok(isNear([2 * linear.height], [fit.height]));
  await button(page, "growth", "parse").click();
  assert.match(await textOf(page, "#growth h3"), /parse: slope 1\.00/);
});

onPage("planted", "a baseline shows what changed by pass, by line and in the flame graph", async (page) => {
  assert.deepEqual(await namesIn(page, "changes"), ["opt", "opt > alias", "parse"]);
  assert.deepEqual(await inKb(page, "changes", /^heap( allocated)? change$/), [2000, 2000, -300]);
  assert.deepEqual(await linesIn(page, "changed-lines"), [MATRIX, "src/parse.rs:10"]);
  assert.deepEqual(await inKb(page, "changed-lines", /^change$/), [2000, -300]);
  const colour = (locator) => locator.evaluate((node) => getComputedStyle(node).backgroundColor);
  const frame = (name) => page.locator("#flame").getByRole("button", { name });
  const doubled = page.locator("#flame .legend li", { hasText: "doubled" }).locator("i");
  assert.equal(await colour(frame(/^opt > alias:.*\+2\.0 MB/)), await colour(doubled));
  assert.notEqual(await colour(frame(/^parse:.*-300\.0 kB/)), await colour(doubled));
});

onPage("full", "a recorded run leads from a pass to the file that implements it", async (page) => {
  await button(page, "passes", "cfg").click();
  assert.match((await linesIn(page, "lines"))[0], /passes\/cfg\.rs:\d+$/);
  assert.match(await textOf(page, "#lines"), /The lines add up to [\d.]+% of the/);
  assert.match(await textOf(page, "#growth h3"), /^opt > cfg: slope \d\.\d\d$/);
});

onPage("unchanged", "a report compared with itself says that nothing changed", async (page) => {
  assert.match(await textOf(page, "#changes"), /No pass changed/);
  assert.match(await textOf(page, "#changed-lines"), /Record both reports with sites/);
});
