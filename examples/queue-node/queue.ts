/*
 * A job queue on Sheaf's leases, for ioredis. Copy this file into your project.
 *
 *   const client = new Redis(); // for a group, see Sheaf's docs/workers.md
 *   const queue = new Queue(client, "jobs");
 *   await queue.push("welcome:42", JSON.stringify({ to: "ann" }));
 *   await queue.work((job) => send(job.body), stopOnSignals(), 4);
 *   client.disconnect();
 */
import { setTimeout as sleep } from "node:timers/promises";

import type { Redis } from "ioredis";

/** Thrown by a handler to make its job a dead letter at once. */
export class NoRetryError extends Error {
  override name = "NoRetryError";
}

/** One delivery. A job may arrive twice, so doing it twice must be harmless. */
export interface Job {
  body: string;
  /** 1 on the first delivery. */
  tries: number;
}

export type Handler = (job: Job) => Promise<void>;

const defaults = {
  /** How long a job stays with a worker that has gone silent. */
  leaseMS: 30_000,
  maxTries: 5,
  /** The wait after the first failure. It doubles, up to ten minutes. */
  backoffMS: 1000,
  /** How long an id stays taken. */
  uniqueMS: 3_600_000,
  /** Told of each failure that the workers outlive. */
  onError: (error: unknown) => {
    console.error(error);
  },
};

/**
 * The list `name`, with ids in `name:ids` and dead letters in `name:dead`. Through a restart or a
 * failover, ioredis holds commands and sends them again, which is safe for all that are used here.
 */
export class Queue {
  private readonly client: Redis;
  private readonly key: string;
  private readonly options: typeof defaults;

  constructor(client: Redis, name: string, options: Partial<typeof defaults> = {}) {
    this.client = client;
    // ioredis puts its keyPrefix only on the keys of commands that it knows.
    this.key = (client.options.keyPrefix ?? "") + name;
    this.options = { ...defaults, ...options };
  }

  /** Adds a job unless its id is taken. After an error, call again with that id. */
  async push(id: string, body: string): Promise<void> {
    await this.client.call("RPUSHONCE", this.key, `${this.key}:ids`, id, this.options.uniqueMS, body);
  }

  /** Handles jobs until `stop` aborts, and then finishes those that have begun. */
  async work(handle: Handler, stop: AbortSignal, concurrency = 1): Promise<void> {
    await Promise.all(Array.from({ length: concurrency }, () => this.loop(handle, stop)));
  }

  private async loop(handle: Handler, stop: AbortSignal): Promise<void> {
    const { leaseMS, maxTries, onError } = this.options;
    // Waiting for a job holds up a connection, so each loop has its own.
    const connection = this.client.duplicate().on("error", onError);
    const terms = ["LEFT", leaseMS, "DEADLOG", `${this.key}:dead`, maxTries];
    const stopped = () => stop.aborted;
    while (!stopped()) {
      try {
        const reply = await connection.call("BLLEASE", 1, 1, this.key, ...terms);
        const [, leases] = (reply ?? ["", []]) as [string, [string, string, number][]];
        for (const [receipt, body, tries] of leases) {
          const [command, ...words] = stopped() ? ["LRELEASE"] : await this.attempt(handle, { body, tries }, receipt);
          // The reply has a number for each receipt, and [0] is truthy.
          const [held] = (await connection.call(command, this.key, ...words, receipt)) as number[];
          if (held !== 1) {
            onError(new Error("a lease was over; its job may run again"));
          }
        }
      } catch (error) {
        onError(error); // a job in hand comes back by itself
        await sleep(500);
      }
    }
    connection.disconnect();
  }

  /** Runs the handler, renewing the lease meanwhile, and returns the command that settles it. */
  private async attempt(handle: Handler, job: Job, receipt: string): Promise<[string, ...(string | number)[]]> {
    const { leaseMS, backoffMS, onError } = this.options;
    const renewal = setInterval(() => {
      this.client.call("LRENEW", this.key, leaseMS, receipt).catch(onError);
    }, leaseMS / 3);
    try {
      await handle(job);
      return ["LACK"];
    } catch (error) {
      onError(error);
      if (error instanceof NoRetryError) {
        return ["LBURY", "REASON", String(error)];
      }
      const delay = Math.min(backoffMS * 2 ** (job.tries - 1), 600_000);
      // Up to a quarter less, so that retries don't come in step.
      return ["LNACK", Math.round(delay * (1 - Math.random() / 4)), "REASON", String(error)];
    } finally {
      clearInterval(renewal);
    }
  }
}

/** Returns a signal that Ctrl-C and SIGTERM abort. */
export function stopOnSignals(): AbortSignal {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) {
    process.once(name, () => {
      stop.abort();
    });
  }
  return stop.signal;
}
