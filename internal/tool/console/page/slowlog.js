import { ask } from "./api.js";
import { count, dateAndTime, microseconds } from "./format.js";
import { card, note, paging, table } from "./widgets.js";

/** @type {import("./main.js").View} */
export const slowlog = {
  async load(query, signal) {
    const page = await ask("slowlog", query, signal);
    const rule = page.threshold < 0 ? "Off: slowlog-log-slower-than is -1." : `Commands that took ${microseconds(page.threshold)} or more.`;
    const extent = page.total < page.capacity ? `${count(page.total)} in all.` : `Only the latest ${count(page.capacity)} are kept: see slowlog-max-len.`;
    const nodes = [card("Slow log", [note(`${rule} ${extent}`), ...paging("slowlog", query, page)], table([
      { title: "Time", cell: (c) => dateAndTime(c.at) },
      { title: "Took", style: "number", cell: (c) => microseconds(c.took) },
      { title: "Command", style: "wide", cell: (c) => c.command },
      { title: "Client", cell: (c) => c.client },
    ], page.calls, (c) => String(c.id), query.has("cursor") ? "These have left the log." : "No slow commands."))];
    return { nodes };
  },
};
