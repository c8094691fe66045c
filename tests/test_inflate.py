"""What a device makes of gzip streams and chunks. The mock device runs the same code."""

import itertools
import json
import os
import shlex
import struct
import zlib

import h5py
import numpy as np
from support import batch, deflate, launch, oracle, samples, tap


def inflate(streams, mutations=0):
    """Runs tests/programs/inflater.c, which fails where the device and libdeflate disagree."""
    with open("streams", "wb") as file:
        for stream in streams:
            file.write(struct.pack("II", len(stream), len(zlib.decompress(stream))) + stream)
    wrapper = shlex.split(os.environ.get("CUDIST_TEST_WRAPPER", ""))
    argv = launch.words(*wrapper, launch.BUILD / "tests/inflater", samples.SEED, mutations)
    mock = {"CUDIST_MOCK_DEVICE": "4096"} if batch.device_ways()[0].backend == "mock" else {}
    with open("streams") as file:
        return json.loads(launch.output(argv, stdin=file, env=mock))


def all_decode(streams):
    tap.equal(inflate(streams), {"accepted": 2 * len(streams), "rejected": 0, "declined": 0})


@tap.each(deflate.KINDS)
def from_zlib(kind):
    """{0} data decodes from zlib at every level and strategy, with flushes, and from libdeflate"""
    rng, streams = next(samples.rounds(1)), []
    for level, strategy in itertools.product(range(10), deflate.STRATEGIES):
        size = int(
            samples.pick(
                rng,
                [
                    rng.integers(20),
                    rng.integers(5000),
                    rng.integers(150000 * min(samples.ROUNDS, 1)),
                ],
            )
        )
        data = deflate.contents(rng, kind, size)
        streams.append(deflate.by_zlib(rng, data, level, strategy, samples.pick(rng, [0, 0, 9])))
    all_decode(streams)


@tap.test
def unusual():
    """empty blocks, codes of 15 bits or of one symbol, and distances of 32,768 decode"""
    all_decode(
        [
            deflate.by_hand(rng, samples.pick(rng, [0, 5, 32768, 65535]))
            for rng in samples.rounds(120)
        ]
    )


@tap.test
def many_blocks():
    """a stream of very many empty blocks is left to the host"""
    stream = zlib.compress(b"data")
    padded = stream[:2] + b"\0\0\0\xff\xff" * 5000 + stream[2:]
    tap.equal(inflate([padded]), {"accepted": 1, "rejected": 0, "declined": 1})


@tap.test
def mutated():
    """100,000 mutated streams get libdeflate's verdict and bytes"""
    streams, mutations = [], int(100000 * min(samples.ROUNDS, 1) ** 3)
    for rng in samples.rounds(150):
        data = deflate.contents(rng, samples.pick(rng, deflate.KINDS), int(2 ** rng.uniform(0, 14)))
        strategy, flushes = samples.pick(rng, deflate.STRATEGIES), samples.pick(rng, [0, 0, 2])
        streams += [deflate.by_zlib(rng, data, rng.integers(10), strategy, flushes)]
        streams += [deflate.by_hand(rng, rng.integers(50))]
    outcomes = inflate(streams, mutations)
    print(f"# {outcomes}")
    tap.equal(sum(outcomes.values()), 2 * len(streams) + mutations)
    assert min(outcomes["accepted"], outcomes["rejected"]) > mutations / 10, outcomes
    assert outcomes["declined"] < mutations / 50, outcomes


def write(path, data, chunks, filters):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk(chunks)
    for name in filters:
        getattr(creation, f"set_{name}")(*[4] * (name == "deflate"))
    with h5py.File(path, "w") as file:
        space = h5py.h5s.create_simple(data.shape, (h5py.h5s.UNLIMITED, *data.shape[1:]))
        kind = h5py.h5t.py_create(data.dtype)
        h5py.Dataset(h5py.h5d.create(file.id, b"x", kind, space, creation))[...] = data


PIPELINES = [
    ["deflate"],
    ["shuffle", "deflate"],
    ["deflate", "fletcher32"],
    ["fletcher32", "deflate"],
    ["shuffle", "deflate", "fletcher32"],
    ["fletcher32", "shuffle", "deflate"],
]


@tap.each(PIPELINES)
def placed(filters):
    """chunks with {0} land in their places, for any type, byte order, edge and slice"""
    for rng in samples.rounds(15):
        shape = samples.shape(rng, 20000, least_rank=1)
        dtype = np.dtype(samples.pick(rng, oracle.TYPES)).newbyteorder(samples.pick(rng, "<>"))
        data = samples.elements(rng, dtype.name, shape + (1,), "wide").astype(dtype)
        write("a.h5", data, samples.chunks(rng, shape) + (1,), filters)
        index, options = samples.slicing(rng, shape)
        words = ["--axis=-1", "-fo", "c.h5", *options, *samples.resources(rng)]
        record = batch.run("max", "a.h5", *words, way=samples.pick(rng, batch.device_ways()))
        with h5py.File("c.h5") as file:
            assert np.array_equal(file["result"][()], data[index][..., 0]), words
        tap.equal(record["decoded_chunks"]["cpu"], 0, f"{shape} {words}")


@tap.each(
    [(PIPELINES[1], "gzip data"), (PIPELINES[4], "Fletcher-32"), (PIPELINES[3], "Fletcher-32")]
)
def corrupt(case):
    """a corrupt chunk with {0[0]} gets the host's message"""
    filters, phrase = case
    write(
        "a.h5",
        next(samples.rounds(1)).integers(0, 50, (24, 100, 130)).astype("f8"),
        (1, 100, 130),
        filters,
    )
    with h5py.File("a.h5", "r+") as file:
        stored = file["x"].id.read_direct_chunk((17, 0, 0))[1]
        inside = filters[0] == "fletcher32"
        changed = bytearray(zlib.decompress(stored) if inside else stored)
        changed[-2] ^= 4
        file["x"].id.write_direct_chunk(
            (17, 0, 0), zlib.compress(changed) if inside else bytes(changed)
        )
    for way in batch.device_ways():
        message = batch.fails(1, ["[17, 0, 0]", phrase], "sum", "a.h5", way=way)
        assert message.startswith(batch.fails(1, [], "sum", "a.h5", way=batch.Way("cpu")))


tap.main()
