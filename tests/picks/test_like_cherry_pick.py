"""`pick` beside `git cherry-pick -x`, on generated histories."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.git.pick import pick
from tests.fixtures.repos import Repo, executable, numbered, symlink

PATHS = ["a", "b", "dir/c", "dir/d", "other/c", "dir"]
START = {path: numbered(8).replace("line", path) for path in ("a", "b", "dir/c", "dir/d")}

paths = st.sampled_from(PATHS)
line_edit = st.tuples(
    st.just("edit"), paths, st.integers(0, 8), st.sampled_from(["", "x\n", "y\nz\n"])
)
edits = st.one_of(
    line_edit,
    line_edit,
    st.tuples(st.sampled_from(["delete", "chmod", "link", "binary"]), paths),
    st.tuples(st.just("rename"), paths, paths),
)
commits = st.lists(edits, min_size=1, max_size=3)


def edited(files, steps):
    files = dict(files)
    for action, path, *rest in steps:
        old = files.pop(path, "")
        text = old if isinstance(old, str) else ""
        if action == "edit":
            lines = text.splitlines(keepends=True)
            new = "".join([*lines[: rest[0]], rest[1], *lines[rest[0] + 1 :]])
        elif action == "rename":
            path, new = rest[0], old
        else:
            new = {"chmod": executable(text), "link": symlink("a"), "binary": b"\0"}.get(action)
        files = {
            p: c
            for p, c in files.items()
            if not (p.startswith(f"{path}/") or path.startswith(f"{p}/"))
        }
        if new is not None:
            files[path] = new
    return files


def grow(repo, branch, history):
    files = START
    for steps in history:
        after = edited(files, steps)
        repo.commit(dict.fromkeys(files.keys() - after.keys()) | after, on=branch)
        files = after


@settings(max_examples=60)
@given(st.lists(commits, min_size=1, max_size=2), commits)
def test_same_tree_or_same_conflict(tmp_path_factory, upstream, release):
    repo = Repo(tmp_path_factory.mktemp("generated"), bare=False)
    repo.commit(START)
    repo.branch("release")
    grow(repo, "main", upstream)
    grow(repo, "release", [release])

    [result] = pick(repo.open(), ["main"], ["release"], assist=False)
    [helped] = pick(repo.open(), ["main"], ["release"])

    repo.checkout("release")
    by_git = repo.call("cherry-pick", "--keep-redundant-commits", "main")
    assert (result.outcome == "conflict") == bool(by_git.returncode), by_git.stdout
    if by_git.returncode:
        assert result.conflicts
        assert helped.outcome != "clean"
    else:
        assert result.tree == helped.tree == repo.tree("HEAD")


@pytest.mark.parametrize(
    "message",
    [
        "Subject",
        "area: a subject that looks like a trailer",
        "Subject\n\nBody.",
        "Subject\n\nNote: prose\nthat goes on.",
        "Subject\n\nBody.\n\nAcked-by: A\nLink: b\n  folded",
        "Subject\n\nSee this.\nSigned-off-by: A <a@b.c>",
        f"Subject\n\n(cherry picked from commit {'a' * 40})",
        "Subject\n\nPull Request resolved: https://example.com/pull/1\nApproved by: someone",
    ],
)
def test_same_message(make_repo, message):
    repo = make_repo("work", bare=False)
    repo.commit({"f": "0\n"})
    repo.branch("release")
    repo.commit({"f": "1\n"}, message)

    [result] = pick(repo.open(), ["main"], ["release"])

    repo.checkout("release")
    repo.git("cherry-pick", "-x", "main")
    assert repo.message(result.commit) == repo.message("HEAD")
