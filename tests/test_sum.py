"""Exact sums, for every back end and rank count."""

import math

import h5py
import numpy as np
from support import batch, oracle, samples, tap
from support.oracle import Array, shown

INF, NAN, TINY, HUGE = math.inf, math.nan, 5e-324, 1.7976931348623157e308
CASES = [
    ("float64", [1e16, 1, -1e16, 1], 2.0),
    ("float64", [1e308, 1e308, -1e308], 1e308),
    ("float64", [HUGE, HUGE], INF),
    ("float64", [HUGE, 2.0**970], INF),
    ("float64", [HUGE, 2.0**970, -TINY], HUGE),
    ("float64", [2.0**53, 1], 2.0**53),
    ("float64", [2.0**53 + 2, 1], 2.0**53 + 4),
    ("float64", [2.0**53, 1, TINY], 2.0**53 + 2),
    ("float64", [2.0**53 + 2, 1, -TINY], 2.0**53 + 2),
    ("float64", [TINY, TINY, 1, TINY, -1], 3 * TINY),
    ("float64", [-0.0, -0.0], 0.0),
    ("float64", [1, NAN], NAN),
    ("float64", [INF, -HUGE, -HUGE], INF),
    ("float64", [INF, 1, -INF], NAN),
    ("float64", [], 0.0),
    ("float32", [2.0**24, 1, 1], 2.0**24 + 2),
    ("float32", [2.0**127, 2.0**127, 2.0**-149, -(2.0**127), -(2.0**127)], 2.0**-149),
    ("float32", [-INF, 1], -INF),
    ("float16", [65504, 65504, 2.0**-24], 131008 + 2.0**-24),
    ("int64", [2**53 + 1], 2**53 + 1),
    ("int64", [-(2**63)] * 3, -3 * 2**63),
    ("uint64", [2**64 - 1] * 5, 5 * (2**64 - 1)),
    ("int8", [], 0),
]


def check(data, expected, ways=None):
    Array(data).save("a.h5")
    for way in ways or batch.ways():
        result = batch.run("sum", "a.h5", way=way)["result"]
        wanted = {"count": data.size, "missing": 0, "sum": expected}
        tap.equal(shown(result), shown(wanted), f"{data.dtype}{data.shape} on {way}")


@tap.each(CASES)
def known(case):
    """{0[0]} {0[1]} sums to {0[2]}, alone and among zeros"""
    dtype, values, expected = case
    check(np.array(values, dtype), expected)
    spread = np.zeros(40000, dtype)
    spread[: 7001 * len(values) : 7001] = values
    check(spread, expected, [way for way in batch.ways() if way.ranks == 1])


@tap.each(oracle.TYPES)
def lengths(dtype):
    """{0} sums are exact at lengths one off each vector, block and tile"""
    rng, item = next(samples.rounds(1)), np.dtype(dtype).itemsize
    widths = [1, 16 // item, 64 // item, 512, 65536 // item, 2**20 // item, 2**22 // item]
    for width in widths:
        for length in (width - 1, width, width + 1):
            data = samples.elements(rng, dtype, length)
            check(data, oracle.large_sum(data), batch.some_ways(rng))


@tap.each([(t, k) for t in oracle.FLOATS for k in ("narrow", "spread", "wide")])
def cancelling(case):
    """{0[1]} {0[0]} values that cancel leave exactly the rest"""
    rng = next(samples.rounds(1))
    half, rest = (samples.elements(rng, case[0], n, case[1]) for n in (150001, 3))
    data = rng.permutation(np.concatenate([half, -half, rest]))
    check(data, oracle.reduce("sum", Array(rest).values(slice(None)), False))


@tap.each(
    [("float64", e) for e in (-1022, -971, -1, 0, 17, 990)] + [("float32", 0), ("float32", 15)]
)
def carries(case):
    """a long run of the largest {0[0]} significand at exponent {0[1]} carries correctly"""
    value = np.nextafter(np.array(2.0 ** (case[1] + 1), case[0]), 0, dtype=case[0])
    for sign in (1, -1):
        data = np.full(1100003, sign * value, case[0])
        check(data, oracle.large_sum(data), [way for way in batch.ways() if way.ranks in (1, 3)])


@tap.test
def oracles_agree():
    """the quick oracle agrees with fractions"""
    for rng in samples.rounds(20):
        data = samples.elements(rng, samples.pick(rng, oracle.FLOATS), 300)
        slow = oracle.reduce("sum", Array(data).values(slice(None)), False)
        tap.equal(shown(oracle.large_sum(data)), shown(slow))


@tap.test
def shapes():
    """scalars, empty arrays and 32 axes are summed"""
    check(np.array(2.5), 2.5)
    check(np.zeros((3, 0, 5), "f4"), 0.0)
    check(np.arange(8, dtype="u2").reshape((2,) * 3 + (1,) * 29), 28)


@tap.test
def beyond_32_bits():
    """more than 2^32 elements count and sum correctly"""
    count = 2**32 + 12345
    with h5py.File("a.h5", "w") as file:
        data = file.create_dataset("x", (count,), "u1", chunks=(2**20,), fillvalue=255)
        data[-5:] = 1
    for way in [way for way in batch.ways() if way.ranks == 1 and not way.simd]:
        result = batch.run("sum", "a.h5", way=way)["result"]
        tap.equal(result, {"count": count, "missing": 0, "sum": 255 * (count - 5) + 5})


tap.main()
