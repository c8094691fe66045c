"""Virtual datasets, whose sources cudist reads itself."""

import os
import resource
import time

import h5py
import numpy as np
from support import batch, launch, samples, tap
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


@tap.each(["stacked", "numbered", "growing"])
def open_files(kind):
    """more {0} sources than the limit on open files are read, beside descriptors that are in use"""
    stack(300)
    if kind == "numbered":
        endless((b"%b.h5", 0, 3, False))
    elif kind == "growing":
        endless(*((b"%d.h5" % row, 3 * row, 900, True) for row in range(300)))

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        for descriptor in range(100, 200):
            os.dup2(2, descriptor)

    record = launch.record("sum", "v.h5", "--backend=cpu", preexec_fn=limit, close_fds=False)
    tap.equal(record["result"], {"count": 900, "missing": 0, "sum": 900.0})


@tap.test
def vanishing():
    """a source that cannot be opened when its turn comes is an error, though it returns"""
    with h5py.File("slow.h5", "w") as file:
        file.create_dataset("x", (2**24,), "f8")[-1] = 1
    layout = h5py.VirtualLayout((2**24 + 3,), "f8")
    layout[:-3] = h5py.VirtualSource("slow.h5", "x", (2**24,))
    layout[-3:] = h5py.VirtualSource(Array(np.ones(3)).save("last.h5"), "x", (3,))
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    open("hold", "w").close()
    words = ["sum", "v.h5", "--backend=cpu", "--threads=1", "--memory=4M", "-o", "c.h5"]
    argv = launch.command(*words, program=launch.BUILD / "tests/faulty")
    process = launch.start(argv, env={"CUDIST_HOLD": "hold"})
    while process.poll() is None and not any("partial" in name for name in os.listdir()):
        time.sleep(0.002)
    os.rename("last.h5", "away.h5")
    os.remove("hold")
    launch.check_failure(launch.finish(process), 1, "virtual source", "last.h5", "No such file")


@tap.test
def prefixes():
    """${ORIGIN} works anywhere in a list of folders in HDF5_VDS_PREFIX"""
    stack(3)
    os.mkdir("sub")
    for row in range(3):
        os.rename(f"{row}.h5", f"sub/{row}.h5")
    for prefix in ("${ORIGIN}/sub:/other", "/other:${ORIGIN}/sub"):
        for _ in range(2):
            record = launch.record("sum", os.path.abspath("v.h5"), env={"HDF5_VDS_PREFIX": prefix})
            tap.equal(record["result"]["sum"], 9.0)
            endless((b"%b.h5", 0, 3, False))


def joined(dtype, *sources, attrs=()):
    layout = h5py.VirtualLayout((len(sources), 2), dtype)
    for row, source in enumerate(sources):
        layout[row] = h5py.VirtualSource(source.save(f"{row}.h5"), "x", (2,))
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout).attrs.update(attrs)


@tap.test
def conventions():
    """the sources' packing and markers apply, and are refused where they contradict the array's"""
    half, four = (
        Array(np.array([2, -9], "i2"), {"_FillValue": np.int16(-9), "scale_factor": scale})
        for scale in (0.5, 4)
    )
    for dtype in ("i2", "i4", "f8"):
        joined(dtype, half, half)
        tap.equal(batch.run("sum", "v.h5")["result"], {"count": 2, "missing": 2, "sum": 2.0})
    joined("i2", half, four)
    tap.equal((total(), total("--raw"), total("--slice=1:")), (9.0, -14, 8.0))
    joined("i2", half, Array(half.data, {"scale_factor": 0.5}))
    tap.equal(total(), -2.5)
    joined("i2", half, half, attrs={"scale_factor": 3})
    refused("packing")
    joined("u1", half, half)
    refused("lost in converting")


@tap.test
def resized():
    """a source that was taken whole may grow along its first axis, but change in no other way"""
    joined("f8", Array(np.ones(2)))
    Array(np.array([1.0, 2, 4])).save("0.h5")
    tap.equal(total(), 3.0)
    Array(np.ones(1)).save("0.h5")
    refused("smaller")


def random_index(rng, shape, sides):
    """Selects `sides` from `shape`, in one of the ways that h5py has."""
    index = []
    for size, side in zip(shape, sides):
        step = samples.pick(rng, [1, 1, 1, 2]) if 2 * side <= size else 1
        start = int(rng.integers(size - (side - 1) * step))
        index.append(slice(start, start + (side - 1) * step + 1, step))
    if rng.random() < 0.15:
        index[0] = sorted(rng.permutation(shape[0])[: sides[0]].tolist())
    return tuple(index)


def write_virtual(rng, path, shape, dtype, depth=0):
    """Returns the elements. Mappings may overlap, leave gaps, drop axes and be nested."""
    layout, expected = h5py.VirtualLayout(shape, dtype), np.full(shape, depth + 7, dtype)
    for number in range(rng.integers(1, 5)):
        sides = [int(samples.pick(rng, [1, size, rng.integers(1, size + 1)])) for size in shape]
        own = [side for side in sides if side > 1 or rng.random() < 0.3] or [1]
        stored = tuple(side + int(samples.pick(rng, [0, 3, side])) for side in own)
        name = f"{number}-{path}"
        if depth < 2 and rng.random() < 0.2:
            data = write_virtual(rng, name, stored, dtype, depth + 1)
        else:
            data = rng.integers(100, size=stored).astype(samples.pick(rng, [dtype, ">i2", dtype]))
            Array(data).save(name, **samples.layout(rng, stored))
        there, here = random_index(rng, stored, own), random_index(rng, shape, sides)
        layout[here] = h5py.VirtualSource(name, "x", stored)[there]
        expected[here] = data[there].reshape(sides)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=depth + 7)
    return expected


@tap.test
def random():
    """random mappings put every element where NumPy does"""
    for rng in samples.rounds(150):
        shape = (*samples.shape(rng, 3000, least_rank=1), 1)
        expected = write_virtual(rng, "v.h5", shape, samples.pick(rng, ["i2", "f4", "f8"]))
        index, options = samples.slicing(rng, shape[:-1])
        options += [*samples.resources(rng), "--axis=-1", "-fo", "c.h5"]
        batch.run("max", "v.h5", *options, way=batch.some_ways(rng)[0])
        with h5py.File("c.h5") as file:
            assert np.array_equal(file["result"], expected[index][..., 0]), options


@tap.test
def uneven():
    """interleaved sources without limit give h5py's shape and elements"""
    for row, length in enumerate((7, 2)):
        Array(np.arange(length) + 10.0 * row + 1).save(f"{row}.h5")
    endless((b"0.h5", 0, 6, True), (b"1.h5", 3, 6, True))
    with h5py.File("v.h5") as file:
        expected = file["x"][:]
    tap.equal(batch.run("ls", "v.h5")["datasets"][0]["shape"], [len(expected)])
    tap.equal([total(f"--slice={i}:{i + 1}") for i in range(len(expected))], expected.tolist())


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
    batch.fails(1, ["needs --memory"], "sum", "v.h5:x", "--memory=8M")


tap.main()
