"""Finds the GPUs of this machine, and remembers that its CPU passed the self-test."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from kernels.cache import cache_dir, digest, source_version

CPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}


def gpus() -> Iterator[dict[str, str]]:
    """For each GPU, the variables under which a process sees that one alone."""
    for variable, find in (("CUDA_VISIBLE_DEVICES", _nvidia), ("HIP_VISIBLE_DEVICES", _amd)):
        chosen = os.environ.get(variable)
        for name in find() if chosen is None else chosen.replace(",", " ").split():
            yield CPU | {variable: name}


def cpu_record() -> Path:
    """Where a pass is kept for as long as machine and code are the same. A GPU's never is."""
    libraries = [version(name) for name in ("llvmlite", "numpy", "ml-dtypes")]
    return cache_dir("self-tests") / digest(list(os.uname()), libraries, source_version())


def _nvidia() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    return [] if answer.returncode else answer.stdout.split()


def _amd() -> list[str]:
    nodes = Path("/sys/class/kfd/kfd/topology/nodes").glob("*/gpu_id")
    count = sum(node.read_text().strip() != "0" for node in nodes)
    return [str(index) for index in range(count)]
