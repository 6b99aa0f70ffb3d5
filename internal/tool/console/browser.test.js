// Drives the console in headless Chromium, against the binary in SHEAF.
// Screenshots go to the directory in SHEAF_SCREENSHOTS, if it is set.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

const password = "open sesame";
const hostile = "<script>alert(1)</script>";
const dir = mkdtempSync(join(tmpdir(), "sheaf-"));
const socket = join(dir, "sheaf.sock");
const complaints = [];
let server, browser, page, url;

const send = (...lines) => execFileSync(process.env.SHEAF, ["cli", "-s", socket, "-a", password], { input: lines.join("\n") });
const section = (title) => page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });
const open = (name) => page.getByRole("link", { name, exact: true }).click();

async function photograph(name) {
  for (const colorScheme of process.env.SHEAF_SCREENSHOTS ? ["light", "dark"] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(process.env.SHEAF_SCREENSHOTS, `${name}-${colorScheme}.png`), fullPage: true });
  }
}

before(async () => {
  const flags = ["--port", "0", "--unixsocket", socket, "--dir", dir, "--http", "127.0.0.1:0", "--requirepass", password];
  server = spawn(process.env.SHEAF, flags, { stdio: ["ignore", "ignore", "pipe"] });
  for await (const line of createInterface(server.stderr)) {
    if ((url = line.match(/http:\S+/)?.[0])) {
      break;
    }
  }
  browser = await chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  page = await browser.newPage({ httpCredentials: { username: "anyone", password }, viewport: { width: 1280, height: 800 } });
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("dialog", (dialog) => complaints.push(`a script ran: ${dialog.message()}`));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || complaints.push(`it loaded ${request.url()}`));
  await page.goto(url);
});

after(async () => {
  await browser?.close();
  server.kill("SIGKILL");
  rmSync(dir, { recursive: true });
});

test("an empty server says so", async () => {
  await section("Biggest keys").getByText("No keys yet.").waitFor();
  assert.equal(await page.locator("svg.plot").count(), 4);
  await photograph("empty");
});

test("a queue shows its counts and leases, with markup as text", async () => {
  send("CONFIG SET slowlog-log-slower-than 0", `RPUSH ${hostile} ${hostile} b c`, `LLEASE 1 ${hostile} LEFT 600000`);
  await section("Biggest keys").getByText(hostile).waitFor();
  await open(hostile);
  await section("Leased").getByText(hostile).waitFor();
  assert.deepEqual((await section(hostile).locator("td").allTextContents()).slice(2, 6), ["2", "1", "0", "0"]);
  await photograph("leases");
  await open("Slow log");
  await page.getByText(`RPUSH ${hostile}`).waitFor();
  await photograph("slowlog");
});

test("the key browser filters and pages", async () => {
  send(...Array.from({ length: 300 }, (_, i) => `SADD tag:${i} a b`));
  await open("Keys");
  await page.getByText("301 keys").waitFor({ state: "attached" });
  const first = await page.locator("td.wide").allTextContents();
  await open("Next page");
  await page.getByText("First page").waitFor();
  assert.deepEqual((await page.locator("td.wide").allTextContents()).filter((name) => first.includes(name)), []);
  await page.getByLabel("Pattern").fill("tag:29?");
  await page.keyboard.press("Enter");
  await page.getByText("First page").waitFor({ state: "detached" });
  assert.equal(await page.locator("td.wide").count(), 10);
  send("SADD tag:29x a");
  await page.getByRole("button", { name: "Find" }).click();
  await page.getByText("tag:29x").waitFor();
  await photograph("keys");
});

test("nothing failed, ran or came from outside", () => assert.deepEqual(complaints, []));

test("a server that has gone is reported", async () => {
  server.kill();
  await page.getByText("The server cannot be reached").waitFor();
});
