"""Repacking and writing, beside nccopy and h5repack. Every output is compared with its input.

python3 tests/benchmarks/writing.py FILE...

Each file is one that fields.py has written. A cell is GB/s of decoded data, by the whole process.
With a GPU, the jobs with gzip also run under --encode gpu, and the kernel is timed alone.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
import zlib
from pathlib import Path

import h5py

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import launch  # noqa: E402

EACH_FILES = 4


def jobs(path, shape):
    """For each name: the command, and how many times it takes the file."""
    copy = launch.command("copy", "-q", "-o", "out")
    found = {
        "gzip": ([*copy, path, "--compress=gzip"], 1),
        "gzip --each": ([*copy, "in/*.h5", "--each", "--compress=gzip"], EACH_FILES),
        "zstd": ([*copy, path, "--compress=zstd"], 1),
        "as stored": ([*copy, path], 1),
        "time series": ([*copy, path, f"--chunks={shape[0]}x16x32", "--compress=gzip"], 1),
        "nccopy": (["nccopy", "-d4", "-s", path, "out"], 1),
        "h5repack": (["h5repack", "-f", "SHUF", "-f", "GZIP=4", path, "out"], 1),
    }
    for name in ["gzip", "gzip --each"] if not launch.gpu_absence() else []:
        found[f"{name}, GPU"] = ([*found[name][0], "--encode=gpu"], found[name][1])
    return {name: job for name, job in found.items() if shutil.which(job[0][0])}


def seconds_of(argv):
    launch.output(["rm", "-rf", "out"])
    start = time.perf_counter()
    done = launch.finish(launch.start(launch.words(*argv)), 3600)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start


def time_kernel(path):
    """On copies of the first frame, which tests/benchmarks/deflate.c takes on standard input."""
    launch.output(["make", "-s", "-C", str(launch.BUILD), "tests/deflate"])
    with h5py.File(path) as file:
        frame = file["result"][0]
    frame.tofile("frame")
    with open("frame") as raw:
        argv = launch.words(launch.BUILD / "tests/deflate", frame.itemsize, *frame.shape)
        rate, stored = map(float, launch.output(argv, stdin=raw).split())
    by_zlib = len(zlib.compress(frame.view("u1").reshape(-1, frame.itemsize).T.tobytes(), 4))
    print(f"  {'kernel':18}{rate:7.3f} GB/s, {stored / by_zlib:.2f} of zlib's size")


def measure(path):
    with h5py.File(path) as file:
        size, shape = file["result"].nbytes, file["result"].shape
    os.mkdir("in")
    for number in range(EACH_FILES):
        shutil.copy(path, f"in/{number}.h5")
    print(Path(path).stem)
    if not launch.gpu_absence():
        time_kernel(path)
    for name, (argv, times) in jobs(path, shape).items():
        repeat = OPTIONS.repeat if argv[0] == launch.CUDIST else 1
        seconds = statistics.median(seconds_of(argv) for _ in range(repeat))
        output = "out/0.h5" if times > 1 else "out"
        launch.text("compare", f"{path}:/result", f"{output}:/result", "--raw", "--memory=2G")
        rate, ratio = 1e-9 * times * size / seconds, size / os.path.getsize(output)
        print(f"  {name:18}{rate:7.3f} GB/s, ratio {ratio:.2f}", flush=True)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("files", nargs="+", type=os.path.abspath)
parser.add_argument("--repeat", type=int, default=3)
OPTIONS = parser.parse_args()
for name in OPTIONS.files:
    with tempfile.TemporaryDirectory(dir=os.path.dirname(name)) as scratch:
        os.chdir(scratch)
        measure(name)
