import { test as base, button, expect, fill, PASSWORD } from "../fixtures.js";
import { CLIENT, PROFILES, startProvider } from "../identity-providers.js";

const test = base.extend({
  profile: ["keycloak", { option: true }],
  switches: [{}, { option: true }],
  provider: async ({ profile }, use) => {
    const provider = await startProvider(PROFILES[profile]);
    await use(provider);
    provider.stop();
  },
  settings: ({ provider, switches }, use) =>
    use({
      HOPLINE_OIDC_ISSUER: provider.issuer,
      HOPLINE_OIDC_CLIENT_ID: CLIENT.id,
      HOPLINE_OIDC_CLIENT_SECRET: CLIENT.secret,
      ...switches,
    }),

  /** Goes to the provider and back as a new client without a browser, and gives the last answer. */
  signOn: async ({ provider, hopline }, use) => {
    provider.hopline = hopline.origin;
    await use(async (user, fault = {}, next = "/app/links") => {
      Object.assign(provider, { user, fault });
      const get = (url, headers) => fetch(url, { redirect: "manual", headers });
      const leaving = await get(`${hopline.origin}/app/sso?next=${encodeURIComponent(next)}`);
      const answer = await get(leaving.headers.get("location"));
      const back = await get(answer.headers.get("location"), {
        cookie: leaving.headers.get("set-cookie").split(";")[0],
      });
      const isSignedIn = back.headers.getSetCookie().some((cookie) => cookie.startsWith("hopline_session="));
      return isSignedIn ? "signed in" : `${back.status} ${await back.text()}`;
    });
  },
});

const user = (name, verified) => ({ sub: `id of ${name}`, email: `${name}@example.com`, verified });
const OPEN = { HOPLINE_OIDC_SIGN_UP: "on" };
const VOUCHED = { ...OPEN, HOPLINE_OIDC_TRUST_ADDRESSES: "on" };

for (const profile of Object.keys(PROFILES)) {
  test.describe(profile, () => {
    test.use({ profile, switches: profile.startsWith("authentik") ? VOUCHED : OPEN });

    test("signs in as its recipe says, and only by a token that is whole and meant for Hopline", async ({ signOn }) => {
      expect(await signOn(user("ada", true))).toBe("signed in");
      for (const fault of [
        { isForged: true },
        { claims: { aud: "another@links", azp: CLIENT.id } },
        { claims: { aud: [CLIENT.id, "another@links"], azp: "another@links" } },
        { claims: { aud: [CLIENT.id, "another@links"], azp: undefined } },
        { claims: { iss: "https://elsewhere.example" } },
        { claims: { nonce: "another" } },
        { claims: { exp: 1 } },
      ]) {
        expect(await signOn(user("ada", true), fault), JSON.stringify(fault)).toMatch(/^503/);
      }
      expect(await signOn({ sub: "id of ada" })).toBe("signed in");
      expect(await signOn({ sub: "no address" })).toContain("gave no e-mail address");
    });
  });
}

for (const profile of ["entra", "authentik", "zitadel", "keycloak"]) {
  test.describe(`${profile}, with nobody vouching`, () => {
    test.use({ profile, switches: OPEN });

    test("an unverified address is refused, and the log names the setting", async ({ signOn, hopline }) => {
      for (const verified of [false, undefined]) {
        expect(await signOn(user("ada", verified))).toContain("has not verified your e-mail address");
      }
      await expect.poll(hopline.log).toContain("HOPLINE_OIDC_TRUST_ADDRESSES");
    });
  });
}

test.describe("entra's xms_edov", () => {
  test.use({ profile: "entra" });

  test("verifies an address, as a boolean or as text", async ({ signOn, hopline }) => {
    for (const [name, verified] of Object.entries({ ada: true, ben: "1" })) {
      hopline.run(["user", "create", `${name}@example.com`, "--password-stdin"], PASSWORD);
      expect(await signOn(user(name, "0"))).toContain("has not verified");
      expect(await signOn(user(name, verified))).toBe("signed in");
    }
  });
});

test.describe("an address that the operator vouches for", () => {
  test.use({ profile: "authentik", switches: VOUCHED });

  test("joins only an account that has no other way in", async ({ signOn, hopline, page, inspect }) => {
    hopline.run(["user", "create", "password@example.com", "--password-stdin"], PASSWORD);
    hopline.run(["user", "create", "key@example.com"]);
    hopline.run(["key", "create", "--user", "key@example.com", "--name", "script"]);
    for (const name of ["password", "key"]) expect(await signOn(user(name))).toContain("is in use");

    const resetLink = hopline.run(["user", "create", "unused@example.com"]);
    expect(await signOn(user("unused"))).toBe("signed in");
    expect(await signOn({ ...user("unused"), sub: "someone else" })).toContain("belongs to another identity");

    hopline.run(["key", "create", "--user", "unused@example.com", "--name", "script"]);
    await page.goto(resetLink.slice(resetLink.indexOf("/app/")));
    await expect(page.getByText("disconnects single sign-on")).toBeVisible();
    await inspect("reset");
    await fill(page, { "New password": PASSWORD });
    await page.getByLabel("Also revoke my 1 API key").check();
    await button(page, "Save and sign in").click();
    await expect(page.getByRole("status")).toContainText("revoked 1 API key. Single sign-on is disconnected");
    expect(await signOn(user("unused"))).toMatch(/^403/);
  });
});

test("a provider's refusal is told from its fault", async ({ signOn, hopline }) => {
  expect(await signOn(user("ada", true), { error: "access_denied" })).toContain("did not sign you in");
  expect(await signOn(user("ada", true), { error: "invalid_scope" })).toMatch(/^503/);
  await expect.poll(hopline.log).toContain("invalid_scope");
});

test("one invitation makes one account", async ({ signOn, owner }) => {
  const invitation = new URL((await owner.post("workspace/invitations", { role: "viewer" })).url);
  const next = `${invitation.pathname}${invitation.search}&utm_source=mail`;
  expect(await signOn(user("ada", true), {}, next)).toBe("signed in");
  expect(await signOn(user("ben", true), {}, next)).toContain("invitation was already used");
  expect(await signOn(user("ben", true))).toContain("You have no account here");
});

test.describe("an account that single sign-on made", () => {
  test.use({ switches: OPEN });

  test("takes more than one click to delete", async ({ page, provider, hopline, inspect }) => {
    Object.assign(provider, { hopline: hopline.origin, user: user("ada", true) });
    await page.goto("/app/sso?next=/app/settings/account");
    await inspect("account-without-password");
    await fill(page, { "Type your address to confirm": "yes" });
    await button(page, "Delete account").click();
    await expect(page.getByRole("alert")).toContainText("Type “ada@example.com” to confirm");
    await fill(page, { "Type your address to confirm": "ada@example.com" });
    await button(page, "Delete account").click();
    await expect(page.getByRole("status")).toContainText("account is deleted");
  });
});
