// Builds the command and wasm_opt, and writes the reports and pages that the tests open.

import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { COMMAND, FOLDER, ROOT } from "./paths.js";

const run = (program, ...words) => execFileSync(program, words, { cwd: FOLDER, encoding: "utf8", stdio: "pipe" });

function record(name, ...options) {
  run(`${ROOT}target/debug/examples/wasm_opt`, "--report", `${name}.json`, ...options);
  run(COMMAND, "export", `${name}.json`, "--format", "html", "-o", `${name}.html`);
}

mkdirSync(FOLDER, { recursive: true });
run("cargo", "build", "--target-dir", `${ROOT}target`, "--bin", "regionscope", "--example", "wasm_opt");
record("full", "--profile", "types,time,timeline", "--stats");
record("plain", "--profile", "on");
record("threads", "--profile", "time,timeline", "--jobs", "4");
