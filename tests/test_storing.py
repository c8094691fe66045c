"""How a result is stored: its name, codecs, checksums, chunks and precision."""

import re
import shutil
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
from support import batch, launch, netcdf, optional, samples, tap
from support.oracle import Array

THREE = batch.Way(ranks=3)


def weather(**attrs):
    data = np.arange(6 * 4 * 5, dtype="f4").reshape(6, 4, 5)
    latitude = ("latitude", [0.0, 10, 20, 30], {"units": "degrees_north"})
    variables = {
        "t": ("time latitude x", data, {"units": "K", **attrs}),
        "u": ("time latitude x", data),
    }
    netcdf.write("a.nc", {**variables, "time": netcdf.days(range(6)), "latitude": latitude})
    return data


@tap.each(["gzip", "gzip:0", "zstd", "zstd:12", "bslz4", "none"])
def codec(name):
    """--compress {0} with a checksum gives back every element, to cudist and to libhdf5"""
    for rng in samples.rounds(8):
        sides = tuple(rng.integers(1, 90, 3))
        data = rng.integers(0, 99, sides).astype(samples.pick(rng, ["u1", "i2", "f4", "f8"]))
        Array(data).save("a.h5")
        chunks = "x".join(str(rng.integers(1, side + 1)) for side in sides)
        words = ["calc", "x", "x=a.h5", "--compress", name, "--checksum", "--chunks", chunks]
        record, message = batch.attempt(*words, "-fo", "r.h5", way=samples.pick(rng, batch.ways()))
        if message and "without the library" in message:
            raise tap.Skip(message)
        assert record and batch.compare("a.h5:x", "r.h5:result")["result"]["equal"], message
        with h5py.File("r.h5") as file:
            stored, pipeline = file["result"], file["result"].id.get_create_plist()
            ids = [pipeline.get_filter(i)[0] for i in range(pipeline.get_nfilters())]
            tap.equal(
                ids,
                {"gzip": [2, 1], "zstd": [2, 32015], "bslz": [32008], "none": []}[name[:4]] + [3],
            )
            if all(map(h5py.h5z.filter_avail, ids)):
                assert np.array_equal(stored, data)


@tap.test
def zstd_frames():
    """the zstd program gives back the shuffled bytes of a chunk"""
    if not shutil.which("zstd"):
        raise tap.Skip("zstd is not installed")
    data = weather()
    batch.run("calc", "t", "a.nc", "--compress=zstd", "--chunks=6x4x5", "-o", "r.nc")
    with h5py.File("r.nc") as file:
        Path("chunk.zst").write_bytes(file["t"].id.read_direct_chunk((0, 0, 0))[1])
    launch.output(["zstd", "-d", "chunk.zst"])
    tap.equal(Path("chunk").read_bytes(), data.view("u1").reshape(-1, 4).T.tobytes())


@tap.each(
    [
        ("time=-1,lat=2,x=3", (6, 2, 3)),
        ("time=2", (2, 4, 5)),
        ("latitude=99,time=1", (1, 4, 5)),
        ("0.25K", (3, 4, 5)),
        ("50B", (1, 2, 5)),
        ("4M", (6, 4, 5)),
    ]
)
def chunks(case):
    """--chunks {0[0]} gives {0[1]}"""
    data = weather()
    for command in (["calc", "t", "a.nc"], ["copy", "a.nc"]):
        batch.run(*command, "--chunks", case[0], "-fo", "r.nc", way=THREE)
        with h5py.File("r.nc") as file:
            tap.equal((file["t"].chunks, file["t"][:].tolist()), (case[1], data.tolist()))


@tap.test
def refusals():
    """a chunk, a codec or a number of bits that cannot work is a mistake of usage"""
    weather()
    Array(np.arange(5)).save("whole.h5")
    for command in (["calc", "t", "a.nc"], ["copy", "a.nc"]):
        for phrase, option in (
            ("no dimension 'depth'", "--chunks=depth=3"),
            ("twice", "--chunks=x=1,x=2"),
            ("--chunks", "--chunks=x=0"),
            ("axes", "--chunks=1x1x1x1"),
            ("--chunks", "--chunks=2G"),
            ("bslz4", "--compress=lzma"),
            ("--compress", "--compress=zstd:0"),
            ("--compress", "--compress=none:1"),
            ("mantissa", "--keep-bits=24"),
            ("--keep-bits", "--keep-bits=0"),
        ):
            batch.fails(2, [phrase], *command, option, "-o", "r.nc", way=THREE)
    batch.fails(2, ["mantissa"], "add", "whole.h5", "1", "--keep-bits=3", "-o", "r.nc")
    batch.fails(2, ["-o"], "add", "whole.h5", "1", "--checksum")
    batch.fails(2, ["r.npy"], "add", "whole.h5", "1", "--compress=gzip", "-o", "r.npy")


def rounded(value, bits):
    """Python rounds a fraction's ties to even. A subnormal number stays as it is."""
    if abs(value) < np.finfo(value.dtype).tiny:
        return float(value)
    unit = Fraction(2) ** (int(np.frexp(value)[1]) - 1 - bits)
    return float(round(Fraction(float(value)) / unit) * unit)


@tap.each(["f4", "f8"])
def kept_bits(dtype):
    """--keep-bits rounds {0} to nearest with ties to even, and says so as CF does"""
    for rng in samples.rounds(6):
        bits = int(rng.integers(1, np.finfo(dtype).nmant + 1))
        data = (rng.normal(size=300) * 10.0 ** rng.integers(-44, 30, 300)).astype(dtype)
        data[:100] = 1 + rng.integers(64, size=100) * 2.0 ** -(bits + 1)
        netcdf.write("a.nc", {"t": ("x", data), "x": ("x", np.linspace(0, 1, 300))})
        for command in (["calc", "t", "a.nc"], ["copy", "a.nc"]):
            batch.run(
                *command, f"--keep-bits={bits}", "-fo", "r.nc", way=samples.pick(rng, batch.ways())
            )
            result = netcdf.read("r.nc", "t")
            tap.equal(result.data.tolist(), [rounded(value, bits) for value in data])
            tap.equal(netcdf.cells("r.nc", "x"), netcdf.cells("a.nc", "x"))
            tap.equal(result.attrs["quantization_nsb"].tolist(), [bits])
            tap.equal(
                netcdf.read("r.nc", result.attrs["quantization"]).attrs["algorithm"], "bitround"
            )
            tap.equal(batch.run("count", "r.nc")["result"]["count"], 300)


@tap.test
def never_rounded():
    """rounding leaves markers alone, and makes no value missing, valid or infinite"""
    most = np.finfo("f4").max
    data = np.float32([-999.9, 96.1, 97, 101, np.inf, -most, 33.1, 31.9])
    attrs = {"_FillValue": data[0], "missing_value": np.float32(32), "valid_max": np.float32(100)}
    netcdf.write(
        "a.nc", {"t": ("x", data, attrs), "u": ("x", data, {"valid_max": np.float32(33.5)})}
    )
    batch.run("copy", "a.nc", "--keep-bits=2", "-o", "r.nc")
    tap.equal(netcdf.read("r.nc", "t").data.tolist(), [data[0], 96, 96, *data[3:]])
    tap.equal(netcdf.read("r.nc", "u").data.tolist(), [-1024, *data[1:6], 32, 32])


@tap.test
def halves():
    """--out-dtype float16 is NumPy's rounding of elements, and rounds a mean only once"""
    every = np.arange(0x7C00, dtype="u2").view("f2").astype("f8")
    ties = (every[1:] + every[:-1]) / 2
    data = np.concatenate([every, ties, np.nextafter(ties, 0), -np.nextafter(ties, 9e9), [np.inf]])
    Array(data).save("a.h5")
    # The mean of the first row is 1 + 2^-11 + 2^-70, which is a tie once it is a float64.
    Array(np.array([[2 + 2.0**-10, 2.0**-69], [2 + 2.0**-10, 0], [2.0**-24, 2.0**-90]])).save(
        "b.h5"
    )
    for way in batch.ways():
        batch.run("calc", "x", "x=a.h5", "--out-dtype=float16", "-fo", "r.h5", way=way)
        tap.equal(netcdf.read("r.h5").data.tobytes(), data.astype("f2").tobytes())
        batch.run("mean", "b.h5", "--axis=1", "--out-dtype=f2", "-fo", "r.h5", way=way)
        tap.equal(netcdf.read("r.h5").data.tolist(), [1 + 2.0**-10, 1, 2.0**-24])
    Array(np.array([65520.0, 1]), {"_FillValue": 1.0}).save("c.h5")
    batch.run("div", "c.h5", "2", "--out-dtype=float16", "-fo", "r.h5")
    tap.equal(netcdf.cells("r.h5"), [32768, None])
    batch.fails(1, ["65520", "float16"], "add", "c.h5", "0", "--out-dtype=float16", "-fo", "r.h5")
    batch.fails(1, ["65520", "float16"], "max", "c.h5", "--out-dtype=float16", "-fo", "r.h5")
    batch.fails(2, ["--out-dtype"], "sum", "c.h5", "--dtype=float16")


@tap.test
def names():
    """a result of one netCDF variable keeps its name, and the attributes that still hold"""
    weather(comment="at 2 m", actual_range=[0, 119])
    Array(np.ones(3)).save("plain.h5")
    for name, words in (
        ("/t", ["mean", "a.nc:t", "--axis=time", "--weights=latitude+1"]),
        ("/t", ["sub", "a.nc:t", "a.nc:t"]),
        ("/result", ["calc", "t * u", "a.nc"]),
        ("/result", ["add", "a.nc:latitude", "1"]),
        ("/result", ["add", "plain.h5", "1"]),
    ):
        tap.equal(batch.run(*words, "-fo", "r.nc")["output"]["dataset"], name)
        tap.equal(
            netcdf.read("r.nc", name).attrs.get("comment"), "at 2 m" if "mean" in words else None
        )
        assert "actual_range" not in netcdf.read("r.nc", name).attrs
    tap.equal(batch.run("max", "a.nc:t", "-o", "m.nc:/result")["output"]["dataset"], "/result")


@tap.test
def taken_by_name():
    """ncdiff, cdo merge and xarray take outputs by their names"""
    if not (shutil.which("ncdiff") and shutil.which("cdo")):
        raise tap.Skip("NCO and CDO are not both installed")
    data = weather()
    for name in "tu":
        batch.run("mean", f"a.nc:{name}", "--axis=time", "-o", f"{name}.nc")
    launch.output(["ncdiff", "-C", "-v", "t", "a.nc", "t.nc", "anomaly.nc"])
    tap.equal(netcdf.cells("anomaly.nc", "t"), (data - data.mean(0)).tolist())
    launch.output(["cdo", "-s", "merge", "t.nc", "u.nc", "both.nc"])
    both = optional.module("xarray").load_dataset("both.nc")
    tap.equal([both[name].squeeze().values.tolist() for name in "tu"], [data.mean(0).tolist()] * 2)


@tap.each([["calc", "t", "a.nc"], ["copy", "a.nc"], ["add", "a.nc", "1", "--vars=all"]])
def index_first(command):
    """after {0[0]} on several ranks, every node of an index lies before every chunk"""
    data = np.arange(5000 * 4, dtype="f4").reshape(5000, 4)
    variables = {"t": ("time x", data), "u": ("time x", data), "time": netcdf.days(range(5000))}
    netcdf.write("a.nc", variables, unlimited=["time"])
    batch.run(*command, "--chunks=1x2", "--compress=gzip", "-o", "r.nc", way=THREE)
    with h5py.File("r.nc") as file:
        first = min(
            v.id.get_chunk_info(0).byte_offset
            for v in file.values()
            if v.chunks and v.id.get_num_chunks()
        )
    nodes = [found.start() for found in re.finditer(b"TREE\x01", Path("r.nc").read_bytes())]
    assert len(nodes) > 150 and max(nodes) < first, (len(nodes), max(nodes), first)


tap.main()
