"""Git over HTTP: git's own server, and the refusals that GitHub adds to a push."""

import os
import subprocess

from werkzeug import Response

_PRE_RECEIVE = """#!/bin/sh
while read -r old new ref; do
    case " $UNCHECKED " in *" $ref "*)
        case " $PASSED " in *" $ref:$new "*) ;; *)
            echo "GH006: Protected branch update failed for $ref."
            exit 1
        esac
    esac
    if [ -z "$WORKFLOWS" ] && [ "$new" != 0000000000000000000000000000000000000000 ] &&
        [ -n "$(git rev-list -1 "$new" --not --all -- .github/workflows)" ]; then
        echo 'refusing to allow a GitHub App to update workflow without `workflows` permission'
        exit 1
    fi
done
"""


def install_hooks(folder):
    hook = folder / "hooks/pre-receive"
    hook.parent.mkdir(parents=True, exist_ok=True)
    hook.write_text(_PRE_RECEIVE)
    hook.chmod(0o755)


def serve(request, repo, login):
    site, body = repo.site, request.get_data()
    with site.lock:
        passed = [
            f"refs/heads/{pull.base}:{pull.head_sha}"
            for pull in repo.pulls
            if pull.base in repo.required_checks and repo.may_land(pull.base, pull.head_sha)
        ]
    environment = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(site.folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": str(site.folder / "hooks"),
        "GIT_CONFIG_KEY_1": "receive.autogc",
        "GIT_CONFIG_VALUE_1": "false",
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query_string.decode(),
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": login or "",
        "CONTENT_TYPE": request.content_type or "",
        "CONTENT_LENGTH": str(len(body)),
        "HTTP_CONTENT_ENCODING": request.content_encoding or "",
        "UNCHECKED": " ".join(f"refs/heads/{branch}" for branch in repo.required_checks),
        "PASSED": " ".join(passed),
        "WORKFLOWS": site.permissions.get("workflows", ""),
    }
    done = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True)
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    if request.path.endswith("/git-receive-pack"):
        repo.notice_pushes(login)
    return Response(content, headers.pop("Status", 200), headers)
