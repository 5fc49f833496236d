"""Turns an AMD kernel into portable, scalar LLVM IR that computes what one of its threads does."""

import re

import llvmlite.binding as llvm

from kernels.artifacts import FileStore
from kernels.emulate import UnsupportedError, syntax
from kernels.emulate.backend import Backend, Mode
from kernels.emulate.code import Code, literal
from kernels.emulate.rewriter import Rewriter
from kernels.lowering import Kernel
from kernels.targets import Target


def translate(kernel: Kernel, store: FileStore, target: Target, caller: str) -> llvm.ModuleRef:
    """A module that holds the function `thread`, and `caller`, which is IR that calls it."""
    ir, assembly = store.get(kernel.ir).decode(), store.get(kernel.assembly).decode()
    code, backend = Code(), Backend(_mode(ir, assembly, kernel.fused, target))
    try:
        for name, entries in syntax.tables(ir).items():
            type = entries[0].type.element
            code.table(name, type, [literal(type, *syntax.constant_lanes(e)) for e in entries])
        for function in syntax.functions(ir):
            Rewriter(code, backend, target).define(function, function.name == kernel.launch.name)
        module = llvm.parse_assembly(code.text() + caller)
        module.verify()
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        # Such as an index that is not a constant, or a call of a function that is not there.
        raise UnsupportedError(f"this form of IR ({' '.join(str(error).split())})") from error
    return module


def optimise(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = True
    options.loop_unrolling = options.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)


def _mode(ir: str, assembly: str, fused: bool, target: Target) -> Mode:
    subnormals = re.search(r'"denormal-fp-math-f32"="(ieee|preserve-sign)"', ir)
    if not subnormals:
        raise UnsupportedError("this kernel's subnormal mode")
    if loose := re.search(r'"(unsafe|approx-func|no-infs|no-nans)-fp-math"="true"', ir):
        raise UnsupportedError(f"`{loose[0]}`")
    flushes = subnormals[1] == "preserve-sign"
    _check_descriptor(assembly, flushes)
    # The short expansion of `frem` truncates a quotient. The exact one splits its operands.
    truncates, splits = "v_trunc_f" in assembly, "v_frexp_mant" in assembly
    return Mode(
        flushes=flushes,
        fuses=fused,
        # The LLVM of Triton 3.9, the first with another triple, no longer fuses these.
        fuses_expansions=fused and 'triple = "amdgcn-' in ir,
        exact_remainder=splits if splits != truncates else None,
        packed_types=("half",) if target.name.startswith("gfx11") else ("half", "float"),
    )


def _check_descriptor(assembly: str, flushes: bool) -> None:
    """The descriptor sets the hardware's mode, whatever the IR asked for."""
    modelled = {
        "float_denorm_mode_32": "0" if flushes else "3",
        "float_denorm_mode_16_64": "3",
        "float_round_mode_32": "0",
        "float_round_mode_16_64": "0",
        "fp16_overflow": "0",
        "ieee_mode": "1",
    }
    for name, value in re.findall(r"\.amdhsa_(\w+) (\d+)", assembly):
        if modelled.get(name, value) != value:
            raise UnsupportedError(f"`.amdhsa_{name} {value}`")
