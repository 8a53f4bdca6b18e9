// Runs a test binary for wasm32-unknown-unknown, which has no way to print. A failed test traps, and
// the stack that node prints names it.
import { readFileSync } from "node:fs";

Error.stackTraceLimit = 40;
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
process.exitCode = instance.exports.main(0, 0);
