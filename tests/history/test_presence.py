import pytest

from app.git.history.presence import History
from tests.fixtures.repos import executable, numbered, submodule, symlink

FIX = "Clamp the input of tanh (#8551)"


def picked(commit):
    return f"(cherry picked from commit {commit})"


def test_a_fix_is_missing_until_the_branch_descends_from_it(story):
    fix = story.edit(FIX, l3="fixed")
    story.edit("Release work", on="release", l30="release")
    assert story.presence(fix) == ("missing", None, None)
    story.branch("release")
    assert story.presence(fix) == ("present", "ancestry", fix)


@pytest.mark.parametrize(
    ("message", "evidence"),
    [
        ("Mend NaN\n\n(cherry picked from commit {fix})", "origin line"),
        ("Mend NaN\n\ncommit {fix:.9} upstream.", "origin line"),
        ("Mend NaN\n\nBackport of #8551", "pull request"),
        ("[release/3.3] Clamp the input of tanh (#8551) (#902)", "pull request"),
    ],
)
def test_an_adapted_backport_is_known_by_its_message(story, message, evidence):
    fix = story.edit(FIX, l3="fixed")
    story.edit("Release work", on="release", l3="older code")
    pick = story.edit(message.format(fix=fix), on="release", l3="fixed for an older LLVM")
    assert story.presence(fix) == ("present", evidence, pick)


def test_origin_lines_are_followed_through_other_branches(story):
    fix = story.edit(FIX, l3="fixed")
    story.branch("newer", story.start)
    first = story.edit(f"One\n\n{picked(fix[:10])}", on="newer", l3="adapted")
    second = story.edit(f"Two\n\n{picked(first)}", on="release", l3="adapted again")
    assert story.presence(fix) == ("present", "origin line", second)
    assert story.presence(second, on="newer") == ("present", "origin line", first)
    assert story.presence(second, on="main") == ("present", "origin line", fix)


def test_an_origin_that_is_fetched_later_completes_the_chain(story, tmp_path):
    fix = story.edit(FIX, l3="fixed")
    story.branch("newer", story.start)
    first = story.edit(f"One\n\n{picked(fix)}", on="newer", l3="adapted")
    second = story.edit(f"Two\n\n{picked(first)}", on="release", l3="adapted again")
    clone = story.clone(tmp_path / "clone", "--bare", "--single-branch")
    for branch, state in (("release", "missing"), ("newer", "present")):
        clone.git("fetch", story, f"{branch}:{branch}")
        assert History(clone.open(), [fix], [second]).presence(second)[fix].state == state


def test_the_same_patch_counts_whatever_its_message_and_distant_context(story):
    fix = story.edit(FIX, l3="fixed")
    story.edit("Release work", on="release", l5="release")
    pick = story.edit("Something else", on="release", l3="fixed")
    story.edit("Build on it", on="release", l3="fixed, and then some")
    assert story.presence(fix) == ("present", "patch identity", pick)


def test_a_squash_of_several_picks_has_each_of_them(story):
    fixes = [story.edit("One", l3="one"), story.edit("Two", path="src/b.txt", l9="two")]
    left_out = story.edit("Three", l20="three")
    files = {"src/a.txt": numbered(40, l3="one"), "src/b.txt": numbered(40, l9="two")}
    squash = story.commit(files, "Prepare the release", on="release")
    assert [story.presence(fix) for fix in fixes] == [("present", "content", squash)] * 2
    assert story.presence(left_out).state == "missing"


def test_a_fix_that_arrived_in_pieces_is_known_by_its_content(story):
    fix = story.edit(FIX, l3="one", l13="two", l23="three")
    for line, text in (("l3", "one"), ("l13", "two"), ("l23", "three")):
        assert story.presence(fix).state == "missing"
        story.edit("A piece", on="release", **{line: text})
    assert story.presence(fix) == ("present", "content", None)


def test_a_pick_into_a_moved_folder_is_present(story):
    fix = story.edit(FIX, l3="fixed")
    story.commit({"src/a.txt": None, "lib/a.txt": numbered(40)}, "Move", on="release")
    assert story.presence(fix).state == "missing"
    pick = story.edit("Something else", on="release", path="lib/a.txt", l3="fixed")
    assert story.presence(fix) == ("present", "content", pick)


@pytest.mark.parametrize(
    "content", [b"\0binary", executable(numbered(40)), symlink("b.txt"), submodule("1" * 40), None]
)
def test_changes_that_have_no_lines(story, content):
    fix = story.commit({"src/a.txt": content}, FIX)
    story.edit("Release work", on="release", path="src/b.txt", l1="release")
    assert story.presence(fix).state == "missing"
    pick = story.commit({"src/a.txt": content}, "Something else", on="release")
    assert story.presence(fix) == ("present", "patch identity", pick)


def test_a_merge_and_the_commits_that_it_brought(story):
    story.branch("topic")
    parts = [story.edit("One", on="topic", l3="one"), story.edit("Two", on="topic", l13="two")]
    both = {"src/a.txt": numbered(40, l3="one", l13="two")}
    merge = story.commit(both, "Merge pull request #7", parents=[story.start, parts[1]])
    assert story.presence(merge).state == "missing"
    story.commit(both, f"Take it\n\n{picked(merge)}", on="release")
    assert [story.presence(each).state for each in (merge, *parts)] == ["present"] * 3


def test_a_branch_that_was_merged_back_keeps_its_picks(story):
    fix = story.edit(FIX, l3="fixed")
    pick = story.edit("Something else", on="release", l3="fixed")
    story.edit("Build on it", on="release", l3="fixed, and then some")
    story.commit({}, "Merge the release", parents=[fix, story.sha("release")])
    assert story.presence(fix) == ("present", "patch identity", pick)


def test_a_force_push_is_looked_at_afresh(story):
    fix = story.edit(FIX, l3="fixed")
    story.edit(f"Pick\n\n{picked(fix)}", on="release", l3="fixed")
    assert story.presence(fix).state == "present"
    story.branch("release", story.start)
    story.edit("Release work", on="release", l30="release")
    assert story.presence(fix).state == "missing"


def test_a_subject_alone_is_only_likely(story):
    fix = story.edit(FIX, l3="fixed")
    alike = story.edit("[UP CP] Clamp the input of tanh", on="release", l20="other")
    assert story.presence(fix) == ("likely", "subject", alike)


def test_author_and_time_alone_are_only_likely(story):
    fix = story.edit(FIX, l3="fixed")
    tree = story.tree(story.edit("Draft", on="release", l3="adapted"))
    author = story.git("cat-file", "commit", fix).splitlines()[2]
    text = (
        f"tree {tree}\nparent {story.start}\n{author}\ncommitter B <b@b> 1900000000 +0000\n\nNaN\n"
    )
    pick = story.git("hash-object", "-wt", "commit", "--stdin", stdin=text.encode())
    story.branch("release", pick)
    assert story.presence(fix) == ("likely", "author and time", pick)


def test_most_of_the_lines_are_only_likely(story):
    fix = story.edit(FIX, l3="one", l13="two", l23="three")
    pick = story.edit("Something else", on="release", l3="one", l13="two", l23="three, adapted")
    assert story.presence(fix) == ("likely", "similar lines", pick)


class TestNeverPresent:
    def test_an_origin_line_on_another_change(self, story):
        fix = story.edit(FIX, l3="fixed")
        story.edit(f"Pick\n\n{picked(fix)}", on="release", l30="unrelated")
        assert story.presence(fix).state == "likely"

    def test_an_origin_line_on_an_empty_commit(self, story):
        fix = story.edit(FIX, l3="fixed")
        story.edit("Release work", on="release", l3="older code")
        story.commit({}, f"Pick\n\n{picked(fix)}", on="release")
        assert story.presence(fix).state == "likely"

    def test_a_pick_that_left_an_edit_out(self, story):
        fix = story.edit(FIX, l3="one", l13="two", l23="three")
        pick = story.edit(f"Pick\n\n{picked(fix)}", on="release", l3="one", l13="two")
        assert story.presence(fix) == ("likely", "partly there", pick)

    def test_a_pick_that_left_a_faulty_line_in_other_surroundings(self, story):
        story.branch("release", story.edit("Pin it", l13="chardet>=2.0,<4.0"))
        fix = story.edit(FIX, l3="one", l13="chardet>=2.0,<5.0")
        story.edit("Release work", on="release", l12="attrs", l14="yarl")
        pick = story.edit(f"Pick\n\n{picked(fix)}", on="release", l3="one")
        assert story.presence(fix) == ("likely", "partly there", pick)

    def test_a_pick_of_which_one_edit_was_undone(self, story):
        fix = story.edit(FIX, l3="one", l13="two", l23="three")
        pick = story.edit(FIX, on="release", l3="one", l13="two", l23="three")
        story.edit("Tidy up", on="release", l23="line 23")
        assert story.presence(fix) == ("likely", "partly there", pick)

    def test_one_part_of_a_squash(self, story):
        one, two = story.edit("One", l3="one"), story.edit("Two", l13="two")
        story.branch("newer", story.start)
        squash = story.edit(
            f"Both\n\n{picked(one)}\n{picked(two)}", on="newer", l3="one", l13="two"
        )
        story.edit("Release work", on="release", l13="older code")
        story.edit(f"One\n\n{picked(one)}", on="release", l3="one")
        assert story.presence(squash).state == "likely"

    def test_the_forks_own_pull_request_of_the_same_number(self, story):
        fix = story.edit(FIX, l3="fixed")
        story.edit("Bump the version (#8551)", on="release", l30="3.3.1")
        assert story.presence(fix).state == "missing"

    def test_the_same_lines_in_another_function(self, story):
        body = "    a = 1\n    b = 2\n    return {}\n    # end\n\n"
        source = f"def foo():\n{body}def bar():\n{body}"
        story.branch("release", story.commit({"m.py": source.format("x", "x")}, "Add"))
        fix = story.commit({"m.py": source.format("y", "x")}, FIX)
        story.commit({"m.py": source.format("x", "y")}, FIX, on="release")
        assert story.presence(fix).state == "likely"

    def test_the_same_lines_in_a_namesake_file(self, story):
        story.branch("release", story.commit({"nvidia/c.py": numbered()}, "Add"))
        story.commit({"amd/c.py": numbered()}, "Add a back end")
        fix = story.edit(FIX, path="amd/c.py", l3="fixed")
        story.edit("Something else", on="release", path="nvidia/c.py", l3="fixed")
        assert story.presence(fix).state == "missing"

    def test_the_same_lines_indented_otherwise(self, story):
        fix = story.edit(FIX, l3="    return x")
        story.edit("Something else", on="release", l3="return x")
        assert story.presence(fix).state == "missing"

    def test_a_deleted_file_that_the_branch_renamed(self, story):
        story.branch("release", story.commit({"old.py": "unsafe\n"}, "Add"))
        fix = story.commit({"old.py": None}, FIX)
        story.commit({"old.py": None, "new.py": "unsafe\n"}, "Rename", on="release")
        assert story.presence(fix).state == "missing"

    def test_the_first_landing_of_a_pull_request_that_landed_twice(self, story):
        first = story.edit(FIX, l3="fixed")
        story.edit(f"{FIX}\n\n{picked(first)}", on="release", l3="fixed")
        story.edit(f"Reverts {first}", l3="line 3")
        assert story.presence(story.edit(FIX, l3="fixed properly")).state == "likely"

    def test_a_new_file_that_the_branch_removed_again(self, story):
        fix = story.commit({"new.py": "x"}, FIX)
        story.commit({"new.py": "x"}, FIX, on="release")
        story.commit({"new.py": None}, "Tidy up", on="release")
        assert story.presence(fix) == ("reverted", "undone", None)

    def test_an_earlier_commit_with_the_same_patch(self, story):
        story.edit(FIX, l3="fixed")
        story.branch("release", story.edit("Go back", l3="line 3"))
        assert story.presence(story.edit(FIX, l3="fixed")).state == "missing"

    def test_a_merge_that_kept_the_branchs_side(self, story):
        fix = story.edit(FIX, l3="fixed")
        own = story.edit("Release work", on="release", l30="release")
        story.commit({}, "Merge main", on="release", parents=[own, fix])
        assert story.presence(fix) == ("reverted", "undone", None)

    def test_a_pick_that_was_undone_without_a_word(self, story):
        fix = story.edit(FIX, l3="fixed")
        story.edit(f"Pick\n\n{picked(fix)}", on="release", l3="fixed")
        story.edit("Tidy up", on="release", l3="line 3", l30="tidy")
        assert story.presence(fix) == ("reverted", "undone", None)
