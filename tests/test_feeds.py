"""Windows that slide on a device which holds only a part of their results at a time. The CPU back
end is the reference, since test_windows.py holds it to fractions."""

import re

import numpy as np
from support import batch, netcdf, samples, tap

CPU = batch.Way("cpu")
SHAPE = (720, 9, 40)
SMALL = ["--threads=2", "--device-memory=4M"]


def write(rng, chunks=(1, 9, 40), kind="ordinary"):
    data = rng.normal(size=SHAPE)
    if kind == "rain":
        data = np.where(data > 0.5, 10.0 ** rng.uniform(-60, 0, SHAPE), 0)
    data[rng.random(SHAPE) < 0.01] = np.nan if kind == "spoilt" else -999
    variables = {
        "time": netcdf.days(np.arange(SHAPE[0]), calendar="360_day"),
        "lat": ("lat", np.linspace(-80, 80, 9), {"units": "degrees_north"}),
        "lon": ("lon", 9.0 * np.arange(40), {"units": "degrees_east"}),
        "x": ("time lat lon", data, {"_FillValue": -999.0}),
    }
    netcdf.write("a.nc", variables, layout={"x": {"zlib": True, "chunksizes": chunks}})


def check(way, *job, options=SMALL):
    """Returns the record of the run on the device."""
    batch.run(*job, "a.nc", "-fo", "cpu.nc", way=CPU)
    record = batch.run(*job, "a.nc", "-fo", "r.nc", *options, way=way)
    got, expected = netcdf.read("r.nc").data, netcdf.read("cpu.nc").data
    assert got.tobytes() == expected.tobytes(), (job, way)
    return record


def places(record):
    return [stage["kept_in"] for stage in record["stages"]]


def random_window(rng, value="x"):
    axis = samples.pick(rng, ["time", "time", "time", "lon"])
    length = int(rng.integers(1, 40))
    name = samples.pick(rng, ["sum", "mean", "min", "max"])
    return samples.pick(
        rng,
        [
            f"rolling_{name}({value}, {axis}, {length})",
            f"rolling_{name}({value}, {axis}, {length}, center=True, min_count=1)",
            f"shift({value}, {axis}, {length - 20})",
            f"cumsum({value}, {axis})",
            f"run_length({value} > -1, {axis})",
        ],
    )


def random_job(rng, expression):
    command = samples.pick(
        rng,
        [
            ["calc"],
            ["calc", "--slice=time=::-3"],
            ["calc", "--sel=time.season=DJF,lon=-90:90", "--by-position=time"],
            ["max", "--by=time.year", "-e"],
            ["mean", "--by=time.month", "-e"],
            ["var", "--axis=time", "-e"],
            ["mean", "--axis=lat,lon", "-e"],
            ["median", "--axis=time", "-e"],
        ],
    )
    return [*command, expression]


@tap.test
def rounds():
    """any window gives the CPU's bits to any later stage, on any chunks and ranks"""
    seen = []
    for rng in samples.rounds(60):
        chunks = samples.pick(rng, [(1, 9, 40), (7, 9, 40), (5, 4, 15), (720, 2, 8)])
        write(rng, chunks, samples.pick(rng, ["ordinary", "rain", "spoilt"]))
        expression = random_window(rng, random_window(rng) if rng.random() < 0.2 else "x")
        if rng.random() < 0.3:
            expression = f"w = {random_window(rng)}; w - {random_window(rng, 'w')}"
        way = samples.pick(rng, batch.device_ways())
        seen += places(check(way, *random_job(rng, expression)))
    assert seen.count("gpu") > len(seen) / 2, seen


@tap.each(["rolling_sum(x, time, 5)", "rolling_max(x, time, 31, center=True)", "cumsum(x, time)"])
def once(expression):
    """{0} decodes each chunk once, although the device holds only a part"""
    write(np.random.default_rng(1), (7, 9, 40))
    record = check(
        batch.device_ways()[0]._replace(ranks=1), "max", "--by=time.year", "-e", expression
    )
    tap.equal([(s["kept_in"], s["chunks_read"]) for s in record["stages"]], [("gpu", 103)])
    assert 1 << 20 < record["plan"]["device_memory"] <= 4 << 20


@tap.each(["w - shift(w, time, -10)", "shift(w, time, 30) - w", "diff(w, time)"])
def shared(expression):
    """a window that two others take is right for both, and is made once: {0}"""
    write(np.random.default_rng(1))
    job = ["max", "--by=time.year", "-e", f"w = rolling_mean(x, time, 30); {expression}"]
    for way in batch.device_ways():
        record = check(way, *job, options=["--threads=2", "--device-memory=6M"])
        tap.equal(places(record), ["gpu", "gpu"])
        assert way.ranks > 1 or record["stages"][0]["chunks_read"] == 720, record["stages"]


@tap.test
def advice():
    """a refusal names a budget that also has room for the windows"""
    write(np.random.default_rng(1), (720, 2, 8))
    job = ["calc", "rolling_mean(x, time, 3)", "--chunks=720x9x40", "--threads=1"]
    way = batch.device_ways()[0]
    message = batch.fails(1, ["needs"], *job, "a.nc", "-o", "r.nc", "--device-memory=4M", way=way)
    check(way, *job, options=re.search(r"--device-memory \d+M", message)[0].split())


@tap.test
def recount():
    """cells that must be recounted read the window's results again"""
    write(np.random.default_rng(1), kind="rain")
    for way in batch.device_ways():
        record = check(
            way,
            "sum",
            "--axis=time",
            "-e",
            "diff(rolling_max(x, time, 3), time)",
            options=["--threads=2", "--device-memory=8M"],
        )
        assert record["plan"]["recounted"] > 0 and places(record) == ["gpu", "gpu"], record


@tap.test
def spill():
    """results go to a file if one tile of a later stage needs more than the device holds"""
    write(np.random.default_rng(1))
    for way in batch.device_ways():
        job = ["calc", "rolling_mean(x, time, 99, center=True)", "--slice=time=::50"]
        tap.equal(places(check(way, *job, "--chunks=15x9x40")), ["file"])


@tap.test
def faults():
    """a fault in a window's values names the window, and leaves nothing behind"""
    write(np.random.default_rng(1))
    job = ["max", "-e", "rolling_max(1 // (index(time) - 700) + int32(x > 0), time, 3)", "a.nc"]
    for way in batch.device_ways():
        batch.fails(
            1, ["divided by zero", "<HERE>"], *job, "--axis=time", "-o", "r.nc", *SMALL, way=way
        )


tap.main()
