"""What a user would write for the jobs of jobs.py: jobs_by_hand.py JOB FILE. It saves out.npy.

Each job imports only what it needs, since the whole process is timed.
"""

import sys

import h5py
import numpy as np


def slabs(data, frames=8):
    return (data[first : first + frames] for first in range(0, len(data), frames))


def speed(path):
    import numexpr

    with h5py.File(path) as file:
        pairs = zip(slabs(file["u"]), slabs(file["v"]))
        speeds = (numexpr.evaluate("sqrt(u*u+v*v)", {"u": u, "v": v}) for u, v in pairs)
        return sum(slab.sum(0, dtype="f8") for slab in speeds) / len(file["u"])


def weighted(path):
    import numexpr

    with h5py.File(path) as file:
        w = np.cos(np.radians(file["lat"][:]))[:, None] * (file["lsm"][:] > 0.5)
        products = (numexpr.evaluate("u*w", {"u": u, "w": w}) for u in slabs(file["u"]))
        return np.concatenate([slab.sum((1, 2)) for slab in products]) / w.sum()


def climatology(pattern):
    import xarray

    return xarray.open_mfdataset(pattern).t.groupby("time.month").mean().values


def frames(path):
    import hdf5plugin  # noqa: F401

    with h5py.File(path) as file:
        return sum(int(slab.sum(dtype="u8")) for slab in slabs(file["x"], 1))


def median(path):
    with h5py.File(path) as file:
        return np.median(file["t"][:], 0, overwrite_input=True)


np.save("out.npy", globals()[sys.argv[1]](sys.argv[2]))
