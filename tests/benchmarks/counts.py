"""Jobs that are large in something other than bytes: variables, times, groups and bins.

python3 tests/benchmarks/counts.py FOLDER [SECTION]...
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import netCDF4
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import launch, netcdf  # noqa: E402


def timed(*argv):
    """What the last of three runs printed, and the median seconds of the whole process."""
    seconds = []
    for _ in range(3):
        Path("out.nc").unlink(missing_ok=True)
        start = time.perf_counter()
        printed = launch.output(launch.words(*argv))
        seconds.append(time.perf_counter() - start)
    return printed, statistics.median(seconds)


def cudist(*words):
    return launch.command(*words, "-q", "--backend", OPTIONS.backend)


def add_axes(file, units, **axes):
    for name, values in axes.items():
        file.createDimension(name, len(values))
        file.createVariable(name, "f8", name)[:] = values
    file["time"].units = units


def variables():
    print("Variables of 4x3x5, in seconds: mean --vars all over time, and compare")
    for form in ("NETCDF3_64BIT_OFFSET", "NETCDF4"):
        for count in (400, 4000):
            with netCDF4.Dataset("a.nc", "w", format=form) as file:
                add_axes(file, "days since 2000-01-01", time=range(4), y=range(3), x=range(5))
                made = [
                    file.createVariable(f"v{n}", "f4", ("time", "y", "x")) for n in range(count)
                ]
                for number, variable in enumerate(made):
                    variable[:] = number
            shutil.copy("a.nc", "b.nc")
            _, mean = timed(*cudist("mean", "a.nc", "--vars=all", "--axis=time", "-o", "out.nc"))
            with netCDF4.Dataset("out.nc") as file:
                assert all((file[f"v{n}"][:] == n).all() for n in range(count))
            _, compare = timed(*cudist("compare", "a.nc", "b.nc"))
            line = f"  {form:22}{count:5}  cudist {mean:5.2f} {compare:5.2f}"
            if shutil.which("cdo") and count <= 400:
                line += f"  cdo {timed('cdo', '-s', 'timmean', 'a.nc', 'out.nc')[1]:5.2f}"
                line += f" {timed('cdo', '-s', 'diffn', 'a.nc', 'b.nc')[1]:5.2f}"
            print(line, flush=True)


def times():
    steps = 1 << 24
    print(f"{steps} hourly steps, with --memory 64M")
    with netCDF4.Dataset("a.nc", "w") as file:
        add_axes(file, "hours since 2000-01-01", time=np.arange(steps))
        file.createVariable("t", "f4", "time")[:] = 1
    for words in (["--slice=:1"], ["--by=time.month"], ["--sel=time=2001:2900"]):
        argv = launch.with_peak(cudist("mean", "a.nc:t", *words, "--memory=64M", "--json"))
        printed, seconds = timed(*argv)
        record, kib = printed.splitlines()
        assert np.all(np.array(json.loads(record)["result"]["mean"]) == 1)
        print(f"  {words[0]:24}{seconds:5.2f} s {int(kib) / 1024:5.0f} MiB resident", flush=True)


def dates():
    print("Hourly gzip frames of 180x360, in chunks of 240x45x90: seconds of work")
    steps, rng = 4800, np.random.default_rng(1)
    block = np.round(rng.normal(280, 10, (240, 180, 360)), 1).astype("f4")
    with netCDF4.Dataset("a.nc", "w") as file:
        add_axes(file, "hours since 2000-01-01", time=range(steps), y=range(180), x=range(360))
        layout = {"zlib": True, "complevel": 1, "chunksizes": (240, 45, 90)}
        data = file.createVariable("t", "f4", ("time", "y", "x"), **layout)
        for first in range(0, steps, 240):
            data[first : first + 240] = block
    for words, first in (("--axis=time", block), ("--by=time.date", block[:24])):
        record = json.loads(timed(*cudist("mean", "a.nc:t", words, "-o", "out.nc", "--json"))[0])
        with netCDF4.Dataset("out.nc") as file:
            got = netcdf.result_of(file)[:].reshape(-1, 180, 360)[0]
        np.testing.assert_allclose(got, first.mean(0, "f8"), rtol=1e-12)
        print(f"  {words:24}{record['seconds']['work']:5.2f} s", flush=True)


def bins():
    print("80 values in a million bins")
    launch.text("gen", "a.h5", "--shape=80", "--pattern=normal")
    for words in ([], ["--json"], ["-o", "out.nc"]):
        printed, seconds = timed(*cudist("hist", "a.h5", "--bins=1e6", *words))
        assert words != ["--json"] or sum(json.loads(printed)["result"]["counts"]) == 80
        print(f"  {' '.join(words) or 'bars':24}{seconds:5.2f} s", flush=True)


SECTIONS = {section.__name__: section for section in (variables, times, dates, bins)}
parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=os.path.abspath)
parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
parser.add_argument("--backend", default="auto")
OPTIONS = parser.parse_intermixed_args()
for section in OPTIONS.sections or SECTIONS:
    with tempfile.TemporaryDirectory(dir=OPTIONS.folder) as scratch:
        os.chdir(scratch)
        SECTIONS[section]()
