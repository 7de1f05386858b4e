import { button, expect, fill, PASSWORD, signIn, test } from "../fixtures.js";

const rows = (page) => page.locator(".link-rows > li");
const box = (page, number) => page.getByLabel(new RegExp(`^Select .*/link-${number}$`));
const hydrated = (page) => expect(page.getByRole("button", { name: /^Copy/ }).first()).toBeVisible();
const makeLinks = (owner, length) =>
  owner.post("urls/bulk", {
    links: Array.from({ length }, (_, n) => ({ long_url: `example.com/${n}`, custom_alias: `link-${n}` })),
  });

/** Clicks the same spot twice, whatever is there by the second time. */
async function doubleClick(page, target, pause) {
  await target.click({ trial: true });
  const { x, y, width, height } = await target.boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  const first = page.mouse.click(x + width / 2, y + height / 2);
  await new Promise((resolve) => setTimeout(resolve, pause));
  await Promise.all([first, page.mouse.click(x + width / 2, y + height / 2)]);
}

test("a double click sets up one account and signs it in", async ({ page, hopline }) => {
  await expect.poll(hopline.log).toMatch(/\/app\/setup\S+/);
  await page.goto(hopline.log().match(/\/app\/setup\S+/)[0]);
  await fill(page, { "E-mail address": "first@example.com", Password: PASSWORD });
  await doubleClick(page, page.locator("main button.primary"), 100);
  await expect(page.getByLabel("Your account")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a double click at any pace makes one key, and its secret is shown", async ({ page, owner: _ }) => {
  for (const pause of [0, 100, 250, 400]) {
    await page.goto("/app/settings/keys");
    await fill(page, { Name: `After ${pause}` });
    await doubleClick(page, button(page, "Create key"), pause);
    await expect(page.locator(".shown")).toBeInViewport();
    await expect(page.locator(".entries li").filter({ hasText: `After ${pause}` })).toHaveCount(1);
  }
});

test("the second click of a double click does not act on the next page", async ({ page, owner }) => {
  for (const role of ["viewer", "editor"]) await owner.post("workspace/invitations", { role });
  await page.goto("/app/settings/members");
  await button(page, "Withdraw").first().click();
  await expect(page.getByText("The invitation no longer works.")).toBeVisible();
  await button(page, "Withdraw").scrollIntoViewIfNeeded();
  // Holds the new page at 400 ms of age, however slow this machine is.
  await page.evaluate(() => {
    document.body.style.animationDelay = "1000s";
    const [guard] = document.body.getAnimations();
    guard.pause();
    guard.currentTime = 1_000_400;
  });
  const { x, y } = await button(page, "Withdraw").boundingBox();
  await page.mouse.click(x + 10, y + 10);
  await page.goto("/app/settings/members");
  await expect(button(page, "Withdraw")).toHaveCount(1);
});

test("a refusal asks for the password again, and is in view on a phone", async ({ page, owner, hopline, inspect }) => {
  await makeLinks(owner, 1);
  await page.goto("/app/new");
  await page.getByText("Short link, title and tags").click();
  await page.getByText("Password, start and limit").click();
  await fill(page, { "Destination URL": "example.com", "Short link": "link-0", Password: "sesame" });
  await button(page, "Create link").click();
  await expect(page.getByLabel("Short link", { exact: true })).toBeFocused();
  await inspect("refused-with-password");

  await page.setViewportSize({ width: 390, height: 500 });
  await fill(page, { "Short link": "free" });
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Password", { exact: true })).toBeFocused();
  await expect(page.getByRole("alert")).toBeInViewport();
  await page.keyboard.type("sesame");
  await page.keyboard.press("Enter");
  await expect(page.getByText("Your short link is ready")).toBeVisible();
  expect((await fetch(`${hopline.origin}/free`, { redirect: "manual" })).status).toBe(200);

  await page.goto("/app/links/free/rules");
  await fill(page, { "Other destination": "example.com/b", "Share in %": "101" });
  await button(page, "Save split").click();
  await expect(page.getByRole("alert")).toBeFocused();
  await expect(page.getByRole("alert")).toBeInViewport();
});

test("two tabs change one link, and a question and a conflict are each got past", async ({ page, owner, inspect }) => {
  await makeLinks(owner, 1);
  const other = await page.context().newPage();
  for (const tab of [page, other]) await tab.goto("/app/links/link-0");
  await fill(other, { Title: "Theirs", Tags: "kept" });
  await button(other, "Save changes").click();
  await expect(other.getByText("Your changes are saved")).toBeVisible();
  await other.close();

  await fill(page, { Title: "Mine", "Destination URL": "htps://example.com" });
  await button(page, "Save changes").click();
  await expect(page.getByLabel("Title", { exact: true })).toHaveAccessibleDescription(/changed this to “Theirs”/);
  await page.getByLabel("Replace theirs with mine").check();
  await inspect("conflict");
  await button(page, "Save changes").click();
  await page.getByLabel("Yes, I mean it").check();
  await inspect("question");
  await button(page, "Save changes").click();
  await expect(page.getByText("Your changes are saved")).toBeVisible();
  await expect(page.getByLabel("Title", { exact: true })).toHaveValue("Mine");
  await expect(page.getByLabel("Tags", { exact: true })).toHaveValue("kept");
});

test("what was typed outlives the session", async ({ page, owner, inspect }) => {
  await page.goto("/app/new");
  await fill(page, { "Destination URL": "example.com/long-in-the-typing" });
  await page.context().clearCookies();
  await button(page, "Create link").click();
  await expect(page.getByRole("definition")).toHaveText("example.com/long-in-the-typing");
  await inspect("unsent");
  const other = await page.context().newPage();
  await signIn(other, owner.email);
  await expect(other.getByLabel("Your account")).toBeVisible();
  await other.close();
  await button(page, "Send it again").click();
  await expect(page.getByLabel("Destination URL")).toHaveValue("https://example.com/long-in-the-typing");
});

test("Back ticks no other rows, and deleting returns to the filtered list", async ({ page, owner }) => {
  await makeLinks(owner, 9);
  await page.goto("/app/links?search=link&sort=oldest");
  for (const number of [0, 1, 2]) await box(page, number).check();
  await page.getByRole("link", { name: "Campaigns" }).click();
  await owner.post("actions", { action: "archive", codes: ["link-0", "link-1"] });
  await page.goBack();
  await expect(rows(page)).toHaveCount(7);
  await expect(page.locator(".link-rows :checked")).toHaveCount(0);

  await box(page, 5).check();
  await button(page, "Delete").click();
  await expect(page.getByRole("heading", { name: "Delete 1 link?" })).toBeVisible();
  await page.reload();
  await button(page, "Delete for good").click();
  await expect(page).toHaveURL(/search=link&sort=oldest/);
  await expect(rows(page)).toHaveCount(6);
});

test("Back and an action keep the rows that were loaded, and the place @hydrated", async ({ page, owner }) => {
  await makeLinks(owner, 60);
  await page.goto("/app/links");
  await hydrated(page);
  await page.getByRole("link", { name: "Show more" }).click();
  await box(page, 3).check();
  await button(page, "Archive").click();
  await expect(rows(page)).toHaveCount(59);
  await expect(box(page, 2)).toBeInViewport();
  await page.getByRole("link", { name: "Campaigns" }).click();
  await page.goBack();
  await expect(rows(page)).toHaveCount(59);
});

test("Back to a refusal shows the page, not an error @hydrated", async ({ page, owner }) => {
  await makeLinks(owner, 1);
  await page.goto("/app/links/link-0");
  await fill(page, { "Short link": "api" });
  await button(page, "Save changes").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await hydrated(page);
  await page.getByRole("link", { name: "Campaigns" }).click();
  await page.goBack();
  await expect(page.getByLabel("Short link", { exact: true })).toHaveValue("link-0");
});

test("the tester never shows an old answer", async ({ page, owner, inspect, javaScriptEnabled }) => {
  await owner.post("urls", { long_url: "example.com/a", custom_alias: "a" });
  await page.goto("/app/links/a/rules");
  await button(page, "Try it").click();
  await expect(page.locator(".verdict")).toContainText("example.com/a");
  const other = await page.context().newPage();
  await other.goto("/app/links/a/rules");
  await fill(other, { "Other destination": "example.com/b", "Share in %": "30" });
  await button(other, "Save split").click();
  await expect(other.getByText("The split is saved")).toBeVisible();
  await other.close();
  await button(page, "Try it").click();
  await expect(page.locator(".verdict")).toContainText("30%: https://example.com/b");
  await inspect("tester-split");
  await expect(page.locator(".verdict")).toBeVisible();
  if (!javaScriptEnabled) return;
  await expect(async () => {
    await fill(page, { "Their country": "DE" });
    await expect(page.locator(".verdict")).toBeHidden({ timeout: 1000 });
  }).toPass();
});

test("a search that failed recovers by itself @hydrated", async ({ page, owner }) => {
  await makeLinks(owner, 12);
  await page.goto("/app/links");
  await hydrated(page);
  await page.evaluate(() => {
    window.working = window.fetch;
    window.fetch = () => Promise.reject(new TypeError("Failed to fetch"));
  });
  await page.getByRole("searchbox").fill("link-11");
  await expect(page.getByRole("alert")).toContainText("not up to date");
  await page.evaluate(() => {
    window.fetch = window.working;
  });
  await expect(rows(page)).toHaveCount(1);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("a clipboard that refuses is not called Copied @hydrated", async ({ page, owner }) => {
  await makeLinks(owner, 1);
  await page.goto("/app/links");
  await page.evaluate(() => {
    navigator.clipboard.writeText = () => Promise.reject(new DOMException("Denied", "NotAllowedError"));
  });
  await page.getByRole("button", { name: /^Copy .*link-0$/ }).click();
  await expect(page.getByRole("alert")).toContainText("refused to copy");
  await expect(button(page, "Copied")).toHaveCount(0);
});

test("typing is not lost to another form on the page unasked @hydrated", async ({ page, owner }) => {
  await makeLinks(owner, 1);
  await page.goto("/app/links/link-0");
  await hydrated(page);
  await fill(page, { Title: "Half typed" });
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await Promise.all([asked, button(page, "Archive").click()]);
  await button(page, "Save changes").click();
  await expect(page.locator(".history")).toContainText("Half typed");
  await expect(button(page, "Archive")).toBeVisible();
});
