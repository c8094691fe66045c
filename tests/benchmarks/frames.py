"""The time mean of gzip frames, beside the sum, h5py, libdeflate and CDO. Answers are checked.

python3 tests/benchmarks/frames.py FILE...

Each file has a dataset /result of three axes, with a chunk per frame, as fields.py writes them.
"""

import argparse
import importlib.util
import json
import math
import os
import shutil
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support import launch, oracle  # noqa: E402

HERE = Path(__file__).resolve().parent
INFLATED_BYTES = 4 << 30
CORES = len(os.sched_getaffinity(0))
JOBS = {"sum": [], "mean": ["--axis=0", "-fo", "out.h5"], "std": ["--axis=0", "-fo", "out.h5"]}


def chunk_places(data):
    """Asking for each by itself takes quadratic time, but is all that an older libhdf5 can do."""
    if not hasattr(data.id, "chunk_iter"):
        return [data.id.get_chunk_info_by_coord((i, 0, 0)) for i in range(len(data))]
    places = []
    data.id.chunk_iter(places.append)
    return sorted(places, key=lambda place: place.chunk_offset)


class Frames:
    """A file's chunks, and its right answers. Frames that repeat are decoded only once."""

    def __init__(self, path):
        with h5py.File(path) as file, open(path, "rb") as raw:
            data, distinct = file["result"], {}
            self.places = chunk_places(data)
            for i, place in enumerate(self.places):
                # A gzip chunk ends with the checksum of its contents.
                end = os.pread(raw.fileno(), 16, place.byte_offset + place.size - 16)
                distinct.setdefault((place.size, end), []).append(i)
            self.stack = oracle.Array(data[[i[0] for i in distinct.values()]], dict(data.attrs))
            self.repeats = [len(indices) for indices in distinct.values()]
            self.bytes, self.chunk_bytes = data.nbytes, data.nbytes // len(data)
        self.stored_sum = float(self.stack.data.sum((1, 2), dtype="f8") @ self.repeats)
        there = ~self.stack.missing()
        values, weights = np.where(there, self.stack.data.astype("f8"), 0), there.T * self.repeats
        self.sum = float((values.T * weights).sum())
        with np.errstate(invalid="ignore"):
            mean = ((values.T * weights).sum(-1) / weights.sum(-1)).T
            spread = (((values - mean) ** 2).T * weights).sum(-1) / weights.sum(-1)
        self.cells = {"mean": mean, "std": np.sqrt(spread).T}
        rng = np.random.default_rng(1)
        self.exact, self.first = {}, {}
        for cell in zip(*(rng.integers(side, size=3) for side in mean.shape)):
            series = np.repeat(self.stack.data[(slice(None), *cell)], self.repeats)
            self.exact[cell] = oracle.stats(oracle.Array(series, self.stack.attrs))

    def check(self, name, record):
        """Cells are near NumPy's, a few are compared with fractions, and back ends agree."""
        if name == "sum":
            assert math.isclose(record["result"]["sum"], self.sum, rel_tol=1e-9)
            assert self.first.setdefault(name, record["result"]) == record["result"]
            return
        with h5py.File("out.h5") as file:
            result = oracle.Array(file["result"][()], dict(file["result"].attrs))
        cells = np.where(result.missing(), np.nan, result.data)
        assert self.first.setdefault(name, cells.tobytes()) == cells.tobytes()
        assert np.allclose(cells, self.cells[name], rtol=1e-9, atol=1e-12, equal_nan=True)
        assert all(stats[name] in (None, cells[cell]) for cell, stats in self.exact.items())


def clocked(argv, **options):
    start = time.perf_counter()
    return launch.output(launch.words(*argv), **options), time.perf_counter() - start


def inflate_seconds(path, frames, threads):
    """For the whole file, at the rate of its first chunks. `threads` may be "gpu"."""
    places = frames.places[: INFLATED_BYTES // frames.chunk_bytes]
    Path("chunks").write_text("".join(f"{p.byte_offset} {p.size}\n" for p in places))
    with open("chunks") as chunks:
        argv = [launch.BUILD / "tests/inflate", path, threads, frames.chunk_bytes]
        return float(clocked(argv, stdin=chunks)[0]) * len(frames.places) / len(places)


def mpi4py_seconds(path, frames):
    script = [HERE / "by_hand.py", "mpi4py", path]
    record = json.loads(clocked(launch.command(*script, ranks=CORES, program=sys.executable))[0])
    assert math.isclose(record["result"]["sum"], frames.stored_sum, rel_tol=1e-9)
    return record["seconds"]["work"]


def h5py_seconds(path, frames):
    """For the whole file, at the rate of a sum of its first 64 MiB."""
    with h5py.File(path) as file:
        start = time.perf_counter()
        data = file["result"][: max((64 << 20) // frames.chunk_bytes, 1)]
        data.sum(dtype="f8")
    return (time.perf_counter() - start) * frames.bytes / data.nbytes


def cdo_seconds(path, frames):
    """CDO needs a time axis, so it gets the same chunks in a netCDF file."""
    import netCDF4

    with h5py.File(path) as source:
        data = source["result"]
        with netCDF4.Dataset("in.nc", "w") as file:
            for name, side in zip(["time", "y", "x"], data.shape):
                file.createDimension(name, None if name == "time" else side)
            times = file.createVariable("time", "f8", ["time"])
            times.units, times[:] = "days since 2000-01-01", np.arange(len(data))
            layout = {"chunksizes": data.chunks, "zlib": True, "shuffle": data.shuffle}
            fill = data.attrs.get("_FillValue", [None])[0]
            file.createVariable("v", data.dtype.name, ["time", "y", "x"], fill_value=fill, **layout)
        with h5py.File("in.nc", "r+") as file:
            file["v"].resize(data.shape)
            for i in range(len(data)):
                file["v"].id.write_direct_chunk((i, 0, 0), data.id.read_direct_chunk((i, 0, 0))[1])
    os.sync()
    seconds = clocked(["cdo", "-s", "-O", "-b", "F64", "timmean", "in.nc", "out.nc"])[1]
    with netCDF4.Dataset("out.nc") as file:
        cells = file["v"][0].filled(np.nan)
    assert np.allclose(cells, frames.cells["mean"], rtol=1e-6, atol=1e-6, equal_nan=True)
    return seconds


def measure(path, backends, options):
    frames, work, whole, plans = Frames(path), {}, {}, {}
    baselines = {"h5py": h5py_seconds, "libdeflate": partial(inflate_seconds, threads=CORES)}
    if importlib.util.find_spec("mpi4py"):
        baselines["h5py under mpi4py"] = mpi4py_seconds
    if "cuda" in backends:
        baselines["the GPU's inflate"] = partial(inflate_seconds, threads="gpu")
    for repeat in range(options.repeat):
        for name in baselines if repeat < (options.other_repeat or options.repeat) else []:
            work.setdefault(name, []).append(baselines[name](path, frames))
        for key in [(backend, name) for backend in backends for name in JOBS]:
            words = [key[1], path, *JOBS[key[1]], "--backend", key[0], "--json", "-q"]
            printed, seconds = clocked(launch.command(*words))
            record = json.loads(printed)
            if repeat == 0:
                frames.check(key[1], record)
            work.setdefault(key, []).append(record["seconds"]["work"])
            whole.setdefault(key, []).append(seconds)
            plans[key] = record["plan"]
    rate = {key: 1e-9 * frames.bytes / statistics.median(times) for key, times in work.items()}
    print(f"{Path(path).stem:14}" + ", ".join(f"{name} {rate[name]:.2f}" for name in baselines))
    for backend in backends:
        line = f"  {backend:5}"
        for name in JOBS:
            key, base = (backend, name), "libdeflate" if name == "sum" else (backend, "sum")
            line += f"  {name} {rate[key]:5.2f} ({rate[key] / rate[base]:.2f})"
        plan = plans[backend, "mean"]
        decodes = plan["chunks_read"] / len(frames.places)
        print(f"{line}  mean: {plan['lanes']} workers, {decodes:g} decodes a chunk", flush=True)
    if shutil.which("cdo") and not options.no_cdo:
        ours, theirs = statistics.median(whole[backends[-1], "mean"]), cdo_seconds(path, frames)
        print(f"  process: mean {ours:.2f} s, cdo timmean {theirs:.2f} s ({ours / theirs:.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=os.path.abspath)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--other-repeat", type=int, help="fewer for the baselines")
    parser.add_argument("--no-cdo", action="store_true")
    options = parser.parse_args()
    launch.output(["make", "-s", "-C", str(launch.BUILD), "tests/inflate"])
    print(f"{CORES} cores; GB/s, and the ratio of sum to libdeflate and of the others to sum")
    with tempfile.TemporaryDirectory(dir=os.path.dirname(options.files[0])) as scratch:
        os.chdir(scratch)
        for path in options.files:
            measure(path, ["cpu"] if launch.gpu_absence() else ["cuda", "cpu"], options)


main()
