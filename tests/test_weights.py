"""--weights, --where and --out-dtype, against fractions."""

import itertools
import math

import numpy as np
from support import batch, corpus, netcdf, oracle, samples, tap
from support.oracle import Array, shown


@tap.each(["sum", "mean", "var", "std"])
def random(name):
    """a weighted {0} is exact over types, shapes, layouts, masks and axes"""
    for rng in samples.rounds(70 + len(name) + (name == "var")):
        shape = samples.shape(rng, 1200, 1)
        sides = tuple(side if rng.random() < 0.7 else 1 for side in shape)
        x, w = samples.array(rng, shape), samples.array(rng, sides)
        mask = rng.random([side if rng.random() < 0.7 else 1 for side in shape]) < 0.8
        ddof = samples.pick(rng, [0, 0, 1]) if name in ("var", "std") else None
        if ddof is not None:
            w = Array(
                np.where(w.missing() | (w.data > 0), w.data, 1).astype(w.data.dtype),
                {k: v for k, v in w.attrs.items() if k[0] not in "sa"},
            )
        (
            x.save("x.h5", **samples.layout(rng, shape)),
            w.save("w.h5", **samples.layout(rng, sides)),
            Array(mask).save("m.h5"),
        )
        masked, axes = rng.random() < 0.6, [d for d in range(len(shape)) if rng.random() < 0.6]
        words = [name, "x.h5", "--weights=w.h5", *samples.resources(rng)]
        words += (
            ["--where=m.h5"] * masked
            + [f"--axis={','.join(map(str, axes))}"] * bool(axes)
            + [f"--ddof={ddof}"] * bool(ddof)
        )
        axes = axes or list(range(len(shape)))
        keep = ~(x.missing() | w.missing()) & (mask | (not masked))
        values, weights, keep = (
            np.moveaxis(np.broadcast_to(part, shape), axes, range(-len(axes), 0))
            for part in (oracle.exact_values(x), oracle.exact_values(w), keep)
        )
        expected = np.empty(keep.shape[: len(shape) - len(axes)], object)
        for cell in np.ndindex(expected.shape):
            expected[cell] = oracle.weighted(
                name,
                values[cell][keep[cell]].tolist(),
                weights[cell][keep[cell]].tolist(),
                ddof,
                x.integer and w.integer,
            )
        for way in batch.some_ways(rng):
            record, message = batch.attempt(*words, way=way)
            if not record and "does not fit" in message:
                assert max(abs(cell or 0) for cell in np.ravel(expected)) >= 2**63
                continue
            if not record and "106 bits" in message:
                assert w.packed and w.data.itemsize == 8
                continue
            assert record, message
            tap.equal(
                [record["result"].get(key, 0) for key in ("count", "excluded")],
                [keep.sum(), masked * (~np.broadcast_to(mask, shape)).sum()],
            )
            tap.equal(
                shown(record["result"][name]),
                shown(expected.tolist()),
                f"{words} of {x.data.dtype}, {w.data.dtype} on {way}",
            )


@tap.each(["sum", "mean", "var", "std"])
def packed(name):
    """a weighted {0} of packed data is exact, also where each file has its own packing"""
    for rng in samples.rounds(20):
        weights, alike = rng.random(5), rng.random() < 0.5
        values = []
        for day in range(3):
            if day == 0 or not alike:
                packing = {
                    "scale_factor": rng.random() / 300,
                    "add_offset": 250 + 50 * rng.random(),
                }
            part = Array(rng.integers(-32000, 32000, (2, 5)).astype("i2"), packing)
            variables = {"t": ("time lat", part.data, packing), "w": ("lat", weights)}
            netcdf.write(f"{day}.nc", {**variables, "time": netcdf.days([2 * day, 2 * day + 1])})
            values += oracle.exact_values(part).tolist()
        by_step = [oracle.weighted(name, row, weights.tolist(), 0, False) for row in values]
        whole = oracle.weighted(name, sum(values, []), weights.tolist() * 6, 0, False)
        for way in batch.some_ways(rng):
            for options, expected in (([], whole), (["--axis=lat"], by_step)):
                record = batch.run(name, "?.nc:t", "--weights=w", *options, way=way)
                tap.equal(record["result"][name], expected, way)


@tap.each(["mean", "var"])
def fixed_weights(name):
    """the {0} of many frames under one mask and one set of weights is right in each frame"""
    rng = next(samples.rounds(2))
    x = rng.integers(-99, 99, (301, 12, 30)).astype("f4")
    w, mask = rng.random((12, 1)), rng.random((12, 30)) < 0.6
    Array(x).save("x.h5", chunks=(1, 12, 30), compression="gzip")
    Array(w).save("w.h5"), Array(mask).save("m.h5")
    weights = np.broadcast_to(w, mask.shape)[mask].tolist()
    expected = [oracle.weighted(name, frame[mask].tolist(), weights, 0, False) for frame in x]
    for way in batch.ways():
        words = [name, "x.h5", "--weights=w.h5", "--where=m.h5", "--axis=1,2", "--threads=2"]
        tap.equal(
            batch.run(*words, "-fo", "r.h5", way=way)["result"],
            {"count": 301 * mask.sum(), "missing": 0, "excluded": 301 * (~mask).sum()},
        )
        tap.equal(netcdf.cells("r.h5"), expected)


@tap.each(["plain", "wide", "tiny", "huge", "not finite"])
def many_steps(kind):
    """{0} float32 values over many steps have exact weighted sums and means, along either axis"""
    rng = next(samples.rounds(4))
    for shape, dtype in itertools.product([(19, 160), (3, 2100)], ["f4", "f8"]):
        x = rng.normal(size=shape).astype("f4")
        w = rng.random(shape).astype(dtype)
        if kind == "wide":
            x *= (2.0 ** (rng.integers(-60, 60, shape) * (rng.random(shape) < 0.02))).astype("f4")
        if kind in ("tiny", "huge"):
            w = w.astype("f8") * 2.0 ** (-1040 if kind == "tiny" else 1021)
        if kind == "not finite":
            for part in (x, w):
                part.flat[rng.integers(x.size, size=2)] = rng.choice([np.inf, -np.inf, np.nan], 2)
        arrays = []
        for part, path in ((x, "x.h5"), (w, "w.h5")):
            marker = part.dtype.type(samples.pick(rng, [-9, np.nan]))
            part[rng.random(shape) < 0.1] = marker
            arrays.append(Array(part, {"_FillValue": marker}))
            arrays[-1].save(path)
        keep = ~(arrays[0].missing() | arrays[1].missing())
        axis, name = int(shape[0] == 3), samples.pick(rng, ["sum", "mean"])
        expected = [
            oracle.weighted(name, values[kept].tolist(), weights[kept].tolist(), 0, False)
            for values, weights, kept in zip(*(np.moveaxis(a, axis, 1) for a in (x, w, keep)))
        ]
        for way in batch.ways():
            words = [name, "x.h5", "--weights=w.h5", f"--axis={axis}", "--out-dtype=f8"]
            record = batch.run(*words, "-fo", "r.h5", way=way)
            tap.equal(record["result"]["count"], keep.sum())
            got = netcdf.read("r.h5").data.tolist()
            tap.equal(shown(got), shown(expected), f"{name} of {shape}, {w.dtype} on {way}")


@tap.each(["f4", "f8"])
def small_beside_large(dtype):
    """the last bits of a product with a {0} weight survive beside larger ones, at any distance"""
    rng = next(samples.rounds(5))
    for distance in range(0, 80, 2):
        large, small = (1 + rng.random((2, 32))).astype("f4")
        heavy, light = (1 + rng.random((2, 32))).astype(dtype)
        middle, scale = large * 2.0 ** -(distance // 2), np.full(32, 2.0**-distance)
        # All cancels but the rounding error of the small product.
        x = np.array([large, middle, small * scale, -scale, -middle, -large], "f4")
        w = np.array([heavy, heavy, light, small * light, heavy, heavy])
        Array(x).save("x.h5"), Array(w).save("w.h5")
        expected = [
            oracle.weighted("mean", a.tolist(), b.tolist(), 0, False) for a, b in zip(x.T, w.T)
        ]
        for way in batch.ways():
            words = ["mean", "x.h5", "--weights=w.h5", "--axis=0", "--out-dtype=f8"]
            batch.run(*words, "-fo", "r.h5", way=way)
            tap.equal(netcdf.cells("r.h5"), expected, f"2^-{distance} on {way}")


@tap.each(
    [
        ("product", [2**100, 1, 2**-100, -(2**100), -1], [1] * 5),
        ("product's error", [2**100, 2**40, 3, -(2**100), -(2**40), -1], [1, 1, 1 / 3, 1, 1, 1]),
        ("weight", [0, 0, 1, 0, 0], [2**100, 1, 2**-100, -(2**100), -1]),
    ]
)
def past_two_levels(case):
    """a {0[0]} that two doubles cannot hold beside the others is what remains when those cancel"""
    _, x, w = case
    Array(np.outer(np.array(x, "f4"), np.ones(128, "f4"))).save("x.h5")
    Array(np.outer(np.array(w, "f8"), np.ones(128))).save("w.h5")
    for way in batch.ways():
        batch.run("mean", "x.h5", "--weights=w.h5", "--axis=0", "-fo", "r.h5", way=way)
        tap.equal(netcdf.cells("r.h5"), [oracle.weighted("mean", x, w, 0, False)] * 128, way)


@tap.each([("?", 2**63 + 5), ("u1", 0x9E3779B97F4A7C15)])
def unsigned_under_mask(case):
    """values of type {0[0]} under a small mask take the uint64 weight {0[1]}"""
    dtype, weight = case
    Array(np.ones((2, 2), dtype)).save("x.h5")
    Array(np.array([[weight], [0]], "u8")).save("w.h5"), Array(np.array([True, False])).save("m.h5")
    for way in batch.ways():
        record = batch.run("sum", "x.h5", "--weights=w.h5", "--where=m.h5", "--axis=0", way=way)
        tap.equal(record["result"]["sum"], [weight, None])


@tap.test
def denominator():
    """missing elements leave the denominator, and a cell whose weights sum to 0 is missing"""
    Array(
        np.array([[-9, 2, 6], [1, -9, -9], [5, 5, 5]], "f4"), {"_FillValue": np.float32(-9)}
    ).save("x.h5")
    Array(np.array([[4, 1, 3], [0, 1, 1], [1, -1, 0]])).save("w.h5")
    for way in batch.ways():
        batch.run("mean", "x.h5", "--weights", "w.h5", "--axis=1", "-fo", "r.h5", way=way)
        tap.equal(netcdf.cells("r.h5"), [5.0, None, None])
        batch.fails(1, ["weight is negative"], "std", "x.h5", "--weights", "w.h5", way=way)
        tap.equal(
            batch.run("var", "x.h5", "--weights", "w.h5", "--slice=0", way=way)["result"]["var"],
            3.0,
        )


@tap.test
def area():
    """the CanESM2 file's mean is 279.03 K, and 288.13 K weighted by the cosine of the latitude"""
    path = f"{corpus.path('xclim-testdata/tas_Amon_CanESM2_rcp85_r1i1p1_200701-200712.nc')}:tas"
    means = {
        batch.run("mean", path, "--weights", "cos(radians(lat))", way=way)["result"]["mean"]
        for way in batch.ways()
    }
    tap.equal(
        [round(mean, 2) for mean in (batch.run("mean", path)["result"]["mean"], *means)],
        [279.03, 288.13],
    )


@tap.test
def packed_under_mask():
    """a packed input under a mask keeps its exact values"""
    rng = next(samples.rounds(1))
    array = Array(
        rng.integers(-999, 999, 500).astype("i2"), {"scale_factor": 0.01, "add_offset": 273.15}
    )
    array.save("x.h5")
    for way in batch.ways():
        result = batch.run("stats", "x.h5", "--where", "x > 273.155", way=way)["result"]
        tap.equal(
            oracle.without_positions(result),
            {**oracle.stats(array[array.data > 0]), "excluded": int((array.data <= 0).sum())},
        )


@tap.each(
    [
        ("sum", [1, 2.0**-24, 2.0**-80], "float32", 1 + 2.0**-23),
        ("sum", [1, 2.0**-24, -(2.0**-80)], "float32", 1.0),
        ("sum", [1, 2.0**-24, 0], "float32", 1.0),
        ("sum", [2, 0.5, 2.0**-80], "int16", 3),
        ("sum", [2, 0.5, 0], "int16", 2),
        ("mean", [3, 4, 3.5], "uint8", 4),
        ("max", [1, 2.5, -7], "int8", 2),
        ("sum", [2.0**60, 1, 0], "int64", 2**60 + 1),
        ("std", [1, 3, 2], "float32", float(np.float32(math.sqrt(2 / 3)))),
        ("count", [1, 2, 3], "int8", 3),
    ]
)
def rounded_once(case):
    """the {0[0]} of {0[1]} as {0[2]} is rounded once"""
    name, values, dtype, expected = case
    Array(np.array([values, values], "f8")).save("x.h5")
    for way in batch.ways():
        batch.run(name, "x.h5", "--axis=1", "--out-dtype", dtype, "-fo", "r.h5", way=way)
        tap.equal((netcdf.cells("r.h5"), netcdf.read("r.h5").data.dtype), ([expected] * 2, dtype))
        tap.equal(
            batch.run(name, "x.h5", "--slice=0", "--out-dtype", dtype, way=way)["result"][name],
            expected,
        )


@tap.test
def converted_elements():
    """--out-dtype rounds elements to the nearest, and refuses what does not fit"""
    Array(np.array([0.6, 1.5, 2.5, -0.6, 300])).save("x.h5")
    batch.run("mul", "x.h5", "1", "--out-dtype=int16", "-o", "r.h5")
    tap.equal(netcdf.cells("r.h5"), [1, 2, 2, -1, 300])
    batch.fails(1, ["does not fit", "--out-dtype"], "mul", "x.h5", "1", "--out-dtype=int8")
    batch.fails(1, ["does not fit", "--out-dtype"], "sum", "x.h5", "--out-dtype=int8")


tap.main()
