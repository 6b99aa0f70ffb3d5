import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { test, type TestContext } from "node:test";

import { FlowProducer, type Job, Queue, QueueEvents, Worker, type WorkerOptions } from "bullmq";

import { eventually, host, kill, startServer } from "./server.js";

/** Opens a queue on a server of its own. An error that BullMQ only emits fails the test. */
async function open<Data, Result>(t: TestContext) {
  const server = await startServer();
  const connection = { host, port: server.port };
  const name = "jobs";
  const queue = new Queue<Job<Data, Result>>(name, { connection });
  const events = new QueueEvents(name, { connection, lastEventId: "0" });
  const workers: Worker<Data, Result>[] = [];
  const errors: Error[] = [];
  queue.on("error", (error) => errors.push(error));
  events.on("error", (error) => errors.push(error));
  t.after(async () => {
    await Promise.all([...workers, events, queue].map((each) => each.close()));
    await server.stop();
    assert.deepEqual(errors, []);
  });
  await events.waitUntilReady();

  function work(handle: (job: Job<Data, Result>) => Result | Promise<Result>, options: Partial<WorkerOptions> = {}) {
    const worker = new Worker<Data, Result>(name, async (job) => handle(job), { ...options, connection });
    workers.push(worker.on("error", (error) => errors.push(error)));
  }
  return { queue, events, work, connection };
}

await test("every job runs once, and its result comes back", async (t) => {
  const { queue, events, work } = await open<{ n: number; text: string }, string>(t);
  const inputs = Array.from({ length: 200 }, (_, n) => ({ n, text: "naïve \u{1F33E}" }));
  let runs = 0;
  events.setMaxListeners(0);
  queue.setMaxListeners(0);
  work(
    ({ data }) => {
      runs++;
      return data.text + String(data.n);
    },
    { concurrency: 8 },
  );
  const jobs = await queue.addBulk(inputs.map((data) => ({ name: "echo", data })));
  const results = await Promise.all(jobs.map((job) => job.waitUntilFinished(events)));
  assert.deepEqual(
    results,
    inputs.map(({ n, text }) => text + String(n)),
  );
  assert.equal(runs, inputs.length);
  assert.equal(await queue.getCompletedCount(), inputs.length);
  assert.equal(await queue.getWorkersCount(), 1);
});

await test("priorities and duplicates", async (t) => {
  const { queue, events, work } = await open<null, number>(t);
  const last = await queue.add("last", null, { priority: 2_000_000 });
  await queue.add("second", null, { priority: 5, deduplication: { id: "once" } });
  await queue.add("duplicate", null, { priority: 5, deduplication: { id: "once" } });
  await queue.add("third", null, { priority: 5 });
  await queue.add("first", null, { priority: 1 });
  const order: string[] = [];
  work((job) => order.push(job.name));
  await last.waitUntilFinished(events);
  assert.deepEqual(order, ["first", "second", "third", "last"]);
});

await test("a delayed job waits", async (t) => {
  const { queue, events, work } = await open<null, number>(t);
  work(() => Date.now());
  await queue.add("tomorrow", null, { delay: 86_400_000 });
  const job = await queue.add("soon", null, { delay: 300 });
  assert((await job.waitUntilFinished(events)) >= job.timestamp + 300);
  assert.equal(await queue.getDelayedCount(), 1);
});

await test("failed jobs are retried with back-off", async (t) => {
  const { queue, events, work } = await open<null, number>(t);
  work((job) => {
    if (job.attemptsMade < 2) {
      throw new Error("not yet");
    }
    return job.attemptsMade;
  });
  const backoff = { type: "exponential", delay: 20 };
  const flaky = await queue.add("flaky", null, { attempts: 3, backoff });
  const doomed = await queue.add("doomed", null, { attempts: 2, backoff });
  assert.equal(await flaky.waitUntilFinished(events), 2);
  await assert.rejects(doomed.waitUntilFinished(events), /not yet/);
  assert.deepEqual(await queue.getJobCounts("completed", "failed"), { completed: 1, failed: 1 });
});

await test("a killed worker's job goes to another", async (t) => {
  const { queue, events, work, connection } = await open<null, number>(t);
  const job = await queue.add("orphan", null);
  const victim = fork(new URL("victim.js", import.meta.url), [String(connection.port), queue.name]);
  await once(victim, "message");
  await kill(victim);
  assert.equal(await job.getState(), "active");
  work(({ stalledCounter }) => stalledCounter, { stalledInterval: 100 });
  assert.equal(await job.waitUntilFinished(events), 1);
});

await test("a parent gets its children's results", async (t) => {
  const { queue, events, work, connection } = await open<number, number>(t);
  work(async (job) => Object.values(await job.getChildrenValues<number>()).reduce((a, b) => a + b, job.data));
  const flows = new FlowProducer({ connection });
  const node = (data: number) => ({ name: "sum", queueName: queue.name, data });
  const { job } = await flows.add({ ...node(1), children: [node(20), node(300)] });
  const sum: unknown = await job.waitUntilFinished(events).finally(() => flows.close());
  assert.equal(sum, 321);
});

await test("a scheduler repeats a job under a rate limit", async (t) => {
  const { queue, work } = await open<null, null>(t);
  work(() => null, { limiter: { max: 1, duration: 50 } });
  await queue.upsertJobScheduler("tick", { every: 100, limit: 3 });
  await eventually("three runs", async () => (await queue.getCompletedCount()) === 3);
  await queue.obliterate();
  assert.equal(await queue.getCompletedCount(), 0);
});
