// Keeps the page that the address names up to date, and says so whenever it is not.

import { ask, reason, Refusal } from "./api.js";
import { find, html, patch } from "./dom.js";
import { milliseconds, sentence } from "./format.js";
import { group } from "./group.js";
import { key } from "./key.js";
import { overview } from "./overview.js";
import { keys, queues } from "./search.js";
import { slowlog } from "./slowlog.js";
import { empty } from "./widgets.js";

/**
 * A View loads a page. Its cost is the server's work in milliseconds. Its frame is drawn above
 * the page, and also while that is loading or refused.
 * @typedef {{
 *   load: (query: URLSearchParams, signal: AbortSignal) => Promise<{nodes: Node[], cost?: number}>,
 *   frame?: (query: URLSearchParams) => Node[],
 * }} View
 */

/** @type {Map<string, View>} */
const views = new Map([["/", overview], ["/queues", queues], ["/keys", keys], ["/key", key], ["/group", group], ["/slowlog", slowlog]]);

const refreshMS = 1000;
const oldAfterMS = 3000;
/** A page rests this many times as long as the server worked for it. */
const restFactor = 10;
/** A row that moved during a click would lose it, so an update waits this long for one to end. */
const clickMS = 700;
const main = find("main");

/** @type {{at: number, status?: import("./api.js").Status, failure?: string}} */
let server = { at: Date.now() };
/** @type {{asked: number, drawn?: number, failure?: string, costly?: boolean}} */
let page = { asked: Date.now() };
let paused = false;
let clickingUntil = 0;
let watching = new AbortController();

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @returns {["live" | "loading" | "troubled" | "old" | "failed", string]} a state, and what is wrong */
function verdict() {
  const silence = Date.now() - server.at;
  const trouble = server.status?.trouble;
  if (server.failure || page.failure) {
    return ["failed", server.failure ?? trouble ?? page.failure ?? ""];
  }
  if (silence > oldAfterMS) {
    return ["old", "the server is not answering"];
  }
  if (page.drawn === undefined) {
    return ["loading", trouble ?? (Date.now() - page.asked > oldAfterMS ? "the server is still working on this page" : "")];
  }
  if (paused) {
    return ["old", "updates are paused"];
  }
  if (Date.now() - page.drawn > oldAfterMS) {
    return ["old", trouble ?? (page.costly ? "this page is costly, so it is updated less often" : "the server is slow to answer")];
  }
  return trouble ? ["troubled", trouble] : ["live", ""];
}

function showState() {
  const [state, why] = verdict();
  const { version, role, uptime, durability } = server.status ?? {};
  const about = [version, role, uptime && `up ${milliseconds(Math.max(uptime, 1000))}`, durability].filter(Boolean).join(" · ");
  const labels = { live: about, troubled: about, loading: "Loading…", old: "Not live", failed: "Not live" };
  const age = page.drawn !== undefined && (state === "old" || state === "failed") ? Date.now() - page.drawn : undefined;
  document.body.dataset.state = state;
  main.classList.toggle("old", age !== undefined);
  patch(find("#status"), [new Text(labels[state])]);
  // The age is kept from screen readers, which would say it every second.
  const ageNote = age === undefined ? [] : [html("span", { "aria-hidden": "true" }, ` What is shown is ${milliseconds(Math.max(age, 1000))} old.`)];
  patch(find("#warning"), why ? [new Text(sentence(why)), ...ageNote] : []);
}

/**
 * Draws the page that the address names, again and again, until the next call.
 * @param {boolean} afresh whether to take away what is shown meanwhile
 */
async function watch(afresh) {
  watching.abort();
  const { signal } = (watching = new AbortController());
  const [wanted, search] = location.hash.slice(1).split(/\?(.*)/s);
  const path = views.has(wanted) ? wanted : "/";
  const view = views.get(path) ?? overview;
  const query = new URLSearchParams(search);
  /** @param {Node[]} nodes */
  const draw = (nodes) => {
    patch(main, [...(view.frame?.(query) ?? []), ...nodes]);
    showState();
  };
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = tab.getAttribute("href") === `#${path}` ? "page" : null;
  }
  if (afresh) {
    page = { asked: Date.now() };
    draw([empty(query.get("match") ? "Searching…" : "Loading…")]);
  }
  do {
    let rest = refreshMS;
    try {
      const { nodes, cost = 0 } = await view.load(query, signal);
      while (Date.now() < clickingUntil) {
        await sleep(50);
      }
      signal.throwIfAborted();
      rest = Math.max(rest, cost * restFactor);
      page = { asked: page.asked, drawn: Date.now(), costly: rest > refreshMS };
      draw(nodes);
    } catch (error) {
      if (signal.aborted) {
        return;
      }
      page.failure = reason(error);
      if (page.drawn === undefined || (error instanceof Refusal && error.final)) {
        page.drawn = undefined;
        draw([html("p", { class: "empty", role: "alert" }, sentence(page.failure))]);
      }
    }
    await sleep(rest);
  } while (!signal.aborted && !document.hidden && (!paused || page.drawn === undefined));
}

async function askForStatus() {
  try {
    server = { status: await ask("status"), at: Date.now() };
  } catch (error) {
    server.failure = reason(error);
  }
}

async function watchServer() {
  for (;;) {
    await askForStatus();
    do {
      await sleep(refreshMS);
    } while (document.hidden);
  }
}

find("#pause").onclick = () => {
  paused = !paused;
  find("#pause").textContent = paused ? "Resume" : "Pause";
  if (!paused) {
    watch(false);
  } else if (page.drawn !== undefined) {
    watching.abort();
  }
  showState();
};
addEventListener("pointerdown", () => (clickingUntil = Date.now() + clickMS));
addEventListener("click", () => (clickingUntil = 0));
addEventListener("hashchange", () => watch(true));
addEventListener("searched", () => watch(true));
addEventListener("acted", () => watch(false));
document.addEventListener("visibilitychange", () => {
  showState();
  if (!document.hidden) {
    askForStatus();
    if (!paused || page.drawn === undefined) {
      watch(false);
    }
  }
});
setInterval(showState, refreshMS / 4);
watchServer();
watch(true);
