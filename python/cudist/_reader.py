"""Reading arrays, by index and in batches."""

import ctypes
import functools
import math
import operator
import warnings
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._gpu import GpuArray
from ._library import TABLE, Error, Handle, Positions, call, texts
from ._operands import Operands, in_c
from ._running import Task, context_for, hardware_of, take_hardware
from ._words import options_of

OPTIONS = options_of(TABLE["reader"])

# Decoded bytes in one read of `batches`. A GPU needs hundreds of chunks at once, and cores a few.
_GPU_READ_BYTES, _HOST_READ_BYTES = 1 << 31, 1 << 26
# The library takes this many indices at a time, under the usual budget.
_MOST_READ_STEPS = 1 << 19
# A read that is smaller is over too soon for Ctrl-C to matter.
_QUICK_BYTES = 1 << 24

Axis: TypeAlias = range | NDArray[np.uint64]


def _positions(index: Any, length: int) -> Axis:
    if isinstance(index, slice):
        taken = range(length)[index]
        steps = taken.step != 1
        return np.arange(taken.start, taken.stop, taken.step).view(np.uint64) if steps else taken
    numbers = np.asarray(index)
    if numbers.dtype == bool and numbers.shape == (length,):
        return np.flatnonzero(numbers).astype(np.uint64)
    if numbers.ndim > 1 or (numbers.size > 0 and numbers.dtype.kind not in "iu"):
        raise IndexError("an index is a whole number, a slice, a list of them or a mask of an axis")
    if numbers.size > 0 and not -length <= int(numbers.min()) <= int(numbers.max()) < length:
        raise IndexError(f"an index is out of the range of an axis of length {length}")
    return (numbers.ravel().astype(np.int64) % max(length, 1)).astype(np.uint64)


class Reader:
    """An array in files, of which indexing reads a part. cudist.open makes one."""

    def __init__(self, operands: tuple[Any, ...], device: str, keywords: dict[str, Any]) -> None:
        self._made_with = operands, device, dict(keywords)
        self._on_gpu = hardware_of(device)["backend"] == "cuda"
        keywords = {**keywords, "device": device}
        self._context = context_for(take_hardware(keywords))
        held = Operands()
        try:
            words = texts(held.words("open", OPTIONS, operands, keywords))
            opening = functools.partial(
                Handle.made_by,
                "reader",
                "reader_open",
                self._context,
                words,
                self._on_gpu,
                owner=held,
            )
            has_stages = "expr" in keywords
            handle = Task(opening).result("open") if has_stages else opening(None)
        except Error as error:
            raise Error(held.plain(str(error)), error.status) from None
        self._handle: Handle | None = handle
        record = handle.record()
        self.shape: tuple[int, ...] = tuple(record["shape"])
        self.dtype: np.dtype[Any] = np.dtype(record["dtype"])
        self.dims = tuple(name or f"dim_{d}" for d, name in enumerate(record["dimensions"]))
        self.units: str | None = record["units"]
        # Three blocks are alive at once: the caller's last, the one in use, and the next.
        room = record["array_bytes"]
        self._read_bytes = min(_GPU_READ_BYTES, room // 4) if room else _HOST_READ_BYTES
        for warning in record["warnings"]:
            warnings.warn(held.plain(warning), stacklevel=3)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        sides = ", ".join(f"{name}: {side}" for name, side in zip(self.dims, self.shape))
        return f"<cudist.Reader ({sides}) {self.dtype} for {self._made_with[1]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the files anew."""
        return Reader, self._made_with

    def close(self) -> None:
        """Releases its files and buffers, once any read is over. What was read stays valid."""
        self._handle = None

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _read(self, axes: list[Axis], progress: object) -> Any:
        handle, shape = self._handle, tuple(map(len, axes))
        if handle is None:
            raise Error("the reader is closed")
        positions = (Positions * len(axes))()
        for own, axis in zip(positions, axes):
            own.first, own.list = (
                (axis.start, None) if isinstance(axis, range) else (0, axis.ctypes.data)
            )
        if self._on_gpu:
            there = GpuArray._empty(self._context, self.dtype, shape)
            call("read", handle, positions, there._in_c(is_new=True), progress)
            return there
        here = np.empty(shape, self.dtype)
        call("read", handle, positions, ctypes.byref(in_c(here)), progress)
        return here

    def __getitem__(self, key: Any) -> Any:
        """Each list selects along its own axis, as in xarray. It may have any order and repeats."""
        items = list(key) if isinstance(key, tuple) else [key]
        rest = next((d for d, item in enumerate(items) if item is Ellipsis), len(items))
        del items[rest : rest + 1]
        if len(items) > self.ndim:
            raise IndexError(f"there are {len(items)} indices for {self.ndim} axes")
        items[rest:rest] = [slice(None)] * (self.ndim - len(items))
        axes = [_positions(item, length) for item, length in zip(items, self.shape)]
        is_quick = math.prod(map(len, axes)) * self.dtype.itemsize < _QUICK_BYTES
        reading = functools.partial(self._read, axes)
        array = reading(None) if is_quick else Task(reading).result("read")
        stays = [isinstance(item, slice) or np.ndim(item) > 0 for item in items]
        shape = tuple(len(axis) for axis, kept in zip(axes, stays) if kept)
        return array._part(0, shape) if self._on_gpu else array.reshape(shape)

    def __array__(self, dtype: Any = None, copy: object = None) -> NDArray[Any]:
        return np.asarray(self[...], dtype)

    def order(
        self, shuffle: bool = False, seed: int | None = None, shard: tuple[int, int] = (0, 1)
    ) -> NDArray[np.uint64]:
        """The indices along the first axis that `batches` gives with these keywords."""
        number, shards = map(operator.index, shard)
        if not 0 <= number < shards:
            raise Error(f"a shard is (rank, ranks), with the rank below the ranks, and not {shard}")
        if shuffle and seed is None and shards > 1:
            raise Error("shards that are shuffled need one seed, or they would overlap")
        # NumPy promises that this generator stays as it is, so shards agree across versions.
        order = (
            np.random.RandomState(seed).permutation(len(self)) if shuffle else np.arange(len(self))
        )
        return np.array_split(order.astype(np.uint64), shards)[number]

    def batches(
        self,
        size: int,
        shuffle: bool = False,
        seed: int | None = None,
        shard: tuple[int, int] = (0, 1),
    ) -> Iterator[Any]:
        """One epoch along the first axis. The last batch may be short.

        The shards (0, n) to (n - 1, n) together have every index once."""
        if operator.index(size) < 1:
            raise Error(f"a batch has at least one step, and not {size}")
        return self._batches(self.order(shuffle, seed, shard), size)

    def _batches(self, order: NDArray[np.uint64], size: int) -> Iterator[Any]:
        """The next read runs while the caller takes the batches of the last."""
        rest, step = self.shape[1:], math.prod(self.shape[1:])
        fitting = min(self._read_bytes // max(step * self.dtype.itemsize, 1), _MOST_READ_STEPS)
        steps = size * max(fitting // size, 1)

        def start(first: int) -> Task[Any]:
            axes = [order[first : first + steps], *map(range, rest)]
            return Task(functools.partial(self._read, axes))

        task = start(0)
        try:
            for first in range(0, len(order), steps):
                block = task.result()
                if first + steps < len(order):
                    task = start(first + steps)
                for at in range(0, len(block), size):
                    count = min(size, len(block) - at)
                    yield (
                        block._part(at * step, (count, *rest))
                        if self._on_gpu
                        else block[at : at + count]
                    )
                del block
        finally:
            task.cancel()


def open(*operands: Any, device: str = "cpu", **options: Any) -> Reader:
    """Opens an array, a series or with `expr` an expression, to be read in parts.

    Values are unpacked, and missing ones are NaN, unless `raw` is set. With the device "cuda" or
    "cuda:N", what is read stays on that GPU."""
    return Reader(operands, device, options)
