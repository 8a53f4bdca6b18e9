// Opens exported pages in Chromium: $CHROMIUM, or else the one on the PATH.

import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const DESKTOP = { viewport: { width: 1280, height: 900 } };
export const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true };

export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  return chromium.launch({ executablePath, args });
}

/** Runs `read` on the page in `file`. It fails if the page's script does, or if the page asks for anything else. */
export async function visit(browser, file, device, read) {
  const context = await browser.newContext({ ...device, offline: true });
  const problems = [];
  try {
    const page = await context.newPage();
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => request.isNavigationRequest() || problems.push(`asked for ${request.url()}`));
    await page.goto(pathToFileURL(resolve(file)).href);
    await settled(page);
    return await read(page);
  } finally {
    await context.close();
    if (problems.length) throw new Error(problems.join("\n"));
  }
}

/** Waits for the next frame, before which tables choose their columns. */
export const settled = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

/** For each row of a panel's table, the sum of the exact bytes under the headings that match. */
export function bytesIn(page, panel, heading, part = "tbody") {
  return page.locator(`#${panel} ${part} tr`).evaluateAll((rows, heading) => rows.map((row) => {
    const headings = row.closest("table").rows[0].cells;
    const cells = [...row.cells].filter((_, index) => heading.test(headings[index].textContent));
    return cells.reduce((sum, cell) => sum + Number(cell.querySelector("[data-bytes]")?.dataset.bytes ?? 0), 0);
  }), heading);
}
