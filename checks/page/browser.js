// Opens exported pages in Chromium or Firefox. $CHROMIUM and $FIREFOX name the programs if the PATH does not have them.

import { execFileSync } from "node:child_process";
import puppeteer from "puppeteer-core";
import { Tab } from "./tab.js";

export const DEVICES = {
  desktop: { width: 1280, height: 900 },
  phone: { width: 375, height: 700, hasTouch: true },
};

const onPath = (...names) =>
  execFileSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")], { encoding: "utf8" }).trim();

export const BROWSERS = {
  chromium: () => ({
    executablePath: process.env.CHROMIUM ?? onPath("chromium"),
    // Chromium's sandbox refuses to run as root.
    args: ["--disable-gpu", "--disable-quic", "--disable-component-update", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])],
  }),
  firefox: ({ hasTouch }) => ({
    browser: "firefox",
    executablePath: process.env.FIREFOX ?? onPath("firefox-esr", "firefox"),
    // Firefox takes the kind of pointer from a setting, and not from the viewport: 1 is coarse, 6 is fine and hovers.
    extraPrefsFirefox: { "ui.primaryPointerCapabilities": hasTouch ? 1 : 6 },
  }),
};

/** Long enough for a machine that is busy with other work. Nothing waits this long unless it fails. */
const PATIENCE_MS = 180_000;

/** Starts a browser with one tab. Closing the tab ends the browser. */
export async function launch(browserName = "chromium", deviceName = "desktop") {
  const device = DEVICES[deviceName];
  const browser = await puppeteer.launch({ ...BROWSERS[browserName](device), timeout: PATIENCE_MS });
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  await page.setViewport(device);
  return new Tab(page, device);
}
