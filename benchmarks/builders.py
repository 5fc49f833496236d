"""Times batches of backports in a fleet with one builder and with two, in turn.

    python -m benchmarks.builders [BACKPORTS] [--rounds N] [--dtypes DTYPE...]

Each builder is held to one core, as if it were a machine of its own: left alone, one builder
compiles on every core. Service, scheduler, PostgreSQL and Redis share those same cores. Every
backport changes the table's preamble, so each of its kernels is compiled again.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from sqlalchemy import text

from app.db import connect
from kernels.cache import cache_dir
from tests.fixtures.repos import Repo
from tests.fixtures.servers import Postgres, Redis, eventually
from tests.fleet.deployment import PROGRAM, Deployment

OPS = ("acos", "asin", "atan", "cos", "cosh", "erf", "exp2", "log", "log1p", "sin", "sinh", "tanh")
TABLE = f"LOWERINGS = { {op: f'libdevice.{op}(x)' for op in OPS} }\n"
CONFIG = """
[projects.fork]
fork = "{fork}"
branches = ["release/*"]
toolchain = {{ requirements = ["triton==3.5.1"] }}

[projects.fork.lowerings]
targets = ["gfx942"]
frontends = ["file"]
table = "lowerings.py"
dtypes = {dtypes}
audit = false
"""


def add_builder(fleet, number):
    core = sorted(os.sched_getaffinity(0))[number]
    cache = fleet.folder / f"cache-{number}"
    if not cache.exists():
        cache.mkdir()
        (cache / "toolchains").symlink_to(cache_dir("toolchains"))
    known = len(fleet.rows("SELECT name FROM workers"))
    command = ["taskset", "--cpu-list", core, *PROGRAM, "worker", "--role", "compile"]
    fleet.start(f"builder-{number}", command, fleet.shared | {"CHERRYGATE_CACHE": str(cache)})
    eventually(lambda: len(fleet.rows("SELECT name FROM workers")) > known)


def run_batch(fleet, fork, name, size):
    fixes = [
        fork.commit(
            {"lowerings.py": f"{TABLE}PREAMBLE = '# {name} {number}'\n"},
            on=f"{name}-{number}",
            parents=[fork.sha("main")],
        )
        for number in range(size)
    ]
    start = time.perf_counter()
    for fix in fixes:
        fleet.request(fix)
    # Polling the API instead would take from the builders a share of the cores.
    unfinished = text("SELECT id FROM backports WHERE state != 'approved'")
    database = connect(fleet.database)
    with database.execution_options(isolation_level="AUTOCOMMIT").connect() as reader:
        eventually(lambda: not reader.execute(unfinished).all(), 300, pause=0.1)
    database.dispose()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backports", type=int, nargs="?", default=12)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--dtypes", nargs="+", default=["fp32"], help="More make longer compiles.")
    options, ratios = parser.parse_args(), []
    print(f"{options.backports} backports, {len(OPS)} ops in {options.dtypes}")
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres, Redis() as redis:
        fork = Repo(Path(name, "fork.git"))
        fork.commit({"lowerings.py": TABLE})
        fork.branch("release/1")
        servers = {"database": postgres.create_database(), "broker": redis.url}
        with Deployment(
            Path(name, "fleet"), CONFIG.format(fork=fork, dtypes=options.dtypes), **servers
        ) as fleet:
            fleet.use_default_timings()
            fleet.serve()
            add_builder(fleet, 0)
            run_batch(fleet, fork, "warm-up", 1)
            for turn in range(options.rounds):
                one = run_batch(fleet, fork, f"one-{turn}", options.backports)
                add_builder(fleet, 1)
                two = run_batch(fleet, fork, f"two-{turn}", options.backports)
                fleet.kill("builder-1")
                ratios.append(one / two)
                print(f"one builder {one:.1f} s, two {two:.1f} s: {one / two:.2f}x", flush=True)
    print(f"median {statistics.median(ratios):.2f}x")


if __name__ == "__main__":
    main()
