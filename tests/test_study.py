"""scale and report."""

import csv
import io
import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
from support import batch, launch, oracle, samples, tap
from support.oracle import Array

AWKWARD = "=it's \"a\" `touch x` @x_1^2 \\ <&>, é'.h5"
ALL = batch.Way(ranks=8)


def job(ranks, seconds, **changes):
    return {
        "schema": 1,
        "command": "sum",
        "ranks": ranks,
        "nodes": 1,
        "backend": "cpu",
        "inputs": [{"file": "a.h5", "dataset": "/x", "dtype": "float64", "shape": [10**9]}],
        "result": {"count": 10**9, "missing": 0, "sum": 2**70 + 1},
        "bytes": 8 * 10**9,
        "seconds": {"work": seconds},
        **changes,
    }


def save(*records, path="runs.json"):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def column(record, key):
    return [p[key] if p[key] is None else round(p[key], 9) for p in record["points"]]


def need_gnuplot():
    if not shutil.which("gnuplot"):
        raise tap.Skip("gnuplot is not installed")


@tap.test
def amdahl():
    """times that follow Amdahl's law give back its serial fraction"""
    record = batch.run("report", save(*(job(p, 2 + 8 / p) for p in (4, 1, 8, 2))))
    tap.equal(column(record, "ranks"), [1, 2, 4, 8])
    tap.equal(column(record, "speedup"), [round(10 / t, 9) for t in (10, 6, 4, 3)])
    tap.equal(column(record, "efficiency"), [round(10 / t, 9) for t in (10, 12, 16, 24)])
    tap.equal(column(record, "serial_fraction"), [None, 0.2, 0.2, 0.2])
    tap.equal(record["points"][0]["result"]["sum"], 2**70 + 1)


@tap.test
def medians():
    """repeats give a median and a spread, and the smallest count is the base"""
    runs = [job(4, t) for t in (9, 8, 100)] + [job(16, t) for t in (2, 4)]
    record = batch.run("report", save(*runs))
    tap.equal(column(record, "seconds"), [9, 3])
    tap.equal(column(record, "efficiency"), [1, 0.75])
    tap.equal(column(record, "spread"), [10.2222, 0.666667])
    again = batch.run("report", save(record, path="again.json"))
    tap.equal(again["points"], record["points"])


@tap.test
def weak_records():
    """weak efficiency is the ratio of times, and needs equal bytes per rank"""
    inputs = [[{"file": f"{p}.h5", "dtype": "float64", "shape": [p]}] for p in range(5)]
    runs = [
        job(p, t, bytes=p * 800, inputs=inputs[p], result={"sum": p}) for p, t in ((1, 4), (4, 5))
    ]
    record = batch.run("report", "--weak", save(*runs))
    tap.equal((column(record, "efficiency"), column(record, "speedup")), ([1, 0.8], [1, 3.2]))
    batch.fails(1, ["--weak"], "report", "runs.json")
    batch.fails(1, ["bytes per rank"], "report", "--weak", save(job(1, 1), job(2, 1)))


@tap.each(
    [
        ({"command": "mean"}, "command"),
        ({"backend": "cuda"}, "back end"),
        ({"options": {"axis": [0]}}, "options"),
        ({"inputs": []}, "inputs"),
        ({"result": {"count": 10**9, "missing": 0, "sum": 2**70 + 2}}, "results differ"),
        ({"seconds": {"work": 0}}, "time"),
        ({"ranks": "many"}, "ranks"),
        ({"schema": 2}, "schema"),
    ]
)
def refused(case):
    """a second record with {0[0]} is refused"""
    save(job(1, 1), {**job(2, 1), **case[0]})
    batch.fails(1, ["runs.json:2", case[1]], "report", "runs.json")


@tap.test
def damaged():
    """damage is named by file and line"""
    whole = json.dumps(job(1, 1))
    for rest in (whole[:-9], whole[:-9] + "\n" + whole, whole[9:], "\0"):
        Path("runs.json").write_text(f"{whole}\n\n{rest}\n")
        batch.fails(1, ["runs.json:3"], "report", "runs.json")
    batch.fails(1, ["no record"], "report", save())


@tap.test
def as_saved():
    """records may be indented, listed, or in a log, with CRLF and a byte order mark"""
    one, two = json.dumps(job(1, 2), indent=2), json.dumps([job(2, 1)])
    text = f"\ufeffprogress: 5% done\n{one}\ncudist: warning: so\n{two}"
    Path("log").write_text(text, "utf-8", newline="\r\n")
    tap.equal(column(batch.run("report", "log"), "speedup"), [1, 2])


@tap.test
def formats():
    """CSV and Extra-P carry the times, and a name stays text"""
    inputs = [{"file": AWKWARD, "dataset": "/x\n"}]
    save(job(1, 2.5, inputs=inputs), job(2, 1.25, inputs=inputs))
    rows = list(csv.DictReader(io.StringIO(launch.text("report", "runs.json", "--format", "csv"))))
    tap.equal(
        [(r["input"], r["speedup"]) for r in rows],
        [(f"'{AWKWARD}:/x\n", s) for s in ("1.0", "2.0")],
    )
    lines = launch.text("report", "runs.json", "--format", "extrap").splitlines()
    tap.equal(
        json.loads(lines[1]),
        {"params": {"p": 2}, "callpath": "sum", "metric": "time", "value": 1.25},
    )


@tap.test
def plots():
    """the three kinds of plot are drawn, with a name as text, and replace only with --force"""
    need_gnuplot()
    inputs = [{"file": AWKWARD, "dataset": "/x\n!touch y"}]
    save(job(1, 2, inputs=inputs), job(3, 1, inputs=inputs))
    for name, magic in (("`s`'.svg", b"<?xml"), ("|s.png", b"\x89PNG"), ("s.pdf", b"%PDF")):
        launch.text("report", "runs.json", "--plot", name)
        assert Path(name).read_bytes().startswith(magic)
    assert AWKWARD in "".join(ElementTree.parse("`s`'.svg").getroot().itertext())
    tap.equal(len(os.listdir()), 4)
    batch.fails(1, ["--force"], "report", "runs.json", "--plot", "s.pdf")
    batch.run("report", save(job(1, 1)), "--plot", "s.pdf", "--force")


@tap.test
def labels_fit():
    """every label of an SVG plot is anchored well inside the picture"""
    need_gnuplot()
    for last in (8, 1024):
        launch.text("report", save(job(1, 2), job(last, 2 / last)), "--plot", "s.svg", "--force")
        picture = ElementTree.parse("s.svg").getroot()
        labels = picture.findall(".//{*}text/..[@transform]")
        assert len(labels) > 10
        for label in labels:
            x, y = map(float, re.match(r"translate\((.*),(.*?)\)", label.get("transform")).groups())
            size = float(label.get("font-size"))
            assert size * 0.8 <= x <= float(picture.get("width")), label[0].text
            assert size * 0.8 <= y <= float(picture.get("height")) - size / 4, label[0].text


@tap.test
def early_refusals():
    """a study that cannot be done is refused before it starts"""
    batch.fails(2, [".svg"], "scale", "--plot", "s.gif", "--", "sum", "absent.h5")
    batch.fails(2, ["-np 9"], "scale", "--ranks", "1,9", "--", "sum", "absent.h5", way=ALL)
    batch.fails(2, ["ls"], "scale", "--", "ls", "absent.h5")
    batch.fails(1, ["absent.h5"], "scale", "--", "sum", "absent.h5", way=ALL)
    argv = launch.command("scale", "--plot", "s.svg", "sum", "absent.h5")
    launch.check_failure(launch.execute(argv, env={"PATH": "/absent"}), 1, "gnuplot")


@tap.test
def strong():
    """mpirun -np 8 cudist scale gives exact results at 1, 2, 4 and 8 ranks"""
    data = samples.elements(next(samples.rounds(1)), "f8", (300, 1000), "wide")
    Array(data).save("a.h5")
    plot = ["--plot", "s.svg"] if shutil.which("gnuplot") else []
    record = launch.record(
        "scale", "--repeat", 2, *plot, "--", "sum", "a.h5", "--threads=9", ranks=8
    )
    tap.equal(column(record, "ranks"), [1, 2, 4, 8])
    for point in record["points"]:
        tap.equal(
            (float(point["result"]["sum"]), len(point["samples"])), (oracle.large_sum(data), 2)
        )
    assert not plot or os.path.getsize("s.svg")
    crowded = len(os.sched_getaffinity(0)) < 72
    tap.equal(any("shared cores" in warning for warning in record["warnings"]), crowded)


@tap.test
def digests():
    """a study with -o compares the elements that it writes, and keeps one output"""
    data, found = np.arange(60000.0).reshape(300, 200), []
    for array in (data, data[:, ::-1]):
        Array(array).save("a.h5")
        record = batch.run(
            "scale", "--repeat=1", "--", "sum", "a.h5", "--axis=0", "-fo", "c.h5", way=ALL
        )
        found.append({point["digest"] for point in record["points"]})
        with h5py.File("c.h5") as file:
            assert np.array_equal(file["result"], array.sum(0))
    assert len(found[0]) == len(found[1]) == 1 and found[0] != found[1]
    tap.equal(sorted(os.listdir()), ["a.h5", "c.h5"])
    save(job(1, 1, digest="1"), job(2, 1, digest="2"))
    batch.fails(1, ["results differ"], "report", "runs.json")


@tap.test
def weak():
    """a weak study reads a share of the input per rank"""
    data = np.arange(8000).reshape(800, 10)
    Array(data).save("a.h5")
    record = batch.run("scale", "--weak", "--repeat=1", "--", "sum", "a.h5", way=ALL)
    most = record["points"][-1]["ranks"]
    for point in record["points"]:
        tap.equal(point["result"]["sum"], data[: 800 // most * point["ranks"]].sum())


@tap.test
def cold():
    """--cold reads from storage, or says that it could not"""
    Array(np.ones(1 << 20)).save("a.h5")
    assert batch.run("scale", "--", "sum", "a.h5")["points"][0]["from_cache"]
    record = batch.run("scale", "--cold", "--repeat=1", "--", "sum", "a.h5")
    warned = any("--cold" in warning for warning in record["warnings"])
    tap.equal(record["points"][0]["from_cache"], warned)
    if launch.output(["stat", "-fc%T", "."]).startswith(("ext", "xfs")):
        assert not warned


tap.main()
