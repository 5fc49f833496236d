"""The manual's commands, run by a shell as they are printed.

Examples that need their own area's fixtures are run there: those of configuration.md, github.md,
pins.md and tracking.md, the calls for CI, and the start of a fleet.
"""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import suppress

import pytest
import typer

from app.cli.main import _program
from tests.docs.manual import PAGES, ROOT, blocks, commands, example
from tests.fixtures.repos import numbered
from tests.fixtures.servers import missing
from tests.fixtures.service import Fork
from tests.fixtures.toolchains import make_wheel


@pytest.fixture
def fork(tmp_path):
    return Fork(tmp_path, branches=("release/2.8", "release/2.9"))


@pytest.fixture
def clone(fork, tmp_path):
    """A release manager's clone. Upstream's newest commit is a fix that no branch has."""
    fork.upstream.commit({"a.txt": numbered(l3="fixed")}, "Fix NaN")
    clone = fork.repo.clone(tmp_path / "clone")
    clone.git("remote", "add", "--fetch", "upstream", fork.upstream)
    return clone


def options_of(words):
    command = typer.main.get_command(_program(words[0]))
    with suppress(AttributeError, KeyError):
        for word in words:
            command = command.commands[word]
    assert not hasattr(command, "commands"), f"There is no command {words}"
    return {option for parameter in command.params for option in parameter.opts}


def test_each_command_and_option_exists():
    text = "\n".join(line for page in PAGES for line in commands(page))
    calls = [shlex.split(call, comments=True) for call in re.findall(r"\bcherrygate (.*)", text)]
    assert calls
    for words in calls:
        assert {word for word in words if word.startswith("--")} <= options_of(words), words


def test_the_readme_finds_a_fix_and_picks_it(shell, clone):
    table = shell(example("README.md", "cherrygate status"), cwd=clone)
    assert re.search(r"missing +missing +Fix NaN", table)
    branches = re.findall(
        r"on branch (\S+)", shell(example("README.md", "cherrygate pick"), cwd=clone)
    )
    assert [clone.read(branch, "a.txt") for branch in branches] == [
        numbered(l3="fixed").encode()
    ] * 2


def test_the_readme_starts_the_service(shell, clone):
    assert "release/*" in shell(example("README.md", "cherrygate init"), cwd=clone)
    words = [*shlex.split(example("README.md", "cherrygate serve"), comments=True), "--port", "0"]
    with subprocess.Popen(words, cwd=clone, stdout=subprocess.PIPE, text=True) as server:
        said = server.stdout.readline() + server.stdout.readline()
        server.terminate()
    assert "/signin?code=" in said


@pytest.mark.parametrize(
    "line",
    sorted(
        {
            example(page, "cherrygate check --toolchain triton")
            for page in ("README.md", "docs/gate.md")
        }
    ),
)
def test_the_first_check_shows_the_nan_fixed(shell, line):
    assert re.search(r"fixed.*nan|nan.*fixed", shell(line))


def test_emulation_finds_the_nan(shell):
    assert "44.36" in shell(example("docs/emulation.md", "cherrygate check"), status=1)


def test_compiling_and_checking_apart(shell):
    shell(example("docs/gate.md", "cherrygate compile"))
    line = example("docs/gate.md", "cherrygate check --toolchain artifacts")
    lowerings = json.loads(shell(f"{line} --json"))["lowerings"]
    assert {(each["op"], each["evidence"]) for each in lowerings} == {("tl.div_rn", "emulated")}


def test_the_table_for_the_file_front_end(shell, tmp_path):
    [table] = blocks("docs/gate.md", "python")
    (tmp_path / "table.py").write_text(table)
    shell(
        "cherrygate compile --toolchain triton==3.6.0 --target gfx942 --dtype fp32 "
        "--frontend file --table table.py --out artifacts"
    )
    manifest = (tmp_path / "artifacts/manifest.json").read_text()
    assert all(expression in manifest for expression in ("libdevice.tanh(x)", "logistic(x)"))


@pytest.mark.slow
def test_inductor_with_fast_math(shell):
    line = example("docs/inductor.md", "cherrygate check") + " --json"
    report = json.loads(shell(line, status=1))
    assert report["summary"] == "New findings: accuracy in tanh (fp64, gfx942)."
    assert "libdevice.fast_tanhf(x)" in {each["expression"] for each in report["lowerings"]}


def test_a_pick_prints_what_its_page_shows(shell, repo):
    start = repo.commit({"src/tanh.py": "def tanh(x):\n    return slow(x)\n"})
    repo.branch("release/2.9", repo.commit({"src/tanh.py": "def tanh(x):\n    return fast(x)\n"}))
    repo.commit(
        {"src/tanh.py": "def tanh(x):\n    return slow(x)\n", "a": ""},
        on="release/2.8",
        parents=[start],
    )
    fix = repo.commit({"src/tanh.py": "def tanh(x):\n    return safe(x)\n"})
    [session] = blocks("docs/picks.md", "console")
    line, shown = session.removeprefix("$ ").split("\n", 1)
    printed = shell(line.replace("1a2b3c4d", fix), status=1, cwd=repo)
    shown, printed = (re.sub(r"\b[0-9a-f]{10,12}\b", "", text) for text in (shown, printed))
    assert printed.startswith(shown.removesuffix("    ...\n"))


def test_a_token_gates_a_commit_and_uploads_a_wheel(shell, serve, fork, clone, tmp_path):
    if not shutil.which("curl"):
        missing("curl")
    config = fork.config(more='toolchain.package = "triton"')
    service = serve(config.replace("projects.lib", "projects.triton"))
    token = shell(example("docs/ci.md", "cherrygate token create")).strip()
    env = {"CHERRYGATE_URL": service.url, "CHERRYGATE_TOKEN": token}
    assert "jenkins" in shell(example("docs/ci.md", "cherrygate token list"))

    commit = fork.repo.commit({"c.txt": "new\n"}, on="change", parents=[fork.repo.sha("main")])
    clone.git("pull", "--quiet", "origin", "change")
    gate = example("docs/ci.md", "cherrygate gate")
    assert shell(gate, cwd=clone, **env).startswith("pass")

    wheel = make_wheel(tmp_path / "dist", "triton", "9", {"triton/a.py": ""})
    upload = example("docs/toolchains.md", "curl")
    assert wheel.name in shell(upload, COMMIT=commit, WHEEL=wheel.name, **env)

    shell(example("docs/ci.md", "cherrygate token revoke"))
    shell(gate, status=2, cwd=clone, **env)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_inductor_example_prints_its_matrix(shell):
    line = example("examples/inductor/README.md", ".venv/bin/python").removeprefix(".venv/bin/")
    matrix = shell(line, cwd=ROOT, COLUMNS="200")
    assert re.search(r"rejected\W+rejected\W+rejected", matrix)
    assert re.search(r"held\W+held\W+held", matrix)
