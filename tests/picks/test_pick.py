"""Picks that git's own merge settles, and conflicts by kind."""

import pytest

from app.git.objects import Signature
from app.git.pick import pick
from app.git.repository import ShallowError
from kernels.errors import InputError
from tests.fixtures.repos import AUTHOR, executable, numbered, submodule, symlink


def fork(repo, files, *, release=None):
    """`main` and `release` from one root. `release` holds the branch's own changes."""
    repo.commit(files, "Start")
    repo.branch("release")
    return repo.commit(release or {"VERSION": "1\n"}, "Release", on="release")


def pick_one(repo, *commits, **options):
    [result] = pick(repo.open(), commits, ["release"], **options)
    return result


def test_keeps_author_date_and_trailers(repo):
    base = fork(repo, {"f": numbered()})
    message = "Fix it\n\nWhy.\n\nCo-authored-by: Bø <bo@example.com>\nSigned-off-by: Ada <a@b.c>"
    fix = repo.commit({"f": numbered(l3="fixed")}, message)

    result = pick_one(repo, fix)

    assert (result.outcome, result.base) == ("clean", base)
    assert repo.message(result.commit) == f"{message}\n(cherry picked from commit {fix})"
    show = ("log", "-1", "--format=%an <%ae> %ad", "--date=raw")
    assert repo.git(*show, result.commit) == repo.git(*show, fix)
    assert repo.git(*show, fix).startswith(AUTHOR)
    assert repo.sha(f"{result.commit}^") == base == repo.sha("release")


def test_a_message_in_another_encoding_stays_readable(make_repo):
    repo = make_repo("work", bare=False)
    fork(repo, {"f": "1\n"})
    repo.checkout("main")
    (repo.path / "f").write_text("2\n")
    latin = ("-c", "i18n.commitEncoding=ISO-8859-1")
    repo.git(*latin, "commit", "-a", "-F", "-", stdin="Größe".encode("latin-1"))

    assert repo.message(pick_one(repo, "main").commit).startswith("Größe\n")


def test_the_same_committer_gives_the_same_commit(repo):
    fork(repo, {"f": "1\n"})
    fix = repo.commit({"f": "2\n"})
    bot = Signature("Bot", "bot@example.com", 1_800_000_000)

    first, second = (pick_one(repo, fix, committer=bot).commit for _ in range(2))

    assert first == second
    assert repo.git("log", "-1", "--format=%cn %ct", first) == "Bot 1800000000"


def test_dependent_commits_and_ranges_go_in_order(repo):
    fork(repo, {"f": "0\n"})
    fixes = [repo.commit({"f": f"{n}\n"}, f"Step {n}") for n in range(1, 6)]

    listed, ranged = pick_one(repo, *fixes), pick_one(repo, f"{fixes[0]}^..main")

    assert listed.tree == ranged.tree
    assert [step.source for step in ranged.steps] == fixes
    subjects = repo.git("log", "--reverse", "--format=%s", f"release..{listed.commit}")
    assert subjects.splitlines() == [f"Step {n}" for n in range(1, 6)]


def test_a_conflict_in_a_series_accounts_for_every_commit(repo):
    fork(repo, {"a": "0\n", "b": "0\n", "c": "0\n"}, release={"b": "ours\n", "had": "x\n"})
    had = repo.commit({"had": "x\n"})
    fixes = [repo.commit({name: "fixed\n"}) for name in "abc"]

    result = pick_one(repo, had, *fixes)

    assert (result.outcome, result.commit, result.tree) == ("conflict", None, None)
    assert [step.outcome for step in result.steps] == ["present", "clean", "conflict", None]
    assert result.left == fixes[1:]
    assert [(c.path, c.source) for c in result.conflicts] == [("b", fixes[1])]


def test_one_target_conflicts_and_the_others_go_on(repo):
    fork(repo, {"f": "0\n"}, release={"f": "ours\n"})
    repo.branch("other")
    fix = repo.commit({"f": "fixed\n"})

    results = pick(repo.open(), [fix], ["release", "other", "main"])

    assert [result.outcome for result in results] == ["conflict", "clean", "present"]


@pytest.mark.parametrize("how", ["ancestor", "adapted"])
def test_a_fix_whose_lines_have_changed_since_is_present(repo, how):
    fork(repo, {"f": numbered()})
    fix = repo.commit({"f": numbered(l3="fixed", l9="also fixed")}, "Fix the third")
    if how == "ancestor":
        repo.branch("release", fix)
    else:
        origin = f"Fix the third\n\n(cherry picked from commit {fix})"
        repo.commit({"f": numbered(l3="adapted", l9="also fixed")}, origin, on="release")
    repo.commit({"f": numbered(l3="changed again", l9="also fixed")}, on="release")

    assert pick_one(repo, fix).outcome == "present"


def test_a_fix_that_the_branch_reverted_is_not_present(repo):
    fork(repo, {"f": numbered()})
    fix = repo.commit({"f": numbered(l3="fixed")}, "Fix the third")
    landed = repo.branch("release", pick_one(repo, fix).commit)
    repo.commit({"f": numbered()}, f"Revert\n\nThis reverts commit {landed}.", on="release")
    assert pick_one(repo, fix).outcome == "clean"

    repo.commit({"f": numbered(l3="other")}, on="release")
    assert pick_one(repo, fix).outcome == "conflict"


def test_a_merge_is_measured_from_the_chosen_parent(repo):
    fork(repo, {"f": "0\n"})
    repo.branch("topic")
    side = repo.commit({"topic": "x\n"}, on="topic")
    trunk = repo.commit({"trunk": "x\n"})
    merge = repo.commit({"topic": "x\n"}, "Merge topic", parents=[trunk, side])

    for mainline, brought in ((1, "topic"), (2, "trunk")):
        result = pick_one(repo, merge, mainline=mainline)
        assert repo.git("diff", "--name-only", "release", result.commit) == brought
    with pytest.raises(InputError, match="only 2 parents"):
        pick_one(repo, merge, mainline=3)


def test_a_root_commit_of_an_unrelated_history(repo):
    fork(repo, {"f": "0\n"})
    root = repo.commit({"new": "x\n"}, on="unrelated")

    assert repo.read(pick_one(repo, root).commit, "new") == b"x\n"


def test_follows_a_folder_that_the_branch_has_elsewhere(repo):
    fork(repo, {"old/f": numbered()}, release={"old/f": None, "new/f": numbered()})
    fix = repo.commit({"old/f": numbered(l3="fixed")})

    result = pick_one(repo, fix)

    assert result.outcome == "clean"
    assert repo.read(result.commit, "new/f") == numbered(l3="fixed").encode()


def test_bytes_modes_links_and_odd_names_are_kept(repo):
    def crlf(**lines):
        return numbered(**lines).replace("\n", "\r\n")

    start = {
        "dos": crlf(),
        "bin": b"\0\1",
        "run": "x",
        "link": symlink("a"),
        "sub": submodule("1" * 40),
    }
    fork(repo, start, release={"dos": crlf(l18="ours")})
    changes = {"bin": b"\0\2\r\n", "run": executable("x"), "link": symlink("b")}
    changes |= {"sub": submodule("2" * 40), "--all": "x", "caf\udce9\n*": "x"}
    fix = repo.commit(changes | {"dos": crlf(l3="fixed")})

    expected = repo.commit(
        changes | {"dos": crlf(l3="fixed", l18="ours")}, on="x", parents=[repo.sha("release")]
    )
    assert pick_one(repo, fix).tree == repo.tree(expected)


@pytest.mark.parametrize("folder", ["", "deep/er/"])
def test_the_targets_attributes_decide(repo, folder):
    attributes = {f"{folder}.gitattributes": "lock -merge\nnews merge=union\n"}
    lock, news = f"{folder}lock", f"{folder}news"
    fork(
        repo,
        {lock: numbered(), news: ""},
        release={lock: numbered(l1="ours"), news: "a\n"} | attributes,
    )

    unmergeable = pick_one(repo, repo.commit({lock: numbered(l20="fixed")}))
    united = pick_one(repo, repo.commit({news: "b\n"}))

    assert (unmergeable.outcome, unmergeable.conflicts[0].kind) == ("conflict", "binary")
    assert (united.outcome, repo.read(united.commit, news)) == ("clean", b"a\nb\n")


def test_the_checkouts_attributes_do_not(make_repo):
    repo = make_repo("work", bare=False)
    fork(repo, {"f": "0\n"}, release={"f": "ours\n"})
    fix = repo.commit({"f": "fixed\n", ".gitattributes": "f merge=union\n"})
    repo.checkout("main")

    assert pick_one(repo, fix).outcome == "conflict"


TEXT = numbered()


@pytest.mark.parametrize(
    ("kind", "start", "ours", "theirs"),
    [
        ("content", "x = 0\n", {"f": "x = 1\n"}, {"f": "x = 2\n"}),
        ("binary", b"\0a", {"f": b"\0b"}, {"f": b"\0c"}),
        ("add/add", None, {"f": "ours\n"}, {"f": "theirs\n"}),
        ("modify/delete", TEXT, {"f": None}, {"f": numbered(l3="x"), "g": TEXT * 2}),
        ("modify/delete", TEXT, {"f": numbered(l3="ours")}, {"f": None}),
        ("rename/delete", TEXT, {"f": None}, {"f": None, "g": TEXT}),
        ("rename/rename", TEXT, {"f": None, "g": TEXT}, {"f": None, "h": TEXT}),
        ("file/directory", None, {"f/in": "x\n"}, {"f": "y\n"}),
        ("type", TEXT, {"f": symlink("there")}, {"f": numbered(l3="x")}),
        ("mode", None, {"f": executable("x")}, {"f": "x"}),
        ("symlink", symlink("a"), {"f": symlink("b")}, {"f": symlink("c")}),
        ("submodule", submodule("1" * 40), {"f": submodule("2" * 40)}, {"f": submodule("3" * 40)}),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_conflicts_are_reported_by_kind(repo, kind, start, ours, theirs):
    fork(repo, {"keep": "", "f": start}, release=ours)

    result = pick_one(repo, repo.commit(theirs))

    assert (result.outcome, result.commit) == ("conflict", None)
    assert {conflict.kind for conflict in result.conflicts} == {kind}
    assert {conflict.path for conflict in result.conflicts} <= {"f", "g", "h"}


def test_a_shallow_clone_says_what_it_lacks(repo, tmp_path):
    fork(repo, {"f": "0\n"})
    repo.commit({"f": "1\n"})
    clone = repo.clone(tmp_path / "clone", "--depth=1", "--no-single-branch")

    with pytest.raises(ShallowError, match=r"shallow clone.*parent.*--unshallow"):
        pick_one(clone, "main")


def test_sha256_repositories(make_repo):
    repo = make_repo("new.git", options=["--object-format=sha256"])
    fork(repo, {"f": numbered()}, release={"f": numbered(l4="ours")})

    result = pick_one(repo, repo.commit({"f": numbered(l3="line 3 fixed")}))

    assert repo.read(result.commit, "f") == numbered(l3="line 3 fixed", l4="ours").encode()
