// The drivers for Node.js; ../../foreman_test.go has their protocol. Arguments: library, role.
import { setTimeout as sleep } from "node:timers/promises";

import type { ConnectionOptions } from "bullmq";
import { Cluster, Redis } from "ioredis";

import { NoRetryError, Queue, stopOnSignals } from "./queue.js";

const name = "mymaster";
const concurrency = 4;
const leaseMS = 3000;
const foreman = String(process.env.SHEAF_FOREMAN);
const sentinels = String(process.env.SHEAF_NODES)
  .split(",")
  .map((node) => ({ host: node.split(":")[0], port: Number(node.split(":")[1]) }));
const password = String(process.env.SHEAF_PASSWORD);
// The last two are for a leader that goes silent with its connections open.
const connection = { sentinels, name, password, sentinelPassword: password, failoverDetector: true, sentinelCommandTimeout: 2000 };

function report(error: unknown): void {
  console.error(String(error));
}

async function ask(path: string): Promise<string> {
  const response = await fetch(`http://${foreman}/${path}`);
  const text = await response.text();
  if (!response.ok) {
    throw response.status === 422 ? new NoRetryError(text) : new Error(text);
  }
  return text;
}

async function run(job: string, tries = 0): Promise<void> {
  await ask(`run/${job}/${String(tries)}`);
}

async function forever(step: () => Promise<unknown>): Promise<never> {
  for (;;) {
    await step().catch((error: unknown) => {
      report(error);
      return sleep(100);
    });
  }
}

interface Driver {
  push: (job: string) => Promise<unknown>;
  work: () => Promise<unknown>;
}

/** Leases through a client's own way to send any command. */
function plain(send: (command: string, ...words: string[]) => Promise<unknown>): Driver {
  return {
    push: (job) => send("RPUSH", "jobs", job),
    work: () =>
      forever(async () => {
        const reply = await send("BLLEASE", "1", "1", "jobs", "LEFT", String(leaseMS));
        for (const [receipt, job] of (reply as [string, [string, string][]] | null)?.[1] ?? []) {
          await run(job);
          await send("LACK", "jobs", receipt);
        }
      }),
  };
}

function newCluster(): Cluster {
  return new Cluster(sentinels, { redisOptions: { password } }).on("error", report);
}

async function onBullMQ(queueName: string, connection: ConnectionOptions): Promise<Driver> {
  const bullmq = await import("bullmq");
  const queue = new bullmq.Queue(queueName, { connection }).on("error", report);
  // A job whose delivery died with the leader has stalled, which by default takes a minute to show.
  const options = { connection, concurrency, lockDuration: leaseMS, stalledInterval: 500, maxStalledCount: 9 };
  return {
    push: (job) => queue.add(job, null),
    work: () => new bullmq.Worker(queueName, (job) => run(job.name), options).on("error", report).waitUntilReady(),
  };
}

// The larger libraries take long to load, so each driver imports its own.
const drivers: Record<string, () => Driver | Promise<Driver>> = {
  ioredis() {
    const client = new Redis(connection).on("error", report);
    return plain((command, ...words) => client.call(command, ...words));
  },

  async "node-redis"() {
    const { createSentinel } = await import("redis");
    const each = { password, pingInterval: 1000, socket: { socketTimeout: 3000 } };
    const options = { sentinelRootNodes: sentinels, name, nodeClientOptions: each, sentinelClientOptions: each };
    const client = await createSentinel(options).on("error", report).connect();
    return plain((...words) => client.sendCommand(false, words));
  },

  bullmq: () => onBullMQ("jobs", connection),

  "ioredis-cluster"() {
    const client = newCluster();
    return plain((command, ...words) => client.call(command, ...words));
  },

  async "node-redis-cluster"() {
    const { createCluster } = await import("redis");
    const options = { rootNodes: sentinels.map((socket) => ({ socket })), defaults: { password } };
    const client = await createCluster(options).on("error", report).connect();
    return plain((...words) => client.sendCommand("jobs", false, words));
  },

  "bullmq-cluster": () => onBullMQ("{jobs}", newCluster()),

  example() {
    const client = new Redis({ ...connection, keyPrefix: "app:" }).on("error", report);
    const queue = new Queue(client, "jobs", { leaseMS, maxTries: 8, backoffMS: 5, onError: report });
    return {
      push: (job) => queue.push(job.split("-")[0], job),
      async work() {
        await queue.work((job) => run(job.body, job.tries), stopOnSignals(), concurrency);
        client.disconnect();
      },
    };
  },
};

const [library, role] = process.argv.slice(2);
const driver = await drivers[library]();
if (role === "work") {
  await driver.work();
} else {
  await forever(async () => {
    const job = await ask("next");
    await driver.push(job);
    await ask(`accepted/${job}`);
  });
}
