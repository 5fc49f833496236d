"""Runs one of our stand-alone scripts inside a toolchain."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kernels.cache import cache_dir
from kernels.errors import UnavailableError
from kernels.toolchain import Toolchain


def run_script(
    toolchain: Toolchain, script: Path, request: object, env: Mapping[str, str]
) -> Iterator[Any]:
    """Yield the JSON value on each line that the script prints.

    The script starts in a scratch folder that holds `request.json`. It must keep whatever the
    toolchain prints off its standard output.
    """
    # The forks of a killed script may still write there, which must not hide why it was killed.
    with tempfile.TemporaryDirectory(dir=cache_dir("scratch"), ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "request.json").write_text(json.dumps(request))
        # Python puts a script's folder on its path, where our modules could shadow real ones.
        copy = Path(shutil.copy(script, scratch / "cherrygate_script.py"))
        variables = {
            "PATH": os.defpath,
            **env,
            "HOME": name,
            "TMPDIR": name,
            "TRITON_CACHE_DIR": f"{name}/triton-cache",
            "TRITON_DISABLE_LINE_INFO": "1",
        }
        command = toolchain.command(copy, scratch, variables)
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            with subprocess.Popen(
                command, cwd=scratch, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
            ) as process:
                assert process.stdout
                try:
                    yield from map(json.loads, process.stdout)
                except json.JSONDecodeError as error:
                    process.kill()
                    raise UnavailableError(
                        f"{toolchain.label} printed {error.doc.strip()[:80]!r} into its answer."
                    ) from error
                except BaseException:
                    process.kill()
                    raise
            if process.returncode:
                log.seek(0)
                cause = log.read().strip().rpartition("\n")[2] or f"status {process.returncode}"
                raise UnavailableError(f"{toolchain.label} stopped before it answered: {cause}")
