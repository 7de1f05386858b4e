import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { TOTP } from "otpauth";
import { test as base, button, expect, fill, PASSWORD, signIn } from "../fixtures.js";

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  providerServer: async ({}, use) => {
    const server = createServer();
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use({ server, issuer: `http://127.0.0.1:${server.address().port}` });
    server.closeAllConnections();
    server.close();
  },
  settings: ({ providerServer }, use) =>
    use({
      HOPLINE_OIDC_ISSUER: providerServer.issuer,
      HOPLINE_OIDC_CLIENT_ID: "hopline",
      HOPLINE_OIDC_CLIENT_SECRET: "a secret",
    }),

  /** Sets who is signed in at the provider. Their subject is their name, and `unverified` in it says so of their address. */
  beAtProvider: async ({ providerServer: { server, issuer }, hopline, context }, use) => {
    let accountId;
    const claims = (sub) => ({
      sub,
      email: `${sub.split(" ")[0]}@example.com`,
      email_verified: !sub.includes("unverified"),
    });
    const provider = new Provider(issuer, {
      clients: [{ client_id: "hopline", client_secret: "a secret", redirect_uris: [`${hopline.origin}/app/sso/back`] }],
      claims: { email: ["email", "email_verified"] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => claims(sub) }),
    });
    const answer = provider.callback();
    server.on("request", async (request, response) => {
      if (!request.url.startsWith("/interaction/")) return answer(request, response);
      const grant = new provider.Grant({ accountId, clientId: "hopline" });
      grant.addOIDCScope("openid email");
      await provider.interactionFinished(request, response, {
        login: { accountId },
        consent: { grantId: await grant.save() },
      });
    });
    await use(async (name) => {
      accountId = name;
      await context.clearCookies();
    });
  },
});

async function singleSignOn(page, from = "/app/sign-in") {
  await page.goto(from);
  await page.getByRole("link", { name: "Use single sign-on" }).click();
}

async function openToStrangers(page) {
  await page.goto("/app/admin");
  for (const label of ["Sign-up", "Links without an account"]) await page.getByLabel(label).selectOption("On");
  await button(page, "Save").click();
  await expect(page.getByRole("status")).toContainText("in force");
}

const links = (page) => page.getByRole("heading", { name: "Links", exact: true });

test("single sign-on joins an account only by an address that both sides have verified", async ({
  page,
  owner,
  beAtProvider,
  inspect,
}) => {
  const invitation = await owner.post("workspace/invitations", { role: "viewer" });
  await beAtProvider("owner unverified");
  await singleSignOn(page);
  await expect(page.getByText("has not verified your e-mail address")).toBeVisible();
  await beAtProvider("newcomer");
  await singleSignOn(page);
  await expect(page.getByText("You have no account here")).toBeVisible();
  await singleSignOn(page, invitation.url);
  await expect(page.getByLabel("Workspace: owner's workspace")).toBeVisible();
  await beAtProvider("owner");
  await page.goto("/app/sign-in");
  await inspect("sign-in-sso");
  await singleSignOn(page);
  await expect(page.getByLabel("Workspace: owner's workspace")).toBeVisible();
  await openToStrangers(page);

  await beAtProvider("typed");
  await page.goto("/app/sign-up");
  await fill(page, { "E-mail address": "typed@example.com", Password: PASSWORD });
  await button(page, "Sign up").click();
  await expect(links(page)).toBeVisible();
  await beAtProvider("typed");
  await singleSignOn(page);
  await expect(page.getByText("nobody has verified that")).toBeVisible();
  await signIn(page, "typed@example.com");
  await page.goto("/app/settings/account");
  await page.getByRole("link", { name: "Connect" }).click();
  await expect(page.getByText("It is connected.")).toBeVisible();
  await beAtProvider("typed");
  await page.goto("/app/sso/back?state=forged&code=forged");
  await expect(page.getByText("was started elsewhere")).toBeVisible();
  await singleSignOn(page);
  await expect(links(page)).toBeVisible();
});

test("a second factor is asked for after a password and after single sign-on", async ({
  page,
  owner,
  beAtProvider,
  inspect,
}) => {
  await page.goto("/app/settings/account");
  await page.getByRole("link", { name: "Set up" }).click();
  const app = new TOTP({ secret: await page.locator("code").textContent() });
  await fill(page, { Code: app.generate(), "Current password": PASSWORD });
  await inspect("two-factor");
  await button(page, "Turn on").click();
  await expect(page.getByText("Keep these somewhere safe")).toBeVisible();
  const [recovery] = (await page.locator("code").textContent()).split("\n");
  await inspect("recovery-codes");

  await beAtProvider("owner");
  await signIn(page, owner.email);
  await fill(page, { Code: app.generate({ timestamp: Date.now() + 30_000 }) });
  await button(page, "Sign in").click();
  await expect(links(page)).toBeVisible();
  await beAtProvider("owner");
  await singleSignOn(page);
  await fill(page, { Code: recovery });
  await button(page, "Sign in").click();
  await page.goto("/app/settings/account");
  await expect(page.getByText("9 recovery codes left")).toBeVisible();
});

test("an account that single sign-on makes gets the links of its browser", async ({ page, owner, beAtProvider }) => {
  const invitation = await owner.post("workspace/invitations", { role: "viewer" });
  await openToStrangers(page);
  await beAtProvider("newcomer");
  await page.goto("/");
  await page.locator("[name=long_url]").fill("example.com/made-before");
  await button(page, "Shorten").click();
  await expect(page.getByText("example.com/made-before").first()).toBeVisible();
  await singleSignOn(page, invitation.url);
  await page.getByLabel("Workspace: owner's workspace").click();
  await button(page, "newcomer's workspace").click();
  await expect(page.getByText("example.com/made-before").first()).toBeVisible();
});
