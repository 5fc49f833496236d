"""The service's tasks: how they are declared, sent after a commit, and run."""

import inspect
import logging
import pkgutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from celery import Celery
from kombu.exceptions import OperationalError
from sqlalchemy import event, exc
from sqlalchemy.orm import Session, SessionTransaction

import app
from workers.broker import consuming, create_celery, nudge
from workers.logs import log_context
from workers.settings import FleetSettings

QUEUE = "service"
THREADS = 4
_LONGEST_REST_SECONDS = 1

Task = Callable[..., object]
Function = TypeVar("Function", bound=Task)

log = logging.getLogger(__name__)
_tasks: dict[str, Task] = {}
_resting: set[Task] = set()
_periodic: list[tuple[Task, float | None]] = []
_lock = threading.Lock()
_asked_again: dict[tuple[Task, tuple[object, ...]], bool] = {}
_celery_for = lru_cache(maxsize=1)(create_celery)


def task_name(task: Task | str) -> str:
    """A task may be given by its dotted name, where importing it would make a cycle."""
    return task if isinstance(task, str) else f"{task.__module__}.{task.__name__}"


def task(function: Function) -> Function:
    """Declare an idempotent task. It stays a plain function, and its arguments go in its logs."""
    _tasks[task_name(function)] = function
    return function


def resting(function: Function) -> Function:
    """Have a costly task pause before it runs again, so that a burst of nudges is served in few."""
    _resting.add(function)
    return function


def periodic(seconds: float | None = None) -> Callable[[Function], Function]:
    """Run a function at start and then at intervals, by default those of the repair pass."""

    def register(function: Function) -> Function:
        _periodic.append((function, seconds))
        return function

    return register


def send(task: Task | str, *arguments: object, queue: str = QUEUE, **options: Any) -> None:
    """Send a task now. The options are Celery's, such as `countdown`."""
    nudge(_sender(), task_name(task), queue, *arguments, **options)


def broker_answers() -> bool:
    with _sender().connection_for_write() as connection, suppress(OperationalError):
        return bool(connection.ensure_connection(max_retries=0))
    return False


def send_after_commit(
    session: Session, task: Task | str, *arguments: object, **options: Any
) -> None:
    """Send a task once, when the transaction has committed, and never if it is rolled back."""
    if not session.in_transaction():
        session.begin()
    outbox = session.info.setdefault("outbox", {})
    outbox[task_name(task), repr(arguments), repr(options)] = partial(
        send, task, *arguments, **options
    )


@event.listens_for(Session, "after_commit")
def _send_outbox(session: Session) -> None:
    if not session.in_nested_transaction():
        for message in session.info.pop("outbox", {}).values():
            message()


@event.listens_for(Session, "after_transaction_end")
def _drop_outbox(session: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None:
        session.info.pop("outbox", None)


def _sender() -> Celery:
    return _celery_for(FleetSettings.read().broker_url)


def _run(function: Task, *arguments: object) -> None:
    fields = inspect.signature(function).bind(*arguments).arguments
    with log_context(task=function.__name__, **fields):
        try:
            function(*arguments)
        except exc.OperationalError as error:
            log.warning("The database cannot be used: %s", error.orig)
        except Exception:
            log.exception("The task failed. The repair pass will start it again.")


def _run_alone(function: Task, *arguments: object) -> None:
    """Nudges that come while the same task runs make it run once more, and take no thread."""
    key = function, arguments
    with _lock:
        again = key not in _asked_again
        _asked_again[key] = not again
    while again:
        started = time.monotonic()
        _run(function, *arguments)
        if function in _resting and _asked_again[key]:
            time.sleep(min(3 * (time.monotonic() - started), _LONGEST_REST_SECONDS))
        with _lock:
            if again := _asked_again.pop(key):
                _asked_again[key] = False


def _declare(celery: Celery, name: str, function: Task) -> None:
    @celery.task(name=name, shared=False)
    def run(*arguments: object) -> None:
        _run_alone(function, *arguments)


def _repeat(function: Task, seconds: float, stopping: threading.Event) -> None:
    while not stopping.is_set():
        _run(function)
        stopping.wait(seconds)


@contextmanager
def running_tasks() -> Iterator[None]:
    """Run the tasks and periodic passes that the modules `app.*.tasks` declare."""
    for package in pkgutil.iter_modules(app.__path__, "app."):
        if package.ispkg and find_spec(f"{package.name}.tasks"):
            import_module(f"{package.name}.tasks")
    settings = FleetSettings.read()
    celery = create_celery(settings.broker_url)
    celery.set_default()
    for name, function in _tasks.items():
        _declare(celery, name, function)
    stopping = threading.Event()
    usual = settings.repair_seconds
    passes = [
        threading.Thread(target=_repeat, args=(function, seconds or usual, stopping), daemon=True)
        for function, seconds in _periodic
    ]
    with consuming(celery, [QUEUE], THREADS):
        for thread in passes:
            thread.start()
        try:
            yield
        finally:
            stopping.set()
            for thread in passes:
                thread.join(timeout=10)
