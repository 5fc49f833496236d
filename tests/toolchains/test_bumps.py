"""A fix's way from Triton into PyTorch, through the service, on plain git remotes."""

import base64
import hashlib

import pytest
from sqlalchemy import select

from app.backports import actions
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Fix
from app.backports.pins import bumps
from app.backports.pins.way import way_through_pins
from app.config.file import config
from app.db import reading
from tests.fixtures.repos import numbered, submodule
from tests.fixtures.service import Fork

AUTOMATIC = "checks = []\napprovals = 1\nauto_merge = true"
PIN = 'path = "triton.txt", form = "commit", version_file = "version.txt"'


class Story:
    """PyTorch 2.8 pins Triton 3.4, and 2.9 and 2.10 share a pin on 3.5."""

    def __init__(self, folder, serve):
        self.serve = serve
        self.triton = Fork(
            folder, {"lower.cpp": numbered()}, ["release/3.4", "release/3.5"], "triton"
        )
        self.torch = Fork(folder, {"inductor.py": numbered()}, [], "torch")
        self.pins = {
            series: self.triton.repo.commit({"VERSION": f"{series}.0\n"}, on=f"release/{series}")
            for series in ("3.4", "3.5")
        }
        for name, series in (("2.8", "3.4"), ("2.9", "3.5"), ("2.10", "3.5")):
            self.torch.repo.branch(f"release/{name}")
            files = {"triton.txt": f"{self.pins[series]}\r\n", "version.txt": f"{series}.0\n"}
            self.torch.repo.commit(files, on=f"release/{name}")

    def start(self, pin=PIN):
        self.service = self.serve(
            self.triton.config(AUTOMATIC, 'toolchain.version_source = "VERSION"')
            + self.torch.config(AUTOMATIC, f'pins = [{{ project = "triton", {pin} }}]'),
            web=False,
        )
        self.refresh()
        return self.service

    def refresh(self):
        for name in ("triton", "torch"):
            self.service.refresh(name)

    def fix_triton(self, line, branch="release/3.5"):
        files = {"lower.cpp": numbered(**{line: "fixed"})}
        start = self.triton.repo.sha("main")
        commit = self.triton.upstream.commit(files, f"Fix {line}", on=line, parents=[start])
        return commit, self.service.request(commit, [branch], "triton")

    def merge(self, fix, branch):
        self.service.act(actions.approve, self.service.wait(fix, branch, "held"))
        merged = self.service.wait(
            fix, branch, "merged", until=lambda backport: backport.branch.tip == backport.landed
        )
        return merged.landed

    def bumps(self, branch):
        """The fix of each bump that the branch has had, once nothing is left to follow."""
        bumps.follow(config().project("torch"))
        with reading() as session:
            rows = select(Fix.id).join(Fix.backports).where(Fix.kind == "bump")
            return session.scalars(rows.where(Backport.branch.has(name=branch))).all()

    def bump(self, branch):
        [fix] = self.bumps(branch)
        return self.service.wait(fix, branch)

    def way(self, fix):
        with reading() as session:
            hops = way_through_pins(session, session.get(Fix, fix))
            return {hop.branch.name: hop.present or hop.waits_for for hop in hops}

    def file(self, backport, path):
        return mirror_of(config().project("torch")).repo.read_file(backport.candidate, path)


@pytest.fixture
def story(tmp_path, serve):
    return Story(tmp_path, serve)


def test_a_fix_and_what_needs_it_reach_each_follower_in_one_bump(story):
    service, triton, torch = story.start(), story.triton.repo, story.torch.repo
    triton.commit({"VERSION": "3.5.1\n"}, "Release 3.5.1 (#7)", on="release/3.5")
    story.refresh()
    commit, fix = story.fix_triton("l3")
    uses_it = story.torch.upstream.commit({"inductor.py": numbered(l5="fast")}, "Use the fix")
    dependent = service.request(uses_it, [], "torch", needs=[f"triton:{commit}"])
    service.wait(dependent, "release/2.9", "blocked")
    service.wait(fix, "release/3.5", "held")
    assert story.bumps("release/2.9") == []
    assert "must land first" in story.way(fix)["release/2.9"]

    landed = story.merge(fix, "release/3.5")
    triton.commit({"later.txt": ""}, "Unasked for", on="release/3.5")
    story.refresh()
    bump = story.bump("release/2.9")
    for line in ("- Fix l3", "Release 3.5.1 (#7)", "- Use the fix"):
        assert line in bump.fix.description
    assert "Unasked" not in bump.fix.description
    assert story.bumps("release/2.8") == []

    story.merge(bump.fix_id, "release/2.9")
    assert torch.read("release/2.9", "triton.txt") == f"{landed}\r\n".encode()
    assert torch.read("release/2.9", "version.txt") == b"3.5.1\n"
    assert b"fast" in torch.read("release/2.9", "inductor.py")
    assert "#7" not in torch.git("log", "release/2.9")
    assert service.wait(dependent, "release/2.9", "merged").landed == torch.sha("release/2.9")
    assert service.backport(dependent, "release/2.8").state == "blocked"
    assert story.bump("release/2.10").state == "held"
    way = story.way(fix)
    assert way["release/2.9"] is True
    assert way["release/2.10"].startswith("The pin bump is held")
    assert way["release/2.8"] == "Request the fix on release/3.4 of triton."
    assert story.bumps("release/2.9") == [bump.fix_id]


def test_the_open_bump_takes_in_a_second_fix_and_follows_its_base(story, database_url):
    story.start()
    story.merge(story.fix_triton("l3")[1], "release/3.5")
    first = story.bump("release/2.9")
    landed = story.merge(story.fix_triton("l15")[1], "release/3.5")
    tip = story.torch.repo.commit({"other.txt": ""}, on="release/2.9")
    story.refresh()
    second = story.bump("release/2.9")
    assert (second.id, second.base) == (first.id, tip)
    assert story.file(second, "triton.txt").strip() == landed.encode()
    assert "- Fix l3\n- Fix l15" in second.fix.description


def test_a_bump_that_a_person_pushed_to_is_left_as_they_made_it(story):
    service = story.start()
    story.merge(story.fix_triton("l3")[1], "release/3.5")
    bump, torch = story.bump("release/2.9"), story.torch.repo
    mirror_of(config().project("torch")).push(bump.candidate, "copy", expected=None)
    theirs = torch.commit({"notes.txt": ""}, on=bump.head_branch, parents=[bump.candidate])
    story.refresh()
    service.wait(bump.fix_id, "release/2.9", until=lambda seen: seen.candidate == theirs)
    story.merge(story.fix_triton("l15")[1], "release/3.5")
    assert story.bump("release/2.9").fix.description == bump.fix.description
    assert torch.sha(bump.head_branch) == theirs


def test_a_cancelled_bump_stays_closed_until_there_is_more_to_bring(story):
    service = story.start()
    story.merge(story.fix_triton("l3")[1], "release/3.5")
    service.act(actions.cancel, story.bump("release/2.9"))
    assert story.bump("release/2.9").state == "cancelled"
    story.merge(story.fix_triton("l15")[1], "release/3.5")
    assert len(story.bumps("release/2.9")) == 2


def test_a_bump_never_takes_back_a_pin_that_a_person_moved_further(story):
    service = story.start()
    story.merge(story.fix_triton("l3")[1], "release/3.5")
    bump = story.bump("release/2.9")
    further = story.triton.repo.commit({"later.txt": ""}, on="release/3.5")
    story.torch.repo.commit({"triton.txt": further}, on="release/2.9")
    story.refresh()
    service.wait(bump.fix_id, "release/2.9", "conflict", "cancelled")
    assert story.bump("release/2.9").state == "cancelled"


def test_a_rebase_of_the_followed_branch_is_followed_unless_it_drops_commits(story):
    triton, torch = story.triton.repo, story.torch.repo
    hotfix = triton.commit({"hotfix.txt": "needed"}, "Hotfix", on="release/3.5")
    torch.commit({"triton.txt": hotfix}, on="release/2.10")
    story.start()
    triton.commit({"early.txt": ""}, on="release/3.5", parents=[triton.sha("main")])
    triton.commit({"VERSION": "3.5.0\n"}, on="release/3.5")
    story.refresh()
    _, fix = story.fix_triton("l3")
    story.merge(fix, "release/3.5")
    assert "Move the triton pin" in story.bump("release/2.9").fix.subject
    assert story.bump("release/2.9").verdict.pin_problems == []
    assert story.bumps("release/2.10") == []
    assert (
        f"would drop 1 of the commits that it has now, such as {hotfix[:12]}"
        in (story.way(fix)["release/2.10"])
    )


def test_a_fix_that_the_pinned_commit_reverts_is_not_present(story):
    triton, torch = story.triton.repo, story.torch.repo
    fixed = triton.commit({"lower.cpp": numbered(l3="fixed")}, "Fix l3", on="release/3.5")
    message = f'Revert "Fix l3"\n\nThis reverts commit {fixed}.'
    reverted = triton.commit({"lower.cpp": numbered()}, message, on="release/3.5")
    torch.commit({"triton.txt": fixed}, on="release/2.9")
    torch.commit({"triton.txt": reverted}, on="release/2.10")
    service = story.start()
    uses_it = story.torch.upstream.commit({"inductor.py": numbered(l5="fast")})
    dependent = service.request(uses_it, [], "torch", needs=[f"triton:{fixed}"])
    assert service.wait(dependent, "release/2.9").state == "held"
    assert service.wait(dependent, "release/2.10").state == "blocked"


def test_a_needed_fix_that_nobody_requested_is_brought_too(story):
    fixed = story.triton.repo.commit({"lower.cpp": numbered(l3="fixed")}, on="release/3.5")
    service = story.start()
    uses_it = story.torch.upstream.commit({"inductor.py": numbered(l5="fast")})
    dependent = service.request(uses_it, ["release/2.9"], "torch", needs=[f"triton:{fixed}"])
    service.wait(dependent, "release/2.9", "blocked")
    assert story.file(story.bump("release/2.9"), "triton.txt").strip() == fixed.encode()
    assert story.bumps("release/2.10") == []


def test_a_pin_that_could_follow_two_branches_waits_to_be_told(story):
    story.torch.repo.commit({"triton.txt": story.triton.repo.sha("main")}, on="release/2.9")
    story.start()
    _, fix = story.fix_triton("l3")
    story.merge(fix, "release/3.5")
    assert story.bumps("release/2.9") == []
    assert "`follows`" in story.way(fix)["release/2.9"]
    story.start(PIN + ', follows = { "release/2.9" = "release/3.5" }')
    assert len(story.bumps("release/2.9")) == 1


def test_a_submodule_is_bumped(story):
    story.torch.repo.commit({"triton": submodule(story.pins["3.5"])}, on="release/2.9")
    story.start('path = "triton", form = "submodule"')
    landed = story.merge(story.fix_triton("l3")[1], "release/3.5")
    story.merge(story.bump("release/2.9").fix_id, "release/2.9")
    assert story.torch.repo.sha("release/2.9:triton") == landed


def test_a_bazel_pin_moves_with_its_checksum_and_its_companion(story, file_server):
    def files(commit, archive):
        checksum = hashlib.sha256(archive)
        return {
            "revision.bzl": f'TRITON_COMMIT = "{commit}"\n'
            f'TRITON_SHA256 = "{checksum.hexdigest()}"\n',
            "MODULE.bazel": f'strip_prefix = "triton-{commit}"\n'
            f'integrity = "sha256-{base64.b64encode(checksum.digest()).decode()}"\n',
        }

    story.torch.repo.commit(files(story.pins["3.5"], b"old"), on="release/2.9")
    pin = 'path = "revision.bzl", form = "bazel", companions = ["MODULE.bazel"]'
    story.start(pin)
    landed = story.merge(story.fix_triton("l3")[1], "release/3.5")
    assert "old checksum" in story.bump("release/2.9").reason

    (file_server.folder / f"{landed}.tar.gz").write_bytes(b"new")
    story.start(f'{pin}, archive = "{file_server.url}/{{commit}}.tar.gz"')
    bump = story.bump("release/2.9")
    assert bump.verdict.pin_problems == []
    for path, content in files(landed, b"new").items():
        assert story.file(bump, path) == content.encode()


def test_a_bump_that_a_force_push_drops_is_opened_again(tmp_path, serve):
    story = Story(tmp_path, serve)
    service = story.start()
    story.merge(story.fix_triton("l3")[1], "release/3.5")
    before, bump = story.torch.repo.sha("release/2.9"), story.bump("release/2.9")
    story.merge(bump.fix_id, "release/2.9")

    story.torch.repo.branch("release/2.9", before)
    story.refresh()

    assert "dropped" in service.wait(bump.fix_id, "release/2.9", "held").holds
    assert story.bumps("release/2.9") == [bump.fix_id]
