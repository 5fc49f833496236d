"""The matrix, its search and the list endpoints on a database of many fixes.

No task runs. Requests go over loopback, and the client's own time is in the figures.
"""

import argparse
import statistics
import tempfile
import time

import httpx
from sqlalchemy import event

from app.db import engine
from app.operations.runtime import collect_garbage_seldom
from tests.api import crowd
from tests.fixtures.service import Service


def addresses(fixes: int) -> dict[str, str]:
    """Searches that find nothing and filters that match nothing must look at every fix."""
    return {
        "matrix": "/",
        "matrix, a late page": f"/?cursor={fixes // 20}",
        "search, a common word": "/?q=overflow",
        "search, one result": f"/?q=%23{fixes // 2 + 1})",
        "search, no result": "/?q=tanh+zebra",
        "search, an unknown hash": "/?q=0123456789ab",
        "filter, needs you": "/?show=needs_you",
        "filter, merged": "/?show=merged",
        "filter, dismissed": "/?show=dismissed",
        "filter, missing on one branch": "/?show=missing&branch=release/2.3",
        "filter, no result": "/?show=reverted",
        "filter, rare on one branch": "/?show=likely&branch=release/2.3",
        "filter and search, no result": "/?show=missing&q=zebra",
        "branch page": "/branches/4",
        "API fixes": "/api/v1/fixes",
        "API fixes, 200": "/api/v1/fixes?limit=200",
        "API backports": "/api/v1/backports",
        "API backports, 200": "/api/v1/backports?limit=200",
        "API backports, merged": "/api/v1/backports?state=merged&branch=release/2.3",
        "API backports, no result": "/api/v1/backports?branch=release/9",
        "API verdicts": "/api/v1/verdicts",
        "API verdicts, no result": "/api/v1/verdicts?head=0123456789ab",
        "API events": "/api/v1/events",
    }


def measure(client: httpx.Client, fixes: int, repeats: int) -> None:
    queries: list[str] = []
    event.listen(engine(), "before_cursor_execute", lambda *call: queries.append(call[2]))
    print(f"{'request':32}{'median ms':>10}{'p95 ms':>8}{'CPU ms':>8}{'queries':>8}")
    for name, address in addresses(fixes).items():
        client.get(address).raise_for_status()
        queries.clear()
        times, cpu = [], time.process_time()
        for _ in range(repeats):
            start = time.perf_counter()
            client.get(address).raise_for_status()
            times.append(1000 * (time.perf_counter() - start))
        cpu = 1000 * (time.process_time() - cpu) / repeats
        p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
        selects = sum(query.startswith("SELECT") for query in queries) // repeats
        print(f"{name:32}{statistics.median(times):10.0f}{p95:8.0f}{cpu:8.0f}{selects:8}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixes", type=int, default=100_000)
    parser.add_argument("--branches", type=int, default=12)
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--database-url", help="An empty PostgreSQL database. Default: SQLite.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(folder, options.database_url) as service:
        service.configure(crowd.CONFIG)
        crowd.populate(options.fixes, options.branches)
        print(f"{options.fixes:,} fixes on {options.branches} branches, {engine().dialect.name}")
        with crowd.client(service) as client:
            collect_garbage_seldom()  # As `cherrygate serve` does once it has started.
            measure(client, options.fixes, options.repeats)


if __name__ == "__main__":
    main()
