"""Webhook payloads turned into our own events. Nothing here does I/O."""

from collections.abc import Iterable, Iterator
from typing import Any

from app.config.project import Project
from app.github.chores import BranchPushed, ButtonPressed, ChecksChanged, Chore, ThreadChanged
from app.github.commands import from_comment

_PULL_ACTIONS = (
    *("opened", "reopened", "closed", "synchronize", "edited"),
    *("labeled", "unlabeled", "converted_to_draft", "ready_for_review"),
)


def events(name: str, delivery: str, payload: Any, projects: Iterable[Project]) -> Iterator[Chore]:
    """Most deliveries give none. From an upstream, only pushes count."""
    match payload:
        case {"repository": {"full_name": str(repository)}}:
            repository = repository.lower()
        case _:
            return
    for project in projects:
        if not project.github:
            continue
        ours = repository == project.github.repository.lower()
        upstream = repository == (project.github.upstream or "").lower()
        if name == "push" and (ours or upstream):
            yield BranchPushed(project=project.name)
        elif ours and (event := _event(name, delivery, payload, project)):
            yield event


def _event(name: str, delivery: str, payload: Any, project: Project) -> Chore | None:
    assert project.github
    match name, payload:
        case "pull_request", {"action": action, "number": int(number)} if action in _PULL_ACTIONS:
            return ThreadChanged(project=project.name, number=number)
        case "issue_comment", {
            "issue": {"number": int(number)},
            "comment": {"body": str(body)},
        } if from_comment(body, project.github):
            return ThreadChanged(project=project.name, number=number)
        case "check_run", {
            "requested_action": {"identifier": "allow" | "retry" as verb},
            "check_run": {"head_sha": str(commit)},
            "sender": {"login": str(login)},
        }:
            fields = {"delivery": delivery, "commit": commit, "verb": verb, "login": login}
            return ButtonPressed.model_validate({"project": project.name, **fields})
        case ("check_run", {"check_run": {"head_sha": str(commit), "name": check}}) | (
            "status",
            {"sha": str(commit), "context": check},
        ) if check in awaited_checks(project):
            return ChecksChanged(project=project.name, commit=commit)
    return None


def awaited_checks(project: Project) -> tuple[str, ...]:
    """The outside checks that the policy of any branch names."""
    policies = (project.policy, *project.branch.values())
    return tuple(check for policy in policies for check in policy.checks or ())
