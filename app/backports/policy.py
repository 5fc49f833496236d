"""From the facts about a candidate to the state of its backport. Pure functions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from app.backports import findings
from app.backports.findings import Breach, Judged, Standing
from app.backports.models import CheckState, Origin
from app.backports.states import State
from app.config.policy import Policy
from kernels.report import LoweringReport, Report
from kernels.wording import some

Check = CheckState | Literal["overridden"]


class Consent(NamedTuple):
    """An approval that still counts, and the holds that its maintainer saw."""

    actor: str
    holds: Sequence[str]


@dataclass(frozen=True)
class Facts:
    policy: Policy
    verdicts: Sequence[Judged]
    """The backport's own, then those of the branches that pin its branch."""
    current: bool
    """Whether each is of the commits and contracts that hold now."""
    origin: Origin | None
    pushed: bool
    checks: Mapping[str, Check] = field(default_factory=dict)
    approvals: Sequence[Consent] = ()
    repairs: Sequence[str] = ()
    audit: Report | None = None
    edits: Sequence[str] = ()
    pin_problems: Sequence[str] = ()
    reverted_by: Sequence[str] = ()
    dropped: bool = False


@dataclass(frozen=True)
class Decision:
    state: State
    reason: str
    holds: Sequence[str] = ()
    overridden: bool = False
    merge: bool = False


def decide(facts: Facts) -> Decision:
    if not facts.current:
        return Decision(State.PICKING, "What its verdict rests on has moved.")
    standings = [_standing(judged) for judged in facts.verdicts]
    outside = checks_standing(facts.checks)
    for judged, standing in zip(facts.verdicts, standings, strict=True):
        traded = findings.traded_slowdowns(judged)
        if standing.status == "fail" and (not traded or traded != findings.blocking(judged)):
            return Decision(State.REJECTED, standing.summary)
    if waiting := [judged for judged in facts.verdicts if judged.stage != "done"]:
        state = State.SWEEPING if waiting[0].stage == "sweeping" else State.COMPILING
        return Decision(state, _standing(waiting[0]).summary)
    if outside.status == "fail":
        return Decision(State.REJECTED, outside.summary)
    if unproved := next((each for each in standings if each.status == "inconclusive"), None):
        return Decision(State.INCONCLUSIVE, unproved.summary)
    holds = _unreleased_holds(facts)
    if reasons := [*holds.values(), *_awaited(facts)]:
        return Decision(State.HELD, " ".join(reasons), list(holds))
    if not outside.accepted:
        return Decision(State.CHECKING, outside.summary)
    return _approval(facts, [*standings, outside])


def checks_standing(checks: Mapping[str, Check]) -> Standing:
    def having(state: Check) -> str:
        return ", ".join(name for name in checks if checks[name] == state)

    if failed := having("failure"):
        return Standing("fail", f"Outside checks failed: {failed}. Run them again, or override.")
    if pending := having("pending"):
        return Standing("pending", f"Waiting for outside checks: {pending}.")
    if overridden := having("overridden"):
        return Standing("overridden", f"Outside checks overridden: {overridden}.")
    return Standing("pass", f"Outside checks passed: {having('success')}." if checks else "")


def _standing(judged: Judged) -> Standing:
    standing = findings.standing(judged)
    prefix = f"With {judged.follower}: " if judged.follower and standing.summary else ""
    return Standing(standing.status, prefix + standing.summary)


def _approval(facts: Facts, standings: Sequence[Standing]) -> Decision:
    overridden = any(each.status == "overridden" for each in standings)
    if not facts.pushed:
        return Decision(State.PUSHING, "", overridden=overridden)
    reasons = [each.summary for each in standings]
    if facts.approvals:
        reasons.append(f"Approved by {some(each.actor for each in facts.approvals)}.")
    wanted = facts.policy.auto_merge and not facts.policy.report_only
    vouched = bool(facts.checks or facts.approvals)
    if wanted and not vouched:
        reasons.append("Auto-merge waits for a maintainer, as the policy names no outside check.")
    reason = " ".join(filter(None, reasons))
    return Decision(State.APPROVED, reason, overridden=overridden, merge=wanted and vouched)


def _awaited(facts: Facts) -> Iterator[str]:
    given = len({approval.actor for approval in facts.approvals})
    if given < facts.policy.approvals:
        yield f"It has {given} of the {facts.policy.approvals} approvals that the policy asks for."
    if facts.policy.frozen:
        yield "The branch is frozen."


def _unreleased_holds(facts: Facts) -> dict[str, str]:
    """Each hold that no maintainer has released, with its reason."""
    released = {hold for approval in facts.approvals for hold in approval.holds}
    holds = {hold: reason for hold, reason in _holds(facts) if hold not in released}
    # Only a waiver releases this one, so that it comes back if the slowdown grows.
    if traded := [each for judged in facts.verdicts for each in findings.traded_slowdowns(judged)]:
        holds["slowdown"] = f"A trade-off: {findings.describe_breaches(traded)}."
    return holds


def _holds(facts: Facts) -> Iterator[tuple[str, str]]:
    if facts.origin != "clean":
        who = "A person" if facts.origin == "person" else "cherrygate"
        yield "resolution", f"{who} wrote a part of this. Compare it with upstream's patch."
    for commit in facts.reverted_by:
        yield f"reverted {commit}", f"Upstream reverted it in {commit[:12]}."
    if facts.dropped:
        yield "dropped", "It had landed, and a force push or a revert took it off the branch."
    if facts.pin_problems:
        yield "pins", " ".join(facts.pin_problems)
    for judged in facts.verdicts:
        lowerings = judged.report.lowerings if judged.report else ()
        if lost := some(x.label for x in lowerings if x.rounding_lost):
            hold = f"rounding {judged.follower}".strip()
            yield hold, f"A trade-off: {lost} stays in budget but is no longer correctly rounded."
    reports = [judged.report for judged in facts.verdicts if judged.report]
    if not reports and facts.policy.checks is None and not facts.policy.approvals:
        yield "untested", "Nothing tests this change. Approve it, or name `checks` in the policy."
    yield from _unfixed(facts, [each for report in reports for each in report.lowerings])


def _unfixed(facts: Facts, lowerings: Sequence[LoweringReport]) -> Iterator[tuple[str, str]]:
    """A fix must fix."""
    if facts.edits and lowerings and not any(each.changed for each in lowerings):
        yield (
            "no effect",
            f"It edits {some(facts.edits)} and has no effect: no lowering changes. "
            "Look for a version guard that is false on this branch.",
        )
    for selector in facts.repairs:
        if problem := _unrepaired(selector, lowerings, facts.audit):
            yield f"repairs {selector}", f"It says that it repairs {selector}, but {problem}."


def _unrepaired(
    selector: str, lowerings: Sequence[LoweringReport], audit: Report | None
) -> str | None:
    named = [each for each in lowerings if findings.names(selector, each.key)]
    if not named:
        return "the gate covers no such lowering"
    if not any(each.changed for each in named):
        return "no such lowering changes"
    # An unchanged lowering is not swept, so its findings are those that the audit saw.
    audited = {(each.key, each.fingerprint): each for each in (audit.lowerings if audit else ())}
    seen = (
        each if each.changed else audited.get((each.key, each.fingerprint), each)
        for each in named
        if each.changed or each.fingerprint
    )
    left = [
        Breach(lowering, finding)
        for lowering in seen
        for finding in lowering.findings
        if finding.status != "fixed" and findings.of_named_kind(selector, finding)
    ]
    return f"these findings survive: {findings.describe_breaches(left)}" if left else None
