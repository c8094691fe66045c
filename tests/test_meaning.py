"""Files that leave room for a wrong reading give the right answer, or are refused."""

import os

import h5py
import numpy as np
from support import batch, netcdf, tap
from support.netcdf import days, write

THREE = batch.Way(ranks=3)
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
FIELD = np.arange(9.0).reshape(3, 3)
LAT, LON = np.array([-30.0, 0, 30]), np.array([0.0, 10, 20])
GRID = {"lat": ("lat", LAT, NORTH), "lon": ("lon", LON, EAST)}
APART = ["max", "-e", "abs(a - b)", "a=a.nc:t", "b=b.nc:t"]


def result(*words):
    return batch.run(*words, way=THREE)["result"]


def series(*files, **options):
    """Files of one day each, with the variables given."""
    for day, variables in enumerate(files):
        write(f"s{day}.nc", {"time": days([day]), "t": ("time", [1.0]), **variables}, **options)


@tap.test
def auxiliary_grid():
    """a regular grid is held against auxiliary latitudes and longitudes"""
    write("a.nc", {"t": ("lat lon", FIELD), **GRID})
    for step in (1, -1):
        lat, lon = np.meshgrid(LAT[::step], LON, indexing="ij")
        field = ("y x", FIELD[::step], {"coordinates": "la lo"})
        write("b.nc", {"t": field, "la": ("y x", lat, NORTH), "lo": ("y x", lon, EAST)})
        if step == 1:
            tap.equal(result(*APART)["max"], 0)
    batch.fails(1, ["differ along lat", "x[::-1]"], *APART)


@tap.each(["names", "numbers"])
def stations(kind):
    """stations are paired by their {0}, and a series must keep their order"""
    ids = np.array(["Oslo", "Bern", "Rome"] if kind == "names" else [7, 3, 5])
    role = {} if kind == "names" else {"cf_role": "timeseries_id"}
    for day, (path, step) in enumerate((("a.nc", 1), ("b.nc", -1))):
        values = ("time station", [LON[::step]], {"coordinates": "id"})
        write(path, {"t": values, "id": ("station", ids[::step], role), "time": days([day])})
    tap.equal(result(*APART)["max"], 0)
    batch.fails(1, ["its grid", "for id"], "sum", "?.nc:t")


@tap.each(["on the group", "on the signal"])
def nexus_axes(where):
    """the axes that NeXus names {0} are coordinates"""
    for path, step in (("a.nc", 1), ("b.nc", -1)):
        with h5py.File(path, "w") as file:
            file["t"], file["energy"] = FIELD[:, ::step], LON[::step]
            if where == "on the group":
                file.attrs.update(signal="t", axes=[".", "energy"])
            else:
                file["t"].attrs.update(signal=1, axes=".:energy")
    tap.equal(result(*APART)["max"], 0)
    tap.equal(result("sum", "b.nc:t", "--sel=energy=20")["sum"], 15)


@tap.test
def reversed_values():
    """a mask follows the coordinates of values that an index has reversed"""
    write("a.nc", {"t": ("lat lon", FIELD), **GRID})
    tap.equal(result("sum", "-e", "t[::-1]", "a.nc", "--where=lat > 0")["sum"], 21)


@tap.test
def names_beside_the_lead():
    """operands match each other by name where the largest has no names"""
    write("a.nc", {"p": ("x y", FIELD), "q": ("y x", FIELD.T), "w": ("member", LON)})
    with h5py.File("k.h5", "w") as file:
        file["k"] = np.ones((2, 3, 3))
    tap.equal(result("max", "-e", "k * abs(p - q)", "a.nc", "k=k.h5")["max"], 0)
    batch.fails(1, ["member", "something else"], "mean", "a.nc:p", "--weights=w")


@tap.test
def temperatures():
    """--to-units moves the zero of a temperature, and never that of a difference"""
    kelvin, pascal = {"units": "K"}, {"units": "Pa"}
    write("a.nc", {"a": ("", 290.0, kelvin), "b": ("", 288.0, kelvin), "p": ("", 4.0, pascal)})
    cases = {"(a - b) / 2": 1, "(a - b) * p / p": 2, "a * p / p": 290 - 273.15}
    for text, expected in cases.items():
        got = result("sum", "-e", text, "a.nc", "--units=K", "--to-units=degC")["sum"]
        tap.equal(got, expected, text)


@tap.test
def markers_of_other_types():
    """a marker counts although it was rounded to float32, or is given as a value"""
    packed = {"scale_factor": 0.1, "missing_value": np.float32(-999)}
    with h5py.File("a.h5", "w") as file:
        file["x"], file["p"] = [1e20, 2], np.int16([-9990, 20])
        file["x"].attrs["missing_value"] = np.float32(1e20)
        file["p"].attrs.update(packed)
    tap.equal([result("sum", f"a.h5:{name}")["sum"] for name in "xp"], [2, 2])


@tap.test
def stored_range():
    """a range of whole floats far beyond all values is one of stored elements"""
    attrs = {"scale_factor": 2.0**-13, "valid_range": np.float32([-2000, 10000])}
    write("a.nc", {"x": ("n", np.int16([-3000, 8192, 32000]), attrs)})
    tap.equal(result("sum", "a.nc")["sum"], 1)


@tap.test
def joined_coordinate():
    """a coordinate along the joined axis has each file's own packing, type and units"""
    levels = [np.int16([100, 85]), {"units": "hPa", "scale_factor": 10.0}], [[50000.0, 50]]
    write("a.nc", {"t": ("lev", [1, 2]), "lev": ("lev", *levels[0])})
    write("b.nc", {"t": ("lev", [4, 8]), "lev": ("lev", *levels[1], {"units": "Pa"})})
    tap.equal(result("sum", "?.nc:t", "--join=lev", "--sel=lev=400:900")["sum"], 6)
    batch.run("mul", "?.nc:t", 2, "--join=lev", "-o", "o.h5")
    tap.equal(netcdf.cells("o.h5", "lev"), [1000, 850, 500, 0.5])


def level(value):
    return {"t": ("time", [1.0], {"coordinates": "p"}), "p": ("", value, {"units": "hPa"})}


def dated(calendar):
    return {"t": ("time", [1.0], {"units": "days since 2000-01-01", "calendar": calendar})}


def large(bound):
    return {"t": ("time", np.int64([1]), {"valid_max": np.int64(2**60 + bound)})}


UNFIT = {
    "other units after a file without any": (
        [{}, *({"t": ("time", [1.0], {"units": units})} for units in ("K", "degC"))],
        "its units are degC",
    ),
    "other levels": ([level(850.0), level(500.0)], "500 hPa"),
    "a coordinate that the first lacks": (
        [{"t": ("time lat", [LAT])}, {"t": ("time lat", [LAT]), "lat": GRID["lat"]}],
        "has a coordinate",
    ),
    "dates that the first lacks": ([{"time": ("time", [0.0])}, {}], "has dates"),
    "dates in other calendars": ([dated("standard"), dated("360_day")], "its calendar"),
    "ranges that float64 would round": ([large(1), large(2)], "--valid-range"),
    **{
        f"the same times in '{units}'": (
            [{"time": ("time", [1.0], {"units": units})}] * 2,
            "both have",
        )
        for units in ("days_since_2000-01-01", "days since", "day as YYYYMMDD")
    },
}


@tap.each(UNFIT)
def unfit_series(case):
    """a series is refused for {0}"""
    files, phrase = UNFIT[case]
    series(*files)
    batch.fails(1, [phrase], "sum", "s?.nc:t", way=THREE)


@tap.test
def station_series():
    """the times of a station's series may not overlap, as those of points may"""
    for feature in ("point", "timeSeries"):
        for first in (0, 1):
            time = ("obs", *days([first, first + 1])[1:])
            variables = {"t": ("obs", [1, 1], {"coordinates": "time"}), "time": time}
            write(f"s{first}.nc", variables, attrs={"featureType": feature})
        if feature == "point":
            tap.equal(result("sum", "s?.nc:t")["sum"], 4)
    batch.fails(1, ["both have the time"], "sum", "s?.nc:t")


@tap.test
def no_copies():
    """what differs in its units or its last bit is not one copy, nor is a snapshot's part"""
    series(*({"area": ("n", [1.0], {"units": units})} for units in ("m2", "km2")))
    batch.fails(1, ["km2"], "sum", "s?.nc:area", way=THREE)
    series(*({"id": ("n", np.int64([2**60 + bit]))} for bit in (0, 1)))
    tap.equal(result("sum", "s?.nc:id")["sum"], 2**61 + 1)
    for part in range(2):
        write(f"p{part}.nc", {"mass": ("particle", [1, 1]), "time": ("", *days(5)[1:])})
    batch.fails(1, ["both have the time"], "sum", "p?.nc:mass", way=THREE)


@tap.test
def links():
    """a dataset or a file does not count twice through a link"""
    with h5py.File("a.h5", "w") as file:
        file["run_1"], file["run_latest"] = [1], h5py.SoftLink("/run_1")
    batch.fails(1, ["/run_1 and /run_latest"], "sum", "a.h5:/run_*", way=THREE)
    os.link("a.h5", "b.h5")
    batch.fails(1, ["twice"], "sum", "?.h5:run_1", way=THREE)


@tap.test
def zero_times():
    """dates as text win over a time coordinate of zeros"""
    text = np.array([list(f"2001-0{month}-15_00:00:00") for month in (1, 2)], "S1")
    write("a.nc", {"t": ("time", [1, 3]), "time": days([0, 0]), "xtime": ("time n", text)})
    tap.equal(result("sum", "a.nc:t", "--by=time.month")["sum"], [1, 3])


@tap.test
def compared_bounds():
    """compare takes the bounds of times in the units of those"""
    for path, day, bounds in (("a.nc", 1, [0, 31]), ("b.nc", 11, [0, 31]), ("c.nc", 11, [-10, 21])):
        time = days([16 - day], f"2000-01-{day}", bounds="tb", calendar="noleap")
        write(path, {"time": time, "tb": ("time nv", [bounds])})
    equal = [batch.compare("a.nc", path)["result"]["equal"] for path in ("b.nc", "c.nc")]
    tap.equal(equal, [False, True])


@tap.test
def namesakes():
    """a variable is no coordinate for having the name of one in another group"""
    with h5py.File("a.h5", "w") as file:
        file["profile/depth"], file["profile/t"], file["snow/depth"] = [1], [2], [3]
        file["profile/depth"].make_scale()
    tap.equal(sorted(result("sum", "a.h5", "--vars=all")), ["depth", "t"])


@tap.test
def lists_of_units():
    """a list of units is not their product"""
    for path, units in (("a.h5", ["m", "s"]), ("b.h5", ["s", "m"])):
        with h5py.File(path, "w") as file:
            file["t"] = [1, 2]
            file["t"].attrs["units"] = units
    tap.equal(batch.compare("a.h5", "b.h5")["result"]["equal"], False)


tap.main()
