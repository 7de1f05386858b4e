import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { ShlinkApiClient } from "@shlinkio/shlink-js-sdk";
import { ErrorType } from "@shlinkio/shlink-js-sdk/api-contract";
import { FetchHttpClient } from "@shlinkio/shlink-js-sdk/fetch";
import { expect, test } from "../fixtures.js";

const python = fileURLToPath(new URL("../../.tools/python/bin/python", import.meta.url));

const OWNER = "owner@example.com";
const HOST = "go.example.org";
const IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) Version/18.0 Mobile/15E148 Safari/604.1";
const FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";

function newKey(hopline) {
  hopline.run(["user", "create", OWNER]);
  return hopline.run(["key", "create", "--user", OWNER, "--name", "tests"]);
}

/** Where a short link sends a visitor, without going there. */
async function visit(hopline, path, agent = FIREFOX) {
  const headers = { "User-Agent": agent, Referer: "https://news.example/story" };
  return (await fetch(`${hopline.origin}/${path}`, { headers, redirect: "manual" })).headers.get("location");
}

const refused = (call, problem) => expect(call).rejects.toMatchObject(problem);

test("Shlink's SDK makes every call it has @hydrated", async ({ hopline }) => {
  const sdk = new ShlinkApiClient(new FetchHttpClient(), { baseUrl: hopline.origin, apiKey: newKey(hopline) });
  const untried = new Set(Object.getOwnPropertyNames(ShlinkApiClient.prototype));
  untried.delete("constructor");
  expect(untried.size).toBeGreaterThanOrEqual(23);
  const shlink = new Proxy(sdk, {
    get:
      (_, name) =>
      (...input) => {
        untried.delete(name);
        return sdk[name](...input);
      },
  });
  const sale = { shortCode: "sale" };
  const abroad = { shortCode: "sale", domain: HOST };

  await test.step("health", async () => {
    expect(await shlink.health()).toMatchObject({ status: "pass", version: expect.stringMatching(/^5\.\d+\.\d+$/) });
    await refused(shlink.mercureInfo(), { status: 501, type: ErrorType.MERCURE_NOT_CONFIGURED });
  });

  await test.step("domains", async () => {
    hopline.run(["domain", "add", HOST, "--user", OWNER]);
    await expect.poll(async () => (await fetch(`${hopline.origin}/api/tls-ask?domain=${HOST}`)).status).toBe(200);
    const [home, lost] = ["https://example.com/home", "https://example.com/lost"];
    const redirects = { baseUrlRedirect: home, invalidShortUrlRedirect: lost, regular404Redirect: lost };
    expect(await shlink.editDomainRedirects({ ...redirects, domain: HOST, regular404Redirect: null })).toEqual(
      redirects,
    );
    expect((await shlink.listDomains()).data).toMatchObject([
      { domain: `localhost:${hopline.port}`, isDefault: true, redirects: { baseUrlRedirect: null } },
      { domain: HOST, isDefault: false, redirects },
    ]);
    await refused(shlink.editDomainRedirects({ ...redirects, domain: HOST, regular404Redirect: home }), {
      status: 400,
    });
  });

  await test.step("short URLs", async () => {
    const wanted = { longUrl: "https://example.com/sale", title: "Sale", tags: ["print", "spring"] };
    const made = await shlink.createShortUrl({
      ...wanted,
      customSlug: "sale",
      validUntil: "2100-01-01T01:00:00+01:00",
    });
    expect(made).toMatchObject({
      ...wanted,
      shortUrl: `${hopline.origin}/sale`,
      domain: null,
      meta: { validSince: null, validUntil: "2100-01-01T00:00:00+00:00", maxVisits: null },
    });
    expect(await shlink.getShortUrl(sale)).toEqual(made);
    await refused(shlink.createShortUrl({ ...wanted, customSlug: "sale" }), {
      status: 400,
      type: ErrorType.INVALID_SLUG,
      customSlug: "sale",
    });
    await shlink.createShortUrl({ longUrl: "https://example.com/abroad", customSlug: "sale", domain: HOST });
    expect(await shlink.getShortUrl(abroad)).toMatchObject({ longUrl: "https://example.com/abroad", domain: HOST });
    const once = { longUrl: "https://example.com/once", findIfExists: true };
    expect(await shlink.createShortUrl(once)).toEqual(await shlink.createShortUrl(once));

    expect(await shlink.updateShortUrl(sale, { longUrl: "https://example.com/new", validUntil: null })).toMatchObject({
      ...wanted,
      longUrl: "https://example.com/new",
      meta: { validUntil: null },
    });
    expect(
      await shlink.listShortUrls({ itemsPerPage: 2, page: "2", orderBy: { field: "longUrl", dir: "DESC" } }),
    ).toMatchObject({
      data: [abroad],
      pagination: { currentPage: 2, pagesCount: 2, totalItems: 3 },
    });
    expect((await shlink.listShortUrls({ tags: ["print"], searchTerm: "new" })).data).toMatchObject([sale]);
    expect((await shlink.listShortUrls({ domain: HOST })).data).toMatchObject([abroad]);
  });

  await test.step("rules", async () => {
    const condition = (type, matchValue, matchKey = null) => ({ type, matchKey, matchValue });
    const rules = (range) => [
      { longUrl: "https://example.com/ios", conditions: [condition("device", "mobile"), condition("device", "ios")] },
      { longUrl: "https://example.com/ad", conditions: [condition("query-param", "ad", "from")] },
      {
        longUrl: "https://example.com/rare",
        conditions: [
          condition("browser", "edge"),
          condition("language", "de-AT"),
          condition("geolocation-country-code", "AT"),
          condition("ip-address", range),
          condition("after-date", "2020-01-01T00:00:00+00:00"),
          condition("before-date", "2100-01-01T00:00:00+00:00"),
          condition("valueless-query-param", null, "bare"),
        ],
      },
      { longUrl: "https://example.com/any", conditions: [condition("any-value-query-param", null, "any")] },
    ];
    const saved = await shlink.setShortUrlRedirectRules(sale, { redirectRules: rules("10.1.*.*") });
    expect(saved).toEqual({
      defaultLongUrl: "https://example.com/new",
      redirectRules: rules("10.1.0.0/16").map((rule, at) => ({ ...rule, priority: at + 1 })),
    });
    expect(await shlink.getShortUrlRedirectRules(sale)).toEqual(saved);
    expect(await visit(hopline, "sale", "Googlebot/2.1")).toBe("https://example.com/new");
    expect(await visit(hopline, "sale?from=ad")).toBe("https://example.com/ad?from=ad");
    expect(await visit(hopline, "sale", IPHONE)).toBe("https://example.com/ios");
  });

  const visitsSummary = { total: 3, nonBots: 2, bots: 1 };

  await test.step("visits", async () => {
    await visit(hopline, "unknown");
    await expect
      .poll(() => shlink.getVisitsOverview())
      .toMatchObject({ nonOrphanVisits: visitsSummary, orphanVisits: { total: 0 } });
    expect(await shlink.getShortUrl(sale)).toMatchObject({ visitsSummary, hasRedirectRules: true });
    const visits = await shlink.getShortUrlVisits(sale);
    expect(visits.data).toMatchObject([
      { userAgent: IPHONE, referer: "news.example", potentialBot: false, visitLocation: null },
      { userAgent: FIREFOX },
      { potentialBot: true },
    ]);
    expect(await shlink.getNonOrphanVisits()).toEqual(visits);
    expect(await shlink.getDomainVisits("DEFAULT")).toEqual(visits);
    expect((await shlink.getDomainVisits(HOST)).data).toEqual([]);
    expect(await shlink.getTagVisits("print", { excludeBots: true, itemsPerPage: 1, page: 2 })).toMatchObject({
      data: [visits.data[1]],
      pagination: { currentPage: 2, pagesCount: 2, totalItems: 2 },
    });
    expect((await shlink.getShortUrlVisits(sale, { endDate: "2020-01-01T00:00:00+01:00" })).data).toEqual([]);
    expect(await shlink.getOrphanVisits()).toMatchObject({ data: [], pagination: { totalItems: 0 } });
    expect(await shlink.deleteOrphanVisits()).toEqual({ deletedVisits: 0 });
  });

  await test.step("tags", async () => {
    await refused(shlink.editTag({ oldName: "print", newName: "spring" }), {
      status: 409,
      type: ErrorType.TAG_CONFLICT,
    });
    await shlink.editTag({ oldName: "print", newName: "paper" });
    expect((await shlink.listTags()).data).toEqual(["paper", "spring"]);
    await shlink.deleteTags(["spring", "none"]);
    expect((await shlink.tagsStats()).data).toMatchObject([{ tag: "paper", shortUrlsCount: 1, visitsSummary }]);
  });

  await test.step("deleting", async () => {
    expect(await shlink.deleteShortUrlVisits(sale)).toEqual({ deletedVisits: 3 });
    expect((await shlink.getNonOrphanVisits()).data).toEqual([]);
    await shlink.deleteShortUrl(abroad);
    await refused(shlink.getShortUrl(abroad), { ...abroad, status: 404, type: ErrorType.INVALID_SHORTCODE });
    expect((await shlink.getShortUrl(sale)).visitsSummary.total).toBe(0);
  });

  expect([...untried]).toEqual([]);
});

test("Shlink's web client may call from another origin @hydrated", async ({ hopline, page, destination }) => {
  await page.goto(destination);
  const status = await page.evaluate(
    async ([url, key]) => (await fetch(url, { method: "DELETE", headers: { "X-Api-Key": key } })).status,
    [`${hopline.origin}/rest/v3/visits/orphan`, newKey(hopline)],
  );
  expect(status).toBe(200);
});

test("a YOURLS client shortens, expands and reads stats @hydrated", async ({ hopline }) => {
  const program = `
import json, sys, yourls
client = yourls.YOURLSClient(sys.argv[1], signature=sys.argv[2])
try:
    answer = eval(sys.argv[3])
except yourls.YOURLSAPIError as error:
    answer = type(error).__name__
fields = lambda value: {name: getattr(value, name) for name in getattr(value, "__slots__", ())} or str(value)
print(json.dumps(answer, default=fields))`;
  const words = ["-c", program, `${hopline.origin}/yourls-api.php`, newKey(hopline)];
  const yourls = (call) => JSON.parse(execFileSync(python, [...words, `client.${call}`], { env: {} }));

  const sale = { shorturl: `${hopline.origin}/sale`, url: "https://example.com/?a=1&b=2", title: "Süß & <b>" };
  expect(yourls(`shorten("${sale.url}", "sale", "${sale.title}")`)).toMatchObject({ ...sale, keyword: "sale" });
  const other = yourls(`shorten("https://example.com/other")`);
  expect(yourls(`expand("sale")`)).toBe(sale.url);
  expect(yourls(`expand("${other.shorturl}")`)).toBe("https://example.com/other");
  expect(yourls(`expand("none")`)).toBe("YOURLSHTTPError");
  expect(yourls(`shorten("")`)).toBe("YOURLSNoURLError");

  expect(await visit(hopline, "sale")).toBe(sale.url);
  await expect.poll(() => yourls(`url_stats("sale")`)).toMatchObject({ ...sale, clicks: 1 });
  const totals = { total_links: 2, total_clicks: 1 };
  expect(yourls("db_stats()")).toEqual(totals);
  expect(yourls(`stats("top", 2)`)).toMatchObject([[sale, other], totals]);
  expect(yourls(`stats("last", 1)`)).toMatchObject([[other], totals]);
});
