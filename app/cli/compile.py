"""`cherrygate compile`: write a toolchain's lowerings to a folder, for `check` elsewhere."""

import json
from pathlib import Path
from typing import Annotated

import typer

from app.cli import lowerings as shared
from kernels.artifacts import MANIFEST
from kernels.errors import InputError, UnavailableError
from kernels.lowering import Failure


def command(
    toolchain: shared.Spec,
    targets: shared.Targets,
    out: Annotated[Path, typer.Option("--out", "--output", "-o", help="The folder to write.")],
    ops: shared.Ops = None,
    dtypes: shared.Dtypes = None,
    frontends: shared.Frontends = None,
    flags: shared.FlagSets = None,
    env: shared.Env = None,
    table: shared.Table = None,
    project: shared.Project = None,
    as_json: shared.Json = False,
) -> None:
    """Compile a toolchain's lowerings into a folder that `check` takes as a SPEC. Needs no GPU.

    Exit status: 0 written, 1 written but the compiler broke on some, 2 bad input, 3 nothing
    compiled.
    """
    if (out / MANIFEST).exists():
        shared.folder_of(str(out))  # Only one of our own manifests may be replaced.
    elif out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    scope = shared.scope_of(targets, ops, dtypes, frontends, flags, env)
    scope = shared.with_contracts(scope, project)
    artifacts = shared.compiled(toolchain, scope, table)
    artifacts.save(out)

    lowerings = artifacts.manifest.lowerings
    failures = {
        each.probe.key: each.result for each in lowerings if isinstance(each.result, Failure)
    }
    broken = {key: failure for key, failure in failures.items() if not failure.lacking}
    count = len(lowerings) - len(failures)
    if as_json:
        listed = [{"lowering": key, **failure.model_dump()} for key, failure in failures.items()]
        typer.echo(
            json.dumps({"folder": str(out), "compiled": count, "failures": listed}, indent=2)
        )
    else:
        lacking = len(failures) - len(broken)
        typer.echo(
            f"Wrote {count} lowerings to {out}. The toolchain does not offer {lacking} more."
        )
    if not count:
        cause = next((failure.message for failure in failures.values()), "")
        raise UnavailableError(f"Nothing compiled. {cause}")
    for key, failure in broken.items():
        typer.echo(f"{key} does not compile: {failure.message}", err=True)
    raise typer.Exit(1 if broken else 0)
