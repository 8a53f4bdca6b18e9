#!/usr/bin/env node
// Prints, as JSON, the allocated bytes that a page shows. exports.py compares them with the saved report.

import { launch } from "./browser.js";

async function probe(tab) {
  const values = (selector) => tab.all(selector, (node) => Number(node.dataset.value));
  if (await tab.count("#figures")) await tab.choose("#figures", /^allocated/);
  const seen = {
    headline: await values("#figures [aria-pressed=true] [data-value]"),
    holders: await values("#holders .pass"),
    views: await tab.texts("#views button"),
    self: [], names: [], types: [], flame: [], active: [],
  };
  await tab.inEachView(async () => {
    while ((await tab.text("main")).includes("Show more")) await tab.choose("main", /^Show more/);
    seen.self.push(...(await tab.column("passes", "self")));
    seen.names.push(...(await tab.texts("#passes tbody th")));
    seen.types.push(...(await tab.column("types", "allocated")));
    seen.flame.push(...(await values(".flame button")).slice(0, 1));
    seen.active.push(...(await tab.all("main :is(script, [src], [href]:not([href='#']))", (node) => node.tagName)));
  });
  return { ...seen, scripts: await tab.count("script") };
}

const tab = await launch();
try {
  console.log(JSON.stringify(await tab.visit(process.argv[2], probe)));
} finally {
  await tab.close();
}
