"""Writes the gzip files that the benchmarks of compressed frames read.

python3 tests/benchmarks/fields.py FOLDER [NAME]... [--gib N]

Each has a stack of frames in /result, with a chunk per frame. libhdf5's own zlib compresses the
first few frames, and their chunks are then repeated, so that many GiB take only seconds.
"""

import argparse
import multiprocessing
from pathlib import Path

import h5py
import numpy as np

DISTINCT_FRAMES = 16
LAND_MARKER = np.float32(1e20)


def enlarged(coarse, shape):
    """Interpolated linearly along both axes."""
    for axis, length in enumerate(shape):
        position = np.linspace(0, coarse.shape[axis] - 1, length, endpoint=False)
        below, share = position.astype(int), np.expand_dims(position % 1, 1 - axis)
        coarse = coarse.take(below, axis) * (1 - share) + coarse.take(below + 1, axis) * share
    return coarse


def landscape(rng, shape):
    """Mean 0 and deviation 1. Random features of each width are added up, and the narrower ones
    are the weaker, as in weather."""
    total = sum(
        width * enlarged(rng.normal(size=[side // width + 2 for side in shape]), shape)
        for width in (1, 2, 4, 8, 16, 32, 64, 128, 256)
    )
    return (total - total.mean()) / total.std()


def temperature(rng):
    return np.float32(285 + 12 * landscape(rng, (721, 1440)))


def packed(rng):
    """The range of each frame fills 16 bits, as in ERA5."""
    field = landscape(rng, (721, 1440))
    return np.int16(32000 * field / abs(field).max())


def ocean(rng):
    is_land = landscape(np.random.default_rng(0), (512, 720)) > 0.55
    return np.float32(np.where(is_land, LAND_MARKER, 14 + 7 * landscape(rng, is_land.shape)))


def rain(rng):
    """It is dry in most places."""
    return np.float32(np.maximum(landscape(rng, (360, 720)) - 0.35, 0).round(3) ** 2)


def counts(rng):
    """A detector's photons."""
    return np.uint16(rng.poisson(0.5 * np.exp(landscape(rng, (1024, 1024)))))


def noise(rng):
    return rng.standard_normal((128, 128))


FILTERS = {
    temperature: {"shuffle": True, "compression": 1},
    packed: {"shuffle": True, "compression": 4},
    ocean: {"compression": 1},
    rain: {"shuffle": True, "compression": 6},
    counts: {"shuffle": True, "compression": 4},
    noise: {"shuffle": True, "compression": 4},
}


def write(make_frame):
    rng, path = np.random.default_rng(1), OPTIONS.folder / f"{make_frame.__name__}.h5"
    first = np.stack([make_frame(rng) for _ in range(DISTINCT_FRAMES)])
    frames = max(int(OPTIONS.gib * 2**30) // first[0].nbytes, len(first))
    layout = {"chunks": first[:1].shape, "maxshape": (frames, *first.shape[1:])}
    with h5py.File(path, "w") as file:
        stack = file.create_dataset("result", data=first, **layout, **FILTERS[make_frame])
        if make_frame is ocean:
            stack.attrs["_FillValue"] = [LAND_MARKER]
        chunks = [stack.id.read_direct_chunk((i, 0, 0))[1] for i in range(len(first))]
        stack.resize(frames, axis=0)
        for i in range(len(first), frames):
            stack.id.write_direct_chunk((i, 0, 0), chunks[i % len(chunks)])
    print(f"{path}: {frames} frames, ratio {first.nbytes / sum(map(len, chunks)):.2f}", flush=True)


KINDS = {function.__name__: function for function in FILTERS}
parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=Path)
parser.add_argument("names", nargs="*", help=", ".join(KINDS))
parser.add_argument("--gib", type=float, default=2, help="the size of each file's values")
OPTIONS = parser.parse_intermixed_args()
with multiprocessing.get_context("fork").Pool() as pool:
    pool.map(write, [KINDS[name] for name in OPTIONS.names or KINDS])
