"""Keeping one pull request in step with each backport."""

import logging
from typing import NamedTuple

from app.backports.models import Backport
from app.backports.states import GATED, OPEN, State
from app.config.project import Project
from app.db import reading, transaction
from app.github import outbox
from app.github.chores import ThreadChanged, WriteLabels, WritePull
from app.github.client import Client
from app.github.commands import from_label
from app.github.connection import RefusedError
from app.github.models import ShownPull
from app.github.references import pull_reference
from app.github.values import Pull
from app.github.wording import pull_body, pull_title
from kernels.cache import digest

log = logging.getLogger(__name__)

# PyTorch's bot puts these on a pull request to say what became of that one.
_UNCOPIED_LABELS = ("Merged", "Reverted")


class Wanted(NamedTuple):
    state: str
    draft: bool
    title: str
    body: str

    @property
    def wording(self) -> str:
        return digest(self.title, self.body)


def write(project: Project, client: Client, chore: WritePull) -> None:
    with reading() as session:
        backport = session.get_one(Backport, chore.backport_id)
        shown = session.get(ShownPull, backport.id)
        fast_forwarded = backport.state == State.MERGED and backport.landed == backport.pushed_head
        if backport.state == State.PICKING or fast_forwarded:
            return
        wanted = _wanted(project, backport)
    if shown and shown.state != "merged":
        if (shown.state, shown.wanted_draft, shown.wording) == (*wanted[:2], wanted.wording):
            return
        try:
            _update(client, backport, shown, wanted)
            return
        except RefusedError as error:
            # GitHub reopens nothing whose branch was force-pushed, so a new one takes its place.
            if (error.status, shown.state, wanted.state) != (422, "closed", "open"):
                raise
    if found := _find(client, backport):
        _link(backport, found, wanted, found=True)
    elif backport.state in {*GATED, State.CONFLICT}:
        head, base = backport.head_branch, backport.branch.name
        pull = client.open_pull(head, base, wanted.title, wanted.body, draft=wanted.draft)
        _link(backport, pull, wanted, found=False)


def _wanted(project: Project, backport: Backport) -> Wanted:
    unconfirmed = backport.origin == "proposal" and backport.state != State.APPROVED
    return Wanted(
        state="open" if backport.state in OPEN else "closed",
        draft=unconfirmed or backport.state in (State.CONFLICT, State.BLOCKED),
        title=pull_title(project, backport),
        body=pull_body(project, backport),
    )


def _find(client: Client, backport: Backport) -> Pull | None:
    """One may be there already: from an attempt that seemed to fail, or from a person."""
    there = (
        pull
        for pull in client.pulls_from(backport.head_branch)
        if pull.base.ref == backport.branch.name and pull.number > (backport.pull_number or 0)
        if pull.state == "open" or pull.head.sha == backport.pushed_head
    )
    return next(there, None)


def _link(backport: Backport, pull: Pull, wanted: Wanted, *, found: bool) -> None:
    project = backport.branch.project
    with transaction() as session:
        backport = session.get_one(Backport, backport.id)
        backport.pull_number, backport.pull_url = pull.number, pull.html_url
        shown = {"state": "open", "draft": pull.draft, "wanted_draft": pull.draft, "passed": None}
        session.merge(ShownPull(backport_id=backport.id, wording=wanted.wording, **shown))
        outbox.changed(session, backport)
        outbox.add(session, WriteLabels(project=project, backport_id=backport.id))
        if found:
            outbox.add(session, ThreadChanged(project=project, number=pull.number))


def _update(client: Client, backport: Backport, shown: ShownPull, wanted: Wanted) -> None:
    """Write only what we have changed since last time, so that people's edits stay."""
    assert backport.pull_number
    pull = client.pull(backport.pull_number)
    if not pull:
        return
    if pull.stage not in (shown.state, wanted.state):
        with transaction() as session:
            outbox.add(session, ThreadChanged(project=backport.branch.project, number=pull.number))
        return
    fields = {} if pull.stage == wanted.state else {"state": wanted.state}
    is_ours = pull.user and pull.user.login == client.connection.login
    if is_ours and wanted.wording != shown.wording and wanted.state == "open":
        fields |= {"title": wanted.title, "body": wanted.body}
    if fields:
        client.edit_pull(pull.number, **fields)
    redraft = wanted.state == "open" and shown.wanted_draft != wanted.draft
    if redraft and pull.draft != wanted.draft:
        client.set_draft(pull.number, draft=wanted.draft)
    with transaction() as session:
        shown = session.get_one(ShownPull, backport.id)
        if shown.state != "merged":
            shown.state = wanted.state
        if wanted.state == "open":
            shown.wording = wanted.wording
        if redraft:
            shown.draft = shown.wanted_draft = wanted.draft


def write_labels(project: Project, client: Client, chore: WriteLabels) -> None:
    github = project.github
    assert github
    with reading() as session:
        backport = session.get_one(Backport, chore.backport_id)
        reference = pull_reference(backport.fix.source_url or "")
    assert backport.pull_number
    # Upstream's labels could start any automation here, and its people must not be pinged.
    ours = reference and reference.is_in(github.repository)
    source = client.pull(reference.number) if reference and ours else None
    labels = list(github.labels)
    if source and github.copy_labels:
        copied = (label.name for label in source.labels if label.name not in _UNCOPIED_LABELS)
        labels += [name for name in copied if not from_label(name, github)]
    if labels:
        client.add_labels(backport.pull_number, labels)
    if source and github.copy_reviewers and (reviewers := _reviewers(client, source)):
        try:
            client.request_reviews(backport.pull_number, reviewers)
        except RefusedError as error:
            log.warning("No reviewers were copied. %s", error)


def _reviewers(client: Client, source: Pull) -> list[str]:
    logins = {user.login for user in source.requested_reviewers or ()}
    logins |= client.reviewers(source.number)
    return sorted(filter(client.can_write, logins - {client.connection.login}))
