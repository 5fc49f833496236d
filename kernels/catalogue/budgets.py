"""The sources of the error budgets, and the variants that many ops share."""

from typing import Any

from kernels.catalogue.op import when

IEEE = "IEEE 754: correctly rounded"
OPENCL = "OpenCL-CTS math_brute_force, which AMD's OCML also follows"
CUDA = "CUDA programming guide, plus half an ulp as it measures from the rounded value"
PTX = "PTX ISA manual"

FTZ = when(
    "nvidia fp32 !keep-subnormals",
    "Triton links NVIDIA's libdevice in its flushing mode",
    subnormals="flush",
)
NVIDIA_APPROXIMATE = when(
    "nvidia fp32", "NVIDIA's approximate instructions flush", subnormals="flush"
)
ROUNDED_FP64 = when("fp64", f"fp64 is {IEEE}", ulp=0)

APPROXIMATE: dict[str, Any] = {"absolute": 2**-21, "subnormals": "flush"}
"""For a function made from exp and a division, which cancels near zero.

Such a tanh needs 2^-23 in exact arithmetic. The rest is room for the hardware's own error.
"""
