"""Reductions along axes against exact rational arithmetic."""

import h5py
import numpy as np
from support import batch, oracle, samples, tap
from support.oracle import Array, shown

COMMANDS = ["sum", "mean", "min", "max", "var", "std", "count", "stats", "dot"]
INF, NAN, TINY, HUGE = np.inf, np.nan, 5e-324, 1.7976931348623157e308


def written_cells(path, name="result"):
    with h5py.File(path) as file:
        result = Array(np.asarray(file[name][()]), dict(file[name].attrs))
    return np.where(result.missing(), None, result.data.astype(object))


def as_written(cells, path, name):
    """A file whose marker is NaN cannot tell a NaN from a missing cell."""
    with h5py.File(path) as file:
        marker = file[name].attrs.get("_FillValue", 0)
    return np.where(cells != cells, None, cells) if marker != marker else cells


def check(name, arrays, axes, options, ways, to_file, **terms):
    """The arrays are in a.h5 and b.h5."""
    reduced = [axis % arrays[0].data.ndim for axis in axes]
    expected = oracle.along(name, arrays, reduced, **terms)
    if "--keep-dims" in options:
        expected = {key: np.expand_dims(cells, reduced) for key, cells in expected.items()}
    arguments = [name, *["a.h5", "b.h5"][: len(arrays)], "--axis=" + ",".join(map(str, axes))]
    given = {key: n for key, n in terms.items() if n is not None}
    arguments += [*options, *(f"--{key.replace('_', '-')}={n}" for key, n in given.items())]
    limits = np.iinfo("u8" if all(a.data.dtype.kind == "u" for a in arrays) else "i8")
    sums = [v for key in ("sum", "dot") if key in expected for v in expected[key].flat]
    too_large = any(isinstance(v, int) and not limits.min <= v <= limits.max for v in sums)
    missing = int(np.any([a.missing() for a in arrays], axis=0).sum())
    for way in ways:
        context = (
            f"{arguments} of {[(a.data.dtype, a.data.shape, a.attrs) for a in arrays]} on {way}"
        )
        if too_large:
            batch.fails(1, ["does not fit"], *arguments, "-fo", "c.h5", way=way)
            continue
        result = batch.run(*arguments, *(["-fo", "c.h5"] if to_file else []), way=way)["result"]
        for key, cells in expected.items():
            variable = key if name == "stats" else "result"
            got = written_cells("c.h5", variable).tolist() if to_file else result[key]
            cells = as_written(cells, "c.h5", variable) if to_file else cells
            tap.equal(shown(got), shown(cells.tolist()), f"{key}: {context}")
        if to_file or name != "stats":
            tap.equal(result["missing"], missing, context)


@tap.test
def small_terms():
    """the float32 column sum of [2^24, 1, 1] keeps both ones"""
    Array(np.array([[2**24], [1], [1]], "f4")).save("a.h5")
    for way in batch.ways():
        tap.equal(batch.run("sum", "a.h5", "--axis", 0, way=way)["result"]["sum"], [2.0**24 + 2])


@tap.test
def empty_cells():
    """a cell without values is missing, and its sum is 0 only with --min-count 0"""
    array = Array(np.array([[9, 9], [9, 4]], "i2"), {"_FillValue": np.int16(9)})
    array.save("a.h5")
    for name, cells in [("sum", [None, 4]), ("mean", [None, 4.0]), ("min", [None, 4])]:
        tap.equal(batch.run(name, "a.h5", "--axis", 1, "-fo", "c.h5")["result"]["count"], 1)
        tap.equal(shown(written_cells("c.h5").tolist()), shown(cells))
    tap.equal(batch.run("sum", "a.h5", "--axis=1", "--min-count=0")["result"]["sum"], [0, 4])


@tap.test
def few_values():
    """--ddof and --min-count make cells with too few values missing, though no element is"""
    Array(np.array([[1, 4], [3, 8]], "f4")).save("a.h5")
    for words, cells in [
        (["var", "--ddof=1"], [2.0, 8.0]),
        (["std", "--ddof=2"], [None, None]),
        (["sum", "--min-count=2"], [4.0, 12.0]),
        (["sum", "--min-count=3"], [None, None]),
        (["max", "--keep-dims"], [[3.0, 8.0]]),
    ]:
        tap.equal(batch.run(*words, "a.h5", "--axis=0")["result"][words[0]], cells)
        batch.run(*words, "a.h5", "--axis=0", "-fo", "c.h5")
        tap.equal(written_cells("c.h5").tolist(), cells)


@tap.each(COMMANDS)
def random(name):
    """{0} is exact over shapes, axes, slices, types, layouts, missing values and budgets"""
    quick = name in ("sum", "mean", "min", "max", "count")
    for rng in samples.rounds(40 + COMMANDS.index(name)):
        shape = samples.shape(rng, 8000 if quick else 2500, least_rank=1)
        arrays = [samples.array(rng, shape) for _ in range(2 if name == "dot" else 1)]
        for array, path in zip(arrays, ["a.h5", "b.h5"]):
            array.save(path, **samples.layout(rng, shape))
        index, options = samples.slicing(rng, shape)
        arrays = [array[index] for array in arrays]
        axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
        keep_dims, to_file = rng.random() < 0.2, rng.random() < 0.6
        sides = enumerate(arrays[0].data.shape)
        kept = tuple(1 if d in axes else n for d, n in sides if keep_dims or d not in axes)
        options += samples.resources(rng) + (samples.output_layout(rng, kept) if to_file else [])
        options += ["--keep-dims"] * keep_dims
        terms = {"min_count": samples.pick(rng, [None, None, 0, 1, 3])}
        if name in ("var", "std", "stats"):
            terms["ddof"] = samples.pick(rng, [0, 1, 2])
        axes = [axis - len(shape) if rng.random() < 0.3 else axis for axis in axes]
        check(name, arrays, axes, options, batch.some_ways(rng), to_file, **terms)


HARD_CELLS = [
    [2.0**53, 1, 0, 0, 0],
    [2.0**53 + 2, 1, 0, 0, 0],
    [2.0**53, 1, TINY, 0, 0],
    [2.0**53 + 2, 1, -TINY, 0, 0],
    [5 * 2.0**53, 5, 2.0**-200, 0, 0],
    [1e300, 1, 1e-300, -1e300, -1],
    [HUGE, HUGE, -HUGE, -HUGE, 3],
    [HUGE, 2.0**970, 0, 0, 0],
    [HUGE, HUGE, -INF, 1, 1],
    [INF, -INF, 1, 1, 1],
    [INF, 1e-300, 1, 1e300, 0],
    [NAN, HUGE, HUGE, 0, 0],
    [TINY, TINY, TINY, 0, 0],
    [-TINY, 0, 0, 0, 0],
    [-0.0] * 5,
    [273.15] * 5,
    [1e-170] * 5,
    [1e170] * 5,
    [3e-200, 4e-200, 0, 0, 0],
    [1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 4, 1e9 + 5],
    [1e15 + 0.125, 1e15, 1e15, 1e15, 1e15],
]


@tap.each([(name, c) for name in ("sum", "stats", "dot") for c in (None, (1, 693), (5, 32))])
def hard_cells(case):
    """{0[0]} rounds ties, cancellation, overflow and underflow rightly, with chunks {0[1]}"""
    name, chunks = case
    # Each fills whole vectors of its own, and then they stand side by side.
    array = Array(np.array([*np.repeat(HARD_CELLS, 32, axis=0), *HARD_CELLS]).T.copy())
    other = Array(np.ones(array.data.shape) + np.arange(array.data.shape[1]) % 2 * 2.0**-52)
    array.save("a.h5", chunks=chunks), other.save("b.h5", chunks=chunks)
    check(name, [array, other][: 1 + (name == "dot")], [0], [], batch.ways(), False)


@tap.each(["f4", "f8"])
def not_finite_rows(dtype):
    """NaN and infinities among {0} values stay in their own cells"""
    rng = next(samples.rounds(1))
    data = samples.elements(rng, dtype, (70, 1024), "spread")
    data.flat[rng.integers(data.size, size=60)] = rng.choice([NAN, INF, -INF], 60)
    Array(data).save("a.h5")
    for axis in (0, 1):
        check(["mean", "std"][dtype == "f4"], [Array(data)], [axis], [], batch.ways(), False)


@tap.each([(steps, packed) for steps in (2, 3, 6) for packed in (False, True)])
def ties(case):
    """stats of {0[0]} float64 values, where ties are common, are exact (packed: {0[1]})"""
    rng = next(samples.rounds(1))
    data = rng.random((case[0], 700)) + 1
    array = Array(data, {"scale_factor": -0.75, "add_offset": 2.5} if case[1] else {})
    array.save("a.h5")
    check("stats", [array], [0], [], batch.some_ways(rng), True, ddof=case[0] // 3)


@tap.each([None, (1, 1500), (7, 100)])
def recounts(chunks):
    """cells that all cancel are recounted in rounds within a small budget, with chunks {0}"""
    rng = next(samples.rounds(1))
    half, rest = samples.elements(rng, "f8", (20, 1500), "wide"), rng.random((1, 1500))
    Array(rng.permuted(np.concatenate([half, -half, rest]), axis=0)).save("a.h5", chunks=chunks)
    for way in batch.ways():
        memory = samples.pick(rng, ["300K", "1M", "512M"])
        record = batch.run("sum", "a.h5", "--axis=0", "--memory", memory, "--threads=2", way=way)
        tap.equal(record["result"]["sum"], rest[0].tolist(), f"{memory} on {way}")


@tap.each(
    [
        ((40000, 3), (0,)),
        ((40000, 3), (1,)),
        ((9, 700, 3), (1,)),
        ((300, 5, 2, 3), (0, 2)),
        ((5000, 2, 2), (0, 2)),
        ((7, 3, 2000), (0, 2)),
        ((30, 127), (0,)),
        ((12, 4, 700), (1,)),
        ((6, 90000), (0,)),
    ]
)
def arrangements(case):
    """every element of shape {0[0]} reaches its cell along axes {0[1]}"""
    shape, axes = case
    rng = next(samples.rounds(1))
    data = rng.integers(-99, 100, shape).astype("f4")
    there = data != 99
    expected = {
        "count": there.sum(axes),
        "sum": data.sum(axes, "f8", where=there),
        "min": data.min(axes, where=there, initial=INF),
        "max": data.max(axes, where=there, initial=-INF),
        "norm": np.sqrt((data * data).sum(axes, "f8", where=there)),
    }
    for chunks in (None, (1 + shape[0] // 50, *shape[1:])):
        Array(data, {"_FillValue": np.float32(99)}).save("a.h5", chunks=chunks)
        for way in batch.some_ways(rng):
            words = ["--axis", ",".join(map(str, axes)), "--threads=3", "-fo", "c.h5"]
            batch.run("stats", "a.h5", *words, way=way)
            with h5py.File("c.h5") as file:
                for name, cells in expected.items():
                    assert np.array_equal(file[name], cells), (name, chunks, way)


@tap.each([(t, k) for t in ("float32", "float64") for k in ("narrow", "wide")])
def many_tiles(case):
    """row and column sums of {0[1]} {0[0]} are exact when cells span tiles and bands"""
    rng = next(samples.rounds(1))
    data = samples.elements(rng, case[0], (300, 1100), case[1])
    Array(data).save("a.h5")
    for axis in (0, 1):
        expected = [oracle.large_sum(line) for line in np.moveaxis(data, axis, 1)]
        for way in batch.ways():
            memory = samples.pick(rng, ["128K", "1M", "512M"])
            record = batch.run("sum", "a.h5", "--axis", axis, "--memory", memory, way=way)
            tap.equal(shown(record["result"]["sum"]), shown(expected), f"{memory} on {way}")


@tap.each([(s, a) for s in ((3, 2000000), (2000000, 3)) for a in (0, 1)])
def thin(case):
    """a {0[0]} matrix spreads evenly over the ranks along axis {0[1]}"""
    shape, axis = case
    data = samples.elements(next(samples.rounds(1)), "int16", shape, "wide")
    Array(data).save("a.h5")
    for way in [way for way in batch.ways() if way.ranks == max(batch.RANKS)]:
        record = batch.run("sum", "a.h5", "--axis", axis, "-fo", "c.h5", way=way)
        share = record["plan"]["rank_bytes"]
        assert share["min"] >= 0.45 * share["max"], share
        with h5py.File("c.h5") as file:
            assert np.array_equal(file["result"], data.sum(axis, "i8"))


@tap.test
def bad_axes():
    """axes that are out of range, repeated or unknown are usage errors"""
    Array(np.zeros((2, 20000))).save("a.h5")
    for axes, phrase in [("2", "out of range"), ("0,-2", "twice"), ("t", "'t'"), ("0", "-o FILE")]:
        batch.fails(2, [phrase], "sum", "a.h5", f"--axis={axes}")


@tap.test
def large_frames():
    """frames are decoded once if their accumulators fit; if not, a hint names the budget"""
    data = next(samples.rounds(1)).integers(0, 99, (4, 600, 500)).astype("f8")
    Array(data).save("a.h5", chunks=(1, 600, 500), compression=1)

    def mean(memory, way):
        words = ["--axis=0", "--threads=4", "--memory", memory, "-fo", "c.h5"]
        record = batch.run("mean", "a.h5", *words, way=way)
        with h5py.File("c.h5") as file:
            assert np.array_equal(file["result"], data.mean(0))
        return record["plan"]["chunks_read"], record["plan"]["lanes"], record["warnings"]

    for way in [way for way in batch.ways() if way.ranks == 1 and not way.simd]:
        reads, _, (hint,) = mean("8M", way)
        assert reads > 4 and f"decoded {reads / 4:.1f} times" in hint
        tap.equal(mean(hint.split("--memory ")[1].split()[0], way), (4, 4, []))


@tap.test
def hint_beside_unfiltered():
    """the hint about repeated decoding leaves out unfiltered chunks that are read in parts"""
    data = Array(np.ones((4, 600, 500)))
    data.save("gzip.h5", chunks=(1, 600, 500), compression=1)
    data.save("plain.h5", chunks=(1, 300, 500))
    words = ["--axis=0", "--threads=4", "--memory=8M", "-fo", "c.h5"]
    record = batch.run("dot", "gzip.h5", "plain.h5", *words, way=batch.Way("cpu"))
    decodes, (hint,) = record["plan"]["chunks_read"] - 8, record["warnings"]
    assert decodes > 4 and f"decoded {decodes / 4:.1f} times" in hint, record


@tap.test
def recount_rounds():
    """recounts that decode chunks again and again are named as the cause"""
    column = np.array([1e300, 1e200, 1e100, 1, -1e100, -1e200, -1e300])
    Array(np.tile(column[:, None], 2000)).save("a.h5", chunks=(1, 2000), compression=1)
    for way in [way for way in batch.ways() if way.ranks <= 2]:
        record = batch.run("sum", "a.h5", "--axis=0", "--memory=1M", "--threads=2", way=way)
        tap.equal((record["result"]["sum"], record["plan"]["recounted"]), ([1.0] * 2000, 2000))
        assert "2000 cells were recounted" in str(record["warnings"]), (way, record["plan"])
    tap.equal(batch.run("sum", "a.h5", "--axis=0")["warnings"], [])


@tap.test
def refusals():
    """a refusal names the file whose chunks are too large, and a budget that will do"""
    Array(np.zeros((2, 300, 300))).save("a.h5", chunks=(1, 300, 300), compression=1)
    layout = h5py.VirtualLayout((2, 300, 300), "f8")
    layout[:] = h5py.VirtualSource("a.h5", "x", (2, 300, 300))
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    for words, phrases in [
        (["stats", "a.h5", "--axis=0", "--compress=gzip", "-fo", "c.h5"], ["c.h5: ", "--chunks"]),
        (["dot", "v.h5", "v.h5"], ["v.h5:/x: "]),
    ]:
        message = batch.fails(1, phrases, *words, "--memory=64K")
        batch.run(*words, "--memory", message.split("--memory ")[1].split()[0].rstrip(","))


tap.main()
