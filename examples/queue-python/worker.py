"""A worker that takes each job under a lease, so that a crash loses none.

pip install redis
python worker.py redis://127.0.0.1:6379
"""

import sys
from typing import cast

import redis

QUEUE = "jobs"
DEAD_LETTERS = "jobs:dead"
LEASE_MS = 30_000
MAX_TRIES = 5
WAIT_SECONDS = 2  # shorter than the client's socket timeout

Delivery = tuple[bytes, bytes, int]  # receipt, element, try


def handle(job: bytes) -> None:
    """Do the work. A job may arrive twice, so doing it twice must be harmless."""
    if not job:
        raise ValueError("an empty job")
    print("done:", job, flush=True)


def send(client: redis.Redis, *words: str | bytes | int) -> object:
    """Send a command for which the client has no method."""
    return client.execute_command(*words)  # type: ignore[no-untyped-call]


def take(client: redis.Redis) -> list[Delivery]:
    """Wait a little for a job, and lease it."""
    terms = ("RIGHT", LEASE_MS, "DEAD", DEAD_LETTERS, MAX_TRIES)
    reply = send(client, "BLLEASE", WAIT_SECONDS, 1, QUEUE, *terms)
    if reply is None:
        return []
    _key, deliveries = cast("tuple[bytes, list[Delivery]]", reply)
    return deliveries


def work(client: redis.Redis) -> None:
    """Handle jobs until interrupted."""
    while True:
        for receipt, job, tries in take(client):
            try:
                handle(job)
            except Exception as error:  # noqa: BLE001 - whatever went wrong, try again later
                print(f"try {tries} of {job!r} failed: {error}", file=sys.stderr)
                send(client, "LNACK", QUEUE, 1000 * 2**tries, receipt)
            else:
                if send(client, "LACK", QUEUE, receipt) != [1]:
                    print(f"the lease on {job!r} ran out first", file=sys.stderr)


if __name__ == "__main__":
    url = sys.argv[1] if len(sys.argv) > 1 else "redis://127.0.0.1:6379"
    work(redis.Redis.from_url(url))
