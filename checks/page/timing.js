#!/usr/bin/env node
// Prints how long the page for 10,000 rows and 20,000 stacks takes to open, and to answer each kind of choice.

import { statSync } from "node:fs";
import { BROWSERS, launch } from "./browser.js";
import { FOLDER } from "./paths.js";

const FILE = `${FOLDER}/large.html`;
const ROUNDS = 5;

const CLICKS = {
  "another figure": "#figures button:nth-child(3)",
  "a line in the picture": "#holders .line",
  "a line's callers": "#lines button.toggle",
  "sort the passes": "#passes thead .chosen button",
  "more passes": "#passes .table > .button",
  "zoom in": ".flame button:nth-child(2)",
};

/** The milliseconds from an event until the frame after it has been drawn. */
const answer = (tab, selector, text) => tab.all(selector, (node, text) => {
  if (window.answered) return;
  const start = performance.now();
  text ? ((node.value = text), node.dispatchEvent(new Event("input"))) : node.click();
  window.answered = new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start))));
}, text).then(() => tab.page.evaluate(() => window.answered.finally(() => delete window.answered)));

async function round(tab) {
  await tab.nextFrame();
  const times = { open: await tab.page.evaluate(() => performance.now()) };
  for (const [name, selector] of Object.entries(CLICKS)) times[name] = await answer(tab, selector);
  return { ...times, filter: await answer(tab, "#passes input", "pass 1") };
}

const table = {};
for (const browser of Object.keys(BROWSERS)) {
  const tab = await launch(browser);
  const rounds = [];
  try {
    while (rounds.length < ROUNDS) rounds.push(await tab.visit(FILE, round));
  } finally {
    await tab.close();
  }
  const median = (name) => Math.round(rounds.map((times) => times[name]).sort((a, b) => a - b)[ROUNDS >> 1]);
  for (const name of Object.keys(rounds[0])) (table[name] ??= {})[browser] = median(name);
}
console.log(`Milliseconds, the median of ${ROUNDS} rounds, for a page of ${(statSync(FILE).size / 2 ** 20).toFixed(1)} MB:`);
console.table(table);
