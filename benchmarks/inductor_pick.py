"""Times a Python-only Inductor pick from request to verdict, with all ops on gfx942.

    python -m benchmarks.inductor_pick

The wheels are installed beforehand. Nothing is compiled: the first pick also compiles the branch's
tip, which an audit or an earlier pick has done in a running service. The second changes tanh.
"""

import os
import tempfile
import time
from pathlib import Path

from app.git.edits import commit_files
from app.git.repository import Repository
from examples.inductor import repositories
from kernels.cache import cache_dir
from tests.fixtures.service import Service

BRANCH = "release/2.9"
CONFIG = Path(repositories.__file__).with_name("cherrygate.toml").read_text()


def measure(service, label, commits):
    # A file that no earlier run had, so that making the overlay is timed too.
    unique = {"torch/_inductor/run.py": f"# {time.time()}\n".encode()}
    upstream = Repository(service.folder / "upstream.git")
    last = commit_files(upstream, commits[-1], unique, "Mark the run")
    upstream.update_refs({f"refs/heads/{last}": last})
    start = time.perf_counter()
    backport = service.wait(service.request([*commits, last], [BRANCH]), BRANCH, seconds=900)
    total, verdict = time.perf_counter() - start, backport.verdict
    stages = ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in verdict.timings.items())
    picking = total - sum(verdict.timings.values())
    print(
        f"{label}: {backport.state} on {len(verdict.report.lowerings)} lowerings in {total:.1f} s"
    )
    print(f"  fetching and picking {picking:.1f} s, {stages}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as name, Service(Path(name, "service")) as service:
        fast, guarded, _ = repositories.create(service.folder)
        Path(name, "toolchains").symlink_to(cache_dir("toolchains"))
        os.environ["CHERRYGATE_CACHE"] = name
        service.start(CONFIG.replace('ops = ["tanh"]\n', ""), web=False)
        service.refresh()
        measure(service, "Base not yet compiled", guarded.commits)
        measure(service, "Base compiled", fast.commits)


if __name__ == "__main__":
    main()
