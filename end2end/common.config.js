import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/**
 * @param {string[]} names
 * @returns {string | undefined} The first of these programs that is on the path.
 */
export const installed = (names) =>
  process.env.PATH.split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(existsSync);

export const common = {
  testDir: join(import.meta.dirname, "tests"),
  fullyParallel: true,
  workers: 2,
  timeout: 120_000,
  expect: { timeout: 15_000 },
  reporter: "list",
};
