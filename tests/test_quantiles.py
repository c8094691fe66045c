"""quantile and median, against sorted fractions."""

from fractions import Fraction

import numpy as np
from support import batch, netcdf, optional, oracle, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)
METHODS = ["linear", "lower", "higher", "nearest"]
SHARES = ["0", "1", "0.5", "0.07", "0.25", ".95", "1e-3", "0.333333333333333333"]


def random_terms(rng):
    method = samples.pick(rng, METHODS + ["linear"] * 2)
    shares = [samples.pick(rng, SHARES) for _ in range(samples.pick(rng, [1, 1, 2, 5]))]
    return shares, method, ["--q", ",".join(shares), "--method", method]


def expected_of(array, shares, method, min_count=0):
    values = array.values(~array.missing())
    values = values if len(values) >= min_count else []
    return [oracle.quantile(values, Fraction(q), method, array.integer) for q in shares]


@tap.test
def whole():
    """quantiles of whole arrays with ties, zeros, NaN and infinities are exact, in any budget"""
    for rng in samples.rounds(100):
        shape = samples.shape(rng, samples.pick(rng, [12, 2000, 30000]))
        array, (index, options) = samples.tied(rng, shape), samples.slicing(rng, shape)
        array.save("a.h5", **samples.layout(rng, shape))
        shares, method, terms = random_terms(rng)
        gone = int(array[index].missing().sum())
        expected = {
            "count": array[index].data.size - gone,
            "missing": gone,
            "quantile": expected_of(array[index], shares, method),
        }
        options += terms + samples.resources(rng)
        for way in batch.some_ways(rng):
            result = batch.run("quantile", "a.h5", *options, way=way)["result"]
            tap.equal(
                shown(result), shown(expected), f"{array.data.dtype} {shape} {options} on {way}"
            )


@tap.test
def along():
    """quantiles along axes are exact, with cells that are all missing, in any layout"""
    for rng in samples.rounds(90):
        shape = samples.shape(rng, samples.pick(rng, [40, 2000, 20000]), 1)
        array = samples.tied(rng, shape)
        array.save("a.h5", **samples.layout(rng, shape))
        axes = [d for d in range(len(shape)) if rng.random() < 0.5] or [0]
        shares, method, options = random_terms(rng)
        least = samples.pick(rng, [0, 0, 3])
        moved = Array(np.moveaxis(array.data, axes, range(-len(axes), 0)), array.attrs)
        expected = np.empty((len(shares), *moved.data.shape[: -len(axes)]), object)
        for cell in np.ndindex(expected.shape[1:]):
            expected[(slice(None), *cell)] = expected_of(moved[cell], shares, method, least)
        expected = expected if len(shares) > 1 else expected[0, ...]
        options += ["--axis", ",".join(map(str, axes)), f"--min-count={least}"]
        options += samples.resources(rng) + samples.output_layout(rng, expected.shape)
        for way in batch.some_ways(rng):
            record, message = batch.attempt("quantile", "a.h5", *options, "-fo", "r.h5", way=way)
            context = f"{array.data.dtype} {shape} {options} on {way}: {message}"
            if message and "marks missing ones" in message:
                assert array.integer and method != "linear", context
                continue
            assert record, context
            tap.equal(record["result"]["missing"], array.missing().sum(), context)
            tap.equal(shown(netcdf.cells("r.h5")), shown(expected.tolist()), context)


@tap.each([("f4", (40, 25000)), ("f8", (2000, 300)), ("i2", (2500, 700)), ("f8", (200000, 3))])
def large(case):
    """{0[0]} of shape {0[1]} in a budget far below it has NumPy's medians, in several passes"""
    rng = next(samples.rounds(1))
    data = (rng.standard_normal(case[1]) * 1000).round(1).astype(case[0])
    Array(data).save(
        "a.h5", chunks=(max(1, 20000 // case[1][1]), min(case[1][1], 20000)), compression=1
    )
    passes = []
    for way in (way for way in batch.ways() if way.ranks != 2 and not way.simd):
        record = batch.run("median", "a.h5", "--memory=1M", "--threads=2", way=way)
        tap.equal(record["result"]["median"], np.median(data.astype("f8")), way)
        passes.append(record["plan"]["passes"])
        record = batch.run(
            "median", "a.h5", "--axis=0", "--memory=1M", "--threads=2", "-fo", "r.h5", way=way
        )
        assert np.array_equal(netcdf.read("r.h5").data, np.median(data.astype("f8"), 0)), way
        passes.append(record["plan"]["passes"])
    assert 1 < max(passes) <= 4 * data.itemsize, passes


@tap.each(METHODS)
def decimal(method):
    """the 0.07 quantile of 0 to 100 is 7 by the method {0}"""
    Array(np.arange(101.0)).save("a.h5")
    tap.equal(
        batch.run("quantile", "a.h5", "--q=0.07", "--method", method)["result"]["quantile"], [7]
    )


@tap.test
def everything_else():
    """a median takes expressions, masks, series and groups, and counts each element once"""
    rng = next(samples.rounds(1))
    data, mask = rng.standard_normal((3, 360, 50)), rng.random(50) < 0.7
    for year in range(3):
        time = netcdf.days(range(360), f"{2000 + year}-01-01", calendar="360_day")
        netcdf.write(
            f"y{year}.nc",
            {"t": ("time x", data[year]), "m": ("x", mask.astype("i1")), "time": time},
        )
    months = np.abs(data[..., mask]).reshape(3, 12, -1).swapaxes(0, 1).reshape(12, -1)
    for way in batch.ways():
        words = ["median", "-e", "abs(t)", "y?.nc", "--where=m", "--memory=1M"]
        result = batch.run(*words, way=way)["result"]
        tap.equal(
            result,
            {
                "count": months.size,
                "missing": 0,
                "excluded": data.size - months.size,
                "median": np.median(months),
            },
        )
        result = batch.run(*words, "--by=time.month", "--axis=x", way=way)["result"]
        tap.equal((result["count"], result["median"]), (months.size, np.median(months, 1).tolist()))


@tap.test
def written():
    """several quantiles make a leading dimension that xarray reads, also with --vars"""
    data = np.arange(15.0).reshape(5, 3)
    variables = {
        name: ("time x", data * scale, {"units": "K"}) for name, scale in (("u", 1), ("v", 2))
    }
    netcdf.write("a.nc", {**variables, "x": ("x", [4, 5, 6]), "time": netcdf.days(range(5))})
    batch.run(
        "quantile", "a.nc", "--vars=u,v", "--q=0.75,0.25", "--axis=time", "-o", "r.nc", way=THREE
    )
    with optional.module("xarray").open_dataset("r.nc") as result:
        tap.equal((result.v.dims, result.v.units), (("quantile", "x"), "K"))
        tap.equal((result.u.sel(quantile=0.25, x=5), result.v.sel(quantile=0.75, x=6)), (4, 22))
    batch.run("median", "a.nc:u", "--axis=time", "--out-dtype=int8", "-fo", "r.nc")
    tap.equal(
        (netcdf.cells("r.nc"), netcdf.read("r.nc").attrs["cell_methods"]),
        ([6, 7, 8], "time: median"),
    )


@tap.each(
    [
        (["--q=1.5"], "from 0 to 1"),
        (["--q=95"], "0.95"),
        (["--q=-0.1"], "from 0 to 1"),
        (["--q=1.000000000000000001"], "from 0 to 1"),
        (["--q=nan"], "not a number"),
        (["--q=0.5,"], "not a number"),
        (["--q=1e-19"], "18 decimal places"),
        (["--q=0" + ",1" * 1000], "at most 1000"),
        (["--q=0.5", "--method=midpoint"], "linear, lower"),
        ([], "--q"),
    ]
)
def refused(case):
    """a bad quantile is refused before any file is opened: {0[1]}"""
    batch.fails(2, [case[1]], "quantile", "absent.h5", *case[0])


tap.main()
