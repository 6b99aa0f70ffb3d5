import { ask } from "./api.js";
import { html } from "./dom.js";
import { bytes, counted, microseconds, short } from "./format.js";
import { plot } from "./plot.js";
import { keyTable, looking, noLists, queueTable, surveyNote } from "./tables.js";
import { card, link, note } from "./widgets.js";

/** @type {import("./main.js").View} */
export const overview = {
  async load(query, signal) {
    const { samples, maxMemory, databases, queues, biggest, surveyAge } = await ask("overview", query, signal);
    const keys = (databases ?? []).reduce((sum, { keys }) => sum + keys, 0);
    /** @type {[string, "used" | "resident"][]} */
    const memory = [[maxMemory ? `data, of ${bytes(maxMemory)}` : "data", "used"], ["process", "resident"]];
    const nodes = [
      html("div", { class: "plots" },
        plot("Commands", samples, [["a second", "perSecond"]], short),
        plot("Latency", samples, [["99th percentile", "p99"], ["median", "median"]], microseconds),
        plot("Memory", samples, memory.slice(0, samples[0].resident ? 2 : 1), bytes, 1024),
        plot("Clients", samples, [["connected", "clients"], ["blocked", "blocked"]], short)),
      card("Queues", [note(link("queues", {}, "See all")), ...surveyNote(surveyAge)], queueTable(queues, noLists(surveyAge))),
      card("Biggest keys", [note(`${counted(keys, "key")} in all`), ...surveyNote(surveyAge)],
        keyTable(biggest, surveyAge === null ? looking : "No keys yet.")),
    ];
    return { nodes };
  },
};
