"""A project's remotes, release branches and toolchains."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from app.backports.mirrors import mirror_of
from app.backports.pins.resolve import resolve
from app.config.project import Project
from app.doctor import github
from app.doctor.notes import Note, guarded


def examine(project: Project) -> Iterator[Note]:
    if project.github:
        notes = list(guarded(f"{project.name}: GitHub", github.examine(project)))
        yield from notes
        if any(note.status == "problem" for note in notes):
            return  # Git would only fail for the same reason.
    yield from guarded(f"{project.name}: remotes", _branches(project))


def _branches(project: Project) -> Iterator[Note]:
    subject, mirror = f"{project.name}: remotes", mirror_of(project)
    mirror.fetch()
    tips = {name: tip for name, tip in mirror.branches().items() if project.tracks(name)}
    if not tips:
        patterns = ", ".join(project.branches)
        yield Note("problem", subject, f"No branch of the fork matches `branches`: {patterns}.")
        return
    yield Note("ok", subject, f"Fetched. The release branches are {', '.join(tips)}.")
    for pattern in (*project.branches, *project.branch):
        if not any(fnmatchcase(name, pattern) for name in tips):
            yield Note("warning", subject, f"{pattern!r} matches none of them. Check its spelling.")
    name, tip = next(iter(tips.items()))
    # It changes nothing, but the remote asks for the right to push before it can know that.
    mirror.push(tip, name, expected=tip)
    yield Note("ok", subject, "The fork takes our pushes.")
    for name, tip in tips.items() if project.lowerings else ():
        subject = f"{project.name}: {name}"
        yield from guarded(subject, _toolchain(subject, project, tip))


def _toolchain(subject: str, project: Project, tip: str) -> Iterator[Note]:
    recipe = resolve(project, tip)
    parts = [*recipe.requirements, *(wheel.label for wheel in recipe.wheels)]
    parts += [build.label for build in recipe.builds]
    parts += [f"its own Python files over {overlay.package}" for overlay in recipe.overlays]
    yield Note("ok", subject, f"Its toolchain is {', '.join(parts)}.")
