"""Takes in the wheel that CI built for a commit."""

import shutil
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Text, cast, delete, select
from sqlalchemy.orm import Session

from app.backports import decisions, journal, verdicts
from app.backports.mirrors import mirror_of
from app.backports.models import Branch, Verdict
from app.backports.pins.models import Upload
from app.backports.pins.presets import with_preset
from app.backports.pins.reading import find_commit
from app.backports.pins.wheels import Wheels
from app.config.file import config
from app.config.project import Project
from app.db import now
from kernels.errors import InputError
from workers.toolchains.recipe import role_of
from workers.toolchains.spec import read_wheel

_KEPT_UNUSED = timedelta(days=180)


def upload_wheel(
    session: Session, actor: str, project: Project, commit: str, filename: str, file: Path
) -> Upload:
    """Replaces an earlier upload for the commit. It may fetch, so give it an unused session."""
    package = with_preset(project.toolchain).package
    if not package:
        raise InputError(f"{project.name} builds no wheel. Set `package` in its `toolchain`.")
    wheel = read_wheel(filename, file)
    if role_of(wheel.package) != role_of(package):
        raise InputError(f"{filename} is not a wheel of {package}, which {project.name} builds.")
    sha = find_commit(mirror_of(project), commit)
    upload = Upload(
        project=project.name,
        commit=sha,
        inputs=Wheels(project).inputs(sha),
        filename=filename,
        content=wheel.content,
        actor=actor,
    )
    with TemporaryDirectory(dir=upload.file.parent, prefix=".") as folder:
        Path(shutil.copyfile(file, Path(folder, "wheel"))).replace(upload.file)
    earlier = delete(Upload).filter_by(project=project.name, commit=sha).returning(Upload.content)
    replaced = set(session.scalars(earlier)) - {upload.content}
    session.add(upload)
    session.flush()
    for content in replaced:
        _void_verdicts(session, content)
    _run_lacking_again(session, project)
    _delete_unused(session, upload.file.parent)
    return upload


def _delete_unused(session: Session, folder: Path) -> None:
    """A wheel's file is touched whenever a recipe names it."""
    oldest = (now() - _KEPT_UNUSED).timestamp()
    for file in folder.glob("[0-9a-f]*"):
        if file.stat().st_mtime < oldest:
            session.execute(delete(Upload).filter_by(content=file.name))
            file.unlink()


def _void_verdicts(session: Session, content: str) -> None:
    """No verdict that rests on the earlier wheel may stand, now or when it is asked for again."""
    journal.lock(session)
    resting = select(Verdict).join(Branch).where(cast(Verdict.work, Text).contains(content))
    for verdict in session.scalars(resting.where(~verdicts.WANTED)).all():
        verdicts.supersede(session, verdict)
    for verdict in session.scalars(resting.where(verdicts.WANTED)).all():
        decisions.run_again(session, verdict)


def _run_lacking_again(session: Session, project: Project) -> None:
    """Run again the verdicts that may have lacked this wheel."""
    journal.lock(session)
    users = [name for name in config().projects if project in config().sources(name)]
    lacking = select(Verdict).join(Branch).where(Branch.project.in_(users), verdicts.WANTED)
    for verdict in session.scalars(
        lacking.where(Verdict.outcome == "inconclusive", Verdict.work.is_(None))
    ).all():
        decisions.run_again(session, verdict)
