import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

export const host = "127.0.0.1";

export async function eventually(what: string, done: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!(await done())) {
    assert(Date.now() < deadline, `gave up waiting for ${what}`);
    await setTimeout(5);
  }
}

export async function kill(child: ChildProcess): Promise<void> {
  if (child.kill("SIGKILL")) {
    await once(child, "exit");
  }
}

/** Runs the server with its default settings, on loopback and in a scratch directory. */
export async function startServer(): Promise<{ port: number; stop: () => Promise<void> }> {
  const program = process.env.SHEAF_COMPAT_SERVER;
  assert(program, "SHEAF_COMPAT_SERVER must name the server's program; compat/run builds one");
  const probe = createServer().listen(0, host);
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");

  const dir = await mkdtemp(join(tmpdir(), "sheaf-compat"));
  const server = spawn(program, ["--bind", host, "--port", String(port), "--dir", dir], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  // A failed test may end the run before stop is called.
  process.once("exit", () => server.kill("SIGKILL"));
  await eventually("the server to listen", async () => {
    const socket = connect(port, host);
    try {
      await once(socket, "connect");
      return true;
    } catch {
      return false;
    } finally {
      socket.destroy();
    }
  });
  return {
    port,
    async stop() {
      await kill(server);
      await rm(dir, { recursive: true });
    },
  };
}
