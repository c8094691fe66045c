"""Virtual datasets, for whose absent sources libhdf5 reads fill values in silence."""

import os
import resource

import h5py
import numpy as np
from support import batch, launch, tap
from support.oracle import Array

UNLIMITED = h5py.h5s.UNLIMITED


def total(*options):
    return batch.run("sum", "v.h5", *options)["result"]["sum"]


def refused(*phrases):
    batch.fails(1, phrases, "sum", "v.h5", way=batch.Way(ranks=3))


def stack(rows):
    layout = h5py.VirtualLayout((rows, 3), "f8")
    for row in range(rows):
        layout[row] = h5py.VirtualSource(Array(np.ones(3)).save(f"{row}.h5"), "x", (3,))
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=100)


def endless(*mappings):
    """Each mapping is a file's name, a start and a stride, and whether the source is unlimited."""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = h5py.h5s.create_simple((0,), (UNLIMITED,))
    for name, start, stride, grows in mappings:
        source = h5py.h5s.create_simple((3,), (UNLIMITED,))
        if grows:
            source.select_hyperslab((0,), (UNLIMITED,), (3,), (3,))
        space.select_hyperslab((start,), (UNLIMITED,), (stride,), (3,))
        creation.set_virtual(space, name, b"x", source)
    with h5py.File("v.h5", "w") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.NATIVE_DOUBLE, space, creation)


@tap.test
def missing():
    """a missing source is an error, unless the slice leaves it out"""
    stack(3)
    tap.equal(total(), 9.0)
    os.remove("1.h5")
    refused("1.h5", "missing")
    tap.equal(total("--slice=2:"), 3.0)


@tap.test
def protected():
    """no source is replaced, in the slice or outside it"""
    stack(3)
    os.remove("1.h5")
    for source in ("0.h5", "2.h5"):
        batch.fails(1, ["also an input"], "sum", "v.h5", "--slice=:1", "-fo", source)


@tap.test
def series():
    """a numbered series may end, but has no gap"""
    stack(4)
    endless((b"%b.h5", 0, 3, False))
    tap.equal(total(), 12.0)
    for name in ("2.h5", "0.h5"):
        os.remove(name)
        refused(name, "missing")


@tap.test
def growing():
    """the source of an unlimited mapping is needed, though the shape shrinks without it"""
    stack(2)
    endless((b"0.h5", 0, 6, True), (b"1.h5", 3, 6, True))
    tap.equal(total(), 6.0)
    os.remove("1.h5")
    refused("1.h5", "missing")


@tap.test
def open_files():
    """more sources than the soft limit on open files are read; past the hard limit, refused"""
    stack(300)

    def run(hard):
        return launch.execute(
            launch.command("sum", "v.h5", "--backend=cpu"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, hard)),
        )

    assert "900.0" in run(1000).stdout
    launch.check_failure(run(200), 1, "ulimit -n")


@tap.test
def chunked_sources():
    """the budget covers a source's chunk"""
    layout = h5py.VirtualLayout((2, 1024, 1024), "f8")
    with h5py.File("v.h5", "w") as file:
        for frame in range(2):
            data = np.full(layout.shape[1:], frame + 1.0)
            source = file.create_dataset(str(frame), data=data, chunks=data.shape, compression=1)
            layout[frame] = h5py.VirtualSource(source)
        file.create_virtual_dataset("x", layout)
    tap.equal(batch.run("sum", "v.h5:x")["result"]["sum"], 3.0 * 2**20)
    batch.fails(1, ["needs --memory"], "sum", "v.h5:x", "--memory=16M")


tap.main()
