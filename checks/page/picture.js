#!/usr/bin/env node
// Saves a picture of a page, from its top to the end of one panel or of the page.

import { launch } from "./browser.js";

const [file, path, last = "main", device = "desktop", browser = "chromium"] = process.argv.slice(2);
if (!path) throw new Error("usage: picture.js PAGE PNG [SELECTOR [desktop|phone [chromium|firefox]]]");

const tab = await launch(browser, device);
try {
  await tab.visit(file, async () => {
    const [{ bottom }] = await tab.boxes(last);
    await tab.page.screenshot({ path, clip: { x: 0, y: 0, width: tab.device.width, height: Math.ceil(bottom) + 12 } });
  });
} finally {
  await tab.close();
}
