"""Expressions and broadcasting, against NumPy."""

import itertools
from pathlib import Path

import h5py
import numpy as np
from support import batch, expressions, launch, netcdf, oracle, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)


def random_operand(rng, name, shape, whole):
    """Saves an array that an index, or broadcasting, brings to the shape."""
    sides = [side if whole or rng.random() < 0.6 else 1 for side in shape]
    sides = sides if whole else sides[rng.integers(len(sides)) :]
    stored, index, words = [], [], []
    for side in sides if rng.random() < 0.4 else []:
        start, step = int(rng.integers(3)), samples.pick(rng, [1, 1, 2, 3])
        if side == 1 and stored and rng.random() < 0.5:
            index.append(None), words.append("None")
            continue
        (
            stored.append(start + side * step),
            index.append(slice(start, None, step)),
            words.append(f"{start}::{step}"),
        )
        if rng.random() < 0.3:
            stored.append(3), index.append(-2), words.append("-2")
    stored = tuple(stored or sides)
    array = samples.array(rng, stored, kind=samples.pick(rng, ["narrow"] * 4 + ["special", "wide"]))
    array.save(f"{name}.h5", **samples.layout(rng, stored))
    seen = array[tuple(index)]
    return expressions.Term(
        name + (f"[{', '.join(words)}]" if words else ""), seen.operand(), seen.missing()
    )


def random_job(rng):
    """The expression's words, and its result with the shape that it is broadcast to."""
    shape = samples.shape(rng, samples.pick(rng, [50, 3000, 30000]), 1)
    names = [random_operand(rng, name, shape, name == "a") for name in "abc"]
    term = expressions.random(rng, names, int(rng.integers(1, 5)))
    value, missing, wrong = np.broadcast_arrays(term.value, term.missing, term.wrong)
    value = np.where(value != value, np.array(np.nan).astype(value.dtype), value)
    words = [term.text, "a=a.h5", "b=b.h5", "c=c.h5", *samples.resources(rng, least="6M")]
    return (
        words,
        value.astype("u1") if value.dtype == bool else value,
        missing,
        (wrong & ~missing).any(),
    )


@tap.each(range(4))
def random(part):
    """random expressions have NumPy's types and bits, or fail where it would wrap (part {0})"""
    for rng in samples.rounds(120 + part):
        words, value, missing, wraps = random_job(rng)
        for way in batch.some_ways(rng):
            record, message = batch.attempt("calc", *words, "-fo", "r.h5", way=way)
            context = f"{words} on {way}: {message}"
            if wraps or "that marks missing ones" in (message or ""):
                assert not record and (
                    wraps or np.isin(value[~missing], marker(value.dtype)).any()
                ), context
                continue
            assert record, context
            written = netcdf.read("r.h5")
            tap.equal((written.data.dtype, written.data.shape), (value.dtype, value.shape), context)
            assert written.data[~missing].tobytes() == value[~missing].tobytes(), context
            assert written.missing()[missing].all(), context
            figures = {
                "count": int((~missing).sum()),
                "missing": int(missing.sum()),
                "sum": None
                if missing.size and missing.all()
                else oracle.large_sum(value[~missing]),
            }
            tap.equal(shown(record["result"]), shown(figures), context)


def marker(dtype):
    limits = np.iinfo(dtype)
    return [limits.min + 1, limits.min + 2, limits.max, limits.max - 1]


@tap.test
def reduced():
    """reductions of random expressions equal exact fractions, with a mask and along axes"""
    for rng in samples.rounds(100):
        words, value, missing, wraps = random_job(rng)
        if wraps or value.size > 3000 or words[0][0] in "abc" and "(" not in words[0]:
            continue
        name = samples.pick(rng, ["sum", "mean", "min", "max", "std", "count"])
        axes = [d for d in range(value.ndim) if rng.random() < 0.5] or [0]
        mask = rng.random(value.shape[-1:]) < 0.8
        Array(mask).save("mask.h5")
        keep = np.moveaxis(~missing & mask, axes, range(-len(axes), 0))
        moved = np.moveaxis(value, axes, range(-len(axes), 0))
        expected = np.empty(moved.shape[: value.ndim - len(axes)], object)
        for cell in np.ndindex(expected.shape):
            counted = [Array(moved[cell][keep[cell]])]
            least = int(name != "count" and keep[cell].size > 0)
            expected[cell] = oracle.figures(name, counted, min_count=least)[name]
        for way in batch.some_ways(rng):
            record, message = batch.attempt(
                name, "-e", *words, "--where=mask.h5", "--axis", ",".join(map(str, axes)), way=way
            )
            if not record and "a sum does not fit" in message:
                assert max(abs(cell or 0) for cell in np.ravel(expected)) >= 2**63
                continue
            assert record, f"{words}: {message}"
            tap.equal(
                shown(record["result"][name]),
                shown(expected.tolist()),
                f"{name} {words} {axes} on {way}",
            )
            tap.equal(
                record["result"]["excluded"], int((~np.broadcast_to(mask, value.shape)).sum())
            )


def calc(text, *operands, way=THREE):
    batch.run("calc", text, *operands, "-fo", "r.h5", way=way)
    return netcdf.read("r.h5")


@tap.each(
    [
        "2 + 3 * 4 - 6 / 4",
        "-2 ** 2",
        "2 ** -1",
        "2 ** 3 ** 2",
        "-7 // 2",
        "-7 % 3",
        "7.5 % -2",
        "1e3 + .5",
        "0x10 + 1",
        "1 < 2 < 3",
        "3 > 2 > 2",
        "not 1 == 2",
        "1 | 2 & 3",
        "1 + 1 == 2 and 2 != 2 or 1",
        "~5",
        "10 - 2 - 3",
        "2 * (3 + 4)",
        "+3 - -3",
    ]
)
def precedence(text):
    """{0} has Python's value"""
    tap.equal(calc(text).data.item(), eval(text))


@tap.each(
    [
        ("f4", "x - 273.15", "f4"),
        ("f4", "x * sqrt(2)", "f8"),
        ("i2", "x * 2", "i2"),
        ("i2", "x * 2.0", "f8"),
        ("i2", "sqrt(x)", "f4"),
        ("u1", "x / 300", "f8"),
        ("u1", "x > 300", "u1"),
        ("u1", "clip(x, -5, 300)", "u1"),
        ("f4", "where(x > 1, 1, 0)", "i8"),
        ("f4", "x * (x > 1)", "f4"),
        ("i4", "x ** 3", "i4"),
    ]
)
def types(case):
    """for x of {0[0]}, {0[1]} is of {0[2]}"""
    x = np.array([1, 2], case[0])
    Array(x).save("x.h5")
    result = calc(case[1], "x=x.h5").data
    expected = eval(case[1], {**vars(np), "x": x.astype("f8")})
    tap.equal(result.dtype, np.dtype(case[2]))
    assert np.allclose(result, expected)


@tap.test
def truth_values():
    """comparisons add and subtract as the numbers 0 and 1"""
    Array(np.array([0, 1, 2])).save("x.h5")
    tap.equal(calc("(x > 0) + (x > 1)", "x=x.h5").data.tolist(), [0, 1, 2])
    tap.equal(calc("(x > 1) - (x > 0)", "x=x.h5").data.tolist(), [0, -1, 0])


@tap.each(["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def edges(dtype):
    """every operation on the least and greatest {0} is exact, or an error"""
    limits = np.iinfo(dtype)
    values = sorted(
        {limits.min, limits.min + 1, max(limits.min, -1), 0, 1, 2, limits.max - 1, limits.max}
    )
    pairs = list(itertools.product(values, values))
    for symbol in ["+", "-", "*", "//", "%", "**"]:

        def exact(x, y, symbol=symbol):
            if (symbol in "//%" and y == 0) or (
                symbol == "**" and (y < 0 or (abs(x) > 1 and y > 64))
            ):
                return None
            value = eval(f"x {symbol} y")
            return value if limits.min <= value <= limits.max else None

        good = [pair for pair in pairs if exact(*pair) is not None]
        bad = [pair for pair in pairs if exact(*pair) is None]
        Array(np.array(good + bad, dtype)).save("p.h5")
        words = [f"p[:,0] {symbol} p[:,1]", "p=p.h5"]
        tap.equal(
            calc(*words, f"--slice=:{len(good)}").data.tolist(),
            [exact(*pair) for pair in good],
            symbol,
        )
        for index in range(len(good), len(pairs)):
            batch.fails(1, ["p.h5"], "calc", *words, f"--slice={index}", way=batch.Way("cpu"))


@tap.test
def guarded():
    """a fault counts neither in a branch that is not taken, nor where an element is left out"""
    Array(np.array([0, 4, 127], "i1"), {"_FillValue": np.int8(127)}).save("x.h5")
    for way in batch.ways():
        tap.equal(
            batch.run("calc", "where(x != 0, 8 // x, 0) + x", "x=x.h5", way=way)["result"],
            {"count": 2, "missing": 1, "sum": 6},
        )
        result = batch.run("sum", "-e", "8 // x", "--where", "x > 0", "x=x.h5", way=way)["result"]
        tap.equal(result, {"count": 1, "missing": 1, "excluded": 1, "sum": 2})
        batch.fails(1, ["divided by zero"], "sum", "-e", "8 // x", "x=x.h5", "--axis=0", way=way)
        tap.equal(
            batch.run("calc", "where(ismissing(x), -1, x)", "x=x.h5", way=way)["result"]["sum"], 3
        )


def square_grid():
    field = np.arange(18.0).reshape(2, 3, 3)
    variables = {
        "t": ("time lat lon", field, {"units": "K", "long_name": "Air"}),
        "flipped": ("lon lat", field[0].T * 2),
        "lat": ("lat", [10.0, 20, 30]),
        "lon": ("lon", [1.0, 2, 3]),
    }
    netcdf.write("a.nc", variables)
    return field


@tap.test
def by_name():
    """named dimensions are matched by name, also on a square grid"""
    field = square_grid()
    for way in batch.ways():
        tap.equal(
            calc("t * lat", "a.nc", way=way).data.tolist(), (field * [[10], [20], [30]]).tolist()
        )
        tap.equal(
            calc("flipped - t", "a.nc", way=way).data.tolist(), (2 * field[0] - field).tolist()
        )
        record = batch.run(
            "sub", "a.nc:t", "a.nc:flipped", "--slice=time=0", "-fo", "r.h5", way=way
        )
        tap.equal((netcdf.cells("r.h5"), record["warnings"]), ((-field[0]).tolist(), []))
    tap.equal(calc("lat[:, None] * lon", "a.nc").data.shape, (3, 3))
    tap.equal([netcdf.cells("r.h5", name) for name in ("lat", "lon")], [[10, 20, 30], [1, 2, 3]])


@tap.test
def transposed():
    """large arrays whose dimensions are in another order are matched by name in any layout"""
    for rng in samples.rounds(12):
        sides = dict(zip("xyz", samples.shape(rng, 300000, 3)))
        order = list(rng.permutation(list("xyz")))
        a, b = (rng.integers(99, size=[sides[d] for d in dims]) for dims in ("xyz", order))
        layout = {
            name: {"zlib": True, "chunksizes": samples.chunks(rng, data.shape)}
            for name, data in zip("ab", (a, b))
            if rng.random() < 0.6
        }
        netcdf.write("a.nc", {"a": ("x y z", a), "b": (" ".join(order), b)}, layout=layout)
        for way in batch.some_ways(rng):
            assert (
                calc("a - b", "a.nc", way=way).data
                == a - b.transpose([order.index(d) for d in "xyz"])
            ).all(), (sides, order, layout)


@tap.test
def read_once():
    """an input that is named twice, or by its columns, is read once, as is a broadcast one"""
    rng = next(samples.rounds(1))
    v, dark = rng.integers(9, size=(4000, 50, 3)), rng.integers(9, size=50)
    Array(v).save("v.h5", chunks=(100, 50, 3), compression="gzip")
    Array(dark).save("d.h5", compression="gzip")
    for way in batch.ways():
        for text in ("v * v + v", "v[..., 0] ** 2 + v[..., 2] * v[..., 1] - d"):
            record = batch.run("sum", "-e", text, "v=v.h5", "d=d.h5", way=way)
            tap.equal(record["result"]["sum"], eval(text, {"v": v, "d": dark}).sum())
            tap.equal(
                (record["plan"]["chunks_read"], record["bytes"]),
                (40, v.nbytes + dark.nbytes * ("d" in text)),
            )


@tap.test
def large_broadcast():
    """a broadcast operand that is too large to hold is read with each tile"""
    rng = next(samples.rounds(1))
    a, b = rng.integers(9, size=(3, 400, 500)), rng.integers(9, size=(400, 500))
    Array(a).save("a.h5"), Array(b).save("b.h5", chunks=(50, 100), compression="gzip")
    for way in batch.ways():
        assert (calc("a * b", "a=a.h5", "b=b.h5", "--memory=2M", way=way).data == a * b).all()


@tap.test
def numbers():
    """a number is an operand, unless a file has its name; and a file's name may hold ="""
    Array(np.array([1, 2], "f4")).save("a.h5")
    tap.equal(
        [
            batch.run(*words, way=THREE)["result"]["sum"]
            for words in (
                ["sub", "a.h5", "0.5"],
                ["mul", "-2", "a.h5"],
                ["calc", "-a*k", "a=a.h5", "k=3"],
            )
        ],
        [2.0, -6.0, -9.0],
    )
    Path("year=2020").mkdir()
    Array(np.array([10, 20])).save("0.5"), Array(np.array([100, 200])).save("year=2020/a.h5")
    tap.equal(batch.run("add", "0.5", "year=2020/a.h5", way=THREE)["result"]["sum"], 330)


@tap.each(
    [
        ("sqrt(u*u + v*v)", "m s-1"),
        ("hypot(u, v)", "m s-1"),
        ("u**2 + v**2", "m2 s-2"),
        ("u * t", "m s-1 K"),
        ("t - 273.15", None),
        ("u * 3.6", None),
        ("where(t > 0, u, 0)", "m s-1"),
        ("u * (t > 0)", "m s-1"),
        ("log(t)", None),
        ("t > 0", None),
        ("sqrt(t)", None),
        ("-u", "m s-1"),
    ]
)
def units(case):
    """{0[0]} has the units {0[1]}, and no long_name"""
    described = {
        name: ("x", [1.0], {"units": units, "long_name": name, "standard_name": name})
        for name, units in (("u", "m s-1"), ("v", "m s-1"), ("t", "K"))
    }
    attrs = calc(case[0], netcdf.write("a.nc", described)).attrs
    tap.equal(
        [attrs.get(name) for name in ("units", "long_name", "standard_name")], [case[1], None, None]
    )
    tap.equal(calc(case[0], "a.nc", "--units", "a 'b'").attrs["units"], "a 'b'")


@tap.each(
    [
        ("sqrt(t*", ["character 8", "sqrt(t*<HERE>"]),
        ("t ^ 2", ["written **", "t <HERE>^"]),
        ("t 2", ["expected an operator"]),
        ("", ["expected a name"]),
        ("tt + 1", ["unknown name tt", "flipped", "lat"]),
        ("area.nc", ["area.nc, and no such file"]),
        ("sinh(t)", ["unknown function sinh", "tanh"]),
        ("hypot(t)", ["2 arguments"]),
        ("t > 0 & t < 9", ["(a > 0) & (b > 0)"]),
        ("t[0, 0, 0, 0]", ["too many indices"]),
        ("t[2]", ["out of range"]),
        ("t[::0]", ["step"]),
        ("uint8(t) + 300", ["300 does not fit in uint8"]),
        ("t; rm -rf $(x)", ["character 2"]),
    ]
)
def mistakes(case):
    """the expression '{0[0]}' is a usage error that says why"""
    square_grid()
    batch.fails(2, case[1], "calc", case[0], "a.nc", "-o", "r.h5", way=THREE)


@tap.test
def limits():
    """expressions past a limit are refused, and those just within it run"""
    with h5py.File("a.h5", "w") as file:
        for i in range(17):
            file[f"x{i}"] = np.arange(30.0) + i
    for text, phrase in (
        ("x0" + " " * 4096, "4096 characters"),
        ("(" * 65 + "x0" + ")" * 65, "limit of 64"),
        ("-" * 65 + "x0", "limit of 64"),
        ("x0" + "+1" * 600, "limit of 1024"),
        ("x0" + "*x1" * 300, "256 operations"),
        ("+".join(f"x{i}" for i in range(17)), "16 inputs"),
        ("+".join(f"x0[{i}:{i + 2}]" for i in range(17)), "16 arrays"),
    ):
        batch.fails(2, [phrase], "calc", "--", text, "a.h5", way=THREE)
    for way in batch.ways():
        tap.equal(
            calc("+(".join(f"x{i}" for i in range(16)) + ")" * 15, "a.h5", way=way).data[0], 120
        )


@tap.each(
    [
        ("many functions of one", "+".join(f"x*sqrt(row+{k})" for k in range(20))),
        ("many slices of one", "x*(" + "+".join(f"t[{k}]" for k in range(16)) + ")"),
        ("a long sum over two", "x*(" + "+".join(f"t[0]*sqrt(row+{k})" for k in range(40)) + ")"),
    ]
)
def many_small_parts(case):
    """the limit of arrays allows {0[0]} of the broadcast operands"""
    arrays = {"x": np.arange(24.0).reshape(4, 6), "row": np.arange(6.0), "t": np.tri(16, 6)}
    with h5py.File("a.h5", "w") as file:
        file.update(arrays)
    expected = eval(case[1], {**arrays, "sqrt": np.sqrt})
    for way in batch.ways():
        tap.equal(calc(case[1], "a.h5", way=way).data.tolist(), expected.tolist())


@tap.test
def shapes():
    """shapes that do not match are shown with their dimensions, and a cure"""
    square_grid()
    Array(np.ones(2)).save("b.h5")
    batch.fails(
        1, ["2x3x3 (time, lat, lon)", "b.h5:/x is 2", "None"], "mul", "a.nc:t", "b.h5", way=THREE
    )
    netcdf.write("c.nc", {"w": ("lat", [1.0, 2])})
    batch.fails(1, ["2 (lat)", "--sel"], "mul", "a.nc:t", "c.nc", way=THREE)
    netcdf.write("d.nc", {"t": ("x", [1.0])})
    batch.fails(2, ["both a.nc and d.nc", "t=FILE"], "calc", "t", "a.nc", "d.nc", way=THREE)


@tap.test
def signed_words():
    """on a real command line, an expression or a number may start with a minus"""
    Array(np.array([1.0, 2])).save("a.h5")
    tap.equal(
        [
            launch.record(*words)["result"]["sum"]
            for words in (["calc", "-x**2", "a.h5", "-q"], ["add", "-1e1", "a.h5"])
        ],
        [-5.0, -17.0],
    )


@tap.test
def complements():
    """~ of an integer is refused as a condition, since it is true of 0 and 1 alike"""
    Array(np.array([0, 1, 1], "u1")).save("m.h5")
    for words in [
        ["count", "m.h5", "--where=~m"],
        ["count", "m.h5", "--where=~m & ~m"],
        ["count", "m.h5", "--where=(m > 1) | ~m"],
        ["calc", "where(~m, 1, 2)"],
        ["calc", "m and ~m"],
    ]:
        batch.fails(2, ["write not x"], *words, "m=m.h5", way=THREE)
    for mask in ("not m", "~m & 1", "~bool(m)"):
        record = batch.run("count", "m.h5", f"--where={mask}", "m=m.h5", way=THREE)
        tap.equal(record["result"]["count"], 1, mask)


tap.main()
