import json
import logging
import threading
from contextlib import suppress
from queue import Queue

import pytest

from app import queue
from app.db import transaction
from tests.fixtures.servers import eventually
from workers.logs import JsonLines

received = Queue()


@queue.task
def note(backport_id):
    logging.getLogger(__name__).warning("Noted.")
    received.put(backport_id)


@pytest.fixture(autouse=True)
def _nothing_left_over():
    yield
    received.queue.clear()


def test_a_task_is_sent_once_after_its_commit_and_never_after_a_rollback(installation):
    installation()
    with queue.running_tasks():
        with suppress(ZeroDivisionError), transaction() as session:
            queue.send_after_commit(session, note, 1)
            raise ZeroDivisionError
        with transaction() as session:
            queue.send_after_commit(session, note, 2)
            session.rollback()
            queue.send_after_commit(session, note, 3)
            with session.begin_nested():
                queue.send_after_commit(session, note, 3)
            queue.send(note, 4)
            assert received.get(timeout=10) == 4
        assert received.get(timeout=10) == 3
        queue.send(note, 5, countdown=0.1)
        assert received.get(timeout=10) == 5


def test_a_burst_of_nudges_for_a_running_task_runs_it_once_more(installation):
    installation()
    may_end = threading.Event()

    @queue.task
    def linger():
        received.put("began")
        may_end.wait(10)

    with queue.running_tasks():
        queue.send(linger)
        assert received.get(timeout=10) == "began"
        for _ in range(3 * queue.THREADS):
            queue.send(linger)
        queue.send(note, 1, countdown=0.2)
        assert received.get(timeout=10) == 1
        may_end.set()
    assert list(received.queue) == ["began"]


def test_a_tasks_log_lines_are_json_with_its_arguments(installation, caplog):
    installation()
    caplog.handler.setFormatter(JsonLines())
    with queue.running_tasks():
        queue.send(note, 7)
        received.get(timeout=10)
    (line,) = (json.loads(line) for line in caplog.text.splitlines() if "Noted." in line)
    assert (line["backport_id"], line["task"], line["level"]) == (7, "note", "warning")


def test_senders_do_not_fail_while_redis_is_down_and_tasks_run_when_it_is_back(
    installation, redis_server
):
    installation(BROKER_URL=redis_server.url)
    with queue.running_tasks():
        queue.send(note, 1)
        assert received.get(timeout=10) == 1
        redis_server.stop()
        queue.send(note, 2)
        assert not queue.broker_answers()
        redis_server.start()
        assert eventually(queue.broker_answers)
        queue.send(note, 3)
        assert received.get(timeout=30) == 3
