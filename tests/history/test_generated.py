"""Random histories, in which each fix has a line of its own that says whether it is there."""

import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st

from app.git.history.presence import History
from tests.history.conftest import Story

FIXES = 4
STEPS = st.tuples(
    st.sampled_from(["pick", "quiet pick", "lie", "revert", "quiet revert"]),
    st.sets(st.integers(0, FIXES - 1), min_size=1, max_size=2),
)


@settings(max_examples=25)
@given(inherited=st.integers(0, FIXES), steps=st.lists(STEPS, max_size=6))
def test_present_means_that_the_line_is_there(inherited, steps):
    with tempfile.TemporaryDirectory() as folder:
        story = Story(folder)
        lines = [f"l{8 * n + 3}" for n in range(FIXES)]
        fixes = [story.edit(f"Fix number {n}", **{lines[n]: f"fix {n}"}) for n in range(FIXES)]
        story.branch("release", [story.start, *fixes][inherited])
        has = set(range(inherited))
        for number, (kind, chosen) in enumerate(steps):
            undoes = "revert" in kind
            chosen = chosen & has if undoes else chosen - has
            claim = "This reverts commit {}." if undoes else "(cherry picked from commit {})"
            body = [] if "quiet" in kind else [claim.format(fixes[n]) for n in sorted(chosen)]
            edits = {lines[n]: f"line {lines[n][1:]}" if undoes else f"fix {n}" for n in chosen}
            if kind == "lie":
                edits = {"l39": f"step {number}"}
            else:
                has ^= chosen
            story.edit("\n".join([f"Step {number}\n", *body]), on="release", **edits)
        tip = story.sha("release")
        found = History(story.open(), fixes, [tip], fixes[-1]).presence(tip)
        said = {n for n, fix in enumerate(fixes) if found[fix].state == "present"}
        assert said <= has
        assert all(found[fixes[n]].state == "reverted" for n in has - said)
