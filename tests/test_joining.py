"""What a series is joined by, what it refuses, and how its files are named."""

from pathlib import Path

import h5py
import numpy as np
from support import batch, launch, netcdf, tap
from support.netcdf import days, write

THREE = batch.Way(ranks=3)


def total(*words):
    return batch.run("sum", *words, way=THREE)["result"]["sum"]


def plain(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


@tap.test
def shared_time():
    """a time that two files give from other epochs, in other units, is one time"""
    write(
        "a.nc",
        {"t": ("time", [1, 2]), "time": ("time", [4, 5], {"units": "hours since 2010-01-01"})},
    )
    write(
        "b.nc", {"t": ("time", [4, 8]), "time": days(40177 + np.array([5, 6]) / 24, "1900-01-01")}
    )
    batch.fails(1, ["2010-01-01T05", "--overlap"], "sum", "?.nc:t", way=THREE)
    tap.equal([total("?.nc:t", f"--overlap={which}") for which in ("first", "last")], [11, 13])


@tap.test
def one_type():
    """a series has one type, whichever of its files are selected"""
    write("a.nc", {"t": ("time", np.float32([3])), "time": days([0])})
    write("b.nc", {"t": ("time", np.float64([3])), "time": days([1])})
    tap.equal(total("-e", "t / 7", "?.nc", "--slice=time=0"), 3 / 7)


@tap.test
def companions():
    """what an expression names is joined as the data is; a fixed field must be the same in all"""
    for day in range(3):
        variables = {
            "t": ("time n", [[1.0, 10]], {"coordinates": "height"}),
            "height": ("time n", [[0, day]]),
            "area": ("n", [2.0, 3]),
        }
        write(f"{2 - day}.nc", {**variables, "time": days([day])})
    tap.equal(total("?.nc:t", "--where=height < 1", "--axis=n"), [11, 1, 1])
    tap.equal([total("?.nc:area"), total("?.nc:t", "--weights=area")], [5, 96])
    assert "3 files that each have this one copy" in launch.text("sum", "?.nc:area")
    with h5py.File("1.nc", "r+") as file:
        file["area"][0] = 7
    tap.equal(total("?.nc:t", "--weights=area"), 101)
    write("3.nc", {"t": ("time n", np.ones((2, 2))), "area": ("n", [1.0, 1]), "time": days([3, 4])})
    write("4.nc", {"t": ("time n", np.ones((2, 2))), "area": ("n", [1.0, 2]), "time": days([5, 6])})
    batch.fails(1, ["area", "not the same"], "sum", "[34].nc:t", "--weights=area", way=THREE)


@tap.each([["--keep-dims"], [], ["--by=time.year"]])
def earlier_output(options):
    """a mean with {0} that has come to match the pattern is refused"""
    for month in range(3):
        write(
            f"t_{month}.nc", {"t": ("time", [1.0, 2]), "time": days([30 * month, 30 * month + 7])}
        )
    batch.run("mean", "t_*.nc:t", "--axis=time", *options, "-o", "t_mean.nc:/t")
    batch.fails(1, ["t_mean.nc"], "sum", "t_*.nc:t", way=THREE)


@tap.test
def renamed_time():
    """files may call their time by different names"""
    write("b.nc", {"t": ("time", [1]), "time": days([0])})
    write(
        "a.nc", {"t": ("valid", [2]), "valid": ("valid", [24], {"units": "hours since 2000-01-01"})}
    )
    batch.run("calc", "t", "?.nc", "-o", "out.h5", way=THREE)
    tap.equal(netcdf.cells("out.h5"), [1, 2])


@tap.test
def events():
    """lists of events are joined as they lie, though their times overlap"""
    for name, times in (("a.nc", [5, 1, 5]), ("b.nc", [3, 5])):
        when = ("event", times, {"units": "seconds since 2000-01-01"})
        write(name, {"energy": ("event", [1] * len(times), {"coordinates": "when"}), "when": when})
    tap.equal(total("?.nc:energy"), 5)


@tap.test
def absent():
    """--skip-absent passes over files without the dataset, and the record counts them"""
    plain("p.0.h5", gas=[1]), plain("p.1.h5", gas=[1], stars=[2, 3]), plain("p.2.h5", stars=[4])
    batch.fails(1, ["p.0.h5", "--skip-absent"], "sum", "p.*.h5:stars", way=THREE)
    record = batch.run("sum", "p.*.h5:stars", "--skip-absent", way=THREE)
    tap.equal((record["result"]["sum"], record["inputs"][0]["skipped_files"]), (9, 1))
    batch.fails(1, ["no file has"], "sum", "p.*.h5:dust", "--skip-absent", way=THREE)


@tap.test
def numbered():
    """the text says how files without times were joined, and a number that is left out warns"""
    plain("snap.0.h5", x=[[1]]), plain("snap.2.h5", x=[[2]])
    done = launch.execute(launch.command("sum", "snap.*.h5", "--quiet"))
    assert "2 files joined along axis 0; --stack" in done.stdout, done.stdout
    assert "snap.0.h5" in launch.messages(done)[0] and "warning" in launch.messages(done)[0]
    plain("snap.1.h5", x=[[4]])
    tap.equal(batch.run("sum", "snap.*.h5")["warnings"], [])


@tap.test
def datasets_by_pattern():
    """a pattern in the dataset's path joins those it matches in natural order, through links"""
    plain("far.h5", frames=[[3, 4]])
    plain(
        "m.h5",
        **{"e/data_2": [[1, 2]], "e/data_10": h5py.ExternalLink("far.h5", "frames"), "e/n": 9},
    )
    tap.equal(total("m.h5:/e/data_*", "--axis=1"), [3, 7])
    Path("far.h5").unlink()
    batch.fails(1, ["data_10", "far.h5"], "sum", "m.h5:/e/data_*", way=THREE)


@tap.each(
    [
        b"a.h5\r\nb c.h5\r\n",
        b"a.h5\rb c.h5",
        b"a.h5\0b c.h5\0",
        b" a.h5\t\n\nb c.h5 \n",
        b"\xef\xbb\xbfa.h5\n'b c.h5'\n",
    ]
)
def lists(text):
    """the list {0!r} names two files"""
    plain("a.h5", x=[1]), plain("b c.h5", x=[2])
    Path("list").write_bytes(text)
    tap.equal(total("@list:x"), 3)


@tap.test
def listed_twice():
    """a file that a list names twice, under any name, is refused"""
    plain("a.h5", x=[1])
    Path("link.h5").symlink_to("a.h5")
    Path("list").write_text("a.h5\nlink.h5\n")
    batch.fails(1, ["a.h5", "twice"], "sum", "@list:x", way=THREE)


@tap.test
def list_from_pipe():
    """a list on standard input serves every variable of --vars"""
    plain("a.h5", x=[1], y=[10]), plain("b.h5", x=[2], y=[20])
    script = f"printf 'a.h5\\nb.h5\\n' | {launch.CUDIST} sum @/dev/stdin --vars all"
    rows = dict(line.split(None, 1) for line in launch.output(["sh", "-c", script]).splitlines())
    tap.equal((rows["x.sum"], rows["y.sum"]), ("3", "30"))


@tap.test
def stacked_periods():
    """members of unequal length are stacked where --sel picks a period that all have"""
    write("m1.nc", {"t": ("time", [1, 2, 4]), "time": days([0, 1, 2])})
    write("m2.nc", {"t": ("time", [20, 40, 80, 160]), "time": days([1, 2, 3, 4])})
    words = ["m?.nc:t", "--stack=member", "--axis=member"]
    batch.fails(1, ["--sel"], "sum", *words, way=THREE)
    tap.equal(total(*words, "--sel=time=2000-01-02:2000-01-03"), [22, 44])
    batch.fails(1, ["--sel"], "sum", *words, "--sel=time=2000-01-02:2000-01-04", way=THREE)


@tap.test
def short_record():
    """a climatology is looked up for a record that has only some of its months"""
    write(
        "c.nc",
        {"t": ("time", np.arange(12)), "time": days(15 + 30.5 * np.arange(12), "1981-01-01")},
    )
    write("a.nc", {"t": ("time", [100, 200]), "time": days([100, 200])})
    for operands, cells in ((["a.nc:t", "c.nc:t"], [97, 194]), (["c.nc:t", "a.nc:t"], [-97, -194])):
        batch.run("sub", *operands, "--by=time.month", "-fo", "r.nc", way=THREE)
        tap.equal(netcdf.cells("r.nc"), cells)


tap.main()
