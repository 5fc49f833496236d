"""Toolchains made from commits, from the request to the verdict, with a real Triton."""

import shutil
import sysconfig
from pathlib import Path

import pytest

from app.backports.pins.uploads import upload_wheel
from app.config.file import config
from tests.fixtures.service import Fork
from tests.fixtures.toolchains import make_wheel

POLICY = 'evidence = "emulated"\ncoverage = "sampled"'
EXTENSION = """
#include <Python.h>

static PyObject *lower_tanh(PyObject *module, PyObject *unused) {
    return PyUnicode_FromString("libdevice.tanh(x)");
}

static PyMethodDef methods[] = {{"tanh", lower_tanh, METH_NOARGS}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "lower", NULL, -1, methods};

PyMODINIT_FUNC PyInit_lower(void) { return PyModule_Create(&module); }
"""
BUILD = """
cc -shared -fPIC -I"$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')" \\
    lower.c -o wheel/lower.so
cd wheel && python -m zipfile -c "$CHERRYGATE_WHEELS/lower-1-py3-none-any.whl" *
"""
LIBRARY = {
    "lower.c": EXTENSION,
    "table.py": "import lower\nLOWERINGS = {'tanh': lower.tanh()}\n",
    "wheel/lower-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lower\nVersion: 1\n",
    "wheel/lower-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    "wheel/lower-1.dist-info/RECORD": "",
}
CONFIG = """
[projects.lib.lowerings]
targets = ["gfx942"]
dtypes = ["fp32"]
frontends = ["file"]
table = "table.py"
audit = false
[projects.lib.toolchain]
requirements = ["triton==3.6.0"]
package = "lower"
lowering_code = ["lower.c::lower_*"]
"""


def new_findings(verdict):
    findings = ((each.op, f) for each in verdict.report.lowerings for f in each.findings)
    return {(op, finding.kind) for op, finding in findings if finding.status == "new"}


@pytest.mark.skipif(
    not shutil.which("cc") or not Path(sysconfig.get_path("include"), "Python.h").exists(),
    reason="needs a C compiler and Python's headers",
)
def test_a_change_to_a_c_extension_alters_the_verdict(serve, tmp_path):
    fork = Fork(tmp_path, LIBRARY, ["release/1"])
    service = serve(fork.config(POLICY, f"{CONFIG}build.command = '''{BUILD}'''"), web=False)

    def backport(old, new):
        files = {"lower.c": EXTENSION.replace(old, new)}
        commit = fork.upstream.commit(files, parents=[fork.repo.sha("release/1")])
        return service.wait(service.request(commit), "release/1")

    assert backport("#include", "// Lowerings\n#include").state == "approved"
    rejected = backport("libdevice.tanh", "libdevice.fast_tanhf")
    assert rejected.state == "rejected"
    assert ("tanh", "accuracy") in new_findings(rejected.verdict)
    held = backport(
        "    return PyU", '    if (0) return PyUnicode_FromString("x");\n    return PyU'
    )
    assert held.state == "held"
    assert "lower.c::lower_tanh" in held.reason
    broken = backport("return PyModule", "retrun PyModule")
    assert broken.state == "inconclusive"
    assert "retrun" in broken.verdict.report.model_dump_json()


def test_a_verdict_waits_for_the_wheel_that_ci_uploads(serve, tmp_path):
    def upload(commit, expression):
        wheel = make_wheel(tmp_path, "lower", "1", {"lower.py": f"tanh = lambda: {expression!r}"})
        service.act(upload_wheel, config().project("lib"), commit, wheel.name, wheel)

    fork = Fork(tmp_path, LIBRARY, ["release/1"])
    service = serve(fork.config(POLICY, CONFIG), web=False)
    upload(fork.repo.sha("release/1"), "libdevice.tanh(x)")
    fix = service.request(fork.upstream.commit({"lower.c": EXTENSION.replace(".tanh", ".sinh")}))
    waiting = service.wait(fix, "release/1", "inconclusive")
    assert "lower.c" in waiting.reason
    upload(waiting.candidate, "libdevice.tanh(x) ")  # A stale build.
    service.wait(fix, "release/1", "held", "approved")
    upload(waiting.candidate, "libdevice.sinh(x)")
    assert ("tanh", "accuracy") in new_findings(service.wait(fix, "release/1", "rejected").verdict)


@pytest.mark.parametrize(
    "front_end",
    [
        'lowerings.frontends = ["file"]\nlowerings.table = "table.py"',
        pytest.param(
            'lowerings.frontends = ["inductor"]\ntoolchain.requirements = ["torch==2.9.1"]',
            marks=pytest.mark.slow,
        ),
    ],
    ids=["file", "inductor"],
)
def test_a_clean_up_of_triton_that_breaks_a_follower_is_rejected(
    serve, tmp_path, toolchain, run_in, front_end
):
    where = "import triton.backends.amd.compiler as module; print(module.__file__)"
    source = Path(run_in(toolchain("triton==3.6.0"), where)).read_text()
    path = "third_party/amd/backend/compiler.py"
    triton = Fork(tmp_path, {path: source}, ["release/3.6"], name="triton")
    released = triton.repo.sha("main")
    files = {"triton.txt": released, "table.py": "LOWERINGS = {'tanh': 'libdevice.tanh(x)'}"}
    torch = Fork(tmp_path, files, ["release/2.9"], name="torch")
    scope = 'lowerings.targets = ["gfx942"]\nlowerings.dtypes = ["fp32"]\nlowerings.audit = false'
    pinned = f"""{scope}
        lowerings.ops = ["neg"]
        toolchain = {{ preset = "triton", releases.{released} = "3.6.0" }}"""
    pinning = f"""{scope}\n{front_end}
        lowerings.ops = ["tanh"]
        pins = [{{ path = "triton.txt", form = "commit", project = "triton" }}]"""
    service = serve(triton.config(POLICY, pinned) + torch.config(POLICY, pinning), web=False)
    service.refresh("torch")

    clean_up = triton.upstream.commit({path: source.replace('"ocml", ', "")}, "Drop a library")
    backport = service.wait(service.request(clean_up, project="triton"), "release/3.6")

    assert (backport.state, backport.verdict.outcome) == ("rejected", "pass")
    [follower] = backport.followers
    assert new_findings(follower) == {("tanh", "compile")}
    assert "torch release/2.9" in backport.reason
