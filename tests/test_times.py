"""Times in every spelling, type and calendar. Expected dates come from cftime and NumPy."""

import h5py
import numpy as np
from support import batch, netcdf, optional, samples, tap

THREE = batch.Way(ranks=3)


def save(times, units, path="a.nc", more=None, **attrs):
    """The value of each step is a power of two, so a sum tells which were taken."""
    variables = {"time": ("time", times, {"units": units, **attrs}), **(more or {})}
    return netcdf.write(path, {"v": ("time", 2.0 ** np.arange(len(times))), **variables})


def taken(period, operand="a.nc:v"):
    total = int(batch.run("sum", operand, f"--sel=time={period}", way=THREE)["result"]["sum"])
    return [step for step in range(total.bit_length()) if total >> step & 1]


@tap.each(
    [
        ("s since 2003-07-01 00:00:00 0:00", [-1, 0, 2678399, 2678400]),
        ("hours since 2003-07-01 06:00 +6", [-1, 0, 743, 744]),
        ("hours since 2003-06-30 18:00:00 -6:00", [-1, 0, 743, 744]),
        ("h since 2003-7-1 GMT", [-1, 0, 743, 744]),
        ("hours since 20030701T000000Z", [-1, 0, 743, 744]),
        (" Minutes  Since  2003-07-01_00:00:00 ", [-1, 0, 44639, 44640]),
        ("days after 2003-07-01", [-1, 0, 30, 31]),
        ("days from 2003-07", [-1, 0, 30, 31]),
        ("weeks since 2003-07-01", [-1, 0, 4, 5]),
        ("milliseconds since 2003-07-01", [-1, 0, 2678399999, 2678400000]),
        ("months since 1900-01-01", [1241, 1242, 1242.9, 1243]),
        ("years since 2000-07-01", [2, 3, 3.05, 4]),
        ("day as %Y%m%d.%f", [20030630.99, 20030701, 20030731.99, 20030801]),
        ("month as %Y%m.%f", [200306.5, 200307, 200307.5, 200308]),
        ("days since -4713-01-01T12:00:00", [2452821.25, 2452821.5, 2452852.25, 2452852.5]),
    ]
)
def spellings(case):
    """July 2003 is the middle two of {0[1]} '{0[0]}'"""
    save(np.float64(case[1]), case[0])
    tap.equal(taken("2003-07"), [1, 2])


@tap.each(["standard", "proleptic_gregorian", "julian", "noleap", "366_day", "360_day"])
def as_cftime(calendar):
    """random times of the {0} calendar fall into the years and months that cftime gives"""
    cftime = optional.module("cftime")
    for rng in samples.rounds(12):
        unit, step = samples.pick(rng, [("days", 40), ("hours", 900), ("seconds", 3 * 10**6)])
        year, month, hour = rng.integers(1400, 2100), rng.integers(1, 13), rng.integers(24)
        units = f"{unit} since {year}-{month}-20 {hour}:30"
        times = np.cumsum(rng.integers(1, step, 30)) + step * rng.integers(-2000, 2000)
        save(times, units, calendar=calendar)
        dates = cftime.num2date(times, units, calendar)
        one = samples.pick(rng, dates)
        alike = [
            i for i, date in enumerate(dates) if (date.year, date.month) == (one.year, one.month)
        ]
        tap.equal(taken(f"{one.year:04}-{one.month:02}"), alike, units)


@tap.each(["utc", "tai", "360", "NOLEAP "])
def calendar_names(name):
    """the calendar '{0}' is known"""
    save([10.0, 45], "days since 2003-01-01", calendar=name)
    tap.equal(taken("2003-02"), [1])


@tap.test
def short_months():
    """a period may end on a day that only the real month has"""
    save([329.5, 330.5, 359.5, 360.5], "days since 2003-01-01", calendar="360_day")
    tap.equal(taken("2003-12-01:2003-12-31"), [1, 2])


@tap.each(
    [
        ("days since 2001-02-30", {}),
        ("days since the flood", {}),
        ("days since 2001-01-01", {"calendar": "martian"}),
        ("days since 2001-01-01", {"month_lengths": np.int32([30] * 11 + [35])}),
    ]
)
def unreadable(case):
    """times in '{0[0]}' with {0[1]} are refused where they matter, and only there"""
    save([0.0, 40], case[0], **case[1])
    for option in ("--sel=time=2001", "--by=time.month"):
        batch.fails(1, ["calendar" if case[1] else case[0]], "sum", "a.nc:v", option, way=THREE)
    tap.equal(batch.run("sum", "a.nc:v")["result"]["sum"], 3)


@tap.test
def roundest():
    """hours that float32 holds only roughly, as fractions of days, are whole hours"""
    save(np.float32(60000 + np.arange(24) / 24), "days since 1858-11-17")
    result = batch.run("sum", "a.nc:v", "--by=time.hour", way=THREE)["result"]
    tap.equal(result["sum"], [2.0**hour for hour in range(24)])


@tap.each([("Times", "2003-06-30_23:00:00", 19), ("xtime", "2003-06-30_23:00:00   ", 64)])
def as_text(case):
    """dates that are text in {0[0]} select, group and order a series"""
    name, first, width = case
    for path, date, value in (("b.nc", first, 1.0), ("a.nc", "2003-07-01_00:00:00", 2.0)):
        letters = np.array([date], f"S{width}").view("S1").reshape(1, width)
        netcdf.write(
            path, {name: ("Time letters", letters), "v": ("Time", [value])}, unlimited=["Time"]
        )
    tap.equal(taken("2003-07", "?.nc:v"), [1])
    tap.equal(batch.run("sum", "?.nc:v", "--by=Time.month")["result"]["sum"], [1, 2])


@tap.test
def bounds():
    """a stamp at the end of its bounds, which have units of their own, counts for that period"""
    edges = ("time two", [[0.0, 31], [31, 59]], {"units": "days since 2003-01-01"})
    save([0.0, 672], "hours since 2003-02-01", more={"edges": edges}, bounds="edges")
    record = batch.run("sum", "a.nc:v", "--by=time.month", way=THREE)
    tap.equal((record["result"]["sum"], record["labels"]), ([1, 2], [["month=1", "month=2"]]))


@tap.test
def bounds_by_path():
    """bounds that a path such as ../edges names are followed"""
    with h5py.File("a.h5", "w") as file:
        file["edges"] = [[0.0, 31], [31, 59]]
        time = file.create_dataset("g/time", data=[31.0, 59])
        time.make_scale()
        time.attrs.update(units="days since 2003-01-01", bounds="../edges")
        file.create_dataset("g/v", data=[1.0, 2]).dims[0].attach_scale(time)
    tap.equal(taken("2003-01", "a.h5:g/v"), [0])


tap.main()
