"""Analyses of several stages, and trends, beside a sum of the same file and CDO's chain for each.

python3 tests/benchmarks/analyses.py FOLDER

It writes daily float32 frames with gzip, a chunk for each. A few of them repeat. Every result is
compared with CDO's, if that is installed, and a GPU's with the CPU back end's.
"""

import argparse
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

# cudist's arguments and variable, CDO's operators, and the factor from its result to cudist's.
JOBS = {
    "sum": (["sum", "a.nc:x", "--axis=time"], None, "timsum -selname,x a.nc", 1),
    "trend": (["trend", "a.nc:x"], "slope", "trend -selname,x a.nc first.nc", 365),
    "corr": (
        ["corr", "a.nc:x", "a.nc:y", "--axis=time"],
        None,
        "timcor -selname,x a.nc -selname,y a.nc",
        1,
    ),
    "yearly maximum of a rolling sum": (
        ["max", "-e", "rolling_sum(x, time, 5)", "a.nc", "--by=time.year"],
        None,
        "--timestat_date last yearmax -runsum,5 -selname,x a.nc",
        1,
    ),
    "variance of an anomaly": (
        ["var", "-e", "x - mean(x, time.month)", "a.nc", "--axis=time"],
        None,
        "timvar -ymonsub -selname,x a.nc -ymonmean -selname,x a.nc",
        1,
    ),
}


def write(frames):
    rng, shape = np.random.default_rng(0), (DISTINCT_FRAMES, 361, 720)
    lat, lon = np.linspace(-90, 90, 361), np.arange(720) / 2
    smooth = (250 + 50 * np.cos(np.radians(lat))[:, None] + 5 * np.sin(np.radians(3 * lon))).astype(
        "f4"
    )
    variables = {
        "time": netcdf.days(np.arange(frames) + 0.5, "2001-01-01", calendar="noleap"),
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    for name in "xy":
        variables[name] = (
            "time lat lon",
            smooth + rng.standard_normal(shape, "f4"),
            {"units": "K"},
        )
    layout = {"zlib": True, "complevel": 1, "chunksizes": (1, 361, 720)}
    netcdf.write("a.nc", variables, unlimited=["time"], layout=dict.fromkeys("xy", layout))
    netcdf.repeat_chunks("a.nc", "x", frames)
    return netcdf.repeat_chunks("a.nc", "y", frames)


def measure(size):
    print(f"{'':32}{'seconds':>8}{'GB/s':>8}{'of sum':>8}{'passes':>8}{'CDO':>8}")
    sum_rate = None
    for name, (arguments, variable, operators, factor) in JOBS.items():
        argv = launch.command(
            *arguments, "--json", "-q", "--backend", OPTIONS.backend, "-fo", "r.nc"
        )
        runs = [launch.timed(argv) for _ in range(OPTIONS.repeat)]
        records = [json.loads(text) for _, text in runs]
        work = statistics.median(record["seconds"]["work"] for record in records)
        rate = 1e-9 * size * len(records[0]["inputs"]) / work
        sum_rate = sum_rate or rate
        row = f"{name:32}{statistics.median(seconds for seconds, _ in runs):8.2f}{rate:8.2f}"
        row += f"{rate / sum_rate:8.2f}{records[0]['plan']['passes']:8}"
        if records[0]["backend"] != "cpu":
            launch.check_against_cpu(arguments, "r.nc")
        if shutil.which("cdo"):
            seconds, _ = launch.timed(
                ["cdo", "-s", "-L", "-O", "-b", "F64", *operators.split(), "cdo.nc"]
            )
            got, expected = netcdf.read("r.nc", variable).data, netcdf.read("cdo.nc", "x").data
            np.testing.assert_allclose(got.squeeze(), factor * expected.squeeze(), 1e-4, 1e-4)
            row += f"{seconds:8.2f}"
        print(row, flush=True)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=os.path.abspath)
parser.add_argument("--frames", type=int, default=730)
parser.add_argument("--repeat", type=int, default=3)
parser.add_argument("--backend", default="auto")
OPTIONS = parser.parse_args()
with tempfile.TemporaryDirectory(dir=OPTIONS.folder) as scratch:
    os.chdir(scratch)
    measure(write(OPTIONS.frames))
