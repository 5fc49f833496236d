"""What landed on a release branch since a tag."""

from typing import NamedTuple

from app.backports.mirrors import mirror_of
from app.backports.models import Branch
from app.config.project import Project
from app.errors import NotFoundError
from app.git.history.index import Index
from app.git.history.selection import list_commits
from app.git.mirror import Mirror
from app.tracking import refresh


class Note(NamedTuple):
    commit: str
    subject: str
    origins: list[str]
    """The commits and pull requests that it says it was picked from."""


def since(project: Project, branch: Branch, tag: str | None) -> tuple[str | None, list[Note]]:
    """The tag used, by default the branch's newest, and the branch's own commits after it,
    newest first. With no tag they go back to where it left upstream."""
    mirror = mirror_of(project)
    tags = mirror.tags()
    if tag and tag not in tags:
        raise NotFoundError(f"The fork of {project.name} has no tag {tag!r}. Push it first.")
    upstream = refresh.upstream_tip(project)
    shared = [upstream] if upstream else []
    tag = tag or _newest_tag(mirror, branch.tip, shared)
    commits = list_commits(mirror.repo, branch.tip, [tags[tag]] if tag else shared)[::-1]
    index = Index(mirror.repo)
    index.summaries.load(commits)
    return tag, [
        Note(c, index.summaries[c].subject, list(index.claims[c].origins)) for c in commits
    ]


def _newest_tag(mirror: Mirror, tip: str, shared: list[str]) -> str | None:
    tags = mirror.tags()
    tagged = zip(
        tags, mirror.repo.objects(f"{sha}^{{commit}}" for sha in tags.values()), strict=True
    )
    by_commit = {commit.sha: name for name, commit in tagged if commit}
    own = mirror.repo.text("rev-list", tip, *(f"^{each}" for each in shared)).split()
    return next((by_commit[commit] for commit in own if commit in by_commit), None)
