"""The earlier commits that make a pick clean."""

import pytest

from app.git.pick import pick
from tests.fixtures.repos import numbered


@pytest.fixture(autouse=True)
def _release(repo):
    repo.commit({"f": numbered(), "g": numbered()})
    repo.branch("release")


def prerequisites(repo, *fixes):
    [result] = pick(repo.open(), fixes, ["release"])
    if result.prerequisites:
        [whole] = pick(repo.open(), [*result.prerequisites, *fixes], ["release"], assist=False)
        assert whole.outcome == "clean"
    return list(result.prerequisites)


def test_names_a_chain_across_files_and_nothing_else(repo):
    first = repo.commit({"g": numbered(l5="one")})
    repo.commit({"f": numbered(l18="unrelated")})
    second = repo.commit({"f": numbered(l3="two", l18="unrelated"), "g": numbered(l5="two")})
    repo.commit({"f": numbered(l3="two", l18="still unrelated")})
    fix = repo.commit({"f": numbered(l3="three", l18="still unrelated")})

    assert prerequisites(repo, fix) == [first, second]


def test_the_commit_that_created_the_file(repo):
    created = repo.commit({"new": numbered()})
    repo.commit({"new": numbered(l18="unrelated")})
    fix = repo.commit({"new": numbered(l3="fixed", l18="unrelated")})

    assert prerequisites(repo, fix) == [created]


def test_a_commit_that_only_removed_lines(repo):
    removal = repo.commit({"f": numbered(l4=None)})

    assert prerequisites(repo, repo.commit({"f": numbered(l3="fixed", l4=None)})) == [removal]


def test_a_file_that_the_branch_renamed(repo):
    repo.commit({"f": None, "renamed": numbered()}, on="release")
    earlier = repo.commit({"f": numbered(l3="two")})

    assert prerequisites(repo, repo.commit({"f": numbered(l3="three")})) == [earlier]


def test_for_a_later_commit_of_a_set(repo):
    earlier = repo.commit({"f": numbered(l3="two")})
    fixes = [repo.commit({"g": "new\n"}), repo.commit({"f": numbered(l3="three")})]

    assert prerequisites(repo, *fixes) == [earlier]


def test_none_helps_against_the_branchs_own_edit(repo):
    repo.commit({"f": numbered(l3="ours")}, on="release")
    repo.commit({"f": numbered(l3="two")})

    assert prerequisites(repo, repo.commit({"f": numbered(l3="three")})) == []


def test_a_long_chain_is_not_offered(repo):
    chain = [repo.commit({"f": numbered(l3=f"take {n}")}) for n in range(10)]

    assert prerequisites(repo, chain[8]) == chain[:8]
    assert prerequisites(repo, chain[9]) == []


def test_a_shallow_clone_says_that_it_may_lack_them(cherrygate, repo, tmp_path):
    for text in ("one", "two", "three"):
        repo.commit({"f": numbered(l3=text)})
    clone = repo.clone(tmp_path / "clone", "--depth=2", "--no-single-branch")

    done = cherrygate("pick", "main", "--onto", "release", cwd=clone)

    assert done.returncode == 1
    assert "shallow" in done.stdout


def test_a_blob_that_only_the_search_needs_may_be_missing(repo):
    repo.commit({"g": numbered(l18="ours")}, on="release")
    repo.commit({"f": numbered(l3="two"), "g": numbered(l3="lost")})
    lost = repo.sha("main:g")
    repo.commit({"g": numbered()})
    fix = repo.commit({"f": numbered(l3="three")})
    (repo.path / "objects" / lost[:2] / lost[2:]).unlink()

    [result] = pick(repo.open(), [fix], ["release"])

    assert (result.outcome, result.prerequisites) == ("conflict", ())
