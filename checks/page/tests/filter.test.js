import { execFileSync } from "node:child_process";
import { COMMAND, FOLDER } from "../paths.js";
import { ALL_BYTES, assert, button, bytesIn, filterBox, namesIn, onPage, sum, textOf } from "./support.js";

/** The name and the calls of each row that the command prints. */
function commandRows(glob) {
  const text = execFileSync(COMMAND, ["show", `${FOLDER}/plain.json`, "-v", "passes", "--filter", glob], { encoding: "utf8" });
  return [...text.split("\n---")[0].matchAll(/^ *(\S.*?)  +(\d+) /gm)].map(([, name, calls]) => [name, calls]);
}

onPage("plain", "a glob keeps the rows that it keeps for the command", async (page) => {
  for (const glob of ["opt*", "*code", "dead*s", "c?g", "c\\fg", "l*s*", "?", "c.*", "(*", "\\"]) {
    await filterBox(page).fill(glob);
    const shown = await page.locator("#passes tbody tr").evaluateAll((rows) => {
      const calls = [...rows[0].closest("table").rows[0].cells].findIndex((cell) => cell.textContent === "calls");
      return rows.map(({ cells }) => [cells[0].textContent, cells[calls].textContent.replaceAll(",", "")]);
    });
    assert.deepEqual(shown, commandRows(glob), glob);
  }
});

onPage("plain", "plain text matches anywhere, whatever its case and the spaces around it", async (page) => {
  for (const text of ["cfg", "cfg ", " CF"]) {
    await filterBox(page).fill(text);
    assert.deepEqual(await namesIn(page, "passes"), ["opt", "cfg", "<remainder>", "<remainder>"]);
  }
});

onPage("plain", "remainders make the filtered rows add up", async (page) => {
  await filterBox(page).fill("cfg");
  const [opt, cfg, restOfOpt, rest] = await bytesIn(page, "passes", ALL_BYTES);
  const [total] = await bytesIn(page, "passes", ALL_BYTES, "tfoot");
  assert.ok(restOfOpt > 0 && rest > 0 && cfg + restOfOpt <= opt);
  assert.equal(opt + rest, total);
  assert.equal(sum(await bytesIn(page, "passes", /self$/)), total);
});

onPage("plain", "a filter that matches nothing says so", async (page) => {
  await filterBox(page).fill("zzz");
  assert.match(await textOf(page, "#passes [role=status]"), /No pass matches “zzz”/);
  assert.deepEqual(await namesIn(page, "passes"), ["<remainder>"]);
});

onPage("plain", "a match under a folded row is unfolded", async (page) => {
  await button(page, "passes", "Passes in opt").click();
  assert.ok(!(await namesIn(page, "passes")).includes("cfg"));
  await filterBox(page).pressSequentially("cfg");
  assert.ok(await button(page, "passes", "cfg").isVisible());
});
