"""`cherrygate gate` and the examples for CI, against a running service."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace
from xml.etree.ElementTree import fromstring

import pytest
import yaml

from app.backports.models import Verdict
from app.db import now, transaction
from tests.fixtures.repos import numbered
from tests.fixtures.servers import eventually, missing
from tests.fixtures.service import Fork, Service
from tests.fixtures.toolchains import make_wheel
from tests.reports import samples

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/ci"


@pytest.fixture(scope="module")
def ci(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    fork = Fork(folder)
    with Service(folder / "service") as service:
        service.start(fork.config('checks = ["unit"]', 'toolchain.package = "triton"'))

        def report(commit, state):
            path = f"/api/v1/projects/lib/commits/{commit}/checks/unit"
            service.api.put(path, json={"state": state}).raise_for_status()

        def change(name, check=None, content="new\n"):
            """A commit on top of release/1.0, with the word of its outside check."""
            fork.repo.branch(name, "release/1.0")
            commit = fork.repo.commit({name: content}, on=name)
            if check:
                report(commit, check)
            return commit

        env = {"CHERRYGATE_URL": service.url, "CHERRYGATE_TOKEN": service.token("ci") + "\r\n"}
        yield SimpleNamespace(service=service, fork=fork, env=env, change=change, report=report)


@pytest.fixture
def gate(ci, cherrygate):
    def run(*arguments, cwd=None, **env):
        return cherrygate("gate", "--branch", "release/1.0", *arguments, cwd=cwd, env=ci.env | env)

    return run


def shell(ci, script, cwd, **env):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    token = ci.env["CHERRYGATE_TOKEN"].strip()
    env = os.environ | ci.env | {"PATH": path, "CHERRYGATE_TOKEN": token} | env
    return subprocess.run(["sh", "-ec", script], cwd=cwd, env=env, capture_output=True, text=True)


def test_the_checked_out_commit_passes(ci, gate, tmp_path):
    commit = ci.change("good", "success")
    ci.fork.repo.clone(tmp_path / "clone", "--branch", "good")
    done = gate("--wait", "--json", cwd=tmp_path / "clone")
    verdict = json.loads(done.stdout)
    assert (done.returncode, verdict["status"], verdict["head"]) == (0, "pass", commit)
    question = {"branch": "release/1.0", "commit": commit}
    again = ci.service.api.post("/api/v1/verdicts", json=question)
    assert (again.status_code, again.json()["id"]) == (200, verdict["id"])


def test_conflict_markers_fail_and_leave_no_stale_report(ci, gate, tmp_path):
    commit = ci.change("markers", "success", "<<<<<<< ours\n=======\n>>>>>>> theirs\n")
    (tmp_path / "report.xml").write_text("an earlier run")
    done = gate(commit, "--wait", "--junit", tmp_path / "report.xml")
    assert done.returncode == 1
    assert done.stdout.startswith("fail: Conflict markers")
    assert not (tmp_path / "report.xml").exists()


def test_a_verdict_that_is_not_in_by_the_time_out_is_inconclusive(ci, gate):
    done = gate(ci.change("slow"), "--wait", "--timeout", "1")
    assert done.returncode == 3
    assert done.stdout.startswith("pending:")


def test_waiting_follows_the_branch_when_it_moves(ci, gate):
    commit = ci.change("overtaken")

    def bases():
        found = ci.service.api.get("/api/v1/verdicts", params={"head": commit}).json()["items"]
        return [verdict["base"] for verdict in found]

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(gate, commit, "--wait", "--timeout", "120", "--json")
        eventually(bases)
        tip = ci.fork.repo.commit({"a.txt": numbered(l1="moved")}, on="release/1.0")
        ci.service.refresh()
        eventually(lambda: tip in bases())
        ci.report(commit, "success")
    assert waiting.result().returncode == 0
    assert json.loads(waiting.result().stdout)["base"] == tip


def test_asking_never_shortens_the_time_for_which_a_commit_is_followed(ci, gate):
    commit, later = ci.change("followed"), now() + timedelta(days=9)
    verdict_id = json.loads(gate(commit, "--json").stdout)["id"]
    with transaction() as session:
        session.get(Verdict, verdict_id).follow_until = later
    gate(commit)
    with transaction() as session:
        assert session.get(Verdict, verdict_id).follow_until == later


def test_a_report_is_not_green_on_evidence_that_the_policy_refuses(ci, gate, tmp_path):
    commit = ci.change("emulated", "success")
    verdict_id = json.loads(gate(commit, "--wait", "--json").stdout)["id"]
    with transaction() as session:
        session.get(Verdict, verdict_id).report = samples.report(samples.lowering())
    files = {form: tmp_path / "out" / form for form in ("junit", "markdown", "html")}
    done = gate(commit, *(f"--{form}={path}" for form, path in files.items()))
    assert done.returncode == 3
    assert fromstring(files["junit"].read_text()).get("errors") == "1"
    assert files["markdown"].read_text().startswith("### Verdict: inconclusive")
    assert "asks for native evidence" in files["html"].read_text()

    override = f"/api/v1/verdicts/{verdict_id}/override"
    ci.service.api.post(override, json={"reason": "No such GPU."}).raise_for_status()
    done = gate(commit)
    assert (done.returncode, done.stdout.split(":")[0]) == (0, "overridden")


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({}, "0123456789"),
        ({"CHERRYGATE_TOKEN": ""}, "Set CHERRYGATE_TOKEN"),
        ({"CHERRYGATE_TOKEN": "cg_wrong"}, "unknown"),
        ({"CHERRYGATE_URL": "gate.example"}, "not an address"),
    ],
)
def test_bad_input_gets_one_message(gate, env, message):
    done = gate("0123456789", "--wait", **env)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_service_that_does_not_answer_is_inconclusive(gate):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = gate("0123456789", CHERRYGATE_URL=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert done.returncode == 3
    assert "does not answer" in done.stderr


def test_the_steps_for_github_actions_and_jenkins(ci, tmp_path):
    workflow = yaml.safe_load((EXAMPLES / "github-actions.yml").read_text())
    actions = next(s["run"] for s in workflow["jobs"]["gate"]["steps"] if s.get("name") == "Gate")
    [jenkins] = re.findall(r"sh '(.*)'", (EXAMPLES / "Jenkinsfile").read_text())
    passing, failing = ci.change("actions", "success"), ci.change("jenkins", "failure")
    given = {"GITHUB_BASE_REF": "release/1.0", "GITHUB_STEP_SUMMARY": "summary", "COMMIT": passing}
    assert shell(ci, actions, tmp_path, **given).returncode == 0
    done = shell(ci, jenkins, tmp_path, GIT_COMMIT=failing, CHANGE_TARGET="release/1.0")
    assert (done.returncode, done.stdout.split(":")[0]) == (1, "fail")


def test_the_script_for_curl(ci):
    if not (shutil.which("curl") and shutil.which("jq")):
        missing("curl and jq")
    commits = [ci.change("curl-good", "success"), ci.change("curl-bad", "failure"), "0123456789"]
    runs = [shell(ci, f"sh gate.sh lib release/1.0 {commit}", EXAMPLES) for commit in commits]
    assert [done.returncode for done in runs] == [0, 1, 2]
    assert "0123456789" in runs[2].stderr


def test_the_calls_in_the_manual(ci, tmp_path):
    if not shutil.which("curl"):
        missing("curl")
    [script] = re.findall(r"```sh\n(api\(\).*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
    commit, wheel = ci.change("manual"), make_wheel(tmp_path, "triton", "9", {"triton/a.py": ""})
    given = {"PROJECT": "lib", "BRANCH": "release/2.0", "COMMIT": commit, "WHEEL": str(wheel)}
    done = shell(ci, script, tmp_path, **given)
    assert done.returncode == 0, done.stdout
    fix, upload, check, waiting = json.loads("[" + done.stdout.replace("}{", "},{") + "]")
    assert (fix["commits"], fix["ticket"]) == ([commit], "SWDEV-1")
    assert upload["content"] == sha256(wheel.read_bytes()).hexdigest()
    assert (check["name"], check["state"]) == ("unit-tests", "success")
    assert waiting["next"] is None

    path = f"/api/v1/projects/lib/commits/{commit}/wheels/{wheel.name}"
    assert ci.service.api.put(path, content=b"not a zip").status_code == 422
