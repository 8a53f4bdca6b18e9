#!/usr/bin/env node
// Prints the text that a reader sees in one panel of a page, such as holders, lines or growth.

import { launch } from "./browser.js";

const [file, ...panels] = process.argv.slice(2);
if (!panels.length) throw new Error("usage: read.js PAGE PANEL...");

const tab = await launch();
try {
  await tab.visit(file, async () => {
    for (const panel of panels) console.log(await tab.text(`#${panel}`));
  });
} finally {
  await tab.close();
}
