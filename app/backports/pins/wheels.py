"""Finds the wheel that a commit stands for. A change that needs a build never gets an older one."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from app.backports.mirrors import mirror_of
from app.backports.pins.layout import Layout
from app.backports.pins.models import Upload
from app.backports.pins.presets import with_preset
from app.config.project import Project
from app.db import reading
from app.git.objects import Change, Entry
from app.git.repository import UnknownRevisionError
from app.jobs.store import artifact_store
from kernels.cache import digest
from kernels.errors import InputError, UnavailableError
from kernels.wording import some
from workers.toolchains.recipe import Build, Edit, Overlay, Recipe, Wheel

_UPLOADS_COMPARED = 20
_packs: dict[tuple[Path, str], str] = {}


class Wheels:
    """The wheels of one project that builds one."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._toolchain = with_preset(project.toolchain)
        self._layout = Layout(project)
        self._repo = mirror_of(project).repo

    def recipe(self, commit: str) -> Recipe:
        """The nearest release or upload that differs only in Python, or else a build."""
        options = [(self._changes(at, commit), wheel) for at, wheel in self._existing(commit)]
        usable = [option for option in options if not self._obstacles(option[0])]
        if usable:
            changes, source = min(usable, key=lambda option: len(option[0]))
            wheel = _offer(source) if isinstance(source, Upload) else source
            return self._with_overlay(wheel, changes)
        if self._toolchain.build.command:
            return self._built(commit)
        nearest = min((self._obstacles(changes) for changes, _ in options), key=len, default=[])
        differences = f"{some(nearest or ())}, which only a build can take in"
        cause = f" It differs from the nearest one in {differences}." if nearest else ""
        raise UnavailableError(
            f"There is no wheel of {self._project.name} for {commit[:12]}.{cause} "
            "Have CI upload that commit's wheel, or set `toolchain.build`."
        )

    def inputs(self, commit: str, *, with_python: bool = False) -> str:
        """A digest of the files that need a build."""
        layout = self._layout
        entries = self._repo.entries(commit).items()
        return digest(
            [
                e
                for e in entries
                if layout.needs_build(e[0]) or (with_python and layout.in_wheel(e[0]))
            ]
        )

    def _existing(self, commit: str) -> Iterator[tuple[str, Recipe | Upload]]:
        for name, version in self._toolchain.releases.items():
            requirement = f"{self._toolchain.package}=={version}"
            yield self._released_from(name), Recipe(requirements=(requirement,))
        mine = select(Upload).filter_by(project=self._project.name).order_by(Upload.id.desc())
        with reading() as session:
            uploads = session.scalars(mine.filter_by(commit=commit)).all()
            if not uploads and (newest := session.scalars(mine.limit(1)).all()):
                alike = mine.filter_by(inputs=self.inputs(commit)).limit(_UPLOADS_COMPARED)
                uploads = session.scalars(alike).all() or newest
        yield from ((upload.commit, upload) for upload in uploads if upload.file.exists())

    def _released_from(self, name: str) -> str:
        for prefix in ("refs/remote-tags/upstream/", "refs/remote-tags/fork/", ""):
            with suppress(UnknownRevisionError):
                return self._repo.resolve(prefix + name)
        raise InputError(
            f"`toolchain.releases` names {name!r}, which is no tag or commit of "
            f"{self._project.name} or its upstream."
        )

    def _changes(self, old: str, new: str) -> list[Change]:
        layout, changes = self._layout, self._repo.changes(old, new)
        return [c for c in changes if layout.needs_build(c.path) or layout.in_wheel(c.path)]

    def _obstacles(self, changes: list[Change]) -> list[str]:
        """The paths that an overlay cannot stand in for. A link's content is another file's."""
        return [
            change.path
            for change in changes
            if self._layout.needs_build(change.path)
            or not all(entry.is_file for entry in (change.old, change.new) if entry)
        ]

    def _with_overlay(self, wheel: Recipe, changes: list[Change]) -> Recipe:
        if not changes:
            return wheel
        shas = {entry.sha for change in changes for entry in (change.old, change.new) if entry}
        contents = {blob.sha: blob.data for blob in self._repo.objects(shas) if blob}

        def edit(old: Entry | None, new: Entry | None) -> Edit:
            return Edit(
                before=hashlib.sha256(contents[old.sha]).hexdigest() if old else None,
                after=artifact_store().put(contents[new.sha]) if new else None,
            )

        edits = {str(self._layout.in_wheel(c.path)): edit(c.old, c.new) for c in changes}
        package = wheel.wheels[0].package if wheel.wheels else str(self._toolchain.package)
        return wheel | Recipe(overlays=(Overlay(package=package, edits=edits),))

    def _built(self, commit: str) -> Recipe:
        """Every commit since the last one that needed a build shares that one's wheel."""
        built = self._last_to_need_a_build(commit)
        changes = self._changes(built, commit)
        if self._obstacles(changes):
            built, changes = commit, []
        build = Build(
            package=str(self._toolchain.package),
            commit=built,
            source=self._pack(built),
            inputs=self.inputs(built, with_python=True),
            how=self._toolchain.build,
        )
        return self._with_overlay(Recipe(builds=(build,)), changes)

    def _last_to_need_a_build(self, commit: str) -> str:
        options = ("--first-parent", "--root", "--no-renames", "--name-only", "--format=/%H", "-z")
        for record in self._repo.stream("log", *options, commit, "--", end=b"\0"):
            word = os.fsdecode(record).removeprefix("\n")
            if word.startswith("/"):
                commit = word[1:]
            elif self._layout.needs_build(word):
                break
        return commit

    def _pack(self, commit: str) -> str:
        """Unlike an archive, a pack keeps submodules' hashes and ignores `export-ignore`."""
        store, key = artifact_store(), (self._repo.git_dir, commit)
        if key not in _packs or not (store.folder / _packs[key]).exists():
            objects = self._repo.run("rev-list", "--objects", "--no-walk", commit)
            pack = self._repo.run(
                "pack-objects", "--stdout", "--quiet", "--window=0", stdin=objects
            )
            _packs[key] = store.put(pack)
        return _packs[key]


def _offer(upload: Upload) -> Recipe:
    """Put an uploaded wheel where workers can fetch it."""
    with suppress(FileExistsError):
        (artifact_store().folder / upload.content).hardlink_to(upload.file)
    upload.file.touch()
    return Recipe(wheels=(Wheel(filename=upload.filename, content=upload.content),))
