"""A conflict or a proposal after its branch has moved."""

import random

import pytest

from app.git.objects import Signature
from app.git.pick import pick
from app.git.repick import carried_over
from tests.fixtures.repos import numbered

BY = Signature("Cy", "cy@example.com", 1_800_000_000)
START = {name: numbered(l1=name) for name in ("f", "g", "h")}


def pick_one(repo, *fixes):
    return pick(repo.open(), fixes, [repo.sha("release")], committer=BY)[0]


def after_move(repo, earlier, files):
    return carried_over(repo.open(), earlier, repo.commit(files, on="release"), BY)


@pytest.fixture(autouse=True)
def _release(repo):
    repo.commit(START)
    repo.branch("release")


@pytest.mark.parametrize(("line", "outcome"), [("l4", "resolved"), ("l5", "conflict")])
def test_after_a_move_in_other_files_it_is_what_a_fresh_pick_gives(repo, line, outcome):
    repo.commit({"f": numbered(l1="f", **{line: "the branch's own"})}, on="release")
    fixes = [repo.commit({"g": "clean\n"}), repo.commit({"f": numbered(l1="f", l5="mended")})]
    earlier = pick_one(repo, *fixes)
    assert earlier.outcome == outcome

    assert after_move(repo, earlier, {"h": "other\n", "new": "file\n"}) == pick_one(repo, *fixes)


@pytest.mark.parametrize("path", ["f", "g", "folder/.gitattributes"])
def test_a_move_in_its_files_or_its_prerequisites_makes_it_void(repo, path):
    needed = repo.commit({"f": numbered(l1="f", l5="one"), "g": numbered(l1="g", l9="too")})
    earlier = pick_one(repo, repo.commit({"f": numbered(l1="f", l5="two")}))
    assert earlier.prerequisites == (needed,)

    assert after_move(repo, earlier, {path: "moved\n"}) is None


def test_any_new_file_could_be_the_one_that_was_missing(repo):
    repo.commit({"f": None}, on="release")
    fix = repo.commit({"f": numbered(l1="f", l5="mended")})
    earlier = pick_one(repo, fix)

    assert after_move(repo, earlier, {"renamed": START["f"]}) is None
    assert (earlier.outcome, pick_one(repo, fix).outcome) == ("conflict", "clean")


def test_the_same_base_and_a_rewritten_one_are_picked_afresh(repo):
    start = repo.sha("release")
    base = repo.commit({"f": "the branch's own\n"}, on="release")
    earlier = pick_one(repo, repo.commit({"f": "mended\n"}))
    rewritten = repo.commit({"f": "the branch's own\n"}, "Again", on="release", parents=[start])

    assert [carried_over(repo.open(), earlier, tip, BY) for tip in (base, rewritten)] == [None] * 2


def test_whatever_is_kept_equals_a_fresh_pick(repo):
    dice, kept = random.Random(3), 0
    lines = {branch: {name: {"l1": name} for name in START} for branch in ("main", "release")}

    def edit(branch):
        name = dice.choice(list(START))
        lines[branch][name][f"l{dice.randint(5, 9)}"] = f"edit {dice.random()}"
        return repo.commit(
            {name: numbered(**lines[branch][name])}, f"Edit {dice.random()}", on=branch
        )

    for _ in range(20):
        earlier = pick_one(repo, fix := edit("main"))
        if found := carried_over(repo.open(), earlier, edit("release"), BY):
            assert found == pick_one(repo, fix)
            kept += 1
    assert kept > 5
