// Starts the binary in SHEAF, and a headless Chromium to look at it.
// Screenshots go to the directory in SHEAF_SCREENSHOTS, if it is set.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const password = "open sesame";
const patienceMS = 90_000;
const root = mkdtempSync(join(tmpdir(), "sheaf-"));
const running = new Set();

/** Polls until check neither throws nor returns false. */
export async function eventually(check) {
  for (const deadline = Date.now() + patienceMS; ; await setTimeout(100)) {
    try {
      if ((await check()) !== false) {
        return;
      }
      throw new Error(`this never held: ${check}`);
    } catch (error) {
      if (Date.now() > deadline) {
        throw error;
      }
    }
  }
}

export async function freePorts(count) {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(listeners.map((listener) => once(listener, "listening")));
  const ports = listeners.map((listener) => listener.address().port);
  await Promise.all(listeners.map((listener) => once(listener.close(), "close")));
  return ports;
}

/** Returns a server's process, its console's URL, the lines of its log, and a way to give it commands. */
export async function startServer(...flags) {
  const dir = mkdtempSync(join(root, "node-"));
  const socket = join(dir, "sheaf.sock");
  const common = ["--unixsocket", socket, "--dir", dir, "--http", "127.0.0.1:0", "--http-actions", "yes", "--requirepass", password];
  const child = spawn(process.env.SHEAF, [...common, ...flags], { stdio: ["ignore", "ignore", "pipe"] });
  running.add(child);
  child.on("exit", () => running.delete(child));
  const log = [];
  const url = await new Promise((resolve, reject) => {
    createInterface(child.stderr).on("close", () => reject(new Error(log.join("\n")))).on("line", (line) => {
      log.push(line);
      if (line.includes("serving the console")) {
        resolve(line.match(/http:\S+/)[0]);
      }
    });
  });
  async function send(...lines) {
    const run = promisify(execFile)(process.env.SHEAF, ["cli", "-s", socket, "-a", password]);
    run.child.stdin.end(lines.join("\n"));
    return (await run).stdout.trim();
  }
  return { child, url, log, send };
}

let browser;

/** Returns a page, and a list that takes whatever should never happen on it. */
export async function startBrowser() {
  browser = await chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  const page = await browser.newPage({ httpCredentials: { username: "anyone", password }, viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(patienceMS);
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("dialog", (dialog) => complaints.push(`a script ran: ${dialog.message()}`));
  page.on("console", (message) => {
    if (message.type() === "error" && !/^Failed to load resource.*(status of (400|409|410|503)|net::ERR_)/.test(message.text())) {
      complaints.push(message.text());
    }
  });
  page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || complaints.push(`it loaded ${request.url()}`));
  return { page, complaints };
}

export async function photograph(page, name) {
  if (process.env.SHEAF_SCREENSHOTS) {
    await page.screenshot({ path: join(process.env.SHEAF_SCREENSHOTS, `${name}.png`) });
  }
}

export async function stopAll() {
  await browser?.close();
  await Promise.all([...running].map((child) => child.kill("SIGKILL") && once(child, "exit")));
  rmSync(root, { recursive: true });
}
