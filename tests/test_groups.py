"""--by, against cftime."""

import datetime

import h5py
import numpy as np
from support import batch, netcdf, optional, oracle, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)
START = datetime.date(2000, 1, 1)
SEASONS = [b"DJF", b"MAM", b"JJA", b"SON"]
KEYS = {
    "month": lambda date: date.month,
    "season": lambda date: date.month % 12 // 3,
    "dayofyear": lambda date: date.dayofyr,
    "hour": lambda date: date.hour,
    "year": lambda date: date.year,
    "yearmonth": lambda date: (date.year, date.month),
    "date": lambda date: (date.year, date.month, date.day),
}


@tap.each(
    [
        "standard",
        "gregorian",
        "proleptic_gregorian",
        "julian",
        "noleap",
        "365_day",
        "all_leap",
        "366_day",
        "360_day",
    ]
)
def calendars(calendar):
    """every key groups the times of the {0} calendar as cftime does"""
    cftime = optional.module("cftime")
    for rng in samples.rounds(4):
        unit, per_hour = samples.pick(rng, [("days", 1 / 24), ("hours", 1), ("seconds", 3600)])
        epochs = ["1582-09-20", "1899-12-30 12:00", "2000-1-1 00:00:00", "0001-01-01"]
        units = f"{unit} since {samples.pick(rng, epochs)}"
        hours = np.cumsum(rng.integers(1, samples.pick(rng, [30, 900, 200000]), 150))
        # cftime puts a whole hour that is a rounded fraction of a day into the hour before.
        times = (hours + 0.5 * (unit == "days")) * float(per_hour)
        dates, values = cftime.num2date(times, units, calendar), rng.integers(10**6, size=150)
        netcdf.write(
            "a.nc",
            {
                "t": ("time", values),
                "time": ("time", times, {"units": units, "calendar": calendar}),
            },
        )
        for key, of_date in KEYS.items():
            keys = [of_date(date) for date in dates]
            groups = sorted(set(keys))
            batch.run("sum", "a.nc:t", f"--by=time.{key}", "-fo", "r.nc", way=THREE)
            tap.equal(
                netcdf.cells("r.nc"),
                [sum(v for v, k in zip(values, keys) if k == group) for group in groups],
                f"{key} of {units}",
            )
            if key in ("year", "yearmonth", "date"):
                tap.equal(
                    [
                        of_date(date)
                        for date in cftime.num2date(netcdf.cells("r.nc", "time"), units, calendar)
                    ],
                    groups,
                )
            else:
                tap.equal(
                    netcdf.cells("r.nc", key),
                    [SEASONS[g] for g in groups] if key == "season" else groups,
                )


@tap.each([("standard", 2, 60), ("noleap", 3, 60), ("360_day", 2, 60)])
def leap_day(case):
    """day 59 since 2000-01-01 is in month {0[1]} of the {0[0]} calendar"""
    netcdf.write("a.nc", {"t": ("time", [1]), "time": netcdf.days([59], calendar=case[0])})
    for key, value in zip(("month", "dayofyear"), case[1:]):
        batch.run("sum", "a.nc:t", f"--by=time.{key}", "-fo", "r.nc")
        tap.equal(netcdf.cells("r.nc", key), [value])


@tap.test
def bounds():
    """a stamp of 31 with the bounds 0 and 31 is January, and a coarser time spans its steps"""
    netcdf.write(
        "a.nc",
        {
            "t": ("time", [1, 2]),
            "time": netcdf.days([31, 60], bounds="b"),
            "b": ("time nv", [[0, 31], [31, 60]]),
        },
    )
    batch.run("sum", "a.nc:t", "--by=time.month", "-o", "m.nc")
    batch.run("sum", "a.nc:t", "--by=time.year", "-o", "y.nc")
    tap.equal(
        [netcdf.cells(*at) for at in (("m.nc", "month"), ("y.nc", "time"), ("y.nc", "b"))],
        [[1, 2], [30], [[0, 60]]],
    )


def random_job(rng):
    """Writes an array with its time on any axis, and gives the month of each step."""
    shape = list(samples.shape(rng, samples.pick(rng, [6, 60]))[:2])
    axis, steps = int(rng.integers(len(shape) + 1)), int(rng.integers(1, 90))
    shape.insert(axis, steps)
    names = ["time" if d == axis else "xyz"[d] for d in range(len(shape))]
    days = np.cumsum(rng.integers(1, samples.pick(rng, [5, 60]), steps))
    array = samples.array(rng, tuple(shape), samples.pick(rng, ["int16", "float32", "float64"]))
    array.attrs.setdefault("_FillValue", array.data.dtype.type(99))
    layout = (
        {"t": {"zlib": True, "chunksizes": samples.chunks(rng, shape)}}
        if rng.random() < 0.6
        else None
    )
    netcdf.write(
        "a.nc",
        {
            "t": (" ".join(names), array.data, array.attrs),
            "time": netcdf.days(days, calendar="360_day"),
        },
        layout=layout,
    )
    return array, axis, days // 30 % 12


@tap.test
def reduced():
    """reductions within groups are exact for any axes, layout and budget"""
    for rng in samples.rounds(60):
        array, axis, months = random_job(rng)
        name = samples.pick(rng, ["sum", "mean", "std", "min", "count"])
        others = [d for d in range(array.data.ndim) if d != axis and rng.random() < 0.3]
        groups = [
            oracle.along(
                name,
                [Array(array.data.compress(months == month, axis), array.attrs)],
                [axis, *others],
            )[name]
            for month in sorted(set(months))
        ]
        expected = np.stack(groups, axis - sum(d < axis for d in others)).tolist()
        words = [name, "a.nc:t", "--by=time.month", *samples.resources(rng)] + [
            f"--axis={','.join(map(str, others))}"
        ] * bool(others)
        for way in batch.some_ways(rng):
            tap.equal(
                shown(batch.run(*words, way=way)["result"][name]),
                shown(expected),
                f"{words} of {array.data.shape} on {way}",
            )


@tap.test
def large_frames():
    """a climatology of frames that exceed the budget has the bits of NumPy's integer sums"""
    rng = next(samples.rounds(1))
    data = rng.integers(999, size=(36, 200, 300), dtype="i2")
    for chunk in ((1, 200, 300), (5, 50, 300), (36, 20, 20)):
        netcdf.write(
            "a.nc",
            {"t": ("time y x", data), "time": netcdf.days(np.arange(36) * 30, calendar="360_day")},
            layout={"t": {"zlib": True, "complevel": 1, "chunksizes": chunk}},
        )
        for way in batch.some_ways(rng):
            for options in (["--memory=3M"], ["--compress=gzip:1"]):
                batch.run("sum", "a.nc:t", "--by=time.month", *options, "-fo", "r.nc", way=way)
                assert (netcdf.read("r.nc").data == data.reshape(3, 12, 200, 300).sum(0)).all(), (
                    chunk,
                    way,
                )


@tap.test
def looked_up():
    """an operand that has the key's dimension is looked up by it"""
    for rng in samples.rounds(25):
        array, axis, months = random_job(rng)
        key = samples.pick(rng, ["month", "season", "yearmonth"]) if rng.random() < 0.3 else "month"
        batch.run("count", "a.nc:t", f"--by=time.{key}", "-fo", "c.nc")
        days = netcdf.read("a.nc", "time").data
        keys = {"month": months, "season": (months + 1) % 12 // 3, "yearmonth": days // 30}[key]
        counts = netcdf.read("c.nc").data.take(np.unique(keys, return_inverse=True)[1], axis)
        for way in batch.some_ways(rng):
            record = batch.run(
                "calc",
                "ismissing(t) + c",
                "t=a.nc:t",
                "c=c.nc",
                f"--by=time.{key}",
                *samples.resources(rng),
                "-fo",
                "r.nc",
                way=way,
            )
            tap.equal(
                (netcdf.cells("r.nc"), record["warnings"]),
                ((array.missing() + counts).tolist(), []),
                way,
            )


@tap.each(["NETCDF4", "NETCDF4_CLASSIC", "NETCDF3_CLASSIC", "fixed-length strings"])
def season_names(form):
    """seasons in {0} are looked up, selected and paired by their names, in any order"""
    names, values = ["DJF", "JJA", "MAM", "SON"], [0.0, 20, 10, 30]
    for path, order in (("c.nc", names), ("d.nc", ["DJF", "MAM", "JJA", "SON"])):
        if form == "fixed-length strings":
            with h5py.File(path, "w") as file:
                file["t"], file["season"] = values, np.array(order, "S5")
                file["season"].make_scale()
                file["t"].dims[0].attach_scale(file["season"])
            continue
        rows = ("season length", np.array([[*name, " "] for name in order], "S1"))
        labels = ("season", order) if form == "NETCDF4" else rows
        netcdf.write(path, {"t": ("season", values), "season": labels}, form)
    netcdf.write("a.nc", {"t": ("time", [1.0] * 4), "time": netcdf.days([0, 100, 200, 300])})
    batch.run("add", "a.nc:t", "c.nc:t", "--by=time.season", "-o", "r.nc", way=THREE)
    tap.equal(netcdf.cells("r.nc"), [1, 11, 21, 31])
    tap.equal(batch.run("sum", "c.nc:t", "--sel=season=JJA")["result"]["sum"], 20)
    batch.run("sub", "c.nc:t", "d.nc:t", "-fo", "r.nc")
    tap.equal(netcdf.cells("r.nc"), [0, 10, -10, 0])
    batch.fails(1, ["d.nc", "JJA in the first and MAM"], "sum", "[cd].nc:t", "--stack=member")


@tap.each([2000, 2003])
def daily_climatology(last_year):
    """a daily climatology with CDO's dates of {0} is looked up by month and day"""

    def write(path, dates):
        days = [(date - START).days for date in dates]
        values = [100.0 * date.month + date.day for date in dates]
        netcdf.write(path, {"t": ("time", values), "time": netcdf.days(days)})

    series = [START + datetime.timedelta(day) for day in range(-730, 1461)]
    latest = {(date.month, date.day): date for date in series if date.year <= last_year}
    write("a.nc", series)
    write("c.nc", [latest[key] for key in sorted(latest)])
    batch.run("sub", "a.nc:t", "c.nc:t", "--by=time.dayofyear", "-o", "r.nc", way=THREE)
    tap.equal(netcdf.cells("r.nc"), [0] * len(series))
    write("c.nc", series[:365])
    batch.fails(1, ["c.nc", "day 29 of month 2"], "sub", "a.nc:t", "c.nc:t", "--by=time.dayofyear")


@tap.test
def mistakes():
    """--by says what it lacks"""
    netcdf.write("a.nc", {"t": ("time", [1, 2]), "x": ("x", [1, 2]), "time": netcdf.days([0, 40])})
    netcdf.write("c.nc", {"t": ("month", [1]), "month": ("month", [1])})
    netcdf.write("m.nc", {"t": ("time", [1]), "time": netcdf.days([0], calendar="martian")})
    batch.fails(2, ["time.month"], "sum", "a.nc:t", "--by=month")
    batch.fails(2, ["week", "dayofyear"], "sum", "a.nc:t", "--by=time.week")
    batch.fails(2, ["days since"], "sum", "a.nc:x", "--by=x.month")
    batch.fails(1, ["c.nc", "month 2"], "sub", "a.nc:t", "c.nc", "--by=time.month", way=THREE)
    netcdf.write("n.nc", {"t": ("month", [1, 2]), "month": ("month", ["Jan", "Feb"])})
    batch.fails(1, ["n.nc", "must hold numbers"], "sub", "a.nc:t", "n.nc:t", "--by=time.month")
    batch.fails(1, ["martian"], "sum", "m.nc:t", "--by=time.month", way=THREE)


@tap.test
def long_chunks():
    """daily sums of chunks that are long in time decode each once, also into a compressed output"""
    data = next(samples.rounds(1)).integers(999, size=(400, 60, 90), dtype="i2")
    variables = {"t": ("time y x", data), "time": netcdf.days(np.arange(400) / 4)}
    netcdf.write("a.nc", variables, layout={"t": {"zlib": True, "chunksizes": (400, 10, 10)}})
    for options in ([], ["--compress=gzip:1"]):
        words = ["sum", "a.nc:t", "--by=time.date", "--memory=64M", "--threads=2", *options]
        record = batch.run(*words, "-fo", "r.nc", way=batch.Way("cpu"))
        assert (netcdf.read("r.nc").data == data.reshape(100, 4, 60, 90).sum(1)).all()
        tap.equal(record["plan"]["chunks_read"], 54, options)


@tap.test
def long_axis():
    """100,000 uneven steps are grouped and selected from as NumPy's dates say"""
    hours = np.cumsum(next(samples.rounds(1)).integers(1, 9, 100000))
    dates = np.datetime64("2000-01-01T00") + hours
    time = ("time", hours.astype("f8"), {"units": "hours since 2000-01-01"})
    netcdf.write("a.nc", {"t": ("time", hours), "time": time})
    months, chosen = dates.astype("M8[M]").astype(int) % 12, dates >= np.datetime64("2003")
    record = batch.run("sum", "a.nc:t", "--by=time.month", "--sel=time=2003:", way=THREE)
    tap.equal(
        record["result"]["sum"], [int(hours[chosen & (months == m)].sum()) for m in range(12)]
    )


tap.main()
