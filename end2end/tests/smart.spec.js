import { button, expect, fill, test } from "../fixtures.js";

/** Waits for the page that a form leads to, and for hydration to scroll it back to where it was. */
async function settled(page, text) {
  await expect(page.getByText(text)).toBeVisible();
  await page.waitForLoadState("networkidle");
}

test("an owner adds rules and a split, and tries them", async ({ page, owner, destination, inspect }) => {
  await owner.post("urls", { long_url: `${destination}/own`, custom_alias: "get" });
  await page.goto("/app/links/get");
  await page.getByRole("link", { name: "Rules" }).click();
  await fill(page, { "Send them to": `${destination}/german`, Languages: "de", Countries: "UK" });
  await page.getByLabel("Desktop", { exact: true }).check();
  await button(page, "Add rule").click();
  await expect(page.getByRole("alert")).toContainText("“UK” is not known");
  await fill(page, { Countries: "" });
  await button(page, "Add rule").click();
  await settled(page, "1. Visitors: Desktop, speaking de");
  await fill(page, { "Send them to": `${destination}/apple` });
  await page.getByLabel("iOS", { exact: true }).check();
  await page.getByLabel("macOS", { exact: true }).check();
  await button(page, "Add rule").click();
  await settled(page, "2. Visitors: on iOS or macOS");
  await button(page, "Move up").click();
  await settled(page, "1. Visitors: on iOS or macOS");
  await expect(page.getByText("2. Visitors: Desktop, speaking de")).toBeVisible();
  await fill(page, { "Other destination": `${destination}/b`, "Share in %": "100" });
  await button(page, "Save split").click();
  await settled(page, "The split is saved");
  await button(page, "Try it").click();
  await expect(page.locator("#tester").getByRole("status")).toContainText("/apple");
  await inspect("rules");

  await page.goto("/get");
  await expect(page.getByText("Arrived at /b")).toBeVisible();
  await expect(async () => {
    await page.goto("/app/analytics?link=get");
    await expect(page.getByRole("listitem").filter({ hasText: /\/b\s*1$/ })).toBeVisible({ timeout: 1000 });
  }).toPass();
  await inspect("destinations");
});

test("a link on a granted domain asks for its password", async ({ page, hopline, owner: _, destination, inspect }) => {
  await page.goto("/app/settings/domains");
  await fill(page, { "Host name": "https://Hop.test/" });
  await button(page, "Add domain").click();
  await expect(page.getByText("_hopline.hop.test")).toBeVisible();
  await page.getByText("App association files").click();
  await fill(page, { "The bare domain leads to": `${destination}/root`, Android: '["</textarea>&amp;"]' });
  await button(page, "Save").click();
  await expect(page.getByLabel("Android")).toHaveValue('["</textarea>&amp;"]');
  await inspect("domain");
  await page.goto("/app/admin");
  await button(page, "Grant").click();
  await page.goto("/app/settings/domains");
  await inspect("domains");

  await page.goto("/app/new");
  await page.getByLabel("Domain").selectOption({ index: 1 });
  await page.getByText("Password, start and limit").click();
  await fill(page, {
    "Destination URL": `${destination}/in`,
    "Short link": "app",
    Password: "sesame",
    "Click limit": "1",
  });
  await button(page, "Create link").click();
  await expect(page.getByRole("heading", { name: /hop.test:\d+\/app/ })).toContainText("1 left");
  await fill(page, { Title: "Still guarded" });
  await button(page, "Save changes").click();
  await inspect("guarded-link");

  await page.goto(`http://hop.test:${hopline.port}/app`);
  for (const Password of ["wrong", "sesame"]) {
    await fill(page, { Password });
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/password-1280.png` });
    await button(page, "Continue").click();
  }
  await expect(page.getByText("Arrived at /in")).toBeVisible();
  await page.goto(`http://hop.test:${hopline.port}/app`);
  await expect(page.getByRole("heading")).toHaveText("This link has been used up");
  await page.goto(`http://hop.test:${hopline.port}/`);
  await expect(page.getByText("Arrived at /root")).toBeVisible();
});
