"""Everyday jobs beside the tools that do them today. Answers are checked against each other.

python3 tests/benchmarks/jobs.py FOLDER [SECTION]...
"""

import argparse
import glob
import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
import zlib
from pathlib import Path

import h5py
import netCDF4
import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from support import launch, netcdf  # noqa: E402

LAT, LON, DISTINCT = 361, 720, 17
RNG = np.random.default_rng(1)


def smooth_field():
    wave = np.hypot(np.fft.fftfreq(LAT)[:, None], np.fft.rfftfreq(LON)) + 1 / LAT
    field = np.fft.irfft2(np.fft.rfft2(RNG.normal(size=(LAT, LON))) * wave**-1.9, (LAT, LON))
    return (field - field.mean()) / field.std()


FRAMES = [(280 + 15 * smooth_field()).astype("f4") for _ in range(DISTINCT)]
LAND = smooth_field() > 0.3


def write(path, names, steps, gzip=True, shift=0, reverse=False, rotate=False):
    """netCDF-4 with a chunk per frame, and --scale frames a day. A few frames repeat. The same
    fields may be stored with their latitudes reversed, or their longitudes from -180."""
    rows, columns = np.arange(LAT)[:: -1 if reverse else 1], np.arange(LON) - rotate * LON // 2
    frames = [np.ascontiguousarray(frame[rows][:, columns]) for frame in FRAMES]
    chunks = [zlib.compress(frame.view("u1").reshape(-1, 4).T.tobytes(), 1) for frame in frames]
    with netCDF4.Dataset(path, "w") as file:
        for name, values, units in (
            ("time", np.array(steps) / OPTIONS.scale, "days since 2000-01-01"),
            ("lat", np.linspace(-90, 90, LAT)[rows], "degrees_north"),
            ("lon", columns / 2, "degrees_east"),
        ):
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
            file[name].units = units
        file["time"].calendar = "360_day"
        if len(names) > 1:
            file.createVariable("lsm", "f4", ("lat", "lon"))[:] = LAND[rows][:, columns]
        for name in names:
            layout = {"zlib": True, "chunksizes": (1, LAT, LON)} if gzip else {"contiguous": True}
            file.createVariable(name, "f4", ("time", "lat", "lon"), **layout)
    with h5py.File(path, "r+") as file:
        for number, name in enumerate(names):
            for index, step in enumerate(steps):
                frame = (step + number + shift) % DISTINCT
                if gzip:
                    file[name].id.write_direct_chunk((index, 0, 0), chunks[frame])
                else:
                    file[name][index] = frames[frame]
    return path


def run(argv, repeat, status=0):
    """What each run printed, and the median seconds of the whole process."""
    printed, seconds = [], []
    for _ in range(repeat):
        Path("out.nc").unlink(missing_ok=True)
        start = time.perf_counter()
        done = launch.finish(launch.start(launch.words(*argv)), 3600)
        seconds.append(time.perf_counter() - start)
        assert done.returncode == status, done.stderr
        printed.append(done.stdout)
    return printed, statistics.median(seconds)


def written():
    with netCDF4.Dataset("out.nc") as file:
        return next(variable[:] for variable in file.variables.values() if variable.ndim == 3)


class Job:
    """Times cudist on each back end. `answer` is its output, if it writes one. Its runs alternate
    with those of the job that it is set `beside`, since the machine's load varies."""

    def __init__(self, name, *words, beside=None, status=0, output=None):
        self.name, self.status = name, status
        self.words = words + (("-o", "out.nc") if output else ())
        for backend in OPTIONS.backends:
            others, own = [], []
            for _ in range(OPTIONS.repeat):
                others += [beside.run_once(backend)] if beside else []
                own.append(self.run_once(backend))
            rate, self.seconds = np.median(own, axis=0)
            ratio = f"{rate / np.median(others, axis=0)[0]:.2f} of {beside.name}" if beside else ""
            figures = f"{self.seconds:7.2f} s {1e-9 * rate:6.2f} GB/s"
            print(f"  {name:28}{backend:5}{figures}  {ratio}", flush=True)
        if output:
            with h5py.File("out.nc") as file:
                self.answer = netcdf.result_of(file)[()]

    def run_once(self, backend):
        """The bytes per second of work, and the seconds of the whole process."""
        argv = launch.command(*self.words, "--json", "-q", "--backend", backend)
        (printed,), seconds = run(argv, 1, self.status)
        record = json.loads(printed)
        self.result = record["result"]
        return record["bytes"] / record["seconds"]["work"], seconds

    def against(self, name, *argv, status=0, tolerance=1e-5, answer=written):
        """The ratio is to the CPU back end's whole process."""
        if not shutil.which(argv[0]) or OPTIONS.other_repeat == 0:
            return
        _, seconds = run(argv, OPTIONS.other_repeat, status)
        if answer:
            np.testing.assert_allclose(np.squeeze(answer()), self.answer, rtol=tolerance)
        print(f"    {name:31}{seconds:7.2f} s {seconds / self.seconds:6.1f} times", flush=True)

    def against_python(self, name, *arguments):
        script = [sys.executable, HERE / "jobs_by_hand.py"]
        self.against(name, *script, *arguments, answer=lambda: np.load("out.npy"))


def expressions():
    frames = 480 * OPTIONS.scale
    for gzip in (False, True):
        print(f"Two variables of {frames} frames, {'gzip' if gzip else 'plain'}")
        path = write("era.nc", "uv", range(frames), gzip)
        total = Job("sum", "sum", "era.nc:u")
        words = ["mean", "-e", "sqrt(u*u+v*v)", path, "--axis=0"]
        job = Job("mean speed", *words, beside=total, output=True)
        job.against_python("h5py and numexpr", "speed", path)
        job.against("cdo", "cdo", "timmean", "-expr,s=sqrt(u*u+v*v)", path, "out.nc")
        words = ["mean", "era.nc:u", "--axis=lat,lon", "--weights=cos(radians(lat))"]
        job = Job("weighted mean", *words, "--where=lsm>0.5", beside=total, output=True)
        job.against_python("h5py and numexpr", "weighted", path)
        masked = ["-ifthen", "-selname,lsm", path, "-selname,u", path]
        job.against("cdo", "cdo", "fldmean", *masked, "out.nc", tolerance=1e-4)


def series():
    each = 30 * OPTIONS.scale
    print(f"{120 * each} gzip frames, in one file and in 120")
    for month in range(120):
        write(f"m{month:03}.nc", "t", range(each * month, each * (month + 1)))
    whole = write("all.nc", "t", range(120 * each))
    one = Job("one file", "mean", whole, "--axis=time", output=True)
    many = Job("120 files", "mean", "m???.nc", "--axis=time", beside=one, output=True)
    assert np.array_equal(one.answer, many.answer)
    job = Job("--by time.month", "mean", "m???.nc", "--by=time.month", beside=many, output=True)
    job.against("cdo", "cdo", "ymonmean", "-mergetime", *sorted(glob.glob("m???.nc")), "out.nc")
    job.against_python("xarray with Dask", "climatology", "m???.nc")


def alignment():
    steps = range(480 * OPTIONS.scale)
    print(f"Two files of {len(steps)} gzip frames, of which the second is stored in another order")
    write("a.nc", "t", steps), write("alike.nc", "t", steps, shift=1)

    def jobs(path, besides=(None, None)):
        words = ["-e", "a - b", "a=a.nc", f"b={path}"]
        return [
            Job(f"sum, {path[:-3]}", "sum", *words, beside=besides[0]),
            Job(
                f"time mean, {path[:-3]}",
                "mean",
                *words,
                "--axis=0",
                beside=besides[1],
                output=True,
            ),
        ]

    alike = jobs("alike.nc")
    for name, order in (
        ("reversed", (True, False)),
        ("rotated", (False, True)),
        ("both", (True, True)),
    ):
        total, mean = jobs(write(f"{name}.nc", "t", steps, True, 1, *order), alike)
        assert total.result == alike[0].result and np.array_equal(mean.answer, alike[1].answer)
        os.remove(f"{name}.nc")


def files():
    print("Small files, under ulimit -n 256")
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    for first, count in ((0, 1000), (1000, 10000)):
        for number in range(first, count):
            with h5py.File(f"s{number}.nc", "w") as file:
                file.create_dataset("time", data=[number]).make_scale()
                file["time"].attrs["units"] = "days since 2000-01-01"
                data = file.create_dataset("t", data=np.ones((1, 32, 32), "f4"), compression="gzip")
                data.dims[0].attach_scale(file["time"])
        argv = launch.command("sum", "s*.nc", "--json", "-q", "--backend=cpu")
        printed, seconds = run(launch.with_peak(argv), OPTIONS.repeat)
        record, kib = printed[0].splitlines()
        assert json.loads(record)["result"]["sum"] == 1024 * count
        print(f"  {f'sum of {count}':33}{seconds:7.2f} s {int(kib) / 1024:6.0f} MiB resident")


def detector():
    import hdf5plugin

    print("1000 frames of 1024x1024 uint16 counts, bitshuffle with LZ4")
    with h5py.File("frames.h5", "w") as file:
        shape = (1000, 1024, 1024)
        data = file.create_dataset(
            "x", shape, "u2", chunks=(1, *shape[1:]), **hdf5plugin.Bitshuffle()
        )
        for index in range(len(data)):
            if index < DISTINCT:
                data[index] = RNG.poisson(0.7, shape[1:])
            else:
                stored = data.id.read_direct_chunk((index % DISTINCT, 0, 0))[1]
                data.id.write_direct_chunk((index, 0, 0), stored)
    job = Job("sum", "sum", "frames.h5")
    job.answer = job.result["sum"]
    job.against_python("h5py with hdf5plugin", "frames", "frames.h5")


def distribution():
    frames = 240 * OPTIONS.scale
    for gzip in (False, True):
        print(f"{frames} frames, {'gzip' if gzip else 'plain'}")
        a, b = write("a.nc", "t", range(frames), gzip), write("b.nc", "t", range(frames), gzip, 1)
        total = Job("sum", "sum", a)
        Job("stats", "stats", a, beside=total)
        job = Job("compare", "compare", "a.nc:t", "b.nc:t", beside=total, status=3)
        job.against("h5diff -q", "h5diff", "-q", a, b, "/t", status=1, answer=None)
        job = Job("hist --range", "hist", a, "--bins=100", "--range=200:350", beside=total)
        counted = sum(job.result["counts"]) + job.result["below"] + job.result["above"]
        assert counted == frames * LAT * LON
        Job("median", "median", a, beside=total)
        job = Job("median over time", "median", a, "--axis=time", beside=total, output=True)
        job.against_python("h5py and NumPy", "median", a)
        bounds = ["-timmin", a, "-timmax", a]
        job.against("cdo timpctl", "cdo", "timpctl,50", a, *bounds, "out.nc", tolerance=0.02)
    print("float64, plain")
    launch.text("gen", "-f", "a.h5", f"--shape={frames}x{LAT}x{LON}", "--pattern=normal")
    Job("median", "median", "a.h5", beside=Job("sum", "sum", "a.h5"))


SECTIONS = {f.__name__: f for f in (expressions, series, alignment, files, detector, distribution)}
parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=os.path.abspath)
parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
parser.add_argument("--repeat", type=int, default=5)
parser.add_argument("--other-repeat", type=int, default=1, help="0 leaves the other tools out")
parser.add_argument("--scale", type=int, default=1, help="times as many frames")
parser.add_argument("--backend", dest="backends", action="append", choices=["cuda", "cpu"])
OPTIONS = parser.parse_intermixed_args()
OPTIONS.backends = OPTIONS.backends or (["cpu"] if launch.gpu_absence() else ["cuda", "cpu"])
for section in OPTIONS.sections or SECTIONS:
    with tempfile.TemporaryDirectory(dir=OPTIONS.folder) as scratch:
        os.chdir(scratch)
        SECTIONS[section]()
