// Builds the command and wasm_opt, and writes the reports and pages that the tests open.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { COMMAND, FOLDER, ROOT } from "./paths.js";
import { planted } from "./planted.js";

const run = (program, ...words) => execFileSync(program, words, { cwd: FOLDER, encoding: "utf8", stdio: "pipe" });

function record(name, ...options) {
  run(`${ROOT}target/debug/examples/wasm_opt`, "--report", `${name}.json`, ...options);
  run(COMMAND, "export", `${name}.json`, "--format", "html", "-o", `${name}.html`);
}

mkdirSync(FOLDER, { recursive: true });
run("cargo", "build", "--target-dir", `${ROOT}target`, "--bin", "regionscope", "--example", "wasm_opt");
record("full", "--profile", "types,time,timeline,sites=256", "--stats");
record("plain", "--profile", "on");
record("threads", "--profile", "time,timeline", "--jobs", "4");

writeFileSync(`${FOLDER}/before.json`, planted({ solved: 1000, parsed: 800 }));
writeFileSync(`${FOLDER}/planted.json`, planted({ solved: 3000, parsed: 500 }));
run(COMMAND, "export", "planted.json", "--format", "html", "--baseline", "before.json", "-o", "planted.html");
run(COMMAND, "export", "plain.json", "--format", "html", "--baseline", "plain.json", "-o", "unchanged.html");
