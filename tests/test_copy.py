"""copy of whole files: what stays as it is, and how storage changes."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
from support import batch, codecs, corpus, launch, netcdf, samples, tap

THREE = batch.Way(ranks=3)


def stored_chunks(data):
    places = map(data.id.get_chunk_info, range(data.id.get_num_chunks()))
    return {p.chunk_offset: data.id.read_direct_chunk(p.chunk_offset) for p in places}


def storage(data):
    return data.dtype, data.shape, data.chunks, data._filters, data.fillvalue


def tool_agrees(*argv):
    """True too where the tool is not installed."""
    return not shutil.which(argv[0]) or launch.execute(launch.words(*argv)).returncode == 0


def dump(path, *options):
    return launch.output(launch.words("ncdump", *options, "-n", "x", path))


@tap.test
def everything():
    """types, links, references, attributes and a user block all stay"""
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file["common"] = np.dtype([("n", ">i2"), ("name", h5py.string_dtype())])
        file.create_dataset(
            "g/table", data=np.array([(1, "one")], file["common"].dtype), dtype=file["common"]
        )
        file.create_dataset("g/words", data=["a", "", "ü"], chunks=(2,), compression="lzf")
        file.create_dataset("lists", (2,), h5py.vlen_dtype("i4"))[0] = [1, 2]
        big = file.create_dataset("big", data=np.arange(1e5).astype(">f4"))
        file["flags"], file["half"], file["nothing"] = (
            np.arange(3e5) % 3 == 0,
            np.ones(2**17, "f2"),
            h5py.Empty("f4"),
        )
        file.create_dataset("never", (10**6,), "f8", fillvalue=7)
        file["hard"], file["soft"], file["g/up"] = big, h5py.SoftLink("/g/words"), file["/"]
        file["refs"] = np.array([big.ref, file["g"].ref], h5py.ref_dtype)
        file.attrs.update(
            region=big.regionref[3:5], empty=h5py.Empty("i1"), matrix=np.eye(2), names=["x", "y"]
        )
    with open("a.h5", "r+b") as raw:
        raw.write(b"a header")
    for way in batch.ways():
        batch.run("copy", "a.h5", "-fo", "c.h5", way=way)
        assert batch.compare("a.h5", "c.h5")["result"]["equal"]
        with h5py.File("a.h5") as a, h5py.File("c.h5") as c:
            for name in ("big", "flags", "half", "never", "nothing"):
                tap.equal(storage(c[name]), storage(a[name]))
            tap.equal(
                (c["hard"] == c["big"], c["g/up"] == c["/"], c.get("soft", getlink=True).path),
                (True, True, "/g/words"),
            )
            tap.equal([c[ref] for ref in c["refs"]], [c["big"], c["g"]])
            tap.equal(c["big"][c.attrs["region"]].tolist(), [3, 4])
            tap.equal(
                (c["g/table"][0].tolist(), c["g/table"].id.get_type().committed()),
                ((1, b"one"), True),
            )
            tap.equal(
                (c["g/words"].asstr()[:].tolist(), c["lists"][0].tolist()), (["a", "", "ü"], [1, 2])
            )
            tap.equal((sorted(c.attrs), c["never"].id.get_storage_size()), (sorted(a.attrs), 0))
        assert Path("c.h5").read_bytes().startswith(b"a header")


@tap.test
def bits():
    """any layout and byte order keeps its storage and every bit, NaN's too"""
    for rng in samples.rounds(24):
        dtype = np.dtype(
            samples.pick(rng, "<>") + samples.pick(rng, ["i2", "u8", "f2", "f4", "f8"])
        )
        sides = (*rng.integers(20, 70, 2), int(rng.integers(1, 200)))
        data = (
            rng.integers(256, size=np.prod(sides) * dtype.itemsize, dtype="u1")
            .view(dtype)
            .reshape(sides)
        )
        chunks = tuple(rng.integers(side // 4 + 1, side + 1) for side in sides)
        filters = samples.pick(
            rng,
            [{}, {"compression": 1, "shuffle": True}, {"fletcher32": True}, {"compression": "lzf"}],
        )
        with h5py.File("a.h5", "w") as file:
            file.create_dataset(
                "x", data=data, chunks=chunks if filters or rng.random() < 0.5 else None, **filters
            )
        start = int(rng.integers(2)) * samples.pick(rng, [1, chunks[0] % sides[0]])
        batch.run(
            "copy", "a.h5", f"--slice={start}:", "-fo", "c.h5", way=samples.pick(rng, batch.ways())
        )
        with h5py.File("a.h5") as a, h5py.File("c.h5") as c:
            tap.equal((c["x"].dtype, list(c["x"]._filters)), (dtype, list(a["x"]._filters)))
            assert c["x"][:].tobytes() == data[start:].tobytes()


@tap.test
def as_stored():
    """chunks that need no change are copied as they are stored, and one never written stays so"""
    data = np.random.default_rng(1).integers(9, size=(40, 100, 100)).astype("f4")
    with h5py.File("a.h5", "w") as file:
        x = file.create_dataset(
            "x", data.shape, "f4", chunks=(4, 100, 30), compression=9, fillvalue=5
        )
        x[:36], data[36:] = data[:36], 5
        before = stored_chunks(x)
    for way in batch.ways():
        tap.equal(batch.run("copy", "a.h5", "-fo", "c.h5", way=way)["result"]["copied_chunks"], 36)
        with h5py.File("c.h5") as file:
            assert stored_chunks(file["x"]) == before
        record = batch.run("copy", "a.h5", "--slice=8:18", "-fo", "c.h5", way=way)
        tap.equal(record["result"]["copied_chunks"], 8)
        assert np.array_equal(netcdf.read("c.h5").data, data[8:18])
    tap.equal(
        batch.run("copy", "a.h5", "--compress=gzip:9", "-fo", "c.h5")["result"]["copied_chunks"], 0
    )


@tap.each([10, 10**5])
def damaged_index(length):
    """a damaged index of {0} elements is an error, and not taken for unwritten chunks"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.ones(length), chunks=(5,), compression=1)
    Path("a.h5").write_bytes(Path("a.h5").read_bytes().replace(b"TREE\x01", b"XXXX\x01"))
    batch.fails(1, ["/x", "damaged"], "copy", "a.h5", "-o", "c.h5", way=THREE)


@tap.test
def empty_in_matlab():
    """an empty MATLAB array stays empty when its sides are compressed"""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.uint64([0, 3])).attrs["MATLAB_empty"] = 1
    batch.run("copy", "a.h5", "--compress=gzip", "-o", "c.h5")
    tap.equal(batch.run("count", "c.h5")["result"]["count"], 0)


@tap.test
def holes():
    """what was never written without a fill value stays missing in new chunks"""
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk((2,))
    creation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    with h5py.File("a.h5", "w") as file:
        h5py.Dataset(
            h5py.h5d.create(
                file.id, b"x", h5py.h5t.IEEE_F32LE, h5py.h5s.create_simple((4,)), creation
            )
        )[:2] = 0
    batch.run("copy", "a.h5", "--chunks=4", "-o", "c.h5")
    tap.equal(netcdf.cells("c.h5"), [0, 0, None, None])


@tap.each(codecs.FILTERS)
def codec_stays(name):
    """a cut through chunks of {0} keeps that filter"""
    data = np.random.default_rng(1).poisson(3, (300, 1001)).astype("u2")
    codecs.write("a.h5", name, data, 60)
    for stop in (5, 300):
        batch.run("copy", "a.h5", f"--slice=1:{stop}", "-fo", "c.h5", way=THREE)
        tap.equal(*(batch.run("ls", file)["datasets"][0]["filters"] for file in ("a.h5", "c.h5")))
        tap.equal(batch.run("sum", "c.h5")["result"]["sum"], int(data[1:stop].sum()))
        with h5py.File("c.h5") as file:
            stored = netcdf.result_of(file)
            if name not in codecs.BY_HAND:
                assert np.array_equal(stored, data[1:stop])


@tap.test
def lossy_filter():
    """a filter that may change values is never applied a second time"""
    with h5py.File("a.h5", "w") as file:
        data = file.create_dataset("x", data=np.sin(np.arange(1e5)), chunks=(999,), scaleoffset=2)
    data = netcdf.read("a.h5").data
    batch.run("copy", "a.h5", "-o", "c.h5", way=THREE)
    assert np.array_equal(netcdf.read("c.h5").data, data)
    batch.fails(2, ["/x", "--compress"], "copy", "a.h5", "--slice=1:", "-fo", "c.h5", way=THREE)
    batch.run("copy", "a.h5", "--slice=1:", "--compress=none", "-fo", "c.h5")
    assert np.array_equal(netcdf.read("c.h5").data, data[1:])


@tap.test
def gathered():
    """external links and virtual datasets become data, and their files are never replaced"""
    layout = h5py.VirtualLayout((2, 3), "i4")
    for i in range(2):
        with h5py.File(f"s{i}.h5", "w") as file:
            layout[i] = h5py.VirtualSource(file.create_dataset("g/x", data=np.int32([i, 5, 6])))
    with h5py.File("a.h5", "w") as file:
        file.create_virtual_dataset("all", layout)
        file["linked"], file["lost"] = (
            h5py.ExternalLink("s0.h5", "/g"),
            h5py.ExternalLink("no.h5", "/x"),
        )
    for name in ("a.h5", "s0.h5", "s1.h5"):
        batch.fails(1, ["also an input"], "copy", "a.h5", "-fo", name, way=THREE)
    assert "no.h5:/x" in batch.run("copy", "a.h5", "-o", "c.h5", way=THREE)["warnings"][0]
    os.remove("s0.h5")
    tap.equal(
        [netcdf.cells("c.h5", n) for n in ("all", "linked/x")], [[[0, 5, 6], [1, 5, 6]], [0, 5, 6]]
    )
    batch.fails(1, ["s0.h5"], "copy", "a.h5", "-fo", "c.h5", way=THREE)


@tap.each(["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA"])
def dumps_alike(form):
    """ncdump shows a copy of {0} as it does the file"""
    if not shutil.which("ncdump"):
        raise tap.Skip("ncdump is not installed")
    packed = (
        "time y x",
        np.arange(4 * 200 * 200).reshape(4, 200, 200).astype("i2"),
        {"z": 1, "scale_factor": 0.5, "a": "b"},
    )
    variables = {
        "p": packed,
        "x": ("x", np.arange(200.0)),
        "y": ("x", np.ones(200, "f4")),
        "time": netcdf.days(range(4)),
    }
    netcdf.write(
        "a.nc",
        {**variables, "word": ("n", np.array(list("ab"), "S1")), "one": ("", 1.5)},
        form,
        ["time"],
        {"t": "x", "b": 2},
    )
    for options in ([], ["--compress=gzip", "--checksum"], ["--chunks=time=-1,x=9"]):
        batch.run("copy", "a.nc", *options, "-fo", "c.nc", way=THREE)
        tap.equal(dump("c.nc"), dump("a.nc"))


@tap.test
def time_series():
    """frames become time series in two passes that decode each once, and leave no other file"""
    data = np.random.default_rng(1).integers(99, size=(400, 60, 70)).astype("f4")
    netcdf.write(
        "a.nc", {"t": ("time y x", data)}, layout={"t": {"zlib": True, "chunksizes": (1, 60, 70)}}
    )
    for way in batch.ways():
        record = batch.run(
            "copy", "a.nc", "--chunks=time=-1,y=7,x=8", "--memory=4M", "-fo", "c.nc", way=way
        )
        tap.equal(
            (record["plan"]["passes"], record["bytes"], record["warnings"]),
            (2, 2 * data.nbytes, []),
        )
        tap.equal(sorted(os.listdir()), ["a.nc", "c.nc"])
        with h5py.File("c.nc") as file:
            assert np.array_equal(file["t"], data) and file["t"].chunks == (400, 7, 8)
    tap.equal(batch.run("copy", "c.nc", "--chunks=1x60x70", "-o", "d.nc")["plan"]["passes"], 1)


@tap.each([1, 8])
def whole_corpus(ranks):
    """on {0} ranks, the copy of each file of the corpus is equal to it"""
    for name in dict.fromkeys(row["file"] for row in corpus.rows()):
        path, copy = corpus.path(name), os.path.abspath("c.h5")
        scratch = os.getcwd()
        os.chdir(path.parent)
        batch.run("copy", path, "-fo", copy, way=batch.Way(ranks=ranks))
        record, message = batch.attempt("compare", path, copy)
        tap.equal(bool(record), bool(batch.attempt("compare", path, path)[0]), f"{name}: {message}")
        if not h5py.is_hdf5(path):
            assert not shutil.which("ncdump") or dump(path) == dump(copy), name
        elif tool_agrees("h5diff", "-q", path, shutil.copy(path, scratch + "/same.h5")):
            assert tool_agrees("h5diff", "-q", path, copy), name
        os.chdir(scratch)


tap.main()
