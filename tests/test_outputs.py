"""gen, and what written files hold beside their values."""

import math
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
from support import batch, corpus, launch, netcdf, optional, oracle, tap
from support.oracle import Array

PATTERNS = ["uniform", "normal", "ramp", "constant", "ill-conditioned"]


def generate(*options, way=batch.Way()):
    record = batch.run("gen", "-f", "g.h5", *options, way=way)
    with h5py.File("g.h5") as file:
        data = file["result"][()]
    tap.equal(record["result"]["sum"], oracle.large_sum(data))
    return data


def need_xarray():
    optional.module("netCDF4")
    return optional.module("xarray")


@tap.each(PATTERNS)
def any_ranks(pattern):
    """the {0} pattern is the same for any ranks, back end and layout"""
    for dtype in ("float64", "int16"):
        options = ["--shape", "301x333", "--pattern", pattern, "--dtype", dtype]
        first = generate(*options)
        for way in [way for way in batch.ways() if not way.simd]:
            layout = ["--chunks=50x70", "--compress=gzip"] if way.ranks % 2 else []
            assert generate(*options, *layout, way=way).tobytes() == first.tobytes(), way


@tap.test
def pattern_values():
    """the patterns have the values that the manual gives"""
    n = 200001
    shape = ["--shape", n, "--pattern"]
    assert np.array_equal(generate(*shape, "ramp"), np.arange(n))
    assert np.array_equal(generate(*shape, "ramp", "--dtype=int8"), np.arange(n) % 128)
    assert (generate(*shape, "constant", "--dtype=float32") == 1).all()
    uniform, normal = generate(*shape, "uniform"), generate(*shape, "normal")
    assert 0 <= uniform.min() and uniform.max() < 1 and abs(uniform.mean() - 0.5) < 0.005
    assert abs(normal.mean()) < 0.01 and abs((abs(normal) < 1).mean() - 0.6827) < 0.005
    assert not np.array_equal(uniform, generate(*shape, "uniform", "--seed=1"))
    hard = generate(*shape, "ill-conditioned")
    assert math.fsum(hard) == 2 * (n // 4) + 1 != hard.sum()


@tap.test
def same_bytes():
    """one command writes the same file, byte for byte, on 1 and 3 ranks"""
    files = []
    for ranks in (1, 3):
        batch.run("gen", "-f", "g.h5", "--shape=500x500", way=batch.Way(ranks=ranks))
        files.append(Path("g.h5").read_bytes())
    assert files[0] == files[1]


@tap.test
def layout():
    """outputs have the chunks, filters, name and history that were asked for"""
    batch.run("gen", "g:1.h5:/a b/é", "--shape=90x90", "--chunks=40x50", "--compress=gzip:7")
    with h5py.File("g:1.h5") as file:
        data = file["a b/é"]
        tap.equal((data.chunks, data.compression, data.compression_opts), ((40, 50), "gzip", 7))
        assert b"--shape=90x90" in file.attrs["history"] and b"cudist " in file.attrs["source"]


@tap.test
def existing():
    """an output replaces a file only with --force, and never an input under any name"""
    Array(np.ones(4)).save("a.h5")
    before, three = Path("a.h5").read_bytes(), batch.Way(ranks=3)
    os.symlink("a.h5", "soft.h5"), os.link("a.h5", "hard.h5")
    batch.fails(1, ["a.h5 exists", "--force"], "gen", "a.h5", "--shape=1", way=three)
    for name in ("a.h5", "./a.h5:/y", "soft.h5", "hard.h5"):
        batch.fails(1, ["also an input"], "add", "a.h5", "a.h5", "-fo", name, way=three)
    batch.fails(1, ["not a regular file"], "gen", "-f", ".", "--shape=1")
    batch.fails(1, ["No such file"], "gen", "absent/g.h5", "--shape=1")
    assert Path("a.h5").read_bytes() == before


@tap.test
def coordinates():
    """an output keeps units, names and the sliced coordinates that remain"""
    xarray = need_xarray()
    values = np.arange(24.0, dtype="f4").reshape(2, 3, 4)
    values[:, 1, 1] = np.nan
    axes = {
        "time": [0, 1],
        "lat": ("lat", [10.0, 20, 30], {"units": "degrees_north"}),
        "height": 2.0,
    }
    field = xarray.DataArray(
        values, axes, ("time", "lat", "x"), attrs={"units": "K", "long_name": "Air"}
    )
    field.to_netcdf("a.nc", encoding={xarray.backends.api.DATAARRAY_VARIABLE: {"_FillValue": -9.0}})
    batch.run(
        "mean", "a.nc", "--axis=time", "--slice=:,1:", "-o", "m.nc:/t", way=batch.Way(ranks=2)
    )
    with xarray.open_dataset("m.nc") as result:
        xarray.testing.assert_equal(result.t, field[:, 1:].astype("f8").mean("time"))
        tap.equal(result.t.attrs, {**field.attrs, "cell_methods": "time: mean"})
        tap.equal(result.lat.attrs, field.lat.attrs)
    if shutil.which("ncdump"):
        assert "double t(lat, x)" in launch.output(["ncdump", "m.nc"])


@tap.test
def groups():
    """coordinates and the grid mapping stand in the result's group"""
    xarray = need_xarray()
    field = (("y", "x"), np.ones((2, 3)), {"grid_mapping": "crs", "standard_name": "depth"})
    xarray.Dataset({"u": field, "crs": ((), 0, {"a": 1})}, {"y": [5, 6]}).to_netcdf("a.nc")
    batch.run("max", "a.nc:u", "--axis=x", "-o", "m.nc:/g/u")
    with xarray.open_dataset("m.nc", group="g") as result:
        tap.equal((list(result.y), result.crs.a), ([5, 6], 1))
        tap.equal(result.u.attrs, field[2])
    listed = {
        entry["dataset"]: entry["dimensions"] for entry in batch.run("ls", "a.nc")["datasets"]
    }
    tap.equal(listed, {"/crs": [], "/u": ["y", "x"], "/x": ["x"], "/y": ["y"]})
    batch.fails(1, ["without a variable"], "sum", "a.nc:x")


@tap.test
def dates():
    """a date keeps its calendar, and a sum or difference of dates is no date"""
    date = {"units": b"days since 1850-01-01", "calendar": b"360_day"}
    Array(np.ones(2), date).save("a.h5")
    for words in (["max"], ["mean"], ["sum"], ["sub", "a.h5"], ["add", "a.h5"]):
        batch.run(*words, "a.h5", "-fo", "c.h5")
        with h5py.File("c.h5") as file:
            tap.equal(
                dict(file["result"].attrs), date if words[0][0] == "m" else {"units": b"days"}
            )


@tap.test
def raw_units():
    """packed elements that are read raw do not get their values' units"""
    Array(np.ones(2, "i2"), {"units": b"K", "scale_factor": 0.5}).save("a.h5")
    for options, units in (([], b"K"), (["--raw"], None)):
        batch.run("add", "a.h5", "a.h5", *options, "-fo", "c.h5")
        with h5py.File("c.h5") as file:
            tap.equal(file["result"].attrs.get("units"), units)


@tap.test
def linked():
    """no file on the way to an input is replaced"""
    Array(np.ones(4)).save("data.h5")
    for name, target in (("middle.h5", "data.h5"), ("a.h5", "middle.h5")):
        with h5py.File(name, "w") as file:
            file["x"] = h5py.ExternalLink(target, "x")
    layout = h5py.VirtualLayout((4,), "f8")
    layout[:] = h5py.VirtualSource("a.h5", "x", (4,))
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    for operand in ("a.h5", "v.h5"):
        for name in ("a.h5", "middle.h5", "data.h5"):
            batch.fails(1, ["also an input"], "sum", operand, "-fo", name)


@tap.test
def references():
    """an output's attributes name only variables that it has"""
    xarray = need_xarray()
    level = ("lev", [0.5, 1], {"formula_terms": "a: a ps: ps", "ancillary_variables": "a"})
    field = (("lev", "y", "x"), np.ones((2, 2, 3)), {"grid_mapping": "crs: x y geo: lat"})
    others = {"a": ("lev", [1, 2]), "crs": 0, "geo": 0}
    axes = {"lev": level, "y": [5, 6], "x": [1, 2, 3], "lat": (("y", "x"), np.ones((2, 3)))}
    xarray.Dataset({"u": field, **others}, axes).to_netcdf("a.nc")
    for axis, mapping in (("lev", b"crs: x y geo: lat"), ("x", b"crs: y"), ("x,y", None)):
        batch.run("max", "a.nc:u", "--axis", axis, "-fo", "m.nc")
        tap.equal(batch.run("sum", "m.nc")["inputs"][0]["dataset"], "/u")
        with h5py.File("m.nc") as file:
            tap.equal(file["u"].attrs.get("grid_mapping"), mapping)
            assert all(name in file for name in (mapping or b"").replace(b":", b"").split())
            assert axis == "lev" or not level[2].keys() & file["lev"].attrs.keys()


@tap.test
def long_coordinate():
    """a coordinate in chunks of one element is copied whole, from any start"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("time", data=np.arange(3000), chunks=(1,)).make_scale()
        file.create_dataset("x", data=np.ones((3000, 2))).dims[0].attach_scale(file["time"])
    batch.run("sum", "a.h5", "--axis=1", "--slice=77:", "-o", "c.h5")
    with h5py.File("c.h5") as file:
        assert np.array_equal(file["time"], np.arange(77, 3000))


@tap.test
def climate():
    """the time mean of a climate file opens in xarray and agrees with xarray's"""
    path = corpus.path("xclim-testdata/tas_Amon_CanESM2_rcp85_r1i1p1_200701-200712.nc")
    xarray = need_xarray()
    batch.run("mean", f"{path}:tas", "--axis", "time", "-o", "m.nc", way=batch.Way(ranks=3))
    with (
        xarray.open_dataset(path, decode_times=False) as source,
        xarray.open_dataset("m.nc") as mean,
    ):
        xarray.testing.assert_allclose(
            mean.tas.drop_vars("time"), source.tas.astype("f8").mean("time"), rtol=1e-15, atol=0
        )
        tap.equal((mean.tas.dims, mean.tas.units), (("lat", "lon"), "K"))


def weather():
    xarray = need_xarray()
    data = np.random.default_rng(1).integers(0, 50, (4, 3, 5)).astype("f4")
    coordinates = {"time": [0, 1, 2, 3], "y": [7, 8, 9], "height": (("y", "x"), np.ones((3, 5)))}
    array = xarray.DataArray(data, coordinates, ("time", "y", "x"), "t", {"units": "K"})
    array.to_netcdf("a.nc")
    return xarray, array.astype("f8")


@tap.each([[], ["--compress=gzip"]])
def variable_per_figure(options):
    """stats -o {0} writes a variable per figure, each with its dimensions and units"""
    xarray, array = weather()
    words = ["stats", "a.nc:t", "--axis=time", *options, "-o"]
    record = batch.run(*words, "s.nc", way=batch.Way(ranks=3))
    batch.run(*words, "g.nc:/g")
    for stats in (xarray.load_dataset("s.nc"), xarray.load_dataset("g.nc", group="g")):
        tap.equal({k: str(v.dtype) for k, v in stats.items()}, record["output"]["variables"])
        for name, method in [("count", "count"), ("max", "max"), ("variance", "var")]:
            xarray.testing.assert_equal(stats[name], getattr(array, method)("time"))
        units = [stats[name].attrs.get("units") for name in ("count", "mean", "variance", "std")]
        tap.equal(units, [None, "K", "K2", "K"])


@tap.each(["", "1"])
def plain_numbers(units):
    """the units '{0}' drop out of squares, products and quotients"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("n", data=[1.0, 2]).attrs["units"] = units
        file.create_dataset("t", data=[1.0, 2]).attrs["units"] = "K"
    for command, *names, expected in [
        ("var", "n", units),
        ("dot", "n", "t", "K"),
        ("mul", "t", "n", "K"),
        ("div", "t", "n", "K"),
        ("div", "n", "t", "K-1"),
    ]:
        batch.run(command, *(f"a.h5:{name}" for name in names), "-fo", "c.h5")
        with h5py.File("c.h5") as file:
            written = file["result"].attrs.get("units", b"")
        tap.equal("" if isinstance(written, h5py.Empty) else written.decode(), expected, command)


@tap.test
def kept_dimensions():
    """--keep-dims leaves a reduced dimension with length 1 and no coordinate, as xarray does"""
    xarray, array = weather()
    for name in ("time", "y"):
        batch.run("mean", "a.nc:t", "--axis", name, "--keep-dims", "-fo", "m.nc")
        expected = array.mean(name, keepdims=True)
        xarray.testing.assert_equal(xarray.load_dataset("m.nc")["t"], expected)


@tap.test
def described_as_cf():
    """outputs keep climatology bounds and external measures, and cell_methods names no lost axis"""
    attrs = {"cell_measures": "area: cell_area", "cell_methods": "x: mean time: mean"}
    variables = {
        "t": ("time x", np.ones((2, 3)), attrs),
        "time": netcdf.days([15, 45], climatology="span"),
        "span": ("time two", [[0.0, 3000], [31, 3030]]),
    }
    netcdf.write("a.nc", variables, attrs={"external_variables": "cell_area"})
    batch.run("add", "a.nc:t", "0", "--slice=time=1:", "-o", "r.nc")
    tap.equal(netcdf.cells("r.nc", netcdf.read("r.nc", "time").attrs["climatology"]), [[31, 3030]])
    tap.equal(netcdf.read("r.nc").attrs["cell_measures"], "area: cell_area")
    with h5py.File("r.nc") as file:
        tap.equal(file.attrs["external_variables"], b"cell_area")
    batch.run("max", "a.nc:t", "--axis=x", "-fo", "r.nc")
    tap.equal(netcdf.read("r.nc").attrs["cell_methods"], "time: mean")


@tap.test
def counts_in_int32():
    """counts, indices and sums of truth values are written as int32"""
    Array(np.array([[1.0, 9], [3, 9]]), {"_FillValue": 9.0}).save("a.h5")
    for words, cells in (
        (["count", "a.h5"], [2, 0]),
        (["argmax", "a.h5"], [1, None]),
        (["sum", "-e", "x > 2", "a.h5"], [1, None]),
    ):
        batch.run(*words, "--axis=0", "-fo", "r.nc")
        tap.equal((netcdf.cells("r.nc"), netcdf.read("r.nc").data.dtype), (cells, "i4"))


@tap.test
def appended():
    """records that another program appends to an output, and skips, are missing"""
    field = ("time x", [[1.0, -1]], {"_FillValue": -1.0})
    netcdf.write("a.nc", {"t": field, "time": netcdf.days([0])}, unlimited=["time"])
    batch.run("add", "a.nc:t", "0", "-o", "r.nc", way=batch.Way(ranks=3))
    with optional.module("netCDF4").Dataset("r.nc", "a") as file:
        file["t"][2] = [5, 6]
        tap.equal(file["t"][:].tolist(), [[1, None], [None, None], [5, 6]])


@tap.test
def nothing_lost():
    """--force replaces neither other variables nor a list, and no name promises another format"""
    netcdf.write("old.nc", {"keep": ("n", [1]), "again": ("n", [1])})
    Array(np.array([1e300])).save("a.h5")
    with open("list", "w") as file:
        file.write("a.h5\n")
    batch.fails(1, ["keep"], "add", "a.h5", "0", "-fo", "old.nc:/again")
    batch.fails(1, ["input"], "add", "@list", "0", "-fo", "list")
    for name in ("r.npz", "r.zarr", "r.grib"):
        batch.fails(2, [name[1:]], "add", "a.h5", "0", "-o", name)
    batch.fails(2, ["FILE:/DATASET"], "add", "a.h5", "0", "-o", "r.nc:total")
    batch.fails(1, ["float32"], "add", "a.h5", "0", "--out-dtype=float32", "-o", "r.h5")


@tap.test
def chunks_of_groups():
    """a chunk may span several groups, or several quantiles"""
    data = np.arange(72.0).reshape(24, 3)
    netcdf.write("a.nc", {"t": ("time x", data), "time": netcdf.days(15 + 30.45 * np.arange(24))})
    for way in batch.ways():
        for words, cells in (
            (["mean", "--by=time.month", "--chunks=5x2"], data[:12] + 18),
            (
                ["quantile", "--q=0,0.5,1", "--axis=time", "--chunks=2x2"],
                np.quantile(data, [0, 0.5, 1], 0),
            ),
        ):
            batch.run(*words, "a.nc:t", "--compress=gzip", "-fo", "r.nc", way=way)
            with h5py.File("r.nc") as file:
                tap.equal("--chunks={}x{}".format(*file["t"].chunks), words[-1])
            tap.equal(netcdf.cells("r.nc"), cells.tolist())


@tap.test
def hybrid_levels():
    """--vars all takes a surface pressure that a formula names, and carries its other terms"""
    level = ("lev", [0.5], {"formula_terms": "b: hyb ps: ps"})
    variables = {
        "t": ("time lev", [[1.0], [3]]),
        "ps": ("time", [990.0, 1000]),
        "hyb": ("lev", [0.4]),
    }
    netcdf.write("a.nc", {**variables, "lev": level, "time": netcdf.days([0, 1])})
    batch.run("mean", "a.nc", "--vars=all", "--axis=time", "-o", "r.nc")
    tap.equal([netcdf.cells("r.nc", name) for name in ("t", "ps", "hyb")], [[2], 995, [0.4]])


tap.main()
