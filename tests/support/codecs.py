"""Chunks of the codecs that cudist has built in, made by the codecs' own writers."""

import ctypes
import ctypes.util
import struct

import h5py
import numpy as np

from . import launch
from .tap import Skip

# The libraries that each needs, as config.h names them.
LIBRARIES = {
    "lzf": ["LZF"],
    "blosc": ["BLOSC"],
    "lz4": ["LZ4"],
    "bitshuffle": ["LZ4", "ZSTD"],
    "zstd": ["ZSTD"],
}
# A filter's number, and the parameters that a writer gives it.
FILTERS = {
    "lzf": ("lzf", None),
    "blosc": (32001, (0, 0, 0, 0, 5, 1, 1)),
    "blosc with bitshuffle and zstd": (32001, (0, 0, 0, 0, 3, 2, 5)),
    "lz4": (32004, (0,)),
    "lz4 in small blocks": (32004, (1000,)),
    "bitshuffle": (32008, (0, 0)),
    "bitshuffle with lz4": (32008, (0, 2)),
    "bitshuffle with lz4 in small blocks": (32008, (64, 2)),
    "bitshuffle with zstd": (32008, (0, 3, 3)),
    "zstd": (32015, (3,)),
}


def need(name):
    """Skips unless this build has the codec."""
    config = (launch.BUILD / "config.h").read_text()
    for library in LIBRARIES.get(name.split()[0], []):
        if f"#define HAVE_{library} " not in config:
            raise Skip(f"cudist was built without {library}")


def zstd(data):
    library = ctypes.CDLL(ctypes.util.find_library("zstd"))
    room = ctypes.create_string_buffer(2 * len(data) + 100)
    size = library.ZSTD_compress(
        room, ctypes.c_size_t(len(room)), data, ctypes.c_size_t(len(data)), 3
    )
    return room.raw[:size]


def bitshuffle_with_zstd(data):
    items = np.frombuffer(data.tobytes(), "u1").reshape(data.size, -1)
    block, whole = 8192 // data.itemsize, data.size // 8 * 8
    parts = [struct.pack(">QI", data.nbytes, 8192)]
    for first in range(0, whole, block):
        bits = np.unpackbits(items[first : min(first + block, whole)], 1, bitorder="little")
        packed = zstd(np.packbits(bits.T, bitorder="little").tobytes())
        parts += [struct.pack(">I", len(packed)), packed]
    return b"".join(parts) + items[whole:].tobytes()


# Debian's plugins cannot write these.
BY_HAND = {"zstd": lambda data: zstd(data.tobytes()), "bitshuffle with zstd": bitshuffle_with_zstd}


def write(path, name, data, rows):
    """Chunks have `rows` rows, which divide the data."""
    need(name)
    number, parameters = FILTERS[name]
    if name not in ("lzf", "zstd") and not h5py.h5z.filter_avail(number):
        raise Skip(f"h5py has no plugin to write {name} with")
    options = {"compression": number, "compression_opts": parameters, "allow_unknown_filter": True}
    with h5py.File(path, "w") as file:
        chunk = (rows, *data.shape[1:])
        dataset = file.create_dataset("x", data.shape, data.dtype, chunks=chunk, **options)
        for row in range(0, len(data), rows):
            if name in BY_HAND:
                start = (row,) + (0,) * (data.ndim - 1)
                dataset.id.write_direct_chunk(start, BY_HAND[name](data[row : row + rows]))
            else:
                dataset[row : row + rows] = data[row : row + rows]
    return path
