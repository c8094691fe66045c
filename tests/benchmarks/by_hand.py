"""What a user would write instead of cudist: by_hand.py numpy|cupy|read_direct|mpi4py FILE.

numpy and cupy sum slices of the dataset. read_direct is tuned: it reuses one buffer. mpi4py does
that on every rank. It prints the sum and the seconds from opening the file to the result, as JSON.
"""

import json
import sys
import time

import h5py
import numpy as np

SLAB_BYTES = 16 << 20


def add_up(path, library, reuse, rank=0, ranks=1):
    with h5py.File(path) as file:
        data = file["result"]
        rows = max(SLAB_BYTES // (data.nbytes // len(data)), 1)
        slab, total = np.empty((rows, *data.shape[1:]), data.dtype), 0.0
        for first in range(rank * rows, len(data), ranks * rows):
            if reuse:
                slab = slab[: len(data) - first]
                data.read_direct(slab, np.s_[first : first + rows])
            else:
                slab = data[first : first + rows]
            total += library.asarray(slab).sum(dtype="f8")
    return float(total)


def main(kind, path):
    library, world = np, None
    if kind == "cupy":
        import cupy as library

        for dtype in ("f4", "f8"):
            library.ones((1024, 1024), dtype).sum(dtype="f8")
    if kind == "mpi4py":
        from mpi4py import MPI

        world = MPI.COMM_WORLD
        world.Barrier()
    start = time.perf_counter()
    if world:
        total = world.reduce(add_up(path, library, True, world.rank, world.size))
    else:
        total = add_up(path, library, kind == "read_direct")
    if total is not None:
        print(
            json.dumps({"result": {"sum": total}, "seconds": {"work": time.perf_counter() - start}})
        )


main(*sys.argv[1:])
