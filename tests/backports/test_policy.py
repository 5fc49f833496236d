"""The policy and the transition table, which are pure."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.backports.findings import Judged, conclude
from app.backports.models import Waiver
from app.backports.policy import Consent, Facts, decide
from app.backports.states import GATED, TRANSITIONS, State, Trigger, allows, following
from app.config.policy import Policy
from app.errors import ConflictError
from kernels.contracts import Contract
from kernels.report import Finding, LoweringReport, Report

NAN = Finding(kind="nan", status="new", count=10, severity=2)
SLOW = Finding(kind="slowdown", status="new", count=1, severity=1.3)
FIXED = Finding(kind="subnormal", status="fixed", count=5)


def lowering(*findings, **fields):
    swept = {
        "op": "tanh",
        "dtype": "fp32",
        "target": "gfx942",
        "expression": "tanh(x)",
        "fingerprint": "after",
        "base_fingerprint": "before",
        "contract": Contract(reference="tanh(x)", source="a test"),
        "evidence": "native",
        "coverage": "exhaustive",
        "enumerable": True,
        "inputs": 2**32,
    }
    return LoweringReport(findings=findings, **swept | fields)


def judged(*lowerings, policy=None, **fields):
    policy, report = policy or Policy(), Report(toolchain="triton", lowerings=lowerings)
    return Judged(policy, "done", *conclude(report, policy), report, **fields)


def facts(*verdicts, **fields):
    clean = Facts(verdicts[0].policy, verdicts, current=True, origin="clean", pushed=True)
    return replace(clean, **fields)


def waiver(finding, **fields):
    size = {"count": finding.count, "severity": finding.severity}
    return Waiver(kind=finding.kind, **{"lowering": lowering().key} | size | fields)


@pytest.mark.parametrize(
    ("swept", "policy", "state"),
    [
        (lowering(), {}, "approved"),
        (lowering(evidence="emulated"), {}, "inconclusive"),
        (lowering(evidence="emulated"), {"evidence": "emulated"}, "approved"),
        (lowering(NAN, evidence="emulated", coverage="sampled"), {}, "rejected"),
        (lowering(coverage="sampled"), {}, "inconclusive"),
        (lowering(coverage="sampled"), {"coverage": "sampled"}, "approved"),
        (lowering(coverage="sampled", enumerable=False), {}, "approved"),
        (lowering(evidence="compiled", unproven="No worker."), {}, "inconclusive"),
    ],
)
def test_evidence_counts_where_the_policy_accepts_it(swept, policy, state):
    assert decide(facts(judged(swept, policy=Policy(**policy)))).state == state


@pytest.mark.parametrize(
    ("waived", "state"),
    [
        (waiver(NAN), "approved"),
        (waiver(NAN, count=11), "approved"),
        (waiver(NAN, count=9), "rejected"),
        (waiver(NAN, severity=1.99), "rejected"),
        (waiver(NAN, lowering=lowering(dtype="fp16").key), "rejected"),
    ],
)
def test_a_waiver_is_void_if_the_finding_grows_or_is_another(waived, state):
    assert decide(facts(judged(lowering(NAN), waivers=[waived]))).state == state


def test_a_waiver_closes_no_gap_and_an_override_hides_no_finding():
    parts = lowering(NAN), lowering(op="exp", evidence="compiled", unproven="No worker.")
    assert decide(facts(judged(*parts, waivers=[waiver(NAN)]))).state == "inconclusive"
    assert decide(facts(judged(*parts, overridden=True))).state == "rejected"
    assert decide(facts(judged(*parts, waivers=[waiver(NAN)], overridden=True))).overridden


@pytest.mark.parametrize(
    ("lowerings", "state"),
    [
        ([lowering(SLOW)], "rejected"),
        ([lowering(SLOW, FIXED)], "held"),
        ([lowering(SLOW, flag_set="no-fusion")], "held"),
        ([lowering(SLOW), lowering(FIXED, op="exp")], "rejected"),
        ([lowering(SLOW, FIXED, NAN)], "rejected"),
    ],
)
def test_a_slowdown_is_a_trade_off_only_with_a_repair_or_under_a_flag(lowerings, state):
    earlier = [Consent("maria", ["slowdown"])]
    assert decide(facts(judged(*lowerings), approvals=earlier)).state == state


def test_a_finding_survives_in_a_named_lowering_that_the_fix_left_alone():
    untouched = {"dtype": "fp16", "fingerprint": "same"}
    verdict = judged(
        lowering(FIXED), lowering(base_fingerprint="same", evidence="unchanged", **untouched)
    )
    audit = Report(toolchain="triton", lowerings=(lowering(NAN, **untouched),))

    def reason(selector):
        return decide(facts(verdict, repairs=[selector], audit=audit)).reason

    assert "survive: nan in tanh (fp16, gfx942)" in reason("tanh")
    assert "covers no such lowering" in reason("tnah")
    assert reason("tanh/fp32").startswith("No new findings")


def test_a_follower_that_breaks_rejects_the_backport():
    decision = decide(facts(judged(lowering()), judged(lowering(NAN), follower="pytorch 2.9")))
    assert decision.state == "rejected"
    assert decision.reason.startswith("With pytorch 2.9: New findings: nan")


any_policy = st.builds(
    Policy,
    evidence=st.sampled_from(["native", "emulated"]),
    approvals=st.integers(0, 1),
    auto_merge=st.booleans(),
    report_only=st.booleans(),
)
any_lowering = st.builds(
    lambda findings, evidence: lowering(*findings, evidence=evidence),
    st.lists(st.sampled_from([NAN, SLOW, FIXED]), max_size=1),
    st.sampled_from(["native", "emulated"]),
)


@given(
    any_policy,
    any_lowering,
    st.sampled_from(["done", "sweeping"]),
    st.sampled_from(["clean", "proposal"]),
    st.dictionaries(st.just("ci"), st.sampled_from(["success", "pending", "failure"])),
    st.lists(st.builds(Consent, st.just("maria"), st.just(["resolution"])), max_size=1),
    st.booleans(),
)
def test_approval_needs_everything(policy, swept, stage, origin, checks, approvals, current):
    verdict = replace(judged(swept, policy=policy), stage=stage)
    decision = decide(
        facts(verdict, origin=origin, checks=checks, approvals=approvals, current=current)
    )

    proved = not swept.with_status("new") and swept.evidence in ("native", policy.evidence)
    agreed = approvals or (origin == "clean" and not policy.approvals)
    good = current and stage == "done" and proved and agreed and {*checks.values()} <= {"success"}
    assert (decision.state == "approved") == bool(good)
    merges = policy.auto_merge and not policy.report_only and (checks or approvals)
    assert decision.merge == bool(good and merges)


def test_only_a_decision_on_a_candidate_enters_approved():
    ways = [trigger for trigger, (_, targets) in TRANSITIONS.items() if State.APPROVED in targets]
    assert ways == [Trigger.DECIDE]
    assert {state for state in State if allows(state, Trigger.DECIDE)} == GATED


def test_merged_stays_merged_until_the_branch_loses_it():
    assert [trigger for trigger in Trigger if allows(State.MERGED, trigger)] == [Trigger.LOSE]
    with pytest.raises(ConflictError, match="Cannot retry this backport: its state is merged"):
        following(State.MERGED, Trigger.RETRY)
