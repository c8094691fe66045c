"""The Python package's jobs, and how it behaves in a process that is not its own."""

import ast
import datetime
import math
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
from support import archive, codecs, launch, netcdf, optional, package, samples, tap
from support.package import refuses


def exact_sum(values):
    return sum(map(Fraction, np.ravel(values).tolist()))


@tap.each(["README.md", "docs/python.md"])
def examples(page):
    """the Python examples in {0} run"""
    package.load()
    optional.module("mpi4py")
    archive.write()
    blocks = re.findall(r"```python\n(.*?)```", (launch.SOURCE / page).read_text("utf-8"), re.S)
    start = f"import sys; sys.path.append('{launch.SOURCE}/tests/support/installed')\n"
    assert blocks
    launch.output(package.command(start + "".join(blocks)))


@tap.test
def functions():
    """every job of the program is a function, whose help has its options"""
    cudist = package.load()
    names = set(re.findall(r"^  ([a-z]+) ", launch.text("--help"), re.M))
    for name in names - {"devices", "bench", "scale", "report"}:
        options = set(re.findall(r"^  (?:-., |    )--([a-z-]+)", launch.text(name, "-h"), re.M))
        for option in options - {"json", "plot", "verbose", "quiet", "help", "version"}:
            assert f"\n    {option.replace('-', '_')} " in getattr(cudist, name).__doc__


@tap.each(["cpu", "cuda"])
def arrays(backend):
    """sums of arrays in any layout are exact on {0}"""
    cudist = package.load()
    for rng in samples.rounds(60):
        dtype = samples.pick(rng, ["f2", "f4", ">f8", "f8", "i1", ">i2", "u8", "i8"])
        kind = samples.pick(rng, ["narrow", "spread"])
        x = samples.elements(rng, np.dtype(dtype).newbyteorder("="), samples.shape(rng, 5000), kind)
        x = x.astype(dtype)
        x = samples.pick(rng, [x, x.T, x[..., ::-2] if x.ndim else x])
        total = exact_sum(x)
        tap.equal(cudist.sum(x, backend=backend), float(total) if "f" in dtype else total, dtype)
        tap.equal(cudist.mean(x, backend=backend), float(total / x.size))


@tap.test
def results():
    """each kind of result comes as a number, a dict or an xarray object"""
    cudist, xarray = package.load(), optional.module("xarray")
    x = np.array([[3.0, 1, 4], [1, 5, 9]])
    tap.equal((cudist.max(x), cudist.argmax(x), cudist.count(x > 2)), (9, (1, 2), 6))
    tap.equal((cudist.median(x), cudist.quantile(x, q=0), cudist.dot(x, x)), (3.5, 1, 133))
    tap.equal(cudist.quantile(x, q=[0, 1]).tolist(), [1, 9])
    tap.equal(cudist.argmin(x[0]), 1)
    tap.equal(cudist.sum([1, 2, 3], axis=0), 6)
    tap.equal(cudist.stats(x)["max_at"], [1, 2])
    tap.equal(cudist.hist(x, bins=2, range=(0, 10))["counts"], [4, 2])
    tap.equal([cudist.compare(x, y)["equal"] for y in (x, x + 1)], [True, False])
    tap.equal(cudist.sum(x, axis=0).values.tolist(), [4, 6, 13])
    tap.equal(cudist.sum(x, labels=np.array([7, 2, 7])).sel(label=7).values.tolist(), [7, 10])
    tap.equal(cudist.stats(x, axis=1)["max"].values.tolist(), [4, 9])
    tap.equal(cudist.sub(x, -1).values.tolist(), (x + 1).tolist())
    tap.equal(cudist.mean(x, weights=x, where=x > 4), 106 / 14)
    assert math.isnan(cudist.mean(x, where=x > 10)) and cudist.sum([np.inf]) == np.inf
    archive.write()
    both = cudist.max("era.nc", vars=["u", "v"], axis="time")
    assert isinstance(both, xarray.Dataset) and set(both.data_vars) == {"u", "v"}
    tap.equal(cudist.max("era.nc", vars="u,v"), {name: both[name].max().item() for name in "uv"})
    tap.equal(cudist.count([Path("era_2002.nc"), "era_2001.nc"], vars="u"), {"u": 2016})
    tap.equal(cudist.copy("era.nc", output="c.nc", compress="gzip")["files"], 1)
    tap.equal(cudist.ls("c.nc:u")["datasets"][0]["shape"], [36, 7, 12])
    tap.equal(cudist.calc("2 * u", "era_*.nc", each=True, output="twice")["files"], 3)


@tap.test
def same_as_program():
    """an array in memory is what the program writes, as xarray reads that"""
    cudist, xarray = package.load(), optional.module("xarray")
    archive.write()
    for name, keywords in [
        ("mean", {"by": "time.year"}),
        ("anomaly", {"by": "time.month"}),
        ("regrid", {"to": "60x60"}),
        ("std", {"axis": "lon", "sel": "time=2002"}),
    ]:
        options = [f"--{key}={value}" for key, value in keywords.items()]
        launch.text(name, "era_*.nc:t2m", *options, "-fo", "r.nc")
        got = getattr(cudist, name)("era_*.nc:t2m", **keywords)
        with xarray.open_dataset("r.nc") as written:
            xarray.testing.assert_equal(got, written.t2m)
            tap.equal(got.attrs["units"], "K")


@tap.test
def meaning():
    """a DataArray is paired by its coordinates, and has its units, dates and missing values"""
    cudist, xarray = package.load(), optional.module("xarray")
    archive.write()
    t2m = xarray.load_dataset("era.nc").t2m
    turned = t2m[:, ::-1].transpose("lon", "time", "lat")
    tap.equal(cudist.max(expr="abs(t2m - x)", x=turned, t2m="era.nc:t2m"), 0)
    refuses("units", cudist.sub, "era.nc:u", t2m)
    refuses("<array>", cudist.sub, "era.nc:t2m", t2m.assign_coords(lat=t2m.lat / 2))
    tap.equal(cudist.mean(t2m, weights="area"), cudist.mean("era.nc:t2m", weights="area"))
    tap.equal(cudist.count(t2m.where(t2m.lat > 0)), 36 * 3 * 12)
    tap.equal(cudist.count(xarray.load_dataset("era.nc"), expr="u * v"), 3024)
    days = np.arange("2001-01-30", "2001-02-03", dtype="datetime64[D]").astype("datetime64[ns]")
    rain = xarray.DataArray([1, 2, 3, 4], {"time": days}, name="pr")
    tap.equal(cudist.sum(rain, by="time.month").values.tolist(), [3, 7])
    tap.equal(cudist.sum(rain, sel={"time": slice(datetime.date(2001, 2, 1), None)}), 7)
    stations = xarray.DataArray([1, 20], {"station": ["Oslo", "Åre"]})
    tap.equal(cudist.sub(stations, stations[::-1]).values.tolist(), [0, 0])
    for dtype in ("i1", "u8", "f4"):
        tap.equal(cudist.mean(np.ma.array([1, 100, 3], dtype, mask=[0, 1, 0])), 2)
    assert math.isnan(cudist.sum(np.ma.array([1, np.nan, 3], mask=[1, 0, 0])))
    tap.equal(cudist.sum(np.array([-32767, 1], "i2")), -32766)


@tap.test
def truths():
    """booleans are truth values, in a file of xarray's too, and their mean is no boolean"""
    cudist, xarray = package.load(), optional.module("xarray")
    hot = xarray.DataArray([[True, False], [False, False]], dims=["t", "x"], name="hot")
    hot.to_netcdf("hot.nc")
    for mask in (hot, hot.values, np.ma.array(hot.values), "hot.nc"):
        tap.equal(cudist.mean(mask, axis=0).values.tolist(), [0.5, 0])
        tap.equal(cudist.sum(expr="~m", m=mask), 3)
        tap.equal(cudist.count(np.ones((2, 2)), where="~m", m=mask), 3)
    tap.equal(cudist.sum(expr="~m", m=np.ma.array([True, False, False], mask=[0, 0, 1])), 1)


@tap.test
def lost_bounds():
    """a DataArray gets its bounds back from its job or its file, or dates in doubt are refused"""
    cudist, xarray = package.load(), optional.module("xarray")
    edges = np.cumsum([0, 31, 28, 31, 30])
    for name, steps in [("a.nc", slice(0, 2)), ("b.nc", slice(2, 4))]:
        variables = {
            "time": netcdf.days(edges[1:][steps], calendar="noleap", bounds="tb"),
            "tb": ("time two", np.stack([edges[:-1], edges[1:]], 1)[steps] + 0.0),
            "x": ("time", np.arange(1.0, 5)[steps]),
        }
        netcdf.write(name, variables)
    parts = [xarray.load_dataset(name) for name in ("a.nc", "b.nc")]
    own = cudist.calc("x", "?.nc")
    for x, months in [(own, [1, 2, 3, 4]), ((own + 0)[1:3], [2, 3]), (parts[1].x, [3, 4])]:
        means = cudist.mean(x, by="time.month")
        tap.equal((means.month.values.tolist(), means.values.tolist()), (months, months))
    own.to_netcdf("saved.nc")
    joined = xarray.concat(parts, "time")
    tap.equal(cudist.mean(joined, expr="x", by="time.month").month.values.tolist(), [1, 2, 3, 4])
    refuses("lacks its bounds tb", cudist.mean, joined.x, by="time.month")
    tap.equal(cudist.sum(joined.x), 10)


@tap.test
def objects():
    """objects as users have them give what their own library would, or a clear error"""
    cudist, xarray = package.load(), optional.module("xarray")
    pandas, netcdf4 = optional.module("pandas"), optional.module("netCDF4")
    x = xarray.DataArray([[1.0, 2], [4, 8]], {"a": [10, 20], "b": [1, 2]}, name="x")
    tap.equal(cudist.count(x.assign_attrs(valid_range=[200, 330])), 4)
    tap.equal(cudist.sum(x.where(x < 8).assign_attrs(_FillValue=2.0)), 5)
    stacked, binned = x.stack(z=["a", "b"]), x.groupby_bins("a", [0, 15, 30]).sum()
    for y in (
        stacked,
        binned,
        pandas.Series([1, 14, np.nan], pandas.period_range("2001", None, 3)),
    ):
        tap.equal((cudist.sum(y), cudist.max(expr="abs(p - q)", p=y, q=y[::-1])), (15, 0))
    x.where(x < 8).to_netcdf("x.nc", encoding={"x": {"_FillValue": -999}})
    with netcdf4.Dataset("x.nc") as file:
        for y in (file["x"], x.where(x < 8).variable, x.where(x < 8).to_pandas()):
            tap.equal(cudist.sum(y), 7)
    tap.equal(cudist.sum(x, sel={"a": [20], "b": x.b[1]}), 8)
    tap.equal(cudist.sum([1, 2], weights=[3, 5], where=(True, True)), 13)
    tap.equal(cudist.add(np.ones(2, "f4"), np.array(0.1)).values.tolist(), [1.1, 1.1])
    tap.equal(cudist.mean(x, axis=0, out_dtype=np.float32, device="cpu").dtype, np.float32)
    tap.equal(x.isel(a=cudist.argmax(x, axis="a")).values.tolist(), [4, 8])
    large = np.ma.array([[2**62 + 1, 3], [0, 5]], mask=[[0, 1], [1, 0]])
    tap.equal(cudist.max(large, axis=0).values.tolist(), [2**62 + 1, 5])
    refuses("would round", cudist.calc, "x", x=large)
    days = xarray.DataArray(np.array(["2001-01-01"], "datetime64[ns]"))
    refuses("does not compute on datetime64", cudist.max, days)
    refuses("xarray.concat", cudist.mean, [x, x[::-1]], axis=0)
    refuses("numpy.ma.stack", cudist.sum, [[large]])
    refuses("cannot take a dict", cudist.sum, {})
    refuses("copy takes files", cudist.copy, x, output="c.nc")
    tap.equal(os.listdir(), ["x.nc"])


@tap.test
def failures():
    """a failure has the command's message and status, and leaves no output"""
    cudist, x = package.load(), np.ones(3)
    done = launch.execute(launch.command("sum", "none.h5"))
    tap.equal(
        refuses(done.stderr.removeprefix("cudist: ").strip(), cudist.sum, "none.h5").status, 1
    )
    tap.equal(refuses("has no option axes", cudist.sum, x, axes=0).status, 2)
    refuses("No such file", cudist.sum, "--help")
    refuses("null character", cudist.sum, "a\0b")
    refuses("complex128", cudist.sum, x * 1j)
    refuses("True or False", cudist.sum, x, keep_dims="no")
    refuses("prints nothing", cudist.sum, x, output="-")
    refuses("need an output", cudist.calc, "x", x=x, compress="gzip")
    refuses("divided by zero", cudist.calc, "1 // x", x=np.zeros(3, int), output="r.nc")
    refuses("too large to keep", cudist.add, np.ones((10**6, 1)), np.ones((1, 10**6)))
    tap.equal(os.listdir(), [])
    cudist.calc("x", x=x, output="r.nc")
    refuses("exists", cudist.calc, "x", x=x, output="r.nc")
    with h5py.File("r.nc", "r+"):
        refuses("open for writing", cudist.sum, "r.nc")


@tap.each([1, 3, 8])
def ranks(count):
    """on {0} ranks, all get the sum of their arrays, a shared job's result, and any failure"""
    package.load()
    optional.module("mpi4py")
    x = samples.elements(np.random.default_rng(1), "f8", (24, 50), "spread")
    with h5py.File("x.h5", "w") as file:
        file["x"] = x
    script = """
import cudist, h5py, numpy
from mpi4py import MPI
comm = MPI.COMM_WORLD
mine = h5py.File("x.h5")["x"][comm.rank :: comm.size]
got = [cudist.sum(mine, comm=comm), cudist.mean(mine, comm=comm), cudist.sum("x.h5", comm=comm)]
got += cudist.sum("x.h5", axis=1, comm=comm).values.tolist()
is_last = comm.rank == comm.size - 1
got += [cudist.sum(1.5 if is_last else [], comm=comm)]
mixed = "none.h5" if is_last else mine
for operand in [mine * (1j if is_last else 1), "none.h5", mixed, "a\\0" if is_last else "x.h5"]:
    try:
        cudist.sum(operand, comm=comm)
    except cudist.Error:
        got.append("failed")
everyone = comm.gather(got)
if comm.rank == 0:
    print(everyone)
"""
    total = exact_sum(x)
    expected = [float(total), float(total / x.size), float(total), *map(math.fsum, x)]
    printed = launch.output(package.command(script, count))
    tap.equal(printed.strip(), str([expected + [1.5] + ["failed"] * 4] * count))


@tap.each(["cudist, h5py, netCDF4, xarray", "xarray, netCDF4, h5py, cudist"])
def neighbours(order):
    """it works beside the others on several threads, after import {0}"""
    optional.module("xarray")
    x = np.arange(60000.0).reshape(60, 1000)
    codecs.write("lzf.h5", "lzf", x, 10)
    codecs.write("zstd.h5", "zstd", x, 10)
    netcdf.write("a.nc", {"x": ("row column", x)}, layout={"x": {"zlib": True}})
    script = f"""
import os, signal
import {order}
from concurrent.futures import ThreadPoolExecutor
x = h5py.File("lzf.h5")["x"][...]
def state():
    status = [line for line in open("/proc/self/status") if line.startswith(("SigIgn", "SigCgt"))]
    return status, h5py.h5z.filter_avail(32015)
def own(n):
    assert cudist.sum(["lzf.h5", "zstd.h5", "a.nc"][n % 3], no_fast_path=n % 2 == 0) == x.sum()
    cudist.calc("x", "a.nc", output=f"{{n}}.nc", compress="zstd")
def with_h5py(n):
    with h5py.File(f"{{n}}.h5", "w") as file:
        file.create_dataset("x", data=x, compression="lzf")
    for path in (f"{{n}}.h5", "lzf.h5"):
        assert (h5py.File(path)["x"][...] == x).all()
def with_netcdf():
    for n in range(12):
        assert (xarray.load_dataset("a.nc").x == x).all()
with ThreadPoolExecutor(4) as pool:
    before = pool.submit(state).result()
    tasks = [pool.submit(with_netcdf)]
    tasks += [pool.submit(f, n) for n in range(18) for f in (own, with_h5py)]
    [task.result() for task in tasks]
own(18)
assert state() == before
with cudist.open("a.nc") as reader, netCDF4.Dataset("a.nc") as file, h5py.File("a.nc") as other:
    assert (reader[3] == file["x"][3]).all() and cudist.sum("a.nc") == other["x"][...].sum()
"""
    done = launch.execute(package.command(script))
    tap.equal((done.returncode, done.stdout), (0, ""), done.stderr)
    assert "cudist" not in done.stderr, done.stderr


@tap.test
def threads():
    """jobs on several threads each get their own result and message"""
    cudist = package.load()

    def work(n):
        refuses(f"none{n}.h5", cudist.sum, f"none{n}.h5")
        return cudist.sum(np.full((50, 1000), n), axis=1).values.tolist()

    with ThreadPoolExecutor(6) as pool:
        tap.equal(list(pool.map(work, range(40))), [[1000 * n] * 50 for n in range(40)])


@tap.test
def leaks():
    """a thousand jobs and reads, failed ones among them, leave no memory, descriptor or thread"""
    archive.write()
    script = """
import contextlib, ctypes, gc, os, time, cudist, numpy
x, zeros = numpy.ones((9, 9)), numpy.zeros(3, int)
jobs = [
    lambda: cudist.sum(x),
    lambda: cudist.mean("era_*.nc:t2m", by="time.month", backend="cpu"),
    lambda: cudist.calc("x - mean(x)", x=x, output="r.nc", force=True, compress="gzip"),
    lambda: cudist.open("era_*.nc:u")[[3, 20]],
    lambda: cudist.sum(cudist.open("era.nc:u", device="cuda")[1]),
]
failing = [
    lambda: cudist.sum("none.nc"),
    lambda: cudist.sum("era.nc:u", axis="none"),
    lambda: cudist.calc("1 // x", x=zeros),
    lambda: cudist.open("era.nc:none"),
    lambda: cudist.sum(x, threads=0),
]
libc = ctypes.CDLL(None)
class Info(ctypes.Structure):
    _fields_ = [("n", ctypes.c_size_t * 10)]
libc.mallinfo2.restype = Info
def after(rounds):
    for job in (jobs + failing) * rounds:
        with contextlib.suppress(*[cudist.Error] * (job in failing)):
            job()
    gc.collect()
    time.sleep(0.2)
    heap = libc.mallinfo2().n
    resident = int(open("/proc/self/statm").read().split()[1]) * 4096
    counts = [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]
    return *counts, heap[4] + heap[7], resident
print([after(20) for _ in range(6)])
"""
    states = ast.literal_eval(launch.output(package.command(script)))
    descriptors, threads, heap, resident = np.diff(states, axis=0).T
    assert not descriptors.any() and not threads.any(), states
    # A leak shows in every stretch of 200 jobs, and a table of Python's that grows in only one.
    assert np.median(heap) < 20_000 and np.median(resident) < 4_000_000, states


@tap.test
def interrupt():
    """Ctrl-C stops a job, which has shown its progress in a notebook, and leaves no output"""
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", (10**6, 10**6), "f4", chunks=(1, 10**6), fillvalue=1)
    script = """
import os, signal, sys, cudist
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.modules["ipykernel"] = sys
try:
    cudist.sum("x.h5", axis=1, output="r.nc", backend="cpu")
except KeyboardInterrupt:
    print(os.listdir(), cudist.sum([1, 2]))
"""
    process, shown = launch.start(package.command(script)), b""
    deadline = time.monotonic() + launch.TIMEOUT
    os.set_blocking(process.stderr.fileno(), False)
    while b"% done" not in shown and time.monotonic() < deadline and process.poll() is None:
        time.sleep(0.05)
        shown += process.stderr.buffer.read() or b""
    process.send_signal(signal.SIGINT)
    os.set_blocking(process.stderr.fileno(), True)
    tap.equal(launch.finish(process).stdout, "['x.h5'] 3\n", shown)
    assert b"sum: " in shown, shown


@tap.test
def abandoned():
    """a job that a second Ctrl-C has abandoned keeps its operands, and needs no standard input"""
    script = """
import os, threading, cudist, numpy
def interrupt(*arguments):
    raise KeyboardInterrupt
os.close(0)
x = numpy.ones((3000, 3000))
wait, cudist._running.Task.result = cudist._running.Task.result, interrupt
try:
    cudist.calc("sin(x)", x=x.T, output="r.nc")
except KeyboardInterrupt:
    cudist._running.Task.result = wait
[thread.join() for thread in threading.enumerate() if thread.name == "cudist"]
print(cudist.count("r.nc"), cudist.sum(x, axis=0).values[0])
"""
    tap.equal(launch.output(package.command(script)), "9000000 3000.0\n")


@tap.test
def forks():
    """a forked child gets a clear error, unless its parent had only imported the package"""
    archive.write()
    script = """
import os, cudist, numpy
def in_child(function):
    if os.fork() == 0:
        try:
            print(function(), flush=True)
        except cudist.Error as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
in_child(lambda: cudist.sum([1, 2]))
frames = cudist.open("era.nc:u")
in_child(lambda: frames[0])
in_child(lambda: cudist.sum([1, 2]))
epoch = cudist.open(numpy.zeros(10**6, "u1")).batches(1000)
next(epoch)
in_child(lambda: list(epoch))
print(frames[0].shape)
"""
    first, *refused, last = launch.output(package.command(script)).splitlines()
    tap.equal((first, last), ("3", "(7, 12)"))
    tap.equal(["after fork" in line for line in refused], [True] * 3)


tap.main()
