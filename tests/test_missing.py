"""Elements that are no data, though no attribute marks them."""

import h5py
import numpy as np
from support import batch, optional, oracle, tap
from support.oracle import Array

DEFAULT_FILL = 9.969209968386869e36


def result(*arguments, way=batch.Way()):
    return batch.run(*arguments, way=way)["result"]


@tap.each([(dtype, fill) for dtype in ("f4", "f8") for fill in (None, False)])
def default_fill(case):
    """netCDF's default fill is missing in a variable of {0[0]} with fill_value={0[1]}"""
    with optional.module("netCDF4").Dataset("a.nc", "w") as file:
        file.createDimension("n", 4)
        x = file.createVariable("x", case[0], ("n",), fill_value=case[1])
        x[:2] = [2, 4]
        if case[1] is False:
            x[2:] = DEFAULT_FILL
    for way in batch.ways():
        tap.equal(result("mean", "a.nc", way=way), {"count": 2, "missing": 2, "mean": 3.0})
    tap.equal(result("mean", "a.nc", "--raw")["count"], 4)


@tap.test
def only_netcdf():
    """that value counts in plain HDF5 and beside a _FillValue; old netCDF shows by its fill"""
    data = np.array([2, DEFAULT_FILL])
    tap.equal(result("sum", Array(data).save("a.h5"))["count"], 2)
    tap.equal(result("sum", Array(data).save("a.h5", fillvalue=DEFAULT_FILL))["count"], 1)
    marked = Array(data, {"_FillValue": -1.0, "_Netcdf4Coordinates": [0]})
    tap.equal(result("sum", marked.save("a.h5"))["count"], 2)


@tap.each([("days since 2001-01-01", 2), ("nanoseconds", 2), ("hours", 2), ("m", 3), ("s-1", 3)])
def not_a_time(case):
    """of three int64 in '{0[0]}', one of them the least, {0[1]} count"""
    Array(np.array([1, -(2**63), 5]), {"units": case[0]}).save("a.h5")
    tap.equal(result("sum", "a.h5")["count"], case[1])


@tap.test
def matlab_empty():
    """an empty MATLAB array has the sides that it stores, and no elements"""
    Array(np.array([0, 3], "u8"), {"MATLAB_empty": np.uint8(1)}).save("a.h5")
    record = batch.run("sum", "a.h5", way=batch.Way(ranks=3))
    tap.equal(record["inputs"][0]["shape"], [3, 0])
    tap.equal(record["result"], {"count": 0, "missing": 0, "sum": 0})


def without_fill(dtype, chunks, written, attrs=()):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    if chunks:
        creation.set_chunk(chunks)
    with h5py.File("a.h5", "w") as file:
        kind, space = h5py.h5t.py_create(np.dtype(dtype)), h5py.h5s.create_simple((6,))
        x = h5py.Dataset(h5py.h5d.create(file.id, b"x", kind, space, creation))
        x.attrs.update(attrs)
        if written:
            x[: len(written)] = written


@tap.each([*oracle.TYPES, ">i2", ">f8"])
def unwritten(dtype):
    """the unwritten chunks of a {0} dataset without a fill value are missing, and zeros are not"""
    for attrs in ({}, {"_FillValue": np.array(99, dtype)}):
        without_fill(dtype, (2,), [0, 6], attrs)
        for path in ([], ["--no-fast-path"]):
            tap.equal(result("mean", "a.h5", *path), {"count": 2, "missing": 4, "mean": 3.0})
    tap.equal(result("mean", "a.h5", "--raw")["mean"], 1.0)
    without_fill(dtype, None, [])
    tap.equal(result("mean", "a.h5"), {"count": 0, "missing": 6, "mean": None})


@tap.test
def unwritten_source():
    """they are missing through a virtual dataset too"""
    without_fill("i4", (2,), [0, 6])
    for step in (1, 2):
        layout = h5py.VirtualLayout((6 * step,), "i4")
        layout[::step] = h5py.VirtualSource("a.h5", "x", (6,))
        with h5py.File("v.h5", "w") as file:
            file.create_virtual_dataset("x", layout)
        tap.equal(result("sum", "v.h5"), {"count": 6 * step - 4, "missing": 4, "sum": 6})


@tap.test
def no_spare_value():
    """data that holds the value which would mark them is refused, unless it is all written"""
    without_fill("i1", (2,), [-127, 6])
    batch.fails(1, ["never written", "_FillValue"], "sum", "a.h5")
    without_fill("i1", (2,), [-127, 6, 0, 0, 0, 0])
    tap.equal(result("sum", "a.h5")["sum"], -121)


tap.main()
