"""Reductions along axes against exact rational arithmetic."""

import h5py
import numpy as np
from support import batch, oracle, samples, tap
from support.oracle import Array, shown


def written_cells(path):
    with h5py.File(path) as file:
        result = Array(np.asarray(file["result"][()]), dict(file["result"].attrs))
    return np.where(result.missing(), None, result.data.astype(object))


def check(name, array, axes, options, ways, to_file):
    expected = oracle.along(name, array, [axis % array.data.ndim for axis in axes])
    arguments = [name, "a.h5", "--axis=" + ",".join(map(str, axes)), *options]
    limits = np.iinfo("u8" if array.data.dtype.kind == "u" else "i8")
    summed = name == "sum" and array.integer
    for way in ways:
        context = f"{arguments} of {array.data.dtype}{array.data.shape} {array.attrs} on {way}"
        if summed and not all(limits.min <= v <= limits.max for v in expected.flat):
            batch.fails(1, ["does not fit"], *arguments, "-fo", "c.h5", way=way)
            continue
        result = batch.run(*arguments, *(["-fo", "c.h5"] if to_file else []), way=way)["result"]
        cells = written_cells("c.h5").tolist() if to_file else result[name]
        # Where NaN marks missing values, no cell's value is NaN.
        tap.equal(shown(cells), shown(expected.tolist()), context)
        tap.equal(result["missing"], int(array.missing().sum()), context)


@tap.test
def small_terms():
    """the float32 column sum of [2^24, 1, 1] keeps both ones"""
    Array(np.array([[2**24], [1], [1]], "f4")).save("a.h5")
    for way in batch.ways():
        tap.equal(batch.run("sum", "a.h5", "--axis", 0, way=way)["result"]["sum"], [2.0**24 + 2])


@tap.test
def empty_cells():
    """a cell without values is missing, except in a sum"""
    array = Array(np.array([[9, 9], [9, 4]], "i2"), {"_FillValue": np.int16(9)})
    array.save("a.h5")
    for name, cells in [("sum", [0, 4]), ("mean", [None, 4.0]), ("min", [None, 4])]:
        tap.equal(batch.run(name, "a.h5", "--axis", 1, "-fo", "c.h5")["result"]["count"], 1)
        tap.equal(shown(written_cells("c.h5").tolist()), shown(cells))


@tap.each(["sum", "mean", "min", "max"])
def random(name):
    """{0} is exact over shapes, axes, slices, types, layouts, missing values and budgets"""
    for rng in samples.rounds(60 + ["sum", "mean", "min", "max"].index(name)):
        shape = samples.shape(rng, 8000, least_rank=1)
        array = samples.array(rng, shape)
        array.save("a.h5", **samples.layout(rng, shape))
        index, options = samples.slicing(rng, shape)
        axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
        kept = tuple(n for d, n in enumerate(array[index].data.shape) if d not in axes)
        to_file = rng.random() < 0.6
        options += samples.resources(rng) + (samples.output_layout(rng, kept) if to_file else [])
        axes = [axis - len(shape) if rng.random() < 0.3 else axis for axis in axes]
        check(name, array[index], axes, options, batch.some_ways(rng), to_file)


@tap.each([(t, k) for t in ("float32", "float64") for k in ("narrow", "wide")])
def many_tiles(case):
    """row and column sums of {0[1]} {0[0]} are exact when cells span tiles and panels"""
    rng = next(samples.rounds(1))
    data = samples.elements(rng, case[0], (300, 1100), case[1])
    Array(data).save("a.h5")
    for axis in (0, 1):
        expected = [oracle.large_sum(line) for line in np.moveaxis(data, axis, 1)]
        for way in batch.ways():
            memory = samples.pick(rng, ["128K", "1M", "512M"])
            record = batch.run("sum", "a.h5", "--axis", axis, "--memory", memory, way=way)
            tap.equal(shown(record["result"]["sum"]), shown(expected), f"{memory} on {way}")


@tap.each([(s, a) for s in ((3, 2000000), (2000000, 3)) for a in (0, 1)])
def thin(case):
    """a {0[0]} matrix spreads evenly over the ranks along axis {0[1]}"""
    shape, axis = case
    data = samples.elements(next(samples.rounds(1)), "int16", shape, "wide")
    Array(data).save("a.h5")
    for way in [way for way in batch.ways() if way.ranks == max(batch.RANKS)]:
        record = batch.run("sum", "a.h5", "--axis", axis, "-fo", "c.h5", way=way)
        share = record["plan"]["rank_bytes"]
        assert share["min"] >= 0.45 * share["max"], share
        with h5py.File("c.h5") as file:
            assert np.array_equal(file["result"], data.sum(axis, "i8"))


@tap.test
def bad_axes():
    """axes that are out of range, repeated or unknown are usage errors"""
    Array(np.zeros((2, 20000))).save("a.h5")
    for axes, phrase in [("2", "out of range"), ("0,-2", "twice"), ("t", "'t'"), ("0", "-o FILE")]:
        batch.fails(2, [phrase], "sum", "a.h5", f"--axis={axes}")


tap.main()
