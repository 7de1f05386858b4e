import { defineConfig } from "@playwright/test";
import { common, installed } from "../common.config.js";

// Tells the fixtures which Playwright is running them.
process.env.IN_FIREFOX = "yes";

export default defineConfig({
  ...common,
  // These drive other programs than the browser.
  testIgnore: ["api.spec.js", "compatible.spec.js"],
  // Over BiDi, a click can miss while a page loads or scrolls. Such a test is reported as flaky.
  retries: 1,
  use: {
    browserName: "firefox",
    // This channel drives an unpatched Firefox, by WebDriver BiDi.
    channel: "moz-firefox",
    launchOptions: {
      executablePath: process.env.FIREFOX ?? installed(["firefox-esr", "firefox"]),
      // No name leads to another machine.
      firefoxUserPrefs: { "network.dns.forceResolve": "127.0.0.1" },
    },
  },
  projects: [{ name: "Firefox" }],
});
