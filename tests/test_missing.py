"""Elements that are no data, though no attribute marks them."""

import h5py
import numpy as np
from support import batch, launch, netcdf, optional, oracle, tap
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


@tap.each(["i2", "u2", "i4", "u4", "i8", "u8", "i1", "u1"])
def integer_fill(dtype):
    """netCDF's default fill of {0} is missing, unless that is a byte or _FillValue is another"""
    data = np.array([2, 4, optional.module("netCDF4").default_fillvals[dtype]], dtype)
    netcdf.write("a.nc", {"x": ("n", data), "y": ("n", data, {"_FillValue": data[0]})})
    tap.equal(result("count", "a.nc:x")["count"], 3 if data.itemsize == 1 else 2)
    tap.equal(result("min" if data[2] < 0 else "max", "a.nc:y")["count"], 2)


@tap.test
def given_range():
    """--valid-range=LO:HI is in unpacked units; flags have none; 0 to 255 makes bytes unsigned"""
    Array(
        np.int16([0, 10, 20, 30]),
        {"scale_factor": 0.5, "add_offset": 100.0, "valid_max": np.int16(10)},
    ).save("a.h5")
    for text, total in (("105:110", 215), ("110:", 225), (":100", 100)):
        tap.equal(result("sum", "a.h5", "--valid-range", text)["sum"], total)
    assert "outside_valid_range  2" in launch.text("sum", "a.h5")
    Array(np.int8([1, 6]), {"valid_max": np.int8(4), "flag_masks": np.int8([1, 2, 4])}).save("f.h5")
    tap.equal([result("sum", "f.h5", *o)["sum"] for o in ([], ["--valid-range"])], [7, 1])
    Array(np.uint8([1, 130, 255]).view("i1"), {"valid_range": np.int16([0, 255])}).save("b.h5")
    tap.equal(result("sum", "b.h5")["sum"], 386)


@tap.test
def user_markers():
    """--missing marks the values only, as they are stored or unpacked"""
    packed = ("n", np.int16([0, 3, 8]), {"scale_factor": 0.5, "add_offset": 10.0})
    netcdf.write(
        "a.nc", {"x": ("n", [0, 3, 8]), "m": ("n", [0, 0, 1]), "w": ("n", [1, 3, 1]), "p": packed}
    )
    tap.equal(result("sum", "a.nc:x", "--missing=0", "--where=m == 0")["sum"], 3)
    tap.equal(result("sum", "a.nc:x", "--missing=1", "--weights=w")["sum"], 17)
    tap.equal(
        [result("sum", "a.nc:p", f"--missing={m}")["sum"] for m in ("11.5", "-32768,11.5")],
        [24, 24],
    )


@tap.test
def computed_nans():
    """NaN in a mask excludes, and --skip-nan covers a NaN that an expression computes"""
    netcdf.write("a.nc", {"x": ("n", [-4.0, 9, 16]), "m": ("n", [1, np.nan, 1])})
    for way in batch.ways():
        tap.equal(result("sum", "a.nc:x", "--where=m", way=way)["sum"], 12)
        tap.equal(result("sum", "-e", "sqrt(x)", "a.nc", "--skip-nan", way=way)["sum"], 7)


@tap.test
def empty_sums():
    """elements of which none counts have no sum, and an empty array has 0"""
    (
        Array(np.int16([9, 9]), {"_FillValue": np.int16(9)}).save("a.h5"),
        Array(np.zeros(0)).save("e.h5"),
    )
    words = [["a.h5"], ["a.h5", "--min-count=0"], ["a.h5", "--raw", "--where=0"], ["e.h5"]]
    tap.equal([result("sum", *each)["sum"] for each in words], [None, 0, None, 0])


@tap.test
def nexus():
    """a NeXus file stands for its default signal, in which saturated pixels are missing"""
    with h5py.File("a.h5", "w") as file:
        file["scan/plot/counts"], file["scan/plot/angle"] = np.uint16([[[7, 4095, 4096]]]), [0.5]
        file["scan/optics/camera/saturation_value"] = 4095
        classes = {
            "": "NXentry",
            "/plot": "NXdata",
            "/optics": "NXinstrument",
            "/optics/camera": "NXdetector",
        }
        for path, name in classes.items():
            file[f"scan{path}"].attrs["NX_class"] = name
        file["scan/plot"].attrs["signal"] = "counts"
    options = [[], ["--raw"], ["--valid-range=off"]]
    tap.equal([result("sum", "a.h5", *each)["sum"] for each in options], [4102, 8198, 8198])


@tap.test
def input_line():
    """the text says what was unpacked, never written, or has no source"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (4,), "i2", chunks=(2,), fillvalue=1)[:2] = 5
        file["x"].attrs["scale_factor"] = 0.5
        file["y"] = [1, 2]
        layout = h5py.VirtualLayout((5,), "i8")
        layout[:2] = h5py.VirtualSource(file["y"])
        file.create_virtual_dataset("v", layout)
    assert "unpacked, parts never written" in launch.text("sum", "a.h5:x", ranks=2)
    assert "never written" not in launch.text("sum", "a.h5:x", "--slice=:2")
    assert "3 elements without a source" in launch.text("sum", "a.h5:v")


tap.main()
