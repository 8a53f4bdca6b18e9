import { execFileSync } from "node:child_process";
import { COMMAND, FOLDER } from "../paths.js";
import { assert, onPage, passesIn, sum } from "./support.js";

/** The name of each row that the command prints. */
function commandRows(glob) {
  const text = execFileSync(COMMAND, ["show", `${FOLDER}/planted.json`, "-v", "passes", "--filter", glob], { encoding: "utf8" });
  return [...text.split("\n---")[0].matchAll(/^ *(\S.*?)  +\d+ /gm)].map(([, name]) => name);
}

onPage("planted#view=passes", "a glob keeps the rows that it keeps for the command", async (tab) => {
  for (const glob of ["opt*", "*code", "c?g", "c\\fg", "opt > c*", "?", "c.*", "(*", "\\"]) {
    await tab.filter(glob);
    assert.deepEqual(await passesIn(tab, "passes"), commandRows(glob), glob);
  }
}, "desktop");

onPage("planted#view=passes", "a filter finds a pass by its name or its path, in either case", async (tab) => {
  for (const text of ["opt > cfg", "OPT>CFG", " CF", "C*G", "O* > cfg"]) {
    await tab.filter(text);
    assert.deepEqual(await passesIn(tab, "passes"), ["opt", "cfg", "<remainder>", "<remainder>"], text);
    assert.match(await tab.text("#passes [role=status]"), /^1 pass matches/);
  }
  await tab.filter("OPT");
  assert.deepEqual(await passesIn(tab, "passes"), ["opt", "alias", "cfg", "<remainder>"]);
});

onPage("planted#view=passes", "remainders make the filtered rows add up", async (tab) => {
  await tab.filter("alias");
  assert.equal(sum(await tab.column("passes", "self")), 5000 * 1024);
  assert.equal(sum(await tab.column("passes", "calls")), 40);
  await tab.filter("zzz");
  assert.match(await tab.text("#passes [role=status]"), /No pass matches “zzz”/);
  assert.deepEqual(await passesIn(tab, "passes"), ["<remainder>"]);
});

onPage("planted#view=passes", "a match under a folded row is unfolded", async (tab) => {
  await tab.choose("#passes", "Passes in opt");
  assert.ok(!(await passesIn(tab, "passes")).includes("cfg"));
  await tab.filter("cfg");
  assert.ok((await passesIn(tab, "passes")).includes("cfg"));
});
