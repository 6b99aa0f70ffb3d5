// Everything on the page is built here, from nodes. A string always becomes text,
// never markup, so a key may hold any bytes.

/**
 * @typedef {Node | string} Child
 * @typedef {Record<string, string | number | undefined | ((event: Event) => void)>} Attributes
 */

const handlers = /** @type {const} */ (["onclick", "onsubmit", "onchange"]);

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      Reflect.set(element, name, value);
    } else if (value !== undefined) {
      element.setAttribute(name, String(value));
    }
  }
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} selector of something in index.html */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/**
 * Makes parent's children like the given ones, by changing only what differs. A node stays if one
 * with its tag and data-key is wanted, and with it stay focus, selection, scrolling, typed text
 * and a click that is under way. So a handler must reach its element through its event.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
export function patch(parent, wanted) {
  const spare = Map.groupBy([...parent.childNodes], identity);
  const pairs = wanted.map((node) => ({ node, old: spare.get(identity(node))?.shift() }));
  for (const unused of [...spare.values()].flat()) {
    unused.remove();
  }
  let place = parent.firstChild;
  for (const { node, old } of pairs) {
    if (old?.contains(document.activeElement)) {
      // Moving it would drop the focus, so those in its way move instead.
      while (place && place !== old) {
        const passed = place;
        place = place.nextSibling;
        parent.append(passed);
      }
    }
    if (old === place) {
      place = old.nextSibling;
    } else {
      parent.insertBefore(old ?? node, place);
    }
    if (old instanceof Element && node instanceof Element) {
      update(old, node);
    } else if (old && old.nodeValue !== node.nodeValue) {
      old.nodeValue = node.nodeValue;
    }
  }
}

/**
 * @param {Element} old
 * @param {Element} wanted
 */
function update(old, wanted) {
  const value = wanted.getAttribute("value");
  if (old instanceof HTMLInputElement && value !== old.getAttribute("value")) {
    old.value = value ?? "";
  }
  for (const name of old.getAttributeNames().filter((name) => !wanted.hasAttribute(name))) {
    old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) {
      old.setAttribute(name, value);
      if (old instanceof HTMLOptionElement && name === "selected") {
        old.selected = true;
      }
    }
  }
  for (const name of handlers) {
    Reflect.set(old, name, Reflect.get(wanted, name));
  }
  patch(old, [...wanted.childNodes]);
}
