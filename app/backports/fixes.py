"""From what a person types to a fix: its commits, its record, and the fixes that it needs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.backports.findings import KINDS
from app.backports.mirrors import mirror_of
from app.backports.models import Fix
from app.config.file import config
from app.config.project import Project
from app.db import reading
from app.errors import NotFoundError
from app.git.history.presence import History
from app.git.history.sequels import fates
from app.git.mirror import Mirror
from app.git.objects import Commit, is_full_hash, is_hash
from app.git.repository import UnknownRevisionError
from app.git.sources import read_sources
from app.github import landed
from app.github.references import commit_in_url, pull_reference
from app.operations.limits import MAX_COMMITS
from app.tracking import presence, refresh
from app.tracking import tasks as tracking
from app.tracking.models import Tracker
from kernels.cache import digest
from kernels.dtypes import DTYPES
from kernels.errors import InputError
from kernels.flags import FLAG_SETS
from kernels.lowering import Form
from kernels.plan import ops_of, require_known
from kernels.scope import Frontend
from kernels.targets import TARGETS


@dataclass(frozen=True)
class Named:
    """A fix as git knows it, before it has a record."""

    project: Project
    commits: list[Commit]
    reverted_by: str | None
    source_url: str | None = None
    title: str | None = None


def find(project: Project, refs: Sequence[str]) -> Named:
    """Each is a hash, a range, a ref, or a pull request's number or address. This may fetch."""
    if len(refs) > MAX_COMMITS:
        raise _too_many(len(refs))
    revisions: list[str] = []
    pulls = []
    for ref in (ref.strip() for ref in refs):
        if not (reference := pull_reference(ref)):
            revisions.append(commit_in_url(ref) or ref)
        elif project.github:
            pulls.append(landed.resolve(project, reference))
            revisions += pulls[-1].commits
        else:
            raise InputError(f"{project.name} has no github section, so name {ref} by its hash.")
    commits = read_commits(project, revisions)
    if len(commits) > MAX_COMMITS:
        raise _too_many(len(commits))
    url, title = (pulls[0].url, pulls[0].title) if pulls else (None, None)
    return Named(
        project, commits, _revert_of(project, commits), url, title if commits[1:] else None
    )


def read_commits(project: Project, revisions: Sequence[str]) -> list[Commit]:
    """A hash that the mirror has costs no fetch. A name always does, since it may have moved."""
    mirror = mirror_of(project)
    if all(map(is_hash, revisions)):
        with suppress(UnknownRevisionError):
            return _read(mirror, revisions)
    mirror.fetch()
    for revision in filter(is_full_hash, revisions):
        mirror.fetch_commit(revision)
    try:
        return _read(mirror, revisions)
    except UnknownRevisionError as error:
        where = str(error).replace(str(mirror.repo.path), project.name)
        raise UnknownRevisionError(where.replace("fetch it first", "push it first")) from None


def full_hash(project: Project, text: str) -> str:
    """A full hash need not be in the mirror yet."""
    text = text.strip().lower()
    if not is_hash(text):
        raise InputError(f"{text!r} is not a commit's hash.")
    return text if is_full_hash(text) else read_commits(project, [text])[0].sha


def have_landed(project: Project, commits: Sequence[str]) -> bool:
    """Whether upstream's branch or a release branch has each of them."""
    mirror = mirror_of(project)
    tips = [tip for name, tip in mirror.branches().items() if project.tracks(name)]
    tips += filter(None, [refresh.upstream_tip(project)])
    asked = "".join(f"{line}\n" for line in (*commits, *(f"^{tip}" for tip in tips)))
    return not mirror.repo.run("rev-list", "-1", "--stdin", stdin=asked.encode())


def find_need(project: Project, text: str) -> int | Named:
    """A fix's number, or a reference that may start with `PROJECT:`."""
    text = text.strip()
    if re.fullmatch(r"[0-9]{1,6}", text):
        return int(text)
    name, _, rest = text.partition(":")
    if rest and not rest.startswith("//"):
        return find(config().project(name), [rest])
    reference = pull_reference(text)
    for other in config().projects.values() if reference and reference.repository else ():
        repositories = (other.github.repository, other.github.upstream) if other.github else ()
        if reference and any(reference.is_in(each) for each in repositories if each):
            return find(other, [text])
    return find(project, [text])


def checked_selector(text: str) -> str:
    """What a fix says that it repairs. A misspelt word could never be taken back."""
    words = [word.strip() for word in text.split("/") if word.strip()]
    lowerings = (project.lowerings for project in config().projects.values())
    custom = tuple(op for each in lowerings if each for op in each.custom_ops)
    known = {*ops_of("file", custom), *DTYPES, *TARGETS, *FLAG_SETS, *KINDS}
    require_known("lowering", words, known.union(get_args(Frontend), get_args(Form)))
    return "/".join(words)


def record(session: Session, named: Named | int) -> Fix:
    """The one record of a fix. Tracking's next pass works out its presence."""
    if isinstance(named, int):
        if fix := session.get(Fix, named):
            return fix
        raise NotFoundError(f"There is no fix {named}. Name it by its hash, as PROJECT:HASH.")
    fix = _known(session, named.project, named.commits) or _create(session, named)
    fix.source_url = fix.source_url or named.source_url
    fix.subject = named.title or fix.subject
    fix.reverted_by = fix.reverted_by or named.reverted_by
    tracking.nudge(session, fix.project)
    return fix


def add_need(fix: Fix, needed: Fix) -> bool:
    """Whether that is news."""
    if needed is fix or fix in _all_needs(needed):
        raise InputError(f"Fix {fix.id} cannot need fix {needed.id}, which waits for it in turn.")
    if needed in fix.needs:
        return False
    fix.needs.append(needed)
    return True


def _key(commits: Sequence[Commit]) -> str:
    return digest([commit.sha for commit in commits]) if commits[1:] else commits[0].sha


def _known(session: Session, project: Project, commits: Sequence[Commit]) -> Fix | None:
    return session.scalar(select(Fix).filter_by(project=project.name, key=_key(commits)))


def _create(session: Session, named: Named) -> Fix:
    *earlier, last = named.commits
    fix = Fix(
        project=named.project.name,
        key=_key(named.commits),
        commits=[commit.sha for commit in named.commits],
        subject=last.subject + (f" (and {len(earlier)} before it)" if earlier else ""),
        author=last.author.name,
        committed_at=datetime.fromtimestamp(last.committer.time, UTC),
    )
    session.add(fix)
    session.flush()
    return fix


def _revert_of(project: Project, commits: Sequence[Commit]) -> str | None:
    """Nothing may be decided about a fix before this is known, so it cannot wait for tracking."""
    upstream = refresh.upstream_tip(project)
    with reading() as session:
        fix, tracker = _known(session, project, commits), session.get(Tracker, project.name)
        if fix and tracker and tracker.upstream == upstream and fix.id <= tracker.last_fix_id:
            return fix.reverted_by
    hashes = [commit.sha for commit in commits]
    history = History(mirror_of(project).repo, hashes, [], upstream)
    return presence.reverted_by(history, fates(history), hashes)


def _all_needs(fix: Fix) -> Iterator[Fix]:
    for needed in fix.needs:
        yield needed
        yield from _all_needs(needed)


def _read(mirror: Mirror, revisions: Sequence[str]) -> list[Commit]:
    return [source.commit for source in read_sources(mirror.repo, revisions)]


def _too_many(count: int) -> InputError:
    return InputError(f"A fix may have {MAX_COMMITS} commits, and this has {count}. Split it.")
