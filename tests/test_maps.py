"""--labels, --coarsen, weighted histograms and weight files, against fractions."""

import csv
import math
from collections import defaultdict
from fractions import Fraction

import h5py
import numpy as np
from support import batch, netcdf, oracle, samples, tap
from support.oracle import Array, shown

COMMANDS = ["sum", "mean", "min", "max", "var", "count", "stats", "dot", "median", "weighted"]


def cell_figures(name, x, other, members):
    """Of the elements at some flat indices."""
    x, other = (Array(a.data.ravel()[members], a.attrs) for a in (x, other))
    if name == "median":
        return {name: oracle.quantile(x.values(~x.missing()), Fraction(1, 2), "linear", False)}
    if name == "weighted":
        keep = ~(x.missing() | other.missing())
        pair = (oracle.exact_values(a)[keep].tolist() for a in (x, other))
        return {"mean": oracle.weighted("mean", *pair, 0, False)}
    return oracle.figures(name, [x, other], min_count=None if name == "count" else 1)


def check_cells(rng, name, arrays, cell_of, shape, options):
    """`cell_of` has for each element its cell in a result of this shape, or -1."""
    members = defaultdict(list)
    for element, cell in enumerate(cell_of.ravel().tolist()):
        members[cell].append(element)
    cells = [cell_figures(name, *arrays, members[cell]) for cell in range(math.prod(shape))]
    for array, path in zip(arrays, ["a.h5", "b.h5"]):
        array.save(path, **samples.layout(rng, array.data.shape))
    operands = {"dot": ["dot", "a.h5", "b.h5"], "weighted": ["mean", "a.h5", "--weights=b.h5"]}
    for way in batch.some_ways(rng):
        output = ["-fo", "c.h5", *samples.output_layout(rng, shape)] * int(rng.integers(2))
        words = [*operands.get(name, [name, "a.h5"]), *options, *samples.resources(rng), *output]
        record, message = batch.attempt(*words, way=way)
        if not record and ("does not fit in" in message and "int64" in message):
            continue
        if not record and name == "weighted" and "more than the 106 bits" in message:
            continue
        assert record, (words, way, message)
        for key in cells[0]:
            expected = np.array([cell[key] for cell in cells], object).reshape(shape)
            got = record["result"].get(key)
            if output:
                variable = key if name == "stats" else "result"
                got = netcdf.cells("c.h5", variable)
                marker = netcdf.read("c.h5", variable).attrs.get("_FillValue", 0)
                expected = np.where(
                    (expected != expected) & np.any(marker != marker), None, expected
                )
            tap.equal(shown(got), shown(expected.tolist()), (key, words, way))
        if name != "stats" and name != "count":
            gone = arrays[0].missing() | (arrays[1].missing() & (name in operands))
            tap.equal(record["result"]["count"], int((~gone & (cell_of >= 0)).sum()), words)


def random_labels(rng, shape):
    """As they are stored, and with None for those that are missing."""
    choices = samples.pick(rng, [[0, 1, 2], [-7, 3, 1000, 90000], range(40), [5] * 30 + [6]])
    data = rng.choice(list(choices), shape).astype(samples.pick(rng, ["i4", "i8", "f4", "f8"]))
    if rng.integers(2):
        data = np.sort(data)
    gone = rng.random(shape) < samples.pick(rng, [0, 0.2])
    gone.flat[0] = False
    labels = np.where(gone, None, data.astype("i8").astype(object))
    if data.dtype.kind == "f" and rng.integers(2):
        return Array(np.where(gone, np.nan, data)), labels
    return Array(np.where(gone, -99, data), {"_FillValue": data.dtype.type(-99)}), labels


@tap.each(COMMANDS)
def labels(name):
    """{0} by labels is exact over types, shapes, layouts and further axes"""
    for rng in samples.rounds(20 + COMMANDS.index(name)):
        shape = (*samples.shape(rng, 700), int(rng.integers(2, 9)))
        shape = tuple(rng.permutation(shape).tolist())
        varies = [side > 1 and (side == max(shape) or rng.random() < 0.5) for side in shape]
        stored, labels = random_labels(rng, [side if v else 1 for side, v in zip(shape, varies)])
        stored.save("l.h5", **samples.layout(rng, labels.shape))
        axes = [d for d in range(len(shape)) if rng.random() < 0.2]
        kept = [d for d in range(len(shape)) if not varies[d] and d not in axes]
        occur = sorted(set(labels.flat) - {None})
        number = np.vectorize(
            lambda label, occur=occur: -1 if label is None else occur.index(label)
        )
        number, index = np.broadcast_to(number(labels), shape), np.indices(shape)
        cells = (*(shape[d] for d in kept), len(occur))
        cell_of = np.ravel_multi_index([*(index[d] for d in kept), np.maximum(number, 0)], cells)
        options = ["--labels=l.h5"] + [f"--axis={','.join(map(str, axes))}"] * bool(axes)
        arrays = samples.array(rng, shape), samples.array(rng, shape)
        if math.prod(cells) < 3000:
            check_cells(rng, name, arrays, np.where(number < 0, -1, cell_of), cells, options)


@tap.each(COMMANDS)
def blocks(name):
    """{0} of blocks is exact over types, shapes, layouts and short last blocks"""
    for rng in samples.rounds(30 + COMMANDS.index(name)):
        shape = samples.shape(rng, 2500, 1)
        block = [samples.pick(rng, [1, 2, 3, 4, 16, side, side + 5]) for side in shape]
        axes = [d for d in range(len(shape)) if block[d] == 1 and rng.random() < 0.3]
        kept = [d for d in range(len(shape)) if d not in axes]
        cells, index = tuple(-(-shape[d] // block[d]) for d in kept), np.indices(shape)
        cell_of = np.ravel_multi_index(
            [index[d] // block[d] for d in kept] or [index[0] * 0], cells or [1]
        )
        options = [f"--coarsen={','.join(map(str, block))}"]
        options += [f"--axis={','.join(map(str, axes))}"] * bool(axes)
        arrays = samples.array(rng, shape), samples.array(rng, shape)
        check_cells(rng, name, arrays, cell_of, cells, options)


def write_weights(path, shapes, links):
    """SCRIP's form, with a target on the equator and a source that has no coordinates."""
    sources, targets, weights = links
    cells = math.prod(shapes[1])
    variables = {
        "src_grid_dims": ("src_grid_rank", np.array(shapes[0][::-1], "i4")),
        "dst_grid_dims": ("dst_grid_rank", np.array(shapes[1][::-1], "i4")),
        "dst_grid_center_lat": ("dst_grid_size", np.zeros(cells), {"units": "degrees"}),
        "dst_grid_center_lon": ("dst_grid_size", np.arange(cells) / 8, {"units": "degrees"}),
        "src_address": ("num_links", np.asarray(sources, "i4") + 1),
        "dst_address": ("num_links", np.asarray(targets, "i4") + 1),
        "remap_matrix": ("num_links num_wgts", np.reshape(weights, (len(sources), -1))),
    }
    netcdf.write(path, variables)


def regridded(x, weights, least):
    """One cell, from the elements that its links lead to."""
    gone = x.missing()
    present, absent = (sum(map(Fraction, weights[part].tolist())) for part in (~gone, gone))
    least -= Fraction(1, 10**9) * (0 < least < 1)
    if present == 0 or (absent and present * (1 - least) < absent * least):
        return None
    values, weights = oracle.exact_values(x)[~gone].tolist(), weights[~gone].tolist()
    if x.operand().dtype != "f4" or not all(map(math.isfinite, values)):
        return oracle.weighted("mean", values, weights, 0, False)
    products = sum(Fraction(v) * Fraction(w) for v, w in zip(values, weights))
    return oracle.nearest_float32(products / present)


@tap.test
def links():
    """a cell of a weight file is the exact quotient, rounded once, or missing under --min-valid"""
    for rng in samples.rounds(150):
        source = samples.pick(rng, [(7, 9), (40,), (2, 300)])
        target = samples.pick(rng, [(3, 4), (5,), (9, 11)])
        count = samples.pick(rng, [10, 200, 700])
        sources, targets = (
            rng.integers(math.prod(shape), size=count) for shape in (source, target)
        )
        weights = samples.pick(
            rng, [rng.random(count), np.ones(count), 2.0 ** rng.integers(-200, 1, count)]
        )
        write_weights("w.nc", [source, target], [sources, targets, weights])
        frames = samples.pick(rng, [(), (3,), (2, 2)])
        dtype = samples.pick(rng, ["f4", "f4", None])
        x = samples.array(rng, frames + source, dtype, samples.pick(rng, [None, "narrow"]))
        x.save("a.h5", **samples.layout(rng, frames + source))
        least = samples.pick(rng, ["0.5", "0.5", "0", "1", "0.3"])
        expected = np.empty((*frames, math.prod(target)), object)
        for *frame, cell in np.ndindex(expected.shape):
            own = Array(x.data[tuple(frame)].ravel()[sources[targets == cell]], x.attrs)
            expected[(*frame, cell)] = regridded(own, weights[targets == cell], Fraction(least))
        words = ["regrid", "a.h5", "--map=w.nc", "--min-valid", least, *samples.resources(rng)]
        for way in batch.some_ways(rng):
            got = batch.run(*words, way=way)["result"]["values"]
            tap.equal(shown(got), shown(expected.reshape(frames + target).tolist()), (words, way))


@tap.test
def histograms():
    """a weighted histogram has the exact sum of the weights in each bin, and beside them"""
    for rng in samples.rounds(60):
        shape = samples.shape(rng, 3000, 1)
        x = samples.array(rng, shape, samples.pick(rng, ["f4", "f8", "i2"]), "narrow")
        w = samples.array(rng, shape, samples.pick(rng, ["f4", "f8", "u2"]))
        x.save("x.h5", **samples.layout(rng, shape)), w.save("w.h5", **samples.layout(rng, shape))
        options = samples.pick(rng, [[], ["--bins=300"], ["--edges=-1,0,0.5,3"], ["--range=0:2"]])
        plain = batch.run("hist", "x.h5", *options)["result"]
        values, edges = x.operand().astype("f8"), plain["edges"]
        place = np.searchsorted(edges, values, "right") - (values == edges[-1])
        keep = ~(x.missing() | w.missing())
        sums = [
            oracle.reduce("sum", w.values(keep & (place == i)), w.integer)
            for i in range(len(edges) + 1)
        ]
        for way in batch.some_ways(rng):
            words = ["hist", "x.h5", "--weights=w.h5", *options, *samples.resources(rng)]
            got = batch.run(*words, "-fo", "h.h5", way=way)["result"]
            tap.equal(
                shown([got["below"], *got["counts"], got["above"]]), shown(sums), (words, way)
            )
            tap.equal((got["edges"], got["count"]), (edges, keep.sum()))
            tap.equal(shown(netcdf.read("h.h5").data.tolist()), shown(sums[1:-1]))


@tap.each([{}, {"chunks": (1, 300, 400), "compression": "gzip"}, {"chunks": (12, 40, 50)}])
def small_budget(layout):
    """labels and blocks whose cells are far over the budget are exact, with {0}"""
    rng = next(samples.rounds(1))
    data = rng.integers(0, 1000, (12, 300, 400)).astype("f4")
    labels = rng.permutation(300 * 400).reshape(300, 400) // 4 * 3
    Array(data).save("a.h5", **layout), Array(labels).save("l.h5")
    by_label = data.reshape(12, -1)[:, np.argsort(labels.ravel(), kind="stable")]
    cases = [
        ("--coarsen=3,2,2", data.reshape(4, 3, 150, 2, 200, 2).sum((1, 3, 5))),
        ("--coarsen=1,1,7", np.add.reduceat(data, range(0, 400, 7), 2)),
        ("--labels=l.h5", by_label.reshape(12, -1, 4).sum(2)),
    ]
    for option, expected in cases:
        for way in batch.some_ways(rng) + batch.some_ways(rng):
            output = ["-fo", "c.h5", *samples.output_layout(rng, (9,) * expected.ndim)]
            batch.run("sum", "a.h5", option, "--memory=3M", "--threads=2", *output, way=way)
            assert (netcdf.read("c.h5").data == expected).all(), (option, way)


def field(**more):
    """Two years of months on a small globe."""
    data = np.arange(24 * 4 * 6, dtype="f4").reshape(24, 4, 6)
    variables = {
        "time": netcdf.days(15 + 30 * np.arange(24), calendar="360_day"),
        "lat": ("lat", [67.5, 22.5, -22.5, -67.5], {"units": "degrees_north"}),
        "lon": ("lon", np.arange(0.0, 360, 60), {"units": "degrees_east"}),
        "t": ("time lat lon", data, {"units": "K"}),
        "id": ("lat lon", np.repeat([[7], [7], [-1], [30]], 6, 1).astype("i2")),
    }
    netcdf.write("a.nc", {**variables, **more})
    return data.astype("f8")


@tap.test
def labels_combine():
    """labels combine with groups, masks, weights, selections, stages and other variables"""
    data = field(u=("time lat lon", np.ones((24, 4, 6))))
    regions = [data[:, 2:3], data[:, :2], data[:, 3:]]
    means = np.transpose([region.mean((1, 2)) for region in regions])
    cases = [
        ([], means),
        (["--by=time.year"], means.reshape(2, 12, 3).mean(1)),
        (["--by=time.month"], means.reshape(2, 12, 3).mean(0)),
        (["--axis=time", "--keep-dims"], means.mean(0).reshape(1, 1, 1, 3)),
        (["--where=id > 0"], means[:, 1:]),
        (["--where=t < 24"], np.where(np.arange(24)[:, None] > 0, None, means)),
        (["--sel=lat=-90:0,time=2001"], means[12:, ::2]),
        (["--weights=lat != 67.5"], np.transpose([data[:, k].mean(1) for k in (2, 1, 3)])),
    ]
    for way in batch.ways():
        for options, expected in cases:
            got = batch.run("mean", "a.nc:t", "--labels=id", *options, way=way)["result"]["mean"]
            tap.equal(got, expected.tolist(), (options, way))
        both = batch.run("sum", "a.nc", "--vars=t,u", "--labels=a.nc:id", "--axis=time", way=way)
        tap.equal(both["result"]["u"]["sum"], [144.0, 288, 144])
        warm = batch.run("count", "a.nc:t", "--labels=mean(t, time) > 280", "--axis=time", way=way)
        tap.equal(warm["result"]["count"], [5 * 24, 19 * 24])


@tap.test
def labels_are_paired():
    """labels are paired with the values by their coordinates"""
    data = field()
    lat = ("latitude", [-67.5, -22.5, 22.5, 67.5], {"units": "degrees_north"})
    netcdf.write("r.nc", {"latitude": lat, "id": ("latitude", np.array([1, 2, 2, 2], "i4"))})
    got = batch.run("max", "a.nc:t", "--labels=r.nc:id", "--axis=time,lon")
    tap.equal(got["result"]["max"], [data[:, 3].max(), data[:, :3].max()])
    tap.equal(got["labels"], [["label=1", "label=2"]])


@tap.test
def label_outputs():
    """the labels that occur are the last dimension of a file, and a column of a table"""
    field()
    batch.run("mean", "a.nc:t", "--labels=id", "-o", "r.nc")
    tap.equal(netcdf.read("r.nc", "label").data.tolist(), [-1, 7, 30])
    tap.equal(netcdf.read("r.nc").attrs["cell_methods"], "area: mean")
    batch.run("count", "a.nc:t", "--labels=int64(id) * 2**40", "--sel=time=2000-01", "-o", "r.csv")
    with open("r.csv") as file:
        rows = list(csv.reader(file))
    tap.equal(rows[:2], [["time", "label", "t"], ["2000-01-16", str(-(2**40)), "6"]])
    batch.run("count", "a.nc:t", "--labels=int64(id) * 2**40", "-fo", "r.nc")
    tap.equal(netcdf.read("r.nc", "label").data.tolist(), [-(2**40), 7 * 2**40, 30 * 2**40])


@tap.test
def block_coordinates():
    """a block's coordinate is the mean of its own, and has their span as bounds"""
    field()
    batch.run("mean", "a.nc:t", "--coarsen=time=10,lat=2,lon=3", "--sel=lon=-120:180", "-o", "r.nc")
    for name, values, bounds in [
        ("time", [150, 450, 660], [[0, 300], [300, 600], [600, 720]]),
        ("lat", [45, -45], [[0, 90], [-90, 0]]),
        ("lon", [-60, 120], [[-150, 30], [30, 210]]),
    ]:
        coordinate = netcdf.read("r.nc", name)
        tap.equal(coordinate.data.tolist(), values)
        tap.equal(netcdf.cells("r.nc", coordinate.attrs["bounds"]), bounds)
        tap.equal(coordinate.attrs["units"], netcdf.read("a.nc", name).attrs["units"])
    tap.equal(netcdf.read("r.nc").attrs["cell_methods"], "time: lat: lon: mean")
    record = batch.run("sum", "a.nc:t", "--coarsen=lon=3", "--by=time.year", "--axis=lat")
    tap.equal(record["coordinates"][1], {"name": "lon", "values": [60.0, 240.0]})
    tap.equal(np.shape(record["result"]["sum"]), (2, 2))


@tap.test
def block_durations():
    """a block of times without bounds lasts as long as its steps"""
    for days, block, expected in [([15, 45, 74, 105], 3, [91, 30]), (range(10), 7, [7, 3])]:
        netcdf.write("a.nc", {"time": netcdf.days(days), "t": ("time", np.ones(len(days)))})
        batch.run("mean", "a.nc:t", f"--coarsen=time={block}", "-fo", "r.nc")
        batch.run("calc", "duration / 86400 + 0 * t", "r.nc", "-fo", "d.npy")
        tap.equal(np.load("d.npy").tolist(), expected)


@tap.test
def odd_maps():
    """an empty axis has no blocks, stats by labels has no positions, and a mask sees the labels"""
    with h5py.File("a.h5", "w") as file:
        file["empty"], file["x"] = np.zeros((0, 4)), [1.0, 100, 4]
    with h5py.File("b.h5", "w") as file:
        file["id"] = [1, 0, 2]
    for way in batch.ways():
        tap.equal(batch.run("sum", "a.h5:empty", "--coarsen=2,2", way=way)["result"]["sum"], [])
        words = ["a.h5:x", "--labels=b.h5:id", "--where=id > 0"]
        result = batch.run("stats", *words, way=way)["result"]
        tap.equal((result["max"], "max_at" in result), ([1, 4], False))
    netcdf.write("a.nc", {"x": ("x", np.arange(10.0**6)), "t": ("x", np.ones(10**6, "i1"))})
    batch.fails(1, ["need --memory"], "sum", "a.nc:t", "--coarsen=2", "--memory=16M", "-o", "r.nc")


@tap.test
def refusals():
    """labels, blocks and weight files that cannot work are refused with the cause"""
    field()
    for way in batch.ways():
        for status, phrase, *words in [
            (1, "3.5 is not a whole number", "--labels=where(id > 0, 1, 3.5)"),
            (1, "not a whole number", "--labels=where(id > 0, 1, inf)"),
            (1, "no element has a label", "--labels=id * nan"),
            (1, "divided by zero", "--labels=1 // (id - 7)"),
            (2, "does not go with", "--labels=id", "--coarsen=1,2,2"),
            (2, "does not have the axes", "--coarsen=2,2"),
            (2, "no dimension 'z'", "--coarsen=z=2"),
            (2, "name every axis or none", "--coarsen=time=2,2"),
            (2, "twice", "--coarsen=lat=2,lat=3"),
            (2, "--coarsen", "--coarsen=0,1,1"),
            (2, "--by reduces that axis", "--coarsen=time=2", "--by=time.year"),
        ]:
            batch.fails(status, [phrase], "mean", "a.nc:t", *words, "-o", "r.nc", way=way)
    Array(np.arange(100000)).save("many.h5")
    for way in batch.ways():
        words = ["sum", "many.h5", "--labels=many.h5", "--memory=4M", "-o", "r.nc"]
        batch.fails(1, ["more than 52428 different", "--memory"], *words, way=way)
    for links, shapes, phrase in [
        (
            [[24], [0], [1.0]],
            [(4, 6), (2,)],
            "25 in src_address, which is out of the range 1 to 24",
        ),
        ([[0], [-1], [1.0]], [(4, 6), (2,)], "0 in dst_address"),
        ([[0], [0], [np.nan]], [(4, 6), (2,)], "not a finite number"),
        ([[0], [0], [1.0, 0, 0]], [(4, 6), (2,)], "3 weights for each link"),
        ([[0], [0], [1.0]], [(6, 4), (2,)], "another grid: one of 6x4 cells"),
    ]:
        write_weights("w.nc", shapes, links)
        batch.fails(1, ["--map w.nc", phrase], "regrid", "a.nc:t", "--map=w.nc")
    batch.fails(1, ["neither SCRIP's"], "regrid", "a.nc:t", "--map=a.nc")
    batch.fails(1, ["also an input"], "regrid", "a.nc:t", "--map=w.nc", "-fo", "w.nc")


@tap.each([(10**8, "need --memory"), (2**32, "at most 2^31 links")])
def many_links(case):
    """a weight file with {0[0]} links is refused before any is read"""
    field()
    with h5py.File("w.nc", "w") as file:
        for name, dtype in [("S", "f8"), ("row", "i4"), ("col", "i4")]:
            file.create_dataset(name, (case[0],), dtype, chunks=(1000,))
    batch.fails(1, [case[1]], "regrid", "a.nc:t", "--map=w.nc", "--to=30x30")


tap.main()
