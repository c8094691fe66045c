"""Operands, ls, and inputs that must be refused."""

import os
from pathlib import Path

import h5py
import numpy as np
from support import batch, launch, tap
from support.oracle import Array

THREE = batch.Way(ranks=3)


def total(operand):
    return batch.run("sum", operand)["result"]["sum"]


def refused(operand, *phrases):
    batch.fails(1, phrases, "sum", operand, way=THREE)


@tap.test
def names():
    """names may hold colons, spaces and UTF-8, and the longest file that exists wins"""
    for name, value in (("out_00:00", 1), ("out_00:00:00", 2)):
        with h5py.File(name, "w") as file:
            file["g/é: 1"] = value
    tap.equal(
        [total("out_00:00:00:/g/é: 1"), total("out_00:00:g/é: 1"), total("out_00:00")], [2, 1, 1]
    )


@tap.test
def only_dataset():
    """a file alone means its only numeric dataset, coordinates aside"""
    with h5py.File("a.h5", "w") as file:
        file["temperature"], file["x"], file["note"] = [1, 2], [10, 20], "text"
        file["x"].make_scale()
        file["x_bounds"], file["x"].attrs["bounds"] = [[5, 15], [15, 25]], "x_bounds"
    tap.equal(total("a.h5"), 3)
    with h5py.File("a.h5", "r+") as file:
        file["g/pressure"] = 1
    refused("a.h5", "/temperature", "/g/pressure")
    refused("a.h5:temprature", "did you mean /temperature?")
    refused("a.h5:pressure", "did you mean /g/pressure?")
    refused("a.h5:g", "group")
    refused("a.h5:note", "a.h5:/note", "string")


@tap.test
def other_files():
    """what is not HDF5 is named for what it is"""
    for content, phrase in (
        (b"", "empty"),
        (b"1,2\n", "not an HDF5"),
        (b"CDF\x01", "netCDF-3 header does not end"),
    ):
        Path("a.h5").write_bytes(content)
        refused("a.h5", "a.h5", phrase)
    refused("absent.h5:/x", "absent.h5", "No such file")
    os.mkfifo("pipe")
    refused("pipe", "not a regular file")
    os.truncate(Array(np.ones(9999)).save("a.h5"), 50000)
    refused("a.h5", "truncated")


@tap.test
def unopenable():
    """a dataset whose header cannot be read gives the reason, even if it is not named"""
    with h5py.File(Array(np.ones(3)).save("a.h5")) as file:
        address = h5py.h5o.get_info(file["x"].id).addr
    with open("a.h5", "r+b") as file:
        os.pwrite(file.fileno(), b"\x09", address)
    refused("a.h5", "a.h5", "damaged")


@tap.test
def unknown_filter():
    """a missing filter is named, with the cure"""
    with h5py.File("a.h5", "w") as file:
        data = file.create_dataset("x", (4,), "u1", compression=32013, allow_unknown_filter=True)
        data.id.write_direct_chunk((0,), b"1234")
    done = launch.execute(launch.command("sum", "a.h5"), env={"HDF5_PLUGIN_PRELOAD": "::"})
    launch.check_failure(done, 1, "32013", "hdf5-filter-plugin-zfp", "HDF5_PLUGIN_PATH")


@tap.test
def odd_dimensions():
    """dimension labels and lists of other types or lengths name what they can"""
    lists = np.empty(2, h5py.vlen_dtype("i1"))
    lists[:] = [np.ones(1, "i1"), np.ones(3, "i1")]
    for name, value, expected in (
        ("DIMENSION_LABELS", np.array([b"time", b"lat"]), ["time", "lat"]),
        ("DIMENSION_LABELS", "time", ["time", None]),
        ("DIMENSION_LABELS", list("abcdefg"), ["a", "b"]),
        ("DIMENSION_LABELS", [7, 8], [None, None]),
        ("DIMENSION_LIST", ["time", "lat"], [None, None]),
        ("DIMENSION_LIST", lists, [None, None]),
    ):
        Array(np.ones((2, 3)), {name: value}).save("a.h5")
        tap.equal(batch.run("ls", "a.h5")["datasets"][0]["dimensions"], expected)
        batch.run("sum", "a.h5", "--axis", expected[0] or 0, "-fo", "c.h5")
        tap.equal(total("c.h5"), 6.0)


@tap.test
def links():
    """ls lists layouts and links, and ends on cycles"""
    Array(np.ones(5, "i1")).save("b.h5")
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("g/x", (6, 4), "f4", chunks=(3, 2), compression=1)
        file["g/up"], file["g/soft"] = file["/"], h5py.SoftLink("/g")
        file["loop"], file["far"] = h5py.SoftLink("/loop"), h5py.ExternalLink("b.h5", "x")
        file["pair"] = np.zeros(1, "i4,f4")
    found = {entry["dataset"]: entry for entry in batch.run("ls", "a.h5", way=THREE)["datasets"]}
    tap.equal(
        {name: entry["readable"] for name, entry in found.items()},
        {"/far": True, "/g/x": True, "/loop": False, "/pair": False},
    )
    wanted = {
        "shape": [6, 4],
        "dtype": "float32",
        "chunks": [3, 2],
        "filters": ["gzip"],
        "bytes": 96,
    }
    assert wanted.items() <= found["/g/x"].items(), found
    assert "chunked 3x2" in launch.text("ls", "a.h5")
    tap.equal(total("a.h5:far"), 5)
    refused("a.h5:loop", "dangling")
    refused("a.h5:pair", "compound")


@tap.each([(2**30, 2**30), (2**40, 2**40, 2**40)])
def huge(shape):
    """a tiny file that declares the shape {0} is refused at once"""
    with h5py.File("a.h5", "w") as file:
        x = file.create_dataset("x", (1,) * len(shape), "u1", maxshape=(None,) * len(shape))
        x.resize(shape)
    refused("a.h5", "limit")


@tap.test
def huge_and_empty():
    """an empty result that would print a billion brackets is refused"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (1000, 1000, 1000, 0, 2), "f8")
    batch.fails(2, ["too large to print"], "sum", "a.h5", "--axis=4")


@tap.test
def live_writer():
    """a file that a SWMR writer holds gets no advice that would harm it"""
    with h5py.File("a.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset("x", data=np.ones(3), maxshape=(None,))
        file.swmr_mode = True
        message = batch.fails(1, ["open for writing", "wait"], "sum", "a.h5")
    assert "h5clear" not in message


@tap.test
def many_dimensions():
    """ls names the dimensions of many variables, in groups and under second names"""
    with h5py.File("a.h5", "w") as file:
        for n in range(200):
            scale = file.create_dataset(f"scales/d{n}", data=[n])
            scale.make_scale()
            file.create_dataset(f"v{n}", data=[n]).dims[0].attach_scale(scale)
        file["z/z"] = file["scales/d7"]
    found = {e["dataset"]: e["dimensions"] for e in batch.run("ls", "a.h5")["datasets"]}
    tap.equal([found[f"/v{n}"] for n in range(200)], [[f"d{n}"] for n in range(200)])


tap.main()
