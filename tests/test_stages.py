"""Reductions within expressions. Each is what the command of its name writes, and tests of those
commands check that against fractions."""

import os
import warnings
from fractions import Fraction

import numpy as np
from support import batch, launch, netcdf, optional, oracle, samples, tap
from support.batch import Way

warnings.simplefilter("ignore", RuntimeWarning)  # xarray's, of cells without values
THREE = Way(ranks=3)
CALENDARS = ["standard", "julian", "noleap", "all_leap", "360_day"]


def write(path="a.nc", days=range(0, 1095, 5), calendar="noleap", seed=0):
    """Whole numbers, some of them missing, and a mask."""
    rng = np.random.default_rng(seed)
    data = rng.integers(1, 99, (len(days), 4, 6)).astype("f4")
    data[rng.random(data.shape) < 0.05] = -1
    variables = {
        "time": netcdf.days(days, "2001-01-01", calendar=calendar),
        "lat": ("lat", [-45.0, -15, 15, 45], {"units": "degrees_north"}),
        "lon": ("lon", 60.0 * np.arange(6), {"units": "degrees_east"}),
        "x": ("time lat lon", data, {"units": "K", "_FillValue": np.float32(-1)}),
        "land": ("lat lon", rng.integers(2, size=(4, 6)).astype("i1")),
    }
    netcdf.write(path, variables, unlimited=["time"])
    return path


def opened(path="a.nc"):
    optional.module("cftime")
    with optional.module("xarray").open_dataset(path, use_cftime=True) as file:
        return file.load().astype("f8")


def check(expected, *arguments, way=THREE):
    record = batch.run(*arguments, "-fo", "r.nc", way=way)
    got = netcdf.read("r.nc")
    values = np.where(got.missing(), np.nan, got.data)
    tap.equal(values.shape, expected.shape, arguments)
    np.testing.assert_allclose(values, expected, rtol=1e-12, atol=1e-12, err_msg=str(arguments))
    tap.equal(record["warnings"], [], arguments)
    return record


@tap.each(["sum", "mean", "min", "max", "var", "std", "count", "median"])
def as_command(name):
    """{0} in an expression is what the command writes"""
    write()
    rng = np.random.default_rng(len(name))
    forms = [("", []), (", time", ["--axis=time"]), (", -1, lat", ["--axis=-1,lat"])]
    forms += [(", time.season, lon", ["--by=time.season", "--axis=lon"])]
    forms += [(", time.year, sel='lat=0:50'", ["--by=time.year", "--sel=lat=0:50"])]
    if name in ("sum", "mean", "var", "std"):
        forms += [(", lon, weights=lon + 1", ["--axis=lon", "--weights=lon + 1"])]
    if name in ("var", "std"):
        forms += [(", time, ddof=1, min_count=208", ["--axis=time", "--ddof=1", "--min-count=208"])]
    for terms, options in forms:
        batch.run(name, "a.nc:x", *options, "-fo", "command.nc")
        for way in batch.some_ways(rng):
            batch.run("calc", f"{name}(x{terms})", "a.nc", "-fo", "r.nc", way=way)
            got, expected = netcdf.read("r.nc"), netcdf.read("command.nc")
            tap.equal(netcdf.cells("r.nc"), netcdf.cells("command.nc"), (terms, way))
            for key in ("units", "cell_methods"):
                tap.equal(got.attrs.get(key), expected.attrs.get(key), terms)


@tap.test
def unnamed_axes():
    """a result is broadcast back along the axis that it has reduced, also where none has a name"""
    for rng in samples.rounds(12):
        data = rng.integers(-99, 99, (4, 4, 4))
        oracle.Array(data).save("a.h5")
        first, second = (int(axis) for axis in rng.integers(3, size=2))
        means = data.astype(object).sum(first, keepdims=True) * Fraction(1, 4)
        expected = (data - means.astype("f8")) * data.max(second, keepdims=True)
        for way in batch.some_ways(rng):
            check(expected, "calc", f"(x - mean(x, {first})) * max(x, {second})", "a.h5", way=way)
    check(data - data.max((1, 2), keepdims=True), "calc", "x - max(max(x, 2), 1)", "a.h5")
    check(data - data.max(2, keepdims=True), "calc", "x - shift(max(x, 2), 0, 0)", "a.h5")
    check(data.sum(1).max(1), "calc", "max(sum(x, 1), 1)", "a.h5")
    check(data.sum(2) - data.sum((1, 2))[:, None], "calc", "sum(x, 2) - sum(x, 1, 2)", "a.h5")


@tap.each(CALENDARS)
def anomalies(calendar):
    """anomalies by every key are xarray's, in the calendar {0}"""
    x = opened(write(calendar=calendar, days=range(1080))).x
    rng = np.random.default_rng(len(calendar))
    time = x.time.dt
    labels = {key: getattr(time, key) for key in ("month", "season", "dayofyear", "year")}
    labels["day"] = 100 * time.month + time.day
    labels["yearmonth"] = 100 * time.year + time.month
    labels["yearseason"] = (12 * time.year + time.month) // 3
    for key, label in labels.items():
        groups = x.groupby(label.rename("label"))
        for way in batch.some_ways(rng):
            check(groups - groups.mean(), "anomaly", "a.nc:x", f"--by=time.{key}", way=way)


@tap.test
def long_lookup():
    """every back end looks a climatology up along thousands of steps, across the seam"""
    write(days=range(3650))
    x = opened().x.astype("f8").roll(lon=2, roll_coords=True).isel(lon=slice(4))
    expected = x.groupby("time.month") - x.groupby("time.month").mean()
    for way in batch.ways():
        check(expected, "anomaly", "a.nc:x", "--by=time.month", "--sel=lon=-120:60", way=way)


@tap.test
def base():
    """the base period is apart from the selection, and one without data is refused"""
    x = opened(write()).x
    climate = x.sel(time=slice("2001", "2002")).groupby("time.month").mean()
    expected = (x.groupby("time.month") - climate).sel(time="2003", lat=15)
    command = ["anomaly", "a.nc:x", "--by=time.month", "--sel=time=2003,lat=15"]
    record = check(expected, *command, "--base=2001:2002")
    tap.equal((record["stages"][0]["shape"], record["plan"]["passes"]), ([12, 1, 6], 2))
    expression = "x - mean(x, time.month, sel='time=2001:2002')"
    check(expected, "calc", expression, "a.nc", "--slice=time=146:,lat=2")
    batch.fails(1, ["--base time=1981:1990 selects nothing", "2001"], *command, "--base=1981:1990")
    batch.fails(1, ["nothing for the month 7"], *command, "--base=2001-01:2001-06")


@tap.each(
    [
        ("--sel=lat=0:50,lon=-70:70", {"lat": [2, 3], "lon": [5, 0, 1]}),
        ("--sel=lat=[45,-45],time=2002", {"lat": [3, 0], "time": slice(73, 146)}),
        ("--sel=lon=120", {"lon": [2]}),
        ("--slice=lon=::2,time=10:50", {"lon": slice(None, None, 2), "time": slice(10, 50)}),
    ]
)
def selections(case):
    """every stage works on what {0[0]} selects"""
    x = opened(write()).x.isel(case[1])
    anomaly = x - x.mean("time")
    expected = (anomaly / anomaly.std("lon").mean("lat").clip(1) + x.max()).squeeze()
    expression = "a = x - mean(x, time); a / maximum(mean(std(a, lon), lat), 1) + max(x)"
    if case[0] == "--sel=lon=120":
        expression, expected = "x - mean(x, lon) + max(x, time)", (0 * x + x.max("time")).squeeze()
    check(expected, "calc", expression, "a.nc", case[0], "--ignore-units")


@tap.test
def masks():
    """--where leaves elements out of every reduction, and may have stages itself"""
    data = opened(write())
    x = data.x.where(data.land > 0)
    check(x - x.mean(["lat", "lon"]), "anomaly", "a.nc:x", "--axis=lat,lon", "--where=land")
    check(x.mean(["lat", "lon"]) * 2, "calc", "mean(x, lat, lon) * 2", "a.nc", "--where=land")
    expected = cells("sum", "-e", "area * 1", "--where=land")
    tap.equal(cells("sum", "-e", "area * max(land)", "--where=land"), expected)
    above = data.x.where(data.x > data.x.mean("time"))
    check(above.mean("time"), "mean", "a.nc:x", "--axis=time", "--where=x > mean(x, time)")


@tap.test
def coarser_times():
    """a grouped result stays as it is, unless something beside it has finer times"""
    x = opened(write()).x
    monthly = x.resample(time="MS").mean()
    check(
        monthly.groupby("time.year").max(),
        "max",
        "-e",
        "mean(x, time.yearmonth)",
        "a.nc",
        "--by=time.year",
    )
    expected = monthly.groupby("time.year") - x.groupby("time.year").mean()
    check(expected, "calc", "mean(x, time.yearmonth) - mean(x, time.year)", "a.nc")
    expected = x.groupby("time.month") - x.groupby("time.month").mean().max("lon")
    check(expected, "calc", "x - max(mean(x, time.month), lon)", "a.nc")


@tap.test
def passes():
    """equal calls are computed once, and figures of one value share a pass"""
    x = opened(write()).x
    expected = (x - x.mean("time")) / x.std("time", ddof=1) + x.mean("time") - x.var("time")
    expression = "(x - mean(x, time)) / std(x, time, ddof=1) + mean(x,time) - var(x, time)"
    record = check(expected, "calc", expression, "a.nc", "--ignore-units")
    tap.equal((record["plan"]["passes"], len(record["inputs"])), (3, 1))


@tap.test
def series():
    """stages take a series, --vars, --each, --stack and the options that mark values"""
    parts = [
        opened(write(f"s{n}.nc", range(365 * n, 365 * n + 365, 5), seed=n)).x for n in range(2)
    ]
    x = optional.module("xarray").concat(parts, "time")
    check(x - x.mean("time"), "anomaly", "s?.nc", "--vars=x")
    marked = x.where(x != 7)
    check(marked.mean("time").max("lon"), "calc", "max(mean(x, time), lon)", "s?.nc", "--missing=7")
    batch.run("anomaly", "s?.nc:x", "--each", "-o", "out", way=THREE)
    got = netcdf.read("out/s1.nc")
    np.testing.assert_allclose(
        np.where(got.missing(), np.nan, got.data), parts[1] - parts[1].mean("time")
    )
    members = np.stack([opened(write(f"m{n}.nc", seed=n)).x for n in range(2)])
    check(
        members - np.nanmean(np.ma.masked_invalid(members), 0).filled(np.nan),
        "anomaly",
        "m?.nc:x",
        "--stack=member",
        "--axis=member",
    )


@tap.test
def output():
    """an output keeps its name, its unlimited time and one line of history"""
    write()
    batch.run("calc", "rolling_mean(mean(x, lon), time, 3)", "a.nc", "-fo", "r.nc", way=THREE)
    with optional.module("netCDF4").Dataset("r.nc") as file:
        tap.equal((file["x"].dimensions, file["x"].units), (("time", "lat"), "K"))
        tap.equal(
            file["x"].cell_methods, "longitude: mean time: mean (comment: rolling over 3 steps)"
        )
        assert file.dimensions["time"].isunlimited() and file.history.count("cudist") == 1
    batch.fails(1, ["r.nc exists"], "anomaly", "a.nc:x", "-o", "r.nc")
    batch.fails(1, ["also an input"], "calc", "mean(x, time)", "a.nc", "-fo", "a.nc")


@tap.test
def large_result():
    """a result that does not fit lies in TMPDIR without a name, and a missing folder is named"""
    data = np.random.default_rng(3).integers(99, size=(2, 600, 1000)).astype("f4")
    oracle.Array(data).save("a.h5")
    os.mkdir("scratch")
    command = ["sum", "-e", "abs(x - mean(x, 0))", "a.h5", "--memory=4M"]
    for ranks in (None, 3):
        record = launch.record(*command, ranks=ranks, env={"TMPDIR": os.path.abspath("scratch")})
        tap.equal(record["result"]["sum"], abs(data[0] - data[1]).sum(dtype="f8"))
        tap.equal(record["stages"][0]["kept_in"], "file")
        assert not [name for name in os.listdir("scratch") if "cudist" in name]
    if "Open MPI v4" in record["environment"]["mpi"]:
        done = launch.execute(launch.command(*command), env={"TMPDIR": "a.h5"})
        launch.check_failure(done, 1, "a.h5/cudist-stage")


@tap.test
def small_functions():
    """index, sign and isinf are NumPy's"""
    data = np.array([[-2.5, -0.0, np.inf], [np.nan, 3, -np.inf]], "f4")
    oracle.Array(data).save("a.h5")
    oracle.Array(np.array([0, 200], "u1")).save("b.h5")
    for way in batch.ways():
        check(np.sign(data), "calc", "sign(x)", "a.h5", way=way)
        check(np.array([0, 1]), "calc", "sign(x)", "b.h5", way=way)
        check(np.isinf(data) + np.arange(3), "calc", "isinf(x) + index(1)", "a.h5", way=way)
    check(
        (np.isinf(data) + np.arange(3))[:, 1:],
        "calc",
        "isinf(x) + index(1)",
        "a.h5",
        "--slice=:,1:",
    )


@tap.each(
    [
        ("mean(x, depth)", "no dimension 'depth'"),
        ("mean(x, time.week)", "yearseason"),
        ("max(x, land)", "maximum(a, b)"),
        ("mean(x, time, ddof=1)", "it takes weights"),
        ("mean(x, time, sel='lat=0:9)", "closing quote"),
        ("quantile(x, time, 0.9)", "q="),
        ("mean(x, weights=x, weights=3)", "one weights="),
        ("a = x; a[0]", "cannot be indexed"),
        ("a = x; a;", "only a step"),
        ("+".join(f"mean(x + {n}, time) + max(x, time)" for n in range(33)), "at most 32 stages"),
    ]
)
def mistakes(case):
    """a mistake is refused with its place and the words: {0[1]}"""
    write()
    batch.fails(2, [case[1], "<HERE>"], "calc", case[0], "a.nc", "-o", "never.nc", way=THREE)


def cells(*arguments):
    record = batch.run(*arguments, "a.nc", "-fo", "r.nc", way=THREE)
    tap.equal(record["warnings"], [], arguments)
    return netcdf.cells("r.nc")


@tap.each(["--sel=lon=[0,60,240]", "--slice=lat=2::-1", "--sel=lat=15,time=[2001-01,2001-04]"])
def measures_beside_results(option):
    """under {0}, a result's area, duration and indices are those in the whole input"""
    write()
    for early, late in [
        ("sum(max(x * area, time))", "sum(max(x, time) * area)"),
        ("sum(max(x * duration, lon))", "sum(max(x, lon) * duration)"),
        (
            "sum(max(x + index(time) * index(lon), lat))",
            "sum(max(x, lat) + index(time) * index(lon))",
        ),
    ]:
        tap.equal(cells("calc", late, option), cells("calc", early, option), late)
    for axes in ([], ["--axis=lon"]):
        plain = batch.run("argmax", "a.nc:x", option, *axes)["result"]
        tap.equal(
            batch.run("argmax", "-e", "shift(x, time, 0)", "a.nc", option, *axes)["result"], plain
        )


@tap.test
def durations_of_groups():
    """a group lasts as long as its selected steps"""
    write(days=range(1095))
    expression = "0 * max(x, time.year, lat, lon) + duration / 86400"
    tap.equal(cells("calc", expression, "--sel=time.season=JJA"), [92] * 3)
    tap.equal(cells("calc", expression, "--sel=time=2001-12:2003-01"), [31, 365, 31])


@tap.test
def windows_over_groups():
    """a window over groups reads beyond --sel, and a short first or last group is no gap"""
    write(days=range(1095))
    months = "rolling_mean(mean(x, time.yearmonth), time, 3, min_count=1)"
    whole = cells("calc", months)
    tap.equal(cells("calc", months, "--sel=time=2002"), whole[12:24])
    tap.equal(cells("calc", months, "--slice=time=365:1095")[2:], whole[14:])
    tap.equal(len(cells("calc", "diff(mean(x, time.yearseason), time)")), 13)
    index = "m = mean(x, lat, lon); rolling_mean(m - mean(m, time.month), time, 3)"
    tap.equal(cells("calc", index, "--sel=time.month=2")[:28], cells("calc", index)[31:59])


@tap.test
def keys_beside_keys():
    """two results of one key are paired by it, and a key that is too fine is refused"""
    x = opened(write()).x
    july, may = (x[x.time.dt.month == month].groupby("time.year").mean() for month in (7, 5))
    expression = "mean(x, time.year, sel='time.month=7') - mean(x, time.year, sel='time.month=5')"
    check(july - may, "calc", expression, "a.nc")
    batch.fails(2, ["too coarse"], "calc", "mean(x, time.year) - mean(x, time.month)", "a.nc")
    batch.fails(2, ["too coarse"], "mean", "-e", "sum(x, time.year)", "a.nc", "--by=time.month")


@tap.test
def misleading():
    """a sum is not converted to a scale with another zero, nor are days shifted onto each other"""
    write(days=range(60))
    batch.fails(1, ["different zeros"], "calc", "cumsum(x, time)", "a.nc", "--to-units=degC")
    batch.fails(1, ["months differ"], "sum", "a.nc:x", "--shift=time=1month")
    doubling = "a = mean(x, time.date);" + 40 * "a = shift(a, time, 1) + shift(a, time, 2);"
    batch.fails(2, ["at most 32 stages"], "calc", doubling + "a", "a.nc", "--where=land")


@tap.test
def stray_selections():
    """a selection that no stage can apply is refused"""
    write()
    batch.fails(2, ["no dimension 'depth'"], "calc", "mean(x, time)", "a.nc", "--sel=depth=1")
    batch.fails(2, ["must name its axes"], "calc", "mean(x, time)", "a.nc", "--slice=0:9")
    batch.fails(2, ["no input has times"], "calc", "mean(x, time)", "a.nc", "--shift=day=1h")


tap.main()
