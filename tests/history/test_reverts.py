import pytest

from app.git.history.sequels import Fate, fates
from tests.fixtures.repos import numbered

FIX = "Clamp the input of tanh (#8551)"


def reverts(commit):
    return f"Go back\n\nThis reverts commit {commit}."


def fate(story, fix):
    return fates(story.history(fix)).get(fix, Fate())


@pytest.mark.parametrize(
    "message",
    [
        'Revert "Clamp the input of tanh (#8551)"\n\nThis reverts commit {fix}.',
        "Undo\n\nReverted https://github.com/pytorch/pytorch/pull/8551 on behalf of a bot",
        'Back out "Clamp the input of tanh"',
        "Speed up tracing\n\nReverts {fix}\n\nPiperOrigin-RevId: 123456789",
        "Reverting {fix:.9} due to an issue",
        "[CI] revert recent changes",
    ],
)
def test_each_wording_of_an_upstream_revert(story, message):
    fix = story.edit(FIX, l3="fixed")
    story.edit("Other work", l30="other")
    assert fate(story, fix) == Fate()
    revert = story.edit(message.format(fix=fix), l3="line 3")
    assert fate(story, fix) == (True, revert, (("revert", revert),))


def test_a_revert_of_a_merge_reverts_what_it_brought(story):
    story.branch("topic")
    part = story.edit("One", on="topic", l3="one")
    before = story.edit("Other work", l30="other")
    files = {"src/a.txt": numbered(40, l3="one", l30="other")}
    merge = story.commit(files, "Merge pull request #7", parents=[before, part])
    revert = story.edit(f"Reverts {merge}", l3="line 3")
    assert {c: f.reverted_by for c, f in fates(story.history(part, before, merge)).items()} == {
        part: revert,
        merge: revert,
    }


def test_reverts_of_reverts_take_turns(story):
    last = fix = story.edit(FIX, l3="fixed")
    for text in ("line 3", "fixed", "line 3", "fixed"):
        last = story.edit(f"Reverts {last}", l3=text)
        assert fate(story, fix).reverted == (text == "line 3")


@pytest.mark.parametrize("message", [FIX, 'Reland "Clamp the input of tanh"', "Try again"])
def test_the_same_patch_landing_again_ends_a_revert(story, message):
    fix = story.edit(FIX, l3="fixed")
    story.edit(reverts(fix), l3="line 3")
    story.edit(message, l3="fixed")
    assert fate(story, fix) == Fate()


def test_a_changed_reland_is_offered_in_place_of_the_revert(story):
    fix = story.edit(FIX, l3="fixed")
    revert = story.edit(reverts(fix), l3="line 3")
    again = story.edit("Second try\n\nThis relands #8551.", l3="fixed properly")
    assert fate(story, fix) == (False, revert, (("reland", again),))


def test_later_work_that_ends_at_the_same_text_is_no_reland(story):
    fix = story.edit(FIX, l3="fixed")
    revert = story.edit(reverts(fix), l3="line 3")
    story.edit("Rewrite the back end", l3="fixed", l13="much", l23="more")
    assert fate(story, fix).reverted_by == revert


def test_a_revert_in_two_parts(story):
    fix = story.edit(FIX, l3="one", l13="two")
    first = story.edit(reverts(fix), l3="line 3")
    assert fate(story, fix) == (True, first, (("partial_revert", first),))
    second = story.edit(reverts(fix), l13="line 13")
    assert fate(story, fix) == (True, second, (("revert", first), ("revert", second)))


@pytest.mark.parametrize("message", ['Revert "Clamp the input of tanh"', "Reverts ROCm/x#8551"])
def test_a_revert_of_a_namesake_leaves_the_fix_alone(story, message):
    fix = story.edit(FIX, l3="fixed")
    story.edit(FIX, l30="namesake")
    story.edit(message, l30="line 30")
    assert fate(story, fix) == Fate()


def test_a_pick_shares_the_fate_of_its_origin(story):
    fix = story.edit(FIX, l3="fixed")
    pick = story.edit(f"Pick\n\n(cherry picked from commit {fix})", on="release", l3="fixed")
    revert = story.edit(reverts(fix), l3="line 3")
    assert fate(story, pick).reverted_by == revert


def test_follow_ups_are_listed_oldest_first(story):
    fix = story.edit(FIX, l3="fixed")
    first = story.edit(f'Mend\n\nFixes: {fix[:12]} ("Clamp")', l13="mended")
    second = story.edit("More\n\nFollow-up for #8551.", l23="more")
    assert fate(story, fix) == (False, None, (("follow_up", first), ("follow_up", second)))


@pytest.mark.parametrize("named", ["pick", "fix"])
def test_a_revert_on_the_branch_and_a_second_pick(story, named):
    fix = story.edit(FIX, l3="fixed")
    pick = story.edit("Something else", on="release", l3="fixed")
    revert = story.edit(reverts({"pick": pick, "fix": fix}[named]), on="release", l3="line 3")
    assert story.presence(fix) == ("reverted", "revert", revert)
    assert not fate(story, fix).reverted
    again = story.edit("Once more", on="release", l3="fixed")
    assert story.presence(fix) == ("present", "patch identity", again)


def test_a_revert_survives_the_rebase_of_its_branch(story):
    fix = story.edit(FIX, l3="fixed")
    story.edit(f"[release] {FIX} (#9)", on="release", l3="adapted")
    message = f'Revert "[release] {FIX} (#9)"\n\nThis reverts commit {"ab" * 20}.'
    revert = story.edit(message, on="release", l3="line 3, nearly")
    assert story.presence(fix) == ("reverted", "revert", revert)


def test_a_branch_that_forked_between_the_fix_and_its_revert(story):
    fix = story.edit(FIX, l3="fixed")
    story.branch("release")
    revert = story.edit(reverts(fix), l3="line 3")
    assert (story.presence(fix).state, story.presence(revert).state) == ("present", "missing")
    story.branch("release")
    assert story.presence(fix) == ("reverted", "revert", revert)
