"""The gzip chunks that a device writes. The mock device runs the same code."""

import zlib

import h5py
import numpy as np
from support import batch, deflate, optional, samples, tap

SEGMENT, WINDOW, SPAN = 32768, 8192, 32
CPU = batch.Way("cpu")


def device():
    return batch.device_ways()[0]


def stored_chunks(path):
    with h5py.File(path) as file:
        data = file["result"]
        corners = (tuple(s.start for s in box) for box in data.iter_chunks())
        return [data.id.read_direct_chunk(corner)[1] for corner in corners]


def encode(data, chunks, *options, way=None):
    """Writes r.h5, and returns its stored chunks."""
    with h5py.File("a.h5", "w") as file:
        file["x"] = data
    options = ["--chunks", "x".join(map(str, chunks)), "--compress=gzip", *options]
    record = batch.run("calc", "x", "x=a.h5", *options, "-fo", "r.h5", way=way or device())
    stored = stored_chunks("r.h5")
    tap.equal(record["encoded_chunks"], {"gpu": len(stored), "cpu": 0})
    return stored


def comes_back(parts):
    """Parts of one size are encoded as chunks. zlib reads them here, and libdeflate in cudist."""
    stored = encode(np.frombuffer(b"".join(parts), "u1"), [len(parts[0])])
    tap.equal(
        [zlib.decompress(chunk) == part for chunk, part in zip(stored, parts)], [True] * len(parts)
    )
    assert batch.compare("a.h5:x", "r.h5:result", way=CPU)["result"]["equal"]
    return stored


@tap.test
def sizes():
    """noise, runs and skewed bytes come back, at every size around the end of a span or segment"""
    rng = next(samples.rounds(1))
    ends = [SPAN, WINDOW, SEGMENT, 2 * SEGMENT]
    for size in [*range(1, 12), *(end + off for end in ends for off in range(-5, 6))]:
        comes_back([deflate.contents(rng, kind, size) for kind in ["random", "zeros", "skewed"]])


@tap.each(deflate.KINDS)
def kinds(kind):
    """{0} data comes back, and is not much larger than zlib makes it"""
    for rng in samples.rounds(6):
        size = int(rng.integers(1, 150000))
        parts = [deflate.contents(rng, kind, size) for _ in range(2)]
        for chunk, part in zip(comes_back(parts), parts):
            assert len(chunk) < 1.4 * len(zlib.compress(part, 4)) + 200 * (size // SEGMENT + 1)


@tap.test
def long_runs():
    """a run of any length comes back, wherever it starts in a span"""
    rng = next(samples.rounds(1))
    runs = [rng.bytes(rng.integers(1, 40)) + rng.bytes(1) * n for n in range(600) for _ in range(2)]
    comes_back([b"".join(runs)])


@tap.test
def deep_code():
    """bytes whose counts are Fibonacci's numbers get codewords of at most 15 bits"""
    counts = [1, 2]
    while sum(counts) + sum(counts[-2:]) < SEGMENT:
        counts.append(sum(counts[-2:]))
    for rng in samples.rounds(4):
        rare = np.repeat(np.arange(len(counts) - 6), counts[:-6])
        common = rng.integers(100, 140, SEGMENT - len(rare))
        comes_back([rng.permutation(np.concatenate([rare, common])).astype("u1").tobytes()])


@tap.test
def far_rows():
    """rows of noise that repeat 32,768 bytes later are matched, and a byte later they are not"""
    rng = next(samples.rounds(1))
    for row, shrinks in [(SEGMENT, True), (SEGMENT + 1, False)]:
        data = np.tile(rng.integers(256, size=row, dtype="u1"), (4, 1))
        [chunk] = encode(data, data.shape)
        assert zlib.decompress(chunk) == data.tobytes()
        tap.equal(len(chunk) < data.size / 3, shrinks)


@tap.test
def like_the_cores():
    """any type, shape and rounding gives the chunks that the cores give, once they are inflated"""
    for rng in samples.rounds(40):
        shape = samples.shape(rng, samples.pick(rng, [300, 60000]), 1)
        kind = samples.pick(rng, ["u1", "i2", "i4", "u8", "f4", "f4", "f8"])
        data = (50 + rng.normal(size=shape).cumsum(-1) % 50).astype(kind)
        options = ["--checksum"] * (rng.random() < 0.5) + ["--threads", rng.integers(1, 4)]
        if data.dtype.kind == "f":
            data[rng.random(shape) < 0.05] = samples.pick(rng, [np.nan, np.inf, 60])
            options += samples.pick(rng, [[], ["--keep-bits=6"], ["--out-dtype=float16"]])
            options += samples.pick(rng, [[], ["--missing=60"]])
        if data.size == 0:
            continue
        chunks = samples.chunks(rng, shape)
        stored = encode(data, chunks, *options, way=samples.pick(rng, batch.device_ways()))
        options += ["--chunks", "x".join(map(str, chunks)), "--compress=gzip"]
        batch.run("calc", "x", "x=a.h5", *options, "-fo", "c.h5", way=CPU)
        for own, other in zip(stored, stored_chunks("c.h5"), strict=True):
            assert zlib.decompress(own) == zlib.decompress(other), (shape, chunks, options)
        with h5py.File("r.h5") as own, h5py.File("c.h5") as other:
            assert own["result"][...].tobytes() == other["result"][...].tobytes()


@tap.each([{}, {"shuffle": True}, {"fletcher32": True}])
def kept_filters(filters):
    """a copy of big-endian floats with gzip and {0} is cut and rounded as on the cores"""
    data = np.random.default_rng(1).normal(size=(40, 90, 101)).astype(">f4")
    with h5py.File("a.h5", "w") as file:
        file.create_dataset(
            "x", data=data, chunks=(7, 50, 33), compression=2, fillvalue=3, **filters
        )
    job = ["copy", "a.h5", "--slice=1:,2:", "--keep-bits=9", "-o"]
    record = batch.run(*job, "r.h5", "--encode=gpu", way=device())
    tap.equal(record["encoded_chunks"], {"gpu": 6 * 2 * 4, "cpu": 0})
    batch.run(*job, "c.h5", way=CPU)
    with h5py.File("r.h5") as own, h5py.File("c.h5") as other:
        assert own["x"][...].tobytes() == other["x"][...].tobytes()
        np.testing.assert_allclose(own["x"][...], data[1:, 2:], 2**-10)
        edges = [file["x"].id.read_direct_chunk((35, 50, 99))[1] for file in (own, other)]
        assert zlib.decompress(edges[0]) == zlib.decompress(edges[1])


@tap.test
def cells():
    """the figures of stats along an axis, which differ in size, are encoded on the device"""
    data = np.random.default_rng(1).integers(100, size=(5, 70, 300), dtype="i2")
    with h5py.File("a.h5", "w") as file:
        file["x"] = data
    for way in batch.device_ways():
        job = ["stats", "a.h5", "--axis=0", "--compress=gzip", "--chunks=30x128", "-fo", "r.h5"]
        tap.equal(batch.run(*job, way=way)["encoded_chunks"]["cpu"], 0)
        with h5py.File("r.h5") as file:
            tap.equal(file["max"][...].tolist(), data.max(0).tolist())
            tap.equal(file["sum"][...].tolist(), data.sum(0).tolist())


@tap.test
def same_bytes():
    """the stored bytes do not depend on the ranks, the threads or the batches"""
    data = np.frombuffer(deflate.contents(np.random.default_rng(1), "mixed", 800000), "u2")
    first = encode(data, [50000])
    for way in batch.device_ways():
        assert encode(data, [50000], "--threads=2", "--memory=8M", way=way) == first


@tap.test
def checksum_inside():
    """chunks with netCDF's checksum, which comes before gzip, are left to the cores"""
    netCDF4 = optional.module("netCDF4")
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("n", 100000)
        file.createVariable("x", "f4", "n", zlib=True, fletcher32=True)[:] = np.arange(100000)
    record = batch.run("copy", "a.nc", "--slice=1:", "--encode=gpu", "-o", "r.nc", way=device())
    tap.equal(record["encoded_chunks"]["gpu"], 0)
    with netCDF4.Dataset("r.nc") as file:
        tap.equal(file["x"][:].tolist(), list(range(1, 100000)))


@tap.each(
    [
        ("a large output", [], "gpu"),
        ("a small output", ["--slice=:1000"], "cpu"),
        ("an output with small chunks", ["--chunks=4K"], "cpu"),
        ("a high level", ["--compress=gzip:5"], "cpu"),
        ("an output for a small device", ["--device-memory=8M", "--chunks=1M"], "cpu"),
    ]
)
def by_default(case):
    """by default {0[0]} is encoded on the {0[2]}"""
    with h5py.File("a.h5", "w") as file:
        file["x"] = np.ones(2**18)
    job = ["add", "a.h5", "1", "--threads=1", "--chunks=64K", "--compress=gzip", *case[1]]
    record = batch.run(*job, "-o", "r.h5", way=batch.device_ways("auto")[0]._replace(ranks=1))
    tap.equal([place for place, chunks in record["encoded_chunks"].items() if chunks], [case[2]])
    with h5py.File("r.h5") as file:
        assert (file["result"][...] == 2).all()


@tap.test
def refusals():
    """--encode gpu is refused with another codec, a high level, the CPU, or too little memory"""
    with h5py.File("a.h5", "w") as file:
        file["x"] = np.ones(2**19)
    job = ["add", "a.h5", "1", "--encode=gpu", "-o", "r.h5"]
    for compression in ["none", "gzip:0", "gzip:5"]:
        batch.fails(2, ["levels 1 to 4"], *job, "--compress", compression, way=device())
    batch.fails(2, ["--backend cpu"], *job, "--compress=gzip", way=CPU)
    job += ["--compress=gzip", "--chunks=4M", "--device-memory=16M"]
    batch.fails(1, ["more of --device-memory", "--encode cpu"], *job, way=device())


tap.main()
