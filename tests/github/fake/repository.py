"""A repository on the fake GitHub, and what people do in it."""

import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import wraps

from tests.fixtures.repos import Repo
from tests.github.fake import shapes

MAINTAINER = "maintainer"


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def locked(method):
    @wraps(method)
    def call(self, *arguments, **options):
        with self.site.lock:
            return method(self, *arguments, **options)

    return call


@dataclass
class Comment:
    id: int
    issue: "Issue"
    login: str
    body: str
    created_at: str = field(default_factory=now)
    updated_at: str = ""
    read: bool = False


@dataclass
class CheckRun:
    id: int
    app: str
    name: str
    head_sha: str
    status: str = "completed"
    conclusion: str | None = None
    output: dict = field(default_factory=dict)
    actions: list = field(default_factory=list)
    details_url: str | None = None


class Issue:
    def __init__(self, repo, title, body, author):
        self.repo, self.site = repo, repo.site
        self.number = len(repo.issues) + 1
        self.title, self.body, self.author = title, body, author
        self.state = "open"
        self.updated_at = now()
        self.comments, self.labels, self.events = [], [], []
        repo.issues[self.number] = self

    @locked
    def comment(self, body, by=MAINTAINER):
        self.comments.append(comment := Comment(next(self.site.ids), self, by, body))
        self.updated_at = now()
        fields = {"issue": shapes.issue(self), "comment": shapes.comment(comment)}
        self.repo.announce("issue_comment", by, action="created", **fields)
        return comment

    @locked
    def answers(self):
        """What cherrygate has said here. The fixture fails a test that left any of it unread."""
        ours = [comment for comment in self.comments if comment.login in self.site.own_logins]
        for comment in ours:
            comment.read = True
        return [comment.body for comment in ours]


class Pull(Issue):
    def __init__(self, repo, title, body, author, head, base, source, draft):
        super().__init__(repo, title, body, author)
        self.head, self.base, self.source, self.draft = head, base, source, draft
        self.head_sha = self.base_sha = self.closed_at = self.merged_at = self.merge_commit = None
        self.reviews, self.reviewers = [], []
        self.url = f"{repo.html_url}/pull/{self.number}"

    def announce(self, action, by, **fields):
        self.updated_at = now()
        fields |= {"number": self.number, "pull_request": shapes.pull(self)}
        self.repo.announce("pull_request", by, action=action, **fields)

    @locked
    def label(self, name, by=MAINTAINER):
        if name not in self.labels:
            self.labels.append(name)
            self.events.append((next(self.site.ids), by, name, now()))
            self.announce("labeled", by, label={"name": name})

    @locked
    def unlabel(self, name, by=MAINTAINER):
        self.labels.remove(name)
        self.announce("unlabeled", by, label={"name": name})

    @locked
    def review(self, by=MAINTAINER):
        self.reviews.append({"user": shapes.user(by), "state": "APPROVED"})

    @locked
    def close(self, by=MAINTAINER):
        self.state, self.closed_at = "closed", now()
        self.announce("closed", by)

    def can_reopen(self):
        """Not once it has merged, or its branch is gone or was force-pushed."""
        tip = self.source.tips.get(self.head)
        return (
            tip
            and not self.merged_at
            and not self.source.git("rev-list", f"{tip}..{self.head_sha}")
        )

    @locked
    def set_draft(self, draft, by=MAINTAINER):
        self.draft = draft
        self.announce("converted_to_draft" if draft else "ready_for_review", by)

    @locked
    def reopen(self, by=MAINTAINER):
        assert self.can_reopen()
        self.state, self.closed_at = "open", None
        self.follow_head()
        self.announce("reopened", by)

    @locked
    def merge(self, method="squash", by=MAINTAINER):
        """Land it with GitHub's button, and return the new tip of the base."""
        base, head, git = self.repo.tips[self.base], self.head_sha, self.repo.git
        if method == "rebase":
            with tempfile.TemporaryDirectory() as work:
                git("worktree", "add", "--detach", work, head)
                git("-C", work, "rebase", "--force-rebase", "--no-keep-empty", base)
                landed = git("-C", work, "rev-parse", "HEAD")
        else:
            tree = git("merge-tree", "--write-tree", base, head)
            parents, message = ["-p", base, "-p", head], f"Merge pull request #{self.number}"
            if method == "squash":
                messages = git("log", "--reverse", "--format=%B", f"{base}..{head}")
                parents, message = ["-p", base], f"{self.title} (#{self.number})\n\n{messages}"
            landed = git("commit-tree", tree, *parents, stdin=message.encode())
        self.mark_merged(landed, by)
        return self.repo.branch(self.base, landed)

    def mark_merged(self, commit, by):
        self.merged_at, self.merge_commit = now(), commit
        self.close(by)

    def follow_head(self):
        self.head_sha, self.base_sha = self.source.tips[self.head], self.repo.tips[self.base]
        if self.source is not self.repo:
            self.repo.git("fetch", "--quiet", self.source, self.head_sha)
        self.repo.git("update-ref", f"refs/pull/{self.number}/head", self.head_sha)

    def check(self, name="cherrygate"):
        return self.repo.check(self.head_sha, name)


class FakeRepository(Repo):
    """`commit` and `branch` are a person's pushes: pull requests and webhooks follow them."""

    def __init__(self, site, name, installed):
        super().__init__(site.folder / f"{name}.git")
        self.site, self.name, self.installed = site, name, installed
        self.html_url = f"{site.url}/{name}"
        self.url = f"{self.html_url}.git"
        self.permissions = {MAINTAINER: "write"}
        self.required_checks = {}
        """Branch protection: for each branch, the names of the checks that must have passed."""
        self.tips, self.issues, self.check_runs, self.statuses = {}, {}, [], []

    @property
    def pulls(self):
        return [issue for issue in list(self.issues.values()) if isinstance(issue, Pull)]

    @locked
    def commit(self, *arguments, **options):
        sha = super().commit(*arguments, **options)
        self.notice_pushes(MAINTAINER)
        return sha

    @locked
    def branch(self, name, at="main"):
        sha = super().branch(name, at)
        self.notice_pushes(MAINTAINER)
        return sha

    @locked
    def delete_branch(self, name):
        self.git("update-ref", "-d", f"refs/heads/{name}")
        self.notice_pushes(MAINTAINER)

    @locked
    def open_issue(self, title="Backports", by=MAINTAINER):
        return Issue(self, title, "", by)

    @locked
    def open_pull(
        self, head, base="main", title="Fix it", body="", by=MAINTAINER, source=None, draft=False
    ):
        pull = Pull(self, title, body, by, head, base, source or self, draft)
        pull.follow_head()
        pull.announce("opened", by)
        return pull

    @locked
    def report(self, sha, name, conclusion="success"):
        """A check run of another App, such as GitHub Actions."""
        run = CheckRun(next(self.site.ids), "github-actions", name, sha, conclusion=conclusion)
        self.check_runs.append(run)
        self.announce("check_run", "ci", action="completed", check_run=shapes.check_run(self, run))

    @locked
    def set_status(self, sha, context, state, description=None, target_url=None, by="ci"):
        status = {"id": next(self.site.ids), "context": context, "state": state}
        status |= {"description": description, "target_url": target_url}
        self.statuses.append((sha, status))
        self.announce("status", by, sha=sha, **status)
        return status

    @locked
    def press(self, run, label, by=MAINTAINER):
        [button] = [action["identifier"] for action in run.actions if action["label"] == label]
        fields = {"check_run": shapes.check_run(self, run), "action": "requested_action"}
        self.announce("check_run", by, requested_action={"identifier": button}, **fields)

    def check(self, sha, name):
        """The check run that GitHub would show: the newest of that name."""
        runs = (run for run in reversed(self.check_runs) if (run.head_sha, run.name) == (sha, name))
        return next(runs, None)

    def may_land(self, branch, sha):
        states = {status["context"]: status["state"] for at, status in self.statuses if at == sha}
        states |= {run.name: run.conclusion for run in self.check_runs if run.head_sha == sha}
        required = self.required_checks.get(branch, ())
        return all(states.get(name) in ("success", "neutral") for name in required)

    def announce(self, event, by, **payload):
        if self.installed:
            about = {"repository": shapes.repository(self), "sender": shapes.user(by)}
            self.site.announce(event, payload | about)

    @locked
    def notice_pushes(self, by):
        listing = self.git(
            "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        before, self.tips = self.tips, dict(map(str.split, listing.splitlines()))
        for name in sorted({name for name, _ in before.items() ^ self.tips.items()}):
            ends = {"before": before.get(name, "0" * 40), "after": self.tips.get(name, "0" * 40)}
            self.announce("push", by, ref=f"refs/heads/{name}", **ends)
            for repo in self.site.repositories.values():
                for pull in (pull for pull in repo.pulls if pull.state == "open"):
                    self._update(pull, name, by)

    def _update(self, pull, branch, by):
        tip = self.tips.get(branch)
        if (pull.source, pull.head) == (self, branch):
            if not tip:
                pull.close(by)
                return
            before = pull.head_sha
            pull.follow_head()
            pull.announce("synchronize", by, before=before, after=tip)
        elif (pull.repo, pull.base, pull.head_sha) == (self, branch, tip):
            pull.mark_merged(tip, by)
