"""--each and --resume."""

import os
import shutil
from pathlib import Path

import numpy as np
from support import batch, launch, netcdf, tap

THREE = batch.Way(ranks=3)


def write(count):
    os.mkdir("raw")
    fields = {
        f"f{i}.nc": np.arange(400 * (i + 1) * 100, dtype="f4").reshape(-1, 100) + i
        for i in range(count)
    }
    for name, data in fields.items():
        netcdf.write(f"raw/{name}", {"t": ("y x", data)}, layout={"t": {"zlib": True}})
    return fields


@tap.each([2, 11])
def any_job(count):
    """each of {0} files gets its own output, whatever the job and the ranks"""
    fields = write(count)
    netcdf.write("row.nc", {"w": ("x", np.arange(100, dtype="f4"))})
    for way in batch.ways():
        for words, oracle in (
            (["copy", *(f"raw/{name}" for name in fields), "--compress=gzip"], lambda t: t),
            (["max", "raw/*.nc:t", "--axis=y"], lambda t: t.max(0)),
            (["calc", "w - a", "row.nc", "a=raw/*.nc"], lambda t: np.arange(100) - t),
        ):
            record = batch.run(*words, "--each", "--threads=4", "-fo", "out", way=way)
            tap.equal(
                (record["result"]["files"], sorted(os.listdir("out"))), (count, sorted(fields))
            )
            for name, data in fields.items():
                assert np.array_equal(
                    netcdf.read(f"out/{name}", "result" if "calc" in words else "t").data,
                    oracle(data),
                ), (words, name)


@tap.test
def resumed():
    """finished files stay after a failure, and --resume does only the rest"""
    fields = write(5)
    whole = Path("raw/f0.nc").read_bytes()
    Path("raw/f0.nc").write_bytes(whole[:-999])
    words = ["copy", "raw/*.nc", "--each", "-o", "out/"]
    launch.check_failure(launch.execute(launch.command(*words, "--threads=2")), 1, "f0.nc")
    tap.equal(sorted(os.listdir("out")), sorted(fields)[1:])
    Path("raw/f0.nc").write_bytes(whole)
    batch.fails(1, ["--resume"], *words, way=THREE)
    result = batch.run(*words, "--resume", way=THREE)["result"]
    tap.equal(
        (result["files"], result["passed_over"], sorted(os.listdir("out"))), (1, 4, sorted(fields))
    )
    tap.equal(batch.run(*words, "--resume", way=THREE)["result"]["files"], 0)


@tap.test
def refusals():
    """no input is replaced, and two of one name are refused, before any work"""
    write(2)
    shutil.copytree("raw", "more")
    os.symlink("raw", "link")
    for folder in ("raw", "link/"):
        batch.fails(1, ["also an input"], "copy", "raw/*.nc", "--each", "-fo", folder, way=THREE)
    batch.fails(
        1, ["also an input"], "sub", "raw/*.nc", "more/f1.nc", "--each", "-fo", "more", way=THREE
    )
    batch.fails(2, ["one name"], "copy", "[mr]*/f0.nc", "--each", "-o", "out", way=THREE)
    batch.fails(2, ["one series"], "sub", "raw/*.nc", "more/*.nc", "--each", "-o", "out", way=THREE)
    batch.fails(2, ["-o"], "sum", "raw/*.nc", "--each")
    batch.fails(2, ["--each"], "copy", "raw/*.nc", "--resume", "-o", "out")
    batch.fails(1, ["folder"], "copy", "raw/*.nc", "--each", "-o", "raw/f0.nc", way=THREE)


tap.main()
