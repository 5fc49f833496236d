"""The IR of every release is read, and what has no model is refused by name."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernels.emulate import UnsupportedError
from kernels.emulate.syntax import Operand, Type, constant_lanes


@pytest.mark.parametrize(
    ("type", "text", "bits"),
    [
        ("float", "0x3FF7154760000000", 0x3FB8AA3B),
        ("float", "f0x3FB8AA3B", 0x3FB8AA3B),
        ("float", "1.000000e-01", 0x3DCCCCCD),
        ("float", "-inf", 0xFF800000),
        ("float", "+nan(0x3F0000)", 0x7FFF0000),
        ("float", "-snan(0x1)", 0xFF800001),
        ("double", "+qnan", 0x7FF8 << 48),
        ("double", "0x10000000000000", 1 << 52),
        ("half", "0xH3C00", 0x3C00),
        ("bfloat", "0xR7FFF", 0x7FFF),
        ("bfloat", "-1.000000e+00", 0xBF80),
    ],
)
def test_float_literals(type, text, bits):
    assert constant_lanes(Operand(Type(type, 2), f"splat ({type} {text})")) == [bits, bits]


@given(st.floats(width=32, allow_nan=False))
def test_an_fp32_written_as_a_double_keeps_its_bits(value):
    text = f"0x{np.float64(value).view(np.uint64):X}"
    assert constant_lanes(Operand(Type("float", 1), text)) == [np.float32(value).view(np.uint32)]


def test_vectors_are_cut_and_joined_by_their_bits(emulate):
    body = """%bytes = bitcast i32 %x to <4 x i8>
        %turned = shufflevector <4 x i8> %bytes, <4 x i8> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
        %r = bitcast <4 x i8> %turned to i32"""  # noqa: E501
    assert emulate(body, "i32")(np.array([0x01020304], np.uint32)) == 0x04030201


def test_a_loop_whose_exit_is_written_first(emulate):
    body = """br label %start
      last:
        br label %end
      start:
        br label %loop
      loop:
        %total = phi i32 [ 0, %start ], [ %r, %loop ]
        %r = add i32 %total, %y
        %again = icmp ult i32 %r, %x
        br i1 %again, label %loop, label %last
      end:"""
    assert list(emulate(body, "i32")(np.int32([10, 1]), np.int32([3, 5]))) == [12, 5]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("%r = call float @llvm.amdgcn.sin.f32(float %x)", "llvm.amdgcn.sin"),
        ("%r = call float @sinf(float %x)", "sinf"),
        ('%r = call float asm "v_sin_f32 $0, $1", "=v,v"(float %x)', "v_sin_f32"),
        ("%r = frem float %x, %y", "expansion of `frem`"),
        ("%r = fdiv afn float %x, %y", "fast-math flags"),
        ("%r = load float, ptr addrspace(3) @global_smem", "shared memory"),
        ("call void @llvm.amdgcn.s.setreg(i32 1, i32 3)\n%r = fneg float %x", "setreg"),
        ("%i = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %index)", "between threads"),
        ("%r = atomicrmw fadd ptr addrspace(1) %x_ptr, float %y monotonic", "atomicrmw"),
        ("%r = extractelement <2 x float> zeroinitializer, i32 %index", "%index"),
    ],
)
def test_what_has_no_model_is_refused(emulate, body, named):
    with pytest.raises(UnsupportedError, match=named):
        emulate(body)


def test_a_mode_that_has_no_model_is_refused(emulate):
    with pytest.raises(UnsupportedError, match="subnormal mode"):
        emulate("%r = fneg float %x", subnormals="dynamic")
    with pytest.raises(UnsupportedError, match="denorm_mode_32 0"):
        emulate("%r = fneg float %x", assembly=".amdhsa_float_denorm_mode_32 0")
