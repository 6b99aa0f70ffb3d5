// What the server sends. An empty array may come as null.

/**
 * @typedef {{at: number, perSecond: number, median: number, p99: number, used: number,
 *   resident: number, clients: number, blocked: number}} Sample
 * @typedef {{db: number, name: string, type: string, layout: string, elements: number,
 *   bytes: number, ttl: number}} Key
 * @typedef {{db: number, id: string, name: string, ready: number, leased: number,
 *   scheduled: number, waiting: number, depths: number[]}} Queue
 * @typedef {{element: string, try: number, left: number}} Lease
 * @typedef {{at: number, took: number, command: string, client: string}} SlowCall
 * @typedef {{version: string, uptime: number, durability: string, maxMemory: number,
 *   databases: {db: number, keys: number}[] | null, samples: Sample[], surveyed: boolean,
 *   biggest: Key[] | null, queues: Queue[] | null}} Overview
 * @typedef {{
 *   overview: Overview,
 *   keys: {keys: Key[] | null, cursor: string},
 *   leases: {name: string, leased: Lease[] | null, scheduled: Lease[] | null},
 *   slowlog: {calls: SlowCall[] | null, threshold: number},
 * }} Routes
 */

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {URLSearchParams} [query]
 * @returns {Promise<Routes[Route]>}
 */
export async function ask(route, query) {
  // The address is built from parts, since fetch refuses one that holds a password.
  const response = await fetch(new URL(`api/${route}?${query ?? ""}`, location.origin + location.pathname));
  if (!response.ok) {
    throw new Error((await response.text()).trim());
  }
  return response.json();
}
