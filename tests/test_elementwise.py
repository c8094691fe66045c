"""add, sub, mul and div against NumPy."""

import operator

import h5py
import numpy as np
from support import batch, oracle, samples, tap
from support.oracle import Array, shown

OPERATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}


def expected_values(name, x, y, dtype):
    """NumPy's result, or None where NumPy would wrap an integer."""
    operation = OPERATIONS[name]
    dtype = np.dtype(dtype or operation(x[:0], y[:0]).dtype)
    if dtype.kind == "f":
        result = operation(x.astype(dtype), y.astype(dtype))
        return np.where(np.isnan(result), np.array(np.nan, dtype), result)
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        return None
    x, y = [int(v) for v in x.tolist()], [int(v) for v in y.tolist()]
    result, limits = list(map(operation, x, y)), np.iinfo(dtype)
    fits = all(limits.min <= v <= limits.max for v in x + y + result)
    return np.array(result, dtype) if fits else None


def check(name, a, b, options, ways, dtype=None):
    keep = ~(a.missing() | b.missing())
    expected = expected_values(name, a.operand()[keep], b.operand()[keep], dtype)
    arguments = [name, "a.h5", "b.h5", *options, *(["--dtype", dtype] if dtype else [])]
    for way in ways:
        if expected is None:
            batch.fails(1, ["does not fit", "--dtype"], *arguments, "-fo", "c.h5", way=way)
            continue
        context = f"{arguments} of {a.data.dtype} {a.attrs}, {b.data.dtype} {b.attrs} on {way}"
        result = batch.run(*arguments, "-fo", "c.h5", way=way)["result"]
        figures = {"count": expected.size, "missing": keep.size - expected.size}
        total = oracle.large_sum(expected) if keep.any() or not keep.size else None
        tap.equal(shown(result), shown({**figures, "sum": total}), context)
        with h5py.File("c.h5") as file:
            written = Array(np.asarray(file["result"][()]), dict(file["result"].attrs))
        tap.equal((written.data.dtype, written.data.shape), (expected.dtype, keep.shape), context)
        assert written.data[keep].tobytes() == expected.tobytes(), context
        assert written.missing()[~keep].all(), context


@tap.each(["float32", "float64"])
def plain(dtype):
    """{0} addition equals NumPy's on every back end and rank count, with and without -o"""
    rng = next(samples.rounds(1))
    for kind in ("narrow", "wide", "special"):
        a, b = (Array(samples.elements(rng, dtype, (601, 1003), kind)) for _ in "ab")
        a.save("a.h5"), b.save("b.h5")
        check("add", a, b, [], batch.ways() if kind == "narrow" else batch.some_ways(rng))
        for way in batch.some_ways(rng):
            total = batch.run("add", "a.h5", "b.h5", way=way)["result"]["sum"]
            tap.equal(shown(total), shown(oracle.large_sum(a.data + b.data)))


@tap.each(oracle.TYPES)
def mixed(first):
    """{0} with each type gives NumPy's result type and bits"""
    rng = next(samples.rounds(1))
    for second in oracle.TYPES:
        a, b = (Array(samples.elements(rng, t, 700, "narrow")) for t in (first, second))
        a.save("a.h5"), b.save("b.h5")
        check(samples.pick(rng, list(OPERATIONS)), a, b, [], batch.some_ways(rng))


@tap.each(OPERATIONS)
def random(name):
    """{0} agrees with NumPy over shapes, types, layouts, slices and missing values"""
    for rng in samples.rounds(50 + list(OPERATIONS).index(name)):
        shape = samples.shape(rng, 20000)
        a = samples.array(rng, shape)
        b = samples.array(rng, shape, a.data.dtype.name if rng.random() < 0.5 else None)
        a.save("a.h5", **samples.layout(rng, shape)), b.save("b.h5", **samples.layout(rng, shape))
        index, options = samples.slicing(rng, shape)
        options += samples.resources(rng) + samples.output_layout(rng, a[index].data.shape)
        types = ["float32", "float64"] + (oracle.INTEGERS if name != "div" else [])
        dtype = samples.pick(rng, types) if rng.random() < 0.3 else None
        check(name, a[index], b[index], options, batch.some_ways(rng), dtype)


@tap.test
def overflow():
    """an integer that would wrap fails, and the suggested --dtype works"""
    a = Array(np.array([1] * 999 + [100], "i1"))
    a.save("a.h5"), a.save("b.h5")
    for way in batch.ways():
        batch.fails(1, ["int8", "--dtype int16"], "add", "a.h5", "b.h5", way=way)
    check("add", a, a, [], batch.ways(), "int16")


@tap.test
def different_shapes():
    """shapes that differ are refused, even with equal counts"""
    Array(np.zeros((2, 3))).save("a.h5"), Array(np.zeros((3, 2))).save("b.h5")
    batch.fails(1, ["2x3", "3x2"], "add", "a.h5", "b.h5", "-o", "c.h5", way=batch.Way(ranks=3))


@tap.each(
    [
        ("u2", [1000, 2000], "f8", [0.9, 1.9], "int32", 2),
        ("u2", [1000, 2000], "f8", [1, 1.9], "int64", 1),
        ("f8", [0.5, np.nan], "f8", [0.1, 2], "float32", 1),
        ("i8", [2**53 + 1, 4], "i8", [1, 2], "float64", 1),
        ("i4", [2**24 + 1, 4], "i1", [1, 2], "float32", 1),
        ("u2", [1000, 2000], "f8", [1, 2], "int32", 0),
        ("i8", [2**53 + 1, 4], "f8", [1, 2], None, 0),
    ]
)
def converted(case):
    """--dtype {0[4]} warns that it changes {0[5]} of {0[1]} and {0[3]}"""
    a, b = Array(np.array(case[1], case[0])), Array(np.array(case[3], case[2]))
    a.save("a.h5"), b.save("b.h5")
    check("mul", a, b, [], batch.ways(), case[4])
    for way in batch.ways():
        typed = ["--dtype", case[4]] if case[4] else []
        warnings = batch.run("mul", "a.h5", "b.h5", *typed, way=way)["warnings"]
        tap.equal([f"values in {case[5]} of" in text for text in warnings], [True] * (case[5] > 0))


tap.main()
