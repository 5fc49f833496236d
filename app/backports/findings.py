"""What a report means under a policy and some waivers. Pure functions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from app.backports.models import Stage, Waiver
from app.config.policy import Policy
from kernels.report import Finding, Kind, LoweringReport, Report
from kernels.report import Verdict as Outcome
from kernels.wording import some

KINDS: tuple[str, ...] = get_args(Kind)
_TIMING_NOISE = 1.03


class Breach(NamedTuple):
    lowering: LoweringReport
    finding: Finding


@dataclass(frozen=True)
class Judged:
    """A verdict, with what people decided about it."""

    policy: Policy
    stage: Stage
    outcome: Outcome | None = None
    summary: str = ""
    report: Report | None = None
    waivers: Sequence[Waiver] = ()
    overridden: bool = False
    follower: str = ""
    """The branch of another project that it was reached on, if not the backport's own."""


@dataclass(frozen=True)
class Standing:
    status: Literal["pending", "pass", "waived", "overridden", "fail", "inconclusive"]
    summary: str

    @property
    def accepted(self) -> bool:
        return self.status in ("pass", "waived", "overridden")


def names(selector: str, lowering_key: str) -> bool:
    """Whether the key has each word of a selector such as `gfx942/tanh`. Kinds are passed over."""
    words = {word for word in selector.split("/") if word and word not in KINDS}
    return words <= set(lowering_key.split("/"))


def of_named_kind(selector: str, finding: Finding) -> bool:
    kinds = set(selector.split("/")).intersection(KINDS)
    return not kinds or finding.kind in kinds


def describe_breaches(breaches: Iterable[Breach]) -> str:
    return some(f"{finding.kind} in {lowering.label}" for lowering, finding in breaches)


def covers(waiver: Waiver, breach: Breach) -> bool:
    """A waiver is void once its finding has grown."""
    lowering, finding = breach
    slack = _TIMING_NOISE if finding.kind == "slowdown" else 1
    return (
        (waiver.lowering, waiver.kind) == (lowering.key, finding.kind)
        and finding.count <= waiver.count
        and finding.severity <= waiver.severity * slack
    )


def blocking(judged: Judged) -> list[Breach]:
    """The new findings that no waiver covers."""
    if not judged.report or judged.report.verdict != "fail":
        return []
    breaches = (
        Breach(lowering, finding)
        for lowering in judged.report.lowerings
        for finding in lowering.with_status("new")
    )
    return [each for each in breaches if not any(covers(w, each) for w in judged.waivers)]


def traded_slowdowns(judged: Judged) -> list[Breach]:
    """The blocking slowdowns that come with a fixed finding, or under an opt-in flag."""
    lowerings = judged.report.lowerings if judged.report else ()
    repaired = {lowering.op for lowering in lowerings if lowering.with_status("fixed")}
    return [
        each
        for each in blocking(judged)
        if each.finding.kind == "slowdown"
        and (each.lowering.op in repaired or each.lowering.flag_set != "default")
    ]


def gaps(report: Report, policy: Policy) -> list[str]:
    """What the run did not prove, and what it proved on weaker evidence than the policy asks."""
    swept = [each for each in report.lowerings if each.evidence in ("native", "emulated")]
    emulated = some(each.label for each in swept if each.evidence == "emulated")
    sampled = some(
        each.label for each in swept if each.enumerable and each.coverage != "exhaustive"
    )
    if emulated and policy.evidence == "native":
        return [
            *report.gaps,
            f"The policy asks for native evidence, and {emulated} only ran emulated. "
            'Start a worker on that GPU, or set evidence = "emulated" in the policy.',
        ]
    if sampled and policy.coverage == "exhaustive":
        return [*report.gaps, f"The policy asks for every input, and {sampled} ran on a sample."]
    return report.gaps


def conclude(report: Report, policy: Policy) -> tuple[Outcome, str]:
    """The verdict and its summary, before any waiver or override."""
    if report.verdict != "fail" and (missing := gaps(report, policy)):
        return "inconclusive", " ".join(missing[:3])
    return report.verdict, report.summary


def standing(judged: Judged) -> Standing:
    if judged.stage != "done" or not judged.outcome:
        return Standing("pending", judged.summary)
    if not judged.report:
        return Standing(judged.outcome, judged.summary)
    if breaches := blocking(judged):
        return Standing("fail", f"New findings: {describe_breaches(breaches)}.")
    if missing := " ".join(gaps(judged.report, judged.policy)[:3]):
        if judged.overridden:
            return Standing("overridden", f"Overridden, not proved. {missing}")
        return Standing("inconclusive", missing)
    if judged.report.verdict == "fail":
        return Standing("waived", f"Waived. {judged.summary}")
    return Standing("pass", judged.summary)
