import { button, expect, fill, test } from "../fixtures.js";

const rows = (page) => page.locator(".link-rows > li");
const TOPICS = ["Spring sale", "Launch notes", "Pricing", "Webinar replay"];

async function withLinks(page, owner, count) {
  const links = Array.from({ length: count }, (_, n) => ({
    long_url: `https://example.com/articles/${n}?utm_source=newsletter`,
    custom_alias: `link-${n}`,
    title: TOPICS[n % 4],
    tags: n % 3 ? [] : ["news"],
  }));
  await owner.post("urls/bulk", { links });
  await page.goto("/app/links");
}

test("an owner makes a link with UTM values, renames it and reads its history", async ({ page, owner: _, inspect }) => {
  await page.getByRole("link", { name: "New link" }).click();
  await inspect("new");
  await page.getByText("Short link, title and tags").click();
  await page.getByText("UTM values").click();
  await fill(page, { "Destination URL": "example.com/sale#top", "Short link": "50%/🎉", Tags: "print, spring" });
  await fill(page, { Source: "poster & flyer" });
  await button(page, "Create link").click();
  await expect(page.getByText("Your short link is ready")).toBeVisible();
  await expect(page.getByLabel("Destination URL")).toHaveValue(
    "https://example.com/sale?utm_source=poster%20%26%20flyer#top",
  );
  await inspect("link-made");

  await fill(page, { "Short link": "api", Title: "<i>Spring</i>" });
  await button(page, "Save changes").click();
  await expect(page.getByLabel("Short link", { exact: true })).toHaveAccessibleDescription(/own paths/);
  await fill(page, { "Short link": "sale" });
  await button(page, "Save changes").click();
  await expect(page.getByLabel("More aliases")).toHaveValue("50%/🎉");
  await expect(page.locator(".history li").first()).toContainText("<i>Spring</i>");
  await inspect("link");

  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "PNG" }).click();
  expect((await download).suggestedFilename()).toBe("sale.png");
  await page.goto("/app/settings/tags");
  await inspect("tags");
});

test("an owner searches, filters and pages", async ({ page, owner, javaScriptEnabled }) => {
  await withLinks(page, owner, 60);
  await expect(rows(page)).toHaveCount(50);
  if (javaScriptEnabled) await expect(page.getByRole("button", { name: /^Copy/ }).first()).toBeVisible();
  await page.getByRole("link", { name: "Show more" }).click();
  await expect(rows(page)).toHaveCount(javaScriptEnabled ? 60 : 10);

  await page.getByRole("searchbox").fill("webinar");
  await page.getByLabel("Tag", { exact: true }).selectOption("news");
  await page.getByLabel("Sort").selectOption("Oldest");
  if (!javaScriptEnabled) await button(page, "Apply").click();
  await expect(rows(page)).toHaveCount(5);
  await expect(page).toHaveURL(/search=webinar&tag=news.*sort=oldest/);
  await page.reload();
  await expect(rows(page).first()).toContainText("/link-3");
});

test("an owner tags, archives with undo, and deletes a selection", async ({ page, owner, inspect }) => {
  await withLinks(page, owner, 7);
  const select = async (...numbers) => {
    for (const number of numbers) await page.getByLabel(new RegExp(`^Select .*/link-${number}$`)).check();
  };
  await select(1, 2);
  await inspect("links");
  await page.getByLabel("Tags to add or remove").fill("print");
  await button(page, "Add").click();
  await expect(page.getByRole("link", { name: "print" })).toHaveCount(2);

  await select(1, 2, 3);
  await button(page, "Archive").click();
  await expect(rows(page)).toHaveCount(4);
  await button(page, "Undo").click();
  await expect(rows(page)).toHaveCount(7);

  await select(4);
  await page.getByText("Expire", { exact: true }).click();
  await inspect("confirm");
  await button(page, "Expire them now").click();
  await expect(rows(page).filter({ hasText: "Expired" })).toContainText("/link-4");
  await select(0, 4);
  await button(page, "Delete").click();
  await expect(page.getByRole("heading", { name: "Delete 2 links?" })).toBeVisible();
  await inspect("delete");
  await button(page, "Delete for good").click();
  await expect(rows(page)).toHaveCount(5);
});

test("the list answers to the keyboard and counts live @hydrated", async ({ page, owner, hopline, inspect }) => {
  await withLinks(page, owner, 3);
  await page.getByRole("button", { name: /^Copy .*link-2$/ }).click();
  await fetch(`${hopline.origin}/link-1`, { redirect: "manual" });
  await expect(rows(page).nth(1)).toContainText("1 click");

  await page.getByLabel(/^Select .*link-0$/).check();
  await button(page, "All").click();
  await expect(page.getByText("3 links selected")).toBeVisible();
  await page.keyboard.press("?");
  await inspect("keys-help");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(page.getByText("3 links selected")).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(page.getByText("links selected")).toBeHidden();

  await page.keyboard.press("/");
  await page.keyboard.type("c?/");
  await expect(page.getByText("No links match")).toBeVisible();
  await page.keyboard.press("Escape");
  await page.keyboard.press("ControlOrMeta+v");
  await expect(page.getByLabel("Destination URL")).toHaveValue(`${hopline.origin}/link-2`);
  await page.goto("/app/links");
  await expect(page.getByRole("button", { name: /^Copy/ }).first()).toBeVisible();
  await expect(async () => {
    await page.keyboard.press("c");
    await expect(page).toHaveURL(/\/app\/new$/, { timeout: 1000 });
  }).toPass();
});
