"""Jobs on gzip chunks: which of them a device decodes, and in how much memory."""

import itertools

import h5py
import numpy as np
from support import batch, launch, samples, tap
from support.oracle import Array


def frames(path="a.h5", count=24, **options):
    data = next(samples.rounds(1)).integers(0, 50, (count, 100, 130)).astype("f4")
    Array(data).save(
        path, **{"chunks": (1, 100, 130), "compression": 1, "shuffle": True, **options}
    )
    return data.astype("f8")


@tap.each(["auto", "gpu", "cpu"])
def every_command(decode):
    """--decode {0} gives every command's result, and the record says who did the work"""
    data = frames()
    frames("b.h5", chunks=(5, 32, 130))
    Array(data.astype("f4")).save("plain.h5")
    for way in batch.device_ways(decode):
        for words, expected in [
            (["sum", "a.h5"], data.sum()),
            (["dot", "a.h5", "b.h5"], (data * data).sum()),
            (["mean", "a.h5", "--axis=0"], data.mean(0)),
            (["max", "b.h5", "--axis=1,2"], data.max((1, 2))),
            (["add", "plain.h5", "a.h5"], 2 * data),
        ]:
            written = np.ndim(expected) > 0
            record = batch.run(*words, *["-fo", "c.h5"] * written, way=way)
            if written:
                with h5py.File("c.h5") as file:
                    assert np.array_equal(file["result"], expected), (words, way)
            else:
                tap.equal(record["result"][words[0]], expected, way)
            chunks, computed = record["decoded_chunks"], record["computed_bytes"]
            tap.equal(chunks["gpu" if decode != "gpu" else "cpu"], 0, (words, way))
            tap.equal(sum(chunks.values()), record["plan"]["chunks_read"])
            tap.equal(sum(computed.values()), record["bytes"])
            assert decode == "auto" or computed["cpu"] == 0


@tap.test
def by_default():
    """a large job goes to the device by default, and is right whatever share the cores take"""
    data = np.add.outer(np.arange(160.0), np.arange(40000) % 7)
    Array(data).save("a.h5", chunks=(1, 40000), compression=1)
    Array(data).save("plain.h5")
    way = batch.device_ways("auto")[0]
    for path in ("a.h5", "plain.h5"):
        for words, expected in [
            (["sum", "--axis=0"], data.sum(0)),
            (["sum", "--axis=1"], data.sum(1)),
            (["sum"], data.sum()),
            (["add", path], 2 * data),
        ]:
            # The queue has few slots, so it fills.
            options = ["--threads=4", "--device-memory=24M", "-fo", "c.h5"]
            record = batch.run(*words, path, *options, way=way)
            with h5py.File("c.h5") as file:
                assert np.array_equal(file["result"], expected), words
            assert path == "plain.h5" or record["decoded_chunks"]["gpu"] > 0, record
            assert record["computed_bytes"]["gpu"] > 0, record
            tap.equal(record["computed_bytes"]["cpu"] > 0, path == "plain.h5", (path, words))


@tap.test
def left_to_the_host():
    """only tiles with a chunk that is unwritten or has skipped a filter are the host's"""
    data = np.arange(64 * 40000, dtype="i4").reshape(64, 40000) % 1000
    with h5py.File("a.h5", "w") as file:
        x = file.create_dataset("x", data.shape, "i4", chunks=(1, 40000), compression=1)
        x[:63] = data[:63]
        x.id.write_direct_chunk((7, 0), data[7].tobytes(), 1)
    for way in batch.device_ways():
        record = batch.run("sum", "a.h5", "--threads=4", way=way)
        tap.equal(record["result"]["sum"], data[:63].sum())
        assert 2 <= record["decoded_chunks"]["cpu"] < record["decoded_chunks"]["gpu"], record
        tap.equal(record["plan"]["chunks_read"], 64, way)


@tap.each([(1, 100, 130), (1, 20, 26), (50, 100, 130)])
def budget(chunks):
    """a job on chunks of {0} keeps within --device-memory, and takes little without it"""
    data = frames(count=200, chunks=chunks)
    for way, memory in itertools.product(batch.device_ways()[:2], [1, 2, 8, None]):
        words = ["--axis=0", "--threads=2", "-fo", "c.h5"]
        words += [f"--device-memory={memory}M"] if memory else []
        record = batch.run("mean", "a.h5", *words, way=way._replace(mock_mib=memory or 32))
        with h5py.File("c.h5") as file:
            assert np.array_equal(file["result"], data.mean(0))
        assert record["plan"]["device_memory"] <= (memory or 32) << 20, record["plan"]
        # A budget of a few chunks may all go to the workers' own buffers.
        few_chunks = memory and memory << 20 < 100 * 4 * np.prod(chunks)
        assert record["decoded_chunks"]["gpu"] > 0 or few_chunks or memory in (1, 2)


@tap.test
def room_for_slots():
    """neither many cells nor a thin slice keeps the device from decoding"""
    Array(np.ones((3, 1024, 1024), "i2")).save("a.h5", chunks=(1, 128, 128), compression=1)
    Array(np.ones((9000, 64))).save("b.h5", chunks=(1, 64), compression=1)
    for words in (["a.h5", "--axis=0", "--device-memory=4M"], ["b.h5", "--slice=:,:1"]):
        record = batch.run("mean", *words, "--threads=2", "-fo", "c.h5", way=batch.device_ways()[0])
        tap.equal((record["decoded_chunks"]["cpu"], record["result"]["missing"]), (0, 0), words)


@tap.test
def full_device():
    """by default the cores decode if the device turns out to have no room for slots"""
    way = batch.device_ways("auto")[0]._replace(mock_mib=2)
    if way.backend != "mock":
        raise tap.Skip("only the mock device can be made smaller than its budget")
    Array(np.ones((100, 30000))).save("a.h5", chunks=(1, 30000), compression=1)
    record = batch.run("sum", "a.h5", "--threads=2", "--device-memory=1G", way=way)
    tap.equal((record["result"]["sum"], record["decoded_chunks"]["gpu"]), (3e6, 0))


@tap.test
def small_budget():
    """where the accumulators do not fit on the device, the hint names --device-memory"""
    Array(np.ones((3, 400, 500))).save("a.h5", chunks=(1, 400, 500), compression=1)
    words, way = ["mean", "a.h5", "--axis=0", "--threads=2", "-fo", "c.h5"], batch.device_ways()[0]
    (hint,) = batch.run(*words, "--device-memory=2M", way=way)["warnings"]
    record = batch.run(*words, *hint.split(" with ")[1].split()[:2], way=way)
    tap.equal((record["plan"]["chunks_read"], record["warnings"]), (3, []))
    assert "--device-memory" in hint


@tap.test
def usage():
    """--decode gpu needs a GPU, and so does --device"""
    frames()
    batch.fails(2, ["--backend cpu"], "sum", "a.h5", way=batch.Way("cpu", decode="gpu"))
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    for words, phrase in [
        (["--decode=gpu"], "--decode gpu needs"),
        (["--device=0"], "--device needs"),
    ]:
        done = launch.execute(launch.command("sum", "a.h5", *words), env=hidden)
        launch.check_failure(done, 1, phrase)


tap.main()
