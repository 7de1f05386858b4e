import { button, expect, fill, test } from "../fixtures.js";

test.use({ settings: { HOPLINE_TRUSTED_PROXIES: "127.0.0.1,::1" } });

test("an owner sees scanners with their reasons", async ({ page, owner, destination, inspect }) => {
  await owner.post("urls", { long_url: destination, custom_alias: "offer" });
  for (const address of ["40.107.22.60", "148.163.150.9", "34.201.10.10"]) {
    const headers = { "X-Forwarded-For": address, "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0" };
    await page.request.get("/offer", { headers, maxRedirects: 0 });
  }
  const card = page.locator(".ranking", { hasText: "Counted among bots" });
  await expect(async () => {
    await page.goto("/app/analytics");
    await expect(card.getByRole("listitem")).toHaveText([/mail filter's network\s*2/, /posing as a browser\s*1/], {
      timeout: 500,
    });
  }).toPass();
  await inspect("scanners");
});

test("a browser on a hosting network opens a one-time link with Continue", async ({ page, owner, destination }) => {
  await owner.post("urls", { long_url: `${destination}/secret`, custom_alias: "once", max_clicks: 1 });
  await page.setExtraHTTPHeaders({ "X-Forwarded-For": "34.201.30.30" });
  await page.goto("/once");
  await page.reload();
  await button(page, "Continue").click();
  await expect(page).toHaveURL(`${destination}/secret`);
});

test("an owner names the workspace's own addresses", async ({ page, owner: _, inspect }) => {
  const label = "IP addresses or ranges";
  await page.goto("/app/settings/workspace");
  await fill(page, { [label]: "203.0.113.7\nthe office" });
  await button(page, "Save addresses").click();
  await expect(page.getByRole("alert")).toContainText("“the” is not an address");
  await expect(page.getByLabel(label)).toHaveValue("203.0.113.7\nthe office");
  await fill(page, { [label]: "203.0.113.7, 198.51.100.9/24" });
  await button(page, "Save addresses").click();
  await expect(page.getByLabel(label)).toHaveValue("203.0.113.7\n198.51.100.0/24");
  await inspect("own-addresses");
});
