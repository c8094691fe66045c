"""Starts cudist as users do. The environment variables are listed in docs/testing.md."""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from .tap import Skip, equal

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUDIST_BUILD", SOURCE / "build")).resolve()
CUDIST = str(BUILD / "cudist")
MPIEXEC = shlex.split(os.environ.get("MPIEXEC", "mpirun"))
TIMEOUT = int(os.environ.get("CUDIST_TEST_TIMEOUT", "120"))

# Tests run as root, and with more ranks than cores.
os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    OMPI_MCA_hwloc_base_binding_policy="none",
    PRTE_MCA_hwloc_default_binding_policy="none",
    OMPI_MCA_mpi_yield_when_idle="1",
    MPIR_CVAR_CH4_PROGRESS_THROTTLE="1",
    MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT="16",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_odls_base_sigkill_timeout="0",
)


def setting(name, folder=BUILD):
    """A variable of the Makefile that configure has written."""
    return re.search(rf"^{name} = *(.*)", Path(folder, "Makefile").read_text(), re.M)[1]


def words(*arguments):
    return [str(argument) for argument in arguments]


def command(*arguments, ranks=None, program=CUDIST):
    """Without `ranks` there is no launcher."""
    return words(*([*MPIEXEC, "-np", ranks] if ranks else []), program, *arguments)


def with_peak(argv):
    """Also prints the peak resident KiB. A child's starts at its parent's, so a small process
    stands between."""
    script = "import os, sys; child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)"
    return [sys.executable, "-Sc", f"{script}; print(os.wait4(child, 0)[2].ru_maxrss)", *argv]


def start(argv, env=None, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
    options.setdefault("stderr", subprocess.PIPE)
    environment = {**os.environ, **(env or {})}
    return subprocess.Popen(argv, env=environment, text=True, errors="replace", **options)


def finish(process, timeout=TIMEOUT):
    try:
        out, err = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.terminate()
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def execute(argv, **options):
    return finish(start(argv, **options))


def output(argv, **options):
    done = execute(argv, **options)
    equal(done.returncode, 0, f"{argv}: {done.stdout}{done.stderr}")
    return done.stdout


def timed(argv):
    """For benchmarks: the seconds that a command takes, and what it prints."""
    began = time.perf_counter()
    done = finish(start(words(*argv)), 3600)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - began, done.stdout


def check_against_cpu(arguments, path):
    """For benchmarks: the CPU back end writes the same file."""
    timed(command(*arguments, "--backend=cpu", "-q", "-fo", "cpu.nc"))
    timed(command("compare", path, "cpu.nc", "--backend=cpu"))


def text(*arguments, ranks=None, program=CUDIST, **options):
    return output(command(*arguments, ranks=ranks, program=program), **options)


def record(*arguments, **options):
    return json.loads(text("--json", *arguments, **options))


def messages(done):
    return [line for line in done.stderr.splitlines() if line.startswith("cudist: ")]


def check_failure(done, status, *phrases):
    """One message that holds the phrases, the status, and no result."""
    equal(done.returncode, status, done.stderr)
    equal(len(messages(done)), 1, done.stderr)
    assert all(phrase in messages(done)[0] for phrase in phrases), done.stderr
    assert "HDF5-DIAG" not in done.stderr and not done.stdout, done.stdout + done.stderr


@functools.cache
def gpu_absence():
    """Why there is no GPU, or None."""
    return record("devices")["bindings"][0].get("no_gpu")


def need_gpu():
    if gpu_absence():
        raise Skip(gpu_absence())
