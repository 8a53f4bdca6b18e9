import { assert, onPage, textOf } from "./support.js";

onPage("plain", "whatever was not recorded names the option that records it", async (page) => {
  const options = { types: "types", timeline: "timeline", lines: "sites", statistics: "REGIONSCOPE_STATS", passes: "time" };
  for (const [panel, option] of Object.entries(options)) {
    assert.match(await textOf(page, `#${panel}`), /not recorded/i);
    assert.ok((await page.locator(`#${panel} code`).allTextContents()).includes(option), panel);
  }
});

onPage("threads", "labels say what a figure from several threads is", async (page) => {
  const headline = await textOf(page, "#headline");
  assert.match(headline, /Time in scopes\s+[\d.]+ m?s\s+added up over all threads/);
  assert.match(headline, /Peak of one family/);
  assert.doesNotMatch(await textOf(page, "main"), /wall time/i);
  assert.match(await textOf(page, "#timeline .title"), /the pass that was running/);
});
