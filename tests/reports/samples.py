"""Small made-up reports, for tests of how a report is shown."""

from kernels.contracts import Contract
from kernels.report import Accuracy, Band, Example, Finding, LoweringReport, Report

NAN = Finding(
    kind="nan",
    status="new",
    count=1234,
    examples=[
        Example(
            inputs=["0x42317218"],
            got="0x7fc00000",
            expected="0x3f800000",
            decimal="44.36142 gives nan, expected 1.0",
        )
    ],
)


def accuracy(nan_from=None):
    """One band for each fp32 binade, with NaN results from a power of two upwards."""
    rising = [
        Band(
            low=2.0**power,
            high=2.0 ** (power + 1),
            worst_ulp=0 if nan_from is not None and power > nan_from else 1.5,
            breaches={"nan": 10} if nan_from is not None and power >= nan_from else {},
        )
        for power in range(-149, 128)
    ]
    falling = [Band(low=-b.high, high=-b.low, worst_ulp=1.5, breaches={}) for b in rising[::-1]]
    return Accuracy(worst_ulp=1.5, misrounded=7, bands=falling + rising)


def lowering(**changes):
    usual = {
        "op": "tanh",
        "dtype": "fp32",
        "target": "gfx942",
        "expression": "libdevice.fast_tanhf(x)",
        "fingerprint": "a",
        "base_fingerprint": "b",
        "contract": Contract(reference="tanh(x)", ulp=5, source="OpenCL"),
        "evidence": "emulated",
        "coverage": "sampled",
        "enumerable": True,
        "inputs": 5000,
    }
    return LoweringReport(**usual | changes)


def unchanged(op):
    return lowering(op=op, evidence="unchanged", coverage="none", inputs=0, base_fingerprint="a")


def report(*lowerings, **changes):
    return Report(**{"toolchain": "triton==3.5.1", "lowerings": lowerings} | changes)


def failing():
    inherited = Finding(kind="subnormal", status="inherited", count=3)
    return report(
        unchanged("exp"),
        lowering(op="rsqrt", findings=[inherited]),
        lowering(findings=[NAN], accuracy=accuracy(nan_from=5), base_accuracy=accuracy()),
    )


def quoting(text):
    """A report that carries `text` in every field that comes from outside."""
    finding = Finding(kind="compile", status="new", count=1, message=text)
    outside = dict.fromkeys(["op", "expression", "unproven", "assembly_diff", "reproducer"], text)
    return report(lowering(findings=[finding], **outside), toolchain=text, problems=[text])
