"""Records many upstream commits as fixes at once."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from app.backports.models import Fix
from app.git.history.index import Index

T = TypeVar("T")

_ROWS = 5000


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """As many as one transaction should write, since other writers wait for it."""
    return (items[start : start + _ROWS] for start in range(0, len(items), _ROWS))


def suggest(session: Session, project: str, index: Index, commits: Sequence[str]) -> dict[str, int]:
    """The id of each commit's fix, new or not. The caller holds the journal's lock."""
    query = select(Fix.key, Fix.id).where(Fix.project == project, Fix.key.in_(commits))
    known = {key for key, _ in session.execute(query)}
    summaries = {commit: index.summaries[commit] for commit in commits if commit not in known}
    rows = [
        {
            "project": project,
            "key": commit,
            "commits": [commit],
            "subject": summary.subject,
            "author": summary.author,
            "committed_at": datetime.fromtimestamp(summary.committed_at, UTC),
        }
        for commit, summary in summaries.items()
    ]
    if rows:
        session.execute(insert(Fix), rows)
    return dict(session.execute(query.order_by(Fix.id)).all())
