#!/usr/bin/env node
// Prints, as JSON, the allocated bytes that a page shows. consumers.py compares them with the saved report.

import { launch } from "./browser.js";

async function probe(tab) {
  await tab.choose("#figures", /^allocated/);
  while ((await tab.text("main")).includes("Show more")) await tab.choose("main", /^Show more/);
  const values = (selector) => tab.all(selector, (node) => Number(node.dataset.value));
  return {
    headline: (await values("#figures [aria-pressed=true] [data-value]"))[0],
    self: await tab.column("passes", "self"),
    holders: await values("#holders .pass"),
    types: await tab.column("types", "allocated"),
    flame: (await values(".flame button")).slice(0, 1),
    timeline: (await tab.count("#timeline")) > 0,
    statistics: (await tab.count("#statistics")) > 0,
    active: await tab.all("script, [src], [href]:not([href='#'])", (node) => node.tagName),
    names: await tab.texts("#passes tbody th"),
  };
}

const tab = await launch();
try {
  console.log(JSON.stringify(await tab.visit(process.argv[2], probe)));
} finally {
  await tab.close();
}
