import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a line in `tmp_path` or `cwd`, checks its exit status and gives its output."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("CHERRYGATE_HOME", str(tmp_path / "home"))

    def run(line, status=0, cwd=tmp_path, **env):
        done = subprocess.run(
            line, shell=True, cwd=cwd, env=os.environ | env, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    return run
