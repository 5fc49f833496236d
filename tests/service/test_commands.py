"""`init`, `serve` and `demo`, as programs."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from uv import find_uv_bin

from app.config.file import load
from app.server import running
from kernels.errors import InputError
from tests.fixtures.servers import eventually

ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.executable).with_name("cherrygate")
MATRIX = [
    *[("Name the tested GPU in the README", f"release/2.{n}", "approved", "pass") for n in "789"],
    *[("Use fast_tanhf", f"release/2.{n}", "rejected", "fail") for n in "789"],
    ("Use fast_tanhf with Triton 3.6.0", "release/2.9", "approved", "pass"),
]


def matrix(output):
    rows = json.loads(output)["backports"]
    return [(row["fix"], row["branch"], row["state"], row["verdict"]) for row in rows]


def test_init_then_serve_backports_a_fix(cherrygate, fork, tmp_path):
    clone = fork.repo.clone(tmp_path / "clone")
    clone.git("remote", "add", "upstream", "../lib-upstream.git")
    commit = fork.upstream.commit({"c.txt": "new\n"})
    place = {"cwd": clone.path, "env": os.environ | {"CHERRYGATE_HOME": str(tmp_path / "home")}}
    assert "for release/*" in cherrygate("init", **place).stdout

    command = [PROGRAM, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **place) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            link = server.stdout.readline().split()[-1]
            second = cherrygate("serve", "--port", "0", **place)
            assert (second.returncode, "already running" in second.stderr) == (2, True)
            token = cherrygate("token", "create", "me", "--role", "maintainer", **place).stdout
            with httpx.Client(base_url=f"{url}/api/v1", trust_env=False) as api:
                assert api.post("/fixes", json={"commits": [commit]}).status_code == 401
                assert api.get(link).status_code < 400
                api.cookies.clear()
                api.headers["Authorization"] = f"Bearer {token.strip()}"
                api.post("/fixes", json={"commits": [commit], "branches": ["2.0"]})
                eventually(lambda: api.get("/backports/1").json()["state"] == "held")
                api.post("/backports/1/approve", json={}).raise_for_status()
                eventually(lambda: api.get("/backports/1").json()["state"] == "approved")
        finally:
            server.terminate()
    assert server.returncode == 0
    assert fork.repo.read(f"backport/release/2.0/{commit[:12]}", "c.txt") == b"new\n"


def test_init_takes_the_newest_releases_and_leaves_out_the_password(cherrygate, repo, tmp_path):
    repo.commit({"a": "a"})
    for name in ("v0.8", "v0.9", "v0.10", "v0.11", "v0.11-try", "topic-2"):
        repo.branch(name)
    repo.git("remote", "add", "origin", "https://me:secret@example.com/org/my.lib.git")
    path = tmp_path / "cherrygate.toml"

    cherrygate("init", "--repo", repo, cwd=tmp_path)

    project = load(path).project("my-lib")
    assert project.fork == "https://example.com/org/my.lib.git"
    assert project.branches == ("v0.9", "v0.10", "v0.11")
    path.write_text(edited := re.sub(r"(?m)^# (?=\[|\w+ = )", "", path.read_text()))
    assert load(path).project("my-lib").lowerings.targets == ("gfx942", "sm_90")
    assert cherrygate("init", "--repo", repo, cwd=tmp_path).returncode == 2
    assert path.read_text() == edited


def test_a_bad_key_stops_serve_with_one_message(cherrygate, fork, tmp_path):
    (tmp_path / "other.toml").write_text(fork.config("aprovals = 1"))

    done = cherrygate("serve", "--config", "other.toml", cwd=tmp_path)

    assert done.returncode == 2
    [message] = done.stderr.splitlines()
    assert "unknown key projects.lib.policy.aprovals. Did you mean approvals?" in message


def test_a_port_that_is_taken_is_named(idle_service, fork):
    idle_service.configure(fork.config())
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(InputError, match="already in use"), running(*taken.getsockname()):
        pass


def test_the_demo_gives_its_matrix_and_touches_no_real_state(cherrygate, tmp_path):
    state = {"CHERRYGATE_HOME": str(tmp_path / "home"), "CHERRYGATE_CONFIG": "missing.toml"}

    done = cherrygate("demo", "--once", "--json", cwd=tmp_path, env=state)

    assert (done.returncode, matrix(done.stdout)) == (0, MATRIX)
    reasons = [row["reason"] for row in json.loads(done.stdout)["backports"][3:6]]
    assert [re.search(r": (\w+) in tanh", each)[1] for each in reasons] == [
        "compile",
        "compile",
        "nan",
    ]
    assert all(word in done.stderr for word in ("made up", "real", "emulated"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install_outside_the_checkout(tmp_path, source):
    def uv(*arguments):
        subprocess.run([find_uv_bin(), "--quiet", *arguments], cwd=tmp_path, check=True)

    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    wanted = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env", wanted)

    command = [tmp_path / "env/bin/cherrygate", "demo", "--once", "--json"]
    assert matrix(subprocess.check_output(command, cwd=tmp_path)) == MATRIX
