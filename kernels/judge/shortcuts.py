"""Ranges in which a reference equals something cheaper, to the last bit of fp64.

They hold three quarters of all fp32 values, and libdevice's fp64 functions do not leave early.
"""

from functools import cache

TINY = 2.0**-56
HUGE = 2.0**11

_FOR_TINY = {
    "x": "asin asinh atan atanh expm1 log1p sin sinh tan tanh",
    "1": "cos cosh erfc erfcx exp exp2 i0 j0",
}
_FOR_HUGE = {
    "copysign(1, x)": "erf tanh",
    "copysign(inf, x)": "i1 sinh",
    "inf": "cosh i0",
    "where(x < 0, 0, inf)": "exp exp2",
    "where(x < 0, -1, inf)": "expm1",
    "where(x < 0, 2, 0)": "erfc",
}


@cache
def shortcuts(reference: str) -> tuple[str | None, str | None]:
    """Formulas for |x| below TINY, and for finite |x| from HUGE up."""

    def find(table: dict[str, str]) -> str | None:
        matches = (
            key
            for key, names in table.items()
            for name in names.split()
            if reference == f"{name}(x)"
        )
        return next(matches, None)

    return find(_FOR_TINY), find(_FOR_HUGE)
