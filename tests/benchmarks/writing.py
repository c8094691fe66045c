"""Repacking and writing, beside nccopy, h5repack and pwrite. Every copy is compared with its input.

python3 tests/benchmarks/writing.py FILE... [--jobs NAME,...]

Each file is one that fields.py has written. Rates are GB/s of decoded input, by the whole process
and by seconds.work, and then of the output's stored bytes. A GPU's kernel is also timed alone.
"""

import argparse
import collections
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import launch  # noqa: E402

CORES = len(os.sched_getaffinity(0))


def jobs(path, shape):
    copy = launch.command("copy", "--json", "-q", "-o", "out")
    each = [*copy, "in/*.h5", "--each", "--compress=gzip"]
    anomaly = launch.command("anomaly", path, "--axis=0", "--json", "-q", "-o", "out")
    found = {
        "gzip": [*copy, path, "--compress=gzip"],
        "anomaly": [*anomaly, "--compress=gzip"],
        "each": each,
        "each-cpu": [*each, "--backend=cpu"],
        "zstd": [*copy, path, "--compress=zstd"],
        "as-stored": [*copy, path],
        "time-series": [*copy, path, f"--chunks={shape[0]}x16x32", "--compress=gzip"],
        "nccopy": ["nccopy", "-d4", "-s", path, "out"],
        "h5repack": ["h5repack", "-f", "SHUF", "-f", "GZIP=4", path, "out"],
    }
    if launch.gpu_absence():
        del found["each-cpu"]
    names = OPTIONS.jobs.split(",") if OPTIONS.jobs else found
    return {name: found[name] for name in names if shutil.which(found[name][0])}


def run(argv):
    """The seconds of the process, and of its work."""
    launch.output(["rm", "-rf", "out"])
    seconds, text = launch.timed(argv)
    return seconds, json.loads(text)["seconds"]["work"] if "--json" in argv else seconds


def time_pwrite(folder):
    """All the cores fill one file of 2 GiB."""
    piece = os.urandom(4 << 20)
    with tempfile.TemporaryFile(dir=folder) as file, ThreadPoolExecutor(CORES) as pool:
        start = time.perf_counter()
        total = sum(pool.map(lambda i: os.pwrite(file.fileno(), piece, i * len(piece)), range(512)))
        print(f"pwrite into one file: {1e-9 * total / (time.perf_counter() - start):.2f} GB/s")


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
    print(f"  {'kernel':12}{rate:9.3f}, {stored / by_zlib:.2f} of zlib's size")


def show(name, *figures):
    print(f"  {name:12}" + "".join(f"{figure:9.3f}" for figure in figures), flush=True)


def measure(path, rows):
    with h5py.File(path) as file:
        size, shape = file["result"].nbytes, file["result"].shape
    print(f"{Path(path).stem:14}{'process':>9}{'work':>9}{'stored':>9}{'ratio':>9}")
    if not launch.gpu_absence():
        time_kernel(path)
    for name, argv in jobs(path, shape).items():
        files = OPTIONS.each_files if "--each" in argv else 1
        if "--each" in argv and not os.path.exists("in"):
            os.mkdir("in")
            with ThreadPoolExecutor(CORES) as pool:
                list(pool.map(lambda number: shutil.copy(path, f"in/{number}.h5"), range(files)))
        repeat = OPTIONS.repeat if "--json" in argv and "--backend=cpu" not in argv else 1
        process, work = map(statistics.median, zip(*(run(argv) for _ in range(repeat))))
        output = "out/0.h5" if "--each" in argv else "out"
        if name != "anomaly":
            launch.text("compare", f"{path}:/result", f"{output}:/result", "--raw", "--memory=2G")
        decoded, stored = 1e-9 * files * size, 1e-9 * files * os.path.getsize(output)
        rows[name].append((decoded / process, decoded / work, stored / work, decoded / stored))
        show(name, *rows[name][-1])


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("files", nargs="+", type=os.path.abspath)
parser.add_argument("--jobs", help="those of the rows to run")
parser.add_argument("--each-files", type=int, default=4)
parser.add_argument("--repeat", type=int, default=3)
OPTIONS = parser.parse_args()
ROWS = collections.defaultdict(list)
time_pwrite(os.path.dirname(OPTIONS.files[0]))
for file_name in OPTIONS.files:
    with tempfile.TemporaryDirectory(dir=os.path.dirname(file_name)) as scratch:
        os.chdir(scratch)
        measure(file_name, ROWS)
print("geometric mean")
for row_name, figures_of_files in ROWS.items():
    show(row_name, *map(statistics.geometric_mean, zip(*figures_of_files)))
