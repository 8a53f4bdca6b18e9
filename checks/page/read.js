#!/usr/bin/env node
// Prints the text that a reader sees in one panel of a page, after clicking a pass if one is named.
//
//     node read.js report.html lines liveness
//     node read.js report.html growth

import { DESKTOP, launch, settled, visit } from "./browser.js";

const [file, panel, pass] = process.argv.slice(2);
if (!panel) throw new Error("usage: read.js PAGE PANEL [PASS], where PANEL is an id such as summary, lines or growth");

const browser = await launch();
try {
  await visit(browser, file, DESKTOP, async (page) => {
    if (pass) await page.locator("#passes").getByRole("button", { name: pass, exact: true }).click();
    await settled(page);
    console.log(await page.locator(`#${panel}`).innerText());
  });
} finally {
  await browser.close();
}
