"""cudist beside its baselines on plain files, in the page cache and on disk. Answers are checked.

python3 tests/benchmarks/files.py FOLDER [OPTION]...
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
from pathlib import Path

import h5py

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from support import launch  # noqa: E402

CORES = len(os.sched_getaffinity(0))
COLUMNS = 32768


def clocked(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def fresh(argv):
    """Removing the last run's output is not timed."""
    Path("out.h5").unlink(missing_ok=True)
    return clocked(launch.output, launch.words(*argv))


def measure(argv, repeat=None):
    """The last record, and the median seconds of the work and of the whole process."""
    runs = [fresh(argv) for _ in range(repeat or OPTIONS.repeat)]
    records = [json.loads(out) for out, _ in runs]
    work = statistics.median(record["seconds"]["work"] for record in records)
    return records[-1], work, statistics.median(whole for _, whole in runs)


def cudist(*arguments):
    return launch.command("--json", "--quiet", *arguments)


def show(name, size, work, whole, *ratios):
    process = f"{whole:7.2f} s" if whole else ""
    notes = ", ".join(f"{value:.2f} x {what}" for what, value in ratios)
    print(f"  {name:30}{1e-9 * size / work:7.2f} GB/s {process:9}  {notes}", flush=True)


def generate(path, gib, dtype, *options):
    rows = round(gib * 2**30 / COLUMNS / int(dtype[-2:]) * 8)
    shape = f"{rows}x{COLUMNS}"
    record = launch.record("gen", path, "--shape", shape, "--dtype", dtype, "-q", *options)
    return record["bytes"], record["result"]["sum"]


def agree(got, exact):
    assert math.isclose(got, exact, rel_tol=1e-8), f"{got} is not near {exact}"


def upload_rate():
    rows = launch.record("bench", "--size", "256M")["kernels"]
    return 1e9 * next(row["gb_per_s"] for row in rows if row["name"] == "upload")


def sums(path, size, total, backends, ceiling):
    """Returns the seconds that each back end works, and the last one's whole process."""
    others = {}
    optional = ["mpi4py"] + (["cupy"] if "cuda" in backends else [])
    for kind in ["numpy", "read_direct", *filter(importlib.util.find_spec, optional)]:
        launcher = [*launch.MPIEXEC, "-np", CORES] if kind == "mpi4py" else []
        record, work, whole = measure(
            [*launcher, sys.executable, HERE / "by_hand.py", kind, path], OPTIONS.h5py_repeat
        )
        agree(record["result"]["sum"], total)
        show(f"h5py with {kind}", size, work, whole)
        others[kind] = work
    times = {}
    for backend in backends:
        record, times[backend], whole = measure(cudist("sum", path, "--backend", backend))
        assert record["result"]["sum"] == total
        ratios = [(kind, work / times[backend]) for kind, work in others.items()]
        if backend == "cuda" and ceiling:
            ratios.append(("pinned copy", size / times[backend] / ceiling))
        show(f"cudist sum, {backend}", size, times[backend], whole, *ratios)
    return times, whole


def reductions(path, size, total, times):
    results = {}
    for backend, sum_seconds in times.items():
        for words in (["stats"], ["dot", path], ["sum", "--axis=0"], ["sum", "--axis=1"]):
            along = words[0] == "sum"
            options = ["--backend", backend, *(["-o", "out.h5"] if along else [])]
            record, work, whole = measure(cudist(*words, path, *options))
            result = record["result"]
            if along:
                with h5py.File("out.h5") as file:
                    result = file["result"][:].tolist()
                agree(math.fsum(result), total)
            elif words[0] == "stats":
                assert result["sum"] == total
                squares = result["norm"] ** 2
            else:
                agree(result["dot"], squares)
            name = " ".join(words[: 1 + along])
            assert results.setdefault(name, result) == result
            ratio = record["bytes"] / work / (size / sum_seconds)
            show(f"cudist {name}, {backend}", record["bytes"], work, whole, ("sum", ratio))


def drop_from_cache(path):
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_with_dd(path, size):
    """One dd for each core reads its share of the file."""
    mib = math.ceil(size / CORES / 2**20)
    argv = ["dd", f"if={path}", "of=/dev/null", "bs=1M", f"count={mib}"]
    for process in [launch.start([*argv, f"skip={i * mib}"]) for i in range(CORES)]:
        assert launch.finish(process).returncode == 0


def cold_sums(path, size, total):
    disk, own = [], []
    for _ in range(OPTIONS.repeat):
        drop_from_cache(path)
        disk.append(clocked(read_with_dd, path, size)[1])
        drop_from_cache(path)
        record, work, _ = measure(cudist("sum", path), 1)
        assert record["result"]["sum"] == total
        own.append(work)
    disk, own = statistics.median(disk), statistics.median(own)
    show(f"{CORES} dd, from disk", size, disk, None)
    show("cudist sum, from disk", size, own, None, ("dd", disk / own))


def write_plain(size):
    """The seconds to write a file, and to write and sync it."""
    block = os.urandom(4 << 20)
    with open("plain", "wb", buffering=0) as file:
        _, written = clocked(lambda: [file.write(block) for _ in range(size // len(block))])
        _, synced = clocked(os.fsync, file.fileno())
    os.remove("plain")
    return written, written + synced


def additions(path, size, total, backends):
    """Returns the last back end's whole process."""
    runs = [write_plain(size) for _ in range(OPTIONS.repeat)]
    plain, plain_synced = map(statistics.median, zip(*runs))
    show("plain write", size, plain, None)
    show("plain write and fsync", size, plain_synced, None)
    for backend in backends:
        record, work, whole = measure(
            cudist("add", path, path, "-o", "out.h5", "--backend", backend)
        )
        assert record["result"]["sum"] == 2 * total
        synced = plain_synced / (work + record["seconds"]["sync"])
        ratios = [("plain write", plain / work), ("with both synced", synced)]
        show(f"cudist add -o, {backend}", size, work, whole, *ratios)
    return whole


def nco(words, size, total, cudist_seconds):
    if shutil.which(words[0]):
        whole = statistics.median(fresh([*words, "out.h5"])[1] for _ in range(OPTIONS.repeat))
        agree(launch.record("sum", "out.h5")["result"]["sum"], total)
        show(" ".join(words[:3]), size, whole, whole, ("cudist's process", whole / cudist_seconds))


def run(options):
    backends = ["cpu"] if launch.gpu_absence() else ["cuda", "cpu"]
    ceiling = upload_rate() if "cuda" in backends else None
    print(f"{CORES} cores; the rate of the work, then the seconds of the whole process")
    if ceiling:
        show("pinned host-to-device copy", ceiling, 1, None)

    print(f"{options.gib} GiB of contiguous float64")
    size, total = generate("a.h5", options.gib, "float64")
    times, whole = sums("a.h5", size, total, backends, ceiling)
    nco(["ncwa", "-y", "ttl", "a.h5"], size, total, whole)
    reductions("a.h5", size, total, times)
    cold_sums("a.h5", size, total)
    os.remove("a.h5")

    print(f"{options.gzip_gib} GiB of shuffled gzip float32, in 1 MiB chunks")
    layout = ["--pattern", "normal", "--chunks", f"8x{COLUMNS}", "--compress", "gzip"]
    size, total = generate("z.h5", options.gzip_gib, "float32", *layout)
    sums("z.h5", size, total, backends, None)

    print(f"{options.write_gib} GiB of float64, written")
    size, total = generate("a.h5", options.write_gib, "float64")
    whole = additions("a.h5", size, total, backends)
    nco(["ncbo", "-y", "add", "a.h5", "a.h5"], size, 2 * total, whole)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=os.path.abspath)
    parser.add_argument("--gib", type=int, default=16)
    parser.add_argument("--gzip-gib", type=int, default=4)
    parser.add_argument("--write-gib", type=int, default=4)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--h5py-repeat", type=int, default=3)
    return parser.parse_args()


OPTIONS = parse_options()
with tempfile.TemporaryDirectory(dir=OPTIONS.folder) as scratch:
    os.chdir(scratch)
    run(OPTIONS)
