"""One field, stored in random disguises, must give the same bits from each."""

import os
from fractions import Fraction

import h5py
import numpy as np
from support import batch, netcdf, oracle, samples, tap
from support.oracle import shown
from support.samples import pick

START = np.datetime64("2001-01-01T00", "h")
NAMES = {
    "time": ["time", "valid_time", "t", "Time"],
    "lat": ["lat", "latitude", "y"],
    "lon": ["lon", "longitude", "x"],
}
UNITS = {"lat": ["degrees_north", "degree_N", "degreesN"], "lon": ["degrees_east", "degreeE"]}
PER_HOUR = {"days": Fraction(1, 24), "d": Fraction(1, 24), "hours": 1, "hr": 1, "Minutes": 60}
EPOCH_FORMS = [
    "{Y}-{m}-{d} {H}:00:00",
    "{Y}-{m}-{d}T{H}:00:00Z",
    "{Y}-{m}-{d}_{H}:00:00",
    "{Y}-{m}-{d} {H}:00:00.0 0:00",
    "{Y}-{m}-{d} {H}:00 UTC ",
    "{Y}{m}{d}T{H}0000Z",
]


def spell_times(rng, hours):
    """The stored numbers and the units for these hours since START."""
    if rng.random() < 0.1:
        dates = (START + hours).astype(object)
        digits = [int(f"{date:%Y%m%d}") + date.hour / 24 for date in dates]
        return np.array(digits), "day as %Y%m%d.%f"
    unit, before = pick(rng, list(PER_HOUR)), int(rng.integers(-9000, 300000))
    date = (START - before).astype(object)
    fields = {key: f"{date:%{key}}" for key in "YmdH"}
    units = f"{unit} {pick(rng, ['since', 'since', 'after'])} " + pick(rng, EPOCH_FORMS)
    numbers = np.array([float((hour + before) * PER_HOUR[unit]) for hour in hours.tolist()])
    types = {1: ["f8", "f4", "i4"], 60: ["f8", "i4"]}.get(PER_HOUR[unit], ["f8", "f4"])
    return numbers.astype(pick(rng, types)), units.format(**fields)


def pack(rng, quarters):
    """One of the ways to store multiples of 1/4, of which NaN stands for the missing."""
    dtype, scale, offset = pick(
        rng, [("f4", 1, 0), ("f8", 1, 0), ("i2", 0.25, 0), ("i2", -0.125, 100), ("i4", 2**-10, -3)]
    )
    attrs = {} if scale == 1 else {"scale_factor": scale, "add_offset": float(offset)}
    marker = np.dtype(dtype).type(np.nan if scale == 1 and rng.random() < 0.5 else -32001)
    stored = np.where(np.isnan(quarters), marker, (quarters / 4 - offset) / scale).astype(dtype)
    return stored, {**attrs, "_FillValue": marker}


def rearrange(rng, grid):
    """For each axis, the true index at each stored one, and the stored coordinates."""
    found = {}
    for axis, values in grid.items():
        order = np.arange(len(values))
        if axis == "lon" and rng.random() < 0.6:
            first = int(rng.integers(len(values)))
            order = np.roll(order, -first)
            values = np.where(np.arange(len(values)) >= first, values - 360, values)
        order = order[::-1] if rng.random() < (0.15 if axis == "time" else 0.4) else order
        found[axis] = order, values[order]
    return found


def disguise(rng, name, quarters, grid):
    """Writes an array on the axes of `grid`, and returns its operand."""
    layout, axes = rearrange(rng, grid), list(grid)
    quarters = quarters[np.ix_(*(layout[axis][0] for axis in axes))]
    called = {axis: pick(rng, NAMES[axis]) for axis in axes}
    stored_axes = [axes[i] for i in rng.permutation(len(axes))] if rng.random() < 0.5 else axes
    fixed = {
        called[axis]: (
            called[axis],
            layout[axis][1].astype(pick(rng, ["f4", "f8"])),
            {"units": pick(rng, UNITS[axis])},
        )
        for axis in axes
        if axis != "time"
    }
    steps = len(grid.get("time", [0]))
    may_split = "time" in grid and layout["time"][0][0] == 0
    cuts = sorted({0, steps, *rng.integers(steps, size=rng.integers(4) * may_split)})
    for number, start, end in zip(rng.permutation(len(cuts)), cuts, cuts[1:]):
        part, variables = quarters, dict(fixed)
        if "time" in grid:
            part = quarters[start:end]
            numbers, units = spell_times(rng, layout["time"][1][start:end])
            variables[called["time"]] = (called["time"], numbers, {"units": units})
        data, attrs = pack(rng, part.transpose([axes.index(axis) for axis in stored_axes]))
        variables["v"] = (" ".join(called[axis] for axis in stored_axes), data, attrs)
        form = pick(rng, ["NETCDF4", "NETCDF4", "NETCDF3_64BIT_OFFSET"])
        chunked = {"zlib": True, "chunksizes": samples.chunks(rng, data.shape)}
        is_chunked = form == "NETCDF4" and rng.random() < 0.7
        netcdf.write(
            f"{name}{number}.nc", variables, form, layout={"v": chunked} if is_chunked else None
        )
    return f"{name}?.nc:v"


def random_grid(rng):
    steps, rows, columns = (int(rng.integers(2, most)) for most in (25, 12, 20))
    return {
        "time": np.cumsum(rng.integers(100, 300, steps)),
        "lat": np.linspace(-80.1, 80.1, rows),
        "lon": (np.arange(columns) + 0.3) * 360 / columns,
    }


def random_selection(rng, grid):
    """The option, and where it is true."""
    dates = START + grid["time"]
    first, last = sorted(rng.choice(dates, 2).astype("M8[D]"))
    south, north = sorted(rng.choice(grid["lat"], 2) + [-0.5, -0.5])
    west, width = (
        rng.choice(grid["lon"]) - pick(rng, [0.5, 360.5]),
        int(rng.integers(2, 340)) + 0.003,
    )
    days = dates.astype("M8[D]")
    terms = [
        (f"time={first}:{last}", ((days >= first) & (days <= last))[:, None, None]),
        (
            f"lat={south}:{north + 1}",
            ((grid["lat"] >= south) & (grid["lat"] <= north + 1))[:, None],
        ),
        (f"lon={west}:{west + width}", (grid["lon"] - west) % 360 <= width),
    ]
    terms = [term for term in terms if rng.random() < 0.5]
    inside = np.ones([len(values) for values in grid.values()], bool)
    for _, where in terms:
        inside &= where
    return ["--sel=" + ",".join(text for text, _ in terms)] if terms else [], inside


def weighted(name, values, weights):
    pairs = [(Fraction(v) / 4, Fraction(w) / 4) for v, w in zip(values.tolist(), weights.tolist())]
    if not pairs:
        return None
    total, mass = sum(v * w for v, w in pairs), sum(w for _, w in pairs)
    spread = sum(w * (v - total / mass) ** 2 for v, w in pairs)
    return oracle.nearest({"sum": total, "mean": total / mass, "var": spread / mass}[name])


def in_true_order(path, grid):
    """The result of an output, on the axes of the grid and in their order."""
    values = np.array(netcdf.cells(path), float)
    with h5py.File(path) as file:
        scales = [dimension[0] for dimension in netcdf.result_of(file).dims]
        roles = [next(r for r in NAMES if s.name[1:] in NAMES[r]) for s in scales]
        orders = [np.argsort(s[:] % 360 if r == "lon" else s[:]) for s, r in zip(scales, roles)]
    return values[np.ix_(*orders)].transpose([roles.index(axis) for axis in grid])


def check_round(rng):
    grid = random_grid(rng)
    shape = [len(values) for values in grid.values()]
    field = np.where(rng.random(shape) < 0.1, np.nan, rng.integers(-2000, 2000, shape))
    surface = {axis: grid[axis] for axis in ("lat", "lon")}
    weights = rng.integers(1, 400, shape[1:]).astype(float)
    land = rng.choice([0, 4, 4, np.nan], shape[1:])
    a, b = (disguise(rng, name, field, grid) for name in "ab")
    terms = ["--weights", disguise(rng, "w", weights, surface)]
    terms += ["--where", disguise(rng, "m", land, surface)]
    selection, inside = random_selection(rng, grid)
    counts, name = inside & (land == 4) & ~np.isnan(field), pick(rng, ["sum", "mean", "var"])
    months = (START + grid["time"]).astype("M8[M]").astype(int)[:, None, None] % 12
    groups = [
        counts & (months == month) for month in range(12) if (inside & (months == month)).any()
    ]
    whole, *by_month = (
        weighted(name, field[kept], np.broadcast_to(weights, shape)[kept])
        for kept in [counts, *groups]
    )
    for way in batch.some_ways(rng):
        options = [*selection, *samples.resources(rng, least="8M")]
        for operand in (a, b):
            words = [name, operand, *terms, *options]
            tap.equal(shown(batch.run(*words, way=way)["result"][name]), shown(whole), words)
            result = batch.run(*words, "--by=time.month", "--axis=time,lat,lon", way=way)["result"]
            tap.equal(shown(result[name]), shown(by_month), words)
        result = batch.compare(a, b, *options, way=way)["result"]
        tap.equal((result["equal"], result["count"]), (True, inside.sum()), result)
        batch.run(
            "calc",
            "a + b * w",
            f"a={a}",
            f"b={b}",
            f"w={terms[1]}",
            "--dtype=float64",
            "-fo",
            "r.nc",
            way=way,
        )
        np.testing.assert_array_equal(in_true_order("r.nc", grid), field / 4 + field * weights / 16)


@tap.each(range(2))
def disguises(part):
    """any order, names, times, files and packing give the exact result (part {0})"""
    for number, rng in enumerate(samples.rounds(40 + part)):
        os.mkdir(str(number)), os.chdir(str(number))
        try:
            check_round(rng)
        except AssertionError as error:
            raise AssertionError(f"in round {number}") from error
        os.chdir("..")


tap.main()
