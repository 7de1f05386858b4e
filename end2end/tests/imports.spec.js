import { readFileSync } from "node:fs";
import { button, expect, test } from "../fixtures.js";

test("an owner maps a file's columns, imports it, and exports again", async ({
  page,
  owner: _,
  destination,
  inspect,
}) => {
  await page.goto("/app/settings/imports");
  await inspect("imports");
  const file = `Our links;;;\n\nKeyword;Where to;Hits;Created\nmenu;${destination}/menu;1.234;03/04/2021\nbad;javascript:1;2;05/06/2021\n`;
  await page
    .getByLabel("File of links")
    .setInputFiles({ name: "links.csv", mimeType: "text/csv", buffer: Buffer.from(file) });
  await button(page, "Upload and preview").click();
  await page.getByLabel("Destination", { exact: true }).selectOption("Where to");
  await inspect("import-columns");
  await button(page, "Check again").click();
  await expect(page.getByRole("alert")).toContainText("/2021");
  await page.getByLabel("Order of day and month").selectOption("day_first");
  await button(page, "Check again").click();
  await expect(page.getByRole("cell", { name: "3 Apr 2021" })).toBeVisible();
  await inspect("import-checked");
  await button(page, "Import").click();
  await expect(page.getByRole("heading", { name: "Imported" })).toBeVisible();
  await expect(page.getByRole("row", { name: /Clicks/ })).toHaveText(/1,236\s*1,234\s*0\s*2/);
  await inspect("import-done");

  await page.goto("/app/analytics?period=all");
  await expect(page.getByText("Imported, undated")).toBeVisible();
  await inspect("analytics-imported");
  await page.goto("/app/settings/imports");
  const [saved] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "CSV" }).click()]);
  expect(readFileSync(await saved.path(), "utf8")).toContain(`${destination}/menu`);
  await page.goto("/menu");
  await expect(page.getByText("Arrived at /menu")).toBeVisible();
});
