"""The title and body of a backport's pull request."""

from collections.abc import Sequence
from string import Template

from app.backports.instructions import resolving_commands
from app.backports.mirrors import mirror_of
from app.backports.models import Backport, Fix
from app.backports.states import State
from app.config.project import Project
from app.github import text
from app.github.references import pull_reference
from app.reports.markdown import code
from app.settings import settings

_MOST_LISTED = 100


def page(kind: str, number: int) -> str:
    """The address of a page of the dashboard."""
    return f"{settings().public_url}/{kind}/{number}"


def pull_title(project: Project, backport: Backport) -> str:
    assert project.github
    fix, reference = backport.fix, pull_reference(backport.fix.source_url or "")
    number = f" (#{reference.number})" if reference else ""
    return text.title(
        Template(project.github.title).substitute(
            branch=backport.branch.name,
            title=fix.subject.removesuffix(number) + number,
            source=fix.source_url or " ".join(commit[:12] for commit in fix.commits),
            ticket=fix.ticket or "",
            description="",
        )
    )


def pull_body(project: Project, backport: Backport) -> str:
    """Only the description is ever cut, so the origin and the instructions always stay."""
    assert project.github
    fix, is_bump = backport.fix, backport.fix.kind == "bump"
    template = Template("$description" if is_bump else project.github.body)
    ending = text.paragraphs(
        _help(backport),
        "" if is_bump else _listed("Origin:", fix.commits),
        f"[This backport in cherrygate]({page('backports', backport.id)})",
    )

    def body(description: str) -> str:
        start = template.substitute(
            branch=code(backport.branch.name),
            title=code(fix.subject),
            source=source(fix),
            ticket=f"Ticket: {text.link(fix.ticket)}" if fix.ticket else "",
            description=description,
        )
        return text.paragraphs(start.strip(), ending)

    room = text.BODY_LIMIT - len(body("")) - 10
    return text.cut(body(text.block(fix.description or _messages(project, fix), room)))


def _messages(project: Project, fix: Fix) -> str:
    commits = mirror_of(project).repo.commits(fix.commits)
    return "\n\n".join(commit.message.strip() for commit in commits)


def source(fix: Fix) -> str:
    return text.link(fix.source_url) if fix.source_url else code(fix.subject[:200])


def _help(backport: Backport) -> str:
    pick = backport.pick
    if not pick or backport.origin not in ("conflict", "proposal"):
        return ""
    rows = [
        [code(conflict.path), conflict.kind, ", ".join(conflict.methods) or "unresolved"]
        for conflict in pick.conflicts[:_MOST_LISTED]
    ]
    conflicts = text.table(["Path", "Conflict", "Resolution"], rows)
    if backport.state != State.CONFLICT:
        advice = "Git could not merge this by itself. Read the proposal before you approve it."
        return text.paragraphs("### Proposed resolution", advice, conflicts)
    offer = "It applies after these, which `/cherrygate retry --prerequisites` takes with it:"
    return text.paragraphs(
        "### Conflict",
        conflicts,
        _listed("Not picked yet:", pick.left if pick.steps[1:] else ()),
        _listed(offer, pick.prerequisites),
        "To resolve it, run this in a clone that has the fix. The gate starts when you push.",
        text.block("\n".join(resolving_commands(backport)), text.BODY_LIMIT // 3),
    )


def _listed(heading: str, commits: Sequence[str]) -> str:
    lines = [code(commit) for commit in commits[:_MOST_LISTED]]
    lines += [f"and {len(commits) - _MOST_LISTED} more"] if commits[_MOST_LISTED:] else []
    return "\n- ".join([heading, *lines]) if lines else ""
