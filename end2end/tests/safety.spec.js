import { button, expect, fill, test } from "../fixtures.js";

test("a visitor reports a link, and an admin blocks it and tightens the instance", async ({
  page,
  browser,
  baseURL,
  owner,
  destination,
  inspect,
}) => {
  await owner.post("urls", { long_url: `${destination}/prize`, custom_alias: "win" });
  await owner.post("urls", { long_url: "https://login.bad.example/", custom_alias: "bank" });
  const visitor = await (await browser.newContext({ baseURL })).newPage();
  await visitor.goto("/win+");
  await visitor.getByRole("link", { name: "Report this link" }).click();
  await fill(visitor, { Details: "It asks for my card." });
  await button(visitor, "Send the report").click();
  await expect(visitor.getByRole("status")).toContainText("Thank you");

  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("link", { name: "Admin" }).click();
  await page.getByLabel("Sign-up").selectOption("On");
  await button(page, "Save").click();
  await inspect("console");
  await page.getByRole("link", { name: "Visitors have reported 1 link." }).click();
  await page.getByText("Block", { exact: true }).click();
  await fill(page, { Reason: "Fraud" });
  await inspect("console-reports");
  await button(page, "Block it").click();
  await visitor.goto("/win");
  await expect(visitor.getByRole("heading")).toHaveText("This link was blocked");

  await page.getByRole("link", { name: "Screening" }).click();
  await fill(page, { Blocklist: "bad.example" });
  await button(page, "Save").click();
  await inspect("console-screening");
  await page.getByRole("link", { name: "See blocked links" }).click();
  await expect(page.getByText("is on this instance's blocklist")).toBeVisible();
  await inspect("console-links");
  await page.goto("/app/links/win");
  await expect(page.getByRole("alert")).toContainText("An admin has blocked it: Fraud");
  for (const part of ["accounts", "workspaces", "workspaces/1", "log"]) {
    await page.goto(`/app/admin/${part}`);
    await inspect(`console-${part.replace("/", "-")}`);
  }
  await page.goto("/app/report");
  await inspect("report");
});
