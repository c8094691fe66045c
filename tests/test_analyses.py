"""Whole analyses in one command, against CDO or xarray, with their selections and measures."""

import csv
import shutil

import numpy as np
from support import batch, launch, netcdf, optional, tap
from support.batch import Way

THREE = Way(ranks=3)
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}


def cdo(*arguments):
    if not shutil.which("cdo"):
        raise tap.Skip("cdo is not installed")
    launch.output(["cdo", "-L", "-s", "-O", "-b", "F64", *arguments, "cdo.nc"])
    return values_of("cdo.nc")


def values_of(path, name=None):
    """The last variable with the most axes, with NaN for what is missing."""
    with optional.module("netCDF4").Dataset(path) as file:
        fields = [v for v in file.variables.values() if "bnds" not in v.name]
        variable = file[name] if name else max(reversed(fields), key=lambda v: v.ndim)
        return np.ma.filled(variable[...].astype("f8"), np.nan)


def cudist(*arguments, name=None):
    record = batch.run(*arguments, "-fo", "r.nc", way=THREE)
    tap.equal(record["warnings"], [])
    array = netcdf.read("r.nc", name)
    return np.where(array.missing(), np.nan, array.data)


def close(got, expected, tolerance=1e-9):
    got, expected = np.squeeze(got), np.squeeze(expected)
    tap.equal(got.shape, expected.shape)
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance)


def fields(path, days, lat=range(-75, 76, 30), lon=range(0, 360, 45), seed=0):
    rng = np.random.default_rng(seed)
    shape = (len(days), len(lat), len(lon))
    variables = {
        "time": netcdf.days(days, "2001-01-01", calendar="standard"),
        "lat": ("lat", np.array(lat, "f8"), NORTH),
        "lon": ("lon", np.array(lon, "f8"), EAST),
        "x": ("time lat lon", rng.gamma(0.5, 4, shape).astype("f4"), {"units": "mm"}),
    }
    netcdf.write(path, variables, unlimited=["time"])
    with optional.module("xarray").open_dataset(path) as file:
        return file.x.load().astype("f8")


def daily(**options):
    return fields("a.nc", np.arange(1461) + 0.5, **options)


def monthly(path="a.nc", **options):
    starts = np.arange("2001-01", "2007-01", dtype="M8[M]").astype("M8[D]")
    return fields(path, (starts - starts[0]).astype(int) + 14, **options)


@tap.test
def anomalies():
    """anomalies against a base period are those of cdo ymonsub, which also takes the climatology"""
    daily()
    got = cudist("anomaly", "a.nc:x", "--by=time.month", "--base=2001:2002")
    close(got, cdo("ymonsub", "a.nc", "-ymonmean", "-selyear,2001/2002", "a.nc"), 1e-6)
    for key, operator in [("month", "ymonsub"), ("day", "ydaysub")]:
        batch.run("mean", "a.nc:x", f"--by=time.{key}", "-fo", "clim.nc")
        close(
            cudist("anomaly", "a.nc:x", f"--by=time.{key}"), cdo(operator, "a.nc", "clim.nc"), 1e-6
        )


@tap.test
def nino():
    """Niño 3.4 is a dated CSV"""
    x = monthly(lat=range(-10, 11, 2), lon=range(180, 260, 5)).sel(
        lat=slice(-5, 5), lon=slice(190, 240)
    )
    means = x.weighted(np.cos(np.radians(x.lat))).mean(["lat", "lon"]).groupby("time.month")
    expected = (means - means.mean()).rolling(time=5).mean()
    expression = (
        "m = mean(x, lat, lon, weights=area); rolling_mean(m - mean(m, time.month), time, 5)"
    )
    batch.run("calc", expression, "a.nc", "--sel=lat=-5:5,lon=190:240", "-o", "n.csv", way=THREE)
    with open("n.csv") as file:
        rows = list(csv.DictReader(file))
    tap.equal([row["time"] for row in rows], x.time.dt.strftime("%F").values.tolist())
    close([float(row["x"] or "nan") for row in rows], expected)


@tap.test
def trend():
    """a trend map and a detrended field are those of cdo trend and detrend"""
    daily()
    expected = cdo("detrend", "a.nc")
    detrend = "t = time - mean(time, time); a = x - mean(x, time); "
    detrend += "a - t * mean(t*a, time) / mean(t*t, time)"
    close(cudist("calc", detrend, "a.nc"), expected, 1e-5)
    close(
        cudist("trend", "a.nc:x", name="slope"), 365.2425 * cdo("trend", "a.nc", "first.nc"), 1e-6
    )


@tap.test
def correlation():
    """a correlation map with an index is xarray's"""
    x = monthly()
    index = x.sel(lat=slice(-20, 20)).mean(["lat", "lon"])
    got = cudist("corr", "a.nc:x", "-e", "mean(x, lat, lon, sel='lat=-20:20')", "--axis=time")
    close(got, optional.module("xarray").corr(x, index, "time"))


@tap.test
def winters():
    """winter means are those of cdo seasmean, and the short first and last ones are named"""
    daily()
    command = ["mean", "a.nc:x", "--sel=time.season=DJF", "--by=time.yearseason"]
    close(cudist(*command), cdo("-selseason,DJF", "-seasmean", "a.nc"), 1e-6)
    text = launch.text(*command)
    assert (
        "first season, 2001-DJF, has only 2" in text and "last season, 2005-DJF, has only 1" in text
    )


@tap.test
def weighted_years():
    """yearly means weighted by the months' lengths are those of cdo yearmonmean"""
    monthly()
    close(
        cudist("mean", "a.nc:x", "--by=time.year", "--weights=duration"),
        cdo("yearmonmean", "a.nc"),
        1e-6,
    )
    shutil.copy("r.nc", "years.nc")
    close(cudist("calc", "duration / 86400", "years.nc"), [365, 365, 365, 366, 365, 365])
    x = daily()
    got = cudist(
        "mean", "-e", "mean(x, time.yearmonth)", "a.nc", "--by=time.year", "--weights=duration"
    )
    close(got, x.groupby("time.year").mean())


@tap.test
def daily_totals():
    """daily totals of hours that are stamped at their end are those of cdo shifttime and daysum"""
    fields("a.nc", np.arange(1, 73) / 24)
    got = cudist("sum", "a.nc:x", "--shift=time=-1h", "--by=time.date")
    close(got, cdo("daysum", "-shifttime,-1hour", "a.nc"), 1e-6)
    cudist("calc", "x", "a.nc", "--shift=time=1d")
    close(netcdf.read("r.nc", "time").data, 1 + np.arange(1, 73) / 24)


@tap.test
def deaccumulated():
    """de-accumulated precipitation is that of cdo deltat"""
    daily()
    close(cudist("calc", "diff(x, time)", "a.nc")[1:], cdo("deltat", "a.nc"), 1e-6)


@tap.test
def rx5day():
    """Rx5day is xarray's"""
    x = daily()
    got = cudist("max", "-e", "rolling_sum(x, time, 5)", "a.nc", "--by=time.year")
    close(got, x.rolling(time=5).sum().groupby("time.year").max())


@tap.test
def dry_spell():
    """the longest dry spell is that of cdo eca_cdd"""
    daily()
    got = cudist("max", "-e", "run_length(x < 1, time)", "a.nc", "--axis=time", "--sel=time=2002")
    cdo("eca_cdd", "-selyear,2002", "a.nc")
    close(got, values_of("cdo.nc", "consecutive_dry_days_index_per_time_period"))


@tap.test
def above_percentile():
    """the days above each calendar day's 90th percentile are xarray's"""
    x = daily(lat=[0, 10], lon=[0, 10])
    days = x.groupby((100 * x.time.dt.month + x.time.dt.day).rename("label"))
    got = cudist("sum", "-e", "x > quantile(x, time.day, q=0.9)", "a.nc", "--by=time.year")
    close(got, (days > days.quantile(0.9)).groupby("time.year").sum())


def curvilinear(with_bounds):
    """A grid of 2 degrees, turned by 30."""

    def turned(y, x):
        y, x, tilt = np.radians(y), np.radians(x), np.radians(30)
        u, v, w = np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)
        u, w = u * np.cos(tilt) - w * np.sin(tilt), u * np.sin(tilt) + w * np.cos(tilt)
        return np.degrees(np.arcsin(w)), np.degrees(np.arctan2(v, u))

    y, x = np.meshgrid(np.arange(-20, 21, 2.0), np.arange(-30, 31, 2.0), indexing="ij")
    lat, lon = turned(y, x)
    corners = turned(y[..., None] + [-1, -1, 1, 1], x[..., None] + [-1, 1, 1, -1])
    variables = {
        "time": netcdf.days([0, 1]),
        "nav_lat": ("y x", lat, {**NORTH, **({"bounds": "lat_bnds"} if with_bounds else {})}),
        "nav_lon": ("y x", lon, {**EAST, **({"bounds": "lon_bnds"} if with_bounds else {})}),
        "t": ("time y x", np.stack([lat, lon]), {"coordinates": "nav_lat nav_lon"}),
    }
    if with_bounds:
        variables |= {"lat_bnds": ("y x nv", corners[0]), "lon_bnds": ("y x nv", corners[1])}
    netcdf.write("a.nc", variables)
    return lat, lon


@tap.test
def station():
    """a station's series is that of the nearest point, on a regular or a curvilinear grid"""
    x = monthly()
    command = ["calc", "x", "a.nc", "--sel=lat=48.1,lon=-11.6"]
    close(cudist(*command, "--nearest"), x.sel(lat=45, lon=0))
    assert "the nearest to lon=-11.6 is 0" in launch.text(*command, "--nearest")
    batch.fails(1, ["nearest value is 45"], *command)
    curvilinear(True)
    expected = cdo("remapnn,lon=12.3_lat=41.9", "a.nc")
    close(cudist("calc", "t", "a.nc", "--sel=lat=41.9,lon=12.3", "--nearest"), expected)
    close(
        cudist("calc", "cumsum(t, time)", "a.nc", "--sel=lat=41.9,lon=12.3", "--nearest"),
        expected.cumsum(),
    )
    batch.run("copy", "a.nc", "--sel=lat=41.9,lon=12.3", "--nearest", "-fo", "copy.nc")
    close(values_of("copy.nc", "t"), expected)
    batch.fails(1, ["outside its grid"], "sum", "a.nc:t", "--sel=lat=-60,lon=100", "--nearest")


@tap.each(
    [
        ("lat=[45,-15]", lambda x: x.sel(lat=[45, -15])),
        ("time.month=11:2", lambda x: x[x.time.dt.month.isin([11, 12, 1, 2])]),
        ("time.month=[7,1],time=2002:2003", lambda x: x[[12, 18, 24, 30]]),
        ("time=[2004-02,2001]", lambda x: x[[*range(12), 37]]),
    ]
)
def lists(case):
    """--sel {0[0]} is xarray's, in a computation and in a copy"""
    expected = case[1](monthly())
    close(cudist("calc", "x", "a.nc", "--sel", case[0]), expected)
    close(cudist("copy", "a.nc", "--sel", case[0], name="x"), expected)
    batch.fails(1, ["lacks 10"], "sum", "a.nc:x", "--sel=lat=[45,10]")
    batch.fails(2, ["13"], "sum", "a.nc:x", "--sel=time.month=13")


@tap.test
def simulation_and_detector():
    """a Reynolds stress and a flat-field correction are xarray's"""
    xarray, rng = optional.module("xarray"), np.random.default_rng(4)
    names = ("u", "v", "raw", "dark", "flat")
    data = xarray.Dataset(
        {n: (("t", "y", "x"), k + rng.random((9, 5, 5))) for k, n in enumerate(names)}
    )
    data.to_netcdf("a.nc")
    stress = xarray.cov(data.u, data.v, "t", ddof=0)
    close(cudist("cov", "a.nc:u", "a.nc:v", "--axis=t"), stress)
    close(cudist("mean", "-e", "(u - mean(u, t)) * (v - mean(v, t))", "a.nc", "--axis=t"), stress)
    gain = data.flat.mean("t") - data.dark.mean("t")
    got = cudist(
        "calc", "d = mean(dark, 0); g = mean(flat, 0) - d; (raw - d) / g * mean(g)", "a.nc"
    )
    close(got, (data.raw - data.dark.mean("t")) / gain * gain.mean())


@tap.test
def scores():
    """a latitude-weighted RMSE and anomaly correlation are xarray's"""
    f, o = monthly("f.nc", seed=1), monthly("o.nc", seed=2)

    def mean(values):
        return values.weighted(np.cos(np.radians(f.lat))).mean(["lat", "lon"])

    files = ["f=f.nc:x", "o=o.nc:x"]
    got = cudist("calc", "sqrt(mean((f - o)**2, lat, lon, weights=area))", *files)
    close(got, np.sqrt(mean((f - o) ** 2)), 1e-6)
    climate = o.groupby("time.month").mean()
    a, b = f.groupby("time.month") - climate, o.groupby("time.month") - climate
    expression = (
        "c = mean(o, time.month); a = f - c; b = o - c; sum(a*b*area, lat, lon)"
        " / sqrt(sum(a*a*area, lat, lon) * sum(b*b*area, lat, lon))"
    )
    close(cudist("calc", expression, *files), mean(a * b) / np.sqrt(mean(a * a) * mean(b * b)))


@tap.each(["r120x60", "r144x73", "global_1", "t42grid"])
def regular_areas(grid):
    """the areas of the grid {0} are those of cdo gridarea, to a thousandth"""
    cdo("-f", "nc", "-setname,x", f"-random,{grid}")
    shutil.copy("cdo.nc", "a.nc")
    expected = cdo("gridarea", "a.nc")
    close(cudist("calc", "area", "a.nc") / expected, np.ones_like(expected), 1e-3 / 2)
    close(cudist("mean", "a.nc:x", "--weights=area"), cdo("fldmean", "a.nc"), 1e-5)


@tap.test
def curvilinear_areas():
    """so are those of a curvilinear grid, from its bounds or its neighbours, for any selection"""
    curvilinear(True)
    expected = cdo("gridarea", "a.nc")
    close(cudist("calc", "area", "a.nc"), expected)
    curvilinear(False)
    whole = cudist("calc", "area", "a.nc")
    close(whole / expected, np.ones_like(expected), 1e-3)
    close(cudist("calc", "area", "a.nc", "--slice=y=3:9:2,x=::-1"), whole[3:9:2, ::-1])


@tap.test
def stated_areas():
    """a variable called area comes first, then that of cell_measures, and a doubt is refused"""
    grid = {"lat": ("lat", [0.0, 10, 80], NORTH), "x": ("lat", [1.0, 2, 3])}
    netcdf.write("a.nc", grid)
    batch.fails(1, ["no bounds", "steps jump"], "sum", "a.nc:x", "--weights=area")
    grid |= {"x": (*grid["x"], {"cell_measures": "area: cells"}), "cells": ("lat", [1.0, 10, 100])}
    tap.equal(cudist("sum", netcdf.write("a.nc", grid) + ":x", "--weights=area"), 321)
    grid |= {"area": ("lat", [1.0, 1, 1])}
    tap.equal(cudist("sum", netcdf.write("a.nc", grid) + ":x", "--weights=area"), 6)
    batch.fails(2, ["needs an input that has times"], "sum", "a.nc:x", "--weights=duration")


@tap.test
def durations():
    """a duration comes of bounds or of even steps, and uneven steps without bounds are refused"""
    x = ("time", [1.0, 1, 1])
    bounded = {
        "time": netcdf.days([1, 3, 9], bounds="b"),
        "b": ("time n", [[0.0, 2], [2, 5], [5, 12]]),
    }
    close(
        cudist("calc", "x * duration", netcdf.write("a.nc", {**bounded, "x": x})) / 86400, [2, 3, 7]
    )
    netcdf.write("a.nc", {"time": netcdf.days([0, 0.25, 1]), "x": x})
    close(cudist("calc", "duration", "a.nc"), [21600] * 3)
    netcdf.write("a.nc", {"time": netcdf.days([0, 2, 5]), "x": x})
    batch.fails(1, ["neither evenly spaced"], "calc", "duration", "a.nc")


@tap.test
def hint():
    """a mean over latitudes without weights names --weights area"""
    monthly()
    assert "--weights area" in launch.text("mean", "a.nc:x")
    assert (
        "--weights area"
        in launch.execute(launch.command("mean", "a.nc:x", "--axis=lat", "-o", "-")).stderr
    )
    for options in (["--axis=time"], ["--weights=area"], ["--sel=lat=15"]):
        assert "notes" not in batch.run("mean", "a.nc:x", *options)


tap.main()
