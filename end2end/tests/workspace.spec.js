import { button, expect, fill, PASSWORD, test } from "../fixtures.js";

test("an owner invites a viewer, who can look but not change", async ({ page, owner, inspect }) => {
  await owner.post("urls", { long_url: "example.com", custom_alias: "shared" });
  await page.goto("/app/settings/members");
  await page.getByLabel("Their role").selectOption("Viewer");
  await button(page, "Make an invitation").click();
  const invitation = await page.locator("code").textContent();
  await inspect("members");

  await page.context().clearCookies();
  await page.goto(invitation);
  await inspect("join");
  await fill(page, { "E-mail address": "viewer@example.com", Password: PASSWORD });
  await button(page, "Make an account and join").click();
  await expect(page.getByRole("link", { name: /\/shared$/ })).toBeVisible();
  await expect(page.getByRole("link", { name: "New link" })).toHaveCount(0);
  await page.getByRole("link", { name: /\/shared$/ }).click();
  await expect(page.getByLabel("Destination URL")).toBeDisabled();
});

test("an owner makes a second workspace and switches back", async ({ page, owner, inspect }) => {
  await owner.post("urls", { long_url: "example.com/in-the-first" });
  await page.getByLabel(/^Workspace:/).click();
  await page.getByRole("link", { name: "New workspace" }).click();
  await fill(page, { Name: "<b>Marketing</b>" });
  await button(page, "Create workspace").click();
  await expect(page.getByText("No links yet")).toBeVisible();
  await page.getByRole("link", { name: "Settings" }).click();
  await expect(page.getByLabel("Name", { exact: true })).toHaveValue("<b>Marketing</b>");
  await page.getByLabel(/^Workspace:/).click();
  await inspect("workspace");
  await button(page, "owner's workspace").click();
  await expect(page.getByText("example.com/in-the-first")).toBeVisible();
});

test("a key is shown once, works, and stops when revoked", async ({
  page,
  owner: _,
  hopline,
  inspect,
  javaScriptEnabled,
}) => {
  await page.goto("/app/settings/keys");
  await fill(page, { Name: "Reports" });
  await page.getByLabel("Scope").selectOption("Read only");
  await button(page, "Create key").click();
  const key = await page.locator("code").textContent();
  const status = async () => (await fetch(`${hopline.origin}/api/v1/urls`, { headers: { "X-Api-Key": key } })).status;
  expect(await status()).toBe(200);
  await inspect("keys");

  // Hydrated, a reload must not post the form again.
  if (javaScriptEnabled) await expect(page.locator(".shown .copy")).toBeVisible();
  await (javaScriptEnabled ? page.reload() : page.goto("/app/settings/keys"));
  await expect(page.getByText(key)).toHaveCount(0);
  await page.getByRole("listitem").filter({ hasText: "Reports" }).getByText("Revoke", { exact: true }).click();
  await button(page, "Revoke the key").click();
  await expect(page.getByRole("status")).toContainText("no longer works");
  expect(await status()).toBe(401);
});

test("the bookmarklet starts a link for the page it is on @hydrated", async ({ page, owner: _, destination }) => {
  await page.goto("/app/settings/keys");
  const script = await page.getByRole("link", { name: "Shorten with Hopline" }).getAttribute("href");
  await page.goto(`${destination}/article?a=1&b=2#part`);
  await page.evaluate(script.replace("javascript:", ""));
  await expect(page.getByLabel("Destination URL")).toHaveValue(`${destination}/article?a=1&b=2#part`);
});

test("an admin sees the processes and runs a job", async ({ page, owner, inspect }) => {
  await owner.post("urls", { long_url: "example.com", custom_alias: "old" });
  await owner.post("actions", { action: "expire", codes: ["old"] });
  await page.goto("/app/links/old");
  await expect(page.getByText("will be purged on")).toBeVisible();
  await page.goto("/app/admin/jobs");
  await expect(page.getByText("Node and worker")).toBeVisible();
  const job = page.getByRole("listitem").filter({ hasText: "Purge expired links" });
  await button(job, "Run now").click();
  await expect(async () => {
    await page.goto("/app/admin/jobs");
    await expect(job).toContainText("last ran just now", { timeout: 500 });
  }).toPass();
  await inspect("jobs");
});
