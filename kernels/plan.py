"""From a scope to its probes, and from a probe to its op and contract."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import product

from kernels import formula
from kernels.catalogue import ATEN, TRITON, Op
from kernels.catalogue.budgets import APPROXIMATE
from kernels.contracts import Contract
from kernels.dtypes import DTYPES, FP32, Dtype
from kernels.errors import InputError
from kernels.flags import FLAG_SETS, flag_sets_in_force
from kernels.lowering import Probe
from kernels.scope import CustomOp, Override, Scope
from kernels.targets import TARGETS


def plan(scope: Scope) -> list[Probe]:
    """Every probe that the scope asks for. Raises InputError if the scope makes no sense."""
    _validate(scope)
    probes = list(_probes(scope))
    for name in scope.ops:
        if not any(probe.op == name for probe in probes):
            raise InputError(f"{name} does not apply to these dtypes, targets and flag sets.")
    if not probes:
        raise InputError("No op applies to these dtypes, targets, front ends and flag sets.")
    return probes


@cache
def ops_of(frontend: str, custom: tuple[CustomOp, ...] = ()) -> Mapping[str, Op]:
    own = {each.name: _custom_op(each) for each in custom}
    return {"triton": TRITON | own, "inductor": ATEN, "file": TRITON | ATEN | own}[frontend]


def op_of(scope: Scope, probe: Probe) -> Op:
    return ops_of(probe.frontend, scope.custom_ops)[probe.op]


def contract_of(scope: Scope, probe: Probe) -> Contract:
    op, dtype = op_of(scope, probe), DTYPES[probe.dtype]
    flag_sets = flag_sets_in_force(probe.flag_set, scope.env)
    computed = FP32 if op.widens(dtype) else dtype
    tags = {TARGETS[probe.target].vendor, computed.name, *flag_sets}
    contract = op.contract
    for variant in op.variants:
        if variant.applies(tags):
            contract = contract.amended(variant.changes, variant.reason)
    if "flush-subnormals" in flag_sets and dtype.min_exponent == FP32.min_exponent:
        contract = contract.amended({"subnormals": "flush"}, "the flag set asks for flushing")
    if op.widens(dtype):
        contract = _narrowed(contract, dtype)
    for override in scope.overrides:
        if _matches(override, probe, flag_sets):
            contract = contract.amended(_changes(override), f"overridden: {override.reason}")
    return contract


def _narrowed(contract: Contract, dtype: Dtype) -> Contract:
    """An fp32 budget, followed by one rounding to 16 bits."""
    share = 2.0 ** (dtype.fraction_bits - FP32.fraction_bits)
    changes = {
        "ulp": 0 if contract.exact else 0.5 + contract.ulp * share,
        "growth": contract.growth * share,
        # What is subnormal in fp16 is normal in fp32, so nothing excuses a flush.
        "subnormals": contract.subnormals if dtype.name == "bf16" else "keep",
    }
    return contract.amended(changes, "computed in fp32 and rounded")


def _matches(override: Override, probe: Probe, flag_sets: set[str]) -> bool:
    return (
        override.op == probe.op
        and probe.dtype in (override.dtypes or DTYPES)
        and probe.target in (override.targets or TARGETS)
        and not flag_sets.isdisjoint(override.flag_sets or FLAG_SETS)
    )


def _changes(override: Override) -> dict[str, object]:
    fields = override.model_dump(include=set(Contract.model_fields), exclude_none=True)
    return (APPROXIMATE if override.contract == "approximate" else {}) | fields


def _custom_op(op: CustomOp) -> Op:
    budget = op.model_dump(include=set(Contract.model_fields))
    contract = Contract(**budget, source="the project's configuration")
    return Op(op.name, op.expression, contract, dtypes=op.dtypes, narrow=True)


def _probes(scope: Scope) -> Iterator[Probe]:
    combinations = product(scope.targets, scope.frontends, scope.flag_sets)
    for target, frontend, flag_set in dict.fromkeys(combinations):
        vendor, flags = TARGETS[target].vendor, FLAG_SETS[flag_set]
        if frontend in flags.frontends and vendor in flags.vendors:
            setting = {"target": target, "frontend": frontend, "flag_set": flag_set}
            yield from (
                Probe(op=name, dtype=dtype, form=form, **setting)
                for name, op in ops_of(frontend, scope.custom_ops).items()
                if not scope.ops or name in scope.ops
                for dtype in op.vendor_dtypes.get(vendor, op.dtypes)
                if not scope.dtypes or dtype in scope.dtypes
                for form in op.forms(DTYPES[dtype])
            )


def _validate(scope: Scope) -> None:
    ops = {name for frontend in scope.frontends for name in ops_of(frontend, scope.custom_ops)}
    require_known("op", scope.ops, ops)
    require_known("op", (each.op for each in scope.overrides), ops_of("file", scope.custom_ops))
    parts: list[Scope | Override] = [scope, *scope.overrides]
    for part in parts:
        require_known("target", part.targets, TARGETS)
        require_known("flag set", part.flag_sets, FLAG_SETS)
        require_known("dtype", part.dtypes, DTYPES)
    for override in scope.overrides:
        formula.translate(override.domain or "x")
    for op in scope.custom_ops:
        require_known("dtype", op.dtypes, DTYPES)
        formula.translate(op.reference)
        if op.name in TRITON or op.name in ATEN:
            raise InputError(f"The catalogue already has {op.name}. Override its contract instead.")
    if scope.env.get("TRITON_INTERPRET", "0") != "0":
        raise InputError("TRITON_INTERPRET lowers nothing, so it cannot validate a lowering.")


def require_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = [each for each in sorted(known) if each.endswith(f".{name}")]
            close = close or difflib.get_close_matches(name.lower(), known)
            hint = f"Did you mean {' or '.join(close)}?" if close else ""
            raise InputError(
                f"Unknown {what} {name!r}. {hint or 'Choose from ' + ', '.join(sorted(known))}"
            )
