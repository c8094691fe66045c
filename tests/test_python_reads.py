"""cudist.open and the engine for xarray, against h5py, NumPy and netCDF4."""

import gc
import math
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
from support import archive, codecs, corpus, launch, netcdf, optional, package, samples, tap
from support.package import refuses

WAYS = [{"device": "cpu"}, {"device": "cuda", "decode": "gpu"}, {"device": "cuda", "decode": "cpu"}]


def on_host(array):
    return array if isinstance(array, np.ndarray) else array.numpy()


def same(got, expected, context=""):
    got = on_host(got)
    tap.equal((got.shape, got.dtype), (expected.shape, expected.dtype), context)
    assert np.array_equal(got, expected, equal_nan=True), context


def save(data, path="x.h5", **layout):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=data, **layout)
    return path


def random_index(rng, length):
    ends = sorted(rng.integers(length + 1, size=2).tolist())
    return samples.pick(
        rng,
        [
            slice(None),
            slice(*ends),
            slice(ends[1], None, -int(rng.integers(1, 4))),
            slice(ends[0], None, 3),
            int(rng.integers(-length, length)),
            rng.integers(-length, length, rng.integers(9)).tolist(),
            rng.random(length) < 0.5,
        ],
    )


def outer(data, key):
    for axis in reversed(range(len(key))):
        data = data[(slice(None),) * axis + (key[axis], Ellipsis)]
    return np.asarray(data)


@tap.each(WAYS)
def indexing(way):
    """any index reads what NumPy has, in any layout, with {0}"""
    cudist = package.load()
    for rng in samples.rounds(80):
        shape = samples.shape(rng, samples.pick(rng, [3000, 600000]))
        data = samples.elements(rng, samples.pick(rng, ["f4", "f8", "i1", "u2", "i8"]), shape)
        path = save(data, **samples.layout(rng, shape))
        budget = {"threads": int(rng.integers(1, 4)), "memory": samples.pick(rng, ["16M", "512M"])}
        with cudist.open(path, **way, **budget) as reader:
            tap.equal((reader.shape, reader.dtype), (shape, data.dtype))
            for _ in range(4):
                key = tuple(random_index(rng, side) for side in shape[: rng.integers(5)])
                same(reader[key], outer(data, key), (shape, key))


@tap.each(WAYS)
def decoding(way):
    """series, selections, expressions, packing and missing values are read, with {0}"""
    cudist = package.load()
    stored = np.random.default_rng(1).integers(-5, 90, (12, 5, 8)).astype("i2")
    attrs = {"scale_factor": 0.25, "add_offset": 8.0, "_FillValue": np.int16(-1), "units": "K"}
    for n in range(3):
        variables = {
            "time": netcdf.days(np.arange(4) + 4 * n),
            "lat": ("lat", [-60.0, -30, 0, 30, 60], {"units": "degrees_north"}),
            "t": ("time lat lon", stored[4 * n : 4 * n + 4], attrs),
        }
        netcdf.write(f"{n}.nc", variables, layout={"t": {"zlib": True, "chunksizes": (2, 5, 8)}})
    values = np.where(stored == -1, np.nan, stored / 4 + 8)
    reader = cudist.open("?.nc:t", **way)
    tap.equal((reader.dims, reader.units, len(reader)), (("time", "lat", "lon"), "K", 12))
    same(reader[[11, 0, 5, 5]], values[[11, 0, 5, 5]])
    same(pickle.loads(pickle.dumps(reader))[..., 3], values[..., 3])
    same(cudist.open("?.nc:t", raw=True, **way)[::5], stored[::5])
    same(cudist.open("?.nc:t", out_dtype="float32", **way)[:], values.astype("f4"))
    same(cudist.open("?.nc:t", sel="lat=0:90", slice="time=3:", **way)[[8, 0]], values[[11, 3], 2:])
    scaled = cudist.open("?.nc", expr="t - max(t, axis=time)", **way)
    same(scaled[[7, 2]], (values - np.nanmax(values, 0))[[7, 2]])


@tap.each(WAYS)
def scattered_frames(way):
    """frames with a chunk each are read in any order, also where one was never written, with {0}"""
    cudist = package.load()
    rng = np.random.default_rng(1)
    data = rng.normal(size=(300, 20, 30)).astype("f4")
    data[77] = 0
    with h5py.File("x.h5", "w") as file:
        for name in "xy":
            frames = file.create_dataset(name, data.shape, "f4", chunks=(1, 10, 30), compression=1)
            frames[:77], frames[78:] = data[:77], data[78:]
        file["flat"] = data[0]
    for options, values in [
        ({"expr": "x"}, data),
        ({"expr": "x[5:] * y[:-5] - flat", "slice": "9:"}, (data[5:] * data[:-5] - data[0])[9:]),
        ({"expr": "x + float32(index(0))"}, data + np.arange(300, dtype="f4")[:, None, None]),
    ]:
        with cudist.open("x.h5", **options, **way) as reader:
            for steps in (rng.permutation(len(values))[:90], rng.integers(len(values), size=700)):
                same(reader[steps], values[steps], options)
                same(reader[steps, 3:, [4, 1]], values[steps, 3:][..., [4, 1]], options)


@tap.each(codecs.FILTERS)
def filters(name):
    """{0} is read"""
    data = np.arange(24000, dtype="f4").reshape(24, 1000)
    codecs.write("x.h5", name, data, 4)
    for way in WAYS[:2]:
        same(package.load().open("x.h5", **way)[[23, 2, 9]], data[[23, 2, 9]])


@tap.each(WAYS)
def epochs(way):
    """the shards of an epoch have every index once, and batches stay valid, with {0}"""
    cudist = package.load()
    data = np.arange(203, dtype="f4")[:, None, None] + np.zeros((32, 64), "f4")
    path = save(data, chunks=(3, 32, 64), compression="gzip", shuffle=True)
    with cudist.open(path, device_memory="4M", **way) as reader:
        shards = [list(reader.batches(8, shuffle=True, seed=5, shard=(n, 3))) for n in range(3)]
        orders = [reader.order(True, 5, (n, 3)) for n in range(3)]
        tap.equal([len(batch) for batch in reader.batches(100)], [100, 100, 3])
        assert orders[0].tolist() not in (sorted(orders[0]), reader.order(True, 6, (0, 3)).tolist())
        refuses("one seed", reader.batches, 8, shuffle=True, shard=(0, 2))
        refuses("a shard is", reader.batches, 8, shard=(2, 2))
        next(reader.batches(1))
    refuses("closed", reader.__getitem__, 0)
    del reader
    gc.collect()
    for batches, order in zip(shards, orders):
        same(np.concatenate([on_host(batch) for batch in batches]), data[order])
    tap.equal(sorted(np.concatenate(orders)), list(range(203)))


@tap.each(WAYS[:2])
def long_lists(way):
    """lists that the budget takes in parts are read, after a change of folder too, with {0}"""
    cudist, rng = package.load(), np.random.default_rng(4)
    data = rng.integers(99, size=(30000, 3), dtype="u1")
    reader = cudist.open(save(data, chunks=(9000, 3), compression="gzip"), memory="8M", **way)
    os.mkdir("other")
    os.chdir("other")
    save(data + 1)
    rows = rng.permutation(len(data))
    for key in [(rows,), (np.sort(rows),), (rows, [2, 0]), (7, rows % 3)]:
        same(reader[key], outer(data, key))


@tap.test
def full_device():
    """an epoch keeps within a device that is smaller than the file"""
    if not launch.gpu_absence():
        raise tap.Skip("only the mock device can be made small")
    save(np.ones((48, 1 << 20), "u1"), chunks=(1, 1 << 20), compression="gzip")
    script = """
import os, cudist
os.environ["CUDIST_MOCK_DEVICE"] = "32"
print(sum(cudist.sum(b) for b in cudist.open("x.h5", device="cuda", decode="gpu").batches(1)))
"""
    tap.equal(launch.output(package.command(script)), f"{48 << 20}\n")


@tap.test
def gpu_operands():
    """an array on the device is summed there from any address, and is an operand of other jobs"""
    cudist = package.load()
    for dtype in ("f8", "f4", "u1", "i2"):
        data = samples.elements(np.random.default_rng(2), dtype, (9, 1001), "spread")
        reader = cudist.open(save(data), device="cuda")
        for batch, part in zip(reader.batches(2), np.split(data, [2, 4, 6, 8])):
            tap.equal(cudist.sum(batch), math.fsum(part.ravel().tolist()))
            same(cudist.max(batch, axis=0).values, part.max(0))
        reader.close()


@tap.each(["torch", "cupy"])
def frameworks(name):
    """{0} takes a batch without a copy, and its own arrays are summed after its stream's work"""
    cudist = package.load()
    if "CUDIST_MOCK_DEVICE" in os.environ:
        raise tap.Skip("there is no GPU")
    other = optional.module(name)
    data = np.arange(40 * 500000, dtype="f8").reshape(40, -1)
    reader = cudist.open(save(data, chunks=(1, 50000), compression="gzip"), device="cuda")
    batch = other.from_dlpack(reader[[30, 2]])
    del reader
    gc.collect()
    tap.equal(batch[:, -1].tolist(), data[[30, 2], -1].tolist())
    stream = (
        other.cuda.stream(other.cuda.Stream())
        if name == "torch"
        else other.cuda.Stream(non_blocking=True)
    )
    cudist.sum(batch)
    with stream:
        # This keeps the stream busy for far longer than a sum takes to start.
        slow = other.from_dlpack(cudist.open("x.h5", device="cuda")[:]).reshape(4000, 5000)
        for _ in range(50):
            slow @ slow.T
        batch += 200
        tap.equal(cudist.sum(batch.T), data[[30, 2]].sum() + 200 * 10**6)
        tap.equal(cudist.sum(batch[:, 1::7]), (data[[30, 2], 1::7] + 200).sum())


@tap.each(WAYS)
def trouble(way):
    """a bad index, a damaged chunk and a changed file are errors, after which reads go on: {0}"""
    cudist = package.load()
    data = np.random.default_rng(3).random((6, 50000))
    save(data, chunks=(1, 50000), compression="gzip")
    with h5py.File("x.h5") as file:
        offset = file["x"].id.get_chunk_info(4).byte_offset
    with open("x.h5", "r+b") as file:
        file.seek(offset + 999)
        file.write(b"damage")
    reader = cudist.open("x.h5", **way)
    for key in [6, [0, -7], (0, 0, 0), 1.5, [[0]], None, True]:
        try:
            reader[key]
        except IndexError:
            continue
        raise AssertionError(key)
    refuses("the chunk at [4, 0]", reader.__getitem__, [0, 4])
    refuses("the chunk at [4, 0]", list, reader.batches(2))
    with ThreadPoolExecutor(3) as pool:
        for row, got in zip([5, 0, 3, 1], pool.map(reader.__getitem__, [5, 0, 3, 1])):
            same(got, data[row])
    os.replace(save(data + 1, "y.h5"), "x.h5")
    refuses("changed or replaced", reader.__getitem__, 0)


def check_engine(path, **keywords):
    package.load()
    xarray = optional.module("xarray")
    with (
        xarray.open_dataset(path, engine="cudist", **keywords) as got,
        xarray.open_dataset(path, engine="netcdf4", **keywords) as expected,
    ):
        xarray.testing.assert_identical(got, expected)
        tap.equal(dict(got.dtypes), dict(expected.dtypes))


@tap.each(["NETCDF4", "NETCDF3_CLASSIC"])
def engine(form):
    """xarray gets from the engine what it gets from netCDF4, for {0}"""
    packing = {"scale_factor": np.float32(0.1), "_FillValue": np.int16(3), "coordinates": "name"}
    variables = {
        "time": netcdf.days([0, 1, 2], calendar="noleap"),
        "t": ("time station", np.arange(6, dtype="i2").reshape(3, 2), packing),
        "x": ("time", [1, np.nan, 3], {"_FillValue": np.nan, "range": [0.5, np.inf], "no": ""}),
        "name": ("station letter", np.array([list("ab\0"), list("cde")], "S1")),
        "height": ("", np.float32(2)),
    }
    if form == "NETCDF4":
        variables["station"] = ("station", ["Oslo", "Åre"])
        variables["letter"] = ("time", np.arange(3, dtype="u8"))
    netcdf.write("a.nc", variables, form, ["time"], {"title": "nan", "version": np.int32(4)})
    check_engine("a.nc")
    check_engine("a.nc", decode_cf=False, drop_variables="x")


@tap.test
def engine_in_parts():
    """the engine reads parts, groups and chunks for dask, and lets go of a file that is closed"""
    package.load()
    xarray = optional.module("xarray")
    optional.module("dask")
    archive.write()
    check_engine("snap_099.0.hdf5", group="PartType0")
    expected = xarray.load_dataset("era.nc")
    with xarray.open_dataset("era.nc", engine="cudist") as era:
        key = {"time": [30, 2, 2], "lat": 3, "lon": slice(None, None, -2)}
        xarray.testing.assert_identical(era.isel(key), expected.isel(key))
        with pickle.loads(pickle.dumps(era.u.chunk({"time": 5}))) as chunked:
            same(chunked.values, expected.u.values)
        with pickle.loads(pickle.dumps(era)) as copy:
            same(copy.v.values, expected.v.values)
    del chunked, copy
    gc.collect()
    h5py.File("era.nc", "r+").close()


@tap.test
def public_files():
    """xarray gets the same from both engines for the public netCDF files"""
    paths = sorted(corpus.path(".").glob("x*/*.nc"))
    assert paths, launch.SOURCE
    for path in paths:
        check_engine(path, decode_times=False)


tap.main()
