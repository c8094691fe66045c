"""The default settings beside --backend cpu, on files that do not suit a GPU. Sums are checked.

python3 tests/benchmarks/chunks.py FOLDER [--gib N]
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import zlib
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import launch  # noqa: E402

KIB, MIB = 1 << 10, 1 << 20

# The bytes in a chunk, how to draw them, and the file's size in times --gib.
CASES = {
    "chunks of 4 KiB": (4 * KIB, lambda rng, count: rng.poisson(2, count), 1 / 8),
    "chunks of 128 MiB": (128 * MIB, lambda rng, count: np.resize(rng.poisson(2, MIB), count), 1),
    "incompressible": (MIB, lambda rng, count: rng.integers(256, size=count), 3),
    "all zeros": (MIB, lambda rng, count: np.zeros(count), 3),
    "nearly uniform bytes": (MIB, lambda rng, count: rng.integers(128, size=count), 1),
}


def write(name):
    """Repeats one chunk, and returns the sum."""
    size, draw, share = CASES[name]
    chunk = draw(np.random.default_rng(1), size).astype("u1").view("u4")
    stored, count = zlib.compress(chunk.tobytes(), 1), int(OPTIONS.gib * share * 2**30) // size
    with h5py.File(f"{name}.h5", "w") as file:
        shape = (count, len(chunk))
        data = file.create_dataset("x", shape, "u4", chunks=(1, len(chunk)), compression=1)
        for index in range(count):
            data.id.write_direct_chunk((index, 0), stored)
    return count * int(chunk.sum(dtype="u8"))


def measure(name, total):
    seconds, records = {"auto": [], "cpu": []}, {}
    for backend in [*seconds] * (1 + OPTIONS.repeat):
        record = records[backend] = launch.record("sum", f"{name}.h5", "-q", "--backend", backend)
        assert record["result"]["sum"] == total, record
        seconds[backend].append(record["seconds"]["work"])
    # The first reads of a new file are slow, whoever makes them.
    default, cpu = (1e-9 * record["bytes"] / statistics.median(s[1:]) for s in seconds.values())
    share = records["auto"]["computed_bytes"]["gpu"] / record["bytes"]
    rates = f"default {default:6.2f}, cpu {cpu:6.2f} GB/s ({default / cpu:.2f})"
    print(f"{name:22}{rates}; {share:.0%} on the GPU", flush=True)
    os.remove(f"{name}.h5")


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=os.path.abspath)
parser.add_argument("--gib", type=float, default=4, help="the plain file has four times as many")
parser.add_argument("--repeat", type=int, default=3)
OPTIONS = parser.parse_args()
with tempfile.TemporaryDirectory(dir=OPTIONS.folder) as scratch:
    os.chdir(scratch)
    with multiprocessing.get_context("fork").Pool(len(CASES)) as pool:
        totals = pool.map_async(write, CASES)
        shape = f"--shape={int(OPTIONS.gib * 2**14)}x{2**15}"
        plain = launch.record("gen", "-q", "contiguous float64.h5", shape, "--backend=cpu")
        for name, total in [
            *zip(CASES, totals.get()),
            ("contiguous float64", plain["result"]["sum"]),
        ]:
            measure(name, total)
