"""The reductions of whole arrays against exact rational arithmetic."""

import numpy as np
from support import batch, launch, oracle, samples, tap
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
        result = oracle.without_positions(batch.run(*arguments, way=way)["result"])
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
        expected_one = {**expected, "var": expected["variance"]}
        one = samples.pick(rng, ["sum", "mean", "min", "max", "var", "std", "count"])
        for name, figures in (("stats", expected), (one, expected_one)):
            arguments = [name, "a.h5", *options, *flag, *samples.resources(rng)]
            compare(arguments, figures, batch.some_ways(rng))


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


@tap.test
def few_values():
    """--ddof and --min-count apply to whole arrays too"""
    a = Array(np.array([1, 2, 4, 9], "i2"), {"_FillValue": np.int16(9)})
    a.save("a.h5")
    for ddof, least in [(1, 0), (2, 3), (3, 0), (0, 4)]:
        arguments = ["stats", "a.h5", f"--ddof={ddof}", f"--min-count={least}"]
        compare(arguments, oracle.stats(a, False, ddof, least), [batch.Way()])
    tap.equal(batch.run("var", "a.h5", "--ddof=1")["result"]["var"], 7 / 3)


@tap.each([(t, k) for t in ("float32", "float64") for k in ("largest", "narrow", "wide")])
def long_launch(case):
    """one kernel over many {0[1]} {0[0]} values passes the points where its threads must carry"""
    launch.need_gpu()
    dtype, kind = case
    block = samples.elements(
        next(samples.rounds(1)), dtype, 1009, kind.replace("largest", "narrow")
    )
    if kind == "largest":
        block[:] = np.nextafter(np.array(2.0**16, dtype), 0, dtype=dtype)
    if kind == "wide":
        block[np.abs(block) > 1e150] = 1
    # A thread of the sum carries after 8192 elements at most, and the kernel has 512 of them.
    repeats = 3 * 8192 * 512 // block.size
    # One chunk that libhdf5 must decode is not cut into pieces.
    Array(np.tile(block, repeats)).save("a.h5", chunks=(repeats * block.size,), fletcher32=True)
    values = Array(block).values(slice(None))
    total = oracle.nearest(repeats * oracle.total(values))
    squares = repeats * oracle.total([v * v for v in values])
    for words, expected in [
        (["sum"], {"sum": total}),
        (["stats"], {"sum": total, "norm": oracle.root(squares), "max": float(block.max())}),
        (["dot", "a.h5"], {"dot": oracle.nearest(squares)}),
    ]:
        record = launch.record(
            *[*words, "a.h5", "--backend=cuda", "--no-fast-path", "--memory=2G"],
            program=launch.BUILD / "tests/faulty",
            env={"CUDIST_FAULT": "cudaDeviceGetAttribute:1"},
        )
        tap.equal(record["plan"]["tiles"], 1)
        tap.equal({key: record["result"][key] for key in expected}, expected)


tap.main()
