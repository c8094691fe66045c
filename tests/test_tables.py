"""Outputs that are not HDF5: .csv, -o - and .npy."""

import csv
from pathlib import Path

import numpy as np
from support import batch, launch, netcdf, samples, tap
from support.oracle import Array

THREE = batch.Way(ranks=3)


def rows(*words, way=THREE):
    batch.run(*words, "-fo", "r.csv", way=way)
    with open("r.csv", newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def weather():
    t = ("time lon", np.float32([[0.1, -9, 3], [4, -9, np.nan]]), {"_FillValue": np.float32(-9)})
    lon = ("lon", np.float32([0, 120.1, 350]), {"units": "degrees_east"})
    n = ("time lon", np.int16([[1, 2, 3], [4, 5, -1]]), {"_FillValue": np.int16(-1)})
    variables = {"t": t, "n": n, "mask": ("lon", [1, 0, 1]), "lon": lon}
    netcdf.write("a.nc", {**variables, "time": netcdf.days([0, 31.5])})


@tap.test
def elements():
    """a table has a row for each element, with its date, its coordinates and its shortest text"""
    weather()
    first, second = "2000-01-01T00:00:00", "2000-02-01T12:00:00"
    for way in batch.ways():
        tap.equal(
            rows("copy", "a.nc", "--vars=t,n", "--sel=lon=-20:130", way=way),
            [
                ["time", "lon", "t", "n"],
                [first, "-10.0", "3.0", "3"],
                [first, "0.0", "0.1", "1"],
                [first, "120.1", "", "2"],
                [second, "-10.0", "nan", ""],
                [second, "0.0", "4.0", "4"],
                [second, "120.1", "", "5"],
            ],
        )


@tap.test
def reductions():
    """groups, quantiles, bins and the figures of stats each have their columns"""
    weather()
    tap.equal(
        rows("sum", "a.nc:n", "--by=time.month", "--axis=lon"),
        [["month", "n"], ["1", "6"], ["2", "9"]],
    )
    tap.equal(
        rows("max", "a.nc:n", "--by=time.date", "--axis=lon")[1:],
        [["2000-01-01T00:00:00", "3"], ["2000-02-01T12:00:00", "5"]],
    )
    tap.equal(
        rows("quantile", "a.nc:n", "--q=0,0.5"), [["quantile", "n"], ["0.0", "1.0"], ["0.5", "3.0"]]
    )
    tap.equal(
        rows("hist", "a.nc:n", "--edges=0,2,9"),
        [["from", "to", "count"], ["0.0", "2.0", "1"], ["2.0", "9.0", "4"]],
    )
    table = rows("stats", "a.nc:n", "--axis=time")
    tap.equal(
        [table[0][:4], table[3][:4]],
        [["lon", "count", "missing", "nan_count"], ["350.0", "1", "1", "0"]],
    )
    tap.equal(rows("mean", "a.nc:t", "--slice=:,1"), [["t"], [""]])
    batch.fails(
        1, ["mask", "one table"], "copy", "a.nc", "--vars=t,mask", "-fo", "r.csv", way=THREE
    )


@tap.test
def printed():
    """-o - prints the table and nothing else, with indices where there is no coordinate"""
    Array(np.arange(6).reshape(2, 3)).save("a.h5")
    text = launch.text("add", "a.h5", "1", "--slice=1:,::2", "-o", "-", ranks=2)
    tap.equal(
        (text, [p.name for p in Path().iterdir()]), ("dim_0,dim_1,result\n1,0,4\n1,2,6\n", ["a.h5"])
    )
    batch.fails(2, ["--json"], "add", "a.h5", "1", "-o", "-")


@tap.test
def stays_text():
    """a name that looks like a formula, or has commas or quotes, stays text"""
    names = ["=1+1", 'a,"b"', "-2", " @x", "two\nlines", "Zürich" * 40]
    netcdf.write("a.nc", {"t": ("site", np.arange(6)), "site": ("site", names)})
    table = rows("copy", "a.nc:t")
    tap.equal([row[0] for row in table[1:]], ["'=1+1", names[1], "'-2", "' @x", *names[4:]])
    batch.run("sum", "a.nc:t", "-o", "s.csv:/=cmd")
    tap.equal(Path("s.csv").read_text(), '"\'=cmd"\n15\n')


@tap.test
def too_large():
    """a table that does not fit in its share of --memory is refused"""
    Array(np.zeros((300, 300))).save("a.h5")
    batch.fails(
        2, ["90000 rows", ".npy"], "add", "a.h5", "1", "--memory=4M", "-o", "r.csv", way=THREE
    )


@tap.test
def arrays():
    """NumPy loads a .npy of any type and shape"""
    for rng in samples.rounds(30):
        dtype = samples.pick(rng, ["i1", "u2", "i4", "u8", "f4", "f8"])
        data = rng.integers(0, 99, samples.shape(rng, 200000)).astype(dtype)
        Array(data).save("a.h5")
        batch.run("add", "a.h5", "1", "-fo", "r.npy", way=samples.pick(rng, batch.ways()))
        got = np.load("r.npy")
        tap.equal(
            (got.dtype, got.shape, got.tobytes()),
            (data.dtype, data.shape, (data + 1).astype(dtype).tobytes()),
        )


@tap.test
def missing_is_nan():
    """in a .npy what is missing is NaN, so integers that may be missing become floats"""
    weather()
    for words, expected in (
        (["copy", "a.nc:t", "--slice=1"], [4, np.nan, np.nan]),
        (["copy", "a.nc:n", "--slice=1"], [4, 5, np.nan]),
        (["min", "a.nc:t", "--axis=time", "--skip-nan"], [np.float32(0.1), np.nan, 3]),
        (["max", "a.nc:n", "--axis=time", "--min-count=2"], [4, 5, np.nan]),
    ):
        batch.run(*words, "-fo", "r.npy", way=THREE)
        np.testing.assert_array_equal(np.load("r.npy"), expected)
    batch.fails(2, ["--out-dtype float64"], "sum", "a.nc:n", "--axis=0", "-fo", "r.npy")
    batch.fails(2, ["one array"], "stats", "a.nc:t", "-fo", "r.npy")


tap.main()
