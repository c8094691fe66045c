"""copy keeps what the values mean, or refuses."""

import os

import h5py
import numpy as np
from support import batch, launch, netcdf, optional, tap

THREE = batch.Way(ranks=3)


def day(number, path=None, form="NETCDF4", attrs=None, **others):
    """One of a series of days, each with two steps of `a`."""
    variables = {
        "time": netcdf.days([0, 0.5], f"2001-01-0{number + 1}"),
        "a": ("time", [10.0 * number, 10.0 * number + 1], attrs or {}),
    }
    return netcdf.write(path or f"d{number}.nc", {**variables, **others}, form)


def stored(path, name):
    with h5py.File(path) as file:
        return file[name][()].tolist()


@tap.each([batch.Way(), THREE])
def two_time_axes(way):
    """each axis of time is joined, with its own coordinate, on {0.ranks} ranks"""
    for n in range(2):
        hours = ("fine", [0.0, 6, 12], {"units": f"hours since 2001-01-0{n + 1}"})
        day(n, fine=hours, b=("fine", np.arange(3.0) + 100 * n))
    batch.run("copy", "d?.nc", "-o", "all.nc", way=way)
    tap.equal(stored("all.nc", "a"), [0, 1, 10, 11])
    tap.equal(stored("all.nc", "time"), [0, 0.5, 1, 1.5])
    tap.equal(stored("all.nc", "b"), [0, 1, 2, 100, 101, 102])
    tap.equal(stored("all.nc", "fine"), [0, 6, 12, 24, 30, 36])
    batch.run("copy", "d?.nc", "--sel=time=2001-01-02", "-o", "last.nc", way=way)
    tap.equal(stored("last.nc", "a"), [10, 11])


@tap.test
def groups():
    """groups that each have their own time are all joined"""
    for n in range(2):
        with optional.module("netCDF4").Dataset(f"d{n}.nc", "w") as file:
            for group in file.createGroup("A"), file.createGroup("B"):
                group.createDimension("time", None)
                group.createVariable("time", "f8", "time")[:] = [0, 0.5]
                group["time"].units = f"days since 2001-01-0{n + 1}"
                group.createVariable("a", "f8", "time")[:] = [10 * n, 10 * n + 1]
    batch.run("copy", "d?.nc", "-o", "all.nc")
    for group in "AB":
        tap.equal(stored("all.nc", f"{group}/a"), [0, 1, 10, 11])
        tap.equal(stored("all.nc", f"{group}/time"), [0, 0.5, 1, 1.5])


@tap.test
def wider_text():
    """text that is wider in a later file is not cut short, and --exclude leaves it out"""
    for n, words in enumerate([["ok", "ok"], ["failed", "passed"]]):
        note = (f"time string{len(words[0])}", np.array([list(word) for word in words], "S1"))
        day(n, form="NETCDF3_CLASSIC", note=note)
    batch.fails(1, ["note", "2x6 does not continue 2x2"], "copy", "d?.nc", "-o", "all.nc")
    batch.run("copy", "d?.nc", "--exclude=note", "-o", "all.nc")
    with optional.module("netCDF4").Dataset("all.nc") as file:
        tap.equal({name: file[name].shape for name in file.variables}, {"time": (4,), "a": (4,)})
    batch.fails(2, ["a dimension"], "copy", "d0.nc", "--exclude=time", "-o", "none.nc")


def scalar_date(number, hour=0):
    return ("", 0.0, {"units": f"hours since 2001-01-0{number + 1} {hour:02}:00"})


@tap.test
def varying_scalar():
    """a scalar coordinate that differs only by its epoch is not taken from the first file"""
    for n in range(2):
        day(n, attrs={"coordinates": "issued"}, issued=scalar_date(n))
    batch.fails(1, ["issued", "not the same", "--exclude"], "copy", "d?.nc", "-o", "all.nc")
    batch.run("add", "d?.nc:a", "1", "-o", "more.nc")
    with h5py.File("more.nc") as file:
        tap.equal(sorted(file), ["a", "time"])


@tap.test
def stacked_scalars():
    """scalars that differ among stacked files get the new axis, and the others stay scalars"""
    for n in range(2):
        a = ("x", [1.0 + n, 2], {"coordinates": "issued time height realization"})
        height, member = ("", 2.0, {"units": "m"}), ("", np.int32(n + 1))
        shared = {"a": a, "height": height, "realization": member}
        netcdf.write(f"d{n}.nc", {**shared, "time": scalar_date(n, 6), "issued": scalar_date(n)})
        netcdf.write(f"m{n}.nc", shared)
    batch.run("copy", "d?.nc", "-o", "all.nc")
    tap.equal(
        [stored("all.nc", name) for name in ("time", "issued", "height")], [[0, 24], [0, 24], 2]
    )
    batch.run("copy", "m?.nc", "--stack=realization", "-o", "members.nc")
    with optional.module("netCDF4").Dataset("members.nc") as file:
        tap.equal(file["a"].dimensions, ("realization", "x"))
        tap.equal((file["realization"][:].tolist(), file["height"].shape), ([1, 2], ()))


def projection(meridian):
    return ("", 0, {"grid_mapping_name": "mercator", "longitude_of_projection_origin": meridian})


@tap.each(
    [
        ("flags", [{"attrs": {"flag_meanings": text}} for text in ("good bad", "bad good")]),
        ("cell_methods", [{"attrs": {"cell_methods": f"time: {m}"}} for m in ("mean", "maximum")]),
        ("origin", [{"attrs": {"grid_mapping": "crs"}, "crs": projection(m)} for m in (9.0, 15.0)]),
    ]
)
def other_meanings(case):
    """files that differ in their {0[0]} are no series"""
    for n, own in enumerate(case[1]):
        day(n, **own)
    batch.fails(1, ["d1.nc", case[0]], "copy", "d?.nc", "-o", "all.nc")
    batch.fails(1, ["d1.nc", case[0]], "mean", "d?.nc:a")


@tap.test
def more_flags():
    """a later file may have more flags, and a method over other axes"""
    day(0, attrs={"flag_meanings": "good", "cell_methods": "time: mean"})
    day(1, attrs={"flag_meanings": "good bad", "cell_methods": "area: time: mean"})
    tap.equal(batch.run("sum", "d?.nc:a")["result"]["sum"], 22)


@tap.test
def enumerations():
    """enumerations whose names stand for other numbers are not joined"""
    for n, names in enumerate([{"clear": 0, "cloudy": 1}, {"clear": 1, "cloudy": 0}]):
        with h5py.File(f"d{n}.h5", "w") as file:
            file.create_dataset("sky", data=[0, 1], dtype=h5py.enum_dtype(names, "u1"))
    batch.fails(1, ["names of its values"], "copy", "d?.h5", "-o", "all.h5")


@tap.each(
    [
        [{"z": ("z", levels)} for levels in ([1.0, 2], [2.0, 1])],
        [{"z": ("", 2.0, {"units": units})} for units in ("m", "km")],
    ]
)
def unused(pair):
    """a coordinate that no joined variable uses must be the same too: {0[1]}"""
    for n, own in enumerate(pair):
        day(n, **own)
    batch.fails(1, ["/z", "not the same"], "copy", "d?.nc", "-o", "all.nc")


@tap.test
def auxiliary():
    """a joined coordinate keeps values that only its own file's range or type holds"""
    for n, high in enumerate([100.0, 1000.0]):
        z = ("time", [1, high / 2], {"valid_max": high})
        day(n, attrs={"coordinates": "z"}, z=z)
        code = ("time", np.array([2**60 + 1, 5]), {"_FillValue": -1 - n})
        day(n, f"i{n}.nc", attrs={"coordinates": "code"}, code=code)
    batch.run("copy", "d?.nc", "-o", "all.nc")
    with optional.module("netCDF4").Dataset("all.nc") as file:
        tap.equal(file["z"][:].tolist(), [1, 50, 1, 500])
    batch.fails(1, ["float64 cannot hold"], "copy", "i?.nc", "-o", "codes.nc")


@tap.test
def ragged():
    """ragged and gathered arrays are not cut along the dimensions that they count"""
    rows = ("station", np.int32([1, 2, 3]), {"sample_dimension": "obs"})
    netcdf.write(
        "r.nc", {"station": ("station", [1, 2, 3]), "rows": rows, "t": ("obs", np.ones(6))}
    )
    for cut in "--sel=station=2:3", "--slice=obs=3:":
        batch.fails(1, ["rows", "sample_dimension"], "copy", "r.nc", cut, "-o", "cut.nc")
    batch.run("copy", "r.nc:t", "-o", "t.nc")
    tap.equal(stored("t.nc", "rows"), [1, 2, 3])
    land = ("land", np.int32([0, 3, 5]), {"compress": "lat lon"})
    grid = {"lat": ("lat", [0.0, 10, 20]), "lon": ("lon", [0.0, 1]), "land": land}
    netcdf.write("g.nc", {**grid, "t": ("land", np.ones(3))})
    batch.fails(1, ["land", "compress"], "copy", "g.nc", "--sel=lat=10:20", "-o", "cut.nc")


@tap.test
def not_rounded():
    """--keep-bits leaves axes of NeXus, latitudes, flags, fill values and subnormals"""
    kept = np.float32([8000.1, 1025, 45.3])
    with h5py.File("a.h5", "w") as file:
        file.attrs["axes"] = ["energy"]
        for name in "energy", "north", "state":
            file[name] = kept
        file["north"].attrs["units"] = "degrees_north"
        file["state"].attrs["flag_values"] = kept
        file.create_dataset("x", (4,), "f4", chunks=(2,), fillvalue=-999.9)[:2] = [3e-42, 1025]
    batch.run("copy", "a.h5", "--keep-bits=3", "-o", "b.h5")
    tap.equal([stored("b.h5", name) for name in ("energy", "north", "state")], [kept.tolist()] * 3)
    tap.equal(stored("b.h5", "x"), np.float32([3e-42, 1024, -999.9, -999.9]).tolist())


@tap.test
def text_times():
    """--vars takes the dates that WRF stores as text"""
    dates = np.array([list(f"2001-01-0{n}_00:00:00") for n in (1, 2)], "S1")
    netcdf.write("w.nc", {"Times": ("Time n", dates), "T2": ("Time", [1.0, 2])}, unlimited=["Time"])
    batch.run("copy", "w.nc:T2", "-o", "t.nc")
    tap.equal(batch.run("sum", "t.nc:T2", "--sel=Time=2001-01-02")["result"]["sum"], 2)


@tap.test
def outdated():
    """attributes that give the extent go when the extent changes"""
    attrs = {"geospatial_lon_min": 0.0, "time_coverage_end": "2001-01-02"}
    variables = {"time": netcdf.days([0, 1]), "a": ("time lon", np.ones((2, 3)))}
    netcdf.write("a.nc", variables, attrs=attrs)
    for cut, left in [("lon=1:", "time_coverage_end"), ("time=1:", "geospatial_lon_min")]:
        batch.run("copy", "a.nc", "--slice", cut, "-fo", "b.nc")
        with h5py.File("b.nc") as file:
            tap.equal([name for name in attrs if name in file.attrs], [left])


@tap.test
def freed_room():
    """a long history, or a long fill value of a string, does not get in the way of chunks"""
    attrs = {"history": "h" * 5000, "more": "m" * 5000, **{f"a{i}": i for i in range(10)}}
    variables = {"s": ("k", ["a", "b"], {"_FillValue": "f" * 5000}), "x": ("n", np.arange(10.0**5))}
    layout = {"x": {"zlib": True, "chunksizes": (100,)}}
    netcdf.write("a.nc", variables, attrs=attrs, layout=layout)
    batch.run("copy", "a.nc", "--slice=n=1:", "-o", "b.nc")
    tap.equal((stored("b.nc", "s"), stored("b.nc", "x")), ([b"a", b"b"], list(range(1, 10**5))))


@tap.test
def classic_attributes():
    """the attributes of netCDF-3 keep their bytes"""
    attrs = {"units": b"\xb0C", "NAME": "station", "none": np.float32([])}
    netcdf.write("a.nc", {"x": ("n", [1.0], attrs)}, "NETCDF3_CLASSIC")
    batch.run("copy", "a.nc", "-o", "b.nc")
    with h5py.File("b.nc") as file:
        own = file["x"].attrs
        tap.equal((own["units"], own["NAME"], own["none"].shape), (b"\xb0C", b"station", None))


@tap.test
def sparse():
    """one written chunk among ten billion is found at once"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (10**6, 10**6), "f4", chunks=(10, 10))[-1, -1] = 7
    batch.run("copy", "a.h5", "-o", "b.h5")
    with h5py.File("b.h5") as file:
        tap.equal((file["x"][-1, -1], file["x"].id.get_num_chunks()), (7, 1))


@tap.test
def each_guards():
    """--each replaces no file that an input links to, hides no format, and copies MATLAB's"""
    os.mkdir("in"), os.mkdir("out")
    for path in "in/a.h5", "out/a.h5", "in/c.npy", "in/d.mat":
        with h5py.File(path, "w") as file:
            file["x"] = [len(path)]
    with h5py.File("in/b.h5", "w") as file:
        file["x"] = h5py.ExternalLink("../out/a.h5", "x")
    batch.fails(1, ["out/a.h5 is also an input"], "copy", "in/*.h5", "--each", "-fo", "out")
    batch.fails(2, ["rename in/c.npy"], "copy", "in/c.npy", "--each", "-o", "out")
    batch.run("copy", "in/*.mat", "--each", "-o", "out")
    tap.equal([stored("out/a.h5", "x"), stored("out/d.mat", "x")], [[8], [8]])


@tap.test
def table():
    """a table has the latitudes of a curvilinear grid, and shows a variable of dates as dates"""
    variables = {
        "lat": ("y x", np.float32([[0.1, 0.2], [1.1, 1.2]]), {"units": "degrees_north"}),
        "z": ("y", [5.0, 6]),
        "seen": (
            "y x",
            [[0, 1.5], [2, 3]],
            {"units": "days since 2001-01-01", "coordinates": "lat z"},
        ),
    }
    netcdf.write("a.nc", variables)
    tap.equal(
        launch.text("copy", "a.nc:seen", "--slice=x=1:", "-o", "-").split(),
        ["y,x,lat,z,seen", "0,1,0.2,5.0,2001-01-02T12:00:00", "1,1,1.2,6.0,2001-01-04T00:00:00"],
    )


tap.main()
