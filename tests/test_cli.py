"""The program as users start it: statuses, messages, JSON, devices and bench."""

import json
import os
import re
import signal
import struct

import h5py
import numpy as np
from support import batch, launch, oracle, tap
from support.oracle import Array

USAGE_ERRORS = [
    ("summ a", "did you mean sum?"),
    ("sum", "too few"),
    ("sum a b", "too many"),
    ("quantile a -q 0.5", "follow --q"),
    ("sum a --bogus", "--bogus"),
    ("sum a --memory", "needs a value"),
    ("sum a --memory 1", "--memory"),
    ("sum a --memory 99999999999999999999G", "--memory"),
    ("sum a --threads 1000000", "--threads"),
    ("sum a --slice 1:2:0", "--slice"),
    ("sum a --axis 0 --axis 1", "twice"),
    ("sum a --ddof 1", "does not go with"),
    ("add a b --dtype float16", "--dtype"),
    ("add a b --compress gzip", "-o"),
    ("add a b -o --force", "needs a value"),
    ("add a b -o -qf", "needs a value"),
    ("report a --plot --force", "needs a value"),
    ("gen g --shape 1.5", "--shape"),
    ("gen g --shape 1.25e1", "--shape"),
    ("gen g --shape 1e30", "--shape"),
    ("gen g", "--shape"),
    ("gen g --shape 4x-1", "--shape"),
    ("gen g --shape 4294967296x4294967296", "limit"),
    ("gen g --shape 4x4 --chunks 2", "--chunks"),
    ("gen g --shape 4 --compress gzip:10", "--compress"),
    ("bench --size 5G", "--size"),
    ("scale --ranks 1,,2 -- sum a", "--ranks"),
    ("scale", "needs a command"),
]


@tap.each([None, 2, 3, 8])
def sample(ranks):
    """bare cudist adds the sample on {0} ranks"""
    with h5py.File(launch.SOURCE / "input/a.h5") as a, h5py.File(launch.SOURCE / "input/b.h5") as b:
        expected = oracle.large_sum(a["a"][:] + b["b"][:])
    printed = launch.text(ranks=ranks)
    tap.equal(re.findall(r"^sum +(\S+)", printed, re.M), [repr(expected)])
    assert ("cpu" if launch.gpu_absence() else "cuda") in printed


@tap.each(USAGE_ERRORS)
def usage(case):
    """cudist {0[0]} is a usage error"""
    launch.check_failure(launch.execute(launch.command(*case[0].split())), 2, case[1])
    tap.equal(os.listdir(), [])


@tap.test
def as_typed():
    """types and numbers are taken as people write them"""
    types = {"f4": "float32", "float": "float32", "Float32": "float32", "double": "float64"}
    for typed, dtype in {**types, "F64": "float64", "i8": "int64", "u2": "uint16"}.items():
        written = batch.run("gen", "-f", "g.h5", "--shape=1", "--dtype", typed)["output"]
        tap.equal(written["dtype"], dtype)
    for typed, shape in {"1e6": [10**6], "2.50E1x1e+2": [25, 100], "12e0": [12]}.items():
        tap.equal(batch.run("gen", "-f", "g.h5", "--shape", typed)["output"]["shape"], shape)
    tap.equal(batch.run("sum", "g.h5", "--slice=:1e1", "-o", "-x.h5")["result"]["count"], 10)


@tap.test
def lone_start():
    """a lone run needs no temporary folder, so runs cannot collide in one"""
    if "Open MPI v5" in launch.record("devices")["environment"]["mpi"]:
        raise tap.Skip("Open MPI 5 always makes a folder")
    os.mkdir("tmp")
    for folder in (os.path.abspath("tmp"), "/proc/absent"):
        before = os.stat("tmp").st_mtime_ns
        launch.text("--backend=cpu", env={"TMPDIR": folder})
        tap.equal(os.stat("tmp").st_mtime_ns, before)


STEP = {"SLURM_JOBID": "7", "SLURM_NODELIST": "n1", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0"}


@tap.test
def interactive_step():
    """cudist runs alone in a SLURM step that has no PMI server, if it is one task or a shell"""
    for more in (
        {"SLURM_STEP_NUM_TASKS": "1"},
        {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"},
    ):
        tap.equal(launch.record("--backend=cpu", env={**STEP, **more})["ranks"], 1)


@tap.test
def foreign_launcher():
    """a launcher whose tasks MPI does not see as ranks is an error"""
    mpi = launch.record("devices")["environment"]["mpi"]
    other = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "4"}
    if "Open MPI" in mpi:
        other = {"PMI_RANK": "0", "PMI_SIZE": "4"}
    for env in (other, {**STEP, "SLURM_STEP_NUM_TASKS": "4"}):
        done = launch.execute(launch.command("gen", "g.h5", "--shape=1"), env=env)
        launch.check_failure(done, 1, "several tasks", "mpirun", "--mpi=")
        tap.equal(os.listdir(), [])


@tap.each([("sum absent.h5", 1), ("sum --bogus", 2), ("--backend cuda", 1)])
def every_rank(case):
    """cudist {0[0]} without GPUs gives one message, and status {0[1]} on every rank"""
    script = ["-c", '"$@"; echo $? >>statuses', "sh", launch.CUDIST, *case[0].split()]
    argv = launch.command(*script, ranks=3, program="sh")
    launch.check_failure(launch.execute(argv, env={"CUDA_VISIBLE_DEVICES": ""}), 0)
    with open("statuses") as file:
        tap.equal(file.read().split(), [str(case[1])] * 3)


@tap.test
def help_once():
    """--help and --version answer once under a launcher"""
    tap.equal(launch.text("--help", ranks=3).count("Usage:"), 1)
    assert re.match(r"cudist \d+\.\d+", launch.text("--version"))


@tap.test
def manual():
    """the man page and the bash completion have every command and option of --help"""
    page = (launch.SOURCE / "docs/cudist.1.in").read_text().replace("\\-", "-")
    printed = launch.text("--help")
    options, commands = (
        set(re.findall(r"--[a-z-]+", printed)),
        re.findall(r"^  ([a-z]+) ", printed, re.M),
    )
    tap.equal(
        set(re.findall(r"--[a-z][a-z-]*", page.split(".SH OPTIONS")[1].split(".SH")[0])), options
    )
    assert all(re.search(rf"^\.B.*\b{name}\b", page, re.M) for name in commands), commands

    def complete(*words):
        script = 'source "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); '
        script += '_cudist; echo "${COMPREPLY[@]}"'
        source = launch.SOURCE / "docs/completion.bash"
        return launch.output(
            launch.words("bash", "-c", script, "-", source, launch.CUDIST, *words)
        ).split()

    tap.equal((complete(""), set(complete("--"))), (commands, options))
    tap.equal(
        (complete("gen", "--sh"), complete("sum", "--backend", "cu")), (["--shape"], ["cuda"])
    )
    tap.equal(complete("sum", "--backend", "=", "cu"), ["cuda"])
    tap.equal(complete("sum", "--overlap", "="), ["first", "last"])


@tap.test
def keys():
    """a record has its fixed keys, and a name that is not UTF-8 leaves it valid"""
    os.rename(Array(np.ones((3, 4), "f4")).save("a.h5"), b'"\\\n\xff.h5')
    record = launch.record("sum", os.fsdecode(b'"\\\n\xff.h5'), ranks=2)
    fixed = {"schema": 1, "command": "sum", "ranks": 2, "nodes": 1, "bytes": 48}
    assert fixed.items() <= record.items(), record
    wanted = {"file": '"\\\n?.h5', "dataset": "/x", "dtype": "float32", "shape": [3, 4]}
    assert wanted.items() <= record["inputs"][0].items(), record
    seconds = record["seconds"]
    assert min(seconds["total"], seconds["startup"], seconds["work"]) > 0
    for phase in ("read", "decode", "copy", "kernel", "write", "combine"):
        assert seconds[phase]["min"] <= seconds[phase]["mean"] <= seconds[phase]["max"]
    assert re.search(r"^kernel( +[\d.]+){3}$", launch.text("--verbose"), re.M)


@tap.test
def phases_add_up():
    """one thread's phases account for its time"""
    layout = ["--pattern=normal", "--chunks=131072", "--compress=gzip:1"]
    launch.record("gen", "z.h5", "--shape=33554432", "--dtype=float64", "-q", *layout)

    def share():
        seconds = launch.record("sum", "z.h5", "--threads=1")["seconds"]
        phases = sum(seconds[phase]["mean"] for phase in ("read", "decode", "copy", "kernel"))
        return phases / seconds["busy"]["mean"]

    # Opening the worker is in no phase, and may be slow.
    assert any(share() > 0.6 for _ in range(10))


@tap.test
def shortest_floats():
    """floats are printed as Python's repr prints them"""
    rng = np.random.default_rng(1)
    values = [v for v in struct.unpack("3000d", rng.bytes(24000)) if np.isfinite(v)]
    values += [2.0**e for e in range(-1074, 1024)] + [10.0**e for e in range(-30, 30)]
    usual = rng.normal(size=2000) * 10.0 ** rng.integers(-10, 47, 2000)
    values += usual.tolist() + [float(f"{v:.{i % 17}e}") for i, v in enumerate(usual)]
    Array(np.array([values])).save("a.h5")
    printed = launch.text("max", "a.h5", "--axis=0")
    tap.equal(re.findall(r"^max\S+ +(\S+)", printed, re.M), [repr(v) for v in values])


@tap.test
def progress():
    """a long run logs its progress"""
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("x", (2**40,), "f8", chunks=(2**17,))
    process = launch.start(launch.command("sum", "long.h5", "--threads=1"))
    line = process.stderr.readline()
    process.terminate()
    tap.equal(launch.finish(process).returncode, -signal.SIGTERM)
    assert re.fullmatch(r"progress: \d+% done, [\d.]+ GB/s, \d+:\d\d left\n", line), line


@tap.test
def devices():
    """devices lists every rank, and says why there is no GPU"""
    record = launch.record("devices", ranks=3, env={"CUDA_VISIBLE_DEVICES": ""})
    tap.equal(
        [(b["rank"], b["local_rank"], b["device"]) for b in record["bindings"]],
        [(r, r, None) for r in range(3)],
    )
    assert re.search("driver|CUDA", record["bindings"][0]["no_gpu"])


@tap.test
def gpu_properties():
    """devices agrees with nvidia-smi, and an absent --device is refused"""
    launch.need_gpu()
    gpu = launch.record("devices", ranks=2)["gpus"][0]
    known = launch.output(["nvidia-smi", "--query-gpu=uuid,name,compute_cap", "--format=csv"])
    assert f"{gpu['uuid']}, {gpu['name']}, {gpu['compute_capability']}" in known
    batch.fails(1, ["no such GPU"], "--device", 99)


@tap.test
def mixed_budget():
    """--device-memory holds where another rank has no GPU"""
    Array(np.ones((40, 200000))).save("a.h5", chunks=(1, 200000), compression=1)
    program = launch.BUILD / "tests/batch"
    argv = launch.command("CUDIST_MOCK_DEVICE=4096", program, ranks=1, program="env")
    argv += launch.words(":", "-np", 1, "env", "CUDA_VISIBLE_DEVICES=", program)
    words = ["sum", "a.h5", "--json", "-q", "--threads=2", "--device-memory=1M"]
    request = {"ranks": 2, "environment": {}, "folder": os.getcwd(), "argv": words}
    with open("request", "w") as file:
        print(json.dumps(request), file=file)
    with open("request") as file:
        record = json.loads(launch.output(argv, stdin=file).splitlines()[0])
    tap.equal((record["backend"], record["result"]["sum"]), ("mixed", 8e6))
    assert 0 < record["plan"]["device_memory"] <= 1 << 20, record["plan"]


@tap.test
def mixed():
    """ranks with and without a GPU work together"""
    launch.need_gpu()
    argv = [
        *launch.command("--json", ranks=1),
        ":",
        "-np",
        "1",
        launch.CUDIST,
        "--json",
        "--backend=cpu",
    ]
    printed = launch.output(argv)
    assert '"backend":"mixed"' in printed and repr(launch.record()["result"]["sum"]) in printed


@tap.test
def bench():
    """bench checks and times every kernel beside a baseline, per rank"""
    for way in [way for way in batch.ways() if way.ranks <= 2]:
        record = batch.run("bench", "--size=1M", "--repeat=1", way=way)
        timed = {
            row["name"]
            for row in record["kernels"]
            if row["ratio"] and len(row["ranks"]) == way.ranks
        }
        assert timed >= {"sum", "stats", "add", "add+sum", "row sums", "column sums"}, record
        tap.equal("inflate" in timed, way.backend != "cpu")
    for threads in (3, 7, 16):
        batch.run("bench", "--size=1M", "--repeat=1", "--threads", threads, way=batch.Way("cpu"))
    assert "MPI_Reduce" in launch.text("bench", "--size=64K", "--repeat=1", ranks=2)


tap.main()
