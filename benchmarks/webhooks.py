"""Webhooks against `cherrygate serve` and the fake GitHub: time to three pull requests, and load.

The service, the fake and the load share this machine. GitHub's pause between writes is off.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.fixtures.servers import free_port
from tests.github.fake import FakeGitHub
from tests.github.fake.repository import FakeRepository
from tests.github.hub import section

BRANCHES = ("release/3.3", "release/3.4", "release/3.5")
CONNECTIONS = 64
PAYLOAD_BYTES = 25_000  # About the size of a real pull_request delivery.


@contextmanager
def serving(folder: Path, fake: FakeGitHub, fork: FakeRepository) -> Iterator[httpx.Client]:
    (folder / "cherrygate.toml").write_text(section("lib", fork))
    port = free_port()
    command = [str(Path(sys.executable).with_name("cherrygate")), "serve", "--port", str(port)]
    env = {k: v for k, v in os.environ.items() if not k.startswith("CHERRYGATE_")}
    env |= fake.environment | {"CHERRYGATE_HOME": str(folder / "home")}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as service,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        try:
            while not fake.requests:
                assert service.poll() is None, (folder / "log").read_text()
                time.sleep(0.1)
            wait_for_quiet(fake, client, seconds=2)
            yield client
        finally:
            service.terminate()


def wait_for_quiet(fake: FakeGitHub, service: httpx.Client, seconds: float = 0.7) -> None:
    seen = -1
    while fake.deliveries or seen != len(fake.requests):
        fake.deliver(service)
        seen = len(fake.requests)
        time.sleep(seconds)


def time_to_pulls(fork: FakeRepository, service: httpx.Client, run: int) -> float:
    head = f"fix-{run}"
    fork.commit({f"src/{run}/0.py": "fixed\n"}, f"Fix {run}", on=head, parents=[fork.tips["main"]])
    source = fork.open_pull(head)
    source.merge()
    wait_for_quiet(fork.site, service)
    wanted = len(fork.pulls) + len(BRANCHES)
    source.comment(f"/backport {' '.join(BRANCHES)}")
    start = time.perf_counter()
    while len(fork.pulls) < wanted:
        fork.site.deliver(service)
        assert time.perf_counter() < start + 60, "The pull requests were not opened."
        time.sleep(0.005)
    return time.perf_counter() - start


def requests_for(fork: FakeRepository, count: int) -> list[bytes]:
    """Each says that one of 100 issues changed, so each is stored and then worked on."""
    numbers = [fork.open_issue().number for _ in range(100)]
    padding = {f"field{n}": "x" * 36 for n in range(PAYLOAD_BYTES // 52)}
    requests = []
    for index in range(count):
        payload = {"action": "edited", "number": numbers[index % 100], "pull_request": padding}
        payload["repository"] = {"full_name": fork.name}
        headers, body = fork.site.sign("pull_request", json.dumps(payload).encode())
        headers |= {"Host": "127.0.0.1", "Content-Length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        requests.append(f"POST /webhooks/github HTTP/1.1\r\n{head}\r\n".encode() + body)
    return requests


async def send(port: int, requests: list[bytes], rate: float) -> tuple[float, list[float]]:
    """The rate reached, and each wait counted from when its delivery was due to be sent."""
    waits, start, queue = [], time.perf_counter(), iter(enumerate(requests))

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for index, request in queue:
            due = start + index / rate
            await asyncio.sleep(due - time.perf_counter())
            writer.write(request)
            answer = await reader.readuntil(b"\r\n\r\n")
            assert answer.startswith(b"HTTP/1.1 202"), answer
            waits.append(time.perf_counter() - due)
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))
    return len(waits) / (time.perf_counter() - start), waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--files", type=int, default=2000, help="in the repository")
    parser.add_argument("--rates", type=int, nargs="*", default=[300, 600], help="a second")
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, FakeGitHub(Path(folder, "github")) as fake:
        fork = fake.create_repository("acme/lib")
        start = fork.commit({f"src/{n // 20}/{n % 20}.py": f"{n}\n" for n in range(options.files)})
        for branch in BRANCHES:
            fork.commit({"version": branch}, on=branch, parents=[start])
        fake.deliveries.clear()
        with serving(Path(folder), fake, fork) as service:
            if times := [time_to_pulls(fork, service, run) for run in range(options.runs)]:
                figures = f"median {statistics.median(times):.2f} s, worst {max(times):.2f} s"
                print(f"Webhook to three open pull requests, {len(times)} runs: {figures}")
            print("\n| Offered a second | Acknowledged | Median | 99th percentile |")
            print("| --- | --- | --- | --- |")
            for rate in options.rates:
                wait_for_quiet(fake, service)
                requests = requests_for(fork, rate * options.seconds)
                reached, waits = asyncio.run(send(service.base_url.port or 0, requests, rate))
                cuts = [1000 * cut for cut in statistics.quantiles(waits, n=100)]
                print(f"| {rate} | {reached:.0f} | {cuts[49]:.1f} ms | {cuts[98]:.1f} ms |")


if __name__ == "__main__":
    main()
