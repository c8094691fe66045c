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
        (b"CDF\x01", "nccopy -k nc4"),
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
        data = file.create_dataset("x", (4,), "u1", compression=32015, allow_unknown_filter=True)
        data.id.write_direct_chunk((0,), b"1234")
    done = launch.execute(launch.command("sum", "a.h5"), env={"HDF5_PLUGIN_PRELOAD": "::"})
    launch.check_failure(done, 1, "32015", "HDF5_PLUGIN_PATH")


@tap.test
def virtual():
    """a virtual dataset is read, but never without its sources"""
    layout = h5py.VirtualLayout((2, 3), "f8")
    for row in range(2):
        layout[row] = h5py.VirtualSource(Array(np.ones(3)).save(f"{row}.h5"), "x", (3,))
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=100)
    tap.equal(total("v.h5"), 6.0)
    batch.fails(1, ["also an input"], "add", "v.h5", "v.h5", "-fo", "1.h5")
    os.remove("1.h5")
    refused("v.h5", "1.h5", "missing")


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


tap.main()
