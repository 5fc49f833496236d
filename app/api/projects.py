"""Projects, their branches and workers, and what CI reports about their commits."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from app.api import bodies
from app.api.auth import VIEWER, Ci
from app.backports import actions
from app.backports.models import Branch
from app.backports.pins.uploads import upload_wheel
from app.config.file import config
from app.db import reading, transaction
from app.jobs.overview import Overview, overview
from app.queries.branches import BranchDetail, Notes, describe_branch, notes_of
from app.queries.projects import ProjectView, describe_project
from app.queries.reading import Id, Line, find
from app.queries.records import CheckView, UploadView
from app.settings import settings

router = APIRouter(tags=["Projects"])

_WHEEL_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


@router.get("/projects", dependencies=[VIEWER])
def get_projects() -> list[ProjectView]:
    """Each project with its release branches."""
    with reading() as session:
        return [describe_project(session, name) for name in config().projects]


@router.get("/branches/{branch_id}", dependencies=[VIEWER])
def get_branch(branch_id: Id) -> BranchDetail:
    """Whether a branch is ready to release, and why not."""
    with reading() as session:
        return describe_branch(session, find(session, Branch, branch_id))


@router.get("/branches/{branch_id}/notes", dependencies=[VIEWER])
def get_notes(
    branch_id: Id,
    since: Annotated[Line, Query(description="A tag. By default the branch's newest.")] = "",
) -> Notes:
    """What landed on a branch since a tag."""
    with reading() as session:
        return notes_of(find(session, Branch, branch_id), since or None)


@router.get("/workers", dependencies=[VIEWER])
def get_workers() -> Overview:
    """Workers and their devices, queues, running jobs, and the targets that nobody serves."""
    with reading() as session:
        return overview(session)


@router.put("/projects/{project}/commits/{commit}/checks/{name:path}")
def report_check(
    project: bodies.Name,
    commit: bodies.Hash,
    name: bodies.Name,
    body: bodies.CheckReport,
    actor: Ci,
) -> CheckView:
    """Report an outside check on a commit. The newest report of each name counts."""
    url = str(body.url) if body.url else None
    with transaction() as session:
        check = actions.report_check(session, actor, project, commit, name, body.state, url)
    return CheckView.model_validate(check)


@router.put("/projects/{project}/commits/{commit}/wheels/{filename}", openapi_extra=_WHEEL_BODY)
async def put_wheel(
    project: bodies.Name, commit: bodies.Hash, filename: bodies.Name, request: Request, actor: Ci
) -> UploadView:
    """Upload the wheel that CI built for a commit. Verdicts that lacked it run again."""
    configured = config().project(project)

    def store(file: Path) -> UploadView:
        with transaction() as session:
            upload = upload_wheel(session, actor, configured, commit, filename, file)
        return UploadView.model_validate(upload)

    # A wheel can be gigabytes, which the system's temporary folder may keep in memory.
    with TemporaryDirectory(dir=settings().folder("incoming")) as folder:
        file = Path(folder, "wheel")
        async with await anyio.open_file(file, "wb") as writer:
            async for chunk in request.stream():
                await writer.write(chunk)
        return await run_in_threadpool(store, file)
