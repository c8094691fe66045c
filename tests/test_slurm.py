"""The job scripts, on a real four-node SLURM cluster in namespaces."""

import atexit
import csv
import functools
import io
import json
import os
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from support import launch, oracle, samples, tap
from support.oracle import Array

CLUSTER = str(launch.SOURCE / "tests/support/slurm-cluster")
JOBS = launch.SOURCE / "jobs"
SMALL = ["--ntasks-per-node=2", "--gpus-per-node=2", "--cpus-per-task=1"]
CPU = ["--backend", "cpu"]
AWKWARD = 'it\'s a "file" `touch x` $(touch y) *.h5'

os.environ.update(CUDIST=launch.CUDIST, CPUS="32")


@functools.cache
def cluster_absence():
    if os.geteuid() != 0:
        return "a cluster needs root"
    if not all(shutil.which(name) for name in ("sbatch", "slurmd", "slurmctld", "munged", "ip")):
        return "SLURM, munge or iproute2 is not installed"
    if launch.execute(["unshare", "--pid", "--fork", "--net", "--mount", "true"]).returncode:
        return "namespaces are not permitted here"
    if "Open MPI v4" not in launch.record("devices")["environment"]["mpi"]:
        return "the cluster's srun is set up for the system's Open MPI"
    os.environ["CLUSTER_DIR"] = tempfile.mkdtemp(prefix="slurm-", dir="/tmp")
    os.chmod(os.environ["CLUSTER_DIR"], 0o755)
    atexit.register(launch.output, [CLUSTER, "down"])
    done = launch.execute([CLUSTER, "up"])
    if done.returncode:
        sys.exit(f"{done.stderr}Bail out! The cluster did not start.")
    return None


def login(*words, **options):
    if cluster_absence():
        raise tap.Skip(cluster_absence())
    return launch.output(launch.words(CLUSTER, "run", *words), **options)


def wait_until(condition):
    deadline = time.monotonic() + launch.TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, login("squeue")
        time.sleep(0.1)


def outcome(job):
    """The job's state and its log."""
    wait_until(lambda: not login("squeue", "-h", "-j", job))
    state = re.search(r"JobState=(\w+)", login("scontrol", "show", "job", job))[1]
    log = Path(f"slurm-{job}.out")
    return state, log.read_text() if log.exists() else ""


def submit(flags, script, *arguments, **options):
    return login("sbatch", "--parsable", *flags, JOBS / script, *arguments, **options).strip()


def log_of(job):
    state, log = outcome(job)
    tap.equal(state, "COMPLETED", log)
    return log


def record_of(job):
    return json.loads(next(line for line in log_of(job).splitlines() if line.startswith("{")))


def sample(path="a.h5"):
    data = samples.elements(next(samples.rounds(1)), "f8", (400, 1001), "spread")
    Array(data).save(path)
    return data


@tap.test
def one_node():
    """node.sbatch runs unedited, takes an awkward name as text, and records its job"""
    data = sample(AWKWARD)
    job = submit([], "node.sbatch", "sum", AWKWARD, "--json", *CPU)
    record = record_of(job)
    tap.equal((record["ranks"], record["nodes"]), (4, 1))
    tap.equal(record["result"]["sum"], oracle.large_sum(data))
    tap.equal((record["environment"]["job_id"], len(record["environment"]["hosts"])), (job, 1))
    tap.equal(sorted(os.listdir()), [AWKWARD, f"slurm-{job}.out"])


@tap.each(["srun --mpi=pmix -K", "mpirun"])
def four_nodes(launcher):
    """add -o on 4 nodes with 2 ranks each gives a lone rank's bits under {0}"""
    data = sample()
    lone = launch.record("add", "a.h5", "a.h5", "-o", "lone.h5")
    for layout in ([], ["--compress=gzip"]):
        words = ["add", "a.h5", "a.h5", "-fo", "c.h5", "--json", *layout, *CPU]
        job = submit(
            ["--nodes=4", *SMALL], "nodes.sbatch", *words, env={"CUDIST_LAUNCHER": launcher}
        )
        record = record_of(job)
        tap.equal((record["ranks"], record["nodes"], record["result"]), (8, 4, lone["result"]))
        with h5py.File("c.h5") as file, h5py.File("lone.h5") as other:
            assert (
                file["result"][:].tobytes() == other["result"][:].tobytes() == (2 * data).tobytes()
            )


@tap.test
def site_file():
    """a script that is run directly submits itself with the site file's settings"""
    Path("site.sh").write_text("export SBATCH_JOB_NAME=from-site; echo site was read\n")
    job = login(JOBS / "nodes.sbatch", "devices", "--json", *CPU, env={"CUDIST_SITE": "./site.sh"})
    job = job.split()[-1]
    tap.equal([b["local_rank"] for b in record_of(job)["bindings"]], [0, 1, 2, 3] * 2)
    assert "site was read" in log_of(job) and "from-site" in login("scontrol", "show", "job", job)


SHOW_RESOURCES = '#!/bin/sh\necho "got $CUDA_VISIBLE_DEVICES $SLURM_CPUS_ON_NODE"\n'


def resources(job):
    """The GPUs and the cores of its node that each rank was given."""
    return sorted(re.findall(r"^got (\S*) (\d+)$", log_of(job), re.M))


def showing_resources():
    Path("show").write_text(SHOW_RESOURCES)
    Path("show").chmod(0o755)
    return {"CUDIST": os.path.abspath("show")}


@tap.each(
    [
        ("", [("0,1,2,3", "32")] * 4),
        ("--gres=gpu:2 -c 2", [("0,1", "8")] * 4),
        ("--gpus=2", [("0,1", "4")] * 4),
        ("--gpus-per-task=1 --ntasks-per-node=2", [("0", "2"), ("1", "2")]),
        ("--cpus-per-gpu=4", [("0,1,2,3", "16")] * 4),
    ]
)
def requests(case):
    """sbatch {0[0]} node.sbatch gets what it asks for, and 4 GPUs if it asks for none"""
    tap.equal(resources(submit(case[0].split(), "node.sbatch", env=showing_resources())), case[1])


@tap.test
def direct_defaults():
    """a script that is run directly has the defaults, except where the site asks otherwise"""
    for site, gpus in (({}, "0,1,2,3"), ({"SBATCH_GRES": "gpu:2"}, "0,1")):
        job = login(JOBS / "node.sbatch", env={**showing_resources(), **site}).split()[-1]
        tap.equal(resources(job), [(gpus, "32")] * 4)


@tap.test
def same_start():
    """the scripts, which sbatch copies and so must each be whole, start their ranks alike"""
    texts = [(JOBS / f"{name}.sbatch").read_text() for name in ("node", "nodes", "scale")]
    tap.equal(len({re.search(r"set -e.*read -ra launcher.*?\n", t, re.S)[0] for t in texts}), 1)


@tap.test
def interactive():
    """inside salloc the scripts run, as does cudist alone in a step; several lone tasks fail"""
    printed = login("salloc", "-Q", "-n2", JOBS / "node.sbatch", "--json", *CPU)
    tap.equal(json.loads(printed)["ranks"], 2)
    tap.equal(json.loads(login("srun", "-n1", launch.CUDIST, "--json"))["ranks"], 1)
    state, log = outcome(submit(SMALL, "node.sbatch", *CPU, env={"SLURM_MPI_TYPE": "none"}))
    assert state == "FAILED" and "cudist: the launcher started several tasks" in log, log


@tap.test
def broken_gpu():
    """without a GPU the scripts fail, with one message"""
    state, log = outcome(submit(SMALL, "nodes.sbatch", env={"CUDIST_LAUNCHER": "mpirun"}))
    assert state == "FAILED" and log.count("cudist: --backend cuda needs a GPU") == 1, log
    state, log = outcome(submit(SMALL, "nodes.sbatch"))
    assert state == "FAILED" and log.count("cudist: ") == 1 and "needs a GPU" in log, log


@tap.each([([], [1, 1, 2, 4]), (["--spread"], [1, 2, 4, 4])])
def study(case):
    """scale.sbatch {0[0]} uses {0[1]} nodes"""
    sample(AWKWARD)
    words = [*case[0], "--repeat=1", "--", "sum", AWKWARD, *CPU]
    job = submit(["--nodes=4", *SMALL], "scale.sbatch", *words)
    assert "Every run gave the same bits" in log_of(job)
    table = launch.text("report", f"cudist-scale-{job}.json", "--format=csv")
    rows = list(csv.DictReader(io.StringIO(table)))
    tap.equal([(int(r["ranks"]), int(r["nodes"])) for r in rows], list(zip([1, 2, 4, 8], case[1])))
    tap.equal(rows[0]["input"], AWKWARD + ":/x")


@tap.each(["Strong", "Weak"])
def submitter(kind):
    """submit-study sends a job per node count and a report on {0} scaling"""
    sample(AWKWARD)
    options = ["--nodes=1,2", *SMALL, *(["--weak"] if kind == "Weak" else [])]
    options += ["--plot", "a `b`.svg"] if shutil.which("gnuplot") else []
    said = login(JOBS / "submit-study", *options, "--", "--repeat=1", "sum", AWKWARD, *CPU)
    log = log_of(re.search(r"job (\d+): the report", said)[1])
    assert f"{kind} scaling of sum {AWKWARD}" in log, log
    tap.equal(re.findall(r"^ +(\d+) +(\d+) ", log, re.M), [("2", "1"), ("4", "2")])
    assert "--plot" not in options or os.path.getsize("a `b`.svg")
    assert not os.path.exists("x") and not os.path.exists("y")


@tap.test
def failed_study():
    """when a study's first job fails, none is left in the queue"""
    said = login(JOBS / "submit-study", "--nodes=1,2", *SMALL, "--", "sum", "absent.h5", *CPU)
    states = [outcome(job)[0] for job in re.findall(r"job (\d+)", said)]
    tap.equal(states, ["FAILED", "CANCELLED", "CANCELLED"])


@tap.test
def dry_run():
    """a dry run prints commands that a shell reads back unchanged"""
    words = [JOBS / "submit-study", "--dry-run", "--nodes", "4,1", "-A", "x", "--", "sum", AWKWARD]
    lines = launch.output(launch.words(*words)).splitlines()
    echoed = launch.output(["bash", "-c", "printf '%s\\n' " + lines[1]])
    tap.equal(echoed.splitlines()[-4:], ["--ranks=16", "--", "sum", AWKWARD])
    assert len(lines) == 3 and "-A x" in lines[2] and "afterok:JOB2" in lines[2]


@tap.each(["srun --mpi=pmix -K", "mpirun"])
def cancelled(launcher):
    """scancel under {0} leaves the old output and no temporary file"""
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("x", (2**20, 2**20), "f8", chunks=(1, 2**17))
    Array(np.zeros(1)).save("c.h5")
    before = Path("c.h5").read_bytes()
    words = ["sum", "long.h5", "--axis=1", "-fo", "c.h5", *CPU]
    # As users have it: without this second, mpirun's SIGKILL can overtake its SIGTERM.
    env = {"CUDIST_LAUNCHER": launcher, "OMPI_MCA_odls_base_sigkill_timeout": "1"}
    job = submit(SMALL, "nodes.sbatch", *words, env=env)
    wait_until(lambda: list(Path().glob("*partial*")))
    login("scancel", job)
    tap.equal(outcome(job)[0], "CANCELLED")
    tap.equal(sorted(os.listdir()), ["c.h5", "long.h5", f"slurm-{job}.out"])
    assert Path("c.h5").read_bytes() == before


@tap.test
def writers():
    """on four nodes each rank writes its share of a compressed output, and sends only sizes"""
    data = np.random.default_rng(1).integers(0, 999, (128, 256, 256)).astype("f4")
    Array(data).save("a.h5", chunks=(1, 256, 256))
    traced = """cat /proc/net/dev >before$SLURM_PROCID
        CUDIST_TRACE=1 "$@" 2>trace$SLURM_PROCID && cat /proc/net/dev >after$SLURM_PROCID"""
    job = [launch.BUILD / "tests/faulty", "copy", "a.h5", "--compress=gzip", "-o", "c.h5", *CPU]
    login("srun", "--mpi=pmix", "-K", "-N4", "-n4", "sh", "-c", traced, "sh", *job)
    with h5py.File("c.h5") as file:
        [stored] = file.values()
        assert np.array_equal(stored, data)
        share = stored.id.get_storage_size() / 4
    for rank in range(4):
        sizes = re.findall(r"wrote \d+ (\d+)", Path(f"trace{rank}").read_text())
        assert 0.9 * share < sum(map(int, sizes)) < 1.1 * share
    received = [
        sum(map(int, re.findall(r"(?m)^ *(?!lo:)\S+: *(\d+)", Path(name).read_text())))
        for name in ("before0", "after0")
    ]
    print(f"# rank 0 received {received[1] - received[0]} bytes; a share is {share:.0f}")
    assert 0 < received[1] - received[0] < share / 10


@tap.test
def stages():
    """on four nodes, stages pass their results through memory and files, and leave none"""
    data = np.random.default_rng(2).integers(0, 999, (64, 128, 128))
    Array(data.astype("f4")).save("a.h5", chunks=(1, 128, 128))
    job = [launch.CUDIST, "sum", "-e", "cumsum(x - min(x, 0), 0)", "a.h5", "--memory=4M", "--json"]
    record = json.loads(login("srun", "--mpi=pmix", "-K", "-N4", "-n4", *job, *CPU))
    tap.equal(record["result"]["sum"], (data - data.min(0)).cumsum(0).sum())
    tap.equal([stage["kept_in"] for stage in record["stages"]], ["memory", "file"])
    tap.equal(os.listdir(), ["a.h5"])


tap.main()
