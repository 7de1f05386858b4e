import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { button, expect, fill, PASSWORD, signIn, test } from "../fixtures.js";

test("an admin is warned of an allowlist's typo, removes a list and rejects a claim", async ({
  page,
  hopline,
  owner,
  inspect,
}) => {
  using folder = mkdtempDisposableSync(join(tmpdir(), "hopline-"));
  const list = join(folder.path, "phishing.txt");
  writeFileSync(list, "bad.example");
  hopline.run(["shorten", "example.com/sale", `--blocklists=${list}`]);

  await page.goto("/app/admin/screening");
  await fill(page, { Allowlist: "exmaple.com" });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("would block 1 existing link. Should it leave out example.com?");
  await inspect("allowlist-question");
  await fill(page, { Allowlist: "example.com" });
  await button(page, "Save").click();
  await expect(page.getByRole("status")).toContainText("in force");

  await page.getByText("Remove", { exact: true }).click();
  await inspect("remove-list");
  await button(page, "Remove the list").click();
  await expect(page.getByText("There are none.")).toBeVisible();

  await owner.post("domains", { host: "go.example.org" });
  await page.goto("/app/admin");
  await inspect("domain-claim");
  await button(page, "Reject").click();
  await expect(page.getByRole("status")).toContainText("rejected");
  await expect(page.getByText("go.example.org")).toBeHidden();
});

test("an admin hands over a suspended owner's workspace", async ({ page, hopline, owner, inspect }) => {
  hopline.run(["user", "create", "gone@example.com"]);
  await page.goto("/app/admin/accounts");
  await page.getByLabel("Manage gone@example.com").click();
  await button(page, "Suspend").click();
  await expect(page.getByRole("status")).toContainText("suspended, with 1 workspace");
  await page.goto("/app/admin/workspaces/2");
  await inspect("hand-over");
  await fill(page, { "New owner's address": owner.email });
  await button(page, "Hand over").click();
  await expect(page.getByRole("status")).toContainText("still suspended");
  await button(page, "Restore").click();
  await expect(page.getByRole("status")).toHaveText("The workspace is restored.");
});

test("someone who deletes their only workspace is told what to do next", async ({ page, hopline, inspect }) => {
  hopline.run(["user", "create", "ada@example.com", "--password-stdin"], PASSWORD);
  await signIn(page, "ada@example.com");
  await page.getByRole("link", { name: "Settings" }).click();
  await fill(page, { "Type its name to confirm": "ada's workspace" });
  await button(page, "Delete workspace").click();
  await expect(page.getByRole("heading")).toHaveText("You are in no workspace");
  await inspect("no-workspace");
  await page.getByRole("link", { name: "Manage or delete your account" }).click();
  await expect(button(page, "Delete account")).toBeVisible();
});
