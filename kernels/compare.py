"""Pairs the lowerings of base and candidate, and settles those that need no device."""

from kernels.lowering import Failure, Kernel, Lowering, Manifest, Probe
from kernels.plan import contract_of, op_of, plan
from kernels.report import Finding, LoweringReport, Report, Status
from kernels.scope import Scope
from kernels.signature import Signature


def compare(scope: Scope, candidate: Manifest, base: Manifest | None) -> Report:
    """A report in which each lowering that must be swept is still `unproven`."""
    after = {each.probe: each for each in candidate.lowerings}
    before = {each.probe: each for each in base.lowerings} if base else {}
    probes = plan(scope)
    reports = [
        _settle(scope, probe, after.get(probe), before.get(probe))
        for probe in probes
        if probe in after or probe in before
    ]
    return Report(
        toolchain=candidate.toolchain,
        baseline=base.toolchain if base else None,
        lowerings=tuple(reports),
        problems=_blind_spots(scope, probes, reports),
    )


def _settle(
    scope: Scope, probe: Probe, candidate: Lowering | None, base: Lowering | None
) -> LoweringReport:
    fingerprint, base_fingerprint = _fingerprint(candidate), _fingerprint(base)
    findings, unproven = _compile_findings(scope, probe, candidate, base), None
    if fingerprint and fingerprint != base_fingerprint:
        unproven = f"Changed lowerings for {probe.target} have not been swept."
    elif not candidate and not findings:
        unproven = f"{probe.op} was not compiled for {probe.dtype} on {probe.target}."
    unchanged = base and candidate and fingerprint == base_fingerprint
    return LoweringReport(
        **probe.model_dump(),
        expression=candidate.source.expression if candidate else "",
        base_expression=base.source.expression if base else None,
        fingerprint=fingerprint,
        base_fingerprint=base_fingerprint,
        contract=contract_of(scope, probe),
        evidence="unchanged" if unchanged else "compiled",
        enumerable=Signature.of(op_of(scope, probe), probe.dtype).enumerable,
        findings=findings,
        unproven=unproven,
    )


def _fingerprint(lowering: Lowering | None) -> str | None:
    return lowering.result.fingerprint if lowering and isinstance(lowering.result, Kernel) else None


def _compile_findings(
    scope: Scope, probe: Probe, candidate: Lowering | None, base: Lowering | None
) -> tuple[Finding, ...]:
    def found(status: Status, message: str) -> tuple[Finding, ...]:
        return (Finding(kind="compile", status=status, count=1, message=message),)

    before = base.result if base else None
    if not candidate:
        if probe.frontend != "file":
            return ()
        status: Status = "new" if isinstance(before, Kernel) else "inherited"
        return found(status, "The table no longer has this lowering.")
    after = candidate.result
    if isinstance(after, Kernel):
        return found("fixed", before.message) if isinstance(before, Failure) else ()
    if before is None:
        # The catalogue has ops that a release never offered. That is no fault, unless asked for.
        return found("inherited" if after.lacking and not scope.ops else "new", after.message)
    worse = isinstance(before, Kernel) or (before.lacking and not after.lacking)
    return found("new" if worse else "inherited", after.message)


def _blind_spots(
    scope: Scope, probes: list[Probe], reports: list[LoweringReport]
) -> tuple[str, ...]:
    """A part of the scope that could never show a change must not hide behind the rest."""

    def lane(probe: Probe) -> str:
        return f"{probe.target} with the {probe.frontend} front end and {probe.flag_set} flags"

    seen = {lane(each) for each in reports if each.fingerprint or each.base_fingerprint}
    if not seen:
        return ()
    blind = [name for name in dict.fromkeys(map(lane, probes)) if name not in seen]
    absent = [name for name in scope.ops if all(each.op != name for each in reports)]
    return (
        *(f"Nothing compiled for {name}." for name in blind),
        *(f"The table of lowerings has no {name}." for name in absent),
    )
