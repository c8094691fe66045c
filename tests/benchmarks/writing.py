"""Repacking and writing, beside nccopy and h5repack. Every output is compared with its input.

python3 tests/benchmarks/writing.py FILE...

Each file is one that fields.py has written. A cell is GB/s of decoded data, by the whole process.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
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
    return {name: job for name, job in found.items() if shutil.which(job[0][0])}


def seconds_of(argv):
    launch.output(["rm", "-rf", "out"])
    start = time.perf_counter()
    done = launch.finish(launch.start(launch.words(*argv)), 3600)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start


def measure(path):
    with h5py.File(path) as file:
        size, shape = file["result"].nbytes, file["result"].shape
    os.mkdir("in")
    for number in range(EACH_FILES):
        shutil.copy(path, f"in/{number}.h5")
    print(Path(path).stem)
    for name, (argv, times) in jobs(path, shape).items():
        repeat = OPTIONS.repeat if argv[0] == launch.CUDIST else 1
        seconds = statistics.median(seconds_of(argv) for _ in range(repeat))
        output = "out/0.h5" if times > 1 else "out"
        launch.text("compare", f"{path}:/result", f"{output}:/result", "--raw", "--memory=2G")
        rate, ratio = 1e-9 * times * size / seconds, size / os.path.getsize(output)
        print(f"  {name:14}{rate:7.3f} GB/s, ratio {ratio:.2f}", flush=True)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("files", nargs="+", type=os.path.abspath)
parser.add_argument("--repeat", type=int, default=3)
OPTIONS = parser.parse_args()
for name in OPTIONS.files:
    with tempfile.TemporaryDirectory(dir=os.path.dirname(name)) as scratch:
        os.chdir(scratch)
        measure(name)
