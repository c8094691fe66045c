"""regrid against CDO and NCO, and what its outputs say."""

import shutil
from fractions import Fraction

import numpy as np
from support import batch, corpus, launch, netcdf, optional, samples, tap
from support.batch import Way

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
OPERATORS = {"conservative": "remapcon", "bilinear": "remapbil", "nearest": "remapnn"}
GAUSSIAN = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(32)[0]))[::-1]

# Latitudes and longitudes. No point of one lies halfway between two of another.
GRIDS = {
    "poles": (np.linspace(90, -90, 37), np.arange(0.0, 360, 5)),
    "gaussian": (GAUSSIAN, np.arange(64) * 5.625 + 0.01),
    "seam": (np.arange(-88.21, 90, 3.6), np.arange(-179.3, 180, 8)),
    "regional": (np.arange(31.1, 70, 1.3), np.arange(-20.4, 35, 1.7)),
    "fine": (np.arange(-89.25, 90, 1.5), np.arange(0.3, 360, 2)),
}


def run_tool(*words):
    if not shutil.which(words[0]):
        raise tap.Skip(f"{words[0]} is not installed")
    return launch.output(launch.words(*words))


def cdo(*words):
    return run_tool("cdo", "-L", "-s", "-O", *words)


def values_of(path, name):
    with optional.module("netCDF4").Dataset(path) as file:
        return np.ma.filled(file[name][...].astype("f8"), np.nan)


def write_field(path, grid, dtype="f4", missing=0, **options):
    """Three steps, each with a mask of its own."""
    lat, lon = GRIDS[grid] if isinstance(grid, str) else grid
    rng = np.random.default_rng(len(lat))
    data = (280 + 20 * rng.random((3, len(lat), len(lon)))).astype(dtype)
    data[:, abs(lat) == 90] = 290
    data[rng.random(data.shape) < missing] = -999
    variables = {
        "time": netcdf.days([0, 1, 2]),
        "lat": ("lat", lat, NORTH),
        "lon": ("lon", lon, EAST),
        "t": ("time lat lon", data, {"units": "K", "_FillValue": data.dtype.type(-999)}),
    }
    netcdf.write(path, variables, **options)
    return data


def agree(got, expected, context, where=True):
    """To float32's rounding, with the same cells missing."""
    tap.equal(got.shape, expected.shape, context)
    scale = np.nanmax(abs(expected))
    same = np.isclose(got, expected, 2**-23, scale * 2**-30, equal_nan=True)
    assert (same | ~np.asarray(where)).all(), (
        context,
        np.argwhere(~same & where)[:5],
        (~same).sum(),
    )


def check_against_cdo(source, name, target, method, *options):
    """Leaves out the cells where docs/maps.md says that CDO differs."""
    cdo("-b", "F64", f"{OPERATORS[method]},{target}", f"-selname,{name}", source, "cdo.nc")
    words = [f"{source}:{name}", "--to", target, "--method", method, *options, "-fo", "r.nc"]
    batch.run("regrid", *words)
    got, expected = values_of("r.nc", name), values_of("cdo.nc", name)
    where = True
    if method != "conservative":
        rows, lat = (latitudes_of(path, name) for path in (source, "r.nc"))
        where = ((lat >= rows.min()) & (lat <= rows.max()) & (abs(lat) < 90))[:, None]
    if method == "nearest":
        where = where & ~np.isnan(got)
    assert np.mean(where & ~np.isnan(got)) > 0.01
    agree(got, expected.reshape(got.shape), words, where)


def latitudes_of(path, name):
    with optional.module("netCDF4").Dataset(path) as file:
        return np.asarray(file[file[name].dimensions[-2]][:], "f8")


@tap.each(OPERATORS)
def generated(method):
    """{0} regridding agrees with CDO over poles, seams, Gaussian and regional grids"""
    for source in GRIDS:
        write_field("a.nc", source, missing=0.2 * (source == "seam"))
        for target in set(GRIDS) - {source}:
            write_field("b.nc", target)
            least = {"conservative": ["--min-valid=0"], "bilinear": ["--min-valid=1"]}
            check_against_cdo("a.nc", "t", "b.nc", method, *least.get(method, []))


@tap.each(["r36x18", "r25x13"])
def counted_grids(grid):
    """{0} is CDO's grid of that name"""
    write_field("a.nc", "fine")
    check_against_cdo("a.nc", "t", grid, "conservative")
    for name in ("lat", "lon"):
        assert np.allclose(values_of("r.nc", name), values_of("cdo.nc", name), 0, 1e-12)


PUBLIC_FIELDS = [
    ("xclim-testdata/tas_Amon_CanESM2_rcp85_r1i1p1_200701-200712.nc", "tas"),
    ("rioxarray/tmmx_20190121.nc", "air_temperature"),
    ("../series/oisst/reduced.nc", "sst"),
]


@tap.each([(*field, method) for field in PUBLIC_FIELDS for method in OPERATORS])
def public(case):
    """{0[2]} regridding of {0[0]} agrees with CDO"""
    path, name, method = case
    write_field("b.nc", (np.arange(-89.31, 90, 1.4), np.arange(0.13, 360, 1.5)))
    least = {"conservative": ["--min-valid=0"], "bilinear": ["--min-valid=1"]}
    check_against_cdo(corpus.path(path), name, "b.nc", method, *least.get(method, []))


def area_integral(path):
    data, lat, lon = (netcdf.read(path, name).data for name in ("t", "lat_bnds", "lon_bnds"))
    areas = np.outer(abs(np.diff(np.sin(np.radians(lat)))), abs(np.diff(lon)))
    return sum(map(Fraction, (data * areas).ravel().tolist()))


@tap.test
def conserves():
    """conservative regridding keeps the area integral of float64, and any method a constant"""
    write_field("a.nc", "fine", "f8")
    write_field("gaussian.nc", "gaussian"), write_field("poles.nc", "poles")
    batch.run("regrid", "a.nc:t", "--to=2x1.5", "-o", "first.nc")
    for target in ("gaussian.nc", "poles.nc", "r7x5", "0.9x0.75", "r1x1"):
        batch.run("regrid", "first.nc:t", "--to", target, "-fo", "r.nc")
        assert abs(area_integral("r.nc") / area_integral("first.nc") - 1) < 1e-12, target
        for method in OPERATORS:
            for constant in ("t * 0 + 0.1", "float32(t * 0 + 0.1)"):
                words = ["-e", constant, "a.nc", "--to", target, "--method", method, "-fo", "c.nc"]
                batch.run("regrid", *words)
                got = netcdf.read("c.nc").data
                assert (got == got.dtype.type(0.1)).all() and got.itemsize == (
                    4 if "32" in constant else 8
                )


@tap.each(OPERATORS)
def same_bits(method):
    """{0} regridding has the same bits for any back end, ranks, layout, budget and order of axes"""
    for rng in samples.rounds(12):
        source, target = rng.choice(list(GRIDS), 2, replace=False)
        data = write_field("a.nc", source, samples.pick(rng, ["f4", "f8"]), 0.3)
        write_field("b.nc", target)
        words = ["--to=b.nc", "--method", method]
        batch.run("regrid", "a.nc:t", *words, "-fo", "r.nc", way=Way("cpu"))
        expected, order = netcdf.read("r.nc").data, rng.permutation(3)
        moved = data.transpose(order)
        names = " ".join(np.array(["time", "lat", "lon"])[order])
        lat, lon = GRIDS[source]
        variables = {"lat": ("lat", lat, NORTH), "lon": ("lon", lon, EAST)}
        variables["t"] = (names, moved, {"_FillValue": data.dtype.type(-999)})
        layout = {"chunksizes": samples.chunks(rng, moved.shape), "zlib": bool(rng.integers(2))}
        netcdf.write("moved.nc", variables, layout={"t": samples.pick(rng, [{}, layout])})
        for way in batch.some_ways(rng):
            options = samples.resources(rng, "1M") + samples.output_layout(rng, (3, 3, 3))
            batch.run("regrid", "moved.nc:t", *words, *options, "-fo", "r.nc", way=way)
            got = netcdf.read("r.nc").data
            assert got.tobytes() == expected.transpose(order).tobytes(), (
                source,
                target,
                options,
                way,
            )


@tap.test
def large_cells():
    """cells of thousands of links, and grids that are cut into many boxes, agree on every way"""
    write_field("a.nc", (np.arange(-89.75, 90, 0.5), np.arange(0.25, 360, 0.5)), missing=0.4)
    data = values_of("a.nc", "t")
    for target in ("90x60", "0.5x0.5"):
        found = set()
        for way in batch.ways():
            batch.run("regrid", "a.nc:t", "--to", target, "--memory=4M", "-fo", "r.nc", way=way)
            found.add(netcdf.read("r.nc").data.tobytes())
        tap.equal(len(found), 1)
    assert np.array_equal(values_of("r.nc", "t"), data, equal_nan=True)


@tap.test
def shares():
    """a cell is missing where under --min-valid of it has values, step by step"""
    data = np.array([[[1, 2, 3, 6]], [[1, 2, -9, -9]], [[-9, -9, -9, 6]], [[-9] * 4]], "f4")
    variables = {
        "lat": ("lat", [0.0], {**NORTH, "bounds": "lat_bnds"}),
        "lat_bnds": ("lat two", [[-90.0, 90]]),
        "lon": ("lon", [45.0, 135, 225, 315], EAST),
        "t": ("step lat lon", data, {"_FillValue": np.float32(-9)}),
    }
    netcdf.write("a.nc", variables)
    for way in batch.ways():
        for options, expected in [
            ([], [3, 1.5, None, None]),
            (["--min-valid=0.25"], [3, 1.5, 6, None]),
            (["--min-valid=0"], [3, 1.5, 6, None]),
            (["--min-valid=0.500001"], [3, None, None, None]),
            (["--where=t > 1"], [np.float32(11 / 3), None, None, None]),
        ]:
            got = batch.run("regrid", "a.nc:t", "--to=r1x1", *options, way=way)["result"]
            tap.equal(np.ravel(got["values"]).tolist(), expected, options)


@tap.each(OPERATORS)
def regional(method):
    """{0} regridding of a selection across the seam leaves the rest of the globe missing"""
    write_field("a.nc", "fine")
    words = ["regrid", "a.nc:t", "--to=10x10", "--method", method]
    batch.run(*words, "-o", "all.nc")
    batch.run(*words, "--sel=lat=20:60,lon=-30.8:40.4", "-o", "r.nc")
    got, whole = values_of("r.nc", "t"), values_of("all.nc", "t")
    inside = np.ix_(range(3), range(12, 14), [33, 34, 35, 0, 1, 2, 3])
    assert (got[inside] == whole[inside]).all()
    assert np.isnan(got[:, :, 5:32]).all() and np.isnan(got[:, :10]).all()


@tap.test
def repeated_meridian():
    """a longitude of 360 after one of 0 counts once"""
    lat, lon = GRIDS["poles"]
    data = write_field("a.nc", "poles")
    variables = {"lat": ("lat", lat, NORTH), "lon": ("lon", [*lon, 360], EAST)}
    netcdf.write("b.nc", {**variables, "t": ("time lat lon", np.dstack([data, data[:, :, :1]]))})
    for method in OPERATORS:
        a, b = (
            batch.run("regrid", f"{name}.nc:t", "--to=r9x8", "--method", method)["result"]
            for name in "ab"
        )
        tap.equal(a, b)


@tap.test
def whole_files():
    """a series of packed files with --vars gives one file that CDO and xarray take"""
    lat, lon = GRIDS["seam"]
    rng = np.random.default_rng(1)
    for year in range(2):
        packing = {"scale_factor": 0.01 + year, "add_offset": 5.0, "cell_measures": "area: a"}
        variables = {
            "time": netcdf.days([365 * year]),
            "z": ("z", [10.0, 20], {"units": "m", "positive": "up"}),
            "latitude": ("latitude", lat, NORTH),
            "longitude": ("longitude", lon, EAST),
            "u": (
                "time z latitude longitude",
                rng.integers(99, size=(1, 2, 50, 45), dtype="i2"),
                packing,
            ),
            "p": ("time latitude longitude", rng.random((1, 50, 45), "f4"), {"long_name": "rain"}),
            "zonal": ("time latitude", np.zeros((1, 50))),
        }
        netcdf.write(f"a_{year}.nc", variables)
        cdo("-b", "F64", "remapcon,r12x6", "-selname,u", f"a_{year}.nc", f"cdo_{year}.nc")
    batch.run("regrid", "a_*.nc", "--vars=all", "--to=r12x6", "-o", "r.nc", way=Way(ranks=3))
    with optional.module("xarray").open_dataset("r.nc") as file:
        tap.equal(sorted(file.data_vars), ["lat_bnds", "lon_bnds", "p", "u"])
        tap.equal(file.u.dims, ("time", "z", "lat", "lon"))
        tap.equal((file.u.attrs, file.p.attrs, file.p.dtype), ({}, {"long_name": "rain"}, "f4"))
        tap.equal(file.lat_bnds[0].values.tolist(), [-90, -60])
    expected = np.concatenate([values_of(f"cdo_{year}.nc", "u") for year in range(2)])
    assert np.allclose(values_of("r.nc", "u"), expected, 1e-12)
    assert "gridtype  = lonlat" in cdo("griddes", "r.nc")
    batch.fails(1, ["cudist regrid"], "sub", "a_0.nc:p", "r.nc:p", "--sel=time=2000-01-01")


def write_other_grid(path, kind):
    """An ocean's grid, with a pole that is moved, and land; or the same cells in a random order."""
    y, x = np.radians(np.linspace(-80, 80, 25)), np.radians(np.linspace(0, 360, 41))

    def turned(y, x):
        y, x = np.meshgrid(y, x, indexing="ij")
        a, b, c = np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)
        a, c = 0.8 * a + 0.6 * c, 0.8 * c - 0.6 * a
        return np.degrees([np.arcsin(c), np.arctan2(b, a)])

    centres, edges = turned((y[1:] + y[:-1]) / 2, (x[1:] + x[:-1]) / 2), turned(y, x)
    corners = np.stack(
        [edges[:, :-1, :-1], edges[:, :-1, 1:], edges[:, 1:, 1:], edges[:, 1:, :-1]], -1
    )
    rng, names = np.random.default_rng(2), "j i"
    data = rng.random((2, 24, 40), "f4") + 1
    data[:, 5:12, 3:15] = 1e20
    if kind == "unstructured":
        order, names = rng.permutation(960), "ncells"
        centres, corners, data = (
            a.reshape(2, 960, *a.shape[3:])[:, order] for a in (centres, corners, data)
        )
    variables = {
        "time": netcdf.days([0, 1]),
        "lat": (names, centres[0], {**NORTH, "bounds": "lat_v", "standard_name": "latitude"}),
        "lon": (names, centres[1], {**EAST, "bounds": "lon_v", "standard_name": "longitude"}),
        "lat_v": (f"{names} nv", corners[0]),
        "lon_v": (f"{names} nv", corners[1]),
        "t": (f"time {names}", data, {"_FillValue": np.float32(1e20), "coordinates": "lat lon"}),
    }
    netcdf.write(path, variables)


@tap.each(["curvilinear", "unstructured"])
def cdo_weights(kind):
    """--map agrees with cdo remap, from and to a grid that is {0}"""
    write_other_grid("other.nc", kind), write_field("regular.nc", "seam")
    for source, target in [
        ("other.nc", "regular.nc"),
        ("regular.nc", "other.nc"),
        ("other.nc",) * 2,
    ]:
        for operator in ("gencon", "gendis"):
            cdo(f"{operator},{target}", source, "w.nc")
            cdo(f"remap,{target},w.nc", source, "cdo.nc")
            for way in batch.ways():
                batch.run(
                    "regrid", f"{source}:t", "--map=w.nc", "--min-valid=0", "-fo", "r.nc", way=way
                )
                agree(values_of("r.nc", "t"), values_of("cdo.nc", "t"), (source, operator, way))
        assert np.allclose(values_of("r.nc", "lat"), values_of(target, "lat"), 0, 1e-9)
        assert ("lonlat" if target == "regular.nc" else kind) in cdo("griddes", "r.nc")
        optional.module("xarray").open_dataset("r.nc").close()
        batch.run("sub", "r.nc:t", f"{target}:t", "--sel=time=2000-01-01")
    batch.fails(1, ["cdo gencon", "--map"], "regrid", "other.nc:t", "--to=1x1", "-o", "x.nc")
    batch.fails(1, ["cdo gencon", "--map"], "regrid", "regular.nc:t", "--to=other.nc", "-o", "x.nc")


@tap.each(["curvilinear", "unstructured"])
def nco_weights(kind):
    """--map agrees with ncks --map on a grid that is {0}"""
    write_other_grid("a.nc", kind)
    lat, lon = values_of("a.nc", "lat_v"), values_of("a.nc", "lon_v") % 360
    degrees = {"units": "degrees"}
    scrip = {
        "grid_dims": ("grid_rank", np.array(lat.shape[-2::-1], "i4")),
        "grid_imask": ("grid_size", np.ones(960, "i4")),
        "grid_center_lat": ("grid_size", values_of("a.nc", "lat").ravel(), degrees),
        "grid_center_lon": ("grid_size", values_of("a.nc", "lon").ravel() % 360, degrees),
        "grid_corner_lat": ("grid_size grid_corners", lat.reshape(-1, 4), degrees),
        "grid_corner_lon": ("grid_size grid_corners", lon.reshape(-1, 4), degrees),
    }
    netcdf.write("from.nc", scrip)
    run_tool(
        "ncks",
        "-O",
        "--rgr",
        "latlon=18,36#lat_typ=uni#lon_typ=grn_ctr#scrip=to.nc",
        "a.nc",
        "unused.nc",
    )
    run_tool(
        "ncks", "-O", "--grd_src=from.nc", "--grd_dst=to.nc", "--map_fl=w.nc", "a.nc", "unused.nc"
    )
    run_tool("ncks", "--map=w.nc", "--rnr_thr=0", "-v", "t", "a.nc", "nco.nc")
    batch.run("regrid", "a.nc:t", "--map=w.nc", "--min-valid=0", "-o", "r.nc")
    got, expected = values_of("r.nc", "t"), values_of("nco.nc", "t")
    agree(got, expected, kind, ~(np.isnan(got) & (expected == 0)))
    for name in ("lat_bnds", "lon_bnds"):
        apart = values_of("r.nc", name) - values_of("nco.nc", name)
        assert np.allclose((apart + 180) % 360, 180, 0, 1e-9), name


@tap.test
def other_weights():
    """weights for another grid of the same shape are refused, with the cell that differs"""
    lat, lon = GRIDS["seam"]
    write_field("a.nc", "seam")
    cdo("gencon,r8x4", "a.nc", "w.nc")
    for grid in [(lat[::-1], lon), (lat, lon + 180)]:
        write_field("b.nc", grid)
        batch.fails(
            1, ["another grid", "cell 1 lies at lat=-88.21"], "regrid", "b.nc:t", "--map=w.nc"
        )
    batch.fails(1, ["another grid"], "regrid", "a.nc:t", "--map=w.nc", "--sel=lat=0:90")
    for grid in ["r8x5", "r4x8"]:
        batch.fails(1, ["its target is 4x8"], "regrid", "a.nc:t", "--map=w.nc", "--to", grid)
    batch.fails(1, ["target cell 1 lies at"], "regrid", "a.nc:t", "--map=w.nc", "--to=45x45")
    batch.run("regrid", "a.nc:t", "--map=w.nc", "--to=r8x4")


def write_cells(path, lat, lon, values=1.0, lon_bounds=None):
    data = np.broadcast_to(values, (len(lat), len(lon)))
    variables = {
        "lat": ("lat", lat, NORTH),
        "lon": ("lon", lon, {**EAST, "bounds": "edges"} if lon_bounds else EAST),
        "t": ("lat lon", data, {"_FillValue": np.nan}),
    }
    if lon_bounds:
        variables["edges"] = ("lon two", np.array(lon_bounds, "f8"))
    netcdf.write(path, variables)


def cells_of(*words):
    batch.run("regrid", *words, "-fo", "r.nc")
    return values_of("r.nc", "t")


@tap.each(["f4", "f8"])
def rounded_edges(dtype):
    """the rounding of {0} coordinates makes no slivers, and does not decide --min-valid"""
    lat, lon = (np.arange(100) / 10 + start for start in (30.05, 300.05))
    write_cells("a.nc", lat.astype(dtype), lon.astype(dtype))
    tap.equal(np.nansum(cells_of("a.nc:t", "--to=1x1")), 100)
    write_cells("a.nc", lat.astype(dtype), lon.astype(dtype), np.tile([1, np.nan], 50))
    write_cells("b.nc", lat[::2] + 0.05, lon[::2] + 0.05)
    tap.equal(np.nansum(cells_of("a.nc:t", "--to=b.nc")), 2500)
    tap.equal(np.nansum(cells_of("a.nc:t", "--to=b.nc", "--min-valid=0.51")), 0)
    write_cells("b.nc", lat, lon)
    for least in (0, 1):
        tap.equal(np.nansum(cells_of("a.nc:t", "--to=b.nc", f"--min-valid={least}")), 5000)


@tap.test
def odd_cells():
    """wide cells, regions across the seam and single points are taken, and absurd cells are not"""
    lat, lon = np.array([-45.0, 45]), np.arange(5.0, 360, 10)
    write_cells("a.nc", lat, lon, lon)
    write_cells("b.nc", lat, np.array([120.0, 300]), [120.0, 300], [[0, 240], [240, 360]])
    tap.equal(cells_of("a.nc:t", "--to=b.nc")[0].tolist(), [120, 300])
    tap.equal(cells_of("b.nc:t", "--to=90x180")[0].tolist(), [120, 120, 180, 300])
    write_cells("b.nc", np.array([3.0]), np.array([17.5]))
    tap.equal(cells_of("a.nc:t", "--to=b.nc", "--method=bilinear").item(), 17.5)
    write_cells("c.nc", lat, lon[[0, 1, 2, -2, -1]], [1.0, 2, 3, 4, 5])
    tap.equal(cells_of("c.nc:t", "--to=90x180")[0, [0, 3]].tolist(), [2, 4.5])
    write_cells("b.nc", lat, lon[10:15])
    batch.fails(1, ["no cell of the new grid"], "regrid", "c.nc:t", "--to=b.nc")
    write_cells("b.nc", lat, np.array([120.0, 300]), 1.0, [[0, 240], [240, 1e20]])
    batch.fails(1, ["has the bounds 240 and 1e+20"], "regrid", "a.nc:t", "--to=b.nc")
    batch.fails(1, ["has the bounds 240 and 1e+20"], "regrid", "b.nc:t", "--to=a.nc")
    write_cells("b.nc", lat + 100, lon)
    batch.fails(1, ["the latitude 145"], "regrid", "a.nc:t", "--to=b.nc")


@tap.test
def refusals():
    """a grid that cannot be made or used is refused with the cause"""
    write_field("a.nc", "poles")
    for status, phrase, *words in [
        (2, "needs a grid"),
        (2, "do not add up to 180", "--to=1x7"),
        (2, "at most", "--to=0x1"),
        (2, "write r360x180", "--to=360x180"),
        (2, "two numbers of cells", "--to=r1.5x2"),
        (2, "at most 2^31 cells", "--to=0.001x0.001"),
        (1, "no file, nor steps", "--to=n80"),
        (2, "conservative", "--to=1x1", "--method=linear"),
        (2, "--min-valid", "--to=1x1", "--min-valid=2"),
        (1, "latitudes and longitudes", "--to=1x1", "--sel=lat=0"),
        (1, "need --memory", "--to=0.1x0.1", "--method=nearest", "--memory=64M"),
    ]:
        batch.fails(status, [phrase], "regrid", "a.nc:t", *words, "-o", "r.nc")
    write_field("b.nc", "seam")
    batch.fails(1, ["also an input"], "regrid", "a.nc:t", "--to=b.nc:t", "-fo", "b.nc")


tap.main()
