"""One upstream Triton fix, six pull requests."""

import pytest

from app.backports.models import Backport
from tests.fixtures.repos import numbered
from tests.github.hub import section

PIN = ".ci/docker/ci_commit_pins/triton.txt"
LIBDEVICE, INDUCTOR = "third_party/amd/libdevice.cpp", "torch/_inductor/triton.py"
FOLLOWS = {
    "release/2.7": "release/internal/3.3.x",
    "release/2.8": "release/internal/3.4.x",
    "release/2.9": "release/internal/3.5.x",
}
OLDEST = FOLLOWS["release/2.7"]


class Forks:
    """ROCm's forks of Triton and PyTorch. We have no webhook and no rights upstream."""

    def __init__(self, hub):
        self.triton_upstream, self.triton = self._fork(hub, "triton-lang/triton", LIBDEVICE)
        self.pytorch_upstream, self.pytorch = self._fork(hub, "pytorch/pytorch", INDUCTOR)
        for release, series in FOLLOWS.items():
            self.triton.branch(series)
            older = {LIBDEVICE: numbered(l5="for an older LLVM")} if series == OLDEST else {}
            pinned = self.triton.commit({"series": series, **older}, "Cut", on=series)
            self.pytorch.branch(release)
            self.pytorch.commit({PIN: f"{pinned}\n"}, "Pin Triton", on=release)
            self.pytorch.required_checks[release] = ["cherrygate"]
        pins = f'pins = [{{ path = "{PIN}", form = "commit", project = "triton" }}]'
        policy = 'checks = ["build"]\napprovals = 1\nauto_merge = true'
        hub.start(
            section("triton", self.triton, self.triton_upstream)
            + section("pytorch", self.pytorch, self.pytorch_upstream, policy=policy, more=pins)
        )

    @staticmethod
    def _fork(hub, name, path):
        upstream = hub.fake.create_repository(name, installed=False)
        upstream.branch("fix", upstream.commit({path: numbered()}, "Start"))
        fork = hub.fake.create_repository(f"ROCm/{name.partition('/')[2]}")
        fork.git("fetch", upstream, "main:main")
        return upstream, fork

    def land_triton_fix(self):
        self.triton_upstream.commit({LIBDEVICE: numbered(l5="no overflow")}, "Draft", on="fix")
        pull = self.triton_upstream.open_pull("fix", title="Fix NaN in fast_tanhf")
        pull.merge("squash")
        return pull

    def land_pytorch_change(self):
        """A bot pushes it, and the pull request is closed without a merge."""
        change = {INDUCTOR: numbered(l9="fast_tanhf")}
        self.pytorch_upstream.commit(change, "Draft", on="fix")
        pull = self.pytorch_upstream.open_pull("fix")
        self.pytorch_upstream.commit(change, f"Use fast_tanhf\n\nPull Request resolved: {pull.url}")
        pull.close()
        return pull


@pytest.fixture
def forks(hub):
    return Forks(hub)


def test_a_triton_fix_reaches_three_pytorch_releases(hub, forks):
    triton, pytorch = forks.triton, forks.pytorch
    fix, change = forks.land_triton_fix(), forks.land_pytorch_change()
    triton_issue, pytorch_issue = triton.open_issue(), pytorch.open_issue()
    triton_issue.comment(f"/backport {fix.url} release/internal/*")
    pytorch_issue.comment(f"/backport {change.url} release/* --needs {fix.url}")
    hub.settle()
    assert {pull.base: pull.draft for pull in triton.pulls} == {
        series: series == OLDEST for series in FOLLOWS.values()
    }
    assert pytorch.pulls == []

    [conflicted] = hub.pulls(OLDEST, triton)
    resolution = {LIBDEVICE: numbered(l5="no overflow, for an older LLVM")}
    head = triton.commit(resolution, "Adapt to an older LLVM", on=conflicted.head)
    hub.until(lambda: conflicted.check() and conflicted.check().conclusion == "action_required")
    conflicted.comment(f"/cherrygate approve {head[:12]}")
    assert "Approved" in hub.until(conflicted.answers)[0]

    for done, (release, series) in enumerate(FOLLOWS.items(), 1):
        [backport] = hub.pulls(series, triton)
        hub.until(lambda pull=backport: pull.check().conclusion == "success")
        triton.commit({"notes": series}, "An unrelated change", on=series)
        landed = backport.merge("squash")
        bump = hub.until(lambda release=release: hub.pulls(release, pytorch))[0]
        hub.settle()
        assert len(pytorch.pulls) == done
        assert "An unrelated change" in bump.body
        assert "Use fast_tanhf" in bump.body

        pytorch.report(bump.head_sha, "build")
        hub.settle()
        assert (bump.state, bump.check().conclusion) == ("open", "action_required")
        bump.comment(f"/cherrygate approve {bump.head_sha[:12]}")
        hub.until(lambda pull=bump: pull.merged_at and pull.answers())
        assert pytorch.read(release, PIN) == f"{landed}\n".encode()
        assert b"fast_tanhf" in pytorch.read(release, INDUCTOR)

    hub.settle()
    assert [backport.state for backport in hub.rows(Backport)] == ["merged"] * 9
    for issue in (triton_issue, pytorch_issue):
        [status] = issue.answers()
        assert status.count("[merged]") == 3


def test_upstream_reverts_the_fix_afterwards(hub, forks):
    triton, fix = forks.triton, forks.land_triton_fix()
    waiting, shipped = FOLLOWS["release/2.8"], FOLLOWS["release/2.9"]
    issue = triton.open_issue()
    issue.comment(f"/backport {fix.url} {waiting} {shipped}")
    hub.settle()
    hub.pulls(shipped, triton)[0].merge()
    [bump] = hub.until(lambda: forks.pytorch.pulls)

    message = f'Revert "Fix NaN in fast_tanhf"\n\nThis reverts commit {fix.merge_commit}.'
    revert = forks.triton_upstream.commit({LIBDEVICE: numbered()}, message)
    hub.service.refresh("triton")
    for pull in (hub.pulls(waiting, triton)[0], bump):
        hub.until(lambda p=pull: p.check() and "Upstream reverted" in p.check().output["title"])
        assert pull.check().conclusion == "action_required"

    offer = f"/cherrygate backport {revert[:12]} {shipped}"
    hub.until(lambda: offer in issue.answers()[0])
    issue.comment(offer)
    undo = hub.until(lambda: hub.pulls(shipped, triton)[1:])[0]
    assert triton.read(undo.head, LIBDEVICE) == numbered().encode()
