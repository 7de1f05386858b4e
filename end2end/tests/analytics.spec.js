import { readFileSync } from "node:fs";
import { button, expect, signIn, test } from "../fixtures.js";

const card = (page, name) => page.locator("section", { has: page.getByRole("heading", { name, exact: true }) });
const people = (page) => page.locator(".headlines b").first();
const number = async (locator) => Number((await locator.textContent()).replace(/\D/g, ""));

async function choose(page, menu, choice) {
  await page.locator(".dashboard-bar summary", { hasText: menu }).click();
  await page.getByRole("link", { name: choice, exact: true }).click();
}

test.use({ timezoneId: "Asia/Kathmandu" });

test.describe("in the demo", () => {
  test.use({ command: "demo" });

  test.beforeEach(async ({ page, hopline }) => {
    await expect.poll(hopline.log).toMatch(/Password: \S+\n/);
    await signIn(page, "demo@example.com", hopline.log().match(/Password: (\S+)/)[1]);
    await expect(page.locator(".sparkline")).toHaveCount(12);
  });

  test("rows filter the page, filters combine, and the address holds them", async ({ page, inspect }) => {
    await inspect("links-full");
    await page.getByRole("link", { name: "Analytics" }).click();
    await expect(page.getByRole("table", { name: "Clicks over time" }).getByRole("row")).toHaveCount(31);
    await inspect("analytics");

    await choose(page, "Last 30 days", "Last 7 days");
    await expect(page.getByRole("table", { name: "Clicks over time" }).getByRole("row")).toHaveCount(8);
    await card(page, "Countries").getByText("Germany").click();
    await expect(page.getByLabel("Remove the filter Country: Germany")).toBeVisible();
    const mobile = card(page, "Devices").getByRole("link", { name: /^Mobile/ });
    const promised = await number(mobile);
    await mobile.click();
    await expect(page).toHaveURL(/period=7d&country=DE&device=Mobile$/);
    await page.reload();
    // The demo adds a click every few seconds.
    expect((await number(people(page))) - promised).toBeLessThan(3);
    expect(await number(people(page))).toBeGreaterThanOrEqual(promised);
    await card(page, "Links").getByText("/launch").click();
    await expect(page.getByRole("heading", { level: 1 })).toContainText("/launch");
    await page.locator(".dashboard-bar summary", { hasText: "Last 7 days" }).click();
    await inspect("analytics-filtered");

    const today = await page.getByLabel("To", { exact: true }).inputValue();
    await page.getByLabel("From", { exact: true }).fill(today);
    await button(page, "Show this range").click();
    await expect(page.locator(".dashboard-bar")).toContainText("By hour");
    await page.getByLabel("Remove the filter Country: Germany").click();
    await expect(page.getByLabel(/^Remove the filter/)).toHaveCount(2);
    await page.goBack();
    await expect(page.getByLabel(/^Remove the filter/)).toHaveCount(3);
  });

  test("the chart answers to pointer and keys in the viewer's zone @hydrated", async ({ page, inspect }) => {
    await page.goto("/app/analytics?period=7d");
    await expect(card(page, "Busiest hours")).toContainText(/Asia\/Kath?mandu/);
    const [chart, tooltip] = [page.getByRole("group", { name: /Click chart/ }), page.locator(".tooltip")];
    const rows = page.getByRole("table", { name: "Clicks over time" }).locator("tbody tr");
    await expect(async () => {
      await chart.press("Home");
      await chart.press("ArrowRight");
      await expect(tooltip).toContainText(await rows.nth(1).locator("th").textContent(), { timeout: 500 });
    }).toPass();
    await expect(tooltip).toContainText(await rows.nth(1).locator("td").textContent());
    await chart.hover();
    await expect(tooltip).toContainText(await rows.nth(3).locator("th").textContent());
    await inspect("analytics-tooltip");
  });
});

test("a click shows in an open dashboard and in its download", async ({
  page,
  owner,
  hopline,
  inspect,
  javaScriptEnabled,
}) => {
  await owner.post("urls", { long_url: "example.com", custom_alias: "sale" });
  await page.reload();
  await page.getByRole("link", { name: "0 clicks" }).click();
  await expect(page.getByText("No clicks in this period yet")).toBeVisible();
  await expect(page).toHaveTitle(/\/sale · Hopline$/);
  await inspect("analytics-empty");

  const headers = { "User-Agent": "Mozilla/5.0 (X11; Linux) Firefox/140.0", Referer: "https://news.example/a" };
  await fetch(`${hopline.origin}/sale`, { redirect: "manual", headers });
  await expect(async () => {
    if (!javaScriptEnabled) await page.reload();
    await expect(people(page)).toHaveText("1", { timeout: 500 });
  }).toPass();
  await expect(card(page, "Latest clicks")).toContainText("Firefox on Linux · news.example");
  await expect(card(page, "Referrers").getByRole("link")).toHaveText(/news.example\s*1/);

  const download = page.waitForEvent("download");
  await choose(page, "More", "Download each click (CSV)");
  expect(readFileSync(await (await download).path(), "utf8")).toContain('"sale","","","news.example"');
});

test("a shared page opens without an account until it is revoked", async ({ page, owner, inspect }) => {
  await owner.post("urls", { long_url: "example.com", custom_alias: "sale" });
  await page.goto("/app/analytics?link=sale");
  await choose(page, "More", "Share a read-only page");
  await button(page, "Share the link “sale”").click();
  const address = await page.getByRole("link", { name: "Open", exact: true }).getAttribute("href");
  await inspect("shared-list");
  const status = async () => (await fetch(address)).status;
  expect(await status()).toBe(200);
  await page.goto(address);
  await expect(page.getByRole("heading", { level: 1 })).toContainText("/sale");
  await page.goto("/app/settings/shared");
  await page.locator("summary", { hasText: "Revoke" }).click();
  await expect(page.getByText(/loses the figures of the link “.*\/sale”/)).toBeVisible();
  await inspect("shared-revoke");
  await button(page, "Revoke this page").click();
  await expect(page.getByRole("status")).toContainText("no longer works");
  expect(await status()).toBe(404);
});
