import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "../fixtures.js";

const schemathesis = fileURLToPath(new URL("../../.tools/python/bin/schemathesis", import.meta.url));
const CHECKS = [
  "not_a_server_error",
  "status_code_conformance",
  "content_type_conformance",
  "response_headers_conformance",
  "response_schema_conformance",
  "ignored_auth",
];

test.use({ settings: { HOPLINE_TRUST_LOCAL_VISITORS: "off" } });

test("the reference page lists the calls, with nothing from another host @hydrated", async ({ page }) => {
  await page.goto("/api/docs");
  await expect(page.getByText("Make a short link")).toBeVisible();
});

test("schemathesis finds no 500 and no mismatch @hydrated", async ({ hopline, owner }, { outputDir }) => {
  test.slow();
  await owner.post("urls", { long_url: "example.com", custom_alias: "0", tags: ["0"], campaign: "0" });
  const words = ["run", `${hopline.origin}/api/openapi.json`, "--header", `Authorization: Bearer ${owner.key}`];
  words.push("--checks", CHECKS.join(), "--seed", "1", "--max-examples", process.env.EXAMPLES ?? "15");
  mkdirSync(outputDir, { recursive: true });
  const { error, report } = await new Promise((resolve) => {
    execFile(schemathesis, words, { cwd: outputDir }, (error, report) => resolve({ error, report }));
  });
  expect(error, report).toBeNull();
  expect(report).toMatch(/\d+ generated, \d+ passed/);
});
