// Optimises the modules that corpus.py left in target/corpus, and checks that each is valid, is
// smaller, answers as the original does, and gives the same output and report on four threads.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const corpus = join(root, "target", "corpus");
const require = createRequire(import.meta.url);

const SQL = `
  CREATE TABLE t(id INTEGER PRIMARY KEY, word TEXT, x REAL);
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
    INSERT INTO t SELECT i, printf('%x', i * 2654435761 % 4093), i / 7.0 FROM n;
  CREATE INDEX by_word ON t(word);
  UPDATE t SET x = -x WHERE word LIKE '%a%';
  DELETE FROM t WHERE id % 11 = 0;
  SELECT word, count(*), sum(x) FROM t GROUP BY word ORDER BY 3 DESC LIMIT 50;
  SELECT count(*), max(a.x * b.x) FROM t a JOIN t b USING (word) WHERE a.id < b.id;
  SELECT id, avg(x) OVER (ORDER BY word, id ROWS 3 PRECEDING) FROM t LIMIT 50;
  SELECT json_group_array(upper(word)), date('2000-02-28', '+400 days') FROM t WHERE id < 40;
  VACUUM;
  PRAGMA integrity_check;`;

const LUA = `
  local words, out = {}, {}
  for i = 1, 20000 do words[i] = ("%x"):format(i * 2654435761 % 4093) end
  table.sort(words)
  out[1] = table.concat(words, " ", 1000, 1100):gsub("(%d)(%a)", "%2%1")
  local squares = coroutine.wrap(function() for i = 1, 50 do coroutine.yield(i ^ 2 / 3) end end)
  for _ = 1, 50 do out[#out + 1] = squares() end
  local fib = setmetatable({ 1, 1 }, { __index = function(t, n) t[n] = t[n - 1] + t[n - 2] return t[n] end })
  collectgarbage()
  out[#out + 1] = fib[90] ~ string.unpack("<i8", "regional")
  out[#out + 1] = select(2, pcall(function() return 1 // 0 end))
  return table.concat(out, ",")`;

// Each runs a workload on the module at a path, and returns the answers.
const workloads = {
  async sqlite(path) {
    // The loader keeps the first module that it is given.
    const loader = join(corpus, "sqlite/dist/sql-wasm.js");
    delete require.cache[loader];
    const { Database } = await require(loader)({ locateFile: () => path });
    const db = new Database();
    return [db.exec(SQL), db.export()];
  },
  async lua(path) {
    const { LuaFactory } = require(join(corpus, "lua"));
    return (await new LuaFactory(path).createEngine()).doString(LUA);
  },
  async esbuild(path) {
    const copy = join(corpus, "esbuild-run");
    cpSync(join(corpus, "esbuild"), copy, { recursive: true });
    cpSync(path, join(copy, "esbuild.wasm"));
    const input = readFileSync(join(copy, "lib/main.js"));
    return execFileSync(process.execPath, [join(copy, "bin/esbuild"), "--minify"], { input });
  },
};

// Returns what wasm_opt printed, and the module that it wrote.
function optimise(from, to, jobs) {
  const cargo = ["run", "--quiet", "--release", "--example", "wasm_opt", "--"];
  const options = [from, "-o", to, `--jobs=${jobs}`, "--profile=units,types,peak,waste"];
  return [execFileSync("cargo", [...cargo, ...options], { cwd: root, encoding: "utf8" }), readFileSync(to)];
}

for (const [name, run] of Object.entries(workloads)) {
  const [original, optimised] = [".wasm", ".opt.wasm"].map((end) => join(corpus, name + end));
  const [printed, output] = optimise(original, optimised, 1);
  const [printedByFour, outputOfFour] = optimise(original, optimised, 4);
  assert.equal(printedByFour, printed);
  assert(outputOfFour.equals(output), `${name} comes out differently on four threads`);
  const summary = /(\d+) optimised, (\d+) passed through\ncode: (\d+) -> (\d+) bytes/;
  const [done, skipped, before, after] = printed.match(summary).slice(1).map(Number);

  assert(WebAssembly.validate(output), `${name} is not valid`);
  assert(done >= 0.95 * (done + skipped), `${skipped} functions of ${name} passed through`);
  assert(after < before, `the code of ${name} did not shrink`);
  const expected = await run(original);
  assert(expected.length > 0, `${name} gave no answers`);
  assert.deepEqual(await run(optimised), expected, `${name} answers differently`);
  console.log(`${name}: ${done} of ${done + skipped} functions, ${before} -> ${after} bytes, same answers`);
}
