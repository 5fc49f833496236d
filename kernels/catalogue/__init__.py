"""The ops that cherrygate knows, each with its contract."""

from kernels.catalogue.aten_ops import ATEN
from kernels.catalogue.op import Op
from kernels.catalogue.triton_ops import TRITON

__all__ = ["ATEN", "TRITON", "Op"]
