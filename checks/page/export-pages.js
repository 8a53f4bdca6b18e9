// Builds the command and wasm_opt, and writes the reports and pages that the tests open.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { COMMAND, FOLDER, ROOT } from "./paths.js";
import { killed, large, manySmall, noPasses, planted } from "./planted.js";

const run = (program, ...words) => execFileSync(program, words, { cwd: FOLDER, encoding: "utf8", stdio: "pipe" });
const exportPage = (name, from = name, ...options) => run(COMMAND, "export", `${from}.json`, "--format", "html", "-o", `${name}.html`, ...options);

function record(name, ...options) {
  run(`${ROOT}target/debug/examples/wasm_opt`, "--report", `${name}.json`, ...options);
  exportPage(name);
}

mkdirSync(FOLDER, { recursive: true });
run("cargo", "build", "--target-dir", `${ROOT}target`, "--bin", "regionscope", "--example", "wasm_opt");

const before = planted({ solved: 1000, parsed: 800, ast: 200, exponent: 1 });
const reports = { planted: planted(), before, killed: killed(), "no-passes": noPasses(), "many-small": manySmall(), large: large() };
for (const [name, json] of Object.entries(reports)) {
  writeFileSync(`${FOLDER}/${name}.json`, json);
  exportPage(name);
}
exportPage("changed", "planted", "--baseline", "before.json");
writeFileSync(`${FOLDER}/near.json`, planted({ solved: 2980 }));
exportPage("changed-by-chance", "planted", "--baseline", "near.json");
copyFileSync(`${ROOT}crates/report/tests/report/version-2.json`, `${FOLDER}/old.json`);
exportPage("old");

record("full", "--profile", "types,time,timeline,sites=256", "--stats");
record("plain", "--profile", "on");
record("threads", "--profile", "time,timeline", "--jobs", "4");
exportPage("unchanged", "plain", "--baseline", "plain.json");
