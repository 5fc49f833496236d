"""A verdict and everything that it rests on."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import ConfigDict, computed_field

from kernels.contracts import Contract
from kernels.lowering import Probe
from kernels.model import Model
from kernels.wording import some

Verdict = Literal["pass", "fail", "inconclusive"]
Evidence = Literal["native", "emulated", "unchanged", "compiled"]
Coverage = Literal["exhaustive", "sampled", "none"]
Status = Literal["new", "inherited", "fixed"]
Kind = Literal[
    "compile", "nan", "infinity", "zero_sign", "subnormal", "accuracy", "range", "slowdown"
]

EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "fail": 1, "inconclusive": 3}


class Example(Model):
    """One failing input, as bit patterns. For a `fixed` finding, `got` is the base's result."""

    inputs: tuple[str, ...]
    got: str
    expected: str
    decimal: str
    """The same as a sentence, such as `44.36142 gives nan, expected 1.0`."""


class Finding(Model):
    kind: Kind
    status: Status
    count: int
    examples: tuple[Example, ...] = ()
    """The first is the failing input of least magnitude."""
    severity: float = 0
    """The worst error in ulp, or for a slowdown the ratio of times. With `count`, its size."""
    message: str = ""


class Band(Model):
    """What a sweep saw for first inputs from `low` to `high`."""

    low: float
    high: float
    worst_ulp: float
    """Among finite results."""
    breaches: dict[Kind, int]


class Accuracy(Model):
    """How one side of a sweep did, breach or not."""

    worst_ulp: float
    misrounded: int
    """Finite results more than half an ulp from the true value."""
    bands: tuple[Band, ...] = ()
    """In rising order. Kept only for a lowering that has findings."""


class LoweringReport(Probe):
    expression: str
    base_expression: str | None = None
    fingerprint: str | None = None
    base_fingerprint: str | None = None
    """None where that side has no code."""
    contract: Contract
    evidence: Evidence
    coverage: Coverage = "none"
    enumerable: bool
    """Whether there are at most 2^32 inputs, so that a sweep can be exhaustive."""
    inputs: int = 0
    device: str | None = None
    findings: tuple[Finding, ...] = ()
    changed_outputs: int | None = None
    accuracy: Accuracy | None = None
    base_accuracy: Accuracy | None = None
    unproven: str | None = None
    """Why a lowering that had to run did not."""
    assembly_diff: str | None = None
    reproducer: str | None = None
    """A stand-alone script with each finding's first input. Both come only with findings."""

    @property
    def changed(self) -> bool:
        return self.fingerprint != self.base_fingerprint

    @property
    def needs_sweep(self) -> bool:
        return self.fingerprint is not None and self.changed

    @property
    def rounding_lost(self) -> bool:
        """The base rounded every result correctly, and the candidate does not."""
        before, after = self.base_accuracy, self.accuracy
        return bool(before and after and not before.misrounded and after.misrounded)

    def with_status(self, status: Status) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == status]


class Report(Model):
    """The verdict is derived from the lowerings each time, so a stored one cannot disagree."""

    model_config = ConfigDict(extra="ignore")

    toolchain: str
    baseline: str | None = None
    lowerings: tuple[LoweringReport, ...] = ()
    problems: tuple[str, ...] = ()
    """What kept a whole toolchain or target from being judged."""

    @property
    def _compiled_anything(self) -> bool:
        return any(each.fingerprint or each.base_fingerprint for each in self.lowerings)

    @property
    def gaps(self) -> list[str]:
        """Each reason why the run proves less than it had to. Waiving findings closes none."""
        reasons = [*self.problems, *(each.unproven for each in self.lowerings if each.unproven)]
        if not reasons and not self._compiled_anything:
            messages = (finding.message for each in self.lowerings for finding in each.findings)
            reasons = [f"Nothing compiled. {next(messages, '')}".strip()]
        return list(dict.fromkeys(reasons))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        if self._compiled_anything and any(each.with_status("new") for each in self.lowerings):
            return "fail"
        return "inconclusive" if self.gaps else "pass"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        if self.verdict == "inconclusive":
            return " ".join(self.gaps[:3])
        if self.verdict == "fail":
            return f"New findings: {self._name_findings('new')}."
        swept = [each for each in self.lowerings if each.inputs]
        if not swept:
            absent = sum(not each.fingerprint for each in self.lowerings)
            aside = f", but for {absent} that compile on neither side" if absent else ""
            return f"Every lowering is unchanged{aside}. Nothing else in the change was tested."
        how = "; ".join(sorted({f"{each.evidence}, {each.coverage}" for each in swept}))
        fixed = self._name_findings("fixed")
        counts = f"{len(swept)} of {len(self.lowerings)} lowerings swept"
        return f"No new findings, with {counts} ({how}).{f' Fixed: {fixed}.' if fixed else ''}"

    def _name_findings(self, status: Status) -> str:
        return some(
            f"{finding.kind} in {each.label}"
            for each in self.lowerings
            for finding in each.with_status(status)
        )

    def updated(self, parts: Iterable["Report"]) -> Self:
        """This report with its lowerings replaced by those that the parts swept."""
        parts = list(parts)
        swept = {each.key: each for part in parts for each in part.lowerings}
        return self.model_copy(
            update={
                "lowerings": tuple(swept.get(each.key, each) for each in self.lowerings),
                "problems": (*self.problems, *(text for part in parts for text in part.problems)),
            }
        )
