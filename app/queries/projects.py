"""Projects, and how following each of them is going."""

from sqlalchemy.orm import Session

from app.backports.branches import active_branches
from app.config.file import config
from app.queries.reading import View
from app.queries.records import BranchSummary
from app.tracking.models import Tracker


class ProjectView(View):
    name: str
    branches: list[BranchSummary]
    """Oldest release first."""
    indexed: bool
    """False until its history has been read once."""
    problem: str | None
    """Why the last fetch failed."""


def describe_project(session: Session, name: str) -> ProjectView:
    tracker = session.get(Tracker, name)
    return ProjectView.extend(
        config().project(name),
        branches=active_branches(session, name),
        indexed=bool(tracker and tracker.tips),
        problem=tracker and tracker.problem,
    )
