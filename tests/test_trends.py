"""trend, cov and corr, against fractions."""

import math
from fractions import Fraction

import numpy as np
from support import batch, netcdf, oracle, samples, tap

FILL = -999
YEARS = {
    "standard": Fraction("365.2425"),
    "proleptic_gregorian": Fraction("365.2425"),
    "julian": Fraction("365.25"),
    "noleap": 365,
    "all_leap": 366,
    "360_day": 360,
}


def figures(first, second, unit=1, ddof=0):
    """Of two lists that have None for what is missing."""
    pairs = [(a, b) for a, b in zip(first, second) if a is not None and b is not None]
    n, found = len(pairs), dict.fromkeys(["slope", "intercept", "stderr", "cov", "corr"])
    least = {"stderr": 3, "cov": ddof + 1}
    if not all(math.isfinite(a) and math.isfinite(b) for a, b in pairs):
        return {name: math.nan if n >= least.get(name, 1) else None for name in found}
    a, b = ([Fraction(pair[side]) for pair in pairs] for side in (0, 1))
    mean_a, mean_b = sum(a) / max(n, 1), sum(b) / max(n, 1)
    a, b = [v - mean_a for v in a], [v - mean_b for v in b]
    aa, ab, bb = (sum(u * v for u, v in zip(p, q)) for p, q in [(a, a), (a, b), (b, b)])
    if n > ddof:
        found["cov"] = oracle.nearest(ab / (n - ddof))
    if bb:
        found["slope"] = oracle.nearest(unit * ab / bb)
        found["intercept"] = oracle.nearest(mean_a - mean_b * ab / bb)
    if bb and n > 2:
        found["stderr"] = oracle.root(unit**2 * (aa - ab * ab / bb) / (n - 2) / bb)
    if aa and bb:
        found["corr"] = oracle.root(ab * ab / aa / bb) * (-1 if ab < 0 else 1)
    return found


def random_variable(rng, shape):
    """What netcdf.write takes, and the values with None for those that are missing."""
    kind = rng.choice(["float32", "offset", "wide", "odd", "int8", "packed", "line"])
    data, attrs = rng.normal(size=shape), {}
    if kind in ("int8", "packed"):
        data = rng.integers(-2, 3, shape).astype("i2") * (1 if kind == "int8" else 9000)
    elif kind == "float32":
        data = (280 + data).astype("f4")
    elif kind == "line":
        data = 3.0 * np.indices(shape)[0] + 1
    elif kind == "odd":
        data = np.where(rng.random(shape) < 0.03, rng.choice([np.nan, np.inf], shape), data)
    else:
        data = data + 1e12 if kind == "offset" else data * 2.0 ** rng.integers(-500, 500, shape)
    values = data.astype(object)
    if kind == "packed":
        attrs = {"scale_factor": 0.01, "add_offset": 273.15}
        values = (data * 0.01 + 273.15).astype(object)
    if rng.integers(2):
        gone = rng.random(shape) < rng.choice([0.1, 0.8])
        data[gone], values[gone], attrs["_FillValue"] = FILL, None, data.dtype.type(FILL)
    return (data, attrs), values


def random_shape(rng):
    return [(5, 300), (900, 2), (12, 7), (2, 9)][rng.integers(4)]


@tap.each(YEARS)
def trends(calendar):
    """a trend is exact, and per year of the calendar {0}"""
    for rng in samples.rounds(8):
        shape = random_shape(rng)
        days = 50000 + np.cumsum(rng.integers(1, 60, shape[0])) / 4
        stored, values = random_variable(rng, shape)
        time = netcdf.days(days, "1850-01-01", calendar=calendar)
        netcdf.write("a.nc", {"time": time, "x": ("time cell", *stored)})
        expected = [figures(line, days.tolist(), YEARS[calendar]) for line in values.T.tolist()]
        for way in batch.some_ways(rng):
            batch.run("trend", "a.nc:x", "-fo", "r.nc", way=way)
            for name in ("slope", "intercept", "stderr"):
                got = oracle.shown(netcdf.cells("r.nc", name))
                tap.equal(got, oracle.shown([cell[name] for cell in expected]), (name, way))


@tap.each(["cov", "corr"])
def pairs(name):
    """{0} is exact along an axis, over everything, and against a broadcast series"""
    for rng in samples.rounds(24):
        shape, is_series = random_shape(rng), rng.integers(2)
        (x, a), (y, b) = random_variable(rng, shape), random_variable(rng, shape[: 2 - is_series])
        netcdf.write(
            "a.nc", {"x": ("step cell", *x), "y": ("step" if is_series else "step cell", *y)}
        )
        b = np.broadcast_to(b.reshape(shape[0], -1), shape)
        ddof = int(rng.integers(3)) if name == "cov" else 0
        command = [name, "a.nc:x", "a.nc:y", *([f"--ddof={ddof}"] if ddof else [])]
        cells = [figures(u, v, ddof=ddof)[name] for u, v in zip(a.T.tolist(), b.T.tolist())]
        whole = figures(a.ravel().tolist(), b.ravel().tolist(), ddof=ddof)[name]
        for way in batch.some_ways(rng):
            for options, expected in [(["--axis=step"], cells), ([], whole)]:
                got = batch.run(*command, *options, way=way)["result"][name]
                tap.equal(oracle.shown(got), oracle.shown(expected), (options, way))


@tap.test
def units():
    """a slope is per year, per unit of another coordinate, or per step"""
    variables = {
        "time": netcdf.days([0, 360, 720], calendar="360_day"),
        "z": ("z", [0.0, 2.0], {"units": "m"}),
        "t": ("time z k", np.indices((3, 2, 2)).sum(0) * 4.0, {"units": "K"}),
    }
    netcdf.write("a.nc", variables)
    for axis, slope, per in [("time", 4, "K year-1"), ("z", 2, "K m-1"), ("k", 4, "K")]:
        batch.run("trend", "a.nc:t", "--axis", axis, "-fo", "r.nc")
        got = netcdf.read("r.nc", "slope")
        tap.equal((set(got.data.ravel()), got.attrs["units"]), ({slope}, per))
        tap.equal(netcdf.read("r.nc", "intercept").attrs["units"], "K")
    for command, expected in [("cov", "K2"), ("corr", "1")]:
        batch.run(command, "a.nc:t", "a.nc:t", "--axis=time", "-fo", "r.nc")
        tap.equal(netcdf.read("r.nc").attrs["units"], expected)
    batch.fails(2, ["one axis"], "trend", "a.nc:t", "--axis=time,z")


@tap.test
def options():
    """a trend takes groups, a mask, and longitudes across the seam"""
    months = np.arange(36)
    time = netcdf.days(30 * months, calendar="360_day")
    lon = ("lon", [0.0, 10, 350], {"units": "degrees_east"})
    x = ("time", (months % 12) * (months // 12) * 1.0)
    netcdf.write("a.nc", {"time": time, "x": x, "lon": lon, "y": ("lon", [1.0, 2, 0])})
    for way in batch.ways():
        for arguments, expected in [
            (["a.nc:x", "--by=time.month"], list(range(12))),
            (["a.nc:x", "--where=index(time) % 12 == 5"], 5),
            (["a.nc:y", "--axis=lon", "--sel=lon=-10:10"], 0.1),
        ]:
            tap.equal(batch.run("trend", *arguments, way=way)["result"]["slope"], expected)


tap.main()
