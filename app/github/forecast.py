"""The check that says, before a pull request merges, whether it will apply to each branch."""

from sqlalchemy import select

from app.backports.branches import full_names, release_tips
from app.backports.mirrors import mirror_of
from app.config.project import Project
from app.db import reading
from app.git.edits import write_commit
from app.git.mirror import Mirror
from app.git.pick import pick
from app.git.results import Outcome, Pick
from app.github import text
from app.github.chores import WriteForecast
from app.github.client import Client
from app.github.commands import Request
from app.github.models import Order
from app.github.values import Check, Pull
from app.reports.markdown import code

NAME = "cherrygate / applies"
_MOST_PATHS = 10


def write(project: Project, client: Client, chore: WriteForecast) -> None:
    pull = client.pull(chore.number)
    if not pull or pull.state != "open":
        return
    with reading() as session:
        tips = release_tips(session, project.name)
        waiting = select(Order).filter_by(project=project.name, number=pull.number, waiting=True)
        requests = (order.command for order in session.scalars(waiting) if order.waits_for_merge)
        asked = [name for each in requests if isinstance(each, Request) for name in each.branches]
    names = sorted(tips.keys() & full_names(asked, tips))
    picks = _picks(mirror_of(project), pull, [tips[name] for name in names])
    applying = sum(each.outcome in (Outcome.CLEAN, Outcome.PRESENT) for each in picks)
    rows = [[code(name), _outlook(each)] for name, each in zip(names, picks, strict=True)]
    client.put_check(
        Check(
            name=NAME,
            commit=pull.head.sha,
            # A conflict on a release branch is no reason to keep a fix off this one.
            conclusion="success" if applying == len(names) else "neutral",
            title=f"Applies to {applying} of {len(names)} branches",
            summary=text.cut(text.table(["Branch", "Outcome"], rows)),
        )
    )


def _picks(mirror: Mirror, pull: Pull, tips: list[str]) -> list[Pick]:
    """Pick the pull request as if it were squashed."""
    repo = mirror.repo
    head = repo.commit(mirror.fetch_commit(pull.head.sha, "fork"))
    start = repo.text("merge-base", mirror.fetch_commit(pull.base.sha, "fork"), head.sha)
    squash = write_commit(repo, head.tree, [start], head.author, head.committer, f"{pull.title}\n")
    return pick(repo, [squash], tips, assist=False) if tips else []


def _outlook(found: Pick) -> str:
    paths = ", ".join(code(conflict.path) for conflict in found.conflicts[:_MOST_PATHS])
    return f"{found.outcome} in {paths}" if paths else found.outcome
