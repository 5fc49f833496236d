"""The commands that the README and CONTRIBUTING give for a checkout, run in a copy of this one."""

import os
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version

import httpx
import pytest

from tests.docs.manual import ROOT, commands, example
from tests.fixtures.servers import missing


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """It has no environment until a `make` sets one up."""
    if not shutil.which("make"):
        missing("make")
    copy = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    return copy


@pytest.fixture(autouse=True)
def _outside_make(monkeypatch):
    """The `make` that runs these tests would hand its variables down."""
    for name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "ARGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHON", sys.executable)


def test_make_demo_prints_the_matrix_and_stays_up(checkout):
    line = example("README.md", "make demo")
    options = {"cwd": checkout, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(line, shell=True, **options) as demo:
        try:
            said = ""
            while "Sign in: " not in said:
                said += (printed := demo.stdout.readline())
                assert printed, said
            with httpx.Client(follow_redirects=True, trust_env=False) as browser:
                page = browser.get(said.split()[-1]).raise_for_status().text
        finally:
            os.killpg(demo.pid, signal.SIGINT)
    assert all(state in said and state in page for state in ("approved", "rejected"))


def test_make_test_runs_the_tests(shell, checkout):
    """It is narrowed as CONTRIBUTING shows, or it would run this very test."""
    narrowed = commands("CONTRIBUTING.md")[0].partition("# ")[2].removesuffix(" narrows it")
    assert " passed" in shell(f"{narrowed} {example('README.md', 'make test')}", cwd=checkout)


def test_make_lock_has_nothing_to_change(shell, checkout):
    shell(example("CONTRIBUTING.md", "make lock"), cwd=checkout)
    assert (checkout / "requirements.lock").read_text() == (ROOT / "requirements.lock").read_text()


def test_pipx_installs_the_program(shell, checkout, tmp_path):
    folders = {f"PIPX_{name}": str(tmp_path / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")}
    shell(example("README.md", "pipx install"), cwd=checkout, **folders)
    shell("git init --quiet && BIN_DIR/cherrygate init")
    assert shell("BIN_DIR/cherrygate token create ci").startswith("cg_")
    assert shell("BIN_DIR/cherrygate --version").strip() == f"cherrygate {version('cherrygate')}"
