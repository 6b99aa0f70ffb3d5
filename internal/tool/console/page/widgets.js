import { html } from "./dom.js";
import { count } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {string} title
 * @param {Child[]} aside
 * @param {...Child} body
 */
export const card = (title, aside, ...body) =>
  html("section", { "data-key": title }, html("div", { class: "heading" }, html("h2", {}, title), ...aside), ...body);

/** @param {...Child} children */
export const note = (...children) => html("span", { class: "note" }, ...children);

/** @param {...Child} children */
export const empty = (...children) => html("p", { class: "empty" }, ...children);

/**
 * @param {string} text
 * @param {"" | "good" | "warn" | "bad"} tone
 */
export const tag = (text, tone = "") => html("span", { class: `tag ${tone}` }, text);

/** @param {number} n */
export const quietZero = (n) => html("span", { class: n === 0 ? "zero" : "" }, count(n));

/**
 * @param {string} text
 * @param {(event: Event) => void} onclick
 */
export const button = (text, onclick) => html("button", { type: "button", "data-key": text, onclick }, text);

/**
 * @param {string} path
 * @param {Record<string, string>} query
 * @param {...Child} children
 */
export const link = (path, query, ...children) => html("a", { href: `#/${path}?${new URLSearchParams(query)}` }, ...children);

/**
 * @param {import("./api.js").Name} key
 * @param {Record<string, string>} more
 */
export const keyLink = ({ db, id, name }, more = {}) => (id === null ? name : link("key", { db: String(db), key: id, ...more }, name || '""'));

/**
 * Links to the other pages of what a query names.
 * @param {string} path
 * @param {URLSearchParams} query
 * @param {import("./api.js").Cursors} cursors
 */
export function paging(path, query, { previous, next, last }) {
  const { cursor, ...rest } = Object.fromEntries(query);
  const pages = [["First page", cursor && "0"], ["Previous page", previous], ["Next page", next], ["Last page", last]];
  return pages.flatMap(([text = "", to]) =>
    (to ? [html("span", { class: "note", "data-key": text }, link(path, to === "0" ? rest : { ...rest, cursor: to }, text))] : []));
}

/**
 * @template Row
 * @typedef {{title: string, style?: "wide" | "prose" | "number" | "actions", cell: (row: Row) => Child}} Column
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[] | null} rows
 * @param {(row: Row) => string} keyOf what a row is known by from one drawing to the next
 * @param {string} ifEmpty
 */
export function table(columns, rows, keyOf, ifEmpty) {
  if (!rows?.length) {
    return empty(ifEmpty);
  }
  const titles = columns.map(({ title, style }) => html("th", { class: style, "data-key": title }, title));
  const body = rows.map((row) => html("tr", { "data-key": keyOf(row) },
    ...columns.map(({ title, cell, style }) => html("td", { class: style, "data-key": title }, cell(row)))));
  return html("table", {}, html("thead", {}, html("tr", {}, ...titles)), html("tbody", {}, ...body));
}

/** @param {[string, Child][]} pairs each a label and a figure; one with no figure is left out */
export const facts = (pairs) => html("dl", {}, ...pairs.filter(([, figure]) => figure !== "").map(([label, figure]) =>
  html("div", { "data-key": label }, html("dt", {}, label), html("dd", {}, figure))));
