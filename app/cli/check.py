"""`cherrygate check`: the verdict on one toolchain against another."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli import lowerings as shared
from app.reports.terminal import show
from kernels.artifacts import Artifacts
from kernels.compare import compare
from kernels.errors import InputError, UnavailableError
from kernels.lowering import Manifest
from kernels.plan import plan
from kernels.report import EXIT_STATUS, Report
from kernels.scope import Scope

_PLOTS: Any = {"lowerings": {"__all__": {"accuracy": {"bands"}, "base_accuracy": {"bands"}}}}
_FIELDS = {"targets": "target", "ops": "op", "dtypes": "dtype"}
_SETTINGS = {"frontends": "frontend", "flag_sets": "flag_set"}


def command(
    toolchain: shared.Spec,
    targets: shared.Targets,
    baseline: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Only what is worse than this fails.")
    ] = None,
    ops: shared.Ops = None,
    dtypes: shared.Dtypes = None,
    frontends: shared.Frontends = None,
    flags: shared.FlagSets = None,
    env: shared.Env = None,
    table: shared.Table = None,
    project: shared.Project = None,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="On a CPU, take all 2^32 inputs as a GPU does.")
    ] = False,
    html: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write the report as one page.")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Compile a toolchain's math lowerings, run them over their inputs and give a verdict.

    Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive.
    """
    if html and not html.parent.is_dir():
        raise InputError(f"There is no folder {html.parent} for the report.")
    scope = shared.scope_of(targets, ops, dtypes, frontends, flags, env)
    scope = shared.with_contracts(scope, project)
    try:
        report = _report(toolchain, baseline, scope, table, exhaustive)
    except UnavailableError as error:
        report = Report(toolchain=toolchain, baseline=baseline, problems=(str(error),))
    if as_json:
        typer.echo(report.model_dump_json(indent=2, exclude=_PLOTS))
    else:
        show(report)
    if html:
        from app.reports.html import html as page

        html.write_text(page(report), encoding="utf-8")
    raise typer.Exit(EXIT_STATUS[report.verdict])


def _report(
    toolchain: str, baseline: str | None, scope: Scope, table: Path | None, exhaustive: bool
) -> Report:
    candidate = shared.folder_of(toolchain)
    base = shared.folder_of(baseline) if baseline else None
    if candidate:
        scope, to_compile = _scopes_for_folder(toolchain, candidate.manifest, scope)
    else:
        to_compile, candidate = scope, shared.compiled(toolchain, scope, table)
    if baseline is not None:
        base = base or shared.compiled(baseline, to_compile, table)
        base = _paired(base, candidate.manifest)

    report = compare(scope, candidate.manifest, base.manifest if base else None)
    if not any(each.needs_sweep for each in report.lowerings):
        return report
    from kernels.check import check  # NumPy and LLVM load only when something has to run.

    with shared.progress_bars() as progress:
        return check(scope, candidate, base, exhaustive=exhaustive, progress=progress)


def _scopes_for_folder(folder: str, manifest: Manifest, asked: Scope) -> tuple[Scope, Scope]:
    """What to judge, with the settings that the folder was compiled under; and just its part."""
    if asked.env and asked.env != manifest.env:
        raise InputError(f"{folder} was compiled with other --env settings: {manifest.env}.")

    def held(field: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(getattr(each.probe, field) for each in manifest.lowerings))

    unset = {
        name: held(field) for name, field in _SETTINGS.items() if name not in asked.model_fields_set
    }
    scope = asked.model_copy(update={**unset, "env": manifest.env})
    plan(scope)
    for name, field in (_FIELDS | _SETTINGS).items():
        if missing := sorted(set(getattr(scope, name)) - set(held(field))):
            raise InputError(f"{folder} holds nothing for {', '.join(missing)}. Compile it again.")
    probes = set(plan(scope)) & {each.probe for each in manifest.lowerings}
    part = {
        name: tuple({getattr(probe, field) for probe in probes}) for name, field in _FIELDS.items()
    }
    return scope, scope.model_copy(update=part if probes else {})


def _paired(base: Artifacts, candidate: Manifest) -> Artifacts:
    """A folder may hold only part of the catalogue. Then the base's other lowerings are moot."""
    probes = {each.probe for each in candidate.lowerings}
    kept = [e for e in base.manifest.lowerings if e.probe in probes or e.probe.frontend == "file"]
    return Artifacts(base.manifest.model_copy(update={"lowerings": tuple(kept)}), base.store)
