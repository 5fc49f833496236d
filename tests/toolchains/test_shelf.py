import gc
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

from kernels.cache import cache_dir
from workers.toolchains import Recipe, from_spec, provide
from workers.toolchains.recipe import Edit, Overlay

INSTALL = (
    "from pathlib import Path; from workers.toolchains import from_spec\n"
    "from_spec('triton==1.0').command(Path('script.py'), Path(), {})"
)
VERSION = "import triton; print(triton.__version__)"


def start_install(**options):
    return subprocess.Popen([sys.executable, "-c", INSTALL], **options)


def installed_tritons():
    found = cache_dir("toolchains").glob("triton-*/triton-*.dist-info")
    return sorted(path.name.removesuffix(".dist-info") for path in found)


def test_processes_that_race_install_once(index, run_in):
    index.publish("triton", "1.0")
    racers = [start_install(stderr=subprocess.PIPE, text=True) for _ in range(3)]
    said = "".join(racer.communicate()[1] for racer in racers)
    assert [racer.returncode for racer in racers] == [0, 0, 0]
    assert said.count("Installing triton==1.0") == 1
    assert run_in(from_spec("triton==1.0"), VERSION) == "1.0"


def test_an_install_that_was_killed_is_made_again(index, run_in):
    index.publish("triton", "1.0")
    index.open.clear()
    process = start_install(process_group=0)
    assert index.asked.wait(120)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert installed_tritons() == []
    index.open.set()
    assert run_in(from_spec("triton==1.0"), VERSION) == "1.0"
    assert not list(cache_dir("toolchains").glob(".drafts/*"))


def test_a_terminal_gets_a_bar_and_standard_output_nothing(index):
    index.publish("triton", "1.0")
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    process = start_install(stderr=terminal, stdout=subprocess.PIPE, env=env)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.communicate()[0] == b""
    assert "Installing triton==1.0" in shown.decode()
    assert "━" in shown.decode()


def test_eviction_takes_the_least_recently_used_that_nobody_holds(index, run_in, monkeypatch):
    def use(version):
        files = {"triton/__init__.py": f"__version__ = '{version}'", "triton/big": "x" * 10**6}
        index.publish("triton", version, files)
        toolchain = from_spec(f"triton=={version}")
        assert run_in(toolchain, VERSION) == version
        return toolchain

    monkeypatch.setenv("CHERRYGATE_TOOLCHAIN_CACHE_GB", "0.0035")
    held = use("1")
    for version in ("2", "3", "2"):
        use(version)
    gc.collect()
    use("4")
    assert installed_tritons() == ["triton-1", "triton-2", "triton-4"]
    assert run_in(held, VERSION) == "1"


def test_overlays_are_evicted_before_any_wheel(index, run_in, monkeypatch):
    monkeypatch.setenv("CHERRYGATE_TOOLCHAIN_CACHE_GB", "0.0035")
    for version in ("1", "2"):
        index.publish("triton", version, {"triton/big": "x" * 10**6})
    run_in(from_spec("triton==1"), "")
    for word in ("first", "second", "third"):
        gc.collect()
        edits = {"triton/__init__.py": Edit(before=None, after=word)}
        overlay = Overlay(package="triton", edits=edits)
        recipe = Recipe(requirements=("triton==2",), overlays=(overlay,))
        files = {word: f"__version__ = {word!r}".encode()}
        assert run_in(provide(recipe, files), VERSION) == word
    assert installed_tritons() == ["triton-1", "triton-2"]
    assert len(list(cache_dir("toolchains").glob("overlay*"))) == 1
