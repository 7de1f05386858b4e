// A stand-in for five OpenID Connect providers. Each profile follows the source named above it.

import { createHash, createHmac, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

export const CLIENT = { id: "hopline@links", secret: "s3cr~t.with_odd-signs/and+more" };

const both = ({ email, verified }) => ({ email, email_verified: verified });

/** `token` and `userinfo` give the claims of a user: `{ sub, email, verified }`. */
export const PROFILES = {
  // Microsoft's optional claims reference and its page on UserInfo. `xms_edov` is sent only where it was
  // configured and the token has an address, and never by UserInfo.
  entra: {
    path: "/7f3a9c1e-0000-4000-8000-5b2d6e8f1a40/v2.0",
    token: ({ email, verified }) => ({ ver: "2.0", email, xms_edov: email && verified }),
    userinfo: ({ email }) => ({ email, picture: "https://graph.microsoft.com/v1.0/me/photo/$value" }),
  },
  // blueprints/system/providers-oauth2.yaml, since 2025.10. The issuer ends in a slash.
  authentik: {
    path: "/application/o/hopline/",
    token: ({ email = "" }) => ({ email, email_verified: false }),
    userinfo: ({ email = "" }) => ({ email, email_verified: false }),
  },
  // Zitadel's table of claims. The audience is the project and all its applications, and only UserInfo has the address.
  zitadel: {
    path: "",
    token: () => ({ aud: ["another@links", CLIENT.id, "252855756087375358"], azp: CLIENT.id }),
    userinfo: both,
  },
  // The fields of Google's ID token.
  google: { path: "", token: (user) => ({ azp: CLIENT.id, hd: "example.com", ...both(user) }), userinfo: both },
  // Keycloak's built-in mappers for the email scope. Its key set also has a key for encryption.
  keycloak: {
    path: "/realms/staff",
    token: (user) => ({ typ: "ID", azp: CLIENT.id, ...both(user) }),
    userinfo: both,
    hasEncryptionKey: true,
  },
};

// authentik/providers/oauth2/views/jwks.py: without a signing key, it signs with the client secret and publishes `{}`.
PROFILES["authentik without a key"] = { ...PROFILES.authentik, signsWithSecret: true };

const newKeys = () => generateKeyPairSync("rsa", { modulusLength: 2048 });
const [signing, unrelated] = [newKeys(), newKeys()];
const published = (keys, kid, use, alg) => ({ ...keys.publicKey.export({ format: "jwk" }), kid, use, alg });

/**
 * The test sets `user` to whoever is signed in there, `hopline` to the registered origin, and perhaps `fault`:
 * `{ claims }` to overwrite some in the token, `{ isForged }` to sign it with another key, or `{ error }` to refuse.
 */
export async function startProvider(profile) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const provider = { issuer: origin + profile.path, fault: {}, stop: () => server.close().closeAllConnections() };
  const alg = profile.signsWithSecret ? "HS256" : "RS256";
  const [grants, accessTokens] = [new Map(), new Map()];

  function idToken({ user, nonce }) {
    const iat = Math.floor(Date.now() / 1000);
    const usual = { iss: provider.issuer, sub: user.sub, aud: CLIENT.id, iat, exp: iat + 300, nonce };
    const parts = [
      { alg, typ: "JWT", kid: profile.signsWithSecret ? undefined : "sig" },
      { ...usual, ...profile.token(user), ...provider.fault.claims },
    ];
    const input = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    const signature = profile.signsWithSecret
      ? createHmac("sha256", provider.fault.isForged ? "another secret" : CLIENT.secret)
          .update(input)
          .digest()
      : sign("sha256", Buffer.from(input), (provider.fault.isForged ? unrelated : signing).privateKey);
    return `${input}.${signature.toString("base64url")}`;
  }

  /** Each gives a status and a JSON body, or 302 and an address. */
  const routes = {
    [`GET ${profile.path.replace(/\/$/, "")}/.well-known/openid-configuration`]: () => [
      200,
      {
        issuer: provider.issuer,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        userinfo_endpoint: `${origin}/userinfo`,
        jwks_uri: `${origin}/keys`,
        response_types_supported: ["code", "id_token", "code id_token"],
        subject_types_supported: ["public"],
        id_token_signing_alg_values_supported: [alg],
      },
    ],
    "GET /keys": () => {
      const others = profile.hasEncryptionKey ? [published(unrelated, "enc", "enc", "RSA-OAEP")] : [];
      return [200, profile.signsWithSecret ? {} : { keys: [...others, published(signing, "sig", "sig", alg)] }];
    },
    "GET /authorize": ({ query }) => {
      const scopes = query.scope.split(" ");
      const isRegistered = query.client_id === CLIENT.id && query.redirect_uri === `${provider.hopline}/app/sso/back`;
      const isCodeFlow = query.response_type === "code" && query.code_challenge_method === "S256";
      if (!isRegistered || !isCodeFlow || !scopes.includes("openid")) return [400, { error: "invalid_request" }];
      const code = randomUUID();
      grants.set(code, { ...query, user: scopes.includes("email") ? provider.user : { sub: provider.user.sub } });
      const answer = provider.fault.error ? { error: provider.fault.error } : { code };
      return [302, `${query.redirect_uri}?${new URLSearchParams({ ...answer, state: query.state })}`];
    },
    "POST /token": ({ form, credentials }) => {
      const [id, secret] = atob(credentials).split(":").map(decodeURIComponent);
      if (id !== CLIENT.id || secret !== CLIENT.secret) return [401, { error: "invalid_client" }];
      const grant = grants.get(form.code);
      const isValid =
        grants.delete(form.code) &&
        form.grant_type === "authorization_code" &&
        form.redirect_uri === grant.redirect_uri &&
        createHash("sha256").update(form.code_verifier).digest("base64url") === grant.code_challenge;
      if (!isValid) return [400, { error: "invalid_grant" }];
      const token = randomUUID();
      accessTokens.set(token, grant.user);
      return [200, { token_type: "Bearer", access_token: token, expires_in: 300, id_token: idToken(grant) }];
    },
    "GET /userinfo": ({ credentials }) => {
      const user = accessTokens.get(credentials);
      return user ? [200, { sub: user.sub, ...profile.userinfo(user) }] : [401, { error: "invalid_token" }];
    },
  };

  server.on("request", async (request, response) => {
    const url = new URL(request.url, origin);
    const route = routes[`${request.method} ${url.pathname}`] ?? (() => [404, {}]);
    const [status, body] = route({
      query: Object.fromEntries(url.searchParams),
      form: Object.fromEntries(new URLSearchParams(Buffer.concat(await request.toArray()).toString())),
      credentials: request.headers.authorization?.split(" ")[1] ?? "",
    });
    if (status === 302) response.writeHead(status, { location: body }).end();
    else response.writeHead(status, { "content-type": "application/json; charset=utf-8" }).end(JSON.stringify(body));
  });
  return provider;
}
