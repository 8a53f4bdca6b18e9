// Builds the command and wasm_opt, and writes the reports and pages that the tests open.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { COMMAND, FOLDER, ROOT } from "./paths.js";
import { deep, groups, killed, large, manySmall, noPasses, planted, scratch, terminated, twice } from "./planted.js";

const run = (program, ...words) => execFileSync(program, words, { cwd: FOLDER, encoding: "utf8", stdio: "pipe" });
const exportPage = (name, from = name, ...options) => run(COMMAND, "export", `${from}.json`, "--format", "html", "-o", `${name}.html`, ...options);

function record(name, ...options) {
  run(`${ROOT}target/debug/examples/wasm_opt`, "--report", `${name}.json`, ...options);
  exportPage(name);
}

mkdirSync(FOLDER, { recursive: true });
run("cargo", "build", "--target-dir", `${ROOT}target`, "--bin", "regionscope", "--example", "wasm_opt");

const reports = {
  planted: planted(), terminated: terminated(), killed: killed(true), "killed-early": killed(false), "no-passes": noPasses(),
  scratch: scratch(), "scratch-merged": scratch({ runs: 2 }), "scratch-old": scratch({ isOld: true }),
  twice: twice(), groups: groups(), deep: deep(), "many-small": manySmall(), large: large(),
  before: planted({ solved: 1000, parsed: 800, ast: 200, exponent: 1, encoder: "write" }),
  freeing: planted({ retained: -100 }), "freeing-less": planted({ retained: -40 }),
};
for (const [name, json] of Object.entries(reports)) {
  writeFileSync(`${FOLDER}/${name}.json`, json);
  exportPage(name);
}
exportPage("changed", "planted", "--baseline", "before.json");
exportPage("freed-less", "freeing-less", "--baseline", "freeing.json");
copyFileSync(`${ROOT}crates/report/tests/report/version-2.json`, `${FOLDER}/old.json`);
exportPage("old");

record("full", "--profile", "types,time,timeline,sites=256", "--stats");
record("plain", "--profile", "on");
record("threads", "--profile", "time,timeline", "--jobs", "4");
exportPage("unchanged", "plain", "--baseline", "plain.json");
