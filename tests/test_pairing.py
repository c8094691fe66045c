"""Operands are paired by what their axes mean, or refused."""

import h5py
import numpy as np
from support import batch, netcdf, optional, samples, tap

THREE = batch.Way(ranks=3)


def save(path, values, units=None, calendar=None, name="x", attrs=()):
    with h5py.File(path, "w") as file:
        scale = file.create_dataset(name, data=values)
        scale.make_scale()
        scale.attrs.update({k: v for k, v in (("units", units), ("calendar", calendar)) if v})
        data = file.create_dataset("u", data=np.ones(len(values)))
        data.dims[0].attach_scale(scale)
        data.attrs.update(attrs)


def refusal(first, second, *options):
    """The message, or None."""
    save("a.h5", *first), save("b.h5", *second)
    record, message = batch.attempt("sub", "a.h5", "b.h5", *options)
    assert message or not record["warnings"]
    return message


GRID, UNIX = np.linspace(-89.9, 89.9, 1799), 1700000000 + 86400 * np.arange(3)
SINCE = "days since 2001-01-01"
LONG = np.arange(5000.0)

DIFFERENT = {
    "Unix times an hour apart": ([UNIX], [UNIX + 3600]),
    "float Unix times an hour apart": ([UNIX + 0.0], [UNIX + 3600.0]),
    "nanoseconds one apart": ([UNIX * 10**9], [UNIX * 10**9 + 1]),
    "one value in the middle": ([[-60, 0, 60]], [[-60, 10, 60]]),
    "one value far in": ([LONG], [np.where(LONG == 4321, 4321.5, LONG)]),
    "a tenth of a step": ([[0, 10, 20]], [[1, 11, 21]]),
    "a repeated value": ([[5, 6, 6]], [[5, 5, 6]]),
    "other epochs": ([[0, 1], SINCE], [[0, 1], "days since 2011-01-01"]),
    "other time zones": ([[0, 1], SINCE], [[0, 1], SINCE + " 00:00 +01:00"]),
    "other calendars": ([[0, 99], SINCE], [[0, 99], SINCE, "360_day"]),
    "metres and kilometres": ([[1, 2], "m"], [[1, 2], "km"]),
    "unknown units": ([[1, 2], "furlongs"], [[1, 2], "m"]),
    "a NaN": ([[1.0, 2]], [[1.0, np.nan]]),
    "names": ([["Oslo", "Rome"]], [["Oslo", "Bern"]]),
}
ALIKE = {
    "a thousandth of a step": ([[0, 10, 20]], [[0.01, 10.01, 20.01]]),
    "one step each": ([[0], SINCE], [[365], SINCE]),
    "float32 and float64": ([GRID], [GRID.astype("f4")]),
    "float32 that was widened": ([GRID], [GRID.astype("f4").astype("f8")]),
    "a grid computed in two ways": ([GRID], [-89.9 + 0.1 * np.arange(1799)]),
    "hours and days": ([[0, 1], SINCE], [[24, 48], "hours since 2000-12-31T00:00:00Z"]),
    "a time zone": ([[0, 1], SINCE], [[0, 1], SINCE + " 01:30:00 +0130"]),
    "seconds as thirds of a day": (
        [[0, 1 / 3], SINCE],
        [[978307200, 978336000], "seconds since 1970-1-1"],
    ),
    "two names of a calendar": ([[0, 59], SINCE, "noleap"], [[0, 59], SINCE, "365_day"]),
    "Pa and hPa": ([[85000, 50000], "Pa"], [[850, 500], "hPa"]),
    "two spellings": ([[1, 2], "degrees_north"], [[1, 2], "degree_N"]),
    "the same names": ([["Oslo", "Rome"]], [["Oslo", "Rome"]]),
}


@tap.each(DIFFERENT)
def different(name):
    """other coordinates are refused, unless they are paired by position: {0}"""
    assert "--by-position" in refusal(*DIFFERENT[name])
    for options in (["--by-position"], ["--by-position", "x"], ["--by-position=x"]):
        tap.equal(refusal(*DIFFERENT[name], *options), None)
    assert not batch.compare("a.h5:u", "b.h5:u")["result"]["equal"]


@tap.each(ALIKE)
def alike(name):
    """the same coordinates: {0}"""
    tap.equal(refusal(*ALIKE[name]), None)


@tap.test
def place():
    """the message gives the place and the values, and only the slice is compared"""
    pair = DIFFERENT["one value in the middle"]
    message = refusal(*pair)
    assert all(part in message for part in ("index 1", "is 0 in", "and 10 in")), message
    tap.equal(refusal(*pair, "--slice=2:"), None)


@tap.each(["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"])
def calendars(calendar):
    """epochs in the {0} calendar lie as far apart as cftime says"""
    cftime = optional.module("cftime")
    for rng in samples.rounds(25):
        years = rng.integers(1, 2500, 2)
        a, b = (f"days since {y}-{rng.integers(1, 13)}-{rng.integers(15, 29)}" for y in years)
        shift = cftime.date2num(cftime.num2date(0, a, calendar), b, calendar)
        tap.equal(refusal([[0, 1], a, calendar], [[shift, shift + 1], b, calendar]), None, (a, b))
        assert refusal([[0, 1], a, calendar], [[shift + 1, shift + 2], b, calendar])


def latitudes(path, values, name="lat", **more):
    coordinate = (name, np.array(values, "f8"), {"units": "degrees_north"})
    return netcdf.write(path, {name: coordinate, **{k: (name, v) for k, v in more.items()}})


@tap.test
def first_order():
    """the result has the first operand's order, and the record says what was aligned"""
    latitudes("a.nc", [-50, 0, 50, 70], t=[1, 2, 3, 4])
    latitudes("b.nc", [0, 70, -50, 50], "latitude", t=[20, 40, 10, 30])
    for way in batch.ways():
        record = batch.run("add", "b.nc:t", "a.nc:t", "-fo", "r.nc", way=way)
        tap.equal(
            [netcdf.cells("r.nc", n) for n in ("t", "latitude")],
            [[22, 44, 11, 33], [0, 70, -50, 50]],
        )
        tap.equal([entry.get("aligned") for entry in record["inputs"]], [None, ["lat"]])
    batch.run("add", "b.nc:t", "a.nc:t", "--by-position=lat", "-fo", "r.nc")
    tap.equal(netcdf.cells("r.nc"), [21, 42, 13, 34])
    batch.fails(2, ["--by-position", "depth"], "add", "b.nc:t", "a.nc:t", "--by-position=depth")


@tap.test
def indexed():
    """an axis that the expression indexes is paired as written, and --sel keeps a shift"""
    latitudes("a.nc", [0, 10, 20, 30, 40], t=[1, 2, 4, 8, 16])
    for words, cells in (
        (["t + 100 * t[::-1]"], [1601, 802, 404, 208, 116]),
        (["t[::-2]"], [16, 4, 1]),
        (["t[1:] - t[:-1]", "--sel=lat=20:30"], [2, 4]),
        (["t[:-1] - t[1:]", "--sel=lat=20:30"], [-4, -8]),
    ):
        for way in batch.ways():
            batch.run("calc", *words, "a.nc", "-fo", "r.nc", way=way)
            tap.equal(netcdf.cells("r.nc"), cells, words)


@tap.test
def unlike_axes():
    """latitudes are never paired with longitudes, though they be as many"""
    east = ("lon", [0.0, 10], {"units": "degrees_east"})
    netcdf.write("b.nc", {"lon": east, "t": ("lon", [1, 2])})
    latitudes("a.nc", [0, 10], t=[1, 2])
    record, _ = batch.attempt("sub", "a.nc:t", "b.nc:t", way=THREE)
    assert record is None or record["result"]["count"] == 4


@tap.test
def own_names():
    """names in an option or an expression are the file's variables before anything else"""
    netcdf.write("d.nc", {"t": ("n", [2.0, 4]), "rho": ("n", [1.0, 3]), "c": ("n", [2.0, 2])})
    netcdf.write("rho.nc", {"stray": ("n", [1.0, 1])})
    tap.equal(batch.run("mean", "d.nc:t", "--weights=rho*c", way=THREE)["result"]["mean"], 3.5)
    netcdf.write("p.nc", {"pi": ("n", [1.0, 3])})
    assert "pi" in batch.attempt("sum", "-e", "2 * pi", "p.nc")[1]


tap.main()
