"""The everyday jobs beside CDO and xarray, and those tools' reading of cudist's outputs."""

import glob
import shutil
import warnings

import numpy as np
from support import batch, corpus, launch, netcdf, optional, samples, tap

THREE = batch.Way(ranks=3)


def tool(*words, env=None, quiet=True):
    """It must succeed, and if `quiet` without a warning."""
    if not shutil.which(words[0]):
        raise tap.Skip(f"{words[0]} is not installed")
    done = launch.execute(launch.words(*words), env=env)
    said = done.stdout + done.stderr
    assert done.returncode == 0 and not (quiet and "warning" in said.lower()), said
    return done.stdout


def cdo(*words):
    tool("cdo", "-L", "-O", "-f", "nc4", "-b", "F64", "--double", *words, "cdo.nc")
    return values("cdo.nc")


def values(path, name="tas"):
    with optional.module("netCDF4").Dataset(path) as file:
        return file[name][:].astype("f8").filled(np.nan)


def cudist(*words, output="r.nc"):
    tap.equal(batch.run(*words, "-fo", f"{output}:/tas", way=THREE)["warnings"], [])
    return values(output)


def agree(ours, *theirs, tolerance=1e-9):
    for other in theirs:
        np.testing.assert_allclose(np.squeeze(ours), np.squeeze(other), rtol=0, atol=tolerance)


def edges(first, last, count):
    sides = np.linspace(first, last, count + 1)
    return (sides[:-1] + sides[1:]) / 2, np.stack([sides[:-1], sides[1:]], 1)


def curvilinear_grid():
    """Rows of unequal height, so that a mean without the bounds is plainly wrong."""
    lat_sides, (lon, lon_bounds) = np.array([-80.0, -70, -10, 30, 40]), edges(0, 360, 6)
    low, high = (np.repeat(side[:, None], 6, 1) for side in (lat_sides[:-1], lat_sides[1:]))
    return (
        "j i",
        {"coordinates": "lat lon", "cell_measures": "area: area"},
        {
            "lat": (
                "j i",
                (low + high) / 2,
                {"units": "degrees_north", "standard_name": "latitude", "bounds": "lat_bnds"},
            ),
            "lon": (
                "j i",
                np.tile(lon, (4, 1)),
                {"units": "degrees_east", "standard_name": "longitude", "bounds": "lon_bnds"},
            ),
            "lat_bnds": ("j i vertex", np.stack([low, low, high, high], 2)),
            "lon_bnds": ("j i vertex", np.tile(lon_bounds[:, [0, 1, 1, 0]], (4, 1, 1))),
            "area": ("j i", (high - low) * 1e10, {"units": "m2", "standard_name": "cell_area"}),
        },
    )


def regular_grid():
    (lat, lat_bounds), (lon, lon_bounds) = edges(-90, 90, 4), edges(0, 360, 6)
    return (
        "lat lon",
        {},
        {
            "lat": ("lat", lat, {"units": "degrees_north", "bounds": "lat_bnds"}),
            "lat_bnds": ("lat bnds", lat_bounds),
            "lon": ("lon", lon, {"units": "degrees_east", "bounds": "lon_bnds"}),
            "lon_bnds": ("lon bnds", lon_bounds),
        },
    )


def generate(grid, prefix="f", seed=0):
    """Three years, in a file each, with some land."""
    rng, (axes, attrs, variables) = np.random.default_rng([samples.SEED, seed]), grid()
    for year in range(3):
        time, bounds = edges(0, 360, 24)
        data = (280 + 10 * rng.standard_normal((24, 4, 6)) + 9 * np.arange(4)[:, None]).astype("f4")
        data[:, 1, 2] = 1e20
        own = {
            "tas": (f"time {axes}", data, {"units": "K", "_FillValue": np.float32(1e20), **attrs}),
            "time": netcdf.days(
                time, f"{2000 + year}-01-01", calendar="360_day", bounds="time_bnds"
            ),
            "time_bnds": ("time bnds", bounds),
        }
        netcdf.write(
            f"{prefix}{year}.nc",
            {**own, **variables},
            unlimited=["time"],
            attrs={"Conventions": "CF-1.8", "title": "A model"},
            layout={"tas": {"zlib": True}},
        )
    return f"{prefix}?.nc"


def open_with_xarray(paths, **options):
    optional.module("dask")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning), warnings.simplefilter("error", RuntimeWarning)
        return optional.module("xarray").open_mfdataset(paths, use_cftime=True, **options).load()


SERIES = {
    "a regular grid": lambda: (generate(regular_grid), []),
    "a curvilinear grid": lambda: (generate(curvilinear_grid), []),
    "EC-Earth": lambda: (f"{corpus.path('../series/ec-earth')}/*.nc", []),
    "HadGEM2": lambda: (f"{corpus.path('../series/hadgem2')}/*.nc", ["--overlap=first"]),
}


@tap.each(SERIES)
def jobs(name):
    """time mean, climatology, anomalies and yearly means agree with CDO and xarray on {0}"""
    pattern, options = SERIES[name]()
    files, operand = sorted(glob.glob(pattern)), [f"{pattern}:tas", *options]
    tool("cdo", "-s", "mergetime", *files, "all.nc", env={"SKIP_SAME_TIME": "1"}, quiet=False)
    tas = (
        open_with_xarray(files, combine="nested", concat_dim="time", data_vars="minimal")
        .tas.drop_duplicates("time")
        .astype("f8")
    )
    months = tas.groupby("time.month")
    agree(cudist("mean", *operand, "--axis=time"), cdo("timmean", "all.nc"), tas.mean("time"))
    agree(
        cudist("mean", *operand, "--by=time.year"),
        cdo("yearmean", "all.nc"),
        tas.groupby("time.year").mean(),
    )
    climatology = cudist("mean", *operand, "--by=time.month", output="c.nc")
    agree(climatology, months.mean())
    agree(np.sort(climatology, 0), np.sort(cdo("ymonmean", "all.nc"), 0))
    shutil.copy("cdo.nc", "cdo-c.nc")
    anomalies = cudist("sub", *operand, "c.nc", "--by=time.month")
    agree(
        anomalies,
        cdo("ymonsub", "all.nc", "cdo-c.nc"),
        months - months.mean(),
        cudist("sub", *operand, "cdo-c.nc", "--by=time.month"),
    )


@tap.test
def ensemble():
    """the spread of an ensemble agrees with CDO and xarray"""
    for member in range(4):
        generate(regular_grid, f"m{member}_", member)
    files = sorted(glob.glob("m?_0.nc"))
    tas = open_with_xarray(files, combine="nested", concat_dim="member").tas.astype("f8")
    agree(
        cudist("std", "m?_0.nc:tas", "--stack=member", "--axis=member"),
        cdo("ensstd", *files),
        tas.std("member", skipna=False),
    )
    tap.equal(tool("cdo", "-s", "ntime", "r.nc").strip(), "24")


@tap.each(["a regular grid", "a curvilinear grid"])
def taken_further(name):
    """CDO, ncrcat and xarray take the outputs for {0}"""
    SERIES[name]()
    for options in ([], ["--keep-dims"], ["--by=time.year"], ["--by=time.year", "--compress=gzip"]):
        outputs = [f"r{year}.nc" for year in range(3)]
        means = [
            cudist("mean", f"f{year}.nc:tas", "--axis=time", *options, output=outputs[year])
            for year in range(3)
        ]
        agree(cdo("fldmean", "r0.nc"), cdo("fldmean", "-timmean", "f0.nc"))
        agree(cdo("remapcon,r4x2", "r0.nc"), cdo("remapcon,r4x2", "-timmean", "f0.nc"))
        dates = [tool("cdo", "-s", "showdate", output).strip() for output in outputs]
        tap.equal(dates, ["2000-07-01", "2001-07-01", "2002-07-01"])
        agree(cudist("add", "r?.nc", "0", output="joined.nc"), means)
        joined = open_with_xarray(
            outputs, **({} if options else {"combine": "nested", "concat_dim": "time"})
        )
        agree(joined.tas, means)
        tap.equal(
            (joined.title, joined.tas.cell_methods, "time_bnds" in joined),
            ("A model", "time: mean", True),
        )
        if options:
            agree(cdo("mergetime", *outputs), means)
            tap.equal(tool("cdo", "-s", "showdate", "cdo.nc").split(), dates)
            tool("ncrcat", "-O", *outputs, "joined.nc")
            agree(values("joined.nc"), means)
    shifted = [cudist("sub", f"f{year}.nc:tas", "1", output=outputs[year]) for year in range(3)]
    tool("ncrcat", "-O", *outputs, "joined.nc")
    agree(values("joined.nc"), np.concatenate(shifted), cdo("mergetime", *outputs))


@tap.test
def new_axes():
    """CDO takes a climatology and quantiles of a variable that has a height"""
    path = corpus.path("xclim-testdata/tas_Amon_CanESM2_rcp85_r1i1p1_200701-200712.nc")
    cudist("mean", f"{path}:tas", "--by=time.month")
    # CDO warns of the file's own bounds.
    tool("cdo", "selname,tas", path, "tas.nc", quiet=False)
    agree(np.sort(cdo("fldmean", "r.nc"), 0), np.sort(cdo("fldmean", "tas.nc"), 0))
    cudist("quantile", f"{path}:tas", "--q=0,1", "--axis=time")
    agree(cdo("fldmean", "r.nc")[1], cdo("fldmean", "-timmax", "tas.nc"))
    cudist("quantile", f"{path}:tas", "--q=0.95", "--axis=time")
    assert (
        netcdf.read("r.nc", "tas")
        .attrs["cell_methods"]
        .endswith("time: quantile (comment: q=0.95)")
    )


@tap.test
def formula():
    """a vertical coordinate keeps the terms of its formula, or loses the formula"""
    variables = {
        "t": ("time lev x", np.ones((2, 3, 4))),
        "lev": ("lev", [0.9, 0.5, 0.1], {"formula_terms": "sigma: lev ps: ps ptop: top"}),
        "ps": ("time x", np.arange(8.0).reshape(2, 4)),
        "top": ("", 5.0),
        "time": netcdf.days([0, 1]),
    }
    netcdf.write("a.nc", variables)
    batch.run("add", "a.nc:t", "1", "--slice=x=1:3", "-o", "r.nc")
    tap.equal(
        (
            netcdf.read("r.nc", "lev").attrs["formula_terms"],
            netcdf.cells("r.nc", "ps"),
            netcdf.cells("r.nc", "top"),
        ),
        ("sigma: lev ps: ps ptop: top", [[1, 2], [5, 6]], 5),
    )
    tap.equal(batch.run("sum", "r.nc")["inputs"][0]["dataset"], "/t")
    batch.run("mean", "a.nc:t", "--axis=time", "-fo", "r.nc")
    assert "formula_terms" not in netcdf.read("r.nc", "lev").attrs


tap.main()
