"""Times a release manager's work on ROCm/jax, at the usual size and at ten times that.

A part of `python -m benchmarks.replay`, on the clones of ROCm/jax and jax-ml/jax. The peer is
checkout and `git cherry-pick` in a warm clone, which neither proposes nor gates nor pushes.
"""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import print as show
from rich.table import Table

from app.backports.states import WORKING
from app.git.history.releases import release_order
from app.git.history.selection import list_commits
from app.git.repository import Repository
from benchmarks import pick as speed
from benchmarks.replay_rows import clone_path
from tests.fixtures.servers import eventually
from tests.fleet.deployment import Deployment

SIZES = ((3, 10), (30, 100))
"""Release branches, and fixes asked for at once."""
SPREAD_FIXES = 3
RELEASE = re.compile(r"rocm-jaxlib-v[\d.]+")

Times = Iterator[tuple[str, float]]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def copy_of(clones: Path, name: str, folder: Path, refs: dict[str, str]) -> Repository:
    """With packs of its own: git would list a lender's refs in every fetch and push."""
    repo = Repository.create(folder / name.replace("/", "+"))
    objects = Repository(clone_path(clones, name)).git_dir / "objects"
    shutil.copytree(objects, repo.git_dir / "objects", dirs_exist_ok=True)
    repo.update_refs({f"refs/heads/{branch}": sha for branch, sha in refs.items()})
    return repo


def by_hand(clone: Repository, pairs: Sequence[tuple[str, str]]) -> None:
    for fix, tip in pairs:
        speed.check_out(clone, tip)
        clone.run("cherry-pick", "-x", fix, ok=(0, 1))
        clone.run("cherry-pick", "--quit")


def by_command(clone: Repository, fix: str, tips: Sequence[str], *options: str) -> None:
    program = Path(sys.executable).with_name("cherrygate")
    command = [program, "pick", fix, "--dry-run", *options, *(f"--onto={tip}" for tip in tips)]
    assert subprocess.run(command, cwd=clone.path, capture_output=True).returncode in (0, 1)


def in_a_clone(clone: Repository, tips: list[str], spread: list[str], many: list[str]) -> Times:
    speed.skip_missing_files(clone, tips)
    speed.check_out(clone, tips[-1])
    pairs = [(fix, tip) for fix in spread for tip in tips]
    yield "One fix onto all: git", seconds(lambda: by_hand(clone, pairs)) / len(spread)
    for label, options in (("pick --no-propose", ["--no-propose"]), ("pick", [])):
        total = sum(seconds(lambda f=f, o=options: by_command(clone, f, tips, *o)) for f in spread)
        yield f"One fix onto all: {label}", total / len(spread)
    yield "Many fixes onto one: git", seconds(lambda: by_hand(clone, [(f, tips[-1]) for f in many]))


def index(service: Deployment) -> None:
    service.use_default_timings()
    service.serve()
    eventually(lambda: service.api.get("/api/v1/projects").json()[0]["indexed"], 900, 0.2)


def request(service: Deployment, fixes: Sequence[str], *branches: str) -> None:
    """Returns when every backport is at rest."""

    def is_busy() -> bool:
        query = {"state": sorted(WORKING), "limit": 1}
        return bool(service.api.get("/api/v1/backports", params=query).json()["items"])

    for fix in fixes:
        service.request(fix, *branches)
    eventually(lambda: not is_busy(), 900, pause=0.1)


def in_the_service(
    service: Deployment, fork: Repository, newest: str, spread: list[str], many: list[str]
) -> Times:
    def land() -> None:
        [ready, *_] = service.rows("SELECT id, candidate FROM backports WHERE origin = 'clean'")
        fork.update_refs({f"refs/heads/{newest}": ready.candidate})
        service.api.post(f"/api/v1/backports/{ready.id}/retry").raise_for_status()
        eventually(
            lambda: service.rows("SELECT id FROM backports WHERE state = 'merged'"), 900, 0.1
        )
        request(service, [])

    yield "From the start to the first matrix", seconds(lambda: index(service))
    yield "Many fixes onto one: API", seconds(lambda: request(service, many, newest))
    yield "One lands, and the others are picked again", seconds(land)
    yield (
        "One fix onto all: API",
        sum(seconds(lambda f=f: request(service, [f])) for f in spread) / len(spread),
    )


def prepare(
    clones: Path, folder: Path, branch_count: int
) -> tuple[Deployment, Repository, dict[str, str], list[str]]:
    """A service that has not started, its fork, the release tips and the fixes that they lack."""
    heads = Repository(clone_path(clones, "ROCm/jax")).refs("refs/heads/")
    names = filter(RELEASE.fullmatch, (ref.removeprefix("refs/heads/") for ref in heads))
    tips = {n: heads[f"refs/heads/{n}"] for n in sorted(names, key=release_order)[-branch_count:]}
    main = Repository(clone_path(clones, "jax-ml/jax")).resolve("main")
    fork = copy_of(clones, "ROCm/jax", folder, tips)
    upstream = copy_of(clones, "jax-ml/jax", folder, {"main": main})
    fork.run("fetch", "--quiet", "--no-tags", str(upstream.path), "main:main")
    *_, newest = tips
    fixes = list_commits(fork, main, [tips[newest]], words=["fix"])
    config = f'[projects.jax]\nfork = "{fork.path}"\nupstream = "{upstream.path}"\n'
    config += f"branches = {list(tips)}\npolicy.checks = []\n"
    empty = {"CHERRYGATE_CACHE": str(folder / "cache")}
    return Deployment(folder / "service", config, variables=empty), fork, tips, fixes


def measure(clones: Path, folder: Path, branch_count: int, fix_count: int) -> Times:
    service, fork, tips, fixes = prepare(clones, folder, branch_count)
    spread, many = fixes[:SPREAD_FIXES], fixes[SPREAD_FIXES:][:fix_count]
    yield from in_a_clone(speed.warm_clone(fork, folder / "clone"), [*tips.values()], spread, many)
    with service:
        yield from in_the_service(service, fork, [*tips][-1], spread, many)


def report(clones: Path) -> None:
    columns = []
    for size in SIZES:
        with TemporaryDirectory() as folder:
            columns.append(dict(measure(clones, Path(folder), *size)))
    headings = (f"{branches} branches, {fixes} fixes" for branches, fixes in SIZES)
    table = Table("seconds", *headings, title="ROCm/jax")
    for label in sorted(columns[0]):
        table.add_row(label, *(f"{column[label]:.1f}" for column in columns))
    show(table)
