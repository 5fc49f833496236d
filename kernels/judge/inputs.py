"""The inputs of a sweep that does not count through all 2^32: seeded, and the same each time."""

from functools import cache
from itertools import product

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from kernels.dtypes import DTYPES, Dtype
from kernels.judge.bits import Bits, bits_type, decode, encode, magnitude
from kernels.signature import Signature

_SEED = 8551
_SAMPLES = 1 << 19
_WIDE_SAMPLES = 1 << 15
"""For fp64, where each true value is a call of MPFR."""


@cache
def sample(signature: Signature) -> tuple[Bits, ...]:
    """One array for each operand, without repeats and ordered by magnitude."""
    dtype = signature.dtype
    if signature.input_bits == 16:
        columns = [np.arange(1 << 16, dtype=np.uint16)]
    else:
        # RandomState's streams are frozen, so these are the same in every NumPy.
        random = RandomState(_SEED)
        count = _WIDE_SAMPLES if dtype.bits == 64 else _SAMPLES
        make = (_singles, _pairs, _triples)[signature.arity - 1]
        groups = make(dtype, random, count)
        columns = [np.concatenate(each) for each in zip(*groups, strict=True)]
    keys = [*columns, *(magnitude(column, dtype) for column in reversed(columns))]
    rows = np.array(columns)[:, np.lexsort(keys)]
    fresh = np.append(True, (rows[:, 1:] != rows[:, :-1]).any(axis=0))
    return tuple(np.ascontiguousarray(row) for row in rows[:, fresh])


def special_values(dtype: Dtype) -> Bits:
    """Zeros, infinities, both kinds of NaN, the ends of each range, and their neighbours."""
    tiny, top = dtype.smallest_normal, 2.0**dtype.fraction_bits
    edges = [0, tiny, 0.5, 1, 2, top, 2 * top, dtype.largest, np.inf]
    plain = [tiny / 2, tiny / 3, 0.1, 1.5, 2.5, 3, 10, 37, 1073, np.pi, np.e, 1 / tiny, np.nan]
    roots = [tiny**0.5, dtype.largest**0.5]
    values = [_with_neighbours(encode(edges, dtype), 1), encode(plain + roots, dtype)]
    return _with_signs(np.concatenate(values), dtype)


def _hard_cases(dtype: Dtype) -> Bits:
    """Where range reduction cancels, rounding ties, and exponentials leave a dtype's range."""
    ranges = [
        (each.max_exponent, each.min_exponent, each.fraction_bits) for each in DTYPES.values()
    ]
    powers = [[top + 1, bottom, bottom - bits - 1, bits + 1] for top, bottom, bits in ranges]
    steps = np.arange(1, 257)
    values: list[ArrayLike] = [
        steps * np.pi / 4,
        steps / 2,
        2.0 ** np.arange(-150, 129),
        np.outer(powers, [1, np.log(2), np.log(2) / 2, np.log10(2)]).ravel(),
        # Halfway between two values of a narrower dtype, for the casts.
        *(
            np.outer([1, 1 / each.smallest_normal], 1 + steps[:4] / 2 ** (each.fraction_bits + 1))
            for each in DTYPES.values()
        ),
        *(each.largest * (1 + 2.0 ** -(each.fraction_bits + 2)) for each in DTYPES.values()),
        6381956970095103 * 2.0**797,  # The fp64 value nearest to a multiple of pi/2.
    ]
    flat = np.concatenate([np.ravel(each) for each in values])
    return _with_signs(_with_neighbours(encode(flat, dtype), 2), dtype)


def _singles(dtype: Dtype, random: RandomState, count: int) -> list[list[Bits]]:
    return [
        [special_values(dtype)],
        [_hard_cases(dtype)],
        [_stratified(dtype, random, count // 2)],
        [_moderate(dtype, random, count // 2)],
    ]


def _pairs(dtype: Dtype, random: RandomState, count: int) -> list[list[Bits]]:
    share = count // 4
    x = _stratified(dtype, random, share)
    close = x ^ _patterns(dtype, random, share, dtype.fraction_bits + 2)
    whole = [encode(random.randint(-2000, 2000, share) * 1.0, dtype) for _ in range(2)]
    return [
        _all_combinations(special_values(dtype), 2),
        [x, _patterns(dtype, random, share, dtype.bits)],
        [x, close],
        [_moderate(dtype, random, share), _moderate(dtype, random, share)],
        whole,
    ]


def _triples(dtype: Dtype, random: RandomState, count: int) -> list[list[Bits]]:
    share = count // 4
    x, y, z = (_moderate(dtype, random, share) for _ in range(3))
    with np.errstate(all="ignore"):
        cancelling = encode(-decode(x, dtype) * decode(y, dtype), dtype)
    tiny, ulp = dtype.smallest_normal, 2.0**-dtype.fraction_bits
    few = [0, tiny * ulp, tiny / 2, tiny, 0.5, 1, 1 + ulp, 1.5, dtype.largest, np.inf, np.nan]
    return [
        _all_combinations(_with_signs(encode(few, dtype), dtype), 3),
        [_patterns(dtype, random, share, dtype.bits) for _ in range(3)],
        [x, y, z],
        [x, y, cancelling],
        [x, y, _stratified(dtype, random, share)],
    ]


def _patterns(dtype: Dtype, random: RandomState, count: int, bits: int) -> Bits:
    return random.randint(0, 1 << bits, count, np.uint64).astype(bits_type(dtype))


def _stratified(dtype: Dtype, random: RandomState, count: int) -> Bits:
    """Equally many for each sign and exponent."""
    heads = np.arange(count).astype(bits_type(dtype)) << bits_type(dtype)(dtype.fraction_bits)
    values: Bits = heads | _patterns(dtype, random, count, dtype.fraction_bits)
    return values


def _moderate(dtype: Dtype, random: RandomState, count: int) -> Bits:
    """The sizes at which functions change method and programs do their work."""
    return encode(random.uniform(-2, 2, count) * 2.0 ** random.randint(-10, 10, count), dtype)


def _with_neighbours(bits: Bits, reach: int) -> Bits:
    return np.add.outer(bits, np.arange(-reach, reach + 1).astype(bits.dtype)).ravel()


def _with_signs(bits: Bits, dtype: Dtype) -> Bits:
    return np.unique(np.concatenate([bits, bits ^ bits.dtype.type(1 << (dtype.bits - 1))]))


def _all_combinations(values: Bits, arity: int) -> list[Bits]:
    return list(np.array(list(product(values, repeat=arity))).T)
