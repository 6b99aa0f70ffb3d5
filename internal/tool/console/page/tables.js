// The tables of keys and of queues, which several pages have.

import { bytes, count, milliseconds } from "./format.js";
import { sparkline } from "./plot.js";
import { keyLink, note, quietZero, table, tag } from "./widgets.js";

/** @param {import("./api.js").Name} key */
export const keyOfName = ({ db, id, name }) => `${db} ${id ?? name}`;

export const looking = "Looking through the keys…";

/**
 * Says how old a survey's choice of keys is, once that matters. Their figures are always fresh.
 * @param {number | null} age
 */
export const surveyNote = (age) => (age !== null && age > 10_000 ? [note(tag(`Chosen ${milliseconds(age)} ago`, "warn"))] : []);

/**
 * @param {import("./api.js").Key[] | null} keys
 * @param {string} ifEmpty
 */
export const keyTable = (keys, ifEmpty) => table([
  { title: "Key", style: "wide", cell: (k) => keyLink(k) },
  { title: "DB", style: "number", cell: (k) => quietZero(k.db) },
  { title: "Type", cell: (k) => tag(k.type) },
  { title: "Layout", cell: (k) => k.layout },
  { title: "Elements", style: "number", cell: (k) => (k.type === "string" ? "" : count(k.elements)) },
  { title: "Size", style: "number", cell: (k) => bytes(k.bytes) },
  { title: "Per element", style: "number", cell: (k) => (k.type === "string" || !k.elements ? "" : bytes(k.bytes / k.elements)) },
  { title: "Expires in", style: "number", cell: (k) => (k.ttl ? milliseconds(k.ttl) : "") },
], keys, keyOfName, ifEmpty);

/** @param {import("./api.js").Queue} queue */
export const oldest = ({ age, ready }) => (age === null || !ready ? "" : milliseconds(age));

/**
 * @param {import("./api.js").Queue[] | null} queues
 * @param {string} ifEmpty
 */
export function queueTable(queues, ifEmpty) {
  /** @type {import("./widgets.js").Column<import("./api.js").Queue>[]} */
  const columns = [
    { title: "List", style: "wide", cell: (q) => keyLink(q) },
    { title: "DB", style: "number", cell: (q) => quietZero(q.db) },
    { title: "Ready", style: "number", cell: (q) => quietZero(q.ready) },
    { title: "Leased", style: "number", cell: (q) => quietZero(q.leased) },
    { title: "Scheduled", style: "number", cell: (q) => quietZero(q.scheduled) },
    { title: "Waiting clients", style: "number", cell: (q) => quietZero(q.waiting) },
  ];
  if (queues?.some((q) => q.age !== null)) {
    columns.push({ title: "Oldest", style: "number", cell: oldest });
  }
  if (queues?.some((q) => q.depths)) {
    columns.push({ title: "Depth over time", cell: (q) => (q.depths ? sparkline(q.depths) : "") });
  }
  return table(columns, queues, keyOfName, ifEmpty);
}

/** @param {number | null} surveyAge */
export const noLists = (surveyAge) => (surveyAge === null ? looking : "No lists yet. Push to one, and it shows here: LPUSH jobs hello");
