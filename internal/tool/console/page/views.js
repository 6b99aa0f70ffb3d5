import { ask } from "./api.js";
import { card, html, note, table } from "./dom.js";
import { bytes, count, microseconds, milliseconds, short, timeOfDay } from "./format.js";
import { plot, sparkline } from "./plot.js";

/**
 * @typedef {import("./api.js").Overview} Overview
 * @typedef {(server: Overview, query: URLSearchParams) => Promise<Node[]>} View
 */

const looking = "Looking through the keys…";

/** @param {number} n */
const quietZero = (n) => html("span", { class: n === 0 ? "zero" : "" }, count(n));

/**
 * @param {string} path
 * @param {Record<string, string>} query
 * @param {string} text
 */
const link = (path, query, text) => html("a", { href: `#/${path}?${new URLSearchParams(query)}` }, text);

/** @type {import("./dom.js").Column<import("./api.js").Key>[]} */
const keyColumns = [
  { title: "Key", style: "wide", cell: (k) => k.name },
  { title: "DB", style: "number", cell: (k) => quietZero(k.db) },
  { title: "Type", cell: (k) => html("span", { class: "tag" }, k.type) },
  { title: "Layout", cell: (k) => k.layout },
  { title: "Elements", style: "number", cell: (k) => (k.type === "string" ? "" : count(k.elements)) },
  { title: "Size", style: "number", cell: (k) => bytes(k.bytes) },
  { title: "Per element", style: "number", cell: (k) => (k.type === "string" || !k.elements ? "" : bytes(k.bytes / k.elements)) },
  { title: "Expires in", style: "number", cell: (k) => (k.ttl ? milliseconds(k.ttl) : "") },
];

/**
 * @param {Overview} server
 * @param {import("./api.js").Queue[]} queues
 * @param {string} ifEmpty
 */
const queueTable = (server, queues, ifEmpty = "No lists yet. Push to one, and it shows here: LPUSH jobs hello") => table([
  { title: "List", style: "wide", cell: (q) => link("queues", { db: String(q.db), key: q.id }, q.name || '""') },
  { title: "DB", style: "number", cell: (q) => quietZero(q.db) },
  { title: "Ready", style: "number", cell: (q) => quietZero(q.ready) },
  { title: "Leased", style: "number", cell: (q) => quietZero(q.leased) },
  { title: "Scheduled", style: "number", cell: (q) => quietZero(q.scheduled) },
  { title: "Waiting clients", style: "number", cell: (q) => quietZero(q.waiting) },
  { title: "Depth over time", cell: (q) => sparkline(q.depths) },
], queues, server.surveyed ? ifEmpty : looking);

/** @type {View} */
async function overview(server) {
  const { samples } = server;
  const queues = server.queues ?? [];
  const keys = (server.databases ?? []).reduce((sum, { keys }) => sum + keys, 0);
  /** @type {[string, "used" | "resident"][]} */
  const memory = [[server.maxMemory ? `data, of ${bytes(server.maxMemory)}` : "data", "used"], ["process", "resident"]];
  return [
    html("div", { class: "plots" },
      plot("Commands", samples, [["a second", "perSecond"]], short),
      plot("Latency", samples, [["99th percentile", "p99"], ["median", "median"]], microseconds),
      plot("Memory", samples, memory.slice(0, samples[0].resident ? 2 : 1), bytes, 1024),
      plot("Clients", samples, [["connected", "clients"], ["blocked", "blocked"]], short)),
    card("Queues", queues.length ? [note(link("queues", {}, "See all"))] : [], queueTable(server, queues.slice(0, 5))),
    card("Biggest keys", [note(`${count(keys)} ${keys === 1 ? "key" : "keys"} in all`)],
      table(keyColumns, server.biggest, server.surveyed ? "No keys yet." : looking)),
  ];
}

/** @type {View} */
async function queues(server, query) {
  const all = server.queues ?? [];
  if (!query.has("key")) {
    return [card("Queues", [note("Up to 50 lists: those with workers, then the longest")], queueTable(server, all))];
  }
  const { name, leased, scheduled } = await ask("leases", query);
  const chosen = all.filter((q) => q.id === query.get("key") && String(q.db) === query.get("db"));
  /**
   * @param {string} title
   * @param {string} deadline
   * @param {import("./api.js").Lease[] | null} rows
   */
  const held = (title, deadline, rows) => card(title, rows ? [note("Soonest first, up to 100")] : [], table([
    { title: "Element", style: "wide", cell: (l) => l.element },
    { title: "Try", style: "number", cell: (l) => quietZero(l.try) },
    { title: deadline, style: "number", cell: (l) => milliseconds(l.left) },
  ], rows, `Nothing is ${title.toLowerCase()}.`));
  return [
    card(name, [note(link("queues", {}, "All queues"))], queueTable(server, chosen, "This list is gone, or is not among the 50 busiest.")),
    held("Leased", "Runs out in", leased),
    held("Scheduled", "Due in", scheduled),
  ];
}

/** @type {View} */
async function keys(server, query) {
  const db = query.get("db") ?? String(server.databases?.[0].db ?? 0);
  const match = query.get("match") ?? "";
  const page = await ask("keys", new URLSearchParams({ db, match, cursor: query.get("cursor") ?? "" }));

  const choices = (server.databases ?? [{ db: 0, keys: 0 }]).map((d) =>
    html("option", { value: d.db }, `Database ${d.db} · ${count(d.keys)} keys`));
  const database = html("select", { "aria-label": "Database" }, ...choices);
  database.value = db;
  const pattern = html("input", { value: match, maxlength: 256, placeholder: "A pattern, such as timeline:*", "aria-label": "Pattern" });
  const form = html("form", {}, database, pattern, html("button", {}, "Find"));
  form.onsubmit = database.onchange = (/** @type {Event} */ event) => {
    event.preventDefault();
    location.hash = `/keys?${new URLSearchParams({ db: database.value, match: pattern.value })}`;
  };

  const more = page.cursor !== "0";
  const paging = [
    ...(query.has("cursor") ? [note(link("keys", { db, match }, "First page"))] : []),
    ...(more ? [note(link("keys", { db, match, cursor: page.cursor }, "Next page"))] : []),
  ];
  const none = more ? "None so far. The next page looks further." : match ? "No key matches." : "No keys yet.";
  return [form, card("Keys", paging, table(keyColumns, page.keys, none))];
}

/** @type {View} */
async function slowlog() {
  const { calls, threshold } = await ask("slowlog");
  const rule = threshold < 0 ? "Off: slowlog-log-slower-than is -1" : `Commands that took ${microseconds(threshold)} or more`;
  return [card("Slow log", [note(rule)], table([
    { title: "Time", cell: (c) => timeOfDay(c.at) },
    { title: "Took", style: "number", cell: (c) => microseconds(c.took) },
    { title: "Command", style: "wide", cell: (c) => c.command },
    { title: "Client", cell: (c) => c.client },
  ], calls, "No slow commands."))];
}

/**
 * The views by path. One that is not live stays as drawn, so that it can be typed in.
 * @type {Map<string, {draw: View, live: boolean}>}
 */
export const views = new Map([
  ["/", { draw: overview, live: true }],
  ["/queues", { draw: queues, live: true }],
  ["/keys", { draw: keys, live: false }],
  ["/slowlog", { draw: slowlog, live: true }],
]);
