"""Chunks of the codecs that cudist has built in, made by the codecs' own writers."""

import ctypes
import ctypes.util

import h5py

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


def write(path, name, data, rows):
    """Chunks have `rows` rows, which divide the data. Debian has no plugin for zstd."""
    need(name)
    number, parameters = FILTERS[name]
    options = {
        "chunks": (rows, *data.shape[1:]),
        "compression": number,
        "compression_opts": parameters,
    }
    with h5py.File(path, "w") as file:
        if name == "zstd":
            dataset = file.create_dataset(
                "x", data.shape, data.dtype, allow_unknown_filter=True, **options
            )
            for row in range(0, len(data), rows):
                dataset.id.write_direct_chunk(
                    (row,) + (0,) * (data.ndim - 1), zstd(data[row : row + rows].tobytes())
                )
        elif number == "lzf" or h5py.h5z.filter_avail(number):
            file.create_dataset("x", data=data, **options)
        else:
            raise Skip(f"h5py has no plugin to write {name} with")
    return path
