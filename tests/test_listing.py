"""ls, and the coordinates of printed cells."""

import h5py
import numpy as np
from support import batch, launch, netcdf, tap

FORMS = ["NETCDF4", "NETCDF3_CLASSIC"]


def write(path, days, form="NETCDF4"):
    field = np.arange(len(days) * 6, dtype="f4").reshape(-1, 2, 3)
    variables = {
        "time": netcdf.days(days, calendar="360_day"),
        "lat": ("lat", np.float32([10.1, -10.1]), {"units": "degrees_north"}),
        "height": ("x", np.float64([5, -2, 3]), {"units": "m"}),
        "t": ("time lat x", field, {"units": "K", "coordinates": "height", "range": [1.5, 2]}),
    }
    return netcdf.write(path, variables, form, attrs={"title": "one\ntwo"})


def rows(*words):
    return [line.split() for line in launch.text(*words).splitlines()]


@tap.each(FORMS)
def first_look(form):
    """ls of a {0} file has its units, dates, ranges and attributes"""
    record = batch.run("ls", write("a.nc", [0, 45.5], form))
    (field,) = [entry for entry in record["datasets"] if entry["dataset"] == "/t"]
    tap.equal(field["attributes"], {"units": "K", "coordinates": "height", "range": [1.5, 2]})
    tap.equal(record["groups"], [{"group": "/", "attributes": {"title": "one\ntwo"}}])
    ranges = {e["dataset"]: (e["count"], e["from"], e["to"]) for e in record["coordinates"]}
    expected = {"/lat": (2, 10.1, -10.1), "/height": (3, -2, 5)}
    tap.equal(ranges, {**expected, "/time": (2, "2000-01-01", "2000-02-16T12:00:00")})
    text = rows("ls", "a.nc")
    assert ["/@title", "one", "..."] in text and ["/t@range", "[1.5,2.0]"] in text
    assert not any("@" in row[0] for row in rows("ls", "-q", "a.nc") if row)


@tap.test
def patterns():
    """ls takes patterns of files, with the period of each, and of datasets"""
    write("a2.nc", [0, 30]), write("a10.nc", [60])
    for words in (["a*.nc"], ["a2.nc", "a10.nc"]):
        files = [tuple(entry.values()) for entry in batch.run("ls", *words)["files"]]
        dates = [("a2.nc", 2, "2000-01-01", "2000-02-01"), ("a10.nc", 1, *["2000-03-01"] * 2)]
        tap.equal(files, dates)
    with h5py.File("b.h5", "w") as file:
        file["E/x"] = file["E/y"] = file["B/x"] = [1]
    for pattern, paths in (("E", ["/E/x", "/E/y"]), ("*/x", ["/B/x", "/E/x"])):
        tap.equal([e["dataset"] for e in batch.run("ls", f"b.h5:{pattern}")["datasets"]], paths)
    batch.fails(1, ["no dataset matches"], "ls", "b.h5:z*")


@tap.test
def printed_cells():
    """printed cells have their dates and coordinates, in a selection and after a layer too"""
    write("a.nc", [0, 30, 60])
    text = rows("max", "a.nc:t", "--axis=x", "--slice=::-2")
    assert ["max[2,1]", "17.0", "time=2000-03-01", "lat=-10.1"] in text, text
    record = batch.run("quantile", "a.nc:t", "--q=0,1", "--axis=time", way=batch.Way(ranks=3))
    tap.equal(record["coordinates"], [None, {"name": "lat", "values": [10.1, -10.1]}, None])


tap.main()
