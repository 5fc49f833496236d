import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from kernels.machine import cores

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Each module in tests/fixtures is a plugin, so its fixtures serve every test folder.
pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted(Path(__file__).parent.glob("fixtures/*.py"))
]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Tests often wait for a server, and one more worker fills that time."""
    return cores() + 1


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_collection_finish():
    from app.operations.runtime import collect_garbage_seldom

    collect_garbage_seldom()


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    """Keep tests away from the user's state and git settings. Toolchains stay cached."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHERRYGATE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        yield


@pytest.fixture(scope="session")
def cherrygate():
    """Run the installed program and return the finished process."""

    def run(*arguments, cwd=None, env=None):
        done = subprocess.run(
            [Path(sys.executable).with_name("cherrygate"), *map(str, arguments)],
            cwd=cwd,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
        )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done

    return run
