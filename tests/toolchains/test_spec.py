import os
import subprocess
import sys
import sysconfig

import pytest

from kernels.errors import InputError, UnavailableError
from tests.fixtures.toolchains import make_wheel
from workers.toolchains import from_spec

VERSION = "import triton; print(triton.__version__)"


def test_a_real_old_release_finds_its_back_ends(toolchain, run_in):
    source = "import triton.backends as b; print(sorted(b.backends))"
    assert run_in(toolchain("triton==3.3.1"), source) == "['amd', 'nvidia']"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "expected"),
    [("torch==2.7.1", "2.7.1 3.3.1"), ("torch==2.9.1 triton==3.6.0", "2.9.1 3.6.0")],
)
def test_real_inductor_imports_without_the_cuda_libraries(toolchain, run_in, spec, expected):
    source = (
        "import torch, triton, torch._inductor.codegen.triton\n"
        "assert 'libcublas' not in open('/proc/self/maps').read()\n"
        "print(torch.__version__.partition('+')[0], triton.__version__)"
    )
    assert run_in(toolchain(spec), source) == expected


def test_a_script_sees_neither_our_variables_nor_our_packages(index, run_in, monkeypatch):
    index.publish("triton", "1.0")
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "0")
    source = (
        "import os, importlib.util\n"
        "print([name for name in os.environ if 'TRITON' in name], os.listdir())\n"
        "print(importlib.util.find_spec('kernels'), importlib.util.find_spec('pytest'))"
    )
    said = run_in(from_spec("triton==1.0"), source, {"TRITON_GIVEN": "1"})
    assert said == "['TRITON_GIVEN'] ['script.py']\nNone None"


def test_the_key_of_an_exact_pin_needs_no_index_and_no_cache(index, tmp_path, monkeypatch):
    index.down = True
    first = from_spec("triton==3.5.0 torch==2.9.0")
    monkeypatch.setenv("CHERRYGATE_CACHE", str(tmp_path / "elsewhere"))
    second = from_spec(" Torch == 2.9,  triton==3.5 ")
    assert (first.key, first.triton_key) == (second.key, second.triton_key)
    assert not list(tmp_path.glob("*/toolchains/*"))


def test_another_torch_keeps_the_triton_key_only_where_triton_is_named(index):
    alone = from_spec("triton==3.5.1")
    old, new = (from_spec(f"torch=={v} triton==3.5.1") for v in ("2.8.0", "2.9.1"))
    assert alone.triton_key == old.triton_key == new.triton_key
    assert len({alone.key, old.key, new.key}) == 3
    assert from_spec("torch==2.8.0").triton_key != from_spec("torch==2.9.1").triton_key


def test_a_range_stands_for_the_newest_release_in_it(index):
    for version in ("1.0", "1.1", "2.0"):
        index.publish("triton", version)
    found = from_spec("triton >= 1, < 2")
    assert (found.label, found.key) == ("triton==1.1", from_spec("triton==1.1").key)


@pytest.mark.parametrize(("spec", "version"), [("torch==1", "1.0"), ("torch==1 triton==2", "2.0")])
def test_torch_brings_its_triton_unless_another_is_named(index, run_in, spec, version):
    index.publish("torch", "1.0", requires=["triton==1.0", "nvidia-cublas-cu12==12.8"])
    index.publish("triton", "1.0")
    index.publish("triton", "2.0")
    assert run_in(from_spec(spec), VERSION) == version


def test_a_wheel_is_known_by_its_content(index, run_in, tmp_path):
    def wheel(folder, text):
        files = {"triton/__init__.py": f"__version__ = {text!r}"}
        return from_spec(str(make_wheel(tmp_path / folder, "triton", "1.0", files)))

    first, rebuilt = wheel("with space", "first"), wheel("other", "rebuilt")
    assert first.key != rebuilt.key
    assert (run_in(first, VERSION), run_in(rebuilt, VERSION)) == ("first", "rebuilt")


def test_an_interpreters_key_follows_every_edit(tmp_path, run_in):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    python = str(tmp_path / "bin/python")
    site = tmp_path / sysconfig.get_path("purelib", "venv", {"base": "."})
    with pytest.raises(InputError, match="cannot import triton"):
        from_spec(python)
    for package in ("triton", "torch"):
        (site / package).mkdir()
        (site / package / "__init__.py").write_text("__version__ = 'a'")
    before = from_spec(python)
    assert run_in(before, VERSION) == "a"
    assert from_spec(python).key == before.key

    (site / "torch/__init__.py").write_text("__version__ = 'b'")
    torch_edited = from_spec(python)
    assert torch_edited.key != before.key
    assert torch_edited.triton_key == before.triton_key

    file = site / "triton/__init__.py"
    stat = file.stat()
    file.write_text("__version__ = 'b'")
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert from_spec(python).triton_key != before.triton_key


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "names neither triton nor torch"),
        ("triton=3.5.1", "not a requirement"),
        ("triton==1.0 --pre", "not a requirement"),
        ("triton[tests]==1.0", "a name and a version"),
        ("triton==1.0 pytorch-triton-rocm==2.0", "holds one triton"),
        ("triton==9.9", "no wheel for triton==9.9"),
        ("tritn==1.0", "names neither triton nor torch"),
        ("triton>5", "no wheel for triton>5"),
        ("triton==1.0 nothing==1", "no wheel for nothing==1"),
        ("dist/gone.whl", "no file dist/gone.whl"),
        ("./notes.txt", "neither a wheel nor a Python interpreter"),
        ("triton.whl", "not a wheel's name"),
        ("triton-1.0-py3-none-any.whl", "not a whole wheel"),
    ],
)
def test_a_bad_spec_is_one_clear_error(index, run_in, tmp_path, monkeypatch, spec, message):
    index.publish("triton", "1.0")
    monkeypatch.chdir(tmp_path)
    for name in ("notes.txt", "triton.whl", "triton-1.0-py3-none-any.whl"):
        (tmp_path / name).write_text("text")
    with pytest.raises(InputError, match=message) as raised:
        run_in(from_spec(spec), VERSION)
    assert "\n" not in str(raised.value)


def test_no_network_is_inconclusive_and_leaves_nothing_broken(index, run_in):
    index.publish("triton", "1.0")
    index.down = True
    with pytest.raises(UnavailableError, match=r"Could not install triton==1\.0.*network"):
        run_in(from_spec("triton==1.0"), VERSION)
    index.down = False
    assert run_in(from_spec("triton==1.0"), VERSION) == "1.0"
    index.down = True
    assert run_in(from_spec("triton==1.0"), VERSION) == "1.0"
