"""netCDF-3, the built-in codecs, booleans and enumerations."""

import os
import zlib
from pathlib import Path

import h5py
import numpy as np
from support import batch, codecs, corpus, launch, netcdf, optional, oracle, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)
CLASSIC_TYPES = ["int8", "int16", "int32", "float32", "float64"]

# h5py looks for plugins now, and cudist, which starts later, has none.
h5py.h5z.filter_avail(32001)
os.environ["HDF5_PLUGIN_PRELOAD"] = "::"


@tap.each(["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
def classic(form):
    """fixed and record variables that netCDF4 wrote as {0} are read on the fast path"""
    types = CLASSIC_TYPES + ["uint8", "uint16", "uint32", "int64", "uint64"] * form.endswith("DATA")
    for rng in samples.rounds(25 + len(form)):
        records, variables, arrays = int(rng.integers(1, 9)), {}, {}
        for name in "abc"[: rng.integers(1, 4)]:
            sides = samples.shape(rng, samples.pick(rng, [9, 3000]))
            axes = [f"{name}{d}" for d in range(len(sides))]
            if rng.random() < 0.6:
                sides, axes = (records, *sides), ["time", *axes]
            array = arrays[name] = samples.array(rng, sides, samples.pick(rng, types), "narrow")
            variables[name] = (
                " ".join(axes),
                array.data,
                {**array.attrs, "note": "x" * int(rng.integers(9))},
            )
        netcdf.write("a.nc", variables, form, ["time"])
        for name, array in arrays.items():
            index, options = samples.slicing(rng, array.data.shape)
            for way in batch.some_ways(rng):
                record = batch.run(
                    "stats", f"a.nc:{name}", *options, *samples.resources(rng), way=way
                )
                tap.equal(
                    (
                        shown(oracle.without_positions(record["result"])),
                        record["inputs"][0]["path"],
                    ),
                    (shown(oracle.stats(array[index])), "fast"),
                    f"{variables[name][0]} on {way}",
                )


@tap.test
def classic_metadata():
    """ls lists a netCDF-3 file, and its dimensions, attributes and characters reach an output"""
    names = np.array([list("ab"), list("cd")], "S1")
    variables = {
        "t": ("time site", np.ones((3, 2), "f4"), {"units": "K", "coordinates": "name"}),
        "time": netcdf.days(range(3)),
        "name": ("site length", names),
    }
    netcdf.write("a.nc", variables, "NETCDF3_CLASSIC", ["time"], {"title": "Three days"})
    assert "time,site" in launch.text("ls", "a.nc")
    batch.run("mean", "a.nc", "--axis=time", "-o", "r.nc", way=THREE)
    with optional.module("netCDF4").Dataset("r.nc") as result:
        tap.equal(
            (
                result.title,
                netcdf.result_of(result).units,
                netcdf.result_of(result).dimensions,
                result["name"][:].tolist(),
            ),
            ("Three days", "K", ("site",), names.tolist()),
        )


@tap.test
def classic_real():
    """a real netCDF-3 file has its sum"""
    path = corpus.path("xclim-testdata/tas_Amon_HadGEM2-ES_rcp85_r1i1p1_200512-203011.nc")
    tap.equal(
        batch.run("sum", f"{path}:tas")["result"],
        {"count": 1200, "missing": 0, "sum": 311144.14727783203},
    )


@tap.test
def classic_cut():
    """a netCDF-3 file that is cut anywhere is an error, or still has all of the variable"""
    netcdf.write(
        "a.nc",
        {"t": ("time x", np.ones((4, 3), "i2")), "time": netcdf.days(range(4))},
        "NETCDF3_CLASSIC",
        ["time"],
    )
    whole = Path("a.nc").read_bytes()
    # netCDF pads so short a file with zeros.
    for size in range(len(whole.rstrip(b"\0")) + 9):
        Path("b.nc").write_bytes(whole[:size])
        record, message = batch.attempt("sum", "b.nc:t")
        assert record["result"]["sum"] == 12 if record else "b.nc" in message, size


@tap.each(codecs.FILTERS)
def codec(name):
    """chunks of {0} are read with no plugin, on the fast path and through the library"""
    for rng in samples.rounds(8):
        rows, columns = int(rng.integers(1, 40)), samples.pick(rng, [1, 7, 64, 1001])
        data = samples.elements(
            rng,
            samples.pick(rng, ["u1", "u2", ">i4", "f4", "f8"]),
            (3 * rows, columns),
            samples.pick(rng, ["narrow", "wide"]),
        )
        codecs.write("a.h5", name, data, rows)
        for way in batch.some_ways(rng):
            for options, path in (([], "fast"), (["--no-fast-path"], "H5Dread")):
                record = batch.run("mul", "a.h5", "1", *options, "-fo", "r.h5", way=way)
                tap.equal(record["inputs"][0]["path"], path)
                assert (netcdf.read("r.h5").data == data).all(), (data.dtype, data.shape, path)


@tap.each(codecs.FILTERS)
def corrupt(name):
    """a chunk of {0} that is cut, or of another size, is an error, and no damage crashes"""
    rng = next(samples.rounds(1))
    data = rng.integers(4, size=(2, 3000), dtype="u2")

    def first_chunk(path):
        with h5py.File(path) as file:
            return file["x"].id.read_direct_chunk((0, 0))[1]

    others = [
        first_chunk(codecs.write("a.h5", name, part, len(part))) for part in (data[:1, :2000], data)
    ]
    good = first_chunk(codecs.write("a.h5", name, data, 1))
    wrong = [*others, *(good[:size] for size in (1, 11, 12, 15, 17, len(good) // 2, len(good) - 9))]
    for round in range(len(wrong) + 40):
        damaged = bytearray(wrong[round] if round < len(wrong) else good)
        if round >= len(wrong):
            damaged[rng.integers(samples.pick(rng, [24, len(good)]))] ^= int(rng.integers(1, 256))
        with h5py.File("a.h5", "r+") as file:
            file["x"].id.write_direct_chunk((0, 0), bytes(damaged))
        for options in ([], ["--no-fast-path"]):
            record, message = batch.attempt("sum", "a.h5", *options)
            assert (message and "a.h5" in message) or round >= len(wrong), (round, options)


@tap.test
def stacked():
    """under a second codec, a chunk of another size is an error too"""
    codecs.need("zstd")
    data = np.arange(3000, dtype="u2")
    for stored in (data, data[:2000], np.tile(data, 2)):
        with h5py.File("a.h5", "w") as file:
            pipeline = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            pipeline.set_chunk(data.shape)
            pipeline.set_filter(codecs.FILTERS["zstd"][0], h5py.h5z.FLAG_OPTIONAL)
            pipeline.set_deflate(1)
            space = h5py.h5s.create_simple(data.shape)
            dataset = h5py.h5d.create(file.id, b"x", h5py.h5t.STD_U16LE, space, pipeline)
            dataset.write_direct_chunk((0,), zlib.compress(codecs.zstd(stored.tobytes())))
        for options in ([], ["--no-fast-path"]):
            record, message = batch.attempt("sum", "a.h5", *options)
            if stored is data:
                tap.equal(record["result"]["sum"], int(data.sum()))
            else:
                assert message and "a.h5" in message, (len(stored), options)


@tap.test
def truth_values():
    """booleans of h5py and of PyTables, and enumerations, are their numbers"""
    flags = np.array([True, False, True, True])
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("h5py", data=flags, compression="gzip")
        file["levels"] = np.array(
            [1, 300, 300, -2], h5py.enum_dtype({"low": 1, "high": 300, "odd": -2}, ">i2")
        )
        bits = h5py.h5t.STD_B8LE
        h5py.h5d.create(file.id, b"pytables", bits, h5py.h5s.create_simple((4,))).write(
            h5py.h5s.ALL, h5py.h5s.ALL, flags.view("u1"), bits
        )
    Array(np.array([1, 2, 4, 8])).save("x.h5")
    for options in ([], ["--no-fast-path"]):
        tap.equal(
            [
                batch.run("sum", f"a.h5:{name}", *options)["result"]["sum"]
                for name in ("h5py", "pytables", "levels")
            ],
            [3, 3, 599],
        )
        tap.equal(
            [
                batch.run("sum", "x.h5", "a.h5", f"--where=~{name}", *options)["result"]["sum"]
                for name in ("h5py", "pytables")
            ],
            [2, 2],
        )


tap.main()
