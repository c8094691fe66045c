"""libcudist through ctypes, which releases the GIL for every call. See include/cudist.h."""

import ctypes
import json
import os
import weakref
from collections.abc import Iterable
from ctypes import c_bool, c_char_p, c_int, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

DTYPES = [np.dtype(code) for code in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()]
TEXT = len(DTYPES)
MAX_NDIM = 32
HOST = -1
FAILED, USAGE = 1, 2


class Error(Exception):
    """A failure, with the command's message. `status` is 1 for bad data, and 2 for bad usage."""

    def __init__(self, message: str, status: int = USAGE) -> None:
        super().__init__(message)
        self.status = status


class Array(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("dtype", c_int),
        ("ndim", c_int),
        ("shape", c_uint64 * MAX_NDIM),
        ("is_on_gpu", c_bool),
        ("stream", c_void_p),
    ]


class Progress(ctypes.Structure):
    _fields_ = [("done", c_uint64), ("total", c_uint64), ("stop", c_int)]


class Positions(ctypes.Structure):
    _fields_ = [("first", c_uint64), ("list", c_void_p)]


_library = ctypes.CDLL(
    os.environ.get("CUDIST_LIBRARY") or str(Path(__file__).with_name("libcudist.so"))
)
_NO_STATUS: dict[str, Any] = {
    **dict.fromkeys("message version result_record result_path".split(), c_char_p),
    **dict.fromkeys("dataset_path reader_record".split(), c_char_p),
    **dict.fromkeys("commands buffer_data accumulator_open".split(), c_void_p),
    **dict.fromkeys("context_device accumulator_dtype".split(), c_int),
    **{
        f"{kind}_close": None for kind in "context result dataset reader buffer accumulator".split()
    },
    "accumulator_count": c_uint64,
}
for _name, _type in _NO_STATUS.items():
    getattr(_library, f"cudist_{_name}").restype = _type


def call(name: str, *arguments: object) -> Any:
    """Calls cudist_NAME. A failure raises."""
    result = getattr(_library, f"cudist_{name}")(*arguments)
    if name not in _NO_STATUS and result in (FAILED, USAGE):
        raise Error(call("message").decode(errors="replace"), result)
    return result


class Handle:
    """An object of the library, which is closed with the last reference to it at the latest."""

    def __init__(self, kind: str, address: int | None, owner: object = None) -> None:
        """`owner` has memory that the object reads."""
        self._pointer, self._kind, self._owner = c_void_p(address), kind, owner
        self.close = weakref.finalize(self, call, f"{kind}_close", self._pointer)
        # At exit, another thread may still be using it, and CUDA may be gone.
        self.close.atexit = False

    @classmethod
    def made_by(cls, kind: str, name: str, *arguments: object, owner: object = None) -> "Handle":
        handle = cls(kind, None, owner)
        call(name, ctypes.byref(handle._pointer), *arguments)
        return handle

    @property
    def _as_parameter_(self) -> c_void_p:
        return self._pointer

    def record(self) -> Any:
        return json.loads(call(f"{self._kind}_record", self))

    def path(self) -> str:
        return os.fsdecode(call(f"{self._kind}_path", self))


def texts(items: Iterable[str | bytes]) -> "ctypes.Array[c_char_p]":
    """As C's strings, with a null pointer after them."""
    encoded = [os.fsencode(item) for item in items]
    if any(b"\0" in item for item in encoded):
        raise Error("a text cannot hold a null character")
    return (c_char_p * (len(encoded) + 1))(*encoded, None)


def array_at(
    address: int | None, dtype: int, shape: tuple[int, ...], on_gpu: bool = False
) -> Array:
    if len(shape) > MAX_NDIM:
        raise Error(f"an array has at most {MAX_NDIM} axes")
    return Array(address, dtype, len(shape), (c_uint64 * MAX_NDIM)(*shape), on_gpu, None)


TABLE = Handle("result", call("commands")).record()
