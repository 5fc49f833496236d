"""The service seldom collects garbage, so what it reads of history must go when it is dropped."""

import gc

from app.git.history.report import status_rows
from app.git.pick import pick


def left_behind(work):
    """The classes of `app.git` whose instances only a collection would free."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        work()
        gc.collect()
        return {type(each) for each in gc.garbage if type(each).__module__.startswith("app.git")}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def test_status_and_a_conflict_leave_nothing(story):
    earlier = story.edit("Change line 3", l3="changed")
    fix = story.edit("Fix line 3", l3="fixed")
    taken = story.edit("Fix line 30", l30="fixed")
    story.edit("Fix line 30", on="release", l30="fixed")
    story.edit(f"Revert\n\nThis reverts commit {taken}.", l30="line 30")

    def work():
        tips = {"release": story.sha("release")}
        rows = status_rows(story.open(), [fix, taken], tips, story.sha("main"))
        assert [row["branches"]["release"]["state"] for row in rows] == ["missing", "present"]
        assert pick(story.open(), [fix], ["release"])[0].prerequisites == (earlier,)

    assert not left_behind(work)
