// What opens over a key's page: a whole element, or the question before an action.

import { act, ask, reason, Refusal } from "./api.js";
import { find, html, patch } from "./dom.js";
import { count, counted, sentence } from "./format.js";
import { button, note } from "./widgets.js";

/** @typedef {import("./api.js").Piece} Piece */

const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));
const close = () => dialog.close();
addEventListener("hashchange", close);

/** Counts the dialogs opened, so that a late answer is not drawn in another's. */
let opened = 0;

/** Opens the dialog, and returns the function that fills it. */
function open() {
  const own = ++opened;
  dialog.replaceChildren();
  /**
   * @param {string} title
   * @param {Node[]} body
   * @param {Node[]} buttons
   */
  return (title, body, buttons) => {
    const first = !dialog.hasChildNodes();
    if (own === opened) {
      patch(dialog, [html("div", { class: "heading" }, html("h2", { id: "dialog-title" }, title)), ...body, html("footer", {}, ...buttons)]);
      if (first) {
        dialog.showModal();
      }
    }
  };
}

/** @param {string} text */
const failure = (text) => html("p", { class: "aside", role: "alert" }, sentence(text));

/** @param {Piece} piece */
export const extent = ({ from, to, bytes }) =>
  (to - from === bytes ? counted(bytes, "byte") : `Bytes ${count(from + 1)} to ${count(to)} of ${count(bytes)}`);

/**
 * @param {URLSearchParams} query the page that the element is on
 * @param {Piece} cell
 */
export function showElement(query, cell) {
  const fill = open();
  /**
   * @param {Piece} piece
   * @param {number[]} earlier where the pieces before it began
   * @param {boolean} raw
   * @param {Node[]} remarks
   */
  function draw(piece, earlier, raw = false, remarks = []) {
    const text = html("pre", { tabindex: 0, "data-key": piece.from }, raw ? piece.text : piece.json ?? piece.text);
    fill("Element", [html("p", { class: "aside" }, note(extent(piece))), ...remarks, text], [
      ...(piece.json ? [html("button", { onclick: () => draw(piece, earlier, !raw) }, raw ? "Lay out" : "Show raw")] : []),
      ...(earlier.length ? [button("Previous part", () => load(piece, earlier, earlier.slice(0, -1), earlier[earlier.length - 1]))] : []),
      ...(piece.to < piece.bytes ? [button("Next part", () => load(piece, earlier, [...earlier, piece.from], piece.to))] : []),
      button("Close", close),
    ]);
  }
  /**
   * @param {Piece} shown
   * @param {number[]} beforeShown
   * @param {number[]} earlier
   * @param {number} from
   */
  async function load(shown, beforeShown, earlier, from) {
    draw(shown, beforeShown, false, [html("p", { class: "aside", "data-key": "wait" }, "Loading…")]);
    try {
      draw(await ask("element", new URLSearchParams([...query, ["digest", cell.digest ?? ""], ["from", String(from)]])), earlier);
    } catch (error) {
      draw(shown, beforeShown, false, [failure(reason(error))]);
    }
  }
  if (cell.to < cell.bytes) {
    load(cell, [], [], 0);
  } else {
    draw(cell, []);
  }
}

/**
 * Asks whether to act on a row, which stays the same whatever the page does meanwhile.
 * @param {URLSearchParams} query the page that the row is on
 * @param {import("./api.js").Row} row
 * @param {{verb: string, label: string, question: string, effect: string}} action
 */
export function confirmAction(query, row, { verb, label, question, effect }) {
  const fill = open();
  const [element] = row.cells;
  const text = html("pre", {}, (element.json ?? element.text) + (element.to < element.bytes ? "…" : ""));
  const body = [html("p", { class: "aside" }, effect), text];
  const back = html("button", { autofocus: "", "data-key": "back", onclick: close }, "Go back");
  async function carryOut() {
    const own = opened;
    fill(question, [html("p", { class: "aside" }, "Working…"), text], [button("Close", close)]);
    try {
      await act(query, verb, row);
      if (own === opened) {
        close();
      }
    } catch (error) {
      const why = error instanceof Refusal ? error.message : "no answer came, so this may or may not have been done";
      fill(question, [failure(why), text], [button("Close", close)]);
    }
    dispatchEvent(new Event("acted"));
  }
  fill(question, body, [back, button(label, carryOut)]);
}
