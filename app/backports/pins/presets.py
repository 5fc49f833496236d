"""How PyTorch and Triton are built, and which of their code does nothing but lower math ops."""

from app.backports.pins.config import ToolchainConfig
from workers.toolchains.recipe import BuildCommand


def _words(text: str, prefix: str = "") -> tuple[str, ...]:
    return tuple(prefix + word for word in text.split())


_MATH = """
    abs acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc erfinv exp exp2
    expm1 floor fmod hypot isinf isnan lgamma log log10 log1p log2 nextafter pow round rsqrt
    signbit sin sinh sqrt tan tanh trunc
"""
_CMAKE = _words("*CMakeLists.txt *.cmake")
_PROSE = _words("*.md *.rst .github/* .gitignore .pre-commit-config.yaml CODEOWNERS docs/*")

# A ROCm build also needs hipify, and hours for the GPU kernels. Inductor's expressions need
# neither: its front end is told the vendor.
_BUILD_TORCH = """
git submodule update --init --recursive --depth 1
uv pip install -r requirements.txt cmake ninja wheel
python setup.py bdist_wheel --dist-dir "$CHERRYGATE_WHEELS"
"""
_PYTORCH = ToolchainConfig(
    package="torch",
    python={"torch": "torch", "functorch": "functorch"},
    # The build runs hipify and gen_pyi to generate code, and ships no Python from csrc or lib.
    native=_CMAKE + _words("torch/utils/hipify/* */gen_pyi.py torch/csrc/* torch/lib/*"),
    irrelevant=_PROSE
    + _words("""
        *.pyi *.pyi.in .ci/* .circleci/* .lintrunner.toml mypy*.ini related_commits
        benchmarks/* test/* aten/src/ATen/test/* c10/test/* tools/linter/* tools/stats/*
        tools/test/* tools/testing/*
    """),
    build=BuildCommand(
        command=_BUILD_TORCH,
        env={"BUILD_TEST": "0", "USE_CUDA": "0", "USE_ROCM": "0", "USE_XPU": "0"},
        network=True,
    ),
    version_source="version.txt",
    lowering_code=(
        *_words(
            f"{_MATH} maximum minimum sigmoid truediv",
            "torch/_inductor/codegen/triton.py::TritonOverrides.",
        ),
        *_words("maximum minimum", "torch/_inductor/runtime/triton_helpers.py::"),
    ),
)

# setup.py moved from python/ to the root in 3.4. It downloads its LLVM and NVIDIA's tools.
_BUILD_TRITON = """
[ -f setup.py ] || cd python
uv build --wheel --out-dir "$CHERRYGATE_WHEELS"
"""
_TRITON = ToolchainConfig(
    package="triton",
    python={
        "python/triton": "triton",
        "third_party/amd/backend": "triton/backends/amd",
        "third_party/amd/language": "triton/language/extra",
        "third_party/nvidia/backend": "triton/backends/nvidia",
        "third_party/nvidia/language": "triton/language/extra",
    },
    native=_CMAKE,
    irrelevant=_PROSE
    + _words("""
        python/examples/* python/perf-kernels/* python/test/* python/triton_kernels/*
        python/tutorials/* test/* unittest/* third_party/*/python/test/*
        third_party/*/unittest/* third_party/proton/*
    """),
    build=BuildCommand(
        command=_BUILD_TRITON, env={"TRITON_BUILD_PROTON": "OFF"}, network=True, minutes=120
    ),
    version_source="python/triton/__init__.py",
    lowering_code=(
        *_words(f"{_MATH} *_rn fdiv fma", "python/triton/language/math.py::"),
        *_words("*truediv *fdiv", "python/triton/language/semantic.py::"),
        *_words(f"{_MATH} fast_* rint", "third_party/*/language/*/libdevice.py::"),
        "third_party/amd/lib/TritonAMDGPUToLLVM/BuiltinFuncToLLVM.cpp::convertToLLVMIntrinsic",
        *_words(
            "Exp*OpConversion* FAddOp* FDivOp* FMulOp* FSubOp* *[Ss]qrtOpConversion",
            "third_party/*/lib/*/ElementwiseOpToLLVM.cpp::",
        ),
    ),
)

_PRESETS = {"pytorch": _PYTORCH, "triton": _TRITON}


def with_preset(own: ToolchainConfig) -> ToolchainConfig:
    if not own.preset:
        return own
    preset = _PRESETS[own.preset]
    build = own.build.model_dump(exclude_unset=True) | {"env": preset.build.env | own.build.env}
    return own.model_copy(
        update={
            "package": own.package or preset.package,
            "python": preset.python | own.python,
            "native": preset.native + own.native,
            "irrelevant": preset.irrelevant + own.irrelevant,
            "build": preset.build.model_copy(update=build),
            "version_source": own.version_source or preset.version_source,
            "lowering_code": preset.lowering_code + own.lowering_code,
        }
    )
