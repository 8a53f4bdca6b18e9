// Runs every test in each browser, at each width. To run some: node --test-name-pattern=filter run.js chromium phone

import { readdirSync } from "node:fs";
import { after, describe, test } from "node:test";
import { BROWSERS, DEVICES, launch } from "./browser.js";
import { FOLDER } from "./paths.js";
import { TESTS } from "./tests/support.js";

for (const file of readdirSync(new URL("tests", import.meta.url))) await import(`./tests/${file}`);

function asked(choices) {
  const named = Object.keys(choices).filter((name) => process.argv.includes(name));
  return named.length ? named : Object.keys(choices);
}

for (const browser of asked(BROWSERS)) {
  for (const device of asked(DEVICES)) {
    describe(`${browser} on a ${device}`, () => {
      let tab;
      after(() => tab?.close());
      for (const { page, behaviour, body, only } of TESTS) {
        if (!only.every((name) => [browser, device].includes(name))) continue;
        const [file, hash] = page.split(/(?=#)/);
        test(`${behaviour} (${page})`, async () => (tab ??= await launch(browser, device)).visit(`${FOLDER}/${file}.html`, body, hash));
      }
    });
  }
}
