import { ask } from "./api.js";
import { html } from "./dom.js";
import { bytes, count, counted } from "./format.js";
import { card, empty, facts, note, quietZero, table, tag } from "./widgets.js";

/** @typedef {import("./api.js").Share} Share */

const shownRanges = 8;

/** @param {string} state */
const stateTag = (state) => tag(state, state === "up" ? "good" : state === "down" || state === "log failing" ? "bad" : "warn");

/** @param {import("./api.js").Group} group */
function members({ self, term, commit, applied, hasLeader, members }) {
  const leader = members?.find((m) => m.role === "leader");
  const aside = hasLeader ? note(`As ${self} sees it.`, leader?.addr === self ? "" : " Only the leader knows the lag.") : tag("no leader", "bad");
  return card("Members", [aside],
    facts([["Term", count(term)], ["Committed", count(commit)], ["Applied here", count(applied)]]),
    table([
      { title: "Address", style: "wide", cell: (m) => (m.addr === self ? `${m.addr} (this node)` : m.addr) },
      { title: "Role", cell: (m) => m.role },
      { title: "State", cell: (m) => stateTag(m.state) },
      { title: "Lag in entries", style: "number", cell: (m) => (m.lag ? quietZero(m.lag.entries) : "") },
      { title: "Lag in bytes", style: "number", cell: (m) => (m.lag ? bytes(m.lag.bytes) : "") },
    ], members, (m) => m.addr, "This node is not yet a member."));
}

/** @param {Share} share */
function ranges({ slots }) {
  const all = (slots ?? []).map(({ first, last }) => (first === last ? `${first}` : `${first}–${last}`));
  return all.slice(0, shownRanges).join(", ") + (all.length > shownRanges ? `, and ${count(all.length - shownRanges)} more` : "");
}

/** @param {import("./api.js").Cluster} cluster */
function shares({ formed, settled, groups }) {
  if (!formed) {
    return [card("Cluster", [], empty("This group is in no cluster yet. See sheaf cluster create."))];
  }
  const moves = (groups ?? []).flatMap(({ id, move }) => (move ? [{ from: id, ...move }] : []));
  const problems = (groups ?? []).filter((g) => g.problem).map((g) => html("p", { class: "aside", role: "alert" }, `The last move from ${g.id} failed: ${g.problem}`));
  return [
    card("Cluster", [settled ? tag("settled", "good") : tag("not settled", "warn")], table([
      { title: "Group", style: "wide", cell: (g) => (g.own ? `${g.id} (this one)` : g.id) },
      { title: "State", cell: (g) => stateTag(g.state) },
      { title: "Nodes", cell: (g) => html("ul", {}, ...(g.members ?? []).map((m) => html("li", {}, `${m.addr} `, stateTag(m.state), m.role === "leader" ? " leader" : ""))) },
      { title: "Keys", style: "number", cell: (g) => quietZero(g.keys) },
      { title: "Slots", style: "number", cell: (g) => count(g.slotCount) + (g.wanted === g.slotCount ? "" : `, to be ${count(g.wanted)}`) },
      { title: "Ranges", style: "prose", cell: ranges },
    ], groups, (g) => g.id, "")),
    card("Moves", [], ...problems, table([
      { title: "From and to", style: "wide", cell: (m) => `${m.from} → ${m.to}` },
      { title: "Slots", style: "number", cell: (m) => count(m.slots) },
      { title: "Step", cell: (m) => m.step },
      { title: "Sent", cell: (m) => html("span", {}, html("progress", { max: m.keys || 1, value: m.sent_keys }), `${count(m.sent_keys)} of ${counted(m.keys, "key")}`) },
      { title: "Size", style: "number", cell: (m) => bytes(m.sent_bytes) },
    ], moves, (m) => m.from, "No slots are moving.")),
  ];
}

/** @type {import("./main.js").View} */
export const group = {
  async load(query, signal) {
    const { group, cluster } = await ask("group", query, signal);
    const alone = card("Members", [], empty("This node runs alone. To try a group, run sheaf group demo."));
    return { nodes: [group ? members(group) : alone, ...(cluster ? shares(cluster) : [])] };
  },
};
