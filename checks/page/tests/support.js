// What the tests share. Each file has one browser, and each test a fresh tab.

import { after, test } from "node:test";
import { DESKTOP, launch, visit } from "../browser.js";
import { FOLDER } from "../paths.js";

export { default as assert } from "node:assert/strict";
export * from "../browser.js";

const browser = await launch();
after(() => browser.close());

/** Between them, these pages have every panel. */
export const EVERY_PANEL = ["full", "planted"];

/** A test on one of the pages that export-pages.js wrote. */
export function onPage(name, behaviour, body, device = DESKTOP) {
  test(`${behaviour} (${name})`, () => visit(browser, `${FOLDER}/${name}.html`, device, body));
}

export const sum = (figures) => figures.reduce((a, b) => a + b, 0);
export const button = (page, panel, name) => page.locator(`#${panel}`).getByRole("button", { name, exact: true });
export const textOf = (page, selector) => page.locator(selector).innerText();
export const namesIn = (page, panel) => page.locator(`#${panel} tbody th`).allTextContents();
export const filterBox = (page) => page.getByRole("searchbox", { name: "Filter passes" });

/** The heading of the column that has all of a pass's bytes, with or without the heap. */
export const ALL_BYTES = /^(both )?allocated$/;
