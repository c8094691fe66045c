"""How time and memory grow with the input: python3 tests/benchmarks/growth.py FOLDER"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import launch  # noqa: E402

BACKENDS = ["cpu"] if launch.gpu_absence() else ["cuda", "cpu"]


def report(name, expected, *arguments):
    for backend in BACKENDS:
        argv = launch.command(*arguments, "--json", "-q", "--backend", backend)
        printed, kib = launch.output(launch.with_peak(argv)).splitlines()
        record, resident = json.loads(printed), int(kib) / 1024
        assert expected.items() <= record["result"].items(), record
        seconds = record["seconds"]["work"]
        print(f"{name:54}{backend:5}{seconds:8.3f} s {resident:6.0f} MiB resident", flush=True)


def ones(shape, *options):
    count = launch.record("gen", "-qf", "a.h5", "--pattern=constant", "--shape", shape, *options)
    return count["result"]["count"]


with tempfile.TemporaryDirectory(dir=os.path.abspath(sys.argv[1])) as scratch:
    os.chdir(scratch)
    report("sum of one element", {"sum": ones(1)}, "sum", "a.h5")
    for chunks in (20000, 200000):
        total = ones(f"{chunks}x128", "--chunks", "1x128", "--compress", "gzip:1")
        report(
            f"sum of {chunks} gzip chunks, --memory 64M",
            {"sum": total},
            "sum",
            "a.h5",
            "--memory=64M",
        )
    for rows in (3277, 32768):
        total = ones(f"{rows}x32768")
        name = f"sum of {rows / 4096:.1f} GiB"
        report(name, {"sum": total}, "sum", "a.h5")
        report(name + ", --memory 16M", {"sum": total}, "sum", "a.h5", "--memory=16M")
    mean = ["mean", "a.h5", "--axis=0", "--memory=256M", "-fo", "mean.h5"]
    report("mean of 8x4096x4096 over axis 0, --memory 256M", {"count": ones("8x4096x4096")}, *mean)
    assert launch.record("sum", "mean.h5")["result"]["sum"] == 4096 * 4096

    for frames in (100, 1000):
        total = ones(f"{frames}x1024x1024", "--chunks=1x1024x1024", "--compress=gzip:1")
        std = ["std", "a.h5", "--axis=0", "--memory=128M", "-fo", "std.h5"]
        report(f"std over {frames} gzip frames of 8 MiB, --memory 128M", {"count": total}, *std)
        assert launch.record("max", "std.h5")["result"]["max"] == 0

    with h5py.File("a.h5", "w") as file:
        file.create_dataset("time", data=np.arange(200000.0), chunks=(1,)).make_scale()
        file.create_dataset("x", data=np.ones((200000, 2))).dims[0].attach_scale(file["time"])
    mean = ["mean", "a.h5", "--axis=1", "--memory=16M", "-fo", "mean.h5"]
    report("a coordinate in 200000 chunks, --memory 16M", {"count": 400000}, *mean)

    for variables in (200, 2000):
        with h5py.File("a.h5", "w") as file:
            for n in range(variables):
                file.create_dataset(f"x{n}", data=[n]).make_scale()
                file.create_dataset(f"v{n}", data=[n]).dims[0].attach_scale(file[f"x{n}"])
        start = time.perf_counter()
        assert len(launch.record("ls", "a.h5")["datasets"]) == 2 * variables
        print(f"{f'ls of {variables} variables':59}{time.perf_counter() - start:8.3f} s")
