"""A job queue on Sheaf's leases, for redis-py. Copy this file into your project.

python worker.py redis://127.0.0.1:6379
redis-cli RPUSH jobs send-welcome:42

Sheaf's docs/workers.md shows how to make the client for a group.
"""

import logging
import random
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import redis

log = logging.getLogger(__name__)

WAIT_SECONDS = 1  # for a job; keep it below the client's socket_timeout

# What a restart or a failover looks like from here.
OUTAGE = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)


class NoRetryError(Exception):
    """Raised by a handler to make its job a dead letter at once."""


@dataclass(frozen=True)
class Job:
    """One delivery. A job may arrive twice, so doing it twice must be harmless."""

    body: bytes  # or str, if the client decodes responses
    tries: int  # 1 on the first delivery
    receipt: bytes


@dataclass(frozen=True)
class Queue:
    """The list `name`, with ids in `name:ids` and dead letters in `name:dead`."""

    client: redis.Redis
    name: str
    lease_ms: int = 30_000  # how long a job stays with a worker that has gone silent
    max_tries: int = 5
    backoff_ms: int = 1000  # after the first failure; it doubles, up to ten minutes
    unique_ms: int = 3_600_000  # how long an id stays taken

    def push(self, job_id: str, body: bytes | str) -> None:
        """Add a job unless its id is taken. After an error, call again with that id."""
        ids = f"{self.name}:ids"
        self._insist("RPUSHONCE", self.name, ids, job_id, self.unique_ms, body)

    def work(
        self, handle: Callable[[Job], None], stop: threading.Event, concurrency: int = 1
    ) -> None:
        """Handle jobs until `stop` is set, and then finish those that have begun."""
        with ThreadPoolExecutor(concurrency) as pool:
            loops = [pool.submit(self._loop, handle, stop) for _ in range(concurrency)]
        for loop in loops:
            loop.result()

    def _loop(self, handle: Callable[[Job], None], stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                try:
                    job = self._take()
                    if job and stop.is_set():
                        self._send("LRELEASE", self.name, job.receipt)
                    elif job:
                        self._process(job, handle)
                except redis.AuthenticationError:
                    raise
                except redis.RedisError as error:  # a job in hand comes back by itself
                    log.warning("queue %s: %s", self.name, error)
                    stop.wait(0.5)
        finally:
            stop.set()  # what ends one loop ends them all

    def _take(self) -> Job | None:
        terms = ("LEFT", self.lease_ms, "DEADLOG", f"{self.name}:dead", self.max_tries)
        reply = self._send("BLLEASE", WAIT_SECONDS, 1, self.name, *terms)
        if reply is None:
            return None
        _key, leases = cast("tuple[bytes, list[tuple[bytes, bytes, int]]]", reply)
        receipt, body, tries = leases[0]
        return Job(body, tries, receipt)

    def _process(self, job: Job, handle: Callable[[Job], None]) -> None:
        verdict: tuple[str | int, ...] = ("LACK", self.name)
        try:
            with self._renewing(job):
                handle(job)
        except Exception as error:
            log.exception("queue %s: try %d failed", self.name, job.tries)
            reason = ("REASON", repr(error))
            if isinstance(error, NoRetryError):
                verdict = ("LBURY", self.name, *reason)
            else:
                delay = min(self.backoff_ms << (job.tries - 1), 600_000)
                delay -= random.randint(0, delay // 4)  # so retries don't come in step
                verdict = ("LNACK", self.name, delay, *reason)
        # The reply has a number for each receipt, and [0] is truthy.
        if self._insist(*verdict, job.receipt) != [1]:
            log.warning("queue %s: a lease was over; its job may run again", self.name)

    @contextmanager
    def _renewing(self, job: Job) -> Iterator[None]:
        finished = threading.Event()

        def renew() -> None:
            while not finished.wait(self.lease_ms / 3000):
                try:
                    self._send("LRENEW", self.name, self.lease_ms, job.receipt)
                except redis.RedisError as error:
                    log.warning("queue %s: renewing a lease: %s", self.name, error)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    def _insist(self, *words: bytes | str | int) -> object:
        """Send a command that is safe to repeat, through an outage of up to a lease."""
        deadline = time.monotonic() + self.lease_ms / 1000
        while True:
            try:
                return self._send(*words)
            except OUTAGE as error:
                denied = isinstance(error, redis.AuthenticationError)
                if denied or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def _send(self, *words: bytes | str | int) -> object:
        return self.client.execute_command(*words)  # type: ignore[no-untyped-call]


def stop_on_signals() -> threading.Event:
    """Return an event that Ctrl-C and SIGTERM set."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


if __name__ == "__main__":
    url = sys.argv[1] if len(sys.argv) > 1 else "redis://127.0.0.1:6379"
    queue = Queue(redis.Redis.from_url(url, socket_timeout=5), "jobs")
    queue.work(lambda job: print("done:", job.body, flush=True), stop_on_signals(), 4)
