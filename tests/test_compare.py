"""compare, against Python's integers and fractions."""

import math
from fractions import Fraction

import h5py
import numpy as np
from support import batch, launch, netcdf, oracle, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)


def distance(x, y):
    """Between integers it is exact, and otherwise rounded once."""
    if math.isinf(x) or math.isinf(y):
        return 0.0 if x == y else math.inf
    return abs(x - y) if type(x) is type(y) else oracle.nearest(abs(Fraction(x) - Fraction(y)))


def pair_figures(pairs):
    if not pairs:
        return dict.fromkeys(["bias", "rmse", "correlation"])
    n, (xs, ys) = len(pairs), ([Fraction(v) for v in side] for side in zip(*pairs))

    def covariance(a, b):
        return n * sum(x * y for x, y in zip(a, b)) - sum(a) * sum(b)

    above, below = covariance(xs, ys), covariance(xs, xs) * covariance(ys, ys)
    return {
        "bias": oracle.nearest((sum(xs) - sum(ys)) / n),
        "rmse": oracle.root(sum((x - y) ** 2 for x, y in zip(xs, ys)) / n),
        "correlation": oracle.root(above**2 / below) * (-1 if above < 0 else 1) if below else None,
    }


def expected_of(a, b, atol, rtol):
    result = {"count": a.data.size, "different": 0, "nan_mismatches": 0, "missing_mismatches": 0}
    result["both_missing"] = 0
    result.update(first_at=None, max_abs=0.0, max_abs_at=None, max_rel=0.0, max_rel_at=None)
    sides = [
        np.ravel(side).tolist() for array in (a, b) for side in (array.operand(), array.missing())
    ]
    pairs = []
    for index, x, x_gone, y, y_gone in zip(np.ndindex(a.data.shape), *sides):
        numbers = [not x_gone and x == x, not y_gone and y == y]
        differs = numbers[0] != numbers[1]
        result["missing_mismatches" if x_gone or y_gone else "nan_mismatches"] += differs
        result["both_missing"] += not any(numbers)
        if all(numbers):
            absolute, finite = distance(x, y), math.isfinite(x) and math.isfinite(y)
            differs = absolute > atol + rtol * abs(y) if finite else x != y
            relative = np.float64(absolute) / float(abs(y)) if absolute and finite else absolute
            pairs += [(x, y)] * finite
            for key, value in (("max_abs", float(absolute)), ("max_rel", float(relative))):
                if value > result[key]:
                    result[key], result[f"{key}_at"] = value, list(index)
        result["different"] += differs
        if differs and result["first_at"] is None:
            result["first_at"] = list(index)
    return {"equal": not result["different"], **result, **pair_figures(pairs)}


def second_run(rng, a):
    """The same, nearly the same, or unrelated."""
    kind, shape = rng.random(), a.data.shape
    if kind < 0.3:
        return samples.tied(rng, shape)
    data, changed = a.data.copy(), rng.random(shape) < samples.pick(rng, [0, 0.001, 0.3])
    if kind < 0.6:
        data[changed] = samples.elements(rng, data.dtype.name, shape)[changed]
    else:
        data.view(f"{data.dtype.byteorder}u{data.itemsize}")[changed] ^= 1
    return Array(data, a.attrs)


@tap.test
def random():
    """every figure is exact for any types, layouts and tolerances, with NaN and missing values"""
    for rng in samples.rounds(130):
        shape = samples.shape(rng, samples.pick(rng, [12, 1500, 9000]))
        a = samples.tied(rng, shape)
        b = second_run(rng, a)
        atol, rtol = samples.pick(rng, [0, 0, 1, 0.25]), samples.pick(rng, [0, 0, 1e-7, 0.5])
        operands = [
            f"{x.save(name, **samples.layout(rng, shape))}:x"
            for name, x in (("a.h5", a), ("b.h5", b))
        ]
        options = [f"--atol={atol}", f"--rtol={rtol}", *samples.resources(rng)]
        expected = shown(expected_of(a, b, atol, rtol))
        for way in batch.some_ways(rng):
            result = batch.compare(*operands, *options, way=way)["result"]
            tap.equal(
                shown(result), expected, f"{a.data.dtype} {b.data.dtype} {shape} {options} on {way}"
            )


@tap.each(
    [
        (np.int64([2**63 - 1]), np.int64([2**63 - 2]), 1),
        (np.uint64([2**64 - 1]), np.int64([-1]), 2.0**64),
        (np.int64([2**53 + 1]), np.float64([2**53]), 1),
        (np.int64([2**60 + 128]), np.float64([-1e-300]), 2**60 + 256),
        (np.float64([0.0]), np.float32([-0.0]), 0),
        (
            np.float64([1.5 * 2.0**971]),
            np.finfo("f8").max[None],
            np.finfo("f8").max - 1.5 * 2.0**971,
        ),
        (np.int64([2**63 - 1]), np.finfo("f8").min[None], np.finfo("f8").max),
    ]
)
def exact(case):
    """{0[0]} and {0[1]} are {0[2]} apart"""
    Array(case[0]).save("a.h5"), Array(case[1]).save("b.h5")
    for way in batch.ways():
        result = batch.compare("a.h5:x", "b.h5:x", way=way)["result"]
        tap.equal((result["max_abs"], result["first_at"]), (case[2], [0] if case[2] else None))


@tap.test
def one_ulp():
    """one ulp in one of 2^32 + 1 elements is found, with its index"""
    count = 2**32 + 1
    for name, last in (("a.h5", 1), ("b.h5", np.nextafter(np.float32(1), np.float32(2)))):
        with h5py.File(name, "w") as file:
            file.create_dataset("x", (count,), "f4", chunks=(2**20,), fillvalue=1)[-1] = last
    result = batch.compare("a.h5:x", "b.h5:x", way=THREE)["result"]
    tap.equal(
        [result[key] for key in ("count", "different", "first_at", "max_abs")],
        [count, 1, [2**32], 2.0**-23],
    )


def run_file(path, change=lambda u: None, **more):
    u = np.arange(12, dtype="f4").reshape(3, 4)
    change(u)
    variables = {
        "u": ("time x", u, {"_FillValue": np.float32(np.nan), "units": "m/s"}),
        "time": netcdf.days(range(3)),
        "x": ("x", [0.5, 1.5, 2.5, 3.5]),
    }
    return netcdf.write(path, {**variables, **more})


def blow_up(u):
    u[1, 2], u[2, 3] = np.nan, 12


@tap.test
def text():
    """the text says what differs, by how much and where, and the status is 3 on any ranks"""
    run_file("a.nc"), run_file("b.nc", blow_up)
    for operands in (["a.nc:u", "b.nc:u"], ["a.nc", "b.nc"]):
        done = launch.execute(launch.command("compare", *operands, ranks=2))
        tap.equal((done.returncode, launch.messages(done)), (3, []))
        assert "[1,2] time=2000-01-02 x=2.5: 6.0 against missing\n" in done.stdout, done.stdout
        assert "[2,3] time=2000-01-03 x=3.5: 11.0 against 12.0\n" in done.stdout, done.stdout
    assert "2 of 12 differ" in done.stdout
    assert "equal" in launch.text("compare", "a.nc", "a.nc")


@tap.test
def files():
    """whole files are compared by name, and one dataset more or another shape is a difference"""
    run_file("a.nc", old=("x", [1] * 4), grown=("n", [1, 2]), label=("x", list("abcd")))
    run_file("b.nc", blow_up, new=("x", [1] * 4), grown=("n", [1, 2, 3]))
    record = batch.compare("a.nc", "b.nc", way=THREE)
    tap.equal(
        {entry["dataset"]: entry.get("reason", entry["different"]) for entry in record["datasets"]},
        {
            "/u": 2,
            "/time": 0,
            "/x": 0,
            "/old": "only in a.nc",
            "/label": "only in a.nc",
            "/new": "only in b.nc",
            "/grown": "the shapes differ: 2 and 3",
        },
    )
    counts = {"count": 19, "different": 2, "nan_mismatches": 0, "missing_mismatches": 1}
    tap.equal(record["result"], {"equal": False, **counts, "both_missing": 0, "attributes": 2})
    listed = batch.compare("a.nc", "b.nc", "--vars=all")["datasets"]
    tap.equal({entry["dataset"] for entry in listed}, {"/u", "/old", "/new", "/grown", "/label"})
    batch.fails(2, ["--vars"], "compare", "a.nc", "b.nc", "--sel=x=0:2")
    batch.fails(1, ["no elements"], "compare", "a.nc:u", "b.nc:u", "--where=x > 9", way=THREE)
    assert batch.compare("a.nc", "b.nc", "--vars=time,x")["result"]["equal"]
    assert batch.compare("a.nc", "b.nc", "--vars=u", "--sel=x=0:2")["result"]["equal"]
    batch.fails(1, ["a.nc", "no such dataset"], "compare", "a.nc", "b.nc", "--vars=w")
    batch.fails(1, ["c.nc"], "compare", "a.nc", "c.nc", way=THREE)


@tap.test
def compounds():
    """compounds are compared field by field"""
    for name, last in (("a.h5", 2), ("b.h5", 3)):
        with h5py.File(name, "w") as file:
            file["psi"] = np.array([1j, 1 + last * 1j])
            file["table"] = np.array([(1, b"x")], [("id", "i4"), ("name", "S3")])
    record = batch.compare("a.h5", "b.h5", way=THREE)
    found = {entry["dataset"]: entry["different"] for entry in record["datasets"]}
    tap.equal(found, {"/psi.r": 0, "/psi.i": 1, "/table.id": 0, "/table.name": 0})


@tap.test
def meaning():
    """dates are compared as instants, and named dimensions in any order"""
    data = np.arange(6).reshape(3, 2)
    hours = ("time", [24, 48, 72], {"units": "hours since 1999-12-31"})
    netcdf.write("a.nc", {"u": ("time x", data), "time": netcdf.days(range(3))})
    netcdf.write("b.nc", {"u": ("x time", data.T), "time": hours})
    netcdf.write("c.nc", {"u": ("time x", data), "time": netcdf.days(range(3), "2001-01-01")})
    for way in batch.ways():
        for names in (["a.nc", "b.nc"], ["b.nc", "a.nc"]):
            record = batch.compare(*names, way=way)
            tap.equal((record["result"]["equal"], record["warnings"]), (True, []))
        tap.equal(batch.compare("a.nc:time", "c.nc:time", way=way)["result"]["bias"], -366)


@tap.each(
    [((3,), (1,)), ((2, 3), (3,)), ((2, 3), (3, 2)), ((1, 3), (3,)), ((), (1,)), ((0,), (1,))]
)
def shapes(case):
    """the shapes {0[0]} and {0[1]} differ, and are not broadcast"""
    Array(np.ones(case[0])).save("a.h5"), Array(np.ones(case[1])).save("b.h5")
    assert "shapes differ" in batch.compare("a.h5:x", "b.h5:x", way=THREE)["result"]["reason"]


@tap.test
def everything_else():
    """it takes expressions, numbers, masks, selections and series"""
    run_file("a.nc"), run_file("b.nc", blow_up)
    for step in range(3):
        batch.run("add", "b.nc:u", "0", f"--slice={step}:{step + 1}", "-o", f"s{step}.nc:/u")
    for way in batch.ways():
        for words, count, different, first in (
            (["-e", "2 * a", "-e", "b + b", "a=a.nc:u", "b=b.nc:u"], 12, 2, [1, 2]),
            (["a.nc:u", "-e", "2 * b", "b=a.nc:u", "--rtol=0.6"], 12, 0, None),
            (["b=a.nc:u", "-e", "2 * b", "a.nc:u", "--rtol=0.6"], 12, 11, [0, 1]),
            (["a.nc:u", "b.nc:u", "--where=x > 3"], 3, 1, [2, 3]),
            (["a.nc:u", "b.nc:u", "--slice=2,1:"], 3, 1, [2, 3]),
            (["a.nc:u", "0", "--atol=9"], 12, 2, [2, 2]),
            (["a.nc:u", "s?.nc:u"], 12, 2, [1, 2]),
        ):
            result = batch.compare(*words, way=way)["result"]
            tap.equal(
                [result[key] for key in ("count", "different", "first_at")],
                [count, different, first],
                words,
            )
    assert batch.compare("b.nc", "s?.nc", "--exclude=u@units")["result"]["equal"]
    assert "shapes differ" in batch.compare("-e", "x + 0", "a.nc:u")["result"]["reason"]
    batch.fails(2, ["--atol"], "compare", "a.nc", "b.nc", "--atol=-1")


tap.main()
