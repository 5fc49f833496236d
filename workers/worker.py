"""A worker: it proves its devices, registers, and runs the jobs of its queues one to a slot."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from functools import partial

from kernels.cache import write_atomically
from kernels.errors import CherrygateError, UnavailableError
from workers.broker import TAKE_JOBS, consuming, create_celery
from workers.channel import Ask
from workers.devices import CPU, cpu_record, gpus
from workers.jobs import Lease, LeaseLostError, Outcome, Service
from workers.logs import log_context
from workers.offers import Device, Grade, Offer
from workers.process import Child, Limits, Variables, child
from workers.sandbox import sandbox_problem
from workers.settings import FleetSettings

SELF_TEST_SECONDS = 600

log = logging.getLogger(__name__)


class Role(StrEnum):
    COMPILE = "compile"
    SWEEP = "sweep"


@contextmanager
def working(service: Service, name: str, roles: set[Role], builders: int) -> Iterator[None]:
    """Work in the background. On leaving, running jobs are handed back to the service."""
    if problem := sandbox_problem():
        log.warning("Only commits that have landed or were allowed are built: %s.", problem)
    offer = Offer(
        name=name,
        sandboxed=not problem,
        builders=builders if Role.COMPILE in roles else 0,
        testing=Role.SWEEP in roles,
    )
    try:
        service.register(offer)
    except UnavailableError as error:
        log.warning("%s The worker waits for it.", error)
    worker = _Worker(service, offer)
    try:
        worker.start()
        yield
    finally:
        worker.stop()


class _Worker:
    def __init__(self, service: Service, offer: Offer) -> None:
        self._service, self._offer = service, offer
        self._settings = FleetSettings.read()
        self._stopping = threading.Event()
        self._children: dict[Child, Lease | None] = {}
        self._slots = ExitStack()
        self._threads = [threading.Thread(target=self._beat, daemon=True)]
        if offer.testing:
            self._threads.append(threading.Thread(target=self._add_devices, daemon=True))

    def start(self) -> None:
        for _ in range(self._offer.builders):
            self._add_slot(self._offer.queues(None), None)
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for running in list(self._children):
            self._hand_back(running)
        for thread in self._threads:
            thread.join(timeout=10)
        self._slots.close()

    def _add_devices(self) -> None:
        tested = [(self._test(variables), variables) for variables in gpus()]
        if not any(device.targets for device, _ in tested):
            tested.append((self._test_cpu(), CPU))
        if self._stopping.is_set():
            return
        devices = tuple(device for device, _ in tested)
        self._offer = self._offer.model_copy(update={"devices": devices, "testing": False})
        self._heartbeat()
        for device, variables in tested:
            log.info("%s sweeps %s.", device.name, ", ".join(device.targets) or "nothing")
            if device.targets:
                self._add_slot(self._offer.queues(device), variables)

    def _test_cpu(self) -> Device:
        record = cpu_record()
        if record.exists():
            return Device.model_validate_json(record.read_bytes())
        device = self._test(CPU)
        if device.targets:
            write_atomically(record, device.model_dump_json().encode())
        return device

    def _test(self, variables: Variables) -> Device:
        limits = Limits(SELF_TEST_SECONDS, self._settings.job_memory_gb)
        with self._child(limits, variables) as test:
            outcome = test.converse(b"", lambda *_: b"")
        grades = set(outcome.device.targets.values()) if outcome.device else set()
        if outcome.device and grades and (variables is CPU or grades != {Grade.CPU}):
            return outcome.device
        name = "The CPU" if variables is CPU else f"GPU {''.join(variables.values())}"
        cause = outcome.error or "See that worker's log. A GPU needs cherrygate[gpu]."
        problem = f"{name} of {self._offer.name} did not pass its self-test. {cause}"
        if not self._stopping.is_set():
            log.warning("%s\n%s", problem, outcome.log)
        return Device(name=name, problem=problem)

    def _add_slot(self, queues: list[str], device: Variables | None) -> None:
        celery = create_celery(self._settings.broker_url)

        @celery.task(name=TAKE_JOBS, shared=False)
        def take_jobs(*_: object) -> None:
            with _logging_failure("take a job"):
                while not self._stopping.is_set():
                    if not (lease := self._service.claim(self._offer.name, queues)):
                        return
                    with log_context(**lease.log_fields, job_id=lease.job_id):
                        log.info("Starting a %s.", lease.work.kind)
                        with suppress(LeaseLostError):
                            self._service.finish(lease, self._attempt(lease, device))

        self._slots.enter_context(consuming(celery, queues, on_connect=take_jobs))

    def _attempt(self, lease: Lease, device: Variables | None) -> Outcome:
        try:
            with self._child(Limits(lease.limit_seconds, lease.memory_gb), device, lease) as job:
                request = lease.work.model_dump_json().encode()
                return job.converse(request, partial(self._answer, lease))
        except (CherrygateError, OSError) as error:
            return Outcome(error=str(error), transient=True)

    def _answer(self, lease: Lease, ask: Ask, content: bytes) -> bytes:
        if ask is Ask.DOWNLOAD:
            return self._service.download(lease, content.decode())
        if ask is Ask.LACKING:
            return " ".join(self._service.lacking(lease, content.decode().split())).encode()
        self._service.upload(lease, content)
        return b""

    @contextmanager
    def _child(
        self, limits: Limits, device: Variables | None, lease: Lease | None = None
    ) -> Iterator[Child]:
        with child(limits, device, trusted=not lease or lease.trusted) as running:
            self._children[running] = lease
            try:
                if self._stopping.is_set():
                    self._hand_back(running)
                yield running
            finally:
                del self._children[running]

    def _hand_back(self, running: Child) -> None:
        running.stop(f"The worker {self._offer.name} was stopped.", transient=True)

    def _beat(self) -> None:
        while not self._stopping.wait(self._settings.heartbeat_seconds):
            self._heartbeat()

    def _heartbeat(self) -> None:
        with _logging_failure("send a heartbeat"):
            for running, lease in list(self._children.items()):
                try:
                    if lease:
                        self._service.renew(lease, running.log())
                except LeaseLostError as error:
                    running.stop(str(error))
            self._service.register(self._offer)
            self._settings.report_health()


@contextmanager
def _logging_failure(action: str) -> Iterator[None]:
    """A worker outlives any failure of the service, which nudges it again when it is back."""
    try:
        yield
    except CherrygateError as error:
        log.warning("Could not %s. %s", action, error)
    except Exception:
        log.exception("Could not %s.", action)
