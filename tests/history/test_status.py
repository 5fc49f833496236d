import json
import os

import pytest


@pytest.fixture
def status(cherrygate, story):
    def run(*arguments, repo=story, **options):
        done = cherrygate("status", "--repo", repo, "--json", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["fixes"]

    return run


@pytest.fixture
def fixes(story):
    """One that only the older release has, one with a follow-up, and one that was reverted."""
    story.branch("release-2.9")
    lost = story.edit("Fix NaN (#1)", l3="one")
    story.branch("release-2.10", story.start)
    followed = story.edit("Fix overflow (#2)", l13="two")
    follow_up = story.edit(f"Mend it\n\nFixes: {followed[:12]}", path="src/b.txt", l1="mended")
    reverted = story.edit("Use fast_tanhf (#3)", l23="three")
    revert = story.edit(f"Reverts {reverted}", l23="line 23")
    story.edit("Picks", on="release-2.9", l3="one", l13="two", l23="three")
    story.edit("Pick", on="release-2.10", l13="two")
    return lost, followed, follow_up, reverted, revert


def test_the_contract(status, story):
    fix = story.edit("Fix NaN", l3="fixed")
    pick = story.edit(f"Pick\n\n(cherry picked from commit {fix})", on="release", l3="fixed")
    [row] = status(fix[:8].upper(), "--branch", "release", "--branch", story.start)
    assert (row["commit"], row["subject"], row["reverted_upstream"]) == (fix, "Fix NaN", False)
    assert row["branches"] == {
        "release": {"state": "present", "evidence": "origin line", "commit": pick},
        story.start: {"state": "missing", "evidence": None, "commit": None},
    }


def test_by_default_it_lists_upstream_since_the_fork_with_what_to_do(status, fixes):
    lost, followed, follow_up, reverted, revert = fixes
    rows = {row["commit"]: row for row in status("--branch", "release-*")}
    assert tuple(rows) == fixes
    assert list(rows[lost]["branches"]) == ["release-2.9", "release-2.10"]
    assert [commit for commit in rows if rows[commit]["gaps"]] == [lost]
    assert [commit for commit in rows if rows[commit]["reverted_upstream"]] == [reverted]
    offers = {c: [(s["commit"], s["needed_on"]) for s in row["sequels"]] for c, row in rows.items()}
    assert offers[followed] == [(follow_up, ["release-2.9", "release-2.10"])]
    assert offers[reverted] == [(revert, ["release-2.9"])]


@pytest.mark.parametrize(
    ("arguments", "places"),
    [
        (["#2"], [1]),
        (["main~2..main"], [3, 4]),
        (["--path", "src/b.txt"], [2]),
        (["--since", "2999-01-01"], []),
        (["--todo"], [0, 1, 2]),
        (["--urgent"], [1]),
        (["--grep", "nan (", "--grep", "TANHF"], [0, 3]),
    ],
)
def test_choosing_commits(status, fixes, arguments, places):
    rows = status("--branch", "release-2.10", *arguments)
    assert [row["commit"] for row in rows] == [fixes[place] for place in places]


def test_the_table(cherrygate, story, fixes):
    lost, _, _, reverted, revert = fixes
    story.edit("Clear the screen \x1b[2J", l30="x")
    done = cherrygate("status", "--branch", "release-*", cwd=story)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert lines[0] == "commit release-2.9 release-2.10 subject"
    assert f"{lost[:10]} present missing Fix NaN (#1)" in lines
    assert f"! pick the revert {revert[:10]} onto release-2.9: Reverts {reverted}" in lines
    assert lines[-1] == "release-2.10: 2 present, 4 missing"
    assert "Clear the screen ?[2J" in done.stdout


def test_the_repository_is_never_written_to(status, story, fixes):
    def listing():
        return {path: path.stat().st_mtime_ns for path in story.path.rglob("*")}

    before = listing()
    assert len(status("--branch", "release-*")) == len(fixes)
    assert listing() == before


def test_the_answer_is_the_same_with_an_index_that_is_full_damaged_or_absent(
    status, fixes, tmp_path
):
    first = status("--branch", "release-*")
    assert status("--branch", "release-*") == first
    [index] = (tmp_path / "cache/history").iterdir()
    index.write_bytes(b"damaged" * 1000)
    assert status("--branch", "release-*") == first
    assert index.read_bytes().startswith(b"SQLite")
    assert status("--branch", "release-*", env={"CHERRYGATE_CACHE": f"{os.devnull}/x"}) == first


def test_a_clone_that_lacks_a_blob_is_answered_from_the_rest(status, story):
    big = story.commit({"src/a.txt": "large\n" * 99}, "Regenerate")
    fix = story.edit("Fix", path="src/b.txt", l3="fixed")
    story.edit("Work", on="release", l1="release")
    story.edit("Pick", on="release", path="src/b.txt", l3="fixed")
    blob = story.sha(f"{big}:src/a.txt")
    (story.path / "objects" / blob[:2] / blob[2:]).unlink()
    states = {
        row["commit"]: row["branches"]["release"]["state"] for row in status("--branch", "release")
    }
    assert states == {big: "missing", fix: "present"}


def test_a_shallow_clone_is_answered_only_if_it_is_deep_enough(cherrygate, status, story, tmp_path):
    story.branch("release", story.edit("Fork here", l1="one"))
    story.edit("Work", l10="two")
    story.edit("Fix", l20="three")
    story.edit("Work", on="release", l30="four")
    shallow = story.clone(tmp_path / "shallow", "--depth=1", "--no-single-branch")
    for arguments in (["origin/main"], []):
        done = cherrygate("status", *arguments, "--branch", "origin/release", cwd=shallow)
        assert (done.returncode, "git fetch --unshallow" in done.stderr) == (2, True)
    deep = story.clone(tmp_path / "deep", "--depth=3", "--no-single-branch")
    assert len(status("--branch", "release*", repo=deep)) == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--branch", "nowhere"], "Unknown commit or branch 'nowhere'"),
        (["--branch", "no/*"], "No branch matches 'no/*'"),
        (["--branch=--output=written"], "Unknown commit or branch '--output=written'"),
        (["--branch", "release", "--upstream=--all"], "Unknown commit or branch '--all'"),
        (["--branch", "release", "ab" * 20], "Unknown commit or branch 'abab"),
        (["--branch", "release", "#99"], "No upstream commit says that it came from #99"),
        (["--branch", "release", "--path", "/elsewhere"], "--path takes a path in the repository"),
        (["--branch", "release", "main", "--path", "src"], "Give either them or commits"),
    ],
)
def test_bad_input_gets_one_message(cherrygate, story, arguments, said):
    done = cherrygate("status", "--json", *arguments, cwd=story)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
