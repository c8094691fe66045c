"""copy with selections, and of series."""

import h5py
import numpy as np
from support import batch, netcdf, optional, samples, tap

THREE = batch.Way(ranks=3)
LAT, LON = np.linspace(-60, 60, 7), np.arange(0, 360, 30.0)


def write(path, days, form="NETCDF4", epoch=0, scale=0.5, **others):
    """`t` tells its day, row and column."""
    days = np.asarray(days)
    t = days[:, None, None] * 100 + np.arange(84).reshape(7, 12)
    time = netcdf.days(days - epoch + 0.5, f"2000-01-{1 + epoch:02}", bounds="time_bnds")
    variables = {
        "time": time,
        "time_bnds": ("time two", np.stack([days, days + 1], 1) - float(epoch)),
        "lat": ("lat", LAT, {"units": "degrees_north"}),
        "lon": ("lon", LON, {"units": "degrees_east", "bounds": "lon_bnds"}),
        "lon_bnds": ("lon two", np.stack([LON - 15, LON + 15], 1)),
        "t": ("time lat lon", t.astype("f4"), {"cell_measures": "area: area", "units": "K"}),
        "p": ("time lat", (t[:, :, 0] / scale).astype("i2"), {"scale_factor": scale}),
        "area": ("lat lon", np.arange(84.0).reshape(7, 12)),
        "note": ("time n", np.array([list(f"d{day:02}") for day in days], "S1")),
        "depth": ("depth", [1.0, 2]),
        **others,
    }
    return netcdf.write(
        path,
        variables,
        form,
        ["time"],
        {"title": path},
        {"t": {"zlib": True}} if form == "NETCDF4" else None,
    )


def load(path):
    return optional.module("xarray").load_dataset(path)


def assert_same(path, expected):
    """All but the attributes of the file."""
    got = load(path)
    got.attrs = expected.attrs
    optional.module("xarray").testing.assert_identical(got, expected)


@tap.each(["NETCDF4", "NETCDF3_CLASSIC"])
def selected(form):
    """a selection of {0} cuts every variable along its dimensions as xarray does"""
    whole = load(write("a.nc", range(9), form))
    for words, indices in (
        (["--sel=lat=0:40,time=2000-01-03:2000-01-05"], {"lat": slice(3, 6), "time": slice(2, 5)}),
        (["--sel=lat=20,depth=2"], {"lat": [4], "depth": [1]}),
        (["--slice=time=::-2,lon=3"], {"time": slice(None, None, -2), "lon": [3]}),
        (["--slice=1:3,...,::5"], {"time": slice(1, 3), "lon": slice(None, None, 5)}),
    ):
        batch.run("copy", "a.nc", *words, "-fo", "c.nc", way=THREE)
        assert_same("c.nc", whole.isel(indices))
    assert load("c.nc").history.startswith("cudist ") and load("c.nc").title == "a.nc"
    batch.fails(2, ["level=5"], "copy", "a.nc", "--sel=level=5", "-fo", "c.nc", way=THREE)
    batch.fails(1, ["selects nothing"], "copy", "a.nc", "--sel=lat=70:80", "-fo", "c.nc", way=THREE)


@tap.test
def seam():
    """a region across longitude 0 has rising longitudes and bounds"""
    whole = load(write("a.nc", range(2)))
    batch.run("copy", "a.nc", "--sel=lon=-60:30", "-o", "c.nc", way=THREE)
    got = load("c.nc")
    tap.equal(
        (got.lon.values.tolist(), got.lon_bnds[:, 0].values.tolist()),
        ([-60, -30, 0, 30], [-75, -45, -15, 15]),
    )
    for name in ("t", "area"):
        assert np.array_equal(got[name], whole[name][..., [10, 11, 0, 1]])


@tap.test
def chosen():
    """--vars and FILE:DATASET take variables with what describes them"""
    whole = load(write("a.nc", range(3)))
    for words in (["a.nc", "--vars=t"], ["a.nc:t"]):
        batch.run("copy", *words, "-fo", "c.nc", way=THREE)
        assert_same("c.nc", whole.drop_vars(["p", "note", "depth"]))
    batch.run("copy", "a.nc", "--vars=note", "--slice=time=1:", "-fo", "c.nc")
    assert_same("c.nc", whole[["note", "time_bnds"]].isel(time=slice(1, None)))
    batch.fails(1, ["no such dataset"], "copy", "a.nc", "--vars=q", "-fo", "c.nc", way=THREE)
    batch.fails(2, ["file alone"], "copy", "a.nc", "-o", "d.nc:/x")


@tap.test
def joined():
    """files of any names, epochs and formats join to the file that has all their times"""
    whole = load(write("whole.nc", range(12)))
    for rng in samples.rounds(8):
        cuts = [0, *sorted(rng.choice(range(1, 12), 2, replace=False)), 12]
        for name, start, stop in zip(rng.permutation(list("abc")), cuts, cuts[1:]):
            form = samples.pick(rng, ["NETCDF4", "NETCDF3_CLASSIC"])
            write(f"{name}.nc", range(start, stop), form, epoch=start)
        way = samples.pick(rng, batch.ways())
        batch.run("copy", "?.nc", "-fo", "all.nc", way=way)
        assert_same("all.nc", whole)
        tap.equal(netcdf.read("all.nc", "p").data.dtype, "i2")
        batch.run(
            "copy",
            "a.nc",
            "b.nc",
            "c.nc",
            "--sel=time=2000-01-02:2000-01-11,lat=:0",
            "-fo",
            "all.nc",
            way=way,
        )
        assert_same("all.nc", whole.isel(time=slice(1, 11), lat=slice(4)))


@tap.test
def joined_as_stored():
    """joining copies the chunks as they are stored, and unpacks what differs in packing"""
    whole = load(write("whole.nc", range(6)))
    write("a.nc", range(3)), write("b.nc", range(3, 6), scale=0.25)
    assert batch.run("copy", "?.nc", "-o", "all.nc", way=THREE)["result"]["copied_chunks"] >= 6
    assert_same("all.nc", whole)
    assert "scale_factor" not in netcdf.read("all.nc", "p").attrs


@tap.test
def nothing_lost():
    """a series is refused if a copy would lose what only a later file has"""
    write("a.nc", range(3), name=("", "first"))
    for phrase, others in (
        ("/extra", {"extra": ("time", [1, 2, 3]), "name": ("", "first")}),
        ("/name", {"name": ("", "second")}),
        ("/area", {"area": ("lat lon", np.ones((7, 12))), "name": ("", "first")}),
    ):
        write("b.nc", range(3, 6), **others)
        batch.fails(1, [phrase, "b.nc"], "copy", "?.nc", "-o", "all.nc", way=THREE)
    batch.run("copy", "?.nc", "--vars=p", "-o", "all.nc")


@tap.test
def stacked():
    """members are stacked along a new dimension, and files of one time each along time"""
    for i in range(3):
        x = ("x", [1.0, 2], {"units": "m"})
        netcdf.write(f"m{i}.nc", {"t": ("x", [i, i + 0.5]), "x": x})
        time = ("", 2.0 - i, {"units": "days since 2000-01-01"})
        netcdf.write(
            f"s{i}.nc", {"t": ("x", [i, i + 0.5], {"coordinates": "time"}), "x": x, "time": time}
        )
    batch.run("copy", "m?.nc", "--stack=member", "--slice=member=1:", "-o", "all.nc", way=THREE)
    tap.equal(
        (load("all.nc").t.dims, netcdf.cells("all.nc", "t")),
        (("member", "x"), [[1, 1.5], [2, 2.5]]),
    )
    batch.run("copy", "s?.nc", "--sel=time=2000-01-02:", "-fo", "all.nc", way=THREE)
    tap.equal(
        (load("all.nc").t.dims, netcdf.cells("all.nc", "t")), (("time", "x"), [[1, 1.5], [0, 0.5]])
    )
    tap.equal(netcdf.cells("all.nc", "time"), [1, 2])


@tap.test
def by_position():
    """without dimensions, a slice goes by position, and only for the datasets that are named"""
    table = np.array([(i, b"x") for i in range(6)], [("n", "i4"), ("s", "S1")])
    with h5py.File("a.h5", "w") as file:
        file["frames"], file["dark"], file["table"] = np.arange(24).reshape(6, 4), np.ones(4), table
        file["words"] = list("abcdef")
    batch.fails(2, ["--vars"], "copy", "a.h5", "--slice=:2", "-o", "c.h5", way=THREE)
    batch.run("copy", "a.h5", "--vars=frames,table,words", "--slice=1::3", "-o", "c.h5", way=THREE)
    with h5py.File("c.h5") as file:
        got = [
            file["frames"][:, 0].tolist(),
            file["table"]["n"].tolist(),
            file["words"][:].tolist(),
        ]
        tap.equal(
            (sorted(file), got), (["frames", "table", "words"], [[4, 16], [1, 4], [b"b", b"e"]])
        )


tap.main()
