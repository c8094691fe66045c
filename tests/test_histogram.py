"""hist, against NumPy."""

import shutil
from pathlib import Path

import numpy as np
from support import batch, launch, netcdf, optional, samples, tap
from support.oracle import Array, shown

THREE = batch.Way(ranks=3)


def random_bins(rng, finite):
    """Options, and the same for NumPy."""
    kind, bins = rng.random(), samples.pick(rng, [1, 3, 10, 100, 5000])
    some = np.unique(rng.choice(np.append(finite, [0.25, -1]), 6))
    if kind < 0.3 and len(some) > 1:
        edges = [-np.inf] * (kind < 0.1) + some.tolist() + [np.inf] * (0.05 < kind < 0.15)
        return [f"--edges={','.join(map(repr, edges))}"], {"bins": edges}
    if kind < 0.6:
        low, high = float(some[0]), float(some[-1])
        return [f"--bins={bins}", f"--range={low!r}:{high!r}"], {"bins": bins, "range": (low, high)}
    return [f"--bins={bins}"], {"bins": bins}


@tap.test
def random():
    """edges and counts are NumPy's for the data as float64, with ties, NaN and infinities"""
    for rng in samples.rounds(150):
        shape = samples.shape(rng, samples.pick(rng, [12, 2000, 200000]))
        array, (index, slicing) = samples.tied(rng, shape), samples.slicing(rng, shape)
        array.save("a.h5", **samples.layout(rng, shape))
        gone = array[index].missing()
        values = np.asarray(array[index].operand())[~gone].astype("f8")
        finite = values[np.isfinite(values)]
        options, terms = random_bins(rng, finite)
        try:
            edges = np.histogram_bin_edges(finite, **terms)
        except ValueError:
            edges = np.zeros(2)
        for way in batch.some_ways(rng):
            record, message = batch.attempt(
                "hist", "a.h5", *options, *slicing, *samples.resources(rng), way=way
            )
            context = f"{array.data.dtype} {shape} {options} on {way}: {message}"
            if not (edges[:-1] < edges[1:]).all():
                assert "cannot cut the range" in message, context
                continue
            expected = {
                "count": values.size,
                "missing": gone.sum(),
                "nan_count": np.isnan(values).sum(),
                "below": (values < edges[0]).sum(),
                "above": (values > edges[-1]).sum(),
                "edges": (edges + 0.0).tolist(),
                "counts": np.histogram(values[values == values], edges)[0].tolist(),
            }
            assert record, context
            record["result"]["edges"] = [float(edge) + 0.0 for edge in record["result"]["edges"]]
            tap.equal(shown(record["result"]), shown(expected), context)


@tap.test
def edge():
    """in ten bins over [0, 1], 0.3 falls in bin 2, and 1 in the last"""
    Array(np.array([0.3, 1, 2, -1])).save("a.h5")
    result = batch.run("hist", "a.h5", "--bins=10", "--range=0:1")["result"]
    tap.equal(
        (result["counts"], result["below"], result["above"]), ([0, 0, 1, 0, 0, 0, 0, 0, 0, 1], 1, 1)
    )
    tap.equal(result["edges"][3], 0.30000000000000004)


@tap.each([0, 1e-14, 0.2, 0.49])
def beside_edges(jitter):
    """values on each edge and an ulp from it get their bins, with edges up to {0} bins from even"""
    for rng in samples.rounds(12 if jitter else 60):
        bins, first = samples.pick(rng, [1, 2, 7, 300]), samples.pick(rng, [0, -1e3, 0.1, 1e300])
        ulps = 64 if jitter else samples.pick(rng, [2, 2.5, 5.3, 64])
        width = samples.pick(rng, [np.spacing(abs(first)) * ulps, abs(first) + 0.1])
        edges = np.linspace(first, first + width * bins, bins + 1)
        edges += width * rng.uniform(-jitter, jitter, bins + 1)
        beside = [np.nextafter(edges, end) for end in (-np.inf, np.inf)]
        values = np.concatenate([edges, *beside, edges[1:] - width / 2, [-np.inf, np.inf]])
        Array(values).save("a.h5")
        option = f"--edges={','.join(map(repr, edges.tolist()))}"
        expected = [(values < edges[0]).sum(), *np.histogram(values, edges)[0], 2]
        for way in batch.some_ways(rng):
            result = batch.run("hist", "a.h5", option, way=way)["result"]
            tap.equal([result["below"], *result["counts"], result["above"]], expected, way)


def winds():
    variables = {
        "u": ("x", [3.0, 3, 6, 0, 9], {"units": "m/s"}),
        "v": ("x", [4.0, 4, 8, 1, 12], {"units": "m/s"}),
    }
    return netcdf.write("a.nc", variables)


@tap.test
def bars():
    """the terminal gets a bar for each bin of an expression under a mask"""
    lines = launch.text(
        "hist", "-e", "hypot(u, v)", winds(), "--where=u > 0", "--bins=2"
    ).splitlines()
    assert ["excluded", "1"] in [line.split() for line in lines]
    tap.equal(
        [line.split() for line in lines[-2:]],
        [["5", "10", "2", "#" * 40], ["10", "15", "2", "#" * 40]],
    )


@tap.test
def written():
    """an output has the counts along a dimension whose bounds are the edges"""
    for way in batch.ways():
        batch.run("hist", f"{winds()}:u", "--edges=0,1,10", "-fo", "r.nc", way=way)
        with optional.module("netCDF4").Dataset("r.nc") as file:
            tap.equal((file["u"].dimensions, file["u"][:].tolist()), (("bin",), [1, 4]))
            tap.equal(
                (file["bin"].units, file[file["bin"].bounds][:].tolist()),
                ("m/s", [[0, 1], [1, 10]]),
            )
    tap.equal(batch.run("sum", "r.nc")["result"]["sum"], 5)


@tap.test
def plot():
    """--plot draws the bins, and a file's name stays text"""
    if not shutil.which("gnuplot"):
        raise tap.Skip("gnuplot is not installed")
    name = Array(np.arange(9.0)).save("it's `touch x`.h5")
    launch.text("hist", name, "--edges=-inf,0,3,8", "--plot=h.svg", ranks=2)
    assert "`touch x`" in Path("h.svg").read_text("utf-8") and not Path("x").exists()
    batch.fails(1, ["h.svg", "--force"], "hist", name, "--plot=h.svg", way=THREE)


@tap.each(
    [
        (["--edges=0,1,1"], "must rise"),
        (["--edges=2,1"], "must rise"),
        (["--edges=1"], "from 2"),
        (["--edges=0,nan"], "not a number"),
        (["--bins=1000001"], "1000000"),
        (["--bins=0"], "from 1"),
        (["--range=1:0"], "must rise"),
        (["--range=0:inf"], "finite"),
        (["--range=1"], "LOW:HIGH"),
        (["--range=1:1.0000000000000002"], "cannot cut"),
        (["--edges=0,1", "--bins=3"], "does not go with"),
    ]
)
def refused(case):
    """bad bins are refused before any file is opened: {0[0]}"""
    batch.fails(2, [case[1]], "hist", "absent.h5", *case[0])


tap.main()
