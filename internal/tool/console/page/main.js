import { ask } from "./api.js";
import { milliseconds } from "./format.js";
import { views } from "./views.js";

const refreshMS = 1000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const status = /** @type {HTMLElement} */ (document.querySelector("#status"));

/** @type {string | undefined} the address of what is on the page */
let drawn;

async function refresh() {
  const address = location.hash;
  const [wanted, query] = address.slice(1).split("?");
  const path = views.has(wanted) ? wanted : "/";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.getAttribute("href") === `#${path}` ? "page" : null;
  }
  try {
    const server = await ask("overview");
    const view = views.get(path);
    // Redrawing would drop a selection that somebody is about to copy.
    if (view && (address !== drawn || (view.live && getSelection()?.isCollapsed !== false))) {
      const nodes = await view.draw(server, new URLSearchParams(query));
      if (address === location.hash) {
        main.replaceChildren(...nodes);
        drawn = address;
      }
    }
    status.textContent = `${server.version} · up ${milliseconds(server.uptime)} · ${server.durability}`;
    status.className = "";
  } catch (error) {
    status.textContent = error instanceof TypeError ? "The server cannot be reached" : `Not updating: ${/** @type {Error} */ (error).message}`;
    status.className = "failed";
  }
}

async function poll() {
  if (!document.hidden || drawn === undefined) {
    await refresh();
  }
  setTimeout(poll, refreshMS);
}

addEventListener("hashchange", refresh);
// The same search again changes no address, and is still drawn afresh.
addEventListener("submit", () => {
  drawn = undefined;
});
poll();
