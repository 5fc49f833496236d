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
    reports = [
        _settle(scope, probe, after.get(probe), before.get(probe))
        for probe in plan(scope)
        if probe in after or probe in before
    ]
    return Report(
        toolchain=candidate.toolchain,
        baseline=base.toolchain if base else None,
        lowerings=tuple(reports),
        problems=_blind_spots(scope, reports),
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
    return found("new" if isinstance(before, Kernel) else "inherited", after.message)


def _blind_spots(scope: Scope, reports: list[LoweringReport]) -> tuple[str, ...]:
    """Where one target or front end compiled nothing, the others must not make up a pass."""
    compiled = [each for each in reports if each.fingerprint or each.base_fingerprint]
    if not compiled:
        return ()
    blind = [
        *(name for name in scope.targets if all(each.target != name for each in compiled)),
        *(
            f"the {name} front end"
            for name in scope.frontends
            if all(each.frontend != name for each in compiled)
        ),
    ]
    return tuple(f"Nothing compiled for {name}." for name in blind)
