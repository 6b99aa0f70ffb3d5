// What the server sends. An empty array may come as null. A cursor is "" where there is no such page.

/**
 * @typedef {{version: string, uptime?: number, durability?: string, role?: string, trouble?: string}} Status
 * @typedef {{at: number, perSecond: number, median: number, p99: number, used: number,
 *   resident: number, clients: number, blocked: number}} Sample
 * @typedef {{db: number, keys: number}} Database
 * @typedef {{db: number, id: string | null, name: string}} Name
 * @typedef {Name & {type: string, layout: string, elements: number, bytes: number, ttl: number}} Key
 * @typedef {Name & {ready: number, leased: number, scheduled: number, waiting: number,
 *   age: number | null, worked: boolean, depths: number[] | null}} Queue
 * @typedef {{text: string, from: number, to: number, bytes: number, json?: string, digest?: string}} Piece
 * @typedef {{handle: string, cells: Piece[], score?: string, tries: number, left: number}} Row
 * @typedef {{next: string, previous?: string, last?: string}} Cursors
 * @typedef {Cursors & {name: Piece, key: Key | null, queue: Queue | null, elsewhere?: string,
 *   parts: string[], part: string, deadKeys: Key[] | null, dead: Key | null, refusal?: string,
 *   actions: boolean, cost: number, rows: Row[] | null}} KeyPage
 * @typedef {{id: number, at: number, took: number, command: string, client: string}} SlowCall
 * @typedef {{addr: string, role: string, state: string, lag: {entries: number, bytes: number} | null}} Member
 * @typedef {{self: string, term: number, commit: number, applied: number, hasLeader: boolean,
 *   members: Member[] | null}} Group
 * @typedef {{to: string, step: string, slots: number, keys: number, sent_keys: number, sent_bytes: number}} Move
 * @typedef {{id: string, own: boolean, state: string, members: Member[] | null,
 *   slots: {first: number, last: number}[] | null, slotCount: number, wanted: number, keys: number,
 *   move: Move | null, problem: string}} Share
 * @typedef {{formed: boolean, settled: boolean, groups: Share[] | null}} Cluster
 */

/**
 * @template Found
 * @typedef {Cursors & {rows: Found[] | null, databases: Database[] | null, cost: number}} Search
 */

/**
 * @typedef {{
 *   status: Status,
 *   overview: {maxMemory: number, databases: Database[] | null, samples: Sample[],
 *     surveyAge: number | null, biggest: Key[], queues: Queue[] | null},
 *   queues: {surveyAge: number | null, queues: Queue[] | null, deadLogs: Key[], databases: Database[] | null},
 *   lists: Search<Queue>,
 *   keys: Search<Key>,
 *   key: KeyPage,
 *   element: Piece,
 *   group: {group: Group | null, cluster: Cluster | null},
 *   slowlog: Cursors & {calls: SlowCall[] | null, total: number, threshold: number, capacity: number},
 * }} Routes
 */

const patienceMS = 30_000;

/** An answer that says no. It is final if the fault is the request's. */
export class Refusal extends Error {
  final = false;
}

/**
 * @param {string} route
 * @param {URLSearchParams} query
 * @param {RequestInit} options
 */
async function request(route, query, options) {
  const signal = AbortSignal.any([AbortSignal.timeout(patienceMS), ...(options.signal ? [options.signal] : [])]);
  // The address is built from parts, since fetch refuses one that holds a password.
  const response = await fetch(new URL(`api/${route}?${query}`, location.origin + location.pathname), { ...options, signal });
  if (!response.ok) {
    throw Object.assign(new Refusal((await response.text()).trim()), { final: response.status < 500 });
  }
  return response.json();
}

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {URLSearchParams} [query]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Routes[Route]>}
 */
export const ask = (route, query = new URLSearchParams(), signal) => request(route, query, { signal });

/**
 * @param {URLSearchParams} query the page of a key
 * @param {string} verb
 * @param {Row} row
 */
export const act = (query, verb, row) => request("action", query, {
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify({ verb, handle: row.handle, digest: row.cells[0].digest }),
});

/** @param {unknown} error from ask or act */
export const reason = (error) => (error instanceof Refusal ? error.message : "the server cannot be reached");
