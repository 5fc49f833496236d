"""What `check` and `compile` share: their options, and getting artifacts from a SPEC."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, get_args

import rich.progress
import typer
from rich.console import Console

from kernels.artifacts import Artifacts
from kernels.compile import compile_scope
from kernels.errors import InputError
from kernels.progress import Progress
from kernels.scope import Frontend, Scope
from workers.toolchains import from_spec

Names = list[str] | None
Spec = Annotated[
    str,
    typer.Option(
        "--toolchain",
        metavar="SPEC",
        help="Requirements such as triton==3.5.1, a wheel, a Python interpreter, or a folder"
        " written by `cherrygate compile`.",
    ),
]
Targets = Annotated[list[str], typer.Option("--target", help="Such as gfx942 or sm_90.")]
Ops = Annotated[Names, typer.Option("--op", help="Such as libdevice.tanh or div. Default: all.")]
Dtypes = Annotated[Names, typer.Option("--dtype", help="fp16, bf16, fp32 or fp64. Default: all.")]
Frontends = Annotated[Names, typer.Option("--frontend", help="triton (default), inductor or file.")]
FlagSets = Annotated[
    Names, typer.Option("--flags", help="A flag set, such as no-fusion or fast-math.")
]
Env = Annotated[
    Names,
    typer.Option("--env", metavar="NAME=VALUE", help="For the compiler, which inherits none."),
]
Table = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="The Python file for the `file` front end."),
]
Project = Annotated[
    str | None,
    typer.Option(help="Use this project's own ops and contracts, from cherrygate.toml."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def scope_of(
    targets: Sequence[str], ops: Names, dtypes: Names, frontends: Names, flags: Names, env: Names
) -> Scope:
    for name in frontends or ():
        if name not in get_args(Frontend):
            raise InputError(f"Unknown front end {name!r}. Choose triton, inductor or file.")
    for setting in env or ():
        if not re.match(r"[A-Za-z_]\w*=", setting, re.ASCII):
            raise InputError(f"--env takes NAME=VALUE, not {setting!r}.")
    given = {"ops": ops, "dtypes": dtypes, "frontends": frontends, "flag_sets": flags}
    return Scope.model_validate(
        {name: value for name, value in given.items() if value}
        | {"targets": targets, "env": dict(setting.split("=", 1) for setting in env or ())}
    )


def with_contracts(scope: Scope, project: str | None) -> Scope:
    if project is None:
        return scope
    from app.config.file import config

    lowerings = config().project(project).lowerings
    if not lowerings:
        raise InputError(f"The project {project} has no `lowerings` section.")
    own = {name: getattr(lowerings, name) for name in ("custom_ops", "overrides", "slowdown")}
    return scope.model_copy(update=own)


def folder_of(spec: str) -> Artifacts | None:
    folder = Path(spec).expanduser()
    return Artifacts.load(folder) if spec and folder.is_dir() else None


def compiled(spec: str, scope: Scope, table: Path | None) -> Artifacts:
    if "file" in scope.frontends and not table:
        raise InputError("The `file` front end needs --table.")
    with progress_bars() as progress:
        return compile_scope(from_spec(spec), scope, table, progress)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on standard error. They appear with the first step, after any download's own."""
    console = Console(stderr=True)
    bars = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    tasks: dict[str, rich.progress.TaskID] = {}
    with ExitStack() as stack:

        def advance(what: str, done: int, total: int) -> None:
            if not tasks:
                stack.enter_context(bars)
            if what not in tasks:
                tasks[what] = bars.add_task(what)
            bars.update(tasks[what], completed=done, total=total)

        yield advance
