"""Celery as service and workers both use it: messages are nudges that may be lost or repeated."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from celery import Celery
from celery.exceptions import WorkerShutdown

TAKE_JOBS = "cherrygate.take_jobs"
"""The task that tells a worker that one of its queues has work."""


def create_celery(url: str | None) -> Celery:
    """An application on Redis, or in memory. No sender waits for a broker that is down."""
    celery = Celery(
        "cherrygate", broker=url or "memory://localhost/", set_as_current=False, fixups=[]
    )
    redis = {"socket_connect_timeout": 1, "socket_timeout": 5, "max_retries": 0}
    celery.conf.update(
        broker_transport_options=redis if url else {"polling_interval": 0.005},
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        task_publish_retry=False,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        # Messages are acknowledged on receipt, so Redis's visibility time-out never hands a long
        # build to a second worker. Leases in the database cover a worker's death instead.
        task_acks_late=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_prefetch_multiplier=0,
    )
    return celery


def nudge(celery: Celery, task: str, queue: str, *arguments: object, **options: Any) -> None:
    """Send a message. The repair pass makes up for one that cannot be sent."""
    try:
        celery.send_task(task, arguments, queue=queue, **options)
    except Exception as error:
        logging.getLogger(__name__).warning("Could not send %s: %s", task, error)


@contextmanager
def consuming(
    celery: Celery,
    queues: Sequence[str],
    threads: int = 1,
    on_connect: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """Run a Celery worker in the background. With one thread it takes messages only when idle."""
    stopping = threading.Event()

    # Celery's own loop can be stopped only for the whole process, and takes 2 s to notice.
    def loop(worker: Any, connection: Any, consumer: Any, *_: object) -> None:
        consumer.on_message = worker.create_task_handler()
        consumer.consume()
        worker.on_ready()
        on_connect()
        while not stopping.is_set():
            worker.perform_pending_operations()
            with suppress(TimeoutError):
                connection.drain_events(timeout=0.1)
        raise WorkerShutdown

    controller: Any = celery.WorkController(
        queues=list(queues),
        pool="solo" if threads == 1 else "threads",
        concurrency=threads,
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    controller.consumer.loop = loop

    def work() -> None:
        celery.set_current()
        controller.start()

    thread = threading.Thread(target=work, name=f"consume {queues[0]}", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(timeout=10)
