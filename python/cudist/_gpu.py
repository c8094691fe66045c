"""Arrays on a GPU, which come and go through DLPack."""

import contextlib
import ctypes
import math
import sys
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import DTYPES, Error, Handle, array_at, call
from ._running import context_on

_CUDA, _CUDA_MANAGED = 2, 13
_DEFAULT_STREAM, _STREAM_OF_THREAD = 1, 2
_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device", c_int32),
        ("ndim", c_int32),
        ("kind", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("offset", c_uint64),
    ]


_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _tensor_in(capsule: object) -> _Tensor:
    return _Tensor.from_address(_pointer_in(capsule, b"dltensor"))


def is_on_gpu(value: Any) -> bool:
    has_device = hasattr(value, "__dlpack_device__") and not isinstance(value, np.ndarray)
    return has_device and value.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)


class GpuArray:
    """Row-major elements on a GPU, for torch.from_dlpack, cupy.from_dlpack or cudist's jobs.

    Its memory lasts as long as it, or anything that was made from it, is held."""

    def __init__(
        self, owner: object, address: int, dtype: np.dtype[Any], shape: tuple[int, ...], device: int
    ) -> None:
        self._owner, self._address = owner, address
        self.dtype, self.shape, self.device = dtype, shape, device

    @classmethod
    def _empty(cls, context: Handle, dtype: np.dtype[Any], shape: tuple[int, ...]) -> "GpuArray":
        size = c_uint64(math.prod(shape) * dtype.itemsize)
        buffer = Handle.made_by("buffer", "buffer_open", context, size)
        device = call("context_device", context)
        return cls(buffer, call("buffer_data", buffer), dtype, shape, device)

    def _part(self, first: int, shape: tuple[int, ...]) -> "GpuArray":
        """The elements from this one on."""
        address = self._address + first * self.dtype.itemsize
        return GpuArray(self._owner, address, self.dtype, shape, self.device)

    def _in_c(self, is_new: bool = False) -> Any:
        """Nothing is queued on a new array, so that need not wait for the default stream."""
        dtype = np.dtype("u1") if self.dtype == bool else self.dtype
        array = array_at(self._address, DTYPES.index(dtype), self.shape, True)
        array.stream = _STREAM_OF_THREAD if is_new else None
        return ctypes.byref(array)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<cudist.GpuArray {self.shape} {self.dtype} on GPU {self.device}>"

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[Any]:
        raise TypeError("this array is on a GPU; its numpy() makes a copy on the host")

    def numpy(self) -> NDArray[Any]:
        """A copy on the host."""
        copy = np.empty(self.shape, self.dtype)
        call("download", context_on(self.device), self._in_c(), c_void_p(copy.ctypes.data))
        return copy

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: object = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The elements are complete, so no stream needs to wait."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("cudist lends an array only where it is")
        # NumPy makes the capsule and keeps the owner alive, without a look at the elements.
        interface = {"data": (self._address, False), "shape": self.shape, "typestr": self.dtype.str}
        holder = SimpleNamespace(owner=self, __array_interface__={**interface, "version": 3})
        capsule = np.asarray(holder).__dlpack__()
        tensor = _tensor_in(capsule)
        tensor.device_type, tensor.device = self.__dlpack_device__()
        return capsule


def without_torchs_extras(value: Any) -> Any:
    """A tensor without its gradient, and with float32 for bfloat16, which loses nothing."""
    torch = sys.modules.get("torch")
    if not torch or not isinstance(value, torch.Tensor):
        return value
    return value.detach().float() if value.dtype == torch.bfloat16 else value.detach()


def _on_device_of(value: Any) -> contextlib.AbstractContextManager[Any]:
    """torch and CuPy order an export after the work of their current GPU."""
    library = type(value).__module__.partition(".")[0]
    if library == "torch":
        return sys.modules["torch"].cuda.device(value.device)  # type: ignore[no-any-return]
    return value.device if library == "cupy" else contextlib.nullcontext()


def borrow(value: Any, in_any_order: bool) -> GpuArray:
    """Another library's array. Its work so far is put before that of the default stream."""
    value = without_torchs_extras(value)
    with _on_device_of(value):
        capsule = value.__dlpack__(stream=_DEFAULT_STREAM)
    tensor = _tensor_in(capsule)
    if tensor.kind not in _KINDS or tensor.lanes != 1:
        raise Error(f"cudist does not compute on {value.dtype}")
    shape, step = tuple(tensor.shape[: tensor.ndim]), 1
    axes = list(zip(tensor.strides[: tensor.ndim], shape))[::-1] if tensor.strides else []
    for stride, length in sorted(axes) if in_any_order else axes:
        if length > 1 and stride != step and math.prod(shape) > 0:
            with _on_device_of(value):
                copy = value.contiguous() if hasattr(value, "contiguous") else value.copy()
            return borrow(copy, in_any_order)
        step *= length
    dtype = np.dtype(f"{_KINDS[tensor.kind]}{tensor.bits // 8}")
    return GpuArray(capsule, (tensor.data or 0) + tensor.offset, dtype, shape, tensor.device)
