"""Webhooks against `cherrygate serve` and the fake GitHub: time to pull requests, and load.

The service, the fake and the load share this machine. GitHub's pause between writes is off.
The peer is checkout, `git cherry-pick` and a push to a local path for each branch, in a warm
clone. It opens no pull request.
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

SIZES = ((3, 2000), (30, 20_000))
"""Release branches, and files."""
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


def time_to_pulls(
    fork: FakeRepository, service: httpx.Client, branches: list[str], run: int
) -> float:
    head = f"fix-{run}"
    fork.commit({f"src/{run}/0.py": "fixed\n"}, f"Fix {run}", on=head, parents=[fork.tips["main"]])
    source = fork.open_pull(head)
    source.merge()
    wait_for_quiet(fork.site, service)
    wanted = len(fork.pulls) + len(branches)
    source.comment(f"/backport {' '.join(branches)}")
    start = time.perf_counter()
    while len(fork.pulls) < wanted:
        fork.site.deliver(service)
        assert time.perf_counter() < start + 60, "The pull requests were not opened."
        time.sleep(0.005)
    return time.perf_counter() - start


def time_by_hand(fork: FakeRepository, folder: Path, branches: list[str]) -> float:
    """For the newest fix, in a copy of the fork."""
    remote = fork.clone(folder / "remote.git", "--bare")
    clone = remote.clone(folder / "clone")
    start = time.perf_counter()
    for branch in branches:
        clone.checkout(branch)
        clone.git("cherry-pick", "-x", "--mainline=1", "origin/main")
        clone.git("push", "origin", f"HEAD:refs/heads/by-hand/{branch}")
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


def load(fork: FakeRepository, service: httpx.Client, rate: int, seconds: int) -> None:
    wait_for_quiet(fork.site, service)
    requests = requests_for(fork, rate * seconds)
    reached, waits = asyncio.run(send(service.base_url.port or 0, requests, rate))
    cuts = [1000 * cut for cut in statistics.quantiles(waits, n=100)]
    print(
        f"  {rate} offered a second: {reached:.0f} acknowledged, "
        f"median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f} ms"
    )


def measure(folder: Path, branch_count: int, files: int, options: argparse.Namespace) -> None:
    branches = [f"release/3.{number}" for number in range(branch_count)]
    with FakeGitHub(folder / "github") as fake:
        fork = fake.create_repository("acme/lib")
        start = fork.commit({f"src/{n // 20}/{n % 20}.py": f"{n}\n" for n in range(files)})
        for branch in branches:
            fork.commit({"version": branch}, on=branch, parents=[start])
        fake.deliveries.clear()
        with serving(folder, fake, fork) as service:
            times = [time_to_pulls(fork, service, branches, run) for run in range(options.runs)]
            wait_for_quiet(fake, service)
            print(
                f"{branch_count} branches, {files:,} files: from the webhook to all pull requests "
                f"{statistics.median(times):.2f} s, worst {max(times):.2f} s; "
                f"git alone {time_by_hand(fork, folder, branches):.2f} s",
                flush=True,
            )
            for rate in options.rates:
                load(fork, service, rate, options.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--rates", type=int, nargs="*", default=[300, 600, 3000], help="a second")
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), *size, options)


if __name__ == "__main__":
    main()
