"""Seeded random arrays and layouts."""

import os

import numpy as np

from .oracle import TYPES, Array

SEED = int(os.environ.get("CUDIST_TEST_SEED", "0"))
ROUNDS = float(os.environ.get("CUDIST_TEST_ROUNDS", "1"))

np.seterr(all="ignore")


def rounds(count):
    """A generator per round, so that a failure can be repeated alone."""
    for number in range(max(1, round(count * ROUNDS))):
        yield np.random.default_rng([SEED, count, number])


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def elements(rng, dtype, shape, kind=None):
    dtype, size = np.dtype(dtype), int(np.prod(shape))
    kind = kind or pick(rng, ["narrow", "narrow", "spread", "wide", "special"])
    data = np.frombuffer(rng.bytes(size * dtype.itemsize), dtype).copy()
    if dtype.kind != "f":
        if kind == "narrow":
            data = rng.integers(0 if dtype.kind == "u" else -11, 12, size).astype(dtype)
    elif kind == "wide":
        data[~np.isfinite(data)] = 0
    else:
        reach = min(45, np.finfo(dtype).maxexp // 2) if kind == "spread" else 0
        scale = 2.0 ** rng.integers(-reach, reach + 1, size)
        data = (rng.standard_normal(size) * scale).astype(dtype)
        if kind == "special" and size:
            odd = [np.nan, np.inf, -np.inf, -0.0, 0.0, np.finfo(dtype).smallest_subnormal]
            data[rng.integers(size, size=3)] = rng.choice(odd, 3)
    return data.reshape(shape)


def array(rng, shape, dtype=None, kind=None):
    """Plain, with missing values, or packed."""
    data = elements(rng, dtype or pick(rng, TYPES), shape, kind)
    real, attrs = data.dtype.kind == "f", {}
    if rng.random() < 0.4:
        markers = np.array([np.nan if real and rng.random() < 0.4 else 99, 101], data.dtype)
        attrs = {"_FillValue": markers[0], "missing_value": markers[: rng.integers(1, 3)]}
        data[rng.random(shape) < pick(rng, [0.02, 0.5, 0.95])] = markers[0]
        data[rng.random(shape) < 0.02] = markers[1]
    if not real and rng.random() < 0.3:
        attrs.update(scale_factor=pick(rng, [0.01, -0.3, 2.0]), add_offset=pick(rng, [0.0, 273.15]))
    if rng.random() < 0.2:
        data = data.astype(data.dtype.newbyteorder(">"))
    return Array(data, attrs)


def shape(rng, most, least_rank=0):
    sides = []
    for _ in range(rng.integers(least_rank, 5)):
        sides.append(int(most ** rng.random()))
        most /= sides[-1]
    rng.shuffle(sides)
    return tuple(sides)


def chunks(rng, sides):
    return tuple(int(rng.integers(max(1, side // 6), side + 1)) for side in sides)


def layout(rng, sides):
    """Arguments for h5py's create_dataset."""
    if not sides or rng.random() < 0.4:
        return {}
    return {
        "chunks": chunks(rng, sides),
        "compression": pick(rng, [None, "gzip"]),
        "shuffle": pick(rng, [False, True]),
        "fletcher32": pick(rng, [False, True]),
    }


def slicing(rng, sides):
    """An index for NumPy that leaves something, and the same as options for cudist."""
    if not sides or rng.random() < 0.6:
        return (), []
    bounds = [
        (pick(rng, [None, n // 3, -n // 2, 1]), pick(rng, [None, None, n - n // 4, -1, n + 5]))
        for n in sides[: rng.integers(1, len(sides) + 1)]
    ]
    bounds = [pair if range(n)[slice(*pair)] else (None, None) for pair, n in zip(bounds, sides)]
    text = ",".join(":".join("" if b is None else str(b) for b in pair) for pair in bounds)
    return tuple(slice(*pair) for pair in bounds), [f"--slice={text}"]


def resources(rng, least=None):
    budgets = [least or "2M", least or "3M", "512M"]
    return ["--threads", pick(rng, [1, 2, 3]), "--memory", pick(rng, budgets)]


def output_layout(rng, sides):
    if not sides or 0 in sides or rng.random() < 0.6:
        return []
    options = ["--chunks", "x".join(map(str, chunks(rng, sides)))]
    return options + pick(rng, [[], ["--compress", "gzip:1"]])


def tied(rng, shape):
    """An array that often has few different values, signed zeros among them."""
    result = array(rng, shape)
    if rng.random() < 0.5 and result.data.size:
        few = rng.choice(result.data.ravel(), pick(rng, [1, 2, 5]))
        if result.data.dtype.kind == "f" and rng.random() < 0.5:
            few = np.append(few, [0.0, -0.0])
        result.data[...] = rng.choice(few, shape)
    return result
