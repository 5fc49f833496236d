import json

import pytest

from tests.github.hub import section

LOWERINGS = """
    pins = [{ path = "triton.txt", form = "version", package = "triton" }]
    lowerings = { targets = ["gfx942"], ops = ["libdevice.tanh"] }
"""


@pytest.fixture
def doctor(cherrygate, tmp_path):
    """Its exit status, and the text of its notes by status."""

    def run(config, **env):
        (tmp_path / "cherrygate.toml").write_text(config)
        env["CHERRYGATE_HOME"] = str(tmp_path / "home")
        done = cherrygate("doctor", "--json", cwd=tmp_path, env=env)
        said = dict.fromkeys(("ok", "warning", "problem"), "")
        for note in json.loads(done.stdout)["checks"]:
            said[note["status"]] += f"{note['subject']} {note['text']}\n"
        return done.returncode, said

    return run


def test_a_project_with_no_github(doctor, fork, fake_github):
    fork.repo.commit({"triton.txt": "3.5.1\n"}, on="release/2.0")
    unreachable = '[projects.gone]\nfork = "gone.git"\nbranches = ["release/*"]\n'
    misspelt = '[projects.lib.branch."relase/1.0"]\nfrozen = true\n'
    status, said = doctor(fork.config(more=LOWERINGS) + misspelt + unreachable)

    assert status == 1
    assert "lib: release/2.0 Its toolchain is triton==3.5.1" in said["ok"]
    assert "lib: release/1.0" in said["problem"]
    assert "'relase/1.0' matches none" in said["warning"]
    assert "gone: remotes" in said["problem"]
    assert "lib: gfx942" in said["warning"] + said["ok"]
    assert fake_github.requests == []


def test_a_healthy_app_changes_nothing(doctor, hub):
    tips = dict(hub.fork.tips)
    status, said = doctor(section("lib", hub.fork))
    assert (status, said["warning"], said["problem"]) == (0, "", "")
    assert "cherrygate[bot] is installed on acme/lib" in said["ok"]
    assert hub.fork.tips == tips


def test_what_an_app_lacks_is_named(doctor, hub):
    hub.fake.permissions["checks"] = "read"
    hub.fake.events.remove("status")
    status, said = doctor(section("lib", hub.fork), CHERRYGATE_GITHUB_WEBHOOK_SECRET="")
    assert status == 1
    assert "permissions: checks=write." in said["problem"]
    assert all(text in said["warning"] for text in ("events: status.", "WEBHOOK_SECRET"))


def test_a_token_needs_write_permission(doctor, hub):
    token = {"CHERRYGATE_GITHUB_APP_ID": "", "CHERRYGATE_GITHUB_TOKEN": hub.fake.personal_token}
    assert "Give robot write permission" in doctor(section("lib", hub.fork), **token)[1]["problem"]


def test_without_credentials_it_offers_the_form_for_a_new_app(doctor, hub):
    _, said = doctor(section("lib", hub.fork), CHERRYGATE_GITHUB_APP_ID="")
    assert f"{hub.fake.url}/organizations/acme/settings/apps/new?" in said["problem"]
    assert "pull_requests=write" in said["problem"]
    assert "signin%2Fgithub%2Fcallback" in said["problem"]
    assert hub.fake.requests == []
