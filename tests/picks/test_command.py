"""`cherrygate pick` as a person or a script runs it."""

import json
import os
import shlex
import subprocess

import pytest

from tests.fixtures.repos import numbered


@pytest.fixture
def work(make_repo):
    """A checkout of main, whose tip is clean on release/2.9 and conflicts on release/2.8."""
    repo = make_repo("work", bare=False)
    repo.commit({"src/f": numbered()})
    repo.branch("release/2.8")
    repo.commit({"src/f": numbered(l3="line three")}, "Spell it out")
    repo.branch("release/2.9")
    repo.commit({"VERSION": "2.9\n"}, on="release/2.9")
    repo.commit({"src/f": numbered(l3="line drei")}, "Translate it")
    repo.checkout("main")
    return repo


def picks(done):
    return json.loads(done.stdout)["picks"]


def test_the_json_document(cherrygate, work):
    targets = ["--onto", "release/2.9", "--onto", "release/2.8", "--onto", "main"]

    done = cherrygate("pick", "main", *targets, "--json", cwd=work)

    clean, conflict, present = picks(done)
    assert done.returncode == 1
    assert (clean["onto"], clean["outcome"]) == ("release/2.9", "clean")
    assert (clean["commit"], clean["tree"]) == (
        work.sha(clean["branch"]),
        work.tree(clean["branch"]),
    )
    assert (clean["conflicts"], clean["prerequisites"]) == ([], [])
    assert [conflict[key] for key in ("outcome", "commit", "tree", "branch")] == [
        "conflict",
        None,
        None,
        None,
    ]
    assert [(c["path"], c["kind"]) for c in conflict["conflicts"]] == [("src/f", "content")]
    assert conflict["prerequisites"] == [work.sha("main^")]
    assert [present[key] for key in ("outcome", "commit", "branch")] == ["present", None, None]


def test_a_pattern_names_several_targets(cherrygate, work):
    done = cherrygate("pick", "main", "--onto", "release/*", "--json", cwd=work)

    assert [row["onto"] for row in picks(done)] == ["release/2.8", "release/2.9"]


def test_leaves_work_tree_index_and_branches_alone(cherrygate, work):
    work.checkout("release/2.9")
    (work.path / "src/f").write_text("staged\n")
    work.git("add", "src/f")
    (work.path / "src/f").write_text("not staged\n")
    index, refs = (work.path / ".git/index").read_bytes(), work.git("show-ref", "--head")

    dry = cherrygate("pick", "main", "--onto", "release/2.9", "--dry-run", "--json", cwd=work)
    assert (picks(dry)[0]["branch"], work.git("show-ref", "--head")) == (None, refs)
    assert work.tree(picks(dry)[0]["commit"]) == picks(dry)[0]["tree"]
    done = cherrygate("pick", "main", "--onto", "release/2.9", cwd=work)

    assert done.returncode == 0
    assert set(refs.splitlines()) < set(work.git("show-ref", "--head").splitlines())
    assert (work.path / ".git/index").read_bytes() == index
    assert (work.path / "src/f").read_text() == "not staged\n"


@pytest.mark.parametrize("place", ["subfolder", "worktree", "bare", "fresh clone", "GIT_DIR"])
def test_works_from(cherrygate, work, tmp_path, place):
    cwd, options, env = tmp_path, [], {}
    if place == "subfolder":
        cwd = work.path / "src"
    elif place == "worktree":
        work.git("worktree", "add", cwd := tmp_path / "linked", "release/2.8")
    elif place == "GIT_DIR":
        env = {"GIT_DIR": "work/.git"}
    else:
        work.clone(tmp_path / "a clone", *(["--bare"] if place == "bare" else []))
        options = ["--repo", "a clone"]

    fix = work.sha("main")[:8].upper()
    done = cherrygate("pick", fix, "--onto", "release/2.9", *options, "--json", cwd=cwd, env=env)

    assert picks(done)[0]["outcome"] == "clean"


def test_the_users_configuration_changes_only_the_committer(cherrygate, work, tmp_path):
    work.commit({"src/f": None, "lib/f": numbered(l3="line three")}, on="release/2.9")
    (tmp_path / "attributes").write_text("* merge=union\n")
    (tmp_path / "config").write_text(
        f"[core]\nautocrlf = true\nabbrev = 5\nattributesFile = {tmp_path}/attributes\n"
        "[merge]\nrenames = false\ndefault = union\nconflictStyle = diff3\n"
        "[diff]\nrenames = false\nnoprefix = true\nexternal = false\n[color]\nui = always\n"
        "[commit]\ngpgSign = true\n[i18n]\ncommitEncoding = UTF-16\n[grep]\npatternType = perl\n"
        "[user]\nname = Me\nemail = me@example.com\n"
    )
    arguments = (
        "pick",
        "main",
        "--onto",
        "release/2.9",
        "--onto",
        "release/2.8",
        "--dry-run",
        "--json",
    )

    plain = picks(cherrygate(*arguments, cwd=work))
    odd = picks(
        cherrygate(*arguments, cwd=work, env={"GIT_CONFIG_GLOBAL": str(tmp_path / "config")})
    )

    assert [row["outcome"] for row in odd] == ["clean", "conflict"]
    assert (odd[0]["tree"], odd[1]) == (plain[0]["tree"], plain[1])
    committers = [work.git("log", "-1", "--format=%cn", rows[0]["commit"]) for rows in (plain, odd)]
    assert committers == ["cherrygate", "Me"]


def test_a_second_run_reuses_its_branch_but_never_moves_one(cherrygate, work):
    def run():
        return picks(cherrygate("pick", "main", "--onto", "release/2.9", "--json", cwd=work))[0]

    first = run()
    assert run() == first
    theirs = work.commit({"more": "x\n"}, "A person's commit", on=first["branch"])

    assert run()["branch"] == f"{first['branch']}-2"
    assert work.sha(first["branch"]) == theirs


@pytest.mark.parametrize("name", ["--output=oops", "v1.2/x.y+z", "ünï/{code}'$x", "x" * 200])
def test_any_valid_branch_name(cherrygate, work, name):
    work.branch(name, "release/2.9")

    [row] = picks(cherrygate("pick", "main", f"--onto={name}", "--json", cwd=work))

    assert (row["onto"], work.sha(f"{row['branch']}^")) == (name, work.sha("release/2.9"))
    assert not (work.path / "oops").exists()


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("deadbeef --onto main", "Unknown commit or branch 'deadbeef'"),
        ("main --onto release/2.9 --onto nope", "Unknown commit or branch 'nope'"),
        ("--onto main -- --all", "Unknown commit or branch '--all'"),
        ("main:src --onto main", "Unknown commit or branch 'main:src'"),
        ("main@{99} --onto main", "Cannot read main@{99}"),
        ("main..main^ --onto main", "is empty"),
        ("main --onto main --repo missing", "There is no folder"),
        ("main --onto main --repo ..", "not a git repository"),
    ],
)
def test_bad_input_gets_one_message(cherrygate, work, arguments, says):
    before = work.branches()

    done = cherrygate("pick", "--json", *arguments.split(), cwd=work)

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert says in done.stderr
    assert work.branches() == before


def test_the_commands_printed_for_a_conflict_work(cherrygate, work):
    done = cherrygate("pick", "main", "--onto", "release/2.8", cwd=work)
    offered, *by_hand = (line.strip() for line in done.stdout.splitlines() if line[:4].isspace())

    assert cherrygate(*shlex.split(offered)[1:], cwd=work).stdout.startswith("release/2.8: clean")

    by_hand.insert(-1, "echo resolved > src/f && git add src/f")
    who = {f"GIT_COMMITTER_{field}": "me" for field in ("NAME", "EMAIL")}
    subprocess.run(
        ["sh", "-c", "\n".join(by_hand)],
        cwd=work,
        env=os.environ | who | {"GIT_EDITOR": "true"},
        check=True,
    )
    assert work.sha("HEAD^") == work.sha("release/2.8")
    assert f"(cherry picked from commit {work.sha('main')})" in work.message("HEAD")


def test_a_proposal_is_shown_as_one(cherrygate, work):
    work.commit({"src/f": numbered(l3="our line three")}, on="release/2.9")

    done = cherrygate("pick", "main", "--onto", "release/2.9", cwd=work)
    plain = cherrygate("pick", "main", "--onto", "release/2.9", "--no-propose", cwd=work)

    assert (done.returncode, plain.returncode) == (0, 1)
    assert done.stdout.startswith("release/2.9: resolved")
    assert "src/f (content): proposed by token merge" in done.stdout
    assert "-+line drei\n" in done.stdout
    assert "++our line drei\n" in done.stdout
