import { readFileSync } from "node:fs";
import { button, expect, test } from "../fixtures.js";

const REFRESH = "**/app/do/load-board";
const PERSON = { "User-Agent": "Mozilla/5.0 (X11; Linux) Firefox/140.0" };

const card = (page, name) => page.locator("section", { has: page.getByRole("heading", { name, exact: true }) });
const rows = (page) => card(page, "Links").locator("li");
const people = (page) => page.locator(".headlines b").first();

async function visit(hopline, code, times = 1, headers = PERSON) {
  for (let n = 0; n < times; n++) await fetch(`${hopline.origin}/${code}`, { redirect: "manual", headers });
}

/** Makes a tagged link for each code, with that many clicks. */
async function clicked({ owner, hopline }, clicks) {
  for (const [code, times] of Object.entries(clicks)) {
    await owner.post("urls", { long_url: "example.com", custom_alias: code, tags: ["spring"] });
    await visit(hopline, code, times);
  }
}

const api = ({ owner, hopline }, method, path) =>
  fetch(`${hopline.origin}/api/v1/${path}`, { method, headers: { "X-Api-Key": owner.key } });

/** A page in a browser of its own, which may log failed requests. */
async function separatePage(browser, options) {
  return (await browser.newContext(options)).newPage();
}

test.use({ timezoneId: "Asia/Kathmandu" });

test("rows stay under the pointer while their counts change @hydrated", async ({ page, owner, hopline }) => {
  await clicked({ owner, hopline }, { first: 2, second: 1, third: 0 });
  await page.goto("/app/analytics");
  await expect(rows(page)).toHaveText([/first\s*2/, /second\s*1/]);
  await rows(page).first().hover();
  await visit(hopline, "second", 3);
  await visit(hopline, "third", 5);
  await expect(rows(page)).toHaveText([/first\s*2/, /second\s*4/, /third\s*5/]);
  await page.mouse.move(0, 0);
  await expect(rows(page)).toHaveText([/third/, /second/, /first/]);
});

test("an update leaves the focus where it is @hydrated", async ({ page, owner, hopline, inspect }) => {
  await clicked({ owner, hopline }, { first: 2, second: 1 });
  await page.goto("/app/analytics?tag=spring");
  await expect(rows(page)).toHaveText([/first\s*2/, /second\s*1/]);
  await page.mouse.move(0, 0);
  await rows(page).first().getByRole("link").focus();
  await page.keyboard.press("Tab");
  await visit(hopline, "second", 3);
  await expect(page.locator(":focus")).toHaveText(/^\s*\/second\s*4\s*$/);

  await owner.post("actions", { action: "untag", codes: ["second"], tags: ["spring"] });
  await expect(page.locator(":focus")).toHaveText("No longer listed");
  await inspect("analytics-row-gone");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/link=first/);
});

test("a hung refresh is given up, and the page is not live meanwhile @hydrated", async ({
  page,
  owner,
  hopline,
  inspect,
}) => {
  await clicked({ owner, hopline }, { sale: 1 });
  await page.goto("/app/analytics");
  await expect(people(page)).toHaveText("1");
  const live = page.getByText("Live", { exact: true });
  await expect(live).toBeVisible();

  const { promise: isMended, resolve: mend } = Promise.withResolvers();
  let calls = 0;
  // The first is never answered.
  await page.route(REFRESH, (route) => calls++ > 0 && isMended.then(() => route.continue().catch(() => {})));
  await expect(page.getByRole("alert")).toContainText("not up to date");
  await expect(live).toBeHidden();
  await expect(people(page)).toHaveText("1");
  await inspect("analytics-stale");
  await visit(hopline, "sale");
  mend();
  await expect(people(page)).toHaveText("2");
  await expect(live).toBeVisible();
  await expect(page.getByRole("alert")).toBeHidden();
});

test("the link list outlives a hung refresh @hydrated", async ({ page, owner, hopline }) => {
  await clicked({ owner, hopline }, { sale: 0 });
  await page.reload();
  const hung = Promise.withResolvers();
  let calls = 0;
  await page.route("**/app/do/find-links", (route) => (calls++ > 0 ? route.continue() : hung.resolve()));
  await hung.promise;
  await visit(hopline, "sale");
  await expect(page.getByRole("link", { name: "1 click" })).toBeVisible({ timeout: 30_000 });
});

test("a shared page keeps its figures through an outage, and not once revoked @hydrated", async ({
  browser,
  owner,
  hopline,
}) => {
  await clicked({ owner, hopline }, { sale: 1 });
  const share = await owner.post("shares", { link: "sale" });
  const page = await separatePage(browser);
  await page.goto(share.url);
  await expect(people(page)).toHaveText("1");

  await page.route(REFRESH, (route) => route.fulfill({ status: 502, body: "<h1>Bad Gateway</h1>" }));
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  await expect(people(page)).toHaveText("1");
  await page.unroute(REFRESH);

  await api({ owner, hopline }, "DELETE", `shares/${share.id}`);
  await expect(page.getByRole("alert")).toContainText("no longer are");
  await expect(page.locator(".headlines b, .ranking, .latest li")).toHaveCount(0);
  await expect(page.locator(".dashboard")).not.toContainText("sale");
  await expect(page).toHaveTitle("Analytics · Hopline");
  await page.context().close();
});

test("a page clears its figures when its session ends @hydrated", async ({ browser, context, owner, hopline }) => {
  await clicked({ owner, hopline }, { sale: 1 });
  await context.pages()[0].goto("about:blank");
  const page = await separatePage(browser, { storageState: await context.storageState() });
  await page.goto(`${hopline.origin}/app/analytics`);
  await expect(people(page)).toHaveText("1");
  await context.request.post("/app/links", { form: { _action: "/app/do/sign-out" } });
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(page.locator(".dashboard")).not.toContainText(/sale|spring/);
  await expect(page.locator(".headlines b")).toHaveCount(0);
  await page.getByRole("link", { name: "Reload" }).click();
  await expect(page).toHaveURL(/sign-in/);
  await page.context().close();
});

test("each click is downloaded as the page counts it, in its zone @hydrated", async ({ page, owner, hopline }) => {
  await clicked({ owner, hopline }, { sale: 2 });
  await visit(hopline, "sale", 1, { "User-Agent": "curl/8" });
  await page.goto("/app/analytics");
  await expect(page.locator(".headlines div", { hasText: "Bots" }).locator("b")).toHaveText("1");
  await expect(card(page, "Busiest hours")).toContainText(/Asia\/Kath?mandu/);
  await page.locator(".dashboard-bar summary", { hasText: "More" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download each click (CSV)" }).click();
  const lines = readFileSync(await (await download).path(), "utf8")
    .trim()
    .split("\n");
  expect(lines.slice(1)).toEqual([expect.stringContaining("+05:45"), expect.stringContaining("+05:45")]);
});

test("a link shared from a tag's view is shared alone, however often", async ({ page, owner, hopline, inspect }) => {
  await clicked({ owner, hopline }, { sale: 1 });
  await page.goto("/app/analytics?tag=spring&link=sale");
  await page.locator(".dashboard-bar summary", { hasText: "More" }).click();
  await page.getByRole("link", { name: "Share a read-only page" }).click();
  for (let n = 0; n < 2; n++) {
    await Promise.all([page.waitForEvent("load"), button(page, "Share the link “sale”").click()]);
    await expect(page.getByText("Share the whole workspace")).toHaveCount(0);
  }
  await expect(page.locator(".entries li")).toHaveCount(1);
  await inspect("shared-from-tag");
  await owner.post("actions", { action: "untag", codes: ["sale"], tags: ["spring"] });
  await page.getByRole("link", { name: "Open", exact: true }).click();
  await expect(people(page)).toHaveText("1");
});

test("sharing the whole workspace is confirmed", async ({ page, owner, hopline, inspect }) => {
  await page.goto("/app/settings/shared");
  await page.getByText("Share the whole workspace").click();
  await expect(page.getByText(/short links of all of “.+”/)).toBeVisible();
  await inspect("shared-workspace");
  expect((await (await api({ owner, hopline }, "GET", "shares")).json()).items).toEqual([]);
  await button(page, "Share it all").click();
  await expect(page.locator(".entries li")).toContainText("Counts the whole workspace");
});
