import { defineConfig, devices } from "@playwright/test";
import { common, installed } from "./common.config.js";

export default defineConfig({
  ...common,
  use: {
    ...devices["Desktop Chrome"],
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? installed(["chromium", "chromium-browser", "google-chrome"]),
      // The one name that resolves stands for a plain-HTTP host that is not localhost.
      args: ["--host-resolver-rules=MAP hop.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"],
    },
  },
  projects: [
    { name: "hydrated" },
    { name: "no JavaScript", grepInvert: /@hydrated/, use: { javaScriptEnabled: false } },
  ],
});
