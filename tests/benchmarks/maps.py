"""Regridding, labels and blocks, beside a sum of the same file, CDO, and xarray with flox.

python3 tests/benchmarks/maps.py FOLDER

It writes float32 frames of 721 x 1440 with gzip, a chunk for each. A few of them repeat. A result
is compared with the other program's, if that is installed, and a GPU's with the CPU back end's.
Rates leave the writing aside. Last comes the peak memory from 0.1 to 0.25 degrees.
"""

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import launch, netcdf  # noqa: E402

DISTINCT_FRAMES = 17
FLOX = """
import flox.xarray, xarray
x, regions = xarray.open_dataset("a.nc", chunks={"time": 8}).x, xarray.open_dataset("l.nc").region
flox.xarray.xarray_reduce(x, regions, func="mean", dtype="f8").to_netcdf("other.nc")
"""
CDO = ["cdo", "-s", "-O", "-P", "2", "remap,r360x180,w.nc", "a.nc", "other.nc"]
RADIUS = "minimum(floor(1.25 * hypot(index(1) - 360, index(2) - 720)), 999)"

# cudist's arguments, and the other program's.
JOBS = {
    "sum": (["sum", "a.nc:x"], None),
    "regrid to 1 degree": (["regrid", "a.nc:x", "--to=r360x180"], CDO),
    "the same, bilinear": (["regrid", "a.nc:x", "--to=r360x180", "--method=bilinear"], None),
    "the same, from CDO's weights": (["regrid", "a.nc:x", "--map=w.nc"], None),
    "mean of 200 regions": (
        ["mean", "a.nc:x", "--labels=l.nc:region"],
        [sys.executable, "-c", FLOX],
    ),
    "the same, by area": (["mean", "a.nc:x", "--labels=l.nc:region", "--weights=area"], None),
    "one label for 99%": (["mean", "a.nc:x", "--labels=l.nc:rare"], None),
    "radial profile of 1,000 bins": (["mean", "a.nc:x", "--labels", RADIUS], None),
    "blocks of 10 x 2 x 2": (["sum", "a.nc:x", "--coarsen=10,2,2"], None),
}


def coordinates(rows):
    return {
        "lat": ("lat", np.linspace(90, -90, rows), {"units": "degrees_north"}),
        "lon": ("lon", np.linspace(0, 360, 2 * rows - 1)[:-1], {"units": "degrees_east"}),
    }


def write_frames(path, frames, rows):
    rng, grid = np.random.default_rng(0), coordinates(rows)
    lat, lon = np.radians(grid["lat"][1]), np.radians(grid["lon"][1])
    smooth = (250 + 50 * np.cos(lat)[:, None] + 5 * np.sin(3 * lon)).astype("f4")
    data = smooth + rng.standard_normal((min(frames, DISTINCT_FRAMES), *smooth.shape), "f4")
    layout = {"zlib": True, "complevel": 1, "chunksizes": (1, *smooth.shape)}
    variables = {"time": netcdf.days(np.arange(frames)), **grid, "x": ("time lat lon", data)}
    netcdf.write(path, variables, unlimited=["time"], layout={"x": layout})
    return netcdf.repeat_chunks(path, "x", frames)


def write_labels():
    """Each region is what lies nearest to one of 200 points."""
    rng, (y, x) = np.random.default_rng(1), np.indices((721, 1440), "f4")
    region, least = np.zeros(y.shape, "i4"), np.full(y.shape, np.inf, "f4")
    for number, (north, east) in enumerate(rng.random((200, 2)) * y.shape):
        distance = np.hypot(y - north, x - east)
        region[distance < least], least = number, np.minimum(least, distance)
    rare = np.where(rng.random(y.shape) < 0.01, region, 0).astype("i4")
    netcdf.write(
        "l.nc", {**coordinates(721), "region": ("lat lon", region), "rare": ("lat lon", rare)}
    )


def is_installed(argv):
    return shutil.which("cdo") if argv is CDO else argv and importlib.util.find_spec("flox")


def work_without_writing(record):
    return record["seconds"]["work"] - record["seconds"]["write"]["max"]


def measure(size):
    print(f"{'':30}{'seconds':>8}{'GB/s':>8}{'of sum':>8}{'writing':>8}{'other':>8}")
    sum_rate = None
    for name, (arguments, other) in JOBS.items():
        if "--map=w.nc" in arguments and not os.path.exists("w.nc"):
            continue
        argv = launch.command(
            *arguments, "--json", "-q", "--backend", OPTIONS.backend, "-fo", "r.nc"
        )
        runs = [launch.timed(argv) for _ in range(OPTIONS.repeat)]
        records = [json.loads(text) for _, text in runs]
        rate = 1e-9 * size / statistics.median(map(work_without_writing, records))
        sum_rate = sum_rate or rate
        row = f"{name:30}{statistics.median(run[0] for run in runs):8.2f}"
        row += f"{rate:8.2f}{rate / sum_rate:8.2f}"
        row += f"{statistics.median(r['seconds']['write']['max'] for r in records):8.2f}"
        if records[0]["backend"] != "cpu":
            launch.check_against_cpu(arguments, "r.nc")
        if is_installed(other):
            row += (
                f"{statistics.median(launch.timed(other)[0] for _ in range(OPTIONS.repeat)):8.2f}"
            )
            got, expected = netcdf.read("r.nc").data, netcdf.read("other.nc", "x").data
            np.testing.assert_allclose(got, expected, 2e-7)
        print(row, flush=True)


def measure_memory():
    write_frames("fine.nc", 8, 1801)
    for budget in (512, 128):
        words = ["regrid", "fine.nc:x", "--to=l.nc", f"--memory={budget}M", "-fo", "r.nc"]
        argv = launch.with_peak(launch.command(*words, "--backend", OPTIONS.backend))
        seconds, text = launch.timed(argv)
        peak = int(text.split()[-1]) >> 10
        print(f"0.1 to 0.25 degrees, --memory {budget}M: {peak} MiB, {seconds:.2f} s")


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=os.path.abspath)
parser.add_argument("--frames", type=int, default=240)
parser.add_argument("--repeat", type=int, default=3)
parser.add_argument("--backend", default="auto")
OPTIONS = parser.parse_args()
with tempfile.TemporaryDirectory(dir=OPTIONS.folder) as scratch:
    os.chdir(scratch)
    written = write_frames("a.nc", OPTIONS.frames, 721)
    write_labels()
    if shutil.which("cdo"):
        launch.timed(["cdo", "-s", "-P", "2", "gencon,r360x180", "a.nc", "w.nc"])
    measure(written)
    measure_memory()
