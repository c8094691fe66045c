"""Functions along one axis, against fractions."""

import math
import os
from fractions import Fraction

import numpy as np
from support import batch, netcdf, oracle, samples, tap
from support.batch import Way

FILL = -999


def exact(values):
    return [v if not math.isfinite(v) else Fraction(v) for v in values]


def figure(name, values):
    if name in ("min", "max"):
        pick = min if name == "min" else max
        return math.nan if any(v != v for v in values) else pick(values, key=oracle.order)
    return oracle.nearest(oracle.total(exact(values)) / (len(values) if name == "mean" else 1))


def rolling(name, line, length, center=False, min_count=None):
    after = (length - 1) // 2 if center else 0
    windows = (line[max(i + after + 1 - length, 0) : i + after + 1] for i in range(len(line)))
    present = ([v for v in window if v is not None] for window in windows)
    return [figure(name, w) if len(w) >= (min_count or length) else None for w in present]


def cumsum(line):
    present = ([v for v in line[: i + 1] if v is not None] for i in range(len(line)))
    return [figure("sum", values) if values else None for values in present]


def shift(line, by):
    return [line[i - by] if 0 <= i - by < len(line) else None for i in range(len(line))]


def run_length(line):
    runs = [0]
    for value in line:
        runs.append(None if value is None else (runs[-1] or 0) + 1 if value > 0 else 0)
    return runs[1:]


def along(function, cells, axis):
    moved = np.moveaxis(cells, axis, -1)
    lines = [function(line) for line in moved.reshape(-1, moved.shape[-1]).tolist()]
    return np.moveaxis(np.array(lines, object).reshape(moved.shape), -1, axis).tolist()


def calc(expression, *options, way=Way()):
    record = batch.run("calc", expression, "a.h5", *options, "-fo", "r.h5", way=way)
    return netcdf.cells("r.h5"), record


def random_array(rng):
    """The stored array, and its values with None for those that are missing."""
    shape = [(60,), (7, 40), (30, 3, 5), (2, 25, 9)][rng.integers(4)]
    kind = rng.choice(["float32", "wide", "odd", "int16", "packed"])
    data, attrs = rng.normal(size=shape), {}
    if kind in ("int16", "packed"):
        data = rng.integers(-900, 32768, shape).astype("i2")
    elif kind == "float32":
        data = data.astype("f4")
    else:
        data *= 2.0 ** rng.integers(-200, 200, shape)
    if kind == "odd":
        odd = rng.choice([np.nan, np.inf, -np.inf, 1e308, -1e308, 5e-324, -0.0], shape)
        data = np.where(rng.random(shape) < 0.1, odd, data)
    values = data.astype(object)
    if kind == "packed":
        attrs = {"scale_factor": 0.01, "add_offset": 273.15}
        values = (data * 0.01 + 273.15).astype(object)
    if rng.integers(2):
        gone = rng.random(shape) < 0.1
        data[gone], values[gone], attrs["_FillValue"] = FILL, None, data.dtype.type(FILL)
    return oracle.Array(data, attrs), values


@tap.each(["sum", "mean", "min", "max"])
def rolling_windows(name):
    """rolling_{0} is exact along any axis, for any length, centred or not"""
    for rng in samples.rounds(24):
        array, values = random_array(rng)
        array.save("a.h5", chunks=tuple(int(rng.integers(1, n + 1)) for n in values.shape))
        axis = int(rng.integers(values.ndim))
        length = int(rng.integers(1, values.shape[axis] + 1))
        options = {"center": bool(rng.integers(2)), "min_count": int(rng.integers(1, length + 1))}
        options = {key: value for key, value in options.items() if rng.integers(2)}
        terms = "".join(f", {key}={value}" for key, value in options.items())
        expected = along(lambda line: rolling(name, line, length, **options), values, axis)  # noqa: B023
        for way in batch.some_ways(rng):
            got, _ = calc(f"rolling_{name}(x, {axis}, {length}{terms})", way=way)
            tap.equal(oracle.shown(got), oracle.shown(expected), (axis, length, options, way))


@tap.test
def others():
    """cumsum, shift and run_length give what their definitions do"""
    for rng in samples.rounds(24):
        array, values = random_array(rng)
        array.save("a.h5")
        axis = int(rng.integers(values.ndim))
        by = int(rng.integers(1 - values.shape[axis], values.shape[axis]))
        for expression, function in [
            (f"cumsum(x, {axis})", cumsum),
            (f"shift(x, {axis}, {by})", lambda line: shift(line, by)),  # noqa: B023
            (f"run_length(x > 0, {axis})", run_length),
        ]:
            expected = oracle.shown(along(function, values, axis))
            for way in batch.some_ways(rng):
                tap.equal(oracle.shown(calc(expression, way=way)[0]), expected, (expression, way))


@tap.each(
    [
        ("rolling_sum(x, 0, 2)", [1e16, 1, 1, 1], [None, 1e16, 2.0, 2.0]),
        ("rolling_sum(x, 0, 2)", [1, math.nan, 2, 3], [None, math.nan, math.nan, 5.0]),
        ("rolling_mean(x, 0, 2)", [1e308, 1e308, 1, 2], [None, 1e308, 5e307, 1.5]),
        ("diff(x, 0)", [1, 4, 9], [None, 3, 5]),
        ("shift(x, 0, 1)", np.array([255, 0, 1], "u1"), [None, 255, 0]),
        ("cumsum(diff(x, 0), 0)", [1, 4, 9], [None, 3.0, 8.0]),
    ]
)
def known(case):
    """{0[0]} of {0[1]} is {0[2]}"""
    oracle.Array(np.asarray(case[1])).save("a.h5")
    for way in batch.ways():
        tap.equal(oracle.shown(calc(case[0], way=way)[0]), oracle.shown(case[2]), way)


@tap.test
def small_budget():
    """an array far larger than the budget stays on a device, or in a file that is then gone"""
    data = np.random.default_rng(1).integers(-1000, 1000, (300, 70, 100))
    oracle.Array(data.astype("f4")).save("a.h5", chunks=(1, 70, 100), compression="gzip")
    sums = np.cumsum(data, 0)
    expected = (sums[40:] - sums[:-40]).max(0).astype("f8")
    for way in batch.ways():
        arguments = ["-e", "rolling_sum(x, 0, 40)[1:]", "a.h5"]
        batch.fails(2, ["only a name can be indexed"], "max", *arguments, way=way)
        arguments = ["-e", "rolling_sum(x, 0, 40)", "a.h5", "--where", "index(0) > 39", "--axis=0"]
        record = batch.run("max", *arguments, "--memory=4M", "-fo", "r.h5", way=way)
        tap.equal(netcdf.cells("r.h5"), expected.tolist(), way)
        place = "file" if way.backend == "cpu" else "gpu"
        tap.equal([stage["kept_in"] for stage in record["stages"]], [place])
        if way.backend == "cpu" or way.ranks == 1:
            tap.equal(record["stages"][0]["chunks_read"], 300)
        tap.equal(sorted(os.listdir()), ["a.h5", "r.h5"])


def daily(days, values=None):
    values = np.arange(len(days)) ** 2.0 if values is None else values
    netcdf.write("a.h5", {"time": netcdf.days(days, calendar="360_day"), "x": ("time", values)})


@tap.each(
    [
        "rolling_sum(x, time, 5)",
        "rolling_max(x, time, 8, center=True, min_count=1)",
        "diff(diff(rolling_mean(x, time, 3), time), time) + shift(x, time, -4)",
        "x - rolling_mean(x, 0, 9, center=True)",
    ]
)
def beyond_selection(expression):
    """{0} reads beyond a selection"""
    daily(range(720))
    whole = calc(expression)[0]
    for options, expected in [
        (["--sel=time=2000-02"], whole[30:60]),
        (["--sel=time=2000-01-01"], whole[:1]),
        (["--sel=time=2001-12"], whole[-30:]),
        (["--sel=time.month=3"], whole[60:90] + whole[420:450]),
        (["--slice=time=100:200:7"], whole[100:200:7]),
        (["--slice=1:50"], whole[1:50]),
        (["--slice=time=30:", "--sel=time=:2000-02"], whole[30:60]),
    ]:
        got, record = calc(expression, *options, way=Way(ranks=3))
        tap.equal((got, record["warnings"]), (expected, []), options)


@tap.test
def only_what_is_needed():
    """a window takes only as many steps beyond --sel as it reaches"""
    daily([*range(100), *range(200, 300)])
    record = calc("rolling_sum(x, time, 5)", "--sel=time=2000-02")[1]
    tap.equal(record["stages"][0]["shape"], [34])


@tap.test
def within_selection():
    """cumsum and run_length start with the selection, and a run ends where that skips"""
    daily(range(720), np.ones(720))
    tap.equal(calc("cumsum(x, time)", "--sel=time.month=3")[0], list(range(1, 61)))
    for option in ("--slice=time=2:8", "--sel=time=2000-01-03:2000-01-08"):
        tap.equal(calc("shift(cumsum(x, time) + x, time, 1)", option)[0], [None, 2, 3, 4, 5, 6])
    tap.equal(calc("run_length(x, time)", "--sel=time.month=3")[0], 2 * list(range(1, 31)))


@tap.each(["rolling_sum(x, time, 2)", "diff(x, time)", "run_length(x, time)"])
def gaps(expression):
    """{0} refuses a gap in time, unless told to count steps"""
    daily([0, 1, 2, 5, 6])
    phrases = ["gap in time", "2000-01-03 to 2000-01-06", "--by-position"]
    batch.fails(1, phrases, "calc", expression, "a.h5", way=Way(ranks=3))
    tap.equal(len(calc(expression, "--by-position=time")[0]), 5)


@tap.each(
    [
        ("rolling_sum(x, time, 6)", "has only 5"),
        ("shift(x, time, -5)", "has only 5"),
        ("rolling_sum(x, day, 2)", "no dimension 'day'"),
        ("rolling_sum(x, time)", "write rolling_sum(x, DIM, N)"),
        ("rolling_sum(x, time, 0)", "steps of rolling_sum"),
        ("rolling_sum(x, time, 99999999)", "16777216"),
        ("rolling_sum(x, time, 2, min_count=3)", "from 1 to"),
        ("rolling_sum(x, time, 2, weights=x)", "does not take weights"),
        ("cumsum(x, time, 2)", "write cumsum(x, DIM)"),
        ("diff(x, time.month)", "no key"),
    ]
)
def mistakes(case):
    """{0[0]} is refused with its place"""
    daily(range(5))
    batch.fails(2, [case[1], "<HERE>"], "calc", case[0], "a.h5", "-o", "never.h5")


@tap.test
def seam():
    """a window runs across the seam where the selection does"""
    lon = ("lon", 45.0 * np.arange(8), {"units": "degrees_east"})
    netcdf.write("a.h5", {"lon": lon, "x": ("lon", 2.0 ** np.arange(8))})
    tap.equal(calc("rolling_sum(x, lon, 3, center=True)", "--sel=lon=-45:45")[0], [193, 131, 7])


@tap.test
def marker():
    """a sum that equals the marker of missing values is refused"""
    oracle.Array(np.full(3, 9.969209968386869e36 / 2)).save("a.h5")
    batch.fails(1, ["default fill"], "calc", "rolling_sum(x, 0, 2)", "a.h5")


@tap.test
def large_integers():
    """a sum refuses integers that float64 does not hold, and a maximum keeps them"""
    oracle.Array(np.array([2**53 + 1, 1, 2])).save("a.h5")
    batch.fails(1, ["float64(x)"], "calc", "cumsum(x, 0)", "a.h5")
    tap.equal(calc("rolling_max(x, 0, 2)")[0], [None, 2**53 + 1, 2])


tap.main()
