"""--slice, --sel, fields, --vars, --missing and --valid-range."""

import h5py
import numpy as np
from support import batch, netcdf, optional, oracle, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)


@tap.test
def slices():
    """random slices with steps, single indices and an ellipsis equal NumPy's in any layout"""
    for rng in samples.rounds(80):
        shape = samples.shape(rng, samples.pick(rng, [500, 200000]), 1)
        array = Array(rng.integers(1000, size=shape).astype(samples.pick(rng, ["i2", "f4", ">f8"])))
        array.save("a.h5", **samples.layout(rng, shape))
        index = [
            int(rng.integers(-n, n))
            if rng.random() < 0.25
            else slice(
                int(rng.integers(n)) // 2,
                samples.pick(rng, [None, n - n // 4]),
                samples.pick(rng, [1, 2, 3, 12, 1100]),
            )
            for n in shape
        ]
        if rng.random() < 0.3:
            index[: rng.integers(len(index))] = [...]
        text = ", ".join(
            "..."
            if i is ...
            else f"{i.start}:{i.stop or ''}:{i.step}"
            if isinstance(i, slice)
            else str(i)
            for i in index
        )
        expected = array[tuple(index)].data
        for way in batch.some_ways(rng):
            options = ["--slice", f"[{text}]", *samples.resources(rng), "-fo", "r.h5"]
            batch.run(
                "add", "a.h5", "0", *options, *samples.output_layout(rng, expected.shape), way=way
            )
            tap.equal(netcdf.cells("r.h5"), expected.tolist(), f"{shape}[{text}] on {way}")
            if expected.ndim > 1:
                batch.run("max", "a.h5", "--axis=0", *options, way=way)
                tap.equal(
                    netcdf.cells("r.h5"), expected.max(0).tolist(), f"{shape}[{text}] on {way}"
                )


@tap.test
def skipped_frames():
    """a step reads only the frames that it takes"""
    Array(np.ones((24, 100, 100))).save("a.h5", chunks=(1, 100, 100), compression="gzip")
    tap.equal(batch.run("sum", "a.h5", "--slice=::12")["plan"]["chunks_read"], 2)


@tap.each([0, 3])
def short_coordinate(length):
    """--sel refuses a coordinate with {0} values on an axis of 4"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("y", data=np.arange(length)).make_scale()
        file.create_dataset("t", data=np.ones(4)).dims[0].attach_scale(file["y"])
    batch.fails(1, ["y", "shorter than the variable"], "sum", "a.h5:t", "--sel=y=1:2")


def grid(calendar="standard"):
    data = np.arange(800 * 2 * 5 * 12.0).reshape(800, 2, 5, 12)
    netcdf.write(
        "a.nc",
        {
            "t": ("time level lat lon", data),
            "time": netcdf.days(np.arange(800) + 0.5, calendar=calendar),
            "level": ("level", np.array([850, 500], "i4")),
            "lat": ("lat", np.array([60.1, 30.1, 0, -30.1, -60.1], "f4")),
            "lon": ("lon", np.arange(12) * 30.0, {"units": "degrees_east"}),
        },
    )
    return data


def selected(*options, operand="a.nc:t"):
    record = batch.run("add", operand, "0", *options, "-fo", "r.nc", way=THREE)
    return netcdf.cells("r.nc"), record["warnings"]


@tap.each(
    [
        ("--sel=lat=30.1:60.1", ":, :, :2"),
        ("--sel=lat=60.1:0,level=500", ":, 1, :3"),
        ("--sel=lat=:-1", ":, :, 3:"),
        ("--sel= lat = 30.1 ", ":, :, 1"),
        ("--sel=time=2001", "366:731"),
        ("--sel=time=2000-02:2001-01", "31:397"),
        ("--sel=time=2001-01:2000-02", "31:397"),
        ("--sel=time=2000-01-03", "2:3"),
        ("--sel=time=2000-01-02T12:00:2000-01-04T11:59", "1:3"),
        ("--sel=time=2002:", "731:"),
        ("--sel=lon=-60:30", "..., [10, 11, 0, 1]"),
        ("--sel=lon=330:400", "..., [11, 0, 1]"),
        ("--sel=lon=330:30", "..., [11, 0, 1]"),
        ("--sel=lon=0:360", "..."),
        ("--sel=lon=-30", "..., 11"),
        ("--slice=time=0::12,level=1", "::12, 1"),
    ]
)
def by_value(case):
    """{0[0]} selects [{0[1]}]"""
    expected = eval(f"data[{case[1]}]", {"data": grid()})
    tap.equal(selected(case[0]), (expected.tolist(), []))


@tap.test
def coordinates_follow():
    """coordinates are cut with the data, and a single index leaves its value as a scalar"""
    grid()
    selected("--sel=lon=-60:30,level=500", "--slice=time=::400")
    tap.equal(
        [netcdf.cells("r.nc", name) for name in ("time", "level", "lon")],
        [[0.5, 400.5], 500, [-60, -30, 0, 30]],
    )
    tap.equal(netcdf.read("r.nc").attrs["coordinates"], "level")


@tap.test
def calendar():
    """dates are read in the file's calendar"""
    data = grid("360_day")
    tap.equal(selected("--sel=time=2000-02-30:2001")[0], data[59:720].tolist())
    grid("noleap")
    batch.fails(2, ["2000-02-29", "not a date"], "sum", "a.nc:t", "--sel=time=2000-02-29")


@tap.test
def own_coordinates():
    """each input is selected from by its own coordinates, and one without follows the others"""
    netcdf.write("a.nc", {"t": ("time", [1, 2, 3, 4]), "time": netcdf.days([0, 1, 2, 3])})
    netcdf.write(
        "b.nc", {"t": ("time", [30, 40, 50]), "time": netcdf.days([0, 1, 2], "2000-01-03")}
    )
    Array(np.array([100, 200, 300, 400])).save("c.h5")
    record = batch.run(
        "calc",
        "a + b + c",
        "a=a.nc",
        "b=b.nc",
        "c=c.h5",
        "--sel=time=2000-01-03:2000-01-04",
        "-o",
        "r.nc",
    )
    tap.equal((netcdf.cells("r.nc"), record["warnings"]), ([333, 444], []))


@tap.test
def stations():
    """an auxiliary coordinate of one axis selects too, and so does a name"""
    netcdf.write(
        "a.nc",
        {
            "t": ("site", [1, 2, 4, 8], {"coordinates": "lat"}),
            "lat": ("site", [50.0, 10, 45, 55]),
            "site": ("site", ["a", "b", "c", "d"]),
        },
    )
    tap.equal(
        [selected(option)[0] for option in ("--sel=site=b", "--sel=lat=40:60")], [2, [1, 4, 8]]
    )
    tap.equal(netcdf.cells("r.nc", "site"), [b"a", b"c", b"d"])


@tap.test
def doubts():
    """a range past the data warns; an empty, unclear or wrong selection is refused"""
    grid()
    for option in ("--slice=:900", "--sel=time=1999:2000", "--sel=lat=0:100"):
        warnings = batch.run("sum", "a.nc:t", option, way=THREE)["warnings"]
        tap.equal(["past the" in text for text in warnings], [True], f"{option}: {warnings}")
    tap.equal(batch.run("sum", "a.nc:t", "--sel=lat=0:90")["warnings"], [])
    for option, phrase in (
        ("--sel=lat=70:80", "-60.1 to 60.1"),
        ("--sel=time=1999", "2000-01-01T12:00:00 to"),
        ("--sel=level=700", "selects nothing"),
        ("--sel=lat=59", "nearest value is 60.1"),
        ("--slice=5:5", "selects nothing"),
    ):
        batch.fails(1, [phrase], "calc", "t", "a.nc", option, "-o", "r.nc", way=THREE)
    for option, phrase in (
        ("--sel=lon=90:30", "90:390 to go eastward from 90, or 30:90"),
        ("--sel=depth=1", "time, level, lat, lon"),
        ("--sel=lat=north", "not a number"),
        ("--sel=lat", "such as"),
        ("--slice=800", "out of range"),
        ("--slice=0,time=1", "twice"),
    ):
        batch.fails(2, [phrase], "sum", "a.nc:t", option, way=THREE)


@tap.each([{}, {"chunks": (70,), "compression": "gzip"}])
def fields(layout):
    """fields of compounds and parts of complex numbers are arrays, with the layout {0}"""
    table = np.zeros(500, [("id", ">u2"), ("name", "S3"), ("mass", "f8"), ("a.b", "i1")])
    table["id"], table["mass"], table["a.b"] = np.arange(500), np.arange(500) / 4, 1
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("table", data=table, **layout)
        file.create_dataset("z", data=np.full(500, 3 + 4j), **layout)
    for way in batch.ways():
        sums = [
            batch.run("sum", f"a.h5:/{name}", way=way)["result"]["sum"]
            for name in ("table.id", "table.mass", "table.a.b", "z.i")
        ]
        tap.equal(sums, [124750, 31187.5, 500, 2000.0])
    tap.equal(batch.run("mean", "-e", "hypot(z.r, z.i)", "a.h5")["result"]["mean"], 5.0)
    batch.fails(1, ["DATASET.FIELD", "id, name, mass"], "sum", "a.h5:table")
    batch.fails(1, ["no such field"], "sum", "a.h5:table.age")
    batch.fails(1, ["string"], "sum", "a.h5:table.name")


@tap.test
def variables():
    """--vars does the job for each variable, into one file that xarray opens"""
    xarray = optional.module("xarray")
    u = np.arange(24.0).reshape(4, 2, 3)
    netcdf.write(
        "a.nc",
        {
            "u": ("time y x", u, {"units": "m"}),
            "v": ("time x", u[:, 0].astype("i2")),
            "depth": ("y x", u[0]),
            "x": ("x", [5, 6, 7]),
            "time": netcdf.days(range(4)),
        },
    )
    for way in batch.ways():
        for options in ([], ["--compress=gzip"], ["--keep-dims"]):
            batch.run("mean", "a.nc", "--vars=all", "--axis=time", *options, "-fo", "r.nc", way=way)
            with xarray.open_dataset("r.nc") as result:
                tap.equal(sorted(result.data_vars), ["time_bnds", "u", "v"])
                tap.equal(
                    (
                        result.u.squeeze().values.tolist(),
                        result.v.squeeze().values.tolist(),
                        result.u.units,
                    ),
                    (u.mean(0).tolist(), [9, 10, 11], "m"),
                )
    record = batch.run("sub", "a.nc", "1", "--vars", "v, depth")
    tap.equal(
        {name: result["sum"] for name, result in record["result"].items()}, {"v": 108, "depth": 9.0}
    )
    batch.run("stats", "a.nc", "--vars=u,v", "-fo", "r.nc")
    tap.equal((netcdf.cells("r.nc", "u_max"), netcdf.cells("r.nc", "v_count")), (23, 12))
    batch.fails(
        1, ["a.nc:/w", "no such dataset"], "mean", "a.nc", "--vars=u,w", "-o", "new.nc", way=THREE
    )


@tap.test
def more_markers():
    """--missing adds markers, also to raw elements"""
    Array(np.array([1, 65535, 7, 3], "u2"), {"_FillValue": np.uint16(7)}).save("a.h5")
    for options, total in (
        (["--missing=65535"], 4),
        (["--missing", "65535", "--raw"], 11),
        (["--missing=65535,1", "--missing", "2"], 3),
    ):
        tap.equal(batch.run("sum", "a.h5", *options, way=THREE)["result"]["sum"], total)
    for marker in ("-1", "0.5", "65536"):
        batch.fails(2, [marker, "no element"], "sum", "a.h5", "--missing", marker)


@tap.each(
    [
        ("u1", [10, 30, 251, 254], {"valid_range": np.array([0, 100], "u1")}, [0, 1]),
        ("f4", [0.1, 0.05, 0.3, np.inf], {"valid_min": 0.1, "valid_max": 0.3}, [0, 2]),
        (
            "i2",
            [-5, 0, 10000, 10001],
            {
                "valid_range": np.array([273.15, 373.15], "f4"),
                "scale_factor": 0.01,
                "add_offset": 273.15,
            },
            [1, 2],
        ),
        (
            "i2",
            [-5, 0, 100, 101],
            {"valid_range": np.array([0, 100], "i2"), "scale_factor": 0.01, "add_offset": 273.15},
            [1, 2],
        ),
    ]
)
def valid_range(case):
    """what lies outside {0[2]} is missing and is counted, unless --valid-range is off"""
    array = Array(np.array(case[1], case[0]), case[2])
    array.save("a.h5")
    for way in batch.ways():
        inside = {**oracle.stats(array[case[3]]), "missing": 2, "outside_valid_range": 2}
        for options, expected in (
            ([], inside),
            (["--valid-range"], inside),
            (["--valid-range=off"], oracle.stats(array)),
            (["--valid-range", "off"], oracle.stats(array)),
        ):
            record = batch.run("stats", *options, "a.h5", way=way)
            tap.equal(shown(oracle.without_positions(record["result"])), shown(expected))
            tap.equal(record["warnings"], [])


@tap.test
def all_by_any_name():
    """--vars all knows an axis by every name that a job takes, and dates in capitals"""
    dates = ("step", [0.0, 40], {"units": "days SINCE 2001-01-01", "calendar": "noleap"})
    variables = {"x": ("step", [1.0, 3], {"coordinates": "valid"}), "valid": dates}
    netcdf.write("a.nc", {**variables, "step": ("step", [0, 1])})
    with h5py.File("a.nc", "r+") as file:
        file["x"].dims[0].label = "lead"
    batch.run("mean", "a.nc", "--vars=all", "--by=valid.month", "-o", "r.nc")
    tap.equal(netcdf.cells("r.nc", "x"), [1, 3])
    batch.run("mean", "a.nc", "--vars=all", "--axis=lead", "-fo", "r.nc")
    tap.equal(netcdf.cells("r.nc", "x"), 2)
    batch.run("sub", "a.nc:valid", "a.nc:valid", "-fo", "r.nc")
    tap.equal(netcdf.read("r.nc").attrs["units"], "days")


def two_groups(names):
    """Each group has a variable, on a dimension x of its own."""
    with h5py.File("a.h5", "w") as file:
        for number, path in enumerate(names):
            data = file.create_dataset(path, data=np.full((2, 3), number + 1.0))
            x = data.parent.create_dataset("x", data=np.arange(3.0) + 10 * number)
            x.make_scale()
            data.dims[1].attach_scale(x)


@tap.test
def names_in_groups():
    """--vars keeps the groups of variables that have one name"""
    two_groups(["B/y", "E/y"])
    record = batch.run("sum", "a.h5", "--vars=all", way=THREE)
    tap.equal({name: one["sum"] for name, one in record["result"].items()}, {"B/y": 6, "E/y": 12})
    batch.run("sum", "a.h5", "--vars=E/y,B/y", "--axis=0", "-o", "r.nc", way=THREE)
    with optional.module("netCDF4").Dataset("r.nc") as file:
        tap.equal([file[path][:].tolist() for path in ("E/y", "E/x")], [[4] * 3, [10, 11, 12]])
    batch.fails(2, ["two variables are called E/y"], "sum", "a.h5", "--vars=E/y,/E/y")
    for items in ("*/y", "B/*,E/?", "B,E"):
        tap.equal(batch.run("sum", "a.h5", "--vars", items)["result"], record["result"], items)
    batch.fails(1, ["--vars C/*: no variable"], "sum", "a.h5", "--vars=C/*")


@tap.test
def dimensions_in_groups():
    """--vars does not give a variable the coordinate of another group's dimension"""
    two_groups(["B/u", "E/v"])
    batch.run("sum", "a.h5", "--vars=all", "--axis=0", "-o", "r.nc")
    with h5py.File("r.nc") as file:
        tap.equal([file[name].dims[0][0][:].tolist() for name in "uv"], [[0, 1, 2], [10, 11, 12]])


@tap.each(["NETCDF4", "NETCDF3_CLASSIC"])
def many_variables(form):
    """--vars all and compare take 300 variables of a {0} file"""
    variables = {f"v{n}": ("time x", np.full((2, 3), n, "f4")) for n in range(300)}
    netcdf.write("a.nc", {**variables, "time": netcdf.days([0, 1]), "x": ("x", [1.0, 2, 3])}, form)
    batch.run("sum", "a.nc", "--vars=all", "--axis=time", "-o", "r.nc", way=THREE)
    with optional.module("netCDF4").Dataset("r.nc") as file:
        found = [(file[name].dimensions, file[name][0]) for name in variables]
    tap.equal(found, [(("x",), 2 * n) for n in range(300)])
    tap.equal(batch.compare("a.nc", "a.nc")["result"]["count"], 300 * 6 + 5)


tap.main()
