#!/usr/bin/env node
// Prints the text that a reader sees in some views of a page, such as Overview, Lines or Growth.

import { launch } from "./browser.js";

const [file, ...views] = process.argv.slice(2);
if (!views.length) throw new Error("usage: read.js PAGE VIEW...");

const tab = await launch();
try {
  await tab.visit(file, async () => {
    for (const view of views) {
      await tab.view(view);
      console.log(await tab.text("main"));
    }
  });
} finally {
  await tab.close();
}
