"""Follows the embedded service's own memory while backports go from request to approval.

    python -m benchmarks.memory [BACKPORTS]

The project has ten release branches and no lowerings, which are compiled in other processes.
After each batch its backports are closed and their head branches deleted, as on a real fork.
`python -m benchmarks.replay --part memory` does the like with real fixes on ROCm/jax.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks import scale
from tests.fixtures.servers import eventually
from tests.fixtures.service import Fork
from tests.fleet.deployment import Deployment

BRANCHES = [f"release/{number}" for number in range(10)]
FIXES_AT_ONCE = 10
REAL_BRANCHES, REAL_FIXES = 3, 300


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


def run_real_batch(service, fixes, first):
    scale.request(service, fixes[first : first + FIXES_AT_ONCE])
    return (first + FIXES_AT_ONCE) * REAL_BRANCHES


def follow(service, run, fix_count):
    """Pages of shared libraries are left out: the kernel drops them, which would hide a rise."""
    batches = range(0, fix_count, FIXES_AT_ONCE)
    process, start = service.processes["service"], time.perf_counter()
    print("backports  own MiB  threads  open files  seconds")
    for count, first in enumerate(batches, 1):
        done = run(first)
        if count % max(1, len(batches) // 10) == 0:
            memory = process.memory_info()
            print(
                f"{done:9}  {(memory.rss - memory.shared) / 2**20:7.1f}"
                f"  {process.num_threads():7}  {process.num_fds():10}"
                f"  {time.perf_counter() - start:7.0f}",
                flush=True,
            )


def report(clones):
    with tempfile.TemporaryDirectory() as folder:
        service, _, _, fixes = scale.prepare(clones, Path(folder), REAL_BRANCHES)
        with service:
            scale.index(service)
            follow(service, partial(run_real_batch, service, fixes), min(len(fixes), REAL_FIXES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backports", type=int, nargs="?", default=10_000)
    fix_count = parser.parse_args().backports // len(BRANCHES)
    with tempfile.TemporaryDirectory() as folder:
        fork = Fork(folder, branches=BRANCHES)
        with Deployment(Path(folder, "service"), fork.config()) as service:
            service.use_default_timings()
            service.serve()
            follow(service, partial(run_batch, service, fork), fix_count)


if __name__ == "__main__":
    main()
