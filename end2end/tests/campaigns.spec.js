import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { button, expect, fill, test } from "../fixtures.js";

test.use({ settings: { HOPLINE_OUTBOUND_RANGES: "127.0.0.1" } });

async function download(page, name) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
  return readFileSync(await file.path(), "utf8");
}

test("a marketer uploads a sheet, sends it, sees who clicks and repoints", async ({
  page,
  owner: _,
  destination,
  inspect,
}) => {
  await page.getByRole("link", { name: "Campaigns" }).click();
  await fill(page, {
    Name: "Spring <sale>",
    Destination: `${destination}/offers/spring-sale?customer={id}&name={first name}`,
  });
  await page.getByText("UTM values and expiry").click();
  await fill(page, { Source: "sms" });
  await inspect("campaign-new");
  await button(page, "Create campaign").click();

  const upload = async (content) => {
    await page
      .getByLabel("Sheet of recipients")
      .setInputFiles({ name: "people.csv", mimeType: "text/csv", buffer: Buffer.from(content) });
    await button(page, "Upload and preview").click();
  };
  await upload("email\na@example.com");
  await expect(page.getByRole("alert")).toContainText("No column fills {id}");
  await upload("First name,ID,Phone\nZoë,1,+44 7700 900001\nBo,2,+44 7700 900002\nOdd,3,,extra\nAl,4,+44 7700 900004");
  await expect(page.getByRole("cell", { name: /customer=1&name=Zo%C3%AB&utm_source=sms/ })).toBeVisible();
  await inspect("sheet-preview");
  await page.getByLabel("Column that names the recipient").selectOption("Phone");
  await button(page, "Make 4 links").click();
  await expect(page.getByText("3 of 4 rows got a link")).toBeVisible();
  await inspect("sheet-done");
  const [link] = (await download(page, "CSV")).match(/http:\/\/localhost:\d+\/\w{8}/);

  const recipient = await page.context().newPage();
  await recipient.goto(link);
  await expect(recipient.getByText("customer=1")).toBeVisible();
  await expect(async () => {
    await page.getByRole("link", { name: "Results" }).click();
    await expect(page.getByRole("region", { name: "Recipients" })).toContainText("33.3%", { timeout: 1000 });
  }).toPass();
  await inspect("campaign-results");
  await page.getByRole("link", { name: "Recipients" }).click();
  await inspect("campaign-recipients");
  expect(await download(page, "1 who clicked")).toContain("+44 7700 900001");

  await page.getByLabel("Campaign", { exact: true }).getByRole("link", { name: "Settings" }).click();
  await fill(page, { Destination: `${destination}/mended/{id}` });
  await page.getByLabel("Repoint the links").check();
  await button(page, "Save changes").click();
  await recipient.goto(link);
  await expect(recipient.getByText("/mended/1?utm_source=sms")).toBeVisible();
  await button(page, "Pause").click();
  await expect(page.getByText("Paused", { exact: true })).toBeVisible();
  await inspect("campaign-settings");
  await page.goto("/app/campaigns");
  await inspect("campaigns");
});

test("webhooks pass the Standard Webhooks verifier", async ({ page, owner, inspect }) => {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push([await text(request), request.headers]);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  await page.goto("/app/settings/webhooks");
  await fill(page, { "Endpoint URL": `http://127.0.0.1:${server.address().port}/hook` });
  await page.getByLabel("Links are made").check();
  await button(page, "Add webhook").click();
  const verifier = new Webhook(await page.locator("code").textContent());
  await inspect("webhooks");

  await owner.post("urls", { long_url: "example.com", title: "Zoë 🎉" });
  await expect.poll(() => received.length).toBe(1);
  await page.getByRole("link", { name: "Open" }).click();
  await button(page, "Send a test").click();
  await expect(page.getByRole("status")).toContainText("200 OK");
  await button(page.getByRole("listitem").filter({ hasText: "link.created" }), "Resend").click();
  await inspect("webhook");
  const messages = received.map(([body, headers]) => verifier.verify(body, headers));
  expect(messages.map(({ type }) => type)).toEqual(["link.created", "test", "link.created"]);
  expect(messages[0].data.links[0].title).toBe("Zoë 🎉");
  expect(() => verifier.verify(`${received[0][0]} `, received[0][1])).toThrow();
  server.closeAllConnections();
  server.close();
});
