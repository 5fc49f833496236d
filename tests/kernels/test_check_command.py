"""`cherrygate check` and `compile` on released wheels."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kernels.executors import survey

FAST_TANH = ("--target", "gfx942", "--op", "libdevice.fast_tanhf", "--dtype", "fp32")


@pytest.fixture(scope="module")
def check(cherrygate):
    def run(spec, *arguments, status):
        done = cherrygate("check", "--toolchain", spec, *arguments, "--json")
        assert done.returncode == status, done.stdout + done.stderr
        report = json.loads(done.stdout)
        assert report["verdict"] == {0: "pass", 1: "fail", 3: "inconclusive"}[status]
        return report

    return run


def findings(report):
    return {
        (each["op"], finding["kind"], finding["status"]): finding
        for each in report["lowerings"]
        for finding in each["findings"]
    }


def ops(*names):
    return [word for name in names for word in ("--op", name)]


@pytest.fixture
def copy_of_triton(toolchain, run_in, tmp_path):
    """An interpreter with Triton 3.6.0 at another path, and the folder of that Triton."""
    source = run_in(toolchain("triton==3.6.0"), "import triton; print(triton.__path__[0])")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    package = next(tmp_path.glob("venv/lib/*/site-packages")) / "triton"

    def copy(old, new):
        shutil.copy(old, new) if old.endswith(".py") else Path(new).symlink_to(old)

    for folder in Path(source).parent.glob("triton*"):
        skip = shutil.ignore_patterns("*.pyc")
        shutil.copytree(folder, package.with_name(folder.name), copy_function=copy, ignore=skip)
    return tmp_path / "venv/bin/python", package


def test_the_nan_in_fast_tanhf(check):
    report = check("triton==3.5.1", *FAST_TANH, status=1)
    (lowering,) = report["lowerings"]
    assert (lowering["expression"], lowering["evidence"]) == ("libdevice.fast_tanhf(x)", "emulated")
    first = findings(report)["libdevice.fast_tanhf", "nan", "new"]["examples"][0]
    assert (first["inputs"], first["expected"]) == (["0x42317218"], "0x3f800000")


def test_the_nan_is_fixed_on_all_of_its_inputs(check):
    report = check(
        "triton==3.6.0", "--baseline", "triton==3.5.1", *FAST_TANH, "--exhaustive", status=0
    )
    fixed = findings(report)["libdevice.fast_tanhf", "nan", "fixed"]
    assert report["lowerings"][0]["inputs"] == 2**32
    assert (fixed["count"], fixed["examples"][0]["inputs"]) == (1_028_558_313, ["0x42317218"])


def test_a_release_without_the_op(check):
    assert "no attribute 'fast_tanhf'" in check("triton==3.4.0", *FAST_TANH, status=3)["summary"]
    lost = check("triton==3.4.0", "--baseline", "triton==3.6.0", *FAST_TANH, status=1)
    assert list(findings(lost)) == [("libdevice.fast_tanhf", "compile", "new")]
    gained = check("triton==3.5.1", "--baseline", "triton==3.4.0", *FAST_TANH, status=1)
    assert ("libdevice.fast_tanhf", "nan", "new") in findings(gained)


def test_rsqrt_starts_to_flush_on_amd(check):
    scope = ("--target", "gfx942", "--op", "tl.rsqrt", "--dtype", "fp32")
    report = check("triton==3.3.1", "--baseline", "triton==3.2.0", *scope, status=1)
    assert list(findings(report)) == [("tl.rsqrt", "subnormal", "new")]
    assert findings(report)["tl.rsqrt", "subnormal", "new"]["examples"][0]["got"] == "0x7f800000"


def test_round_arrives_on_amd(check):
    scope = ("--target", "gfx942", *ops("libdevice.round", "libdevice.rint"), "--dtype", "fp32")
    report = check("triton==3.4.0", "--baseline", "triton==3.3.1", *scope, status=0)
    assert set(findings(report)) == {
        ("libdevice.round", "compile", "fixed"),
        ("libdevice.rint", "compile", "inherited"),
    }


@pytest.mark.slow
def test_rint_arrives_on_amd(check):
    scope = ("--target", "gfx942", "--op", "libdevice.rint", "--dtype", "fp32")
    report = check("triton==3.7.0", "--baseline", "triton==3.6.0", *scope, status=0)
    assert list(findings(report)) == [("libdevice.rint", "compile", "fixed")]


def test_approx_tanh_has_the_nan_on_amd_except_in_fp64(check):
    report = check("triton==3.5.1", "--target", "gfx942", "--op", "approx_tanh", status=1)
    kinds = {(each["dtype"], f["kind"]) for each in report["lowerings"] for f in each["findings"]}
    assert {dtype for dtype, kind in kinds if kind == "nan"} == {"fp16", "bf16", "fp32"}
    assert {each["inputs"] for each in report["lowerings"] if "16" in each["dtype"]} == {2**16}


def test_nvidia_code_that_changed_and_never_ran_is_inconclusive(check):
    if any(each.target == "sm_90" for each in survey()):
        pytest.skip("this machine runs sm_90")
    scope = (
        "--target",
        "sm_90",
        *ops("tl.sqrt_rn", "tl.div_rn", "libdevice.tanh"),
        "--dtype",
        "fp32",
    )
    report = check("triton==3.6.0", "--baseline", "triton==3.5.1", *scope, status=3)
    evidence = {each["op"]: each["evidence"] for each in report["lowerings"]}
    assert evidence == {
        "tl.sqrt_rn": "compiled",
        "tl.div_rn": "compiled",
        "libdevice.tanh": "unchanged",
    }


def test_another_install_path_needs_no_sweep(check, copy_of_triton):
    scope = ("--target", "gfx942", "--target", "sm_90", *ops("libdevice.sin", "to_bf16"))
    report = check(
        copy_of_triton[0], "--baseline", "triton==3.6.0", *scope, "--dtype", "fp32", status=0
    )
    assert {each["evidence"] for each in report["lowerings"]} == {"unchanged"}
    assert "Nothing else in the change was tested" in report["summary"]


def test_a_dropped_library_fails_only_the_ops_that_need_it(
    check, cherrygate, copy_of_triton, tmp_path
):
    python, package = copy_of_triton
    backend = package / "backends/amd/compiler.py"
    backend.write_text(backend.read_text().replace('"ocml", ', ""))
    scope = ("--target", "gfx942", "--dtype", "fp32")
    several = (*scope, *ops("libdevice.tanh", "libdevice.isinf", "div", "tl.div_rn"))

    report = check(python, "--baseline", "triton==3.6.0", *several, status=1)
    assert set(findings(report)) == {
        (f"libdevice.{op}", "compile", "new") for op in ("tanh", "isinf")
    }
    assert "aborted" in findings(report)["libdevice.tanh", "compile", "new"]["message"]
    assert [each["evidence"] for each in report["lowerings"] if "div" in each["op"]] == [
        "unchanged"
    ] * 2
    check(python, *several, status=1)
    check(python, *scope, "--op", "libdevice.tanh", status=3)
    assert (
        cherrygate("compile", "--toolchain", python, *several, "-o", tmp_path / "out").returncode
        == 1
    )


def test_a_flag_that_changes_only_the_descriptor_changes_the_fingerprint(check):
    flags = ("--flags", "default", "--flags", "flush-subnormals")
    report = check(
        "triton==3.6.0", "--target", "gfx942", "--op", "add", "--dtype", "fp32", *flags, status=0
    )
    assert len({each["fingerprint"] for each in report["lowerings"]}) == 2


def test_a_folder_stands_for_its_toolchain(check, cherrygate, tmp_path):
    folder, page = tmp_path / "3.5.1", tmp_path / "report.html"
    assert (
        cherrygate("compile", "--toolchain", "triton==3.5.1", *FAST_TANH, "-o", folder).returncode
        == 0
    )
    report = check(
        folder, "--target", "gfx942", "--baseline", "triton==3.6.0", "--html", page, status=1
    )
    assert ("libdevice.fast_tanhf", "nan", "new") in findings(report)
    assert "44.36142" in page.read_text()

    missing = cherrygate("check", "--toolchain", folder, "--target", "gfx942", "--op", "div")
    assert (missing.returncode, "nothing for div" in missing.stderr) == (2, True)
    for path in (folder / "files").iterdir():
        path.write_bytes(path.read_bytes() + b"\n")
    altered = cherrygate("check", "--toolchain", folder, *FAST_TANH)
    assert (altered.returncode, "altered" in altered.stderr) == (2, True)


def test_a_projects_contract_is_used_when_it_is_named(cherrygate, tmp_path):
    (tmp_path / "cherrygate.toml").write_text(
        '[projects.p]\nfork = "."\nbranches = ["main"]\n'
        '[projects.p.lowerings]\ntargets = ["sm_90"]\n'
        'overrides = [{ op = "tl.rsqrt", subnormals = "flush", reason = "on purpose" }]\n'
    )
    command = ("check", "--toolchain", "triton==3.6.0", "--target", "gfx942", "--op", "tl.rsqrt")
    assert cherrygate(*command, "--dtype", "bf16", cwd=tmp_path).returncode == 1
    assert cherrygate(*command, "--dtype", "bf16", "--project", "p", cwd=tmp_path).returncode == 0


def test_the_compiler_inherits_no_variable(cherrygate, tmp_path):
    table = tmp_path / "table.py"
    table.write_text('import os\nLOWERINGS = {"abs": os.environ.get("SPELLING", "tl.abs(x)")}\n')
    command = ("check", "--toolchain", "triton==3.6.0", "--target", "gfx942", "--dtype", "fp16")
    command += ("--frontend", "file", "--table", table)
    assert cherrygate(*command, env={"SPELLING": "x"}).returncode == 0
    given = cherrygate(*command, "--env", "SPELLING=x")
    assert given.returncode == 1
    assert "zero_sign in abs (fp16, gfx942, file): 1 input" in given.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--op", "tanh"), "Did you mean libdevice.tanh?"),
        (("--op", "libdevice.tahn"), "Unknown op"),
        (("--dtype", "FP32"), "Did you mean fp32"),
        (("--target", "gfx9000"), "Unknown target"),
        (("--frontend", "jax"), "Unknown front end"),
        (("--frontend", "file"), "needs --table"),
        (("--env", "FUSION"), "NAME=VALUE"),
        (("--env", "TRITON_INTERPRET=1"), "lowers nothing"),
        (("--op", "tl.sqrt_rn", "--dtype", "fp64"), "does not apply"),
        (("--op", "neg", "--baseline", "triton==3.5.99"), "3.5.99"),
        (("--op", "neg", "--baseline", "/"), "manifest.json"),
    ],
)
def test_bad_input_gets_one_message(cherrygate, arguments, message):
    done = cherrygate("check", "--toolchain", "triton==3.6.0", "--target", "gfx942", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr.splitlines()[-1]
