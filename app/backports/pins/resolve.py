"""From a project's commit to the recipe of its toolchain. What cannot be shown is an error."""

from collections.abc import Mapping

from app.backports.pins.presets import with_preset
from app.backports.pins.reading import pinned_commit, read_pins
from app.backports.pins.wheels import Wheels
from app.config.file import config
from app.config.project import Project
from kernels.errors import InputError, UnavailableError
from workers.toolchains import Recipe


def resolve(project: Project, commit: str, moved: Mapping[str, str] | None = None) -> Recipe:
    """`moved` gives pinned projects another commit. The recipe's files go to the artifact store."""
    recipe = _resolve(project, commit, moved or {}, frozenset())
    if recipe == Recipe():
        raise InputError(
            f"Nothing says which compiler {project.name} uses. Give it a pin, or a `toolchain`."
        )
    # Left alone, torch's wheel would bring its own Triton, whatever the commit pins.
    if project.toolchain.preset == "pytorch" and "triton" not in recipe.roles:
        raise InputError(f"Nothing says which Triton {project.name} uses. Give it a pin.")
    return recipe


def _resolve(
    project: Project, commit: str, moved: Mapping[str, str], within: frozenset[str]
) -> Recipe:
    if project.name in within:
        raise InputError(f"{project.name} pins itself. Set `toolchain = false` on one of the pins.")
    pins = read_pins(project, commit)
    pins |= {p.project: moved[p.project] for p in project.pins if p.project and p.project in moved}
    recipe = Recipe(requirements=project.toolchain.requirements)
    if with_preset(project.toolchain).package:
        recipe |= Wheels(project).recipe(commit)
    for pin in (pin for pin in project.pins if pin.toolchain):
        if pin.subject not in pins:
            raise UnavailableError(
                f"{commit[:12]} has no {pin.path}, so its {pin.subject} is not known."
            )
        if pin.package:
            recipe |= Recipe(requirements=(f"{pin.package}=={pins[pin.package]}",))
            continue
        pinned = config().project(pin.project)
        if not with_preset(pinned.toolchain).package:
            raise InputError(
                f"Nothing says how a commit of {pinned.name} becomes a wheel. Give that project "
                f"a `toolchain`, or set `toolchain = false` on the pin {pin.path}."
            )
        at = pinned_commit(pin, pins[pinned.name])
        recipe |= _resolve(pinned, at, moved, within | {project.name})
    return recipe
