"""libcudist as a C program finds it once it is installed."""

import math
import os
import re
import shlex
from pathlib import Path

import h5py
import numpy as np
from support import archive, launch, package, samples, tap


def install():
    package.need_plain_build()
    prefix = Path("prefix").resolve()
    launch.output(["make", "-s", "-C", launch.BUILD, "install", f"prefix={prefix}"])
    return prefix


def flags(prefix, *options):
    words = ["pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs", *options]
    return shlex.split(launch.output([*words, prefix / "lib/pkgconfig/cudist.pc"]))


def compile_(source, prefix, *options):
    Path("a.c").write_text(source)
    compiler, include, link, mpi = (
        shlex.split(launch.setting(name)) for name in ("CC", "MPI_CFLAGS", "LDFLAGS", "MPI_LIBS")
    )
    libraries = [*flags(prefix, *options), f"-Wl,-rpath,{prefix}/lib", *link, *mpi, "-lm"]
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    launch.output([*compiler, *strict, *include, "a.c", *libraries])


@tap.each(["shared", "static"])
def client(kind):
    """a program that is linked with the {0} library gives the same bits on 1, 3 and 8 ranks"""
    prefix = install()
    for library in (prefix / "lib").glob("*.so*" if kind == "static" else "*.a"):
        library.unlink()
    source = (launch.SOURCE / "tests/programs/client.c").read_text()
    source = source.replace('"include/cudist_mpi.h"', "<cudist_mpi.h>")
    compile_(source, prefix, *["--static"] * (kind == "static"))
    x = samples.elements(np.random.default_rng(1), "f8", (200,), "spread")
    with h5py.File("x.h5", "w") as file:
        file["x"] = x
    for ranks in (1, 3, 8):
        done = launch.execute(launch.command("x.h5", ranks=ranks, program="./a.out"))
        tap.equal((done.returncode, "cudist" in done.stderr), (0, False), done.stderr)
        tap.equal(float.fromhex(done.stdout), math.fsum(x))


@tap.test
def symbols():
    """both libraries show just the functions that the headers declare"""
    package.need_plain_build()
    headers = "".join(path.read_text() for path in (launch.SOURCE / "include").glob("*.h"))
    declared = set(re.findall(r"^(?!static)\w.*?\b(cudist_\w+)\(", headers, re.M))
    for words in (["-D", "libcudist.so.0"], ["-g", "libcudist.a"]):
        listed = launch.output(["nm", "--defined-only", *words], cwd=launch.BUILD)
        tap.equal(set(re.findall(r"^\w+ \w (\S+)", listed, re.M)), declared)


@tap.each(["README.md", "docs/c.md"])
def examples(page):
    """the C examples in {0} print what they say"""
    prefix = install()
    archive.write()
    blocks = re.findall(r"```c\n(.*?)```", (launch.SOURCE / page).read_text("utf-8"), re.S)
    assert blocks
    for source in blocks:
        compile_(source, prefix)
        shown = re.search(r"/\* prints (.*) \*/", source)[1]
        for ranks in (1, 3) if "MPI_Init" in source else (None,):
            tap.equal(launch.text(ranks=ranks, program="./a.out"), shown + "\n")


@tap.test
def four_gpus():
    """with one GPU shown as four, each rank's threads work on that rank's own"""
    launch.need_gpu()
    program = launch.BUILD / "tests/four_gpus"
    bindings = launch.record("devices", ranks=4, program=program)["bindings"]
    tap.equal(sorted(binding["device"] for binding in bindings), [0, 1, 2, 3])
    launch.text("gen", "x.h5", "--shape=64x512x512", "--chunks=1x512x512", "--compress=gzip:1")
    for words in [
        ["stats", "x.h5", "--decode=gpu"],
        ["median", "x.h5", "--axis=0", "-fo", "r.h5"],
        ["calc", "x - mean(x)", "x=x.h5", "-fo", "r.h5", "--compress=gzip", "--encode=gpu"],
    ]:
        expected = launch.record(*words, "--backend=cpu", *["--decode=cpu", "--encode=cpu"])
        got = launch.record(*words, "--backend=cuda", ranks=4, program=program)
        tap.equal(got["result"], expected["result"], os.getcwd())


tap.main()
