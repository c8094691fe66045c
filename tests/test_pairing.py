"""The warning for operands that are paired by position, but whose coordinates disagree."""

import h5py
import numpy as np
from support import batch, optional, samples, tap


def save(path, values, units=None, calendar=None, name="x", attrs=()):
    with h5py.File(path, "w") as file:
        scale = file.create_dataset(name, data=values)
        scale.make_scale()
        scale.attrs.update({k: v for k, v in (("units", units), ("calendar", calendar)) if v})
        data = file.create_dataset("u", data=np.ones(len(values)))
        data.dims[0].attach_scale(scale)
        data.attrs.update(attrs)


def warnings(first, second, *options):
    save("a.h5", *first), save("b.h5", *second)
    return batch.run("sub", "a.h5", "b.h5", *options)["warnings"]


GRID, UNIX = np.linspace(-89.9, 89.9, 1799), 1700000000 + 86400 * np.arange(3)
SINCE = "days since 2001-01-01"
LONG = np.arange(5000.0)

DIFFERENT = {
    "Unix times an hour apart": ([UNIX], [UNIX + 3600]),
    "float Unix times a second apart": ([UNIX + 0.0], [UNIX + 1.0]),
    "nanoseconds one apart": ([UNIX * 10**9], [UNIX * 10**9 + 1]),
    "one value in the middle": ([[-60, 0, 60]], [[-60, 10, 60]]),
    "one value far in": ([LONG], [np.where(LONG == 4321, 4321.5, LONG)]),
    "reversed": ([[5, 6]], [[6, 5]]),
    "other epochs": ([[0, 1], SINCE], [[0, 1], "days since 2011-01-01"]),
    "other time zones": ([[0, 1], SINCE], [[0, 1], SINCE + " 00:00 +01:00"]),
    "other calendars": ([[0, 99], SINCE], [[0, 99], SINCE, "360_day"]),
    "metres and kilometres": ([[1, 2], "m"], [[1, 2], "km"]),
    "unknown units": ([[1, 2], "furlongs"], [[1, 2], "m"]),
    "a NaN": ([[1.0, 2]], [[1.0, np.nan]]),
    "names": ([["Oslo", "Rome"]], [["Oslo", "Bern"]]),
    "dimensions": ([[1, 2], None, None, "y"], [[1, 2]]),
    "units of the data": (
        [[1], None, None, "x", {"units": "K"}],
        [[1], None, None, "x", {"units": "degC"}],
    ),
}
ALIKE = {
    "float32 and float64": ([GRID], [GRID.astype("f4")]),
    "float32 that was widened": ([GRID], [GRID.astype("f4").astype("f8")]),
    "a grid computed in two ways": ([GRID], [-89.9 + 0.1 * np.arange(1799)]),
    "hours and days": ([[0, 1], SINCE], [[24, 48], "hours since 2000-12-31T00:00:00Z"]),
    "a time zone": ([[0, 1], SINCE], [[0, 1], SINCE + " 01:30:00 +0130"]),
    "seconds as thirds of a day": ([[1 / 3], SINCE], [[978336000], "seconds since 1970-1-1"]),
    "two names of a calendar": ([[59], SINCE, "noleap"], [[59], SINCE, "365_day"]),
    "Pa and hPa": ([[85000, 50000], "Pa"], [[850, 500], "hPa"]),
    "two spellings": ([[1, 2], "degrees_north"], [[1, 2], "degree_N"]),
    "the same names": ([["Oslo"]], [["Oslo"]]),
}


@tap.each(DIFFERENT)
def different(name):
    """a warning for: {0}"""
    found = warnings(*DIFFERENT[name])
    assert len(found) == 1 and "paired by position" in found[0], found


@tap.each(ALIKE)
def alike(name):
    """none for: {0}"""
    tap.equal(warnings(*ALIKE[name]), [])


@tap.test
def place():
    """the warning gives the place and the values, and only the slice is compared"""
    pair = DIFFERENT["one value in the middle"]
    assert "index 1 of axis 0 is 0 in the first and 10 in the second" in warnings(*pair)[0]
    tap.equal(warnings(*pair, "--slice=2:"), [])


@tap.each(["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"])
def calendars(calendar):
    """epochs in the {0} calendar lie as far apart as cftime says"""
    cftime = optional.module("cftime")
    for rng in samples.rounds(25):
        years = rng.integers(1, 2500, 2)
        a, b = (f"days since {y}-{rng.integers(1, 13)}-{rng.integers(15, 29)}" for y in years)
        shift = cftime.date2num(cftime.num2date(0, a, calendar), b, calendar)
        tap.equal(warnings([[0], a, calendar], [[shift], b, calendar]), [], (a, b))
        assert warnings([[0], a, calendar], [[shift + 1], b, calendar])


tap.main()
