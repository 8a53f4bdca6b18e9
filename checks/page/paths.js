// Where the tests find the command, and keep their reports and pages.

import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));
export const COMMAND = `${ROOT}target/debug/regionscope`;
export const FOLDER = `${ROOT}target/page-tests`;
