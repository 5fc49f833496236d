import base64
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from app.git.mirror import Mirror, PushRefusedError, StaleLeaseError
from app.git.repository import GitError, UnknownRevisionError
from kernels.errors import InputError


@pytest.fixture(params=["path", "url"])
def mirror(request, fork, tmp_path):
    remotes = (
        str(r) if request.param == "path" else r.path.as_uri() for r in (fork.repo, fork.upstream)
    )
    made = Mirror(tmp_path / "mirror.git", *remotes)
    made.fetch()
    return made


def test_a_fetch_follows_new_moved_and_deleted_branches(mirror, fork):
    moved = fork.repo.commit({"a.txt": "new"}, on="release/1.0")
    fork.repo.git("branch", "-D", "release/2.0")
    fork.repo.branch("release/2.0/ünï.x")
    fork.repo.git("tag", "v1.0", moved)
    fix = fork.upstream.commit({"b.txt": "fixed"})
    mirror.fetch()
    start = fork.repo.sha("main")
    assert mirror.branches() == {"main": start, "release/1.0": moved, "release/2.0/ünï.x": start}
    assert (mirror.tags(), mirror.upstream_head()) == ({"v1.0": moved}, fix)


def test_commits_outlive_their_branch_and_the_original_repository(mirror, fork):
    dropped = fork.repo.commit({"a.txt": "new"}, on="release/1.0")
    mirror.fetch()
    fork.repo.branch("release/1.0")
    mirror.fetch()
    shutil.rmtree(fork.repo)
    mirror.repo.run("config", "gc.autoPackLimit", "1")
    mirror.tidy()
    assert mirror.repo.read_file(dropped, "a.txt") == b"new"
    assert mirror.repo.read_file(dropped, "b.txt")


def test_one_commit_is_fetched_from_whichever_remote_has_it(mirror, fork):
    head = fork.repo.commit({"a.txt": "new"}, on="gone", parents=[fork.repo.sha("main")])
    fork.repo.git("update-ref", "refs/pull/7/head", head)
    fork.repo.git("branch", "-D", "gone")
    assert mirror.fetch_commit(head.upper()) == mirror.fetch_commit("refs/pull/7/head") == head
    for unknown in ("ab" * 20, "refs/pull/8/head"):
        with pytest.raises(UnknownRevisionError):
            mirror.fetch_commit(unknown)
    for bad in ("--upload-pack=false", "refs/heads/a:refs/heads/b", "refs/heads/*"):
        with pytest.raises(InputError, match="neither a full hash"):
            mirror.fetch_commit(bad)


def test_a_push_never_overwrites_what_it_did_not_expect(mirror, fork):
    start, fix = fork.repo.sha("main"), fork.upstream.commit({"a.txt": "fixed"})
    mirror.fetch()
    for _ in range(2):
        mirror.push(fix, "backport/x", expected=None)
    assert mirror.branches()["backport/x"] == fork.repo.sha("backport/x") == fix
    theirs = fork.repo.commit({"b.txt": "theirs"}, on="backport/x")
    for expected in (None, fix):
        with pytest.raises(StaleLeaseError):
            mirror.push(start, "backport/x", expected=expected)
    assert fork.repo.sha("backport/x") == theirs


def test_a_refused_push_gives_the_remotes_reason(mirror, fork):
    hook = fork.repo.path / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho needs the workflows permission\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(PushRefusedError, match="needs the workflows permission"):
        mirror.push(fork.repo.sha("main"), "backport/x", expected=None)


def test_many_first_fetches_at_once_and_one_after_a_kill(fork, tmp_path):
    def fetch(_):
        mirror = Mirror(tmp_path / "mirror.git", str(fork.repo), str(fork.upstream))
        mirror.fetch()
        return mirror.branches()["release/1.0"]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fetch, range(4))) == {fork.repo.sha("main")}
    (tmp_path / "mirror.git/refs/remotes/fork/release/1.0.lock").touch()
    moved = fork.repo.commit({"a.txt": "new"}, on="release/1.0")
    assert fetch(None) == moved


def test_a_shallow_clone_is_refused(fork, tmp_path):
    fork.repo.commit({"a.txt": "new"})
    shallow = fork.repo.clone(tmp_path / "shallow", "--depth=1")
    with pytest.raises(InputError, match="git fetch --unshallow"):
        Mirror(tmp_path / "mirror.git", str(shallow)).fetch()


def test_a_password_in_a_url_reaches_the_server_and_nothing_else(tmp_path, monkeypatch):
    seen = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_error(500)

    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "commands"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://bot:s3cret%40@127.0.0.1:{server.server_port}/fork.git"
        with pytest.raises(GitError, match="500") as error:
            Mirror(tmp_path / "mirror.git", url).fetch()
    assert seen == [f"Basic {base64.b64encode(b'bot:s3cret@').decode()}"]
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert "fetch" in (tmp_path / "commands").read_text()
    assert not any("s3cret" in text for text in (str(error.value), *written))
