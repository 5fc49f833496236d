"""The catalogue, a project's own ops and contracts, and the `file` front end."""

import random

import pytest

from kernels.catalogue import TRITON
from kernels.check import check
from kernels.compare import compare
from kernels.compile import compile_scope
from kernels.errors import InputError, UnavailableError
from kernels.lowering import Failure
from kernels.plan import contract_of, plan
from kernels.scope import CustomOp, Override, Scope
from kernels.targets import TARGETS


def contracts(**settings):
    scope = Scope(**settings)
    return {(p.target, p.flag_set, p.dtype): contract_of(scope, p) for p in plan(scope)}


@pytest.fixture
def from_table(toolchain, tmp_path):
    def compile_table(scope, text, spec="triton==3.6.0"):
        (tmp_path / "table.py").write_bytes(text.encode())
        return compile_scope(toolchain(spec), scope, tmp_path / "table.py")

    return compile_table


def table_scope(**settings):
    return Scope(**{"targets": ("gfx942",), "dtypes": ("fp32",), "frontends": ("file",)} | settings)


def test_the_catalogue_has_every_float_function_of_tl_math(toolchain, run_in):
    listing = "from triton.language import core, math\n"
    listing += "print(*(name for name, each in vars(math).items() if core.is_builtin(each)))"
    names = set(run_in(toolchain("triton==3.6.0"), listing).split()) - {"umulhi"}
    assert "exp" in names
    assert {f"tl.{name}" for name in names} <= set(TRITON)


def test_every_target_compiles(toolchain):
    scope = Scope(targets=tuple(TARGETS), ops=("libdevice.tanh",), dtypes=("fp32",))
    report = compare(scope, compile_scope(toolchain("triton==3.6.0"), scope).manifest, None)
    assert len({each.fingerprint for each in report.lowerings} - {None}) == len(TARGETS)


def test_packed_and_scalar_forms_lower_differently(toolchain):
    scope = Scope(targets=("sm_90",), ops=("to_bf16", "libdevice.tanh"), dtypes=("bf16", "fp32"))
    artifacts = compile_scope(toolchain("triton==3.6.0"), scope)
    packed = {
        (each.probe.op, each.probe.form)
        for each in artifacts.manifest.lowerings
        if b"cvt.rn.bf16x2.f32" in artifacts.store.get(each.result.assembly)
    }
    assert packed == {("to_bf16", "packed"), ("libdevice.tanh", "packed")}


def test_an_override_reaches_only_its_targets_and_flag_sets():
    override = Override(
        op="tanh", reason="agreed", targets=("gfx942",), flag_sets=("no-fusion",), ulp=9
    )
    found = contracts(
        targets=("gfx942", "sm_90"),
        ops=("tanh",),
        dtypes=("fp32",),
        frontends=("file",),
        flag_sets=("default", "no-fusion"),
        overrides=(override,),
    )
    assert [key for key, each in found.items() if each.ulp == 9] == [
        ("gfx942", "no-fusion", "fp32")
    ]
    assert found["gfx942", "no-fusion", "fp32"].source.endswith("overridden: agreed")


def test_division_must_be_correctly_rounded_under_its_flag_however_it_is_set():
    division = {"targets": ("sm_90",), "ops": ("div",), "frontends": ("inductor",)}
    by_hand = contracts(**division, env={"TORCHINDUCTOR_EMULATE_DIVISION_ROUNDING": "1"})
    by_name = contracts(**division, flag_sets=("division-rounding",))
    assert all(each.exact for each in (*by_hand.values(), *by_name.values()))
    assert not contracts(**division)["sm_90", "default", "fp32"].exact


def test_flushing_is_allowed_only_where_it_was_asked_for():
    found = contracts(
        targets=("gfx942", "sm_90"),
        ops=("libdevice.tanh",),
        flag_sets=("default", "flush-subnormals", "keep-subnormals"),
    )
    assert {key for key, each in found.items() if each.subnormals == "flush"} == {
        (*setting, dtype)
        for setting in (("sm_90", "default"), ("gfx942", "flush-subnormals"))
        for dtype in ("bf16", "fp32")
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"overrides": [{"op": "tahn", "reason": "r"}]}, "Unknown op 'tahn'"),
        ({"overrides": [{"op": "tanh", "reason": "r", "domain": "x >"}]}, "Cannot read"),
        ({"custom_ops": [{"name": "div", "expression": "x", "reference": "x"}]}, "already has"),
        ({"custom_ops": [{"name": "f", "expression": "x", "reference": "gelu(x)"}]}, "gelu"),
        ({"flag_sets": ["fast-math"]}, "No op applies"),
    ],
)
def test_a_scope_that_makes_no_sense(settings, message):
    with pytest.raises(InputError, match=message):
        plan(Scope(targets=("gfx942",), **settings))


@pytest.mark.parametrize(("ulp", "verdict"), [(4, "pass"), (0, "fail")])
def test_a_projects_own_op(toolchain, ulp, verdict):
    op = CustomOp(
        name="softsign", expression="x / (1 + tl.abs(x))", reference="x / (1 + abs(x))", ulp=ulp
    )
    scope = Scope(targets=("gfx942",), ops=("softsign",), custom_ops=(op,))
    assert check(scope, compile_scope(toolchain("triton==3.6.0"), scope), None).verdict == verdict


def test_a_table_with_helpers_as_windows_saves_it(from_table):
    text = (
        '\ufeffPREAMBLE = """\n@triton.jit\ndef size(x):\n    return tl.abs(x)  # größe\n"""\n'
        'LOWERINGS = {"abs": lambda dtype, target: "size(x)" if dtype == "fp32" else None}\n'
        'print("chatter")\n'
    )
    scope = table_scope(dtypes=("fp16", "fp32"))
    report = check(scope, from_table(scope, text.replace("\n", "\r\n")), None)
    assert (report.verdict, [each.dtype for each in report.lowerings]) == ("pass", ["fp32"])


def test_a_lowering_that_leaves_the_table_is_a_finding(from_table):
    scope = table_scope()
    base = from_table(scope, 'LOWERINGS = {"abs": "tl.abs(x)", "add": "x + y"}')
    report = check(scope, from_table(scope, 'LOWERINGS = {"abs": "tl.abs(x)"}'), base)
    assert report.summary == "New findings: compile in add (fp32, gfx942)."


def test_a_missing_table_is_no_pass(toolchain):
    scope = table_scope(frontends=("triton", "file"), ops=("add",))
    artifacts = compile_scope(toolchain("triton==3.6.0"), scope, None)
    assert "Nothing compiled for gfx942 with the file" in check(scope, artifacts, artifacts).summary


def test_a_named_op_that_the_table_lacks_is_no_pass(from_table):
    scope = table_scope(ops=("abs", "tanh"))
    artifacts = from_table(scope, 'LOWERINGS = {"abs": "tl.abs(x)", "tan_h": "x"}')
    report = check(scope, artifacts, artifacts)
    assert (report.verdict, report.gaps) == (
        "inconclusive",
        ["The table of lowerings has no tanh."],
    )


def test_an_op_that_arrives_broken_is_a_new_finding(toolchain):
    scope = Scope(targets=("gfx942",), ops=("add", "libdevice.rint"), dtypes=("fp32",))
    base = compile_scope(toolchain("triton==3.6.0"), scope).manifest
    add, rint = base.lowerings
    aborted = rint.model_copy(update={"result": Failure(message="The compiler aborted")})
    assert compare(scope, base, base).verdict == "pass"
    assert (
        compare(scope, base.model_copy(update={"lowerings": (add, aborted)}), base).verdict
        == "fail"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LOWERINGS = {", "SyntaxError"),
        ("TABLE = {}", "must define LOWERINGS"),
        ('LOWERINGS = {"gelu": "x"}', "no contract for gelu"),
        ('PREAMBLE = "from torch import helpers"\nLOWERINGS = {}', "imports torch"),
        ('LOWERINGS = {"abs": 3}', "must be a string"),
    ],
)
def test_a_table_that_cannot_be_read_proves_nothing(from_table, text, message):
    with pytest.raises(UnavailableError, match=message):
        from_table(table_scope(), text)


def test_a_compiler_that_is_killed_proves_nothing(from_table):
    text = 'PREAMBLE = "import os; os.kill(os.getpid(), 9)"\nLOWERINGS = {"abs": "tl.abs(x)"}'
    with pytest.raises(UnavailableError, match="SIGKILL"):
        from_table(table_scope(), text)


class TestReuseBetweenCommits:
    """A constant that no cache has seen makes each run start cold."""

    @pytest.fixture
    def compile_table(self, toolchain, tmp_path):
        own = f"x * {random.random()}"

        def run(other, *, trusted):
            (tmp_path / "table.py").write_text(f"LOWERINGS = { {'abs': other, 'neg': own} }")
            totals = [0]
            artifacts = compile_scope(
                toolchain("triton==3.6.0"),
                table_scope(),
                tmp_path / "table.py",
                lambda _what, _done, total: totals.append(total),
                trusted=trusted,
            )
            [kept] = [each for each in artifacts.manifest.lowerings if each.probe.op == "neg"]
            return totals[-1], kept.result.fingerprint

        return lambda **options: run(f"x + {random.random()}", **options)

    def test_only_what_differs_from_trusted_code_is_compiled(self, compile_table):
        everything, fingerprint = compile_table(trusted=True)
        assert compile_table(trusted=True) == (everything / 2, fingerprint)
        assert compile_table(trusted=False) == (everything / 2, fingerprint)

    def test_nothing_is_taken_from_code_that_nobody_vouches_for(self, compile_table):
        first = compile_table(trusted=False)
        assert compile_table(trusted=False) == first
        assert compile_table(trusted=True) == first
