// The page of one key: what it is, and a page of one of its parts.

import { ask } from "./api.js";
import { confirmAction, extent, showElement } from "./dialog.js";
import { html } from "./dom.js";
import { bytes, count, dateAndTime, milliseconds, sentence } from "./format.js";
import { sparkline } from "./plot.js";
import { oldest } from "./tables.js";
import { button, card, empty, facts, keyLink, link, note, paging, quietZero, table } from "./widgets.js";

/**
 * @typedef {import("./api.js").KeyPage} KeyPage
 * @typedef {import("./api.js").Row} Row
 * @typedef {import("./widgets.js").Column<Row>} Column
 */

const shownCharacters = 200;

/** @type {Record<string, {title: string, order?: string, none: string}>} */
const parts = {
  value: { title: "Value", none: "" },
  members: { title: "Members", none: "No more members." },
  fields: { title: "Fields", none: "No more fields." },
  scores: { title: "Members", order: "Lowest score first", none: "" },
  entries: { title: "Entries", order: "Newest first", none: "No entries." },
  ready: { title: "Ready", order: "From the left", none: "Nothing is ready." },
  leased: { title: "Leased", none: "Nothing is leased." },
  scheduled: { title: "Scheduled", none: "Nothing is scheduled." },
  dead: { title: "Dead letters", none: "No dead letters were found." },
};

/** @type {Record<string, {label: string, question: string, effect: (queue: string) => string}>} */
const actions = {
  release: {
    label: "Release", question: "Release this lease?",
    effect: () => "The job is ready again at once, and this try does not count. Its worker is not stopped, so the job may run twice.",
  },
  cancel: { label: "Cancel job", question: "Cancel this scheduled job?", effect: () => "The job is deleted for good." },
  revive: { label: "Revive", question: "Revive this dead letter?", effect: (queue) => `The job is pushed on the right of ${queue}, with a fresh count of tries.` },
  discard: { label: "Discard", question: "Discard this dead letter?", effect: () => "The job is deleted for good." },
};

/**
 * @param {KeyPage} page
 * @param {URLSearchParams} query
 * @returns {Column[]}
 */
function columnsOf(page, query) {
  /** @type {(title: string, index: number, style?: "wide" | "prose") => Column} */
  const element = (title, index, style = "wide") => ({
    title, style,
    cell({ cells }) {
      const cell = cells[index];
      const start = [...cell.text.slice(0, 2 * shownCharacters)].slice(0, shownCharacters).join("");
      const cut = start.length < cell.text.length;
      return html("span", {}, cut ? `${start}…` : start || note("empty"), ...(cut || cell.json ? [button("Open", () => showElement(query, cell))] : []));
    },
  });
  /** @type {(...verbs: string[]) => Column[]} */
  const offer = (...verbs) => (page.actions ? [{
    title: "Actions", style: "actions",
    cell: (row) => html("span", {}, ...verbs.map((verb) => {
      const { label, question, effect } = actions[verb];
      return button(label, () => confirmAction(query, row, { verb, label, question, effect: effect((row.cells[2] ?? page.name).text) }));
    })),
  }] : []);
  /** @type {(title: string) => Column} */
  const place = (title) => ({ title, style: "number", cell: (row) => count(Number(row.handle)) });
  /** @type {(title: string) => Column} */
  const left = (title) => ({ title, style: "number", cell: (row) => milliseconds(row.left) });
  /** @type {Column} */
  const tries = { title: "Tries", style: "number", cell: (row) => quietZero(row.tries) };
  /** @type {Column} */
  const died = { title: "Died", cell: (row) => dateAndTime(parseInt(row.handle)) };
  const letter = page.dead?.type === "list" ? [place("Index"), element("Element", 0)]
    : [element("Element", 0), ...(page.queue ? [] : [element("Queue", 2, "prose")]), element("Reason", 1, "prose"), tries, died];
  /** @type {Record<string, Column[]>} */
  const columns = {
    members: [element("Member", 0)],
    fields: [element("Field", 0, "prose"), element("Value", 1)],
    scores: [place("Rank"), element("Member", 0), { title: "Score", style: "number", cell: (row) => row.score ?? "" }],
    entries: [{ title: "ID", cell: (row) => row.handle }, element("Field", 0, "prose"), element("Value", 1)],
    ready: [place("Index"), element("Element", 0)],
    leased: [element("Element", 0), tries, left("Runs out in"), ...offer("release")],
    scheduled: [element("Element", 0), tries, left("Due in"), ...offer("cancel")],
    dead: [...letter, ...offer("revive", "discard")],
  };
  return columns[page.part];
}

/** @param {KeyPage} page */
function summary({ key, queue, elsewhere }) {
  const missing = elsewhere ? `Another group of the cluster has this key's slot: ${elsewhere}` : "There is no such key now. A list exists only while it holds something.";
  /** @type {[string, import("./dom.js").Child][]} */
  const figures = queue ? [
    ["Ready", quietZero(queue.ready)], ["Leased", quietZero(queue.leased)], ["Scheduled", quietZero(queue.scheduled)],
    ["Waiting clients", quietZero(queue.waiting)], ["Oldest", oldest(queue)],
  ] : [[key?.type === "string" ? "Bytes" : "Elements", count(key?.elements ?? 0)]];
  figures.push(["Size", key ? bytes(key.bytes) : ""], ["Expires in", key?.ttl ? milliseconds(key.ttl) : ""]);
  figures.push(["Depth over time", queue?.depths ? sparkline(queue.depths) : ""]);
  return card("Key", [note(key ? [key.type, key.layout, `database ${key.db}`].filter(Boolean).join(" · ") : missing)], ...(elsewhere ? [] : [facts(figures)]));
}

/**
 * Says where a list's dead letters were found.
 * @param {KeyPage} page
 * @param {Record<string, string>} base
 */
function deadKeys({ dead, deadKeys }, base) {
  const others = (deadKeys ?? []).filter(({ id }) => id !== dead?.id);
  return html("p", { class: "aside" },
    ...(dead ? ["In ", keyLink(dead), dead.type === "list" ? ", a list, which keeps no reasons: DEADLOG does. " : ", newest first. "] : []),
    ...others.flatMap(({ id, name }) => ["See also ", link("key", { ...base, part: "dead", dead: id ?? "" }, name), ". "]));
}

/**
 * @param {KeyPage} page
 * @param {URLSearchParams} query
 * @param {Record<string, string>} base
 */
function contents(page, query, base) {
  const { title, order, none } = parts[page.part];
  const pages = paging("key", query, page);
  if (page.refusal) {
    return card(title, [], empty(sentence(page.refusal)));
  }
  if (page.part === "value" && page.rows) {
    const [value] = page.rows[0].cells;
    const raw = query.has("raw");
    const form = value.json ? [note(link("key", raw ? base : { ...base, raw: "" }, raw ? "Lay out" : "Show raw"))] : [];
    return card(title, [note(extent(value)), ...form, ...pages], html("pre", {}, raw ? value.text : value.json ?? value.text));
  }
  const aside = order ? [note(order)] : [];
  if (page.part === "leased" || page.part === "scheduled") {
    const here = { ...base, part: page.part };
    aside.push(query.get("order") === "tries" ? note("Most tries first. ", link("key", here, "Sort by time"))
      : note("Soonest first. ", link("key", { ...here, order: "tries" }, "Sort by tries")));
  }
  // An index changes as a list moves, so there a row is known by what it holds.
  const keyOf = (/** @type {Row} */ row) => `${/^\d*$/.test(row.handle) ? "" : row.handle} ${row.cells[0].digest}`;
  return card(title, [...aside, ...pages], ...(page.part === "dead" && page.deadKeys ? [deadKeys(page, base)] : []),
    table(columnsOf(page, query), page.rows, keyOf, page.next ? "None so far. The next page looks further." : none));
}

/** @type {import("./main.js").View} */
export const key = {
  async load(asked, signal) {
    const page = await ask("key", asked, signal);
    const base = { db: asked.get("db") ?? "0", key: asked.get("key") ?? "" };
    // What follows from this page must name the same dead key, even if a likelier one turns up.
    const query = new URLSearchParams(asked);
    if (page.dead?.id != null) {
      query.set("dead", page.dead.id);
    }
    const tabs = page.parts.map((part) => {
      const tab = link("key", { ...base, part }, parts[part].title);
      tab.ariaCurrent = part === page.part ? "page" : null;
      return tab;
    });
    const nodes = [html("h1", {}, page.name.text || '""'), summary(page)];
    if (!page.elsewhere) {
      nodes.push(...(tabs.length > 1 ? [html("nav", { class: "tabs" }, ...tabs)] : []), contents(page, query, base));
    }
    return { nodes, cost: page.cost };
  },
};
