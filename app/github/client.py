"""What we read from and write to GitHub. Each write can be repeated without doing it twice."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any, cast

from github import Github
from github.CommitStatus import CommitStatus
from github.PaginatedList import PaginatedList
from github.PullRequest import PullRequest
from github.Repository import Repository

from app.github.config import GitHubConfig
from app.github.connection import RefusedError, connect
from app.github.settings import github_settings
from app.github.values import Check, Comment, Conclusion, Labelling, Outcome, Permission, Pull

_STATUS_DESCRIPTION_LIMIT = 140
_STATUS_STATES: dict[Conclusion | None, str] = {
    "success": "success",
    "neutral": "success",
    "failure": "failure",
    "cancelled": "error",
}


class Client:
    """One project's view of GitHub. It writes only to the project's own repository."""

    def __init__(self, config: GitHubConfig) -> None:
        self.repository = config.repository
        self.connection = connect(github_settings(), config.repository)
        self._read, self._write = self.connection.read, self.connection.write

    def _repo(self, github: Github) -> Repository:
        return github.get_repo(self.repository)

    def _pull(self, github: Github, number: int) -> PullRequest:
        return self._repo(github).get_pull(number)

    def _statuses(self, github: Github, commit: str) -> Iterable[CommitStatus]:
        """The newest of each name. PyGithub's own method stops at the first page."""
        url = f"/repos/{self.repository}/commits/{commit}/status"
        return PaginatedList(CommitStatus, github.requester, url, list_item="statuses")

    def git_environment(self) -> dict[str, str]:
        """Git's settings for the token. They keep it out of URLs, arguments and other hosts."""
        login = base64.b64encode(f"x-access-token:{self.connection.token}".encode()).decode()
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.connection.settings.url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
        }

    def permission(self, login: str) -> Permission:
        """Maintainers count as `write`, and those who triage as `read`."""
        try:
            found = self._read(lambda g: self._repo(g).get_collaborator_permission(login))
        except RefusedError as error:
            if error.status != 404:
                raise
            return "none"
        return cast(Permission, found)

    def can_write(self, login: str) -> bool:
        return self.permission(login) in ("admin", "write")

    def pull(self, number: int, repository: str | None = None) -> Pull | None:
        """None for an issue, and for a repository that we may not read."""
        name = repository or self.repository
        try:
            return self._read(
                lambda g: Pull.model_validate(g.get_repo(name).get_pull(number).complete())
            )
        except RefusedError as error:
            if error.status != 404:
                raise
            return None

    def pulls_from(self, branch: str) -> list[Pull]:
        """The pull requests, open or not, whose head is our `branch`. Newest first."""
        head = f"{self.repository.partition('/')[0]}:{branch}"
        return self._read(lambda g: list(_pulls(self._repo(g).get_pulls(state="all", head=head))))

    def open_pulls(self) -> list[Pull]:
        return self._read(lambda g: list(_pulls(self._repo(g).get_pulls(state="open"))))

    def pulls_since(self, moment: datetime) -> list[Pull]:
        def recent(github: Github) -> list[Pull]:
            pulls = self._repo(github).get_pulls(state="all", sort="updated", direction="desc")
            return list(takewhile(lambda pull: pull.updated_at >= moment, _pulls(pulls)))

        return self._read(recent)

    def comments_since(self, moment: datetime) -> list[Comment]:
        def recent(github: Github) -> list[Comment]:
            return list(
                map(Comment.model_validate, self._repo(github).get_issues_comments(since=moment))
            )

        return self._read(recent)

    def comments(self, number: int) -> list[Comment]:
        """Oldest first."""

        def on_issue(github: Github) -> list[Comment]:
            found = self._repo(github).get_issue(number).get_comments()
            return list(map(Comment.model_validate, found))

        return self._read(on_issue)

    def reviewers(self, number: int) -> set[str]:
        """Those who have reviewed it."""
        return self._read(
            lambda g: {r.user.login for r in self._pull(g, number).get_reviews() if r.user}
        )

    def labellings(self, number: int) -> list[Labelling]:
        """Oldest first."""
        return self._read(
            lambda g: [
                Labelling.model_validate(event)
                for event in self._repo(g).get_issue(number).get_events()
                if event.event == "labeled" and event.actor
            ]
        )

    def outcomes(self, commit: str) -> list[Outcome]:
        """The newest check run or commit status of each name. A skipped one has not passed."""

        def both(github: Github) -> list[Outcome]:
            found = self._repo(github).get_commit(commit)
            statuses = self._statuses(github, commit)
            return [
                *(_outcome(s.context, s.state, s.target_url) for s in statuses),
                *(_outcome(r.name, r.conclusion, r.html_url) for r in found.get_check_runs()),
            ]

        return self._read(both)

    def open_pull(self, head: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        """GitHub refuses a second open one for the same branches: look with `pulls_from` first."""
        return self._write(
            lambda g: Pull.model_validate(
                self._repo(g).create_pull(base, head, title=title, body=body, draft=draft)
            )
        )

    def edit_pull(self, number: int, **fields: Any) -> None:
        """Set any of `title`, `body` and `state`."""
        self._write(lambda g: self._pull(g, number).edit(**fields))

    def set_draft(self, number: int, *, draft: bool) -> None:
        change = PullRequest.convert_to_draft if draft else PullRequest.mark_ready_for_review
        self._write(lambda g: change(self._pull(g, number)))

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        """PyGithub's own method sends a bare list, which the API's description no longer has."""
        url, body = f"/repos/{self.repository}/issues/{number}/labels", {"labels": labels}
        self._write(lambda g: g.requester.requestJsonAndCheck("POST", url, input=body))

    def request_reviews(self, number: int, logins: list[str]) -> None:
        self._write(lambda g: self._pull(g, number).create_review_request(logins))

    def merge(self, number: int, head: str, method: str) -> str:
        return self._write(lambda g: self._pull(g, number).merge(merge_method=method, sha=head).sha)

    def put_comment(self, number: int, marker: str, text: str) -> None:
        """Make our one comment with this marker say `text`. Anyone can type a marker."""
        body, login = f"{marker}\n{text}".strip(), self.connection.login
        ours = self._read(
            lambda g: [
                comment
                for comment in self._repo(g).get_issue(number).get_comments()
                if comment.user and comment.user.login == login and comment.body.startswith(marker)
            ]
        )
        if not ours:
            self._write(lambda g: self._repo(g).get_issue(number).create_comment(body))
        elif ours[0].body != body:
            self._write(lambda _: ours[0].edit(body))

    def put_check(self, check: Check) -> None:
        """Only an App may create check runs, so a plain token sets a commit status."""
        if self.connection.is_app:
            self._put_check_run(check)
        else:
            self._put_status(check)

    def _put_check_run(self, check: Check) -> None:
        fields: dict[str, Any] = {
            "output": {"title": check.title, "summary": check.summary},
            "actions": [button.model_dump() for button in check.buttons],
            **({"conclusion": check.conclusion} if check.conclusion else {"status": "in_progress"}),
            **({"details_url": check.url} if check.url else {}),
        }
        runs = self._read(
            lambda g: list(self._repo(g).get_commit(check.commit).get_check_runs(check.name))
        )
        run = next((r for r in runs if f"{r.app.slug}[bot]" == self.connection.login), None)
        said = run and (run.conclusion, run.output.title, run.output.summary)
        if said == (check.conclusion, check.title, check.summary):
            return
        if run and not run.conclusion:
            self._write(lambda _: run.edit(**fields))
        else:
            # A completed run cannot start again. A newer one of the same name takes its place.
            self._write(
                lambda g: self._repo(g).create_check_run(check.name, check.commit, **fields)
            )

    def _put_status(self, check: Check) -> None:
        state = _STATUS_STATES.get(check.conclusion, "pending")
        description = check.title[:_STATUS_DESCRIPTION_LIMIT]
        statuses = self._read(lambda g: list(self._statuses(g, check.commit)))
        said = next(((s.state, s.description) for s in statuses if s.context == check.name), None)
        if said != (state, description):
            link = {"target_url": check.url} if check.url else {}
            self._write(
                lambda g: (
                    self._repo(g)
                    .get_commit(check.commit)
                    .create_status(state, description=description, context=check.name, **link)
                )
            )


def _pulls(found: Iterable[PullRequest]) -> Iterator[Pull]:
    return map(Pull.model_validate, found)


def _outcome(name: str, result: str | None, url: str | None) -> Outcome:
    if result in (None, "pending", "skipped", "neutral"):
        return Outcome(name=name, state="pending", url=url)
    return Outcome(name=name, state="success" if result == "success" else "failure", url=url)
