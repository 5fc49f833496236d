"""The rules of the gate, on real compilers and emulated sweeps."""

import pytest

from app.backports import actions, facts, tasks, verdicts
from app.backports.branches import active_branches
from app.backports.models import Backport
from app.db import reading
from app.errors import ConflictError
from app.jobs.leases import Dispatcher
from kernels.report import Finding
from tests.backports import by_hand
from tests.backports.library import EMULATED, FAST, TANH, Library, table
from tests.fixtures.servers import eventually
from workers.offers import Device, Grade, Offer

OLD, NEW = "release/1.0", "release/2.0"
FIXED_TRITON = {"triton.txt": "3.6.0\n"}


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


def kinds(report, status):
    return {finding.kind for each in report.lowerings for finding in each.with_status(status)}


def moved(service, library, fix, files):
    """The backport once it has been gated against a new tip."""
    tip = library.repo.commit(files, on=NEW)
    service.refresh()
    return service.wait(fix, NEW, until=lambda backport: backport.base == tip)


def test_new_findings_reject_until_each_is_waived_on_that_branch(start, library):
    service = start(library.config(approximate=NEW))
    fix = service.request(library.upstream.commit(table(FAST)))
    rejected, strict = service.wait(fix, NEW), service.wait(fix, OLD)
    assert (rejected.state, rejected.verdict.outcome) == ("rejected", "fail")
    assert kinds(rejected.verdict.report, "new") == {"nan", "zero_sign"}
    assert "accuracy" in kinds(strict.verdict.report, "new")
    assert rejected.head_branch not in library.repo.branches()
    with pytest.raises(ConflictError, match="Only an inconclusive verdict"):
        service.act(actions.override, rejected, "Ship it")
    with pytest.raises(ConflictError, match="nothing to waive"):
        service.act(actions.waive, rejected, "Typo", lowering="sm_90/tanh")
    with pytest.raises(ConflictError, match="The candidate is now"):
        service.act(actions.waive, rejected, "Seen before a push", commit="0123456")

    service.act(actions.waive, rejected, "Inputs are clamped", kind="nan", branches=["1.0"])
    assert service.backport(fix, NEW).reason == "New findings: zero_sign in tanh (fp32, gfx942)."
    service.act(actions.waive, rejected.verdict, "Nobody divides by it", lowering="gfx942/tanh")

    assert service.wait(fix, NEW, "approved").reason.startswith("Waived.")
    still = service.backport(fix, OLD)
    assert still.state == "rejected"
    assert "nan" not in still.reason
    assert "zero_sign" in still.reason


def test_emulated_evidence_approves_only_by_policy_or_by_override(start, library):
    service = start(library.config(policy=""))
    fix = service.request(library.upstream.commit(table(FAST) | FIXED_TRITON), [NEW])
    backport = service.wait(fix, NEW)
    assert (backport.state, backport.verdict.outcome) == ("inconclusive", "inconclusive")
    assert "asks for native evidence" in backport.reason
    service.act(actions.approve, backport)
    assert service.backport(fix, NEW).state == "inconclusive"

    service.act(actions.override, backport, "Ran it on an MI300 by hand")
    overridden = service.wait(fix, NEW, "approved")
    assert overridden.overridden
    assert overridden.verdict.outcome == "inconclusive"
    assert moved(service, library, fix, {"README": "moved\n"}).state == "inconclusive"

    approved = start(library.config()).wait(fix, NEW, "approved")
    assert (approved.overridden, approved.verdict.pins) == (False, {"triton": "3.6.0"})
    assert set(approved.verdict.timings) >= {"queued", "compiling"}


def test_a_worker_with_better_evidence_restarts_an_inconclusive_verdict(start, library):
    def join(name, target):
        device = Device(name=name, targets={target: Grade.NATIVE})
        Dispatcher().register(Offer(name=name, sandboxed=True, devices=(device,)))
        tasks.repair()

    service = start(library.config(policy=""))
    fix = service.request(library.upstream.commit(table(FAST) | FIXED_TRITON), [NEW])
    service.wait(fix, NEW, "inconclusive")
    join("H100", "sm_90")
    assert service.backport(fix, NEW).verdict.attempt == 1

    join("MI300", "gfx942")
    assert service.wait(fix, NEW, "sweeping").verdict.attempt == 2


def test_an_edit_with_no_effect_is_held_and_its_approval_lasts_while_the_code_does(start, library):
    service = start(library.config())
    guarded = table(f'{FAST}" if (3, 5) > (3, 5) else "{TANH}')
    fix = service.request(library.upstream.commit(guarded), [NEW])
    held = service.wait(fix, NEW)
    assert held.holds == ["no effect"]
    service.act(actions.approve, held, "The pin moves next week")

    assert moved(service, library, fix, {"README": "moved\n"}).state == "approved"
    assert moved(service, library, fix, table(third="x * (1 / 3)")).holds == ["no effect"]


def test_losing_correct_rounding_within_budget_is_held(start, library):
    service = start(library.config())
    fix = service.request(library.upstream.commit(table(third="x * (1 / 3)")), [NEW])

    held = service.wait(fix, NEW)

    assert (held.state, held.verdict.outcome, held.holds) == ("held", "pass", ["rounding"])


def test_approving_a_slowdown_that_comes_with_a_repair_records_a_waiver(idle_service, tmp_path):
    library = Library(tmp_path, FAST)
    service = idle_service.configure(library.config())
    fix = service.request(library.upstream.commit(FIXED_TRITON), [NEW])

    def slower(job):
        """Only a GPU times kernels, so the slowdown is planted in a real report."""
        outcome = by_hand.work(job)
        if not outcome.report:
            return outcome
        slow = Finding(kind="slowdown", status="new", count=1, severity=1.4)
        planted = tuple(
            each.model_copy(update={"findings": (*each.findings, slow)})
            if each.op == "tanh"
            else each
            for each in outcome.report.lowerings
        )
        report = outcome.report.model_copy(update={"lowerings": planted})
        return outcome.model_copy(update={"report": report})

    tasks.advance(service.backport(fix, NEW).id)
    by_hand.finish_verdicts(slower)
    held = service.backport(fix, NEW)
    assert (held.state, held.holds) == ("held", ["slowdown"])
    service.act(actions.approve, held, "Right beats fast")
    tasks.advance(held.id)

    assert service.backport(fix, NEW).state == "approved"
    with reading() as session:
        backport = session.get(Backport, held.id)
        [waiver] = facts.waivers_of(session, backport.verdict, backport)
    assert (waiver.actor, waiver.reason, waiver.severity) == ("maria", "Right beats fast", 1.4)


def test_an_audit_shows_what_has_shipped_and_a_fix_must_repair_it(start, tmp_path):
    library = Library(tmp_path, FAST, branches=[NEW])
    service = start(library.config(EMULATED + "auto_merge = true", audit=True))

    def audit():
        with reading() as session:
            found = [verdicts.latest_audit(session, b) for b in active_branches(session, "lib")]
            return found and found[0].report and found[0]

    shipped = eventually(audit)
    assert (shipped.head, shipped.outcome) == (library.repo.sha(NEW), "fail")
    assert "nan" in kinds(shipped.report, "new")

    start = library.upstream.sha("main")
    idle, partial, real = (
        service.request(library.upstream.commit(files, parents=[start]), repairs=["tanh/nan"])
        for files in ({"README": "fixed\n"}, table(f"{FAST} * 0.9999999"), FIXED_TRITON)
    )
    assert "no such lowering changes" in service.wait(idle, NEW, "held").reason
    assert "findings survive: nan in tanh" in service.wait(partial, NEW).reason
    approved = service.wait(real, NEW, "approved")
    assert "nan" in kinds(approved.verdict.report, "fixed")
    assert "Auto-merge waits for a maintainer" in approved.reason

    for fix in (idle, partial):
        service.act(actions.cancel, service.backport(fix, NEW))
    service.act(actions.approve, approved)
    service.wait(real, NEW, "merged")
    service.refresh()
    assert audit().id == shipped.id

    tip = library.repo.commit({"README": "pushed past the gate\n"}, on=NEW)
    service.refresh()
    assert (eventually(audit).head, audit().outcome) == (tip, "pass")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"triton.txt": None}, "has no triton.txt"),
        ({"table.py": None}, "has no table.py"),
        ({"table.py": "import os\nos.abort()\n"}, "The candidate was not compiled"),
    ],
)
def test_what_cannot_be_compiled_is_inconclusive_and_can_be_retried(start, library, files, cause):
    service = start(library.config())
    fix = service.request(library.upstream.commit(files), [NEW])
    first = service.wait(fix, NEW)
    assert first.state == "inconclusive"
    assert cause in first.reason

    service.act(actions.retry, first)

    again = service.wait(fix, NEW, "inconclusive")
    assert (again.verdict.id, again.verdict.attempt) == (first.verdict.id, 2)
