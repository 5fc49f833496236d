"""Reading and writing objects, and the patches made from them."""

import pytest

from app.git.edits import commit_files
from app.git.objects import SUBMODULE, Entry
from app.git.patches import conflict_markers, interdiff, patch
from app.git.pick import pick
from app.git.repository import GitError
from kernels.errors import InputError
from tests.fixtures.repos import executable, numbered, submodule

MARKERS = "<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> fix\r\n"


def test_objects_keep_their_places_around_missing_ones(repo):
    tip = repo.commit({"a\nb": b"\0\n", "-x": "y", "sub": submodule("1" * 40)})
    names = [f"{tip}:a\nb", "no\nsuch 12", "", f"{tip}:sub", f"{tip}:-x"]

    found = repo.open().objects(names)

    assert [each and each.data for each in found] == [b"\0\n", None, None, None, b"y"]


def test_paths_are_never_patterns_or_options(repo):
    tip = repo.commit({"*": "", "--long": "", ":(top)x": "", "x": ""})

    assert set(repo.open().entries(tip, ["--long", "*", ":(top)x"])) == {"--long", "*", ":(top)x"}


def test_refs_change_together_or_not_at_all(repo):
    tip = repo.commit({"f": ""})

    with pytest.raises(GitError, match="refs/heads/main"):
        repo.open().update_refs({"refs/heads/new": tip, "refs/heads/main": tip}, only_new=True)

    assert repo.branches() == ["main"]


def test_a_stream_reports_failure(repo):
    with pytest.raises(GitError, match="nope"):
        list(repo.open().stream("rev-list", "nope", "--"))


def test_commit_files(repo):
    parent = repo.commit({"run": executable("old"), "gone": "", "sub": submodule("1" * 40)})
    files = {"run": b"new\r\n", "gone": None, "deep/new": b"x", "sub": Entry(SUBMODULE, "2" * 40)}

    commit = commit_files(repo.open(), "main", files, "Bump the pin")

    expected = {
        "run": executable("new\r\n"),
        "gone": None,
        "deep/new": "x",
        "sub": submodule("2" * 40),
    }
    assert repo.sha("main") == repo.sha(f"{commit}^") == parent
    assert repo.tree(commit) == repo.tree(repo.commit(expected))
    assert repo.message(commit) == "Bump the pin"


def test_only_new_conflict_markers_count(repo):
    base = repo.commit({"fixture": MARKERS + numbered(), "half": "", "more": MARKERS})
    candidate = repo.commit(
        {
            "fixture": None,
            "renamed fixture": MARKERS + numbered(l3="edited"),
            "heading.rst": "Heading\n=======\n",
            "half": "b\n>>>>>>> fix",
            "more": MARKERS * 2,
            "new": MARKERS,
        }
    )

    assert conflict_markers(repo.open(), base, candidate) == ["half", "more", "new"]


def test_interdiff_ignores_place_and_shows_adaptation(repo):
    repo.commit({"f": numbered()})
    repo.branch("release")
    base = repo.commit({"f": numbered(l1="moved\ndown")}, on="release")
    fix = repo.commit({"f": numbered(l9="-- fixed")})
    [clean] = pick(repo.open(), [fix], ["release"])
    adapted = repo.commit({"f": numbered(l1="moved\ndown", l9="adapted")}, on="release")

    assert interdiff(repo.open(), [fix], base, clean.commit) == ""
    assert interdiff(repo.open(), [fix], base, adapted).endswith("\n-+-- fixed\n++adapted\n")
    assert "\n-line 9\n+adapted\n" in patch(repo.open(), base, adapted)


def test_one_reader_answers_as_single_processes_do(repo):
    first = repo.commit({"a\nb": "text\n", "empty": ""})
    names = ["main:a\nb", "main:no\nsuch 5", "", f"{first} commit 9\nx", "main:empty", first]
    with repo.open().reading() as opened:
        assert opened.objects(names) == repo.open().objects(names)
        assert [each is not None for each in opened.objects(names)] == [1, 0, 0, 0, 1, 1]
        with pytest.raises(InputError, match="99"):
            opened.commit("main@{99}")
        later = repo.commit({"c": "new\n"})
        assert opened.resolve("main") == later
