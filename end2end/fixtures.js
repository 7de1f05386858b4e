import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import AxeBuilder from "@axe-core/playwright";

const { test: base, expect } = await import(process.env.IN_FIREFOX ? "./firefox/playwright.js" : "@playwright/test");

const binary = process.env.HOPLINE_BINARY ?? fileURLToPath(new URL("../target/debug/hopline", import.meta.url));

// A busy test machine is neither an outage nor an overload.
const PATIENT = { HOPLINE_DATABASE_DEADLINE_MS: "20000", HOPLINE_OVERLOAD_DELAY_MS: "60000" };

export { expect };

// The last two cover each scheme and each width. Screenshots add the other pairings.
const LOOKS = [
  ["light", 390],
  ["dark", 1280],
  ["dark", 390],
  ["light", 1280],
].slice(process.env.SCREENSHOTS ? 0 : 2);

// What Firefox says of a page that is left before its wasm has arrived, and of the icon that visitors' pages forbid.
const HARMLESS = /^(NetworkError when|The operation was aborted|error loading dynamically imported)|\/favicon\.ico /;

export const PASSWORD = "correct horse";

export const button = (page, name) => page.getByRole("button", { name, exact: true });

export async function fill(page, fields) {
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
}

export async function signIn(page, email, password = PASSWORD) {
  await page.goto("/app/sign-in");
  await fill(page, { "E-mail address": email, Password: password });
  await button(page, "Sign in").click();
}

export const test = base.extend({
  settings: [{}, { option: true }],
  command: ["serve", { option: true }],

  /** A new instance for each test. */
  hopline: async ({ settings, command }, use) => {
    const folder = mkdtempSync(join(tmpdir(), "hopline-"));
    const env = { HOPLINE_DATA_DIR: folder, HOPLINE_LISTEN: "127.0.0.1:0", ...PATIENT, ...settings };
    const server = spawn(binary, [command], { env });
    let log = "";
    for (const output of [server.stdout, server.stderr]) {
      output.on("data", (text) => {
        log += text;
      });
    }
    await expect.poll(() => log, { timeout: 90_000 }).toMatch(/listening on \S+\n/);
    const port = log.match(/listening on \S+:(\d+)/)[1];
    const run = (words, input) => execFileSync(binary, words, { env, input, stdio: "pipe" }).toString().trim();
    await use({ port, origin: `http://localhost:${port}`, log: () => log, run });
    server.kill();
    await once(server, "exit");
    rmSync(folder, { recursive: true });
  },

  baseURL: ({ hopline }, use) => use(hopline.origin),

  /** An admin who is signed in, and a way to call the API as them. */
  owner: async ({ hopline, page }, use) => {
    const email = "owner@example.com";
    hopline.run(["user", "create", email, "--admin", "--password-stdin"], PASSWORD);
    const key = hopline.run(["key", "create", "--user", email, "--name", "tests"]);
    const post = async (path, body) => {
      const options = { method: "POST", headers: { "X-Api-Key": key }, body: JSON.stringify(body) };
      const response = await fetch(`${hopline.origin}/api/v1/${path}`, options);
      expect(response.ok).toBe(true);
      return response.json();
    };
    await signIn(page, email);
    await expect(page.getByRole("heading", { name: "Links", exact: true })).toBeVisible();
    await use({ email, key, post });
  },

  /** Somewhere on this machine for links to lead. */
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  destination: async ({}, use) => {
    const server = createServer((request, response) => response.end(`Arrived at ${request.url}`));
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use(`http://127.0.0.1:${server.address().port}`);
    server.closeAllConnections();
    server.close();
  },

  /** Fails a test whose pages logged an error or a warning, other than the status of a refused form. */
  context: async ({ context, javaScriptEnabled }, use) => {
    const complaints = [];
    context.on("weberror", (error) => {
      if (!HARMLESS.test(error.error().message)) complaints.push(error.error().message);
    });
    context.on("console", (message) => {
      const isPageStatus =
        /status of 4/.test(message.text()) && !/\/app\/(do|assets|qr)\//.test(message.location().url);
      // Without JavaScript nothing uses the wasm, which Chromium remarks on once a page has been open for a while.
      const isUnusedWasm = !javaScriptEnabled && /preloaded using link preload/.test(message.text());
      if (["error", "warning"].includes(message.type()) && !isPageStatus && !isUnusedWasm)
        complaints.push(message.text());
    });
    await use(context);
    expect(complaints).toEqual([]);
  },

  /** Checks the page as it is now, light and dark, wide and narrow. Axe needs JavaScript, and dark needs Chromium. */
  inspect: async ({ page, javaScriptEnabled, browserName }, use) => {
    await use(async (name) => {
      await expect(page).toHaveTitle(/ · Hopline$/);
      if (!javaScriptEnabled || browserName !== "chromium") return;
      for (const [colorScheme, width] of LOOKS) {
        await page.setViewportSize({ width, height: 800 });
        await page.emulateMedia({ colorScheme });
        const { violations } = await new AxeBuilder({ page }).analyze();
        const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
        expect.soft(serious.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id} at ${nodes[0].html}`)).toEqual([]);
        expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), name).toBeLessThanOrEqual(width);
        if (process.env.SCREENSHOTS) {
          await page.screenshot({
            path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}-${width}.png`),
            fullPage: true,
          });
        }
      }
    });
  },
});
