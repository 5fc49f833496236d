"""Finds the GPUs of this machine."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

CPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}


def gpus() -> Iterator[dict[str, str]]:
    """For each GPU, the variables under which a process sees that one alone."""
    for variable, find in (("CUDA_VISIBLE_DEVICES", _nvidia), ("HIP_VISIBLE_DEVICES", _amd)):
        chosen = os.environ.get(variable)
        for name in find() if chosen is None else chosen.replace(",", " ").split():
            yield CPU | {variable: name}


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
