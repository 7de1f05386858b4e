import { expect, test } from "../fixtures.js";

async function shorten(page, url) {
  await page.getByLabel("Long URL").fill(url);
  await page.getByRole("button", { name: "Shorten" }).click();
}

test("a visitor shortens a link, follows it and sees the click", async ({
  page,
  destination,
  inspect,
  javaScriptEnabled,
}) => {
  await page.goto("/");
  await inspect("home-empty");
  await shorten(page, `${destination}/spring-sale?ref=mail`);
  await expect(page.getByText("0 clicks")).toBeVisible();
  await expect(page.getByAltText("QR code of the short link")).toHaveJSProperty("complete", true);

  const opened = page.context().waitForEvent("page");
  await page
    .getByRole("status")
    .getByRole("link", { name: /^localhost/ })
    .click();
  await expect((await opened).locator("body")).toHaveText("Arrived at /spring-sale?ref=mail");
  await page.bringToFront();
  await expect(async () => {
    if (!javaScriptEnabled) await page.reload();
    await expect(page.getByText("1 click")).toBeVisible({ timeout: 500 });
  }).toPass();
  await inspect("home-made");
});

test("a problem stands beside its field, and what was typed stays", async ({ page, inspect }) => {
  await page.goto("/");
  await page.getByText("Options").click();
  await page.getByLabel("Custom alias").fill("api");
  await shorten(page, "example.com/a");
  await expect(page.getByLabel("Custom alias")).toHaveAccessibleDescription(/own paths/);
  await expect(page.getByLabel("Custom alias")).toBeFocused();
  await expect(page.getByLabel("Long URL")).toHaveValue("example.com/a");
  await inspect("home-refused");

  await page.getByLabel("Custom alias").fill("café/menu");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("status")).toContainText("/café/menu");
});

test.describe("with anonymous links on", () => {
  test.use({ settings: { HOPLINE_ANONYMOUS_LINKS: "on" } });

  for (const host of ["localhost", "hop.test"]) {
    test(`copying works on ${host} @hydrated`, async ({ page, hopline }) => {
      await page.goto(`http://${host}:${hopline.port}/`);
      await shorten(page, "example.com");
      await page
        .getByRole("status")
        .getByRole("button", { name: /^Copy / })
        .click();
      await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();
      await page.getByLabel("Long URL").press("ControlOrMeta+v");
      await expect(page.getByLabel("Long URL")).toHaveValue(new RegExp(`^${hopline.origin}/\\w{7}$`));
    });
  }
});
