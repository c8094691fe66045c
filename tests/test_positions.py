"""min_at, max_at, first_nan_at, argmin and argmax, and the labels of printed cells."""

import numpy as np
from support import batch, launch, netcdf, oracle, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)


def resolved(index, shape):
    return [slice(*part.indices(side)) for part, side in zip(index, shape)]


@tap.test
def whole():
    """stats gives the lowest indices of the extremes and of NaN in the whole array, on any ranks"""
    for rng in samples.rounds(90):
        shape = samples.shape(rng, samples.pick(rng, [20, 3000, 60000]))
        array, (index, options) = samples.tied(rng, shape), samples.slicing(rng, shape)
        array.save("a.h5", **samples.layout(rng, shape))
        skip_nan = rng.random() < 0.2
        options += samples.resources(rng) + ["--skip-nan"] * skip_nan
        expected = oracle.positions(array[index], skip_nan, index=resolved(index, shape))
        for way in batch.some_ways(rng):
            result = batch.run("stats", "a.h5", *options, way=way)["result"]
            found = {key: result[key] for key in result.keys() - oracle.without_positions(result)}
            tap.equal(found, expected, f"{array.data.dtype} {shape} {options} on {way}")
            if len(shape) != 1:
                result = batch.run("argmax", "a.h5", *options, way=way)["result"]
                tap.equal(result["argmax"], expected["max_at"])


@tap.test
def ties():
    """of equal values in chunks that lie side by side, every way finds the lowest index"""
    data = np.zeros((600, 700), "f4")
    data[[599, 310, 310, 311], [0, 690, 699, 1]] = 5
    data[[400, 401], [650, 3]] = -5
    Array(data).save("a.h5", chunks=(600, 50), compression="gzip")
    for way in batch.ways():
        result = batch.run("stats", "a.h5", "--threads=2", way=way)["result"]
        tap.equal((result["min_at"], result["max_at"]), ([400, 650], [310, 690]), way)


@tap.test
def along():
    """argmin and argmax along an axis give the lowest index in the whole array"""
    for rng in samples.rounds(80):
        shape = samples.shape(rng, samples.pick(rng, [30, 3000, 30000]), 1)
        array, (index, options) = samples.tied(rng, shape), samples.slicing(rng, shape)
        array.save("a.h5", **samples.layout(rng, shape))
        axis, name = int(rng.integers(len(shape))), samples.pick(rng, ["min", "max"])
        start = resolved(index, shape)[axis].start if axis < len(index) else 0
        moved = Array(np.moveaxis(array[index].data, axis, -1), array.attrs)
        expected = np.empty(moved.data.shape[:-1], object)
        for cell in np.ndindex(expected.shape):
            there = ~moved[cell].missing()
            if there.any():
                best = oracle.arg_extreme(name, moved[cell].values(there))
                expected[cell] = start + int(np.flatnonzero(there)[best])
        options += [f"--axis={axis}", *samples.resources(rng), "-fo", "r.h5"]
        for way in batch.some_ways(rng):
            batch.run(f"arg{name}", "a.h5", *options, way=way)
            tap.equal(netcdf.cells("r.h5"), expected.tolist(), f"{shape} {options} on {way}")


def blown_up():
    u = np.arange(24, dtype="f4").reshape(4, 2, 3)
    u[0, 0, 1], u[2, 1, 0], u[3, 0, 0] = -999, np.nan, np.nan
    marked = {"_FillValue": np.float32(np.nan), "missing_value": np.float32(-999)}
    variables = {
        "u": ("time lat x", u, marked),
        "time": netcdf.days(range(4)),
        "lat": ("lat", np.float32([10.1, 20.2])),
    }
    return netcdf.write("a.nc", variables)


@tap.test
def marking_nans():
    """where NaN is the marker, stats says how many of the missing are NaN, and where"""
    blown_up()
    for words, missing, nans, first in (
        (["a.nc:u"], 3, 2, [2, 1, 0]),
        (["-e", "u > 3", "a.nc"], 3, 2, [2, 1, 0]),
        (["a.nc:u", "--where=lat < 15"], 2, 1, [3, 0, 0]),
        (["a.nc:u", "--slice=time=3"], 1, 1, [3, 0, 0]),
        (["-e", "where(lat < 15, 0, u)", "a.nc"], 1, 1, [2, 1, 0]),
    ):
        for way in batch.ways():
            result = batch.run("stats", *words, way=way)["result"]
            tap.equal(
                [result[key] for key in ("missing", "missing_nan", "nan_count", "first_nan_at")],
                [missing, nans, 0, first],
                f"{words} on {way}",
            )
    assert "[2,1,0] time=2000-01-03 lat=20.2\n" in launch.text("stats", "a.nc:u")


@tap.test
def series():
    """positions count through a series whose files differ in packing, also by groups"""
    for number, (scale, values) in enumerate([(0.1, [5, 90, -3]), (-0.3, [-31, 2, 0])]):
        variables = {
            "t": ("time", np.int16(values), {"scale_factor": scale, "add_offset": 1.0}),
            "time": netcdf.days(np.arange(3) + 31 * number),
        }
        netcdf.write(f"f{number}.nc", variables)
    for way in batch.ways():
        record = batch.run("stats", "f?.nc", way=way)
        tap.equal([record["result"][key] for key in ("count", "min_at", "max_at")], [6, [4], [3]])
        tap.equal(record["positions"]["max_at"], {"coordinates": {"time": "2000-02-01"}})
        tap.equal(batch.run("argmax", "f?.nc", way=way)["result"]["argmax"], 3)
        tap.equal(
            batch.run("argmin", "f?.nc", "--by=time.month", way=way)["result"]["argmin"], [2, 4]
        )


@tap.test
def labels():
    """cells that are printed under a slice or by groups are named as in the whole array"""
    Array(np.arange(40).reshape(20, 2)).save("a.h5")
    lines = launch.text("max", "a.h5", "--axis=1", "--slice=16:19").splitlines()
    tap.equal(
        [line.split() for line in lines if "max[" in line],
        [["max[16]", "33"], ["max[17]", "35"], ["max[18]", "37"]],
    )
    record = batch.run("max", "a.h5", "--axis=1", "--slice=3::8")
    tap.equal(
        shown([record["labels"], record["result"]["max"]]), shown([[[3, 11, 19]], [7, 23, 39]])
    )
    assert "labels" not in batch.run("max", "a.h5", "--axis=1")
    assert "u.max[month=1,1]" in launch.text(
        "max", blown_up(), "--vars=u", "--by=time.month", "--axis=x"
    )


@tap.test
def one_axis():
    """an index along several axes is refused"""
    Array(np.ones((2, 3))).save("a.h5")
    for options in (["--axis=0,1"], ["-o", "r.h5"]):
        batch.fails(2, ["one axis"], "argmin", "a.h5", *options, way=THREE)


tap.main()
