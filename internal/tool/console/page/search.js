// The pages that search: Keys and Queues.

import { ask } from "./api.js";
import { html } from "./dom.js";
import { bytes, count, counted } from "./format.js";
import { keyOfName, keyTable, noLists, queueTable, surveyNote } from "./tables.js";
import { card, keyLink, note, paging, quietZero, table } from "./widgets.js";

/** @type {import("./api.js").Database[] | undefined} those that had keys at the last answer */
let used;

/**
 * @param {string} path
 * @param {URLSearchParams} query
 * @param {string} example
 */
function searchForm(path, query, example) {
  const chosen = Number(query.get("db")) || 0;
  const databases = [...new Set([0, chosen, ...(used ?? []).map(({ db }) => db)])].sort((a, b) => a - b);
  const choices = databases.map((db) => {
    const size = used ? ` · ${counted(used.find((d) => d.db === db)?.keys ?? 0, "key")}` : "";
    return html("option", { value: db, "data-key": db, selected: db === chosen ? "" : undefined }, `Database ${db}${size}`);
  });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = new FormData(/** @type {Element} */ (event.target).closest("form") ?? undefined);
    const address = `#/${path}?${new URLSearchParams({ db: String(fields.get("db")), match: String(fields.get("match")) })}`;
    if (address === location.hash) {
      dispatchEvent(new Event("searched"));
    }
    location.hash = address;
  };
  return [html("form", { "data-key": path, onsubmit },
    html("select", { name: "db", "aria-label": "Database", onchange: onsubmit }, ...choices),
    html("input", {
      name: "match", value: query.get("match") ?? "", placeholder: `A name, or ${example}`,
      "aria-label": "Pattern", autocapitalize: "off", spellcheck: "false",
    }),
    html("button", {}, "Find"))];
}

/**
 * @param {string} noun
 * @param {URLSearchParams} query
 * @param {string} next
 */
function nothingFound(noun, query, next) {
  if (next) {
    return "None so far. The next page looks further.";
  }
  if (query.has("cursor")) {
    return `No more ${noun}s.`;
  }
  return query.get("match") ? `No ${noun} matches.` : `Database ${query.get("db") ?? 0} has no ${noun}s.`;
}

/** @type {import("./main.js").View} */
export const keys = {
  frame: (query) => searchForm("keys", query, "timeline:*"),
  async load(query, signal) {
    const page = await ask("keys", query, signal);
    used = page.databases ?? [];
    return { cost: page.cost, nodes: [card("Keys", paging("keys", query, page), keyTable(page.rows, nothingFound("key", query, page.next)))] };
  },
};

/** @param {import("./api.js").Key[]} logs */
const deadLogs = (logs) => card("Streams of dead letters", [], table([
  { title: "Stream", style: "wide", cell: (k) => keyLink(k, { part: "dead" }) },
  { title: "DB", style: "number", cell: (k) => quietZero(k.db) },
  { title: "Letters", style: "number", cell: (k) => count(k.elements) },
  { title: "Size", style: "number", cell: (k) => bytes(k.bytes) },
], logs, keyOfName, ""));

/** @type {import("./main.js").View} */
export const queues = {
  frame: (query) => searchForm("queues", query, "jobs:*"),
  async load(query, signal) {
    if (query.has("match")) {
      const page = await ask("lists", query, signal);
      used = page.databases ?? [];
      return { cost: page.cost, nodes: [card("Lists", paging("queues", query, page), queueTable(page.rows, nothingFound("list", query, page.next)))] };
    }
    const found = await ask("queues", query, signal);
    used = found.databases ?? [];
    const aside = [note("The fullest, of all databases. A search finds any list."), ...surveyNote(found.surveyAge)];
    const [worked, others] = [true, false].map((wanted) => (found.queues ?? []).filter((q) => q.worked === wanted));
    const none = others.length ? "No list has been seen with leases, schedules or waiting clients." : noLists(found.surveyAge);
    const nodes = [
      card("Queues", aside, queueTable(worked, none)),
      ...(found.deadLogs.length ? [deadLogs(found.deadLogs)] : []),
      ...(others.length ? [card("Other lists", [note("No worker has been seen on these.")], queueTable(others, ""))] : []),
    ];
    return { nodes };
  },
};
