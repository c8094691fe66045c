"""The fast path, H5Dread and h5py agree on every way to store a dataset."""

import itertools
import math
import zlib

import h5py
import numpy as np
from support import batch, oracle, samples, tap
from support.oracle import Array, shown


def read_back(path, *options, way=batch.Way(ranks=3)):
    """The record, and every element: a maximum over an added axis of length one copies them."""
    record = batch.run("max", path, "--axis=-1", "-fo", "copy.h5", *options, way=way)
    with h5py.File("copy.h5") as file:
        return record, file["result"][()]


def write_random(rng, path):
    shape = samples.shape(rng, 30000, least_rank=1)
    dtype = np.dtype(samples.pick(rng, oracle.TYPES)).newbyteorder(samples.pick(rng, "<>"))
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    limits = shape
    if rng.random() < 0.85:
        creation.set_chunk(samples.chunks(rng, shape) + (1,))
        limits = tuple(h5py.h5s.UNLIMITED if rng.random() < 0.3 else n for n in shape)
        filters = [creation.set_shuffle, creation.set_fletcher32, lambda: creation.set_deflate(1)]
        for index in rng.permutation(3)[: rng.integers(4)]:
            filters[index]()
    if rng.random() < 0.5:
        creation.set_fill_value(np.array(7, dtype))
    versions = samples.pick(rng, ["earliest", "v108", "v110"])
    block = samples.pick(rng, [0, 0, 512, 4096])
    with h5py.File(path, "w", libver=(versions, "v110"), userblock_size=block) as file:
        space = h5py.h5s.create_simple(shape + (1,), limits + (1,))
        kind = h5py.h5t.py_create(dtype)
        dataset = h5py.Dataset(h5py.h5d.create(file.id, b"x", kind, space, creation))
        data = samples.elements(rng, dtype.name, shape + (1,), "wide")
        for _ in range(rng.integers(1, 3)):
            index = samples.slicing(rng, shape)[0]
            dataset[index] = data[index]
    return shape


@tap.test
def random():
    """random shapes, types, chunks, filters, unlimited axes, holes, user blocks and formats"""
    fast = 0
    for number, rng in enumerate(samples.rounds(150), 1):
        index, options = samples.slicing(rng, write_random(rng, "a.h5"))
        with h5py.File("a.h5") as file:
            expected = file["x"][()][index][..., 0]
        for extra in ([], ["--no-fast-path"]):
            way = batch.some_ways(rng)[0]
            record, got = read_back("a.h5", *options, *extra, *samples.resources(rng), way=way)
            assert np.array_equal(got, expected), f"round {number} {options} {extra} on {way}"
            assert not extra or record["inputs"][0]["path"] == "H5Dread"
            fast += record["inputs"][0]["path"] == "fast"
    assert fast >= 0.9 * number


@tap.each(list(itertools.product([None, 4], [None, 6])))
def unlimited(limits):
    """the newest chunk index is read correctly with maximum shape {0}"""
    data = np.arange(24.0).reshape(4, 6, 1)
    with h5py.File("a.h5", "w", libver=("v110", "v110")) as file:
        file.create_dataset("x", data=data, chunks=(2, 2, 1), maxshape=(*limits, 1))
    assert np.array_equal(read_back("a.h5")[1], data[..., 0])


@tap.test
def filter_mask():
    """a chunk's filter mask skips filters"""
    data = np.arange(8, dtype="<i4").reshape(8, 1)
    with h5py.File("a.h5", "w") as file:
        x = file.create_dataset("x", (8, 1), "<i4", chunks=(4, 1), shuffle=True, compression=1)
        x.id.write_direct_chunk((0, 0), data[:4].tobytes(), 0b11)
        x.id.write_direct_chunk((4, 0), zlib.compress(data[4:].tobytes()), 0b01)
    assert np.array_equal(read_back("a.h5")[1], data[:, 0])


@tap.each([{"scaleoffset": 0}, {"external": [("a.raw", 0, 4000)]}, {"compression": "szip"}])
def library_path(layout):
    """{0} goes through H5Dread"""
    if layout.get("compression", "gzip") not in h5py.filters.encode:
        raise tap.Skip("this h5py cannot write it")
    data = np.arange(1000, dtype="i4").reshape(1000, 1)
    record, got = read_back(Array(data).save("a.h5", **layout))
    assert record["inputs"][0]["path"] == "H5Dread" and np.array_equal(got, data[:, 0])


@tap.test
def narrow_integers():
    """integers that use fewer bits than their size are converted"""
    kind = h5py.h5t.STD_I16LE.copy()
    kind.set_precision(9), kind.set_offset(3)
    with h5py.File("a.h5", "w") as file:
        dataset = h5py.h5d.create(file.id, b"x", kind, h5py.h5s.create_simple((3,)))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([-200, 5, 100], "i2"))
    tap.equal(batch.run("sum", "a.h5")["result"]["sum"], -95)


@tap.test
def chunks_once():
    """each chunk is decoded once, and a slice decodes only its own"""
    data = samples.elements(next(samples.rounds(1)), "f4", (1000, 900), "narrow")
    for path, chunks in (("a.h5", (100, 70)), ("b.h5", (100, 70)), ("c.h5", (30, 900))):
        Array(data).save(path, chunks=chunks, compression=1)
    for way in batch.ways():
        reads = lambda *words, way=way: batch.run(*words, way=way)["plan"]["chunks_read"]  # noqa: E731
        tap.equal(reads("add", "a.h5", "b.h5"), 260)
        tap.equal(reads("sum", "a.h5", "--axis", 0), 130)
        tap.equal(reads("sum", "a.h5", "--slice", "150:250,60:80"), 4)
        assert reads("dot", "a.h5", "c.h5") <= 3 * (130 + 34)


@tap.test
def large_chunk():
    """a chunk past the budget is refused with a budget that works"""
    data = np.arange(2000000.0)
    Array(data).save("a.h5", chunks=data.shape, compression=1)
    needed = batch.fails(1, ["a.h5:/x", "--memory"], "sum", "a.h5", "--memory", "4M").split()[-1]
    tap.equal(batch.run("sum", "a.h5", "--memory", needed)["result"]["sum"], data.sum())
    Array(data).save("a.h5", chunks=data.shape)
    tap.equal(batch.run("sum", "a.h5", "--memory", "4M")["result"]["sum"], data.sum())


@tap.each(["::1", "::7", "3::30"])
def unwritten_chunks(index):
    """under --slice {0}, each unwritten chunk counts as read once"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", (10**6,), "f8", chunks=(10**5,), compression=1)[:10] = 1
    record = batch.run("sum", "a.h5", "--slice", index, "--threads=1", way=batch.Way("cpu"))
    tap.equal(record["plan"]["chunks_read"], 10)


@tap.each([(1, 1, 6000011), (11, 3, 180001), (401, 67, 227)])
def pieces(shape):
    """an array of shape {0}, whose tiles reach a GPU in pieces, keeps every element in place"""
    rng = next(samples.rounds(1))
    a = rng.integers(-1000, 1000, shape).astype(">f8")
    b = rng.integers(-1000, 1000, shape).astype("f4")
    Array(a).save("a.h5")
    Array(b).save("b.h5")
    Array(b).save("chunked.h5", chunks=True)
    # No two doubles hold these sums, so their cells are summed again from the elements.
    wide = samples.elements(rng, "f8", shape, "narrow") * 2.0 ** rng.integers(-200, 200, shape)
    Array(wide).save("wide.h5")
    rows = [[math.fsum(row[5:].tolist()) for row in plane] for plane in wide]
    for way in (way for way in batch.ways() if way.ranks == 1 and not way.simd):
        for other in ("b.h5", "chunked.h5"):
            batch.run("add", "a.h5", other, "--threads=1", "-fo", "c.h5", way=way)
            with h5py.File("c.h5") as file:
                assert np.array_equal(file["result"][()], a + b), f"{other} on {way}"
            record = batch.run("dot", "a.h5", other, "--threads=1", way=way)
            tap.equal(record["result"]["dot"], (a.astype("i8") * b.astype("i8")).sum())
        batch.run(
            "sum", "wide.h5", "--axis=2", "--slice=:,:,5:", "--threads=1", "-fo", "c.h5", way=way
        )
        with h5py.File("c.h5") as file:
            assert file["result"][()].tolist() == rows, way


@tap.each(
    [
        ("i1", [-1, -2, 3], {"_Unsigned": "true", "_FillValue": np.int8(-1)}, 2, 257),
        ("i2", [1, -999, 3], {"missing_value": "-999"}, 2, 4),
        ("i2", [1, -999, 3], {"missing_value": [-999.0, 1.0]}, 1, 3),
        ("i2", [1, 2, 3], {"missing_value": 1.5, "valid_max": 2}, 2, 3),
        ("f4", [1, 1e20, 3], {"missing_value": 1e20}, 2, 4.0),
        ("u1", [1, 2], {"scale_factor": [0.5]}, 2, 1.5),
        ("u1", [1, 2], {"add_offset": np.float32(0.25)}, 2, 3.5),
    ]
)
def attributes(case):
    """{0[0]} {0[1]} with {0[2]} has count {0[3]} and sum {0[4]}"""
    Array(np.array(case[1], case[0]), case[2]).save("a.h5")
    result = batch.run("sum", "a.h5")["result"]
    tap.equal(shown([result["count"], result["sum"]]), shown(list(case[3:])))


tap.main()
