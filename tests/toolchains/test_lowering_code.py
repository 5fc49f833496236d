import pytest

from app.backports.pins.lowering_code import edited_names

PYTHON = '''
class TritonOverrides:
    @staticmethod
    @maybe_upcast_float32()
    def tanh(x):
        """The hyperbolic tangent."""
        return f"libdevice.tanh({x})"  # precise

    @staticmethod
    def rand(seed):
        return f"tl.rand({seed})"

def tanh(x):
    return x
'''
CPP = """
namespace {
struct ExpOpConversionApprox : Base<math::ExpOp, ExpOpConversionApprox> {
  Value createDestOps(Location loc) const {
    const double log2e = 1.4426950408889634; // 1 / ln 2 }
    return call("}", log2e);
  }
};
class CallOpConversion : public OpRewritePattern<LLVM::CallOp> {
  LogicalResult convertToLLVMIntrinsic(CallOp op, Rewriter &rewriter) const {
    if (name == "__triton_hip_fast_tanhf") { return fdiv(minus, plus); }
  }
  LogicalResult convertLoad(CallOp op) const { return load(op); }
};
}
"""


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("libdevice.tanh", "libdevice.fast_tanhf", ["TritonOverrides.tanh"]),
        ("    @maybe_upcast_float32()\n", "", ["TritonOverrides.tanh"]),
        ("def tanh(x):\n        ", "def sinh(x):\n        ", ["TritonOverrides.tanh"]),
        ("# precise", "# exact", []),
        ("The hyperbolic tangent.", "Tanh.", []),
        ("tl.rand", "tl.randn", []),
        ("return x", "return -x", []),
        ("\n", "\r\n", []),
        ("class TritonOverrides:", "class TritonOverrides", [""]),
    ],
)
def test_only_what_a_named_python_function_does_counts(old, new, edited):
    changed = PYTHON.replace(old, new).encode()
    assert edited_names("triton.py", PYTHON.encode(), changed, ["TritonOverrides.tan*"]) == edited


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("fdiv(minus, plus)", "copysign(fdiv(minus, plus))", ["convertToLLVMIntrinsic"]),
        ("log2e);", "-log2e);", ["ExpOpConversionApprox"]),
        ("1 / ln 2", "log2(e)", []),
        ("CallOp op, Rewriter", "CallOp op,\n      Rewriter", []),
        ("load(op)", "maskedLoad(op)", []),
    ],
)
def test_only_what_a_named_cpp_definition_does_counts(old, new, edited):
    names = ["convertToLLVMIntrinsic", "ExpOpConversionApprox"]
    assert edited_names("Ops.cpp", CPP.encode(), CPP.replace(old, new).encode(), names) == edited


def test_a_whole_file_counts_unless_only_comments_changed():
    table = b'LOWERINGS = {"tanh": "libdevice.tanh(x)"}\n'
    assert edited_names("table.py", table, b"# Ops\n" + table, [""]) == []
    assert edited_names("table.py", table, table.replace(b"e.t", b"e.fast_t"), [""]) == [""]
