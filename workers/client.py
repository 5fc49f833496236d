"""The service as a worker on another machine reaches it."""

import time
from typing import Any

import httpx

from kernels.errors import InputError, UnavailableError
from workers.jobs import Lease, LeaseLostError, Outcome, Ticket
from workers.offers import Offer

PATIENCE_SECONDS = 600
"""How long a job's work is kept for a service that does not answer."""


class RemoteService:
    def __init__(self, url: str, worker_token: str) -> None:
        self._http = httpx.Client(base_url=f"{url.rstrip('/')}/worker", timeout=60)
        self._worker_token = worker_token

    def register(self, offer: Offer) -> None:
        self._call("PUT", "/offer", self._worker_token, json=offer.model_dump(mode="json"))

    def claim(self, worker: str, queues: list[str]) -> Lease | None:
        body = {"worker": worker, "queues": queues}
        answer = self._call("POST", "/claims", self._worker_token, json=body).json()
        return Lease.model_validate(answer) if answer else None

    def renew(self, ticket: Ticket, log: str) -> None:
        self._call("PUT", f"/jobs/{ticket.job_id}/lease", ticket.token, json={"log": log})

    def download(self, ticket: Ticket, name: str) -> bytes:
        return self._insist("GET", ticket, "artifacts", params={"name": name}).content

    def lacking(self, ticket: Ticket, names: list[str]) -> list[str]:
        return list(self._insist("POST", ticket, "lacking", json=names).json())

    def upload(self, ticket: Ticket, content: bytes) -> None:
        self._insist("POST", ticket, "artifacts", content=content)

    def finish(self, ticket: Ticket, outcome: Outcome) -> None:
        self._insist("PUT", ticket, "outcome", content=outcome.model_dump_json())

    def _insist(self, method: str, ticket: Ticket, part: str, **body: Any) -> httpx.Response:
        deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.1
        while True:
            try:
                return self._call(method, f"/jobs/{ticket.job_id}/{part}", ticket.token, **body)
            except UnavailableError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(pause := min(2 * pause, 3))

    def _call(self, method: str, path: str, token: str, **body: Any) -> httpx.Response:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        try:
            response = self._http.request(method, path, headers=headers, **body)
        except httpx.TransportError as error:
            raise UnavailableError(f"The service does not answer: {error}.") from error
        if response.is_success:
            return response
        said = f"The service answered {response.status_code}: {response.text[:300]}"
        if response.status_code == httpx.codes.GONE:
            raise LeaseLostError("The job has ended or has gone to another worker.")
        raise UnavailableError(said) if response.is_server_error else InputError(said)
