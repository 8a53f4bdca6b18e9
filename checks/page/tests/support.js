// What the tests share. run.js runs each of them in every browser, at every width.

import { KB } from "../planted.js";

export { default as assert } from "node:assert/strict";

export const TESTS = [];

/** A test on one of the pages that export-pages.js wrote, perhaps with the rest of an address. `only` may name a browser, a device or both. */
export const onPage = (page, behaviour, body, ...only) => TESTS.push({ page, behaviour, body, only });

/** Between them, these pages have every view. */
export const EVERY_VIEW = ["full", "changed"];

export const MATRIX = "src/optimise/alias_analysis/matrix.rs:42";

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const inKb = (bytes) => bytes.map((each) => each / KB);
export const passesIn = (tab, panel) => tab.all(`#${panel} tbody th`, (cell) => (cell.querySelector(".link") ?? cell).textContent);
export const linesIn = (tab, panel) => tab.texts(`#${panel} tbody th code`);
export const isNear = (a, b, slack = 2) => Math.abs(a - b) <= slack;

/** Whether the first element that matches is all on the screen. */
export async function isInSight(tab, selector) {
  const [box] = await tab.boxes(selector);
  return box.top >= -1 && box.bottom <= tab.device.height + 1;
}

/** All the text of the view but its readouts, which follow the pointer. */
export async function settledText(tab) {
  await tab.all(".readout", (readout) => void (readout.hidden = true));
  return tab.text("main");
}
