// A worker that takes a job, tells its parent, and never finishes it. Arguments: port, queue.
import { Worker } from "bullmq";

import { host } from "./server.js";

const [port, queue] = process.argv.slice(2);
process.once("disconnect", () => process.exit(1));
new Worker(queue, () => new Promise(() => process.send?.("working")), {
  connection: { host, port: Number(port) },
  lockDuration: 500,
  skipStalledCheck: true,
});
