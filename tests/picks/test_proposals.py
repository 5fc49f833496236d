"""What is proposed for a conflict, and what is left to a person."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.git.pick import pick
from app.git.proposals.align import apply
from app.git.proposals.lines import line_edits
from app.git.proposals.tokens import merge_tokens
from tests.fixtures.repos import executable, numbered

TANH = "def tanh(x):\n    e = exp(2 * x)\n    ratio = (e - 1) / (e + 1)\n    return ratio\n"
SAFE_TANH = TANH.replace("2 * x", "2 * min(x, 20)")
OTHERS = "".join(f"def op{n}(x):\n    return x + {n}\n\n\n" for n in range(6))


def picked(repo, base, ours, theirs, *, drift=False):
    """Pick `base` to `theirs` onto `ours`. With `drift`, the branch has no edits of its own:
    it left upstream at `ours`. Otherwise it left at `base`."""
    repo.commit(ours if drift else base, "Start")
    repo.branch("release")
    older, newer = (ours, base) if drift else (base, ours)
    repo.commit(dict.fromkeys(older) | newer, "Meanwhile", on="main" if drift else "release")
    fix = repo.commit(theirs, "The fix")
    return pick(repo.open(), [fix], ["release"])[0]


RESOLVED = {
    "adjacent lines": (
        "neighbouring edits",
        "f",
        "a = 1\nb = 1\n",
        "a = 2\nb = 1\n",
        "a = 1\nb = 3\n",
        "a = 2\nb = 3\n",
    ),
    "CRLF and no last newline": (
        "neighbouring edits",
        "f",
        "a 1\r\nb 1",
        "a 2\r\nb 1",
        "a 1\r\nb 1\r\nc 1",
        "a 2\r\nb 1\r\nc 1",
    ),
    "a file that the branch converted to CRLF": (
        "neighbouring edits",
        "f",
        "a\nb\n",
        "a\r\nb\r\n",
        "a\nc\nd\n",
        "a\r\nc\r\nd\r\n",
    ),
    "bytes that are not UTF-8": (
        "neighbouring edits",
        "f",
        b"\xe9 1\nb\n",
        b"\xe9 2\nb\n",
        b"\xe9 1\nc\n",
        b"\xe9 2\nc\n",
    ),
    "insertion into a block that the branch indented": (
        "neighbouring edits",
        "f.py",
        "first(x)\nsecond(x)\n",
        "if x:\n    first(x)\n    second(x)\n",
        "first(x)\nbetween(x)\nsecond(x)\n",
        "if x:\n    first(x)\n    between(x)\n    second(x)\n",
    ),
    "one line": (
        "token merge",
        "f.c",
        "run(a, 1);\n",
        "run(ctx, a, 1);\n",
        "run(a, 2);\n",
        "run(ctx, a, 2);\n",
    ),
    "a call that the branch wrapped": (
        "token merge",
        "f.py",
        "launch(kernel, grid, warps=4)\n",
        "launch(\n    kernel,\n    grid,\n    warps=4\n)\n",
        "launch(kernel, grid, stream, warps=8)\n",
        "launch(\n    kernel,\n    grid,\n    stream,\n    warps=8\n)\n",
    ),
    "neighbours in a list are removed": (
        "token merge",
        "f.c",
        "check(one, two, three, four);\n",
        "check(one, two, four);\n",
        "check(one, two, three);\n",
        "check(one, two);\n",
    ),
    "imports": (
        "import merge",
        "f.py",
        "from m import b\n",
        "from m import (\n    b,\n    c,\n)\n",
        "from m import A, b\n",
        "from m import A, b, c\n",
    ),
    "an import that the branch still uses": (
        "import merge",
        "f.py",
        "from m import a, b\n\nb(a)\n\n\n",
        "from m import a, b, c\n\nb(a)\n\n\nc(a)\n",
        "from m import b\n\nb(1)\n\n\n",
        "from m import a, b, c\n\nb(1)\n\n\nc(a)\n",
    ),
    "includes": (
        "both insertions",
        "f.c",
        "#include <a.h>\n",
        "#include <a.h>\n#include <z.h>\n",
        "#include <a.h>\n#include <m.h>\n",
        "#include <a.h>\n#include <m.h>\n#include <z.h>\n",
    ),
    "functions": (
        "both insertions",
        "f.py",
        TANH,
        f"{TANH}\n\ndef ours():\n    return 1\n",
        f"{TANH}\n\ndef fixed(y):\n    yield y\n",
        f"{TANH}\n\ndef ours():\n    return 1\n\n\ndef fixed(y):\n    yield y\n",
    ),
    "a function that moved in its file": (
        "moved code",
        "f.py",
        TANH + OTHERS,
        OTHERS + TANH,
        SAFE_TANH + OTHERS,
        OTHERS + SAFE_TANH,
    ),
}


@pytest.mark.parametrize("case", RESOLVED)
def test_resolves(repo, case):
    method, path, *versions, expected = RESOLVED[case]

    result = picked(repo, *({path: executable(text)} for text in versions))

    assert (result.outcome, result.methods) == ("resolved", [method])
    assert repo.read(result.commit, path) == (
        expected if isinstance(expected, bytes) else expected.encode()
    )
    assert repo.git("ls-tree", result.commit).startswith("100755")
    assert f"Resolution-proposed-by: cherrygate ({method})" in repo.message(result.commit)


REFUSED = {
    "one token, two values": ("f", "limit = 1\n", "limit = 2\n", "limit = 3\n"),
    "parts of a version": ("f", "v 1.2.3\n", "v 1.3.3\n", "v 1.2.4\n"),
    "one expression": ("f.c", "open(name, 1);\n", "open(other, 1);\n", "open(*name, 1);\n"),
    "the fix removes what the branch edited": (
        "f",
        numbered(5),
        numbered(5, l3="line 3 for the release"),
        numbered(5, l3=None),
    ),
    "the same, and the file has such a line elsewhere": (
        "f",
        "x = 0\ny\nz\nx = 1\n",
        "x = 0\ny\nz\nx = 0\n",
        "x = 0\ny\nz\n",
    ),
    "the branch removed what the fix edits": (
        "f",
        numbered(),
        numbered(l3=None),
        numbered(l3="line 3 fixed", l15="x", l16="y"),
    ),
    "statements whose order could matter": ("f.py", "a()\n", "a()\nlock()\n", "a()\nwork()\n"),
    "two values for one key": ("f.py", "f(\n)\n", "f(\n    a=1,\n)\n", "f(\n    a=2,\n)\n"),
    "Python that would not compile": (
        "f.py",
        "def f(a, b): pass\n",
        "def f(x, a, b): pass\n",
        "def f(a, b, x): pass\n",
    ),
    "JSON that would not parse": (
        "f.json",
        '[\n"aaaa",\n"bbbb"\n]\n',
        '[\n"aaaa"\n]\n',
        '[\n"aaaa",\n"bbbb"\n,,"c"]\n',
    ),
    "YAML that would not parse": (
        "f.yml",
        "a: 1\nb: 2\n",
        "a: [1]\nb: 2\n",
        "a: 1\n  more\nb: 2\n",
    ),
    "braces that would not match": (
        "f.c",
        "if (ready) {\n  first();\n  second();\n}\n",
        "if (ready) {\n  first(); }\n  second();\n",
        "if (ready) {\n  first();\n  second(); }\n",
    ),
    "too many guesses": (
        "f",
        *("".join(f"call{n}({a}, mid, {b})\n" for n in range(4)) for a, b in ("ab", "xb", "ay")),
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_leaves_to_a_person(repo, case):
    path, *versions = REFUSED[case]

    result = picked(repo, *({path: text} for text in versions))

    assert (result.outcome, result.methods, result.commit) == ("conflict", [], None)


@pytest.mark.parametrize(
    ("ours", "base", "theirs"),
    [
        (numbered(5), numbered(5, l3="line 3 reworded"), numbered(5, l3=None)),
        ("numpy==1.9.0\n", "numpy==1.9.2\n", "numpy==1.10.0\n"),
    ],
    ids=["removed", "version raised"],
)
def test_an_older_form_gives_way_unless_the_branch_chose_it(make_repo, ours, base, theirs):
    versions = [{"f": text} for text in (base, ours, theirs)]
    repo = make_repo("drifted")

    result = picked(repo, *versions, drift=True)

    assert result.methods == ["older form replaced"]
    assert repo.read(result.commit, "f") == theirs.encode()
    assert picked(make_repo("edited"), *versions).outcome == "conflict"


def test_a_name_that_only_upstream_defines_stops_a_proposal(repo):
    ours, base = "x = 1\n", "LIMIT = 20\nx = 1\n"

    result = picked(
        repo, {"f.py": base}, {"f.py": ours}, {"f.py": "LIMIT = 20\nx = LIMIT\n"}, drift=True
    )

    assert (result.outcome, result.prerequisites) == ("conflict", (repo.sha("main^"),))


def test_edits_to_what_only_upstream_has_are_left_out_if_most_of_the_fix_stays(repo):
    ours, base = {"f": numbered()}, {"f": numbered(), "new": "a typo\n"}
    fix = {"f": numbered(l3="x", l9="y"), "new": "no typo\n"}

    result = picked(repo, base, ours, fix, drift=True)
    only_that = repo.commit({"new": "no typo at all\n"})

    assert result.methods == ["upstream-only code left out"]
    assert repo.git("ls-tree", "--name-only", result.commit) == "f"
    assert pick(repo.open(), [only_that], ["release"])[0].outcome == "conflict"


@pytest.mark.parametrize("rest", [OTHERS, ""], ids=["split off", "whole file"])
def test_follows_code_to_another_file(repo, rest):
    home = "class Ops:\n" + "".join(f"    {line}\n" for line in TANH.splitlines())
    ours = {"math.py": home + numbered(40).replace("line", "# line"), "ops.py": rest or None}

    result = picked(repo, {"ops.py": rest + TANH}, ours, {"ops.py": rest + SAFE_TANH})

    assert result.methods == ["moved code"]
    assert repo.git("diff", "--name-only", "release", result.commit) == "math.py"
    assert b"\n        e = exp(2 * min(x, 20))\n" in repo.read(result.commit, "math.py")


def test_a_copy_that_upstream_has_too_is_no_move(repo):
    base = {"ops.py": OTHERS + TANH, "copy.py": TANH}

    result = picked(repo, base, base | {"ops.py": OTHERS}, {"ops.py": OTHERS + SAFE_TANH})

    assert result.outcome == "conflict"


def test_a_new_file_goes_to_the_branchs_folder(repo):
    result = picked(repo, {"old/f": numbered()}, {"new/f": numbered()}, {"old/added": "x\n"})

    assert (result.methods, result.conflicts[0].kind) == (["moved folder"], "file location")
    assert repo.read(result.commit, "new/added") == b"x\n"


class TestSiblings:
    @pytest.fixture
    def fix(self, repo):
        repo.commit({"f": "old_api(1)\n"})
        repo.branch("release")
        repo.branch("sibling")
        repo.commit({"f": "new_api[one]\n"})
        return repo.commit({"f": "new_api[two]\n"}, "Use two (#7)")

    def resolve(self, repo, message, text="old_api(2)\n"):
        return repo.commit({"f": text}, message, on="sibling", author="Bo <bo@example.com>")

    @pytest.mark.parametrize(
        "message", ["Adapted\n\n(cherry picked from commit {fix})", "[2.9] Use two (#7) (#9)"]
    )
    def test_reuses_a_persons_resolution(self, repo, fix, message):
        sibling = self.resolve(repo, message.format(fix=fix))

        [result] = pick(repo.open(), [fix], ["release"])

        assert (result.methods, result.conflicts[0].sibling) == (["sibling branch"], sibling)
        assert result.tree == repo.tree(sibling)
        assert repo.message(result.commit).endswith(f"(cherry picked from commit {fix})")

    def test_looks_under_tips_that_have_no_branch(self, repo, fix):
        sibling = self.resolve(repo, "Use two (#7)")
        repo.git("branch", "-D", "sibling")

        assert pick(repo.open(), [fix], ["release"])[0].outcome == "conflict"
        assert pick(repo.open(), [fix], ["release"], siblings=[sibling])[0].outcome == "resolved"

    @pytest.mark.parametrize("flaw", ["only the subject", "reverted", "markers", "a proposal"])
    def test_does_not_trust(self, repo, fix, flaw):
        if flaw == "only the subject":
            self.resolve(repo, "Use two")
        elif flaw == "reverted":
            landed = self.resolve(repo, "Use two (#7)")
            self.resolve(
                repo, f'Revert "Use two (#7)"\n\nThis reverts commit {landed}.', "old_api(1)\n"
            )
        elif flaw == "markers":
            self.resolve(repo, "Use two (#7)", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> fix\n")
        else:
            self.resolve(repo, "Use two (#7)\n\nResolution-proposed-by: cherrygate (token merge)")

        assert pick(repo.open(), [fix], ["release"])[0].outcome == "conflict"


words = st.lists(st.sampled_from(["x", "y1", "(", ")", ", ", " ", "\n", "1.5", "==", "é"])).map(
    "".join
)
lines = st.lists(
    st.sampled_from(["\n", "}\n", "f(x,\n", "  y)\n", "f(x, y)\n", "a = 1\n", "a = 2\n"])
)


@given(lines, lines, lines)
def test_line_edits_rebuild_each_side(base, ours, theirs):
    assert [apply(base, edits) for edits in line_edits(base, ours, theirs)] == [ours, theirs]


@given(words, words)
def test_a_token_merge_with_an_unchanged_side_gives_the_other(base, changed):
    assert merge_tokens(base, base, changed, drifted=False) == changed
    assert merge_tokens(base, changed, base, drifted=False) == changed
