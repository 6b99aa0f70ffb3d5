"""The drivers for Python; ../foreman_test.go has their protocol.

Arguments: library, role.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from worker import NoRetryError, Queue, stop_on_signals

NAME = "mymaster"
CONCURRENCY = 4
LEASE_MS = 3000
NODES = os.environ["SHEAF_NODES"].split(",")
PASSWORD = os.environ["SHEAF_PASSWORD"]
OPTIONS = {"password": PASSWORD, "socket_timeout": 3}
# By default a node that is down is asked four times, with waits, before the next one.
SENTINEL_OPTIONS = {**OPTIONS, "retry": Retry(NoBackoff(), 0)}

Driver = tuple[Callable[[str], object], Callable[[], object]]  # push, work


def ask(path: str) -> str:
    with closing(HTTPConnection(os.environ["SHEAF_FOREMAN"])) as foreman:
        foreman.request("GET", f"/{path}")
        response = foreman.getresponse()
        text = response.read().decode()
    if response.status == HTTPStatus.UNPROCESSABLE_ENTITY:
        raise NoRetryError(text)
    if response.status != HTTPStatus.OK:
        raise RuntimeError(text)
    return text


def run(job: str, tries: int = 0) -> None:
    ask(f"run/{job}/{tries}")


def forever(step: Callable[[], None]) -> None:
    while True:
        try:
            step()
        except Exception as error:  # noqa: BLE001 - each library has its own
            print(repr(error), file=sys.stderr)
            time.sleep(0.1)


def connect() -> Any:
    nodes = [(node.split(":")[0], int(node.split(":")[1])) for node in NODES]
    sentinel: Any = redis.Sentinel
    return sentinel(nodes, sentinel_kwargs=SENTINEL_OPTIONS, **OPTIONS).master_for(NAME)


def plain(client: Any, recover: Callable[[], object] = lambda: None) -> Driver:
    def step() -> None:
        try:
            reply = client.execute_command("BLLEASE", 1, 1, "jobs", "LEFT", LEASE_MS)
        except redis.ConnectionError:
            recover()
            raise
        for receipt, job, _ in reply[1] if reply else []:
            run(job.decode())
            client.execute_command("LACK", "jobs", receipt)

    return lambda job: client.rpush("jobs", job), lambda: forever(step)


def in_cluster() -> Driver:
    client: Any = redis.RedisCluster.from_url(f"redis://:{PASSWORD}@{NODES[0]}")
    # It asks one node which of BLLEASE's arguments are keys, even once that is dead.
    return plain(client, client.replace_default_node)


def celery() -> Driver:
    from celery import Celery  # type: ignore[import-not-found]

    app = Celery(broker=";".join(f"sentinel://:{PASSWORD}@{node}" for node in NODES))
    app.conf.update(
        broker_transport_options={
            "master_name": NAME,
            "socket_timeout": 3,
            "sentinel_kwargs": SENTINEL_OPTIONS,
        },
        # So a worker whose handlers are all busy takes nothing more.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
    )
    task = app.task(run)
    return task.delay, lambda: app.worker_main(["worker", f"-c{CONCURRENCY}"])


def example() -> Driver:
    queue = Queue(connect(), "app:jobs", LEASE_MS, max_tries=8, backoff_ms=5)

    def work() -> None:
        stop = stop_on_signals()
        queue.work(lambda job: run(job.body.decode(), job.tries), stop, CONCURRENCY)

    return lambda job: queue.push(job.split("-")[0], job), work


def main(library: str, role: str) -> None:
    drivers: dict[str, Callable[[], Driver]] = {
        "redis-py": lambda: plain(connect()),
        "redis-py-cluster": in_cluster,
        "celery": celery,
        "example": example,
    }
    push, work = drivers[library]()

    def produce() -> None:
        job = ask("next")
        push(job)
        ask(f"accepted/{job}")

    if role == "work":
        work()
    else:
        forever(produce)


if __name__ == "__main__":
    main(*sys.argv[1:])
