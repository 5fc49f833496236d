"""Times a backport from its request to its verdict, stage by stage, in the embedded service.

    python -m benchmarks.request [--clone DIR --upstream BRANCH --branch BRANCH]

The gate covers Triton's whole catalogue on gfx942. The first backport, which waits for the base
to be compiled, has a row of its own. With --clone, the last row is for real fixes on a copy of that
repository. Each figure is a median, in milliseconds.
"""

import argparse
import statistics
import tempfile
import time
import uuid
from pathlib import Path

from app.git.pick import pick
from tests.fixtures.repos import Repo
from tests.fixtures.service import Fork, Service

BRANCH = "release/1.0"
STAGES = ("request", "pick", "toolchain", "compile", "sweep", "total")
POLICY = 'evidence = "emulated"\ncoverage = "sampled"'
CATALOGUE = """
toolchain.requirements = ["triton==3.6.0"]
lowerings = { targets = ["gfx942"], audit = false }
"""
TABLE = """
toolchain.requirements = ["triton==3.6.0"]
lowerings = { targets = ["gfx942"], audit = false, frontends = ["file"], table = "table.py" }
"""


def time_one(service, commit, branch=BRANCH):
    start = time.time()
    answer = service.api.post("/api/v1/fixes", json={"commits": [commit], "branches": [branch]})
    fix = answer.raise_for_status().json()["id"]
    time.sleep(0.3)  # The times are the service's own, and looking would only slow it.
    backport = service.wait(fix, branch, seconds=600)
    verdict = backport.verdict
    assert verdict.outcome in ("pass", "fail"), backport.reason
    asked, picked = backport.created_at.timestamp(), verdict.created_at.timestamp()
    inside = (verdict.timings.get(stage, 0) for stage in ("queued", "compiling", "sweeping"))
    return asked - start, picked - asked, *inside, verdict.updated_at.timestamp() - start


def show(label, service, commits, branch=BRANCH):
    columns = zip(*(time_one(service, commit, branch) for commit in commits), strict=True)
    figures = "".join(f"{1000 * statistics.median(column):10.0f}" for column in columns)
    print(f"{label:34}{len(commits):5}{figures}", flush=True)


def start(service, config):
    service.start(config)
    service.refresh()


def unchanged(folder, repeats):
    fork = Fork(folder, branches=[BRANCH])
    first, *others = (fork.upstream.commit({f"note-{n}": "text\n"}) for n in range(repeats + 1))
    with Service(folder / "service") as service:
        start(service, fork.config(POLICY, CATALOGUE))
        show("first of its toolchain", service, [first])
        show("toolchain unchanged", service, others)


def changed(folder, repeats):
    def table(expression):
        return {"table.py": f"LOWERINGS = {{'tanh': '{expression}'}}\n"}

    fork = Fork(folder, table("libdevice.tanh(x)"), [BRANCH])
    # A constant that no cache has seen, and so large that it changes no result.
    bounds = (100 + uuid.uuid4().int % 10**6 for _ in range(repeats + 1))
    first, *others = (
        fork.upstream.commit(
            table(f"libdevice.tanh(tl.where(x > {bound}, {bound}, x))"),
            parents=[fork.repo.sha(BRANCH)],
            on=f"fix-{bound}",
        )
        for bound in bounds
    )
    with Service(folder / "service") as service:
        start(service, fork.config(POLICY, TABLE))
        time_one(service, first)
        show("tanh changed, swept here", service, others)


def real(folder, repeats, clone, upstream, branch):
    fork = Repo(folder / "fork.git")
    (fork.path / "objects/info/alternates").write_text(f"{clone.resolve()}/objects\n")
    fork.git("fetch", "--no-tags", clone, f"{upstream}:main", f"{branch}:{branch}")
    later = fork.git("rev-list", "--reverse", "--no-merges", f"{branch}..main").split()
    repo = fork.open()
    clean = (c for c in later if pick(repo, [c], [branch], assist=False)[0].outcome == "clean")
    first, *others = (next(clean) for _ in range(repeats + 1))
    config = f'[projects.lib]\nfork = "{fork}"\nbranches = ["{branch}"]\ntracking.watch = []\n'
    with Service(folder / "service") as service:
        start(service, config + CATALOGUE)
        time_one(service, first, branch)
        show("real fixes, toolchain unchanged", service, others, branch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clone", type=Path, help="A bare repository. It is only read.")
    parser.add_argument("--upstream", default="main", help="Its branch that has the fixes.")
    parser.add_argument("--branch", help="Its release branch.")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    print(f"{'':34}{'runs':>5}" + "".join(f"{stage:>10}" for stage in STAGES))
    with tempfile.TemporaryDirectory() as name:
        unchanged(Path(name, "unchanged"), options.repeats)
        changed(Path(name, "changed"), max(1, options.repeats // 3))
        if options.clone:
            real(
                Path(name, "real"), options.repeats, options.clone, options.upstream, options.branch
            )


if __name__ == "__main__":
    main()
