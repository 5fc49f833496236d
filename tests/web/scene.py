"""Two projects, one pinning the other, with a backport in each state that has its own look."""

from types import SimpleNamespace

from app.backports import verdicts
from app.db import transaction
from app.jobs.models import Job, Wait
from kernels.scope import Scope
from tests.fixtures.repos import numbered
from tests.fixtures.servers import eventually
from tests.fixtures.service import Fork
from workers.jobs import CompileJob
from workers.toolchains.recipe import Recipe

MARKUP = "<img src=x onerror=alert(1)>"


def play(service, folder):
    triton = Fork(folder, branches=("release/3.4", "release/3.5"), name="triton")
    pytorch = Fork(folder, branches=("release/2.8", "release/2.9"), name="pytorch")
    triton.repo.git("tag", "v3.5.0", "release/3.5")
    triton.repo.commit({"b.txt": numbered(l5="ours")}, "Tune for 3.4", on="release/3.4")
    triton.repo.commit({"c.txt": "3.5\n"}, f"Start {MARKUP}", on="release/3.5")
    for pinning, pinned in (("release/2.8", "release/3.4"), ("release/2.9", "release/3.5")):
        pytorch.repo.commit({"triton.txt": triton.repo.sha(pinned) + "\n"}, "Pin", on=pinning)

    commit = triton.upstream.commit
    commit({"leak.txt": "closed\n"}, "Fix a leak in the kernel cache")
    commit({"race.txt": "locked\n"}, "Fix a race between two compiles")
    clean = commit({"a.txt": numbered(l3=MARKUP)}, f"Fix {MARKUP} in tanh")
    conflicting = commit({"b.txt": numbered(l5="theirs")}, "Fix the sign of zero in rsqrt")
    commit({"a.txt": numbered(l3="renamed")}, "Rename a helper")
    dependent = commit({"a.txt": numbered(l3="mended")}, "Fix the helper's overflow")
    pin = 'pins = [{ path = "triton.txt", form = "commit", project = "triton", toolchain = false }]'
    service.start(triton.config('checks = ["unit"]') + pytorch.config("approvals = 1", pin))
    service.refresh("triton")
    service.refresh("pytorch")
    eventually(lambda: len(service.api.get("/api/v1/fixes?project=triton").json()["items"]) == 5)

    fixes = {
        name: service.request(sha, project="triton", ticket=f"javascript:{MARKUP}")
        for name, sha in (("clean", clean), ("conflict", conflicting), ("dependent", dependent))
    }
    waiting = service.wait(fixes["clean"], "release/3.4", "checking")
    landing = service.wait(fixes["clean"], "release/3.5", "checking")
    triton.repo.git("update-ref", "refs/heads/release/3.5", landing.candidate)
    service.refresh("triton")
    service.wait(fixes["clean"], "release/3.5", "merged")
    eventually(
        lambda: service.api.get("/api/v1/backports?project=pytorch&state=held").json()["items"]
    )
    _log_markup(waiting.verdict)
    return SimpleNamespace(
        service=service,
        triton=triton,
        fixes=fixes,
        waiting=waiting,
        landed=landing,
        conflict=service.wait(fixes["conflict"], "release/3.4", "conflict"),
        dependent=service.wait(fixes["dependent"], "release/3.4", "conflict"),
    )


def _log_markup(verdict):
    """These projects compile nothing, so the job whose log holds HTML is inserted directly."""
    work = CompileJob(recipe=Recipe(), scope=Scope(targets=["gfx942"]))
    with transaction() as session:
        job = Job(
            key="", trusted=True, state="failed", log=MARKUP, log_fields={}, files=[], work=work
        )
        session.add(job)
        session.flush()
        session.add(Wait(task=verdicts.TASK, argument=verdict.id, job_id=job.id))


def pages(scene):
    """One address for each page and state."""
    waiting, branch = scene.waiting, scene.landed.branch_id
    return [
        "/",
        "/?project=pytorch",
        "/?q=nothing+like+this",
        f"/fixes/{waiting.fix_id}",
        f"/backports/{waiting.id}",
        f"/backports/{waiting.id}/diff",
        f"/backports/{waiting.id}/logs",
        f"/backports/{scene.dependent.id}",
        "/verdicts",
        f"/verdicts/{waiting.verdict_id}",
        f"/branches/{branch}",
        f"/branches/{branch}/notes",
        "/workers",
        "/docs",
        "/signin",
    ]
