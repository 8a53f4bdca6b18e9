// Builds the command and wasm_opt, and writes the reports and pages that the tests open.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { COMMAND, FOLDER, ROOT } from "./paths.js";
import { KB, deep, groups, killed, large, manySmall, noPasses, planted, scratch, terminated, twice, withCLibrary } from "./planted.js";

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
  leaking: planted({ solved: 9000, leaked: 900 }), resident: withCLibrary(),
  freeing: planted({ retained: -100 }), "freeing-less": planted({ retained: -40 }),
};
for (const [name, json] of Object.entries(reports)) {
  writeFileSync(`${FOLDER}/${name}.json`, json);
  exportPage(name);
}
exportPage("changed", "planted", "--baseline", "before.json");
exportPage("freed-less", "freeing-less", "--baseline", "freeing.json");
/** Saves a report in today's format, with more said of its run, and of each row by its name. */
function withRun(name, from, more, ofRows = {}) {
  const saved = JSON.parse(run(COMMAND, "merge", `${from}.json`));
  const passes = saved.passes.map((row) => ({ ...row, ...ofRows[row.name] }));
  writeFileSync(`${FOLDER}/${name}.json`, JSON.stringify({ ...saved, passes, run: { ...saved.run, ...more } }));
}
const amounts = (...kBs) => ({ allocated: kBs.map((kB) => kB * KB) });
withRun("repeated", "planted", { repeats: 5, varied: { alias: amounts(3960, 3980, 4000, 4020, 4040), parse: amounts(100, 200, 700, 1900, 2500) } });
withRun("repeated-before", "before", { repeats: 5 });
exportPage("noisy", "repeated", "--baseline", "repeated-before.json");
withRun("earlier", "planted", { origin: { id: 7, sequence: 1 } });
withRun("later", "leaking", { origin: { id: 7, sequence: 2 } });
exportPage("snapshots", "later", "--baseline", "earlier.json");
const thread = (allocated, peak) => ({ allocated: allocated * KB, held: { at_peak: peak * KB, at_end: 0 } });
withRun("named-threads", "planted", { by_thread: { main: thread(44_000, 1000), "worker-#": thread(1000, 4000) } });
exportPage("named-threads");
const rise = (kB) => ({ resident_rise: kB * KB });
withRun("resident", "resident", { resident_peak: 100_000 * KB }, { lex: rise(1000), compile: rise(90_000), codegen: rise(80_000) });
exportPage("resident");

copyFileSync(`${ROOT}crates/report/tests/report/version-2.json`, `${FOLDER}/old.json`);
exportPage("old");

record("full", "--profile", "types,time,timeline,sites=256", "--stats");
record("plain", "--profile", "on");
record("threads", "--profile", "time,timeline", "--jobs", "4");
exportPage("unchanged", "plain", "--baseline", "plain.json");
