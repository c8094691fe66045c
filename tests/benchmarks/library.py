"""The Python package's reads and sums, beside h5py, torch's DataLoader and CuPy.

python3 tests/benchmarks/library.py FILE...

Each file has a dataset /result of three axes, with a chunk per frame, as fields.py writes them.
Epochs need torch, and go to a GPU if there is one. The sum needs CuPy and a GPU, and reads into
NumPy are timed where there is none. Both sides read the values as they are stored, and must agree.
"""

import argparse
import importlib.util
import math
import os
import statistics
import sys
import time
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import launch, package  # noqa: E402

CORES = len(os.sched_getaffinity(0))
DEVICE = "cpu" if launch.gpu_absence() else "cuda"
BATCH = 8
READ_BYTES = 1 << 30
cudist = package.load()


def clocked(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def read_with_cudist(path, frames):
    with cudist.open(path, raw=True) as reader:
        return reader[:frames]


def read_with_h5py(path, frames):
    with h5py.File(path) as file:
        return file["result"][:frames]


def reads(path, repeat):
    """Of the first GiB into NumPy, with the opening of the file."""
    frames = READ_BYTES // read_with_h5py(path, 1).nbytes
    ours, theirs = [], []
    for _ in range(repeat):
        got, seconds = clocked(read_with_cudist, path, frames)
        ours.append(got.nbytes / seconds)
        expected, seconds = clocked(read_with_h5py, path, frames)
        theirs.append(expected.nbytes / seconds)
        assert np.array_equal(got, expected)
        del got, expected
    return statistics.median(ours), statistics.median(theirs)


class Frames:
    """For a DataLoader, each of whose workers opens the file."""

    def __init__(self, path):
        self.path, self.data = path, None

    def __getitem__(self, index):
        if self.data is None:
            self.data = h5py.File(self.path)["result"]
        return self.data[index]


def epoch(batches):
    """Bytes per second, from asking for the first batch until the last has arrived."""
    import torch

    start = time.perf_counter()
    total = sum(batch.nbytes for batch in batches)
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return total / (time.perf_counter() - start)


def epochs(path, repeat):
    """Shuffled, into torch. The first epoch compares the two, and is not timed."""
    import torch

    reader = cudist.open(path, device=DEVICE, raw=True)
    loader = torch.utils.data.DataLoader(
        Frames(path),
        BATCH,
        sampler=reader.order(shuffle=True, seed=0).tolist(),
        num_workers=CORES - 1,
        persistent_workers=True,
        pin_memory=DEVICE == "cuda",
    )

    def ours():
        return map(torch.from_dlpack, reader.batches(BATCH, shuffle=True, seed=0))

    def theirs():
        return (batch.to(DEVICE, non_blocking=True) for batch in loader)

    for got, expected in zip(ours(), theirs(), strict=True):
        assert torch.equal(got.view(torch.uint8), expected.view(torch.uint8))
    rates = statistics.median(epoch(ours()) for _ in range(repeat)), epoch(theirs())
    reader.close()
    return rates


def sums(dtype, repeat):
    """Of 4 GiB on the GPU, until the number is on the host. A MiB repeats, so fsum knows it."""
    import cupy

    part = np.random.default_rng(1).standard_normal((1 << 20) // np.dtype(dtype).itemsize, dtype)
    array, expected = cupy.tile(cupy.asarray(part), 4096), 4096 * math.fsum(part.tolist())
    ours, theirs = [], []
    for _ in range(1 + 3 * repeat):
        got, seconds = clocked(cudist.sum, array)
        assert got == expected
        ours.append(array.nbytes / seconds)
        theirs.append(array.nbytes / clocked(lambda: array.sum().item())[1])
    return statistics.median(ours[1:]), statistics.median(theirs[1:])


def table(title, measure, cases, repeat):
    def show(name, ours, theirs):
        print(f"  {name:15}{ours / 1e9:9.2f}{theirs / 1e9:9.2f}{ours / theirs:8.2f}", flush=True)

    print(f"{title}: GB/s of each, and the ratio")
    rows = []
    for case in cases:
        rows.append(measure(case, repeat))
        show(Path(case).stem, *rows[-1])
    show("geometric mean", *map(statistics.geometric_mean, zip(*rows)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    if DEVICE == "cpu":
        table(f"Into NumPy, cudist on {CORES} cores and h5py", reads, options.files, options.repeat)
    if importlib.util.find_spec("torch"):
        title = f"An epoch on {DEVICE}, cudist and a DataLoader with {CORES - 1} workers"
        table(title, epochs, options.files, options.repeat)
    if importlib.util.find_spec("cupy") and DEVICE == "cuda":
        table("A sum, cudist and CuPy", sums, ["float32", "float64"], options.repeat)


if __name__ == "__main__":
    main()
