import { once } from "node:events";
import { SMTPServer } from "smtp-server";
import { test as base, button, expect, fill, PASSWORD, signIn } from "../fixtures.js";

const test = base.extend({
  /** A mail server on this machine, and what it has received. */
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  mail: async ({}, use) => {
    const messages = [];
    const onData = async (stream, { envelope }, done) => {
      const body = Buffer.concat(await stream.toArray()).toString();
      messages.push({ to: envelope.rcptTo[0].address, text: body.replaceAll("=\r\n", "").replaceAll("=3D", "=") });
      done();
    };
    const server = new SMTPServer({ disabledCommands: ["AUTH", "STARTTLS"], disableReverseLookup: true, onData });
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use({ messages, url: `smtp://127.0.0.1:${server.server.address().port}` });
    server.close();
  },
});

test("the first admin sets up, and keeps the link they had already made", async ({ page, hopline, inspect }) => {
  await page.goto("/");
  await fill(page, { "Long URL": "example.com/first" });
  await button(page, "Shorten").click();
  await expect(page.getByText("Your short link is ready")).toBeVisible();

  await page.goto(hopline.log().match(/http\S+setup\S+/)[0]);
  await inspect("setup");
  await fill(page, { "E-mail address": "admin@example.com", Password: "short" });
  await button(page, "Make the admin account").click();
  await expect(page.getByLabel("Password")).toHaveAccessibleDescription(/at least 8/);
  await fill(page, { Password: PASSWORD });
  await button(page, "Make the admin account").click();
  await expect(page.getByText("example.com/first")).toBeVisible();

  await page.getByLabel("Your account").click();
  await inspect("account-menu");
  await page.getByRole("link", { name: "Admin" }).click();
  await page.getByRole("link", { name: "Accounts" }).click();
  await page.getByLabel("E-mail address").first().fill("second@example.com");
  await button(page, "Add account").click();
  await expect(page.locator("code")).toContainText("/app/reset?token=");
  await inspect("admin");
});

test("someone signs up, changes their password, signs out and in, and leaves", async ({ page, inspect }) => {
  await page.goto("/");
  await page.getByRole("link", { name: "Sign up" }).click();
  await fill(page, { "E-mail address": "new@example.com", Password: PASSWORD });
  await button(page, "Sign up").click();
  await expect(page.getByText("No links yet")).toBeVisible();
  await inspect("links-empty");

  await page.goto("/app/settings/account");
  await inspect("account");
  const form = (name) => page.locator("form", { has: button(page, name) });
  await fill(form("Change password"), { "New password": "a better one", "Current password": PASSWORD });
  await button(page, "Change password").click();
  await expect(page.getByRole("status")).toContainText("password is changed");
  await page.getByLabel("Your account").click();
  await button(page, "Sign out").click();
  await expect(page.getByRole("status")).toContainText("signed out");

  await signIn(page, "new@example.com");
  await expect(page.getByRole("alert")).toContainText("is wrong");
  await inspect("sign-in");
  await signIn(page, "new@example.com", "a better one");
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("navigation", { name: "Settings" }).getByText("Account").click();
  await fill(form("Delete account"), { "Current password": "a better one" });
  await button(page, "Delete account").click();
  await expect(page.getByRole("status")).toContainText("account is deleted");
});

test.describe("with mail", () => {
  test.use({ settings: ({ mail }, use) => use({ HOPLINE_SMTP_URL: mail.url, HOPLINE_MAIL_FROM: "hop@example.com" }) });

  test("a forgotten password is reset by a mailed link", async ({ page, hopline, mail, inspect }) => {
    hopline.run(["user", "create", "owner@example.com"]);
    for (const email of ["nobody@example.com", "owner@example.com"]) {
      await page.goto("/app/forgot");
      await fill(page, { "E-mail address": email });
      await button(page, "Send a reset link").click();
      await expect(page.getByRole("status")).toContainText("If that address has an account");
    }
    await expect.poll(() => mail.messages.map(({ to }) => to)).toEqual(["owner@example.com"]);
    const [link] = mail.messages[0].text.match(new RegExp(`${hopline.origin}/app/reset\\S+`));
    await page.goto(link);
    await fill(page, { "New password": PASSWORD });
    await button(page, "Save and sign in").click();
    await expect(page.getByText("No links yet")).toBeVisible();
    await page.goto(link);
    await expect(page.getByText("already used")).toBeVisible();
    await inspect("link-used");
  });
});
