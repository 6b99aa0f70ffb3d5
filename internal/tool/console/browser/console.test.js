// Drives the console as an operator would. The tests share one page and one server, and run in order.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { counted, milliseconds } from "../page/format.js";
import { eventually, freePorts, photograph, startBrowser, startServer, stopAll } from "./rig.js";

const hostile = "<script>alert(1)</script>";
let server, page, complaints;

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const section = (title) => page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });
const open = (name) => page.getByRole("link", { name, exact: true }).first().click();
const press = (name, within = page) => within.getByRole("button", { name, exact: true }).first().click();
const see = (text, within = page) => within.getByText(text).first().waitFor();
const column = (title) => page.locator(`td[data-key="${title}"]`).allTextContents();
const state = (name) => page.locator(`body[data-state=${name}]`).waitFor();
const dialog = () => page.getByRole("dialog");
const keyPage = (key, part = "") => `#/key?key=${Buffer.from(key).toString("base64url")}&part=${part}`;
const visit = (hash, node = server) => page.goto(`${node.url}/${hash}`);

async function search(pattern) {
  await page.getByLabel("Pattern").fill(pattern);
  await page.keyboard.press("Enter");
}

async function confirm(label) {
  await press(label, page.locator("main"));
  await press(label, dialog());
}

async function bury(queue, reason, node = server) {
  const [receipt] = (await node.send(`LLEASE 1 ${queue} LEFT 600000 DEADLOG graveyard 5`)).match(/[0-9a-f]{32}/);
  await node.send(`LBURY ${queue} REASON "${reason}" ${receipt}`);
}

before(async () => {
  [server, { page, complaints }] = await Promise.all([startServer("--port", "0", "--busy-reply-threshold", "200"), startBrowser()]);
  await visit("");
});

after(stopAll);

test("times and counts read well", () => {
  assert.deepEqual([0, 999, 59_999, 88_200, 3_600_000, 90_000_000].map(milliseconds), ["0 ms", "999 ms", "59 s", "1 min 28 s", "1 h", "1 d 1 h"]);
  assert.deepEqual([counted(1, "key"), counted(1000, "key")], ["1 key", "1,000 keys"]);
});

test("an empty server says so", async () => {
  await see("No keys yet.", section("Biggest keys"));
  assert.equal(await page.locator("svg.plot").count(), 4);
  await open("Group");
  await see("This node runs alone.");
});

test("a key opens from the overview, with markup as text", async () => {
  await server.send(`RPUSH ${hostile} ${hostile} b c`, `LLEASE 1 ${hostile} LEFT 600000`);
  await open("Overview");
  await section("Biggest keys").getByRole("link", { name: hostile }).click();
  await open("Leased");
  await see(hostile, section("Leased"));
  assert.deepEqual((await page.locator("dd").allTextContents()).slice(0, 4), ["2", "1", "0", "0"]);
});

test("every type has a page", async () => {
  await server.send(`SET text '{"id":12345678901234567890}'`, "SADD set member", "HSET hash field value", "ZADD zset 1798574400000 ranked", "XADD stream 5-1 name entry");
  for (const [key, text] of Object.entries({ text: '"id": 12345678901234567890', set: "member", hash: "value", zset: "1798574400000", stream: "5-1" })) {
    await visit(keyPage(key));
    await see(text, page.locator("td, pre"));
  }
});

test("a list is paged, and an element opens whole", async () => {
  const long = JSON.stringify({ padding: "x".repeat(5000), end: true });
  await server.send(`RPUSH long ${times(99, (i) => `job${i}`).join(" ")} '${long}'`);
  await visit(keyPage("long"));
  await open("Next page");
  await press("Open");
  await see('"end": true', dialog());
  await photograph(page, "element");
  await press("Show raw");
  assert.equal(await dialog().locator("pre").textContent(), long);
  await press("Close");
  assert.equal(await page.getByText("Next page").count(), 0);
});

test("keys are paged and searched, and a shown name finds its key", async () => {
  await server.send(...times(300, (i) => `SADD tag:${i} a b`), String.raw`SET "raw[\xff\n]" 1`);
  await open("Keys");
  await see("Next page");
  const first = await column("Key");
  await open("Next page");
  await see("First page");
  assert.deepEqual((await column("Key")).filter((name) => first.includes(name)), []);
  await search("tag:29?");
  await eventually(async () => (await column("Key")).length === 10);
  await server.send("SADD tag:29x a");
  await see("tag:29x");
  await search("raw*");
  await see("raw[");
  await search((await column("Key"))[0]);
  await eventually(async () => page.url().includes("xff") && (await column("Key")).join() === String.raw`raw[\xff\n]`);
});

test("a slow search shows, and a refused one keeps no results", async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/api/keys?*match=tag*", (route) => held.then(() => route.continue()), { times: 1 });
  await search("tag*");
  await see("Searching…");
  release();
  await see("Next page");
  await search(`${"x".repeat(300)}*`);
  await see("A pattern may have up to 256 bytes.", page.locator("main"));
  assert.deepEqual(await column("Key"), []);
});

test("an emptied database stays chosen", async () => {
  await server.send("SELECT 2", "SET only 1");
  await visit("#/keys");
  await page.getByLabel("Database").selectOption({ label: "Database 2 · 1 key" });
  await see("only");
  await server.send("SELECT 2", "FLUSHDB");
  await see("Database 2 has no keys.");
  assert.equal(await page.getByLabel("Database").inputValue(), "2");
});

test("an update keeps typed text, focus, selection, scrolling and a click under way", async () => {
  await server.send(...times(60, (i) => `RPUSH list:${i} a b`));
  await visit("#/queues?match=list:*");
  const link = page.locator("td a").nth(40);
  const name = await link.textContent();
  await page.getByLabel("Pattern").fill("half typed");
  await link.hover();
  await page.mouse.down();
  const moment = () => link.evaluate((a) => [scrollY, document.activeElement === a, String(getSelection())]);
  await link.evaluate((a) => getSelection().selectAllChildren(a));
  const earlier = await moment();
  await server.send(`RPUSH ${name} c`);
  await eventually(async () => (await column("Ready")).includes("3"));
  assert.deepEqual([await moment(), earlier[0] > 0, earlier.slice(1)], [earlier, true, [true, name]]);
  assert.equal(await page.getByLabel("Pattern").inputValue(), "half typed");
  await page.mouse.up();
  await page.getByRole("heading", { name, exact: true }).waitFor();
});

test("actions ask first, take effect and are logged", async () => {
  await server.send(`RPUSH mail '{"to":"a@example.com"}' second third`, "LSCHEDULE mail RIGHT PX 600000 later");
  await bury("mail", "no such user");
  await bury("mail", "mailbox full");
  await server.send("LLEASE 1 mail LEFT 600000 DEADLOG graveyard 5");
  await visit(keyPage("mail", "dead"));
  await eventually(async () => assert.deepEqual(await column("Reason"), ["mailbox full", "no such user"]));
  await photograph(page, "dead-letters");
  await press("Discard");
  await see("second", dialog());
  await photograph(page, "question");
  await press("Go back");
  assert.equal(await server.send("XLEN graveyard"), "2");
  await confirm("Discard");
  await eventually(async () => (await column("Reason")).length === 1);
  await confirm("Revive");
  await see("No dead letters were found.");
  await open("Leased");
  await open("Sort by tries");
  await see("Most tries first.");
  await confirm("Release");
  await see("Nothing is leased.");
  await open("Scheduled");
  await confirm("Cancel job");
  await see("Nothing is scheduled.");
  assert.equal(await server.send("LRANGE mail 0 -1"), 'third\n{"to":"a@example.com"}');
  await eventually(() => server.log.filter((line) => /console action.*user=default.*key=mail.*outcome=done/.test(line)).length === 4);
});

test("another site's form changes nothing", async () => {
  const [handle] = (await server.send("LSCHEDULE mail RIGHT PX 600000 later")).match(/[0-9a-f]{32}/);
  const field = `name='{"verb":"cancel","handle":"${handle}","rest":"' value='"}'`;
  const site = createServer((_, response) => response.setHeader("Content-Type", "text/html").end(
    `<link rel=icon href=data:,><form method=post enctype=text/plain action="${server.url}/api/action?key=bWFpbA"><input ${field}><button>Send</button></form>`));
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  await page.goto(`http://127.0.0.1:${site.address().port}`);
  const known = complaints.length;
  await press("Send");
  await see("cross-origin request");
  await visit(keyPage("mail", "scheduled"));
  await see("later");
  complaints.length = known; // of the refusal
  site.close();
});

test("the slow log has quotes and dates, and says where it stops", async () => {
  await server.send("CONFIG SET slowlog-log-slower-than 0", ...times(130, () => "PING"), 'SET "two words" ""');
  await open("Slow log");
  await see('SET "two words" ""');
  await see("Only the latest 128 are kept");
  assert.match((await column("Time"))[0], /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/);
  await photograph(page, "slowlog");
});

test("on a phone nothing is out of view, and in both themes all text has contrast", async () => {
  await bury("mail", "the server said: 550 no such user here");
  await page.setViewportSize({ width: 375, height: 740 });
  const pages = { "Biggest keys": "#/", Keys: "#/keys", "Other lists": "#/queues", "Dead letters": keyPage("mail", "dead"), "Slow log": "#/slowlog" };
  for (const [name, hash] of Object.entries(pages)) {
    await visit(hash);
    await section(name).locator("td").first().waitFor();
    await photograph(page, `phone-${name}`);
    assert.deepEqual(await page.evaluate(outOfView), [], name);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      assert.deepEqual(await page.evaluate(faintText), [], `${name}, ${colorScheme}`);
    }
  }
  await page.setViewportSize({ width: 1280, height: 800 });
});

function outOfView() {
  return [...document.querySelectorAll("td, a, button")].filter((e) => e.getBoundingClientRect().right > innerWidth).map((e) => e.textContent);
}

/** Returns the text that has less than WCAG's contrast of 4.5 against a card or the page. */
function faintText() {
  const luminance = (colour) => colour.match(/\d+/g).slice(0, 3).reduce((sum, n, i) =>
    sum + [0.2126, 0.7152, 0.0722][i] * (n <= 10 ? n / 255 / 12.92 : ((n / 255 + 0.055) / 1.055) ** 2.4), 0.05);
  const grounds = ["body", "section"].map((name) => luminance(getComputedStyle(document.querySelector(name)).backgroundColor));
  return [...document.querySelectorAll("header *, main *")].filter((element) => {
    const { color, opacity } = getComputedStyle(element);
    return element.textContent && (opacity < 1 || grounds.some((ground) => Math.max(ground / luminance(color), luminance(color) / ground) < 4.5));
  }).map((element) => element.textContent);
}

test("behind a busy script figures look old, no tab shows another's screen, and all recovers", async () => {
  await open("Overview");
  await section("Biggest keys").waitFor();
  const script = server.send(`EVAL "while true do end" 0`).catch(() => {});
  await see("A script is busy.");
  await page.locator("main.old").waitFor();
  await photograph(page, "busy");
  await open("Keys");
  await page.locator("main [role=alert]").waitFor();
  assert.equal(await page.locator("td, svg.plot").count(), 0);
  await open("Slow log");
  await see("PING");
  await server.send("SCRIPT KILL");
  await script;
  await server.send(`SET newest ${"x".repeat(50_000)}`);
  await open("Overview");
  await see("newest", section("Biggest keys"));
  await state("live");
});

test("a paused page and a stopped server look old", async () => {
  await open("Keys");
  await see("Next page");
  await press("Pause");
  await see("Updates are paused.");
  await press("Resume");
  await state("live");
  server.child.kill("SIGSTOP");
  await see("The server is not answering.");
  await page.locator("main.old").waitFor();
  server.child.kill("SIGCONT");
  await state("live");
});

test("a server that has gone is reported on every tab", async () => {
  server.child.kill();
  await see("The server cannot be reached.");
  await open("Queues");
  await see("The server cannot be reached.", page.locator("main"));
  assert.deepEqual(await column("Key"), []);
});

test("a group shows its members, and a follower names its leader", async () => {
  const addrs = (await freePorts(3)).map((port) => `127.0.0.1:${port}`);
  const nodes = await Promise.all(addrs.map((addr) => startServer("--port", addr.split(":")[1], "--members", addrs.join(), "--election-timeout", "3000")));
  let leader;
  await eventually(async () => {
    const checks = await Promise.all(nodes.map(({ url }) => fetch(`${url}/healthz?role=leader`)));
    return (leader = checks.findIndex(({ ok }) => ok)) >= 0;
  });
  const follower = nodes[(leader + 1) % 3];
  await nodes[leader].send("RPUSH jobs a", "LLEASE 1 jobs LEFT 600000");
  await visit(keyPage("jobs", "leased"), follower);
  await confirm("Release");
  await see(`the leader, the node at ${addrs[leader]}`, dialog());
  follower.child.kill("SIGKILL");
  await nodes[leader].send("RPUSH jobs b");
  await visit("#/group", nodes[leader]);
  await eventually(async () => assert.deepEqual((await column("State")).sort(), ["down", "up", "up"]));
  assert.deepEqual((await column("Role")).sort(), ["follower", "follower", "leader"]);
  await eventually(async () => (await column("Lag in entries")).some((lag) => lag > 0));
  await photograph(page, "group");
  nodes.forEach(({ child }) => child.kill("SIGKILL"));
});

test("a cluster shows its slots and its moves", async () => {
  const ports = await freePorts(2);
  const nodes = await Promise.all(ports.map((port) => startServer("--port", port, "--members", `127.0.0.1:${port}`, "--cluster-enabled", "yes")));
  await visit("#/group", nodes[0]);
  await see("in no cluster yet");
  await eventually(async () => (await nodes[0].send("CLUSTER CREATE")) === "OK");
  await see("0–16383");
  await eventually(async () => (await nodes[0].send(`CLUSTER ADD 127.0.0.1:${ports[1]}`)) === "OK");
  await eventually(async () => assert.deepEqual(await column("Slots"), ["8,192", "8,192"]));
  // A real move is over too soon to be seen.
  await page.route("**/api/group?", async (route) => {
    const json = await (await route.fetch()).json();
    json.cluster.groups[0].move = { to: json.cluster.groups[1].id, step: "copying", slots: 64, keys: 4000, sent_keys: 1000, sent_bytes: 65536 };
    await route.fulfill({ json });
  });
  await see("1,000 of 4,000 keys", section("Moves"));
  await photograph(page, "cluster");
  await page.setViewportSize({ width: 375, height: 1100 });
  await photograph(page, "phone-Cluster");
  assert.deepEqual(await page.evaluate(outOfView), []);
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await visit(keyPage("foo"), nodes[0]); // in slot 12182
  await see(new RegExp(`Another group .* 127.0.0.1:${ports[1]}`));
});

test("nothing failed, ran or came from outside", () => assert.deepEqual(complaints, []));
