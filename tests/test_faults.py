"""Bad days. Each job must end soon, fail, and leave the old output and nothing else."""

import contextlib
import fcntl
import os
import re
import resource
import shutil
import signal
import subprocess
import time
import zlib
from pathlib import Path

import h5py
import numpy as np
from support import launch, netcdf, tap
from support.oracle import Array

FAULTY = launch.BUILD / "tests/faulty"
OLD = b"the old output"
LAYOUTS = ["--chunks=4096", "--compress=gzip", "--quiet"]
ADD = ["add", "a.h5", "a.h5", "--force", "-o", "out/c.h5"]
LONG = ["sum", "long.h5", "--axis=1", "--force", "-o", "out/c.h5"]
CPU = ["--backend=cpu", "--threads=1"]


def prepare(folder="out"):
    """long.h5 declares 8 TiB that were never written, which would take hours to sum."""
    Array(np.random.default_rng(1).random(1 << 20)).save("a.h5")
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("x", (2**20, 2**20), "f8", chunks=(1, 2**17), compression=1)
    os.makedirs(folder, exist_ok=True)
    Path(folder, "c.h5").write_bytes(OLD)


def untouched(folder="out"):
    tap.equal({p.name: p.read_bytes()[:99] for p in Path(folder).iterdir()}, {"c.h5": OLD})


def fails(argv, *phrases, **options):
    launch.check_failure(launch.execute(argv, **options), 1, *phrases)
    untouched()


def with_odd_rank(rank, prefix, arguments, program=launch.CUDIST):
    """Three ranks, one of which is started through `prefix`."""
    argv = list(launch.MPIEXEC)
    for each in range(3):
        argv += ["-np", 1, *(prefix if each == rank else []), program, *arguments, ":"]
    return launch.words(*argv[:-1])


def with_fault(rank, fault, arguments):
    return with_odd_rank(rank, ["env", f"CUDIST_FAULT={fault}"], arguments, FAULTY)


def started(argv, **options):
    process = launch.start(argv, **options)
    deadline = time.monotonic() + launch.TIMEOUT
    while not any(p.stat().st_size for p in Path("out").glob("*partial*")):
        assert process.poll() is None and time.monotonic() < deadline, process.stderr.read()
        time.sleep(0.01)
    return process


@tap.each([(row, path) for row in (0, 2**19, 2**19 + 300) for path in ("-q", "--no-fast-path")])
def corrupt_chunk(case):
    """a corrupt chunk in row {0[0]} stops every rank ({0[1]})"""
    prepare()
    with h5py.File("long.h5", "r+") as file:
        file["x"].id.write_direct_chunk((case[0], 0), zlib.compress(bytes(2**20))[:-9])
    argv = launch.command(*LONG, case[1], ranks=4)
    fails(argv, "long.h5:/x", f"chunk at [{case[0]}, 0]", "corrupt")


@tap.test
def last_chunk():
    """a flipped bit in the last chunk fails its checksum after the other ranks have finished"""
    prepare()
    Array(np.ones(1 << 20)).save("a.h5", chunks=(4096,), fletcher32=True)
    with h5py.File("a.h5") as file:
        offset = file["x"].id.get_chunk_info(255).byte_offset
    with open("a.h5", "r+b") as file:
        file.seek(offset + 5)
        file.write(b"\x01")
    for layout in LAYOUTS:
        fails(launch.command(*ADD, layout, ranks=3), "chunk at [1044480]", "Fletcher-32")


@tap.each(["mmap:1", "mmap:2", "pread:9", "pwrite:1", "pwrite:2", "fsync:1"])
def system_call(fault):
    """one rank's failed {0} fails the job"""
    prepare()
    cause = "memory" if "mmap" in fault else "Input/output error"
    fails(with_fault(2, fault, ADD + CPU), cause, "rank 2")


@tap.test
def real_memory_limit():
    """a rank that cannot allocate its buffers stops a long job"""
    prepare()
    if (
        b"__asan_init" in Path(launch.CUDIST).read_bytes()
        or b"__tsan" in Path(launch.CUDIST).read_bytes()
    ):
        raise tap.Skip("sanitizers do not run under a memory limit")
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("x", (2**12, 2**27), "f8", chunks=(1, 2**27), compression=1)
    limit = ["prlimit", f"--data={2**30}"]
    argv = launch.words(
        *launch.MPIEXEC, "-np", 2, *limit, launch.CUDIST, *LONG, *CPU, "--memory=8G"
    )
    fails(argv, "cannot allocate", "--memory")


@tap.each(["cudaSetDevice:1", "cudaMalloc:1", "cudaEventSynchronize:1", "cudaEventSynchronize:200"])
def cuda_call(fault):
    """one rank's failed {0} stops a long job"""
    launch.need_gpu()
    prepare()
    cure = ["exclusive-process", "one rank per GPU"] if "SetDevice" in fault else []
    fails(with_fault(1, fault, [*LONG, "--backend=cuda"]), fault.split(":")[0], "rank 1", *cure)


@tap.test
def unseen_files():
    """a rank that sees no input, another input or no output folder fails the job"""
    prepare()
    os.mkdir("other")
    argv = with_odd_rank(1, ["env", "--chdir=other"], ADD + CPU)
    fails(argv, "a.h5", "No such file", "rank 1")
    Array(np.zeros(1 << 20)).save("other/a.h5")
    shutil.copystat("a.h5", "other/a.h5")
    fails(argv, "a.h5 is not the same file")
    shutil.copy2("a.h5", "other/a.h5")
    fails(argv, "all ranks share")


@tap.test
def different_commands():
    """ranks with different commands fail instead of waiting for each other"""
    prepare()
    argv = [*launch.command("sum", "a.h5", ranks=1), ":", "-np", "1", launch.CUDIST, "max", "a.h5"]
    launch.check_failure(launch.execute(argv), 2, "different commands")


@tap.test
def signal_after_failure():
    """the signal with which a launcher ends a failed job adds no second message"""
    argv = launch.command("sum", "absent.h5", program=FAULTY)
    done = launch.execute(argv, env={"CUDIST_FAULT": "MPI_Finalize:1"})
    launch.check_failure(done, -signal.SIGTERM, "absent.h5")


@contextlib.contextmanager
def mounted(options):
    """Yields a prefix that runs a command with a private tmpfs on out, and lists it afterwards."""
    if launch.execute(["unshare", "--mount", "true"]).returncode:
        raise tap.Skip("mounting needs root")
    script = f"""mount -t tmpfs -o size=2m tmpfs out && printf '{OLD.decode()}' >out/c.h5 &&
        mount -o remount,{options} out && "$@"; status=$?; cp -r out after; exit $status"""
    yield ["unshare", "--mount", "sh", "-c", script, "sh"]
    untouched("after")
    shutil.rmtree("after")


@tap.each([(layout, options) for layout in LAYOUTS for options in ("rw", "ro", "size=4k")])
def disk(case):
    """a small file system mounted {0[1]} fails a write ({0[0]})"""
    prepare()
    with mounted(case[1]) as prefix:
        cause = "Read-only" if case[1] == "ro" else "No space"
        fails(prefix + launch.command(*ADD, *CPU, case[0], ranks=3), "out/c.h5", cause)


@tap.each(
    [
        ["-o", "out/c.h5"],
        ["-o", "out/c.h5", "--chunks=256x4x4", "--memory=4M"],
        ["-o", "out", "--each", "--compress=gzip"],
    ]
)
def copy_on_full_disk(options):
    """a full disk fails copy {0}"""
    prepare()
    data = np.random.default_rng(1).random((256, 64, 64))
    Array(data).save("frames.h5", chunks=(1, 64, 64), compression=1)
    with mounted("rw") as prefix:
        fails(
            prefix + launch.command("copy", "frames.h5", "-f", *options, *CPU, ranks=3), "No space"
        )


@tap.each(["SIGTERM", "SIGKILL"])
def each_is_ended(name):
    """after {0}, what --each has finished is whole, and --resume does the rest"""
    os.mkdir("in"), os.mkdir("out")
    data = np.random.default_rng(1).random(1 << 15)
    for number in range(150):
        Array(data + number).save(f"in/{number}.h5")
    job = ["copy", "in/*.h5", "--each", "--compress=gzip:9", "-o", "out", "--backend=cpu"]
    process = launch.start(launch.command(*job, "--threads=8", "--memory=1G"))
    while not list(Path("out").glob("*.h5")) and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(getattr(signal, name))
    launch.finish(process)
    assert name == "SIGKILL" or not list(Path("out").glob("*partial*"))
    launch.text(*job, "--resume")
    for number in range(150):
        assert np.array_equal(netcdf.read(f"out/{number}.h5").data, data + number)


@tap.each(LAYOUTS)
def size_limit(layout):
    """the file size limit fails a write ({0})"""
    prepare()
    Array(np.random.default_rng(1).random(1 << 23)).save("a.h5")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40 << 20,) * 2)  # noqa: E731
    fails(launch.command(*ADD, *CPU, layout, ranks=3), "File too large", preexec_fn=limit)


@tap.each(["truncated", "replaced", "rewritten"])
def changing_input(change):
    """an input that is {0} during the run is an error"""
    prepare()
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("x", (64, 2**18), "f8")[-1, -1] = 1
    Path("hold").touch()
    argv = launch.command(*LONG, *CPU, ranks=3, program=FAULTY)
    process = started(argv, env={"CUDIST_HOLD": "hold"})
    if change == "truncated":
        os.truncate("long.h5", 1 << 20)
    elif change == "replaced":
        os.replace("a.h5", "long.h5")
    else:
        with open("long.h5", "r+b") as file:
            os.pwrite(file.fileno(), b"changed!", 1 << 20)
    os.remove("hold")
    launch.check_failure(
        launch.finish(process), 1, "long.h5", change.replace("rewritten", "changed")
    )
    untouched()


@tap.each([(name, ranks) for name in ("SIGINT", "SIGTERM") for ranks in (None, 3)])
def signals(case):
    """{0[0]} to the launcher of {0[1]} ranks removes the temporary file"""
    prepare()
    usual_grace = {"OMPI_MCA_odls_base_sigkill_timeout": "1"}
    process = started(
        launch.command(*LONG, *CPU, ranks=case[1]), env=usual_grace, start_new_session=True
    )
    process.send_signal(getattr(signal, case[0]))
    done = launch.finish(process)
    assert done.returncode != 0 and len(launch.messages(done)) in ((0, 1) if case[1] else (1,)), (
        done
    )
    untouched()


@tap.each(["SIGUSR1", "SIGUSR2", "SIGALRM", "SIGVTALRM", "SIGHUP", "SIGRTMIN", "SIGABRT", "SIGBUS"])
def other_signals(name):
    """{0} removes the temporary file too"""
    prepare()
    number = getattr(signal, name)

    def as_from_a_terminal():
        """A test runner may ignore or block the signal, which its children inherit."""
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    process = started(launch.command(*LONG, *CPU), preexec_fn=as_from_a_terminal)
    process.send_signal(number)
    done = launch.finish(process)
    tap.equal(done.returncode, -number)
    # No library's handler has run: the one of Open MPI prints a backtrace, and can hang in that.
    tap.equal(done.stderr, "cudist: terminated by a signal\n")
    untouched()


@tap.test
def signal_with_full_pipe():
    """a signal ends the process even if its standard error is a full pipe"""
    prepare()
    unread, full = os.pipe()
    os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
    process = started(launch.command(*LONG, *CPU), stderr=full)
    process.terminate()
    tap.equal(launch.finish(process).returncode, -signal.SIGTERM)
    os.close(unread), os.close(full)
    untouched()


@tap.each([0, 2])
def killed(rank):
    """SIGKILL to rank {0} ends the job, and leaves at most a file named as partial"""
    prepare()
    note_id = ["sh", "-c", 'echo $$ >id; exec "$@"', "sh"]
    process = started(with_odd_rank(rank, note_id, LONG + CPU))
    os.kill(int(Path("id").read_text()), signal.SIGKILL)
    assert launch.finish(process).returncode != 0
    for path in Path("out").glob("c.h5.cudist-partial-*"):
        path.unlink()
    untouched()


@tap.each([">/dev/full", ">&-"])
def lost_result(redirection):
    """with standard output {0} the job fails and publishes nothing"""
    prepare()
    prefix = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    fails(with_odd_rank(0, prefix, ADD + CPU), "standard output")


@tap.test
def broken_pipe():
    """a pipe without a reader fails the job"""
    prepare()
    reader, writer = os.pipe()
    os.close(reader)
    fails(launch.command(*ADD), "standard output", stdout=writer)
    os.close(writer)


@tap.test
def order():
    """every rank syncs before the rename, and a failed rename leaves the old file"""
    prepare()
    done = launch.execute(with_fault(0, "rename:1", ADD + CPU), stdout=subprocess.DEVNULL)
    launch.check_failure(done, 1, "cannot put it in place")
    untouched()
    trace = ["sh", "-c", 'CUDIST_TRACE=1 exec "$@" 2>>trace', "sh"]
    launch.output(launch.words(*launch.MPIEXEC, "-np", 3, *trace, FAULTY, *ADD, *CPU))
    calls = re.findall(r"trace: (\w+)", Path("trace").read_text())
    tap.equal(calls, ["fsync"] * 3 + ["rename", "fsync"])


@tap.each(
    [
        ((365, 5000), None, ["mean", "--axis=1"]),
        ((1001, 1003), None, ["add", "a.h5"]),
        ((1001, 1003), (100, 70), ["add", "a.h5"]),
        ((300, 7, 901), (300, 2, 50), ["add", "a.h5"]),
        ((3, 500, 777), (1, 90, 777), ["max", "--axis=0", "--slice=:,7:"]),
        ((37, 211, 333), "unlimited", ["add", "a.h5"]),
        ((5, 500, 333), None, ["quantile", "--axis=0", "--q=0,0.5"]),
    ]
)
def pages(case):
    """no two ranks write into one 64 KiB page, which NFS would mix up ({0})"""
    shape, chunks, (name, *words) = case
    data = np.random.default_rng(1).integers(0, 99, shape).astype("f8")
    if chunks == "unlimited":
        netcdf.write("a.h5", {"x": ("time y z", data)}, unlimited=["time"])
    else:
        Array(data).save("a.h5", chunks=chunks)
    argv = list(launch.MPIEXEC)
    for rank in range(4):
        trace = ["sh", "-c", f'CUDIST_TRACE=1 exec "$@" 2>trace{rank}', "sh"]
        argv += ["-np", 1, *trace, FAULTY, name, "a.h5", *words, "-o", "c.h5", *CPU, ":"]
    launch.output(launch.words(*argv[:-1]))
    expected = {
        "mean": data.mean(1),
        "add": 2 * data,
        "max": data[:, 7:].max(0, initial=0),
        "quantile": np.quantile(data, [0, 0.5], 0),
    }[name]
    with h5py.File("c.h5") as file:
        assert np.array_equal(netcdf.result_of(file), expected)
        stored = netcdf.result_of(file).id
        unlimited = chunks == "unlimited" or name == "quantile"
        tap.equal(netcdf.result_of(file).maxshape[0] is None, unlimited)
        slabs = [(stored.get_offset(), expected.nbytes)]
        if unlimited:
            places = map(stored.get_chunk_info, range(stored.get_num_chunks()))
            slabs = sorted((place.byte_offset, place.size) for place in places)
    # All but the data is libhdf5's, on rank 0.
    ends = [
        0,
        *(end for start, size in slabs for end in (start, start + size)),
        os.path.getsize("c.h5"),
    ]
    written = [list(zip(ends[::2], ends[1::2])), [], [], []]
    for rank, ranges in enumerate(written):
        found = re.findall(r"wrote (\d+) (\d+)", Path(f"trace{rank}").read_text())
        ranges += [(int(offset), int(offset) + int(size)) for offset, size in found]
    touched = [
        {p for a, b in r if b > a for p in range(a >> 16, (b - 1 >> 16) + 1)} for r in written
    ]
    tap.equal(sum(map(len, touched)), len(set.union(*touched)))
    assert len(shape) == 3 or name == "mean" or all(touched), "every rank writes its own pages"


@tap.test
def own_chunks():
    """each rank writes its own share of the compressed chunks, in pages of its own"""
    data = np.random.default_rng(1).integers(0, 999, (64, 256, 256)).astype("f4")
    Array(data).save("a.h5", chunks=(1, 256, 256))
    argv = list(launch.MPIEXEC)
    for rank in range(4):
        trace = ["sh", "-c", f'CUDIST_TRACE=1 exec "$@" 2>trace{rank}', "sh"]
        argv += [
            "-np",
            1,
            *trace,
            FAULTY,
            "copy",
            "a.h5",
            "--compress=gzip",
            "-o",
            "c.h5",
            *CPU,
            ":",
        ]
    launch.output(launch.words(*argv[:-1]))
    with h5py.File("c.h5") as file:
        assert np.array_equal(netcdf.result_of(file), data)
        share = netcdf.result_of(file).id.get_storage_size() / 4
    touched = []
    for rank in range(4):
        found = re.findall(r"wrote (\d+) (\d+)", Path(f"trace{rank}").read_text())
        ranges = [(int(offset), int(offset) + int(size)) for offset, size in found]
        assert 0.9 * share < sum(b - a for a, b in ranges) < 1.1 * share, (rank, ranges)
        touched.append({p for a, b in ranges for p in range(a >> 16, (b - 1 >> 16) + 1)})
    tap.equal(sum(map(len, touched)), len(set.union(*touched)))


tap.main()
