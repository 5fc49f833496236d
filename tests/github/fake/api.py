"""The REST operations that the fake serves, under the paths of the OpenAPI description."""

from typing import NamedTuple

from tests.github.fake import shapes
from tests.github.fake.repository import CheckRun, Pull, now

OPERATIONS = []
REPO = "/repos/{owner}/{repo}"
PULL = REPO + "/pulls/{pull_number}"
ISSUE = REPO + "/issues/{issue_number}"


class ApiError(Exception):
    def __init__(self, status, message, headers=()):
        self.status, self.message, self.headers = status, message, dict(headers)


class Operation(NamedTuple):
    method: str
    path: str
    needs: str
    """An App's permission, or `app` for the App's own JSON Web Token."""
    status: int
    handler: object


def serves(method, path, needs, status=200):
    return lambda handler: OPERATIONS.append(Operation(method, path, needs, status, handler))


def found(thing):
    if thing is None:
        raise ApiError(404, "Not Found")
    return thing


def _pull(call):
    pull = call.repo.issues.get(int(call.path["pull_number"]))
    return found(pull if isinstance(pull, Pull) else None)


def _issue(call):
    return found(call.repo.issues.get(int(call.path["issue_number"])))


def _comments(repo):
    return [comment for issue in repo.issues.values() for comment in issue.comments]


def _check_lengths(body):
    for name, most in (("title", 256), ("body", 65_536)):
        if len(body.get(name, "")) > most:
            raise ApiError(422, f"{name} is too long (maximum is {most} characters)")


@serves("GET", REPO + "/installation", "app")
def _(call):
    site = found(call.site if call.repo.installed else None)
    grant = {"permissions": site.permissions, "events": site.events}
    return {"id": 1, "app_slug": site.slug, **grant}


@serves("POST", "/app/installations/{installation_id}/access_tokens", "app", 201)
def _(call):
    return call.site.grant_token()


@serves("GET", "/user", "metadata")
def _(call):
    return shapes.user(call.login) | {"id": 1}


@serves("GET", REPO + "/collaborators/{username}/permission", "metadata")
def _(call):
    role = call.repo.permissions.get(call.path["username"], "read")
    return {
        "permission": {"triage": "read", "maintain": "write"}.get(role, role),
        "role_name": role,
    }


@serves("GET", REPO + "/pulls", "pull_requests")
def _(call):
    state, head = call.query.get("state", "open"), call.query.get("head")
    pulls = [
        pull
        for pull in reversed(call.repo.pulls)
        if state in ("all", pull.state)
        and head in (None, f"{pull.source.name.partition('/')[0]}:{pull.head}")
    ]
    if call.query.get("sort") == "updated":
        pulls.sort(key=lambda pull: pull.updated_at, reverse=True)
    return call.page(pulls, shapes.pull)


@serves("POST", REPO + "/pulls", "pull_requests", 201)
def _(call):
    repo, head, base = call.repo, call.body["head"], call.body["base"]
    _check_lengths(call.body)
    if head not in repo.tips or base not in repo.tips:
        raise ApiError(422, "Validation Failed")
    if any((p.state, p.source, p.head, p.base) == ("open", repo, head, base) for p in repo.pulls):
        raise ApiError(422, f"A pull request already exists for {head}.")
    if not repo.git("rev-list", "-1", repo.tips[head], f"^{repo.tips[base]}"):
        raise ApiError(422, f"No commits between {base} and {head}")
    return shapes.pull(repo.open_pull(**call.body, by=call.login))


@serves("GET", PULL, "pull_requests")
def _(call):
    return shapes.pull(_pull(call))


@serves("PATCH", PULL, "pull_requests")
def _(call):
    pull = _pull(call)
    _check_lengths(call.body)
    pull.title, pull.body = call.body.get("title", pull.title), call.body.get("body", pull.body)
    if call.body.get("state", pull.state) != pull.state:
        if pull.state == "closed" and not pull.can_reopen():
            raise ApiError(422, "state cannot be changed.")
        (pull.close if pull.state == "open" else pull.reopen)(call.login)
    return shapes.pull(pull)


@serves("PUT", PULL + "/merge", "contents")
def _(call):
    pull = _pull(call)
    if pull.state != "open" or pull.draft:
        raise ApiError(405, "Pull Request is not mergeable")
    if call.body["sha"] != pull.head_sha:
        raise ApiError(409, "Head branch was modified. Review and try the merge again.")
    if not call.repo.may_land(pull.base, pull.head_sha):
        raise ApiError(405, "Required status check is expected.")
    return {"sha": pull.merge(call.body["merge_method"], call.login), "merged": True}


@serves("GET", PULL + "/reviews", "pull_requests")
def _(call):
    return call.page(_pull(call).reviews, dict)


@serves("POST", PULL + "/requested_reviewers", "pull_requests", 201)
def _(call):
    pull = _pull(call)
    if not set(call.body["reviewers"]) <= call.repo.permissions.keys() - {pull.author}:
        raise ApiError(422, "Reviews may only be requested from collaborators.")
    pull.reviewers = sorted({*pull.reviewers, *call.body["reviewers"]})
    return shapes.pull(pull)


@serves("POST", ISSUE + "/labels", "issues")
def _(call):
    for name in call.body["labels"]:
        _issue(call).label(name, call.login)
    return [{"name": name} for name in _issue(call).labels]


@serves("GET", ISSUE + "/events", "issues")
def _(call):
    def shape(event):
        number, login, name, moment = event
        act = {"event": "labeled", "label": {"name": name}, "created_at": moment}
        return {"id": number, "actor": shapes.user(login), **act}

    return call.page(_issue(call).events, shape)


@serves("GET", ISSUE + "/comments", "issues")
def _(call):
    return call.page(_issue(call).comments, shapes.comment)


@serves("POST", ISSUE + "/comments", "issues", 201)
def _(call):
    _check_lengths(call.body)
    return shapes.comment(_issue(call).comment(call.body["body"], call.login))


@serves("GET", REPO + "/issues/comments", "issues")
def _(call):
    since = call.query["since"]
    recent = [c for c in _comments(call.repo) if (c.updated_at or c.created_at) >= since]
    return call.page(recent, shapes.comment)


@serves("PATCH", REPO + "/issues/comments/{comment_id}", "issues")
def _(call):
    _check_lengths(call.body)
    comment = found({str(c.id): c for c in _comments(call.repo)}.get(call.path["comment_id"]))
    comment.body, comment.updated_at = call.body["body"], now()
    return shapes.comment(comment)


def _fill(call, run):
    if call.login != f"{run.app}[bot]":
        raise ApiError(403, "You must authenticate via a GitHub App.")
    vars(run).update(call.body, status="completed" if "conclusion" in call.body else "in_progress")
    return shapes.check_run(call.repo, run)


@serves("POST", REPO + "/check-runs", "checks", 201)
def _(call):
    run = CheckRun(next(call.site.ids), call.site.slug, call.body["name"], call.body["head_sha"])
    shape = _fill(call, run)
    call.repo.check_runs.append(run)
    return shape


@serves("PATCH", REPO + "/check-runs/{check_run_id}", "checks")
def _(call):
    runs = {str(run.id): run for run in call.repo.check_runs}
    return _fill(call, found(runs.get(call.path["check_run_id"])))


@serves("GET", REPO + "/commits/{ref}/check-runs", "checks")
def _(call):
    runs = (run for run in call.repo.check_runs if run.head_sha == call.path["ref"])
    newest = {(run.app, run.name): run for run in runs}.values()
    named = [run for run in newest if call.query.get("check_name", run.name) == run.name]
    shown = call.page(named, lambda run: shapes.check_run(call.repo, run))
    return {"total_count": len(named), "check_runs": shown}


@serves("GET", REPO + "/commits/{ref}/status", "statuses")
def _(call):
    newest = {s["context"]: s for sha, s in call.repo.statuses if sha == call.path["ref"]}
    return {"total_count": len(newest), "statuses": call.page(list(newest.values()), dict)}


@serves("POST", REPO + "/statuses/{sha}", "statuses", 201)
def _(call):
    if len(call.body.get("description", "")) > 140:
        raise ApiError(422, "description is too long (maximum is 140 characters)")
    return call.repo.set_status(call.path["sha"], **call.body, by=call.login)
