// Everything on the page is built here, from nodes. A string always becomes text,
// never markup, so a key may hold any bytes.

/** @typedef {Node | string} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @param {string} title
 * @param {Child[]} aside
 * @param {Child} body
 */
export const card = (title, aside, body) =>
  html("section", {}, html("div", { class: "heading" }, html("h2", {}, title), ...aside), body);

/** @param {...Child} children */
export const note = (...children) => html("span", { class: "note" }, ...children);

/**
 * @template Row
 * @typedef {{title: string, style?: "wide" | "number", cell: (row: Row) => Child}} Column
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[] | null} rows
 * @param {string} ifEmpty
 */
export function table(columns, rows, ifEmpty) {
  if (!rows?.length) {
    return html("p", { class: "empty" }, ifEmpty);
  }
  const titles = columns.map(({ title, style = "" }) => html("th", { class: style }, title));
  const body = rows.map((row) => html("tr", {}, ...columns.map(({ cell, style = "" }) => html("td", { class: style }, cell(row)))));
  return html("table", {}, html("thead", {}, html("tr", {}, ...titles)), html("tbody", {}, ...body));
}
