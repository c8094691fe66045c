"""mean, min, max, stats and dot against exact rational arithmetic."""

import numpy as np
from support import batch, oracle, samples, tap
from support.oracle import Array, shown

CASES = [
    ("stats", "float64", [1e200, 1e200], "norm", 1.414213562373095e200),
    ("stats", "float64", [3e-200, 4e-200], "norm", 5e-200),
    ("stats", "float64", [1e9 + 1, 1e9 + 2, 1e9 + 3], "variance", 2 / 3),
    ("stats", "float64", [1e200, -1e200], "std", 1e200),
    ("mean", "float64", [1e308, 1e308], "mean", 1e308),
    ("mean", "float32", [], "mean", None),
    ("max", "float64", [-1], "max", -1.0),
    ("max", "int32", [-1], "max", -1),
    ("min", "uint64", [0, 2**64 - 1], "min", 0),
    ("max", "uint64", [0, 2**64 - 1], "max", 2**64 - 1),
    ("min", "float32", [0.0, -0.0, 0.0], "min", -0.0),
    ("max", "float64", [-0.0, 0.0, -0.0], "max", 0.0),
    ("min", "float64", [1, np.nan, 0], "min", np.nan),
    ("min", "int8", [], "min", None),
]


def compare(arguments, expected, ways):
    for way in ways:
        result = batch.run(*arguments, way=way)["result"]
        keys = expected if arguments[0] == "stats" else ("count", "missing", arguments[0])
        tap.equal(shown(result), shown({k: expected[k] for k in keys}), f"{arguments} on {way}")


@tap.each(CASES)
def known(case):
    """the {0[3]} of {0[1]} {0[2]} is {0[4]}"""
    name, dtype, values, key, expected = case
    Array(np.array(values, dtype)).save("a.h5")
    for way in batch.ways():
        tap.equal(shown(batch.run(name, "a.h5", way=way)["result"][key]), shown(expected), way)


@tap.test
def extreme_products():
    """products beyond the range of a double cancel exactly, and integer ones pass 128 bits"""
    Array(np.array([1e300, 5e-324, -1e300, 3.0])).save("a.h5")
    Array(np.array([1e300, 1.0, 1e300, 5e-324])).save("b.h5")
    compare(["dot", "a.h5", "b.h5"], {"count": 4, "missing": 0, "dot": 2e-323}, batch.ways())
    Array(np.full(9, 2**64 - 1, "u8")).save("a.h5")
    expected = {"count": 9, "missing": 0, "dot": 9 * (2**64 - 1) ** 2}
    compare(["dot", "a.h5", "a.h5"], expected, batch.ways())


@tap.each([(t, k) for t in ("float32", "float64") for k in ("narrow", "spread", "wide", "special")])
def plain(case):
    """stats and dot of {0[1]} {0[0]} values are the same on every back end and rank count"""
    rng = next(samples.rounds(1))
    a, b = (Array(samples.elements(rng, case[0], 13001, case[1])) for _ in "ab")
    compare(["stats", a.save("a.h5")], oracle.stats(a), batch.ways())
    compare(["dot", "a.h5", b.save("b.h5")], oracle.dot(a, b), batch.ways())


@tap.test
def random_stats():
    """the statistics are exact over shapes, types, layouts, slices and missing values"""
    for rng in samples.rounds(120):
        shape = samples.shape(rng, 6000)
        a = samples.array(rng, shape)
        a.save("a.h5", **samples.layout(rng, shape))
        index, options = samples.slicing(rng, shape)
        flag = samples.pick(rng, [[], [], ["--raw"], ["--skip-nan"]])
        read = Array(a[index].data) if "--raw" in flag else a[index]
        expected = oracle.stats(read, "--skip-nan" in flag)
        for name in ("stats", samples.pick(rng, ["sum", "mean", "min", "max"])):
            arguments = [name, "a.h5", *options, *flag, *samples.resources(rng)]
            compare(arguments, expected, batch.some_ways(rng))


@tap.test
def random_dot():
    """dot is exact over shapes, mixed types, layouts, slices and missing values"""
    for rng in samples.rounds(100):
        shape = samples.shape(rng, 6000)
        a, b = samples.array(rng, shape), samples.array(rng, shape)
        a.save("a.h5", **samples.layout(rng, shape)), b.save("b.h5", **samples.layout(rng, shape))
        index, options = samples.slicing(rng, shape)
        arguments = ["dot", "a.h5", "b.h5", *options, *samples.resources(rng)]
        compare(arguments, oracle.dot(a[index], b[index]), batch.some_ways(rng))


tap.main()
