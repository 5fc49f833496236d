"""The fake's objects as GitHub's JSON, with only the fields that it models."""


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def api_url(repo, path=""):
    return f"{repo.site.api_url}/repos/{repo.name}{path}"


def repository(repo):
    owner, name = repo.name.split("/")
    return {"full_name": repo.name, "name": name, "owner": user(owner), "url": api_url(repo)}


def issue(found):
    return {"number": found.number, "title": found.title, "user": user(found.author)}


def pull(found):
    repo = found.repo
    shape = issue(found) | {
        "url": api_url(repo, f"/pulls/{found.number}"),
        "node_id": f"{repo.name}#{found.number}",
        "html_url": found.url,
        "state": found.state,
        "draft": found.draft,
        "body": found.body,
        "head": {"ref": found.head, "sha": found.head_sha, "repo": repository(found.source)},
        "base": {"ref": found.base, "sha": found.base_sha, "repo": repository(repo)},
        "labels": [{"name": name} for name in found.labels],
        "requested_reviewers": [user(login) for login in found.reviewers],
        "updated_at": found.updated_at,
        "closed_at": found.closed_at,
        "merged_at": found.merged_at,
    }
    if repo.site.names_merge_commits:
        # Until the merge, GitHub gives a test merge here that is on no branch.
        shape["merge_commit_sha"] = found.merge_commit or "f" * 40
    return shape


def comment(found):
    repo = found.issue.repo
    return {
        "id": found.id,
        "url": api_url(repo, f"/issues/comments/{found.id}"),
        "issue_url": api_url(repo, f"/issues/{found.issue.number}"),
        "user": user(found.login),
        "body": found.body,
        "created_at": found.created_at,
        "updated_at": found.updated_at or found.created_at,
    }


def check_run(repo, run):
    return {
        "id": run.id,
        "url": api_url(repo, f"/check-runs/{run.id}"),
        "html_url": f"{repo.html_url}/runs/{run.id}",
        "app": {"slug": run.app},
        "check_suite": {"id": 1},
        "name": run.name,
        "head_sha": run.head_sha,
        "status": run.status,
        "conclusion": run.conclusion,
        "output": {"title": None, "summary": None} | run.output,
    }
