"""Runs small cases quickly, in one long-lived MPI job (tests/programs/batch.c)."""

import atexit
import functools
import json
import os
import re
import select
import shlex
import subprocess
from typing import NamedTuple

from . import launch
from .tap import Skip, equal

RANKS = [int(n) for n in os.environ.get("CUDIST_TEST_RANKS", "1 2 3 8").split()]


class Way(NamedTuple):
    """One of the ways to run a job that must all give the same bits."""

    backend: str = "auto"  # or "mock", for tests/programs/mock_device.c
    ranks: int = 1
    simd: str = None
    decode: str = "auto"
    mock_mib: int = 4096

    @property
    def option(self):
        return "cuda" if self.backend == "mock" else self.backend


@functools.cache
def ways():
    """Every back end at every rank count, and every level of SIMD that the CPU has."""
    found = ["mock", "cpu"] if launch.gpu_absence() else ["cuda", "cpu"]
    backends = os.environ.get("CUDIST_TEST_BACKENDS", " ".join(found)).split()
    levels = ["portable", "avx2", "avx512"]
    narrower = levels[: levels.index(launch.record("devices")["environment"]["simd"])]
    # Left to itself, a device would decode none of these small files.
    decode = {1: "gpu", 2: "cpu", 8: "gpu"}
    return [
        Way(backend, ranks, decode="auto" if backend == "cpu" else decode.get(ranks, "auto"))
        for backend in backends
        for ranks in RANKS
    ] + [Way("cpu", 1, level) for level in narrower if "cpu" in backends]


def device_ways(decode="gpu"):
    found = [way._replace(decode=decode) for way in ways() if way.backend != "cpu"]
    if not found:
        raise Skip("CUDIST_TEST_BACKENDS names no device")
    return found


def some_ways(rng):
    """One way per back end."""
    backends = dict.fromkeys(way.backend for way in ways())
    choices = [[way for way in ways() if way.backend == backend] for backend in backends]
    return [choice[rng.integers(len(choice))] for choice in choices]


def _stop(process):
    process.stdin.close()
    status = process.wait(launch.TIMEOUT)
    if status != 0:
        print(f"# the batch job ended with status {status}", flush=True)
        os._exit(1)


@functools.cache
def _job(ranks):
    """Cases for one rank have a process of their own, which need not wake the other ranks."""
    wrapper = shlex.split(os.environ.get("CUDIST_TEST_WRAPPER", ""))
    program = [*wrapper, launch.BUILD / "tests/batch"]
    launcher = [*launch.MPIEXEC, "-np", ranks] if ranks > 1 else []
    pipe = subprocess.PIPE
    process = subprocess.Popen(launch.words(*launcher, *program), stdin=pipe, stdout=pipe, cwd="/")
    atexit.register(_stop, process)
    return process


def _encoding(way, words):
    """A device that is made to decode is also made to encode, unless its memory is cut down."""
    takes_gzip = any(re.fullmatch("(--compress=)?gzip(:[1-4])?", word) for word in words)
    is_cut = any(word.startswith("--device-memory") for word in words)
    return ["--encode=gpu"] if way.decode == "gpu" and takes_gzip and not is_cut else []


def _ask(way, arguments):
    argv = launch.words(
        "--json", "--quiet", "--backend", way.option, "--decode", way.decode, *arguments
    )
    argv += _encoding(way, argv)
    mock = str(way.mock_mib) if way.backend == "mock" else None
    environment = {"CUDIST_SIMD": way.simd, "CUDIST_MOCK_DEVICE": mock}
    request = {"ranks": min(way.ranks, max(RANKS)), "environment": environment, "argv": argv}
    job, answer = _job(max(RANKS) if way.ranks > 1 else 1), b""
    job.stdin.write(json.dumps({**request, "folder": os.getcwd()}).encode() + b"\n")
    job.stdin.flush()
    while not (answer.endswith(b"\n") and b'{"status":' in answer):
        ready = select.select([job.stdout], [], [], launch.TIMEOUT)[0]
        more = os.read(job.stdout.fileno(), 1 << 20) if ready else b""
        if not more:
            print(f"Bail out! {argv} on {way} {'crashed' if ready else 'hung'}", flush=True)
            job.terminate()
            os._exit(1)
        answer += more
    *printed, reply = [json.loads(line) for line in answer.splitlines() if line.startswith(b"{")]
    return printed, reply["status"], reply["message"]


def attempt(*arguments, way=Way()):
    """The record and None, or None and the message."""
    printed, status, message = _ask(way, arguments)
    return (None, message) if status else (printed[0], None)


def run(*arguments, way=Way()):
    record, message = attempt(*arguments, way=way)
    assert record, f"{arguments} on {way}: {message}"
    assert way.option in ("auto", record.get("backend", way.option))
    return record


def compare(*arguments, way=Way()):
    """The record, whose verdict the exit status must match."""
    printed, status, message = _ask(way, ("compare", *arguments))
    assert printed, f"{arguments} on {way}: {message}"
    equal(status, 0 if printed[0]["result"]["equal"] else 3)
    return printed[0]


def fails(status, phrases, *arguments, way=Way()):
    """Also checks that nothing is printed and nothing is left behind."""
    before = sorted(os.listdir())
    printed, got, message = _ask(way, arguments)
    equal((got, printed), (status, []), f"{arguments} on {way}: {message}")
    assert all(phrase in message for phrase in phrases), f"{phrases} are not all in: {message}"
    equal(sorted(os.listdir()), before)
    return message
