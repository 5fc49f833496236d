"""Follows the embedded service's resident memory while backports go from request to approval.

    python -m benchmarks.memory [BACKPORTS]

The project has ten release branches and no lowerings, which are compiled in other processes.
After each batch its backports are closed and their head branches deleted, as on a real fork.
"""

import argparse
import tempfile
import time
from pathlib import Path

from tests.fixtures.servers import eventually
from tests.fixtures.service import Fork
from tests.fleet.deployment import Deployment

BRANCHES = [f"release/{number}" for number in range(10)]
FIXES_AT_ONCE = 10


def run_batch(service, fork, first):
    numbers = range(first, first + FIXES_AT_ONCE)
    for fix in [fork.upstream.commit({f"{n // 100}/{n}": "New.\n"}, f"Fix {n}") for n in numbers]:
        service.request(fix)
    approved = "SELECT id, head_branch FROM backports WHERE state = 'approved'"
    eventually(lambda: len(service.rows(approved)) == FIXES_AT_ONCE * len(BRANCHES), 600, pause=0.2)
    rows = service.rows(approved)
    for number, _ in rows:
        service.api.post(f"/api/v1/backports/{number}/cancel", json={}).raise_for_status()
    fork.repo.git("branch", "--delete", "--force", *(head for _, head in rows))
    return numbers.stop * len(BRANCHES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backports", type=int, nargs="?", default=10_000)
    batches = range(0, parser.parse_args().backports // len(BRANCHES), FIXES_AT_ONCE)
    with tempfile.TemporaryDirectory() as folder:
        fork = Fork(folder, branches=BRANCHES)
        with Deployment(Path(folder, "service"), fork.config()) as service:
            service.use_default_timings()
            service.serve()
            process, start = service.processes["service"], time.perf_counter()
            print("backports  resident MiB  threads  open files  seconds")
            for count, first in enumerate(batches, 1):
                done = run_batch(service, fork, first)
                if count % max(1, len(batches) // 10) == 0:
                    print(
                        f"{done:9}  {process.memory_info().rss / 2**20:12.1f}"
                        f"  {process.num_threads():7}  {process.num_fds():10}"
                        f"  {time.perf_counter() - start:7.0f}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
