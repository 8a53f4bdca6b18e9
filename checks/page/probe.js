#!/usr/bin/env node
// Prints, as JSON, the figures that a page shows. consumers.py compares them with the saved report.

import { DESKTOP, bytesIn, launch, visit } from "./browser.js";

async function probe(page) {
  const more = page.getByRole("button", { name: "Show more" });
  while (await more.count()) await more.first().click();
  const bytes = (selector) => page.locator(selector).evaluateAll((all) => all.map((node) => Number(node.dataset.bytes)));
  return {
    headline: (await bytes("#headline [data-bytes]"))[0],
    self: await bytesIn(page, "passes", /^(heap |regions? )?self$/),
    types: await bytesIn(page, "types", /^allocated$/),
    flame: (await bytes("#flame button")).slice(0, 1),
    mostLive: Math.max(0, ...(await bytes("#timeline .point-label [data-bytes]"))),
    statistics: (await page.locator("#statistics:not(.missing)").count()) > 0,
    active: await page.locator("script, [src], [href]").evaluateAll((all) => all.map((node) => node.tagName)),
    names: await page.locator("#passes tbody th").allTextContents(),
  };
}

const browser = await launch();
try {
  console.log(JSON.stringify(await visit(browser, process.argv[2], DESKTOP, probe)));
} finally {
  await browser.close();
}
