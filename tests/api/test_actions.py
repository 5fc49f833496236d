"""What CI and maintainers do through the API, on real repositories."""

import subprocess

from app.backports.models import Verdict
from app.db import reading
from tests.fixtures.repos import numbered
from tests.fixtures.servers import eventually

API = "/api/v1"


def post(client, path, status=200, **body):
    response = client.post(API + path, json=body)
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def get(client, path, **query):
    return client.get(API + path, params=query).raise_for_status().json()


def test_a_request_is_idempotent_and_every_transition_is_logged(serve, fork, database_url):
    commit = fork.upstream.commit({"a.txt": numbered(l3="mended")}, "Mend a line")
    service = serve(fork.config())
    ci = service.client("ci")
    fix = post(ci, "/fixes", 201, commits=[commit], branches=["release/2.0"], ticket="T-1")
    again = post(ci, "/fixes", 200, commits=[commit[:10].upper()], branches=["2.0"])
    assert again["id"] == fix["id"]
    assert [each["id"] for each in again["backports"]] == [fix["backports"][0]["id"]]

    backport = service.wait(fix["id"], "release/2.0", "approved")
    events = get(ci, "/events", backport_id=backport.id)["items"]
    assert (events[-1]["action"], events[-1]["actor"]) == ("request", "token:ci")
    assert events[0]["state"] == "approved"
    eventually(lambda: get(ci, "/fixes", show="missing")["items"])
    cells = get(ci, "/fixes", q="t-1")["items"][0]["cells"]
    assert [cell["state"] for cell in cells] == ["missing", "approved"]
    diff = get(ci, f"/backports/{backport.id}/diff")
    assert "+mended" in diff["patch"]
    assert diff["interdiff"] == ""


def test_bad_requests_name_their_cause_and_create_nothing(serve, fork):
    commit = fork.upstream.commit({"c.txt": "new"})
    api = serve(fork.config()).api
    for body, status, named in [
        ({"commits": ["0" * 40]}, 422, "0" * 40),
        ({"commits": [commit], "branches": ["release/9"]}, 422, "release/9"),
        ({"commits": [commit], "project": "other"}, 404, "lib"),
        ({"commits": [commit], "branch": "release/1.0"}, 422, "branch"),
        ({"commits": []}, 422, "commits"),
    ]:
        assert named in post(api, "/fixes", status, **body)["error"]["message"]
    assert get(api, "/backports")["items"] == []


def test_checks_overrides_and_approvals_take_a_backport_to_approved(serve, fork):
    service = serve(fork.config('checks = ["ci/unit", "slow"]\napprovals = 1'))
    fix = service.request(fork.upstream.commit({"c.txt": "new"}), ["release/1.0"])
    backport = service.wait(fix, "release/1.0", "held")
    path = f"/backports/{backport.id}"

    post(service.api, f"{path}/approve", 409, commit="0123456")
    assert service.api.post(f"{API}{path}/approve").json()["state"] == "checking"
    check = f"{API}/projects/lib/commits/{backport.candidate}/checks/ci/unit"
    service.client("ci").put(check, json={"state": "success"}).raise_for_status()
    post(service.api, f"{path}/override", check="slow", reason="Its runner is down.")

    service.wait(fix, "release/1.0", "approved")
    seen = get(service.api, path)
    assert seen["overridden"] is True
    assert seen["verdicts"][0]["checks"] == {"ci/unit": "success", "slow": "overridden"}
    [override] = get(service.api, f"/branches/{backport.branch_id}")["overrides"]
    assert (override["actor"], override["reason"]) == ("token:maintainer", "Its runner is down.")

    assert post(service.api, f"{path}/reject", reason="Too risky.")["state"] == "rejected"
    assert post(service.api, f"{path}/cancel")["state"] == "cancelled"
    post(service.api, f"{path}/approve", 409)


def test_a_conflict_offers_prerequisites_that_a_retry_accepts(serve, fork):
    first = fork.upstream.commit({"a.txt": numbered(l3="renamed")}, "Rename")
    second = fork.upstream.commit({"a.txt": numbered(l3="mended")}, "Mend")
    service = serve(fork.config())
    fix = service.request(second, ["release/1.0"])
    path = f"/backports/{service.wait(fix, 'release/1.0', 'conflict').id}"
    seen = get(service.api, path)
    assert seen["offered"] == [{"sha": first, "subject": "Rename"}]
    assert any(second in line for line in seen["commands"])
    assert service.api.get(f"{API}{path}/diff").status_code == 409

    post(service.api, f"{path}/retry", prerequisites=True)
    assert service.wait(fix, "release/1.0").prerequisites == [first]


def test_a_branch_is_ready_once_each_fix_has_landed_or_is_dismissed(serve, fork, tmp_path):
    withdrawn = fork.upstream.commit({"e.txt": "new"}, "Fix a race")
    fork.upstream.commit({"e.txt": None}, f"This reverts commit {withdrawn}.")
    fork.repo.git("tag", "v1.0", "release/1.0")
    fork.upstream.commit({"c.txt": "new"}, "Fix a crash")
    fork.upstream.commit({"d.txt": "new"}, "Fix a leak")
    service = serve(fork.config())
    service.refresh()
    branch = get(service.api, "/projects")[0]["branches"][0]["id"]

    def unmet():
        seen = get(service.api, f"/branches/{branch}")
        assert seen["ready"] == all(each["met"] for each in seen["conditions"])
        return [each["name"] for each in seen["conditions"] if not each["met"]]

    eventually(lambda: unmet() == ["No fix is missing"])
    leak, crash = (
        {"fix_id": fix["id"], "branch_id": branch}
        for fix in get(service.api, f"/branches/{branch}")["missing"]
    )
    post(service.api, "/cells/dismiss", 404, cells=[leak, crash | {"fix_id": 99}], reason="No.")
    assert get(service.api, "/fixes", show="dismissed")["items"] == []
    post(service.api, "/cells/dismiss", 204, cells=[leak], reason="Not on this branch.")
    post(service.api, "/cells/request", 204, cells=[crash])
    assert unmet() == ["No backport is open"]

    backport = service.wait(crash["fix_id"], "release/1.0", "approved")
    merge = "\n".join(get(service.api, f"/backports/{backport.id}")["commands"])
    subprocess.run(["sh", "-ec", merge], cwd=fork.repo.clone(tmp_path / "clone"), check=True)
    service.refresh()
    eventually(lambda: unmet() == [])
    notes = get(service.api, f"/branches/{branch}/notes", since="v1.0")
    assert [note["subject"] for note in notes["commits"]] == ["Fix a crash"]

    fork.repo.commit(
        {"c.txt": None}, f"This reverts commit {backport.candidate}.", on="release/1.0"
    )
    service.refresh()
    eventually(lambda: unmet() == ["No fix is missing"])
    post(service.api, "/cells/restore", 204, cells=[leak])
    missing = get(service.api, f"/branches/{branch}")["missing"]
    assert [fix["cells"][0]["state"] for fix in missing] == ["missing", "reverted"]


def test_the_matrix_can_show_only_what_an_upgrade_would_lose(serve, fork):
    taken = fork.upstream.commit({"c.txt": "new"}, "Fix a crash")
    fork.upstream.commit({"d.txt": "new"}, "Fix a leak")
    fork.repo.commit({"c.txt": "new"}, f"Backport of {taken}", on="release/1.0")
    api = serve(fork.config()).api
    eventually(lambda: get(api, "/projects")[0]["indexed"])
    assert [fix["commits"] for fix in get(api, "/fixes", show="gap")["items"]] == [[taken]]
    assert get(api, "/fixes", show="gap", branch="release/1.0")["items"] == []


def test_an_inconclusive_verdict_is_run_again_and_its_code_allowed(serve, fork):
    no_table = 'lowerings = { targets = ["gfx942"], frontends = ["file"], table = "absent.py" }'
    commit = fork.repo.commit({"c.txt": "new"}, on="change", parents=[fork.repo.sha("main")])
    service = serve(fork.config(more=no_table))
    asked = post(service.api, "/verdicts", 201, branch="release/1.0", commit=commit)
    path = f"/verdicts/{asked['id']}"

    def outcome():
        seen = get(service.api, f"{path}/latest", wait=30)
        return seen["status"], seen["allowed"]

    assert outcome() == ("inconclusive", False)
    post(service.client("ci"), f"{path}/retry")
    assert outcome() == ("inconclusive", False)
    post(service.api, f"{path}/allow")
    assert outcome() == ("inconclusive", True)
    with reading() as session:
        assert session.get(Verdict, asked["id"]).attempt == 3
