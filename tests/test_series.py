"""Many files as one array."""

import os
import resource
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
from support import batch, corpus, launch, netcdf, oracle, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)
FORMS = ["NETCDF4", "NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def encode(rng, quarters, missing):
    """One of the ways to store values that are multiples of 1/4."""
    dtype, scale, offset = samples.pick(
        rng,
        [
            ("f4", 1, 0),
            ("f8", 1, 0),
            ("i2", 0.25, 0),
            ("i2", -0.125, 100.0),
            ("i4", 2.0**-10, -3.5),
        ],
    )
    data = ((quarters / 4 - offset) / scale).astype(dtype)
    attrs = {} if scale == 1 else {"scale_factor": scale, "add_offset": float(offset)}
    if missing.any() or rng.random() < 0.3:
        marker = np.dtype(dtype).type(
            np.nan if scale == 1 and rng.random() < 0.5 else samples.pick(rng, [-32001, 32001])
        )
        data[missing], attrs["_FillValue"] = marker, marker
    return data, attrs


def split(rng, quarters, missing, alike):
    """Writes the steps, which are a day apart, to files whose names say nothing of their order."""
    steps, axes = len(quarters), " ".join(["time", *"xyz"[: quarters.ndim - 1]])
    cuts = sorted({0, steps, *rng.integers(steps, size=rng.integers(1, 6))})
    seed = rng.integers(2**32)
    for name, start, end in zip(rng.permutation(len(cuts)), cuts, cuts[1:]):
        own = np.random.default_rng(seed) if alike else rng
        form, epoch = samples.pick(own, FORMS), int(rng.integers(1, 29))
        data, attrs = encode(own, quarters[start:end], missing[start:end])
        layout = {
            "zlib": True,
            "chunksizes": (1, *quarters.shape[1:]) if alike else samples.chunks(rng, data.shape),
        }
        unit, per_day = samples.pick(rng, [("days", 1), ("hours", 24)])
        time = (
            "time",
            (np.arange(start, end) + 1.0 - epoch) * per_day,
            {"units": f"{unit} since 2000-01-{epoch:02}"},
        )
        chunked = form == "NETCDF4" and (alike or rng.random() < 0.7)
        netcdf.write(
            f"f{name}.nc",
            {"t": (axes, data, attrs), "time": time},
            form,
            ["time"] * (rng.random() < 0.5),
            layout={"t": layout} if chunked else None,
        )


@tap.each(range(2))
def random(part):
    """files of differing layout, packing, epoch and format give the bits of the whole (part {0})"""
    for number, rng in enumerate(samples.rounds(40 + part)):
        os.mkdir(f"{part}-{number}"), os.chdir(f"{part}-{number}")
        shape = (int(rng.integers(2, 30)), *samples.shape(rng, samples.pick(rng, [20, 300]))[:3])
        quarters, missing = (
            rng.integers(-2000, 2000, shape),
            rng.random(shape) < samples.pick(rng, [0, 0.1]),
        )
        split(rng, quarters, missing, rng.random() < 0.4)
        index, options = samples.slicing(rng, shape)
        whole = Array(np.where(missing, np.nan, quarters / 4), {"_FillValue": np.nan})[index]
        name, axes = (
            samples.pick(rng, ["sum", "mean", "std", "max"]),
            [d for d in range(len(shape)) if rng.random() < 0.5] or [0],
        )
        expected = oracle.along(name, [whole], axes)[name].tolist()
        for way in batch.some_ways(rng):
            words = ["f*.nc:t", *options, *samples.resources(rng, least="6M")]
            record = batch.run("stats", *words, way=way)
            tap.equal(
                shown(oracle.without_positions(record["result"])),
                shown(oracle.stats(whole)),
                f"{number} on {way}",
            )
            record = batch.run(name, *words, "--axis", ",".join(map(str, axes)), way=way)
            tap.equal(shown(record["result"][name]), shown(expected), f"{number} on {way}")
            if whole.data.size:
                batch.run("add", *words, "0", "-fo", "r.nc", way=way)
                tap.equal(
                    netcdf.cells("r.nc"), np.where(whole.missing(), None, whole.data).tolist()
                )
                first = netcdf.read("r.nc", "time")
                unit, _, date = first.attrs["units"].split()
                days = first.data / (24 if unit == "hours" else 1) + int(date[-2:]) - 1
                tap.equal(days.tolist(), np.arange(shape[0])[index[:1]].tolist())
        os.chdir("..")


def steps(path, values, times, since="2000-01-01", attrs=None, **time_attrs):
    return netcdf.write(
        path, {"t": ("time", values, attrs or {}), "time": netcdf.days(times, since, **time_attrs)}
    )


def joined(operand, *options):
    record = batch.run("add", operand, "0", *options, "-fo", "r.h5", way=THREE)
    return netcdf.cells("r.h5"), record["warnings"]


@tap.test
def packing():
    """each file keeps its packing, and the sum of the packed values is exact"""
    steps("a1.nc", np.array([10], "i2"), [0], attrs={"scale_factor": 1.0})
    steps("a2.nc", np.array([10], "i2"), [1], attrs={"scale_factor": 2.0})
    rng, exact = next(samples.rounds(1)), []
    for i, (scale, offset) in enumerate([(0.1, 273.15), (0.003, -273.15), (1 / 3, 0.0)]):
        array = Array(
            rng.integers(-9999, 9999, 50).astype("i2"),
            {"scale_factor": scale, "add_offset": offset},
        )
        steps(f"b{i}.nc", array.data, np.arange(50) + 50 * i, attrs=array.attrs)
        exact += array.values(...)
    variance = sum(v * v for v in exact) / 150 - (sum(exact, Fraction(0)) / 150) ** 2
    for way in batch.ways():
        tap.equal(batch.run("sum", "a?.nc:t", way=way)["result"]["sum"], 30.0)
        result = batch.run("stats", "b?.nc:t", way=way)["result"]
        tap.equal(
            [result[key] for key in ("sum", "min", "variance")],
            [float(sum(exact)), float(min(exact)), float(variance)],
        )


@tap.test
def epochs():
    """day 0 since 2000 and day 0 since 2001 join as 0 and 366, with a warning only of a real gap"""
    steps("b.nc", [1], [0]), steps("a.nc", [2], [0], "2001-01-01")
    tap.equal((joined("?.nc:t"), netcdf.cells("r.h5", "time")), (([1, 2], []), [0, 366]))
    steps("c.nc", [3], [0], "2004-01-01")
    tap.equal(
        joined("?.nc:t")[1],
        ["there is a gap in time from 2001-01-01 in a.nc to 2004-01-01 in c.nc"],
    )


@tap.test
def auxiliary_time():
    """where every file's time is 0, the dates come from an auxiliary coordinate"""
    for name, day in (("a", 40), ("b", 10), ("c", 70)):
        netcdf.write(
            f"{name}.nc",
            {
                "t": ("time", [day], {"coordinates": "date"}),
                "time": netcdf.days([0]),
                "date": netcdf.days([day]),
            },
        )
        netcdf.write(
            f"s{name}.nc",
            {
                "t": ("x", [day, 1], {"coordinates": "time"}),
                "time": ("", float(day), netcdf.days([])[2]),
            },
        )
    tap.equal((joined("?.nc:t"), netcdf.cells("r.h5", "date")), (([10, 40, 70], []), [10, 40, 70]))
    tap.equal(batch.run("sum", "?.nc:t", "--by=time.month")["result"]["sum"], [10, 40, 70])
    tap.equal(
        (joined("s?.nc:t")[0], netcdf.cells("r.h5", "time")),
        ([[10, 1], [40, 1], [70, 1]], [10, 40, 70]),
    )


@tap.each(["S1", "U1"])
def strings_on_grid(dtype):
    """a later file's coordinate of three axes is refused if it holds {0} in place of numbers"""
    shape = (20, 60, 70)
    for day, height in enumerate([np.zeros(shape), np.full(shape, "x", dtype)]):
        variables = {
            "t": ("time z y x", np.ones((1, *shape)), {"coordinates": "height"}),
            "height": ("z y x", height),
            "time": netcdf.days([day]),
        }
        netcdf.write(f"{day}.nc", variables)
    batch.fails(1, ["1.nc", "grid", "height"], "sum", "?.nc:t")


@tap.test
def padding():
    """a variable that is shorter than its unlimited dimension is padded with missing"""
    netcdf.write("a.nc", {"a": ("time", [1, 2, 3]), "b": ("time", [10, 20])}, unlimited=["time"])
    for way in batch.ways():
        batch.run("add", "a.nc:a", "a.nc:b", "-fo", "r.h5", way=way)
        tap.equal(netcdf.cells("r.h5"), [11, 22, None])


@tap.test
def order():
    """without times, files join in natural order or a list's; --join and --stack name the axis"""
    for i in (1, 2, 10):
        Array(np.array([[i, -i]])).save(f"f{i}.h5")
    Path("list").write_bytes(b"\xef\xbb\xbff10.h5\r\n\r\nf1.h5")
    tap.equal(joined("f*.h5")[0], [[1, -1], [2, -2], [10, -10]])
    tap.equal(joined("@list:x")[0], [[10, -10], [1, -1]])
    tap.equal(joined("f*.h5", "--join=1")[0], [[1, -1, 2, -2, 10, -10]])
    tap.equal(joined("f*.h5", "--stack=member", "--slice=member=1:")[0], [[[2, -2]], [[10, -10]]])
    Array(np.array([7])).save("f*.h5")
    tap.equal(joined("f*.h5")[0], [7])


@tap.test
def expanded_by_the_shell():
    """several files and --vars are one series, and a grid without time comes from the first"""
    for i in range(3):
        netcdf.write(
            f"f{i}.nc",
            {"t": ("time x", [[i, 10.0]]), "area": ("x", [1, 3]), "time": netcdf.days([-i])},
        )
    tap.equal(
        batch.run("sum", "f0.nc", "f1.nc", "f2.nc", "--vars=t", "--axis=x", way=THREE)["result"][
            "t"
        ]["sum"],
        [12, 11, 10],
    )
    tap.equal(batch.run("sum", "f?.nc:t", "--weights=area", way=THREE)["result"]["sum"], 93)
    batch.fails(2, ["pattern", "quotes"], "sum", "f0.nc", "f1.nc")


@tap.test
def overlap():
    """a time in two files is refused, unless --overlap chooses"""
    steps("late.nc", [30, 40], [0, 1], "2000-01-03"), steps("soon.nc", [1, 2, 3], [0, 1, 2])
    batch.fails(1, ["late.nc", "soon.nc", "2000-01-03", "--overlap"], "sum", "*.nc:t", way=THREE)
    tap.equal(
        [joined("*.nc:t", f"--overlap={which}")[0] for which in ("first", "last")],
        [[1, 2, 3, 40], [1, 2, 30, 40]],
    )


def on_grid(path, day, lat=(10.0, 20), units="K", form="NETCDF4", name="t", **time_attrs):
    variables = {
        name: ("time lat", np.ones((300, len(lat))), {"units": units}),
        "lat": ("lat", lat),
        "time": netcdf.days(day + np.arange(300) / 300, **time_attrs),
    }
    return netcdf.write(path, variables, form)


def truncated(form):
    def write(path, day):
        os.truncate(on_grid(path, day, form=form), os.path.getsize(path) - 2500)

    return write


@tap.each(
    [
        ("other latitudes", lambda *at: on_grid(*at, lat=(10.0, 21)), "grid"),
        ("another shape", lambda *at: on_grid(*at, lat=(10.0,)), "shape"),
        ("other units", lambda *at: on_grid(*at, units="degC"), "degC"),
        ("another calendar", lambda *at: on_grid(*at, calendar="noleap"), "noleap"),
        ("no such variable", lambda *at: on_grid(*at, name="u"), "t"),
        ("its end cut off", truncated("NETCDF4"), "truncated"),
        ("the end of netCDF-3 cut off", truncated("NETCDF3_CLASSIC"), "truncated"),
        ("no bytes", lambda path, _: Path(path).touch(), "empty"),
        ("a dangling link", lambda path, _: os.symlink("gone", path), "No such file"),
    ]
)
def unequal(case):
    """a file with {0[0]} is an error that names it"""
    for day in (0, 1, 3):
        on_grid(f"f{day}.nc", day)
    case[1]("f2.nc", 2)
    batch.fails(1, ["f2.nc", case[2]], "mean", "f?.nc:t", "--axis=time", "-o", "r.nc", way=THREE)


@tap.test
def nothing_there():
    """a pattern that matches nothing, an empty list and a listed file that is gone say so"""
    Path("empty").touch(), Path("list").write_text(f"{on_grid('a.nc', 0)}\ngone.nc\n")
    for operand, phrases in (
        ("era_*.nc:t", ["era_*.nc", "no file matches"]),
        ("@empty:t", ["lists no files"]),
        ("@list:t", ["gone.nc", "No such file"]),
    ):
        batch.fails(1, phrases, "sum", operand, way=THREE)


@tap.test
def never_replaced():
    """an output that is one of the files is refused, even with --force"""
    on_grid("f0.nc", 0), on_grid("f1.nc", 1)
    batch.fails(1, ["also an input"], "mean", "f?.nc:t", "--slice=:1", "-fo", "f1.nc", way=THREE)


@tap.test
def few_descriptors():
    """500 files are read with 128 descriptors"""
    for i in range(500):
        Array(np.full((2, 100), i)).save(f"f{i}.h5", chunks=(1, 100), compression="gzip")
    result = launch.record(
        "sum",
        "f*.h5",
        "--axis=1",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)),
    )["result"]
    tap.equal(result["sum"], np.repeat(np.arange(500) * 100, 2).tolist())


@tap.test
def decoded_once():
    """each chunk of a series is decoded once, on a device too, even if files end within a chunk"""
    rng = next(samples.rounds(1))
    data = rng.integers(99, size=(59, 40, 50))
    for side in (1, 8):
        for i, part in enumerate(np.split(data, [31])):
            with h5py.File(f"f{i}.h5", "w") as file:
                file.create_dataset("x", data=part, chunks=(side, 40, 50), compression="gzip")
        for way in batch.ways():
            record = batch.run("sum", "f?.h5", "--axis=0", way=way)
            tap.equal(
                (record["result"]["sum"], record["plan"]["chunks_read"]),
                (data.sum(0).tolist(), 59 if side == 1 else 8),
                way,
            )
            assert record["decoded_chunks"]["gpu"] == 59 or side > 1 or way.decode != "gpu"


@tap.test
def real():
    """real series give the answers of netCDF4 and fractions"""
    folder = corpus.path("../series")
    for way in batch.ways():
        for pattern, options, count, mean in (
            ("ec-earth", [], 2880, 260.1114690038893),
            ("hadgem2", ["--overlap=first"], 2112, 264.78201291055393),
            ("hadgem2", ["--overlap=last"], 2112, 264.78306461103034),
        ):
            record = batch.run("mean", f"{folder}/{pattern}/*.nc:tas", *options, way=way)
            tap.equal(
                (record["result"], record["warnings"]),
                ({"count": count, "missing": 0, "mean": mean}, []),
            )
    batch.fails(1, ["2099-12-16", "--overlap"], "mean", f"{folder}/hadgem2/*.nc:tas")


tap.main()
